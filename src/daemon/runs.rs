//! The effects that involve a pane. After a restart each finds its pane open, and only follows it again.

use color_eyre::Result;
use serde_json::json;

use super::{effects::Job, follower::Follower};
use crate::{
    agent::{Agent, Duty},
    assets,
    model::{text::printable, *},
    workspace::{Order, Program, Workspace},
};

const EVIDENCE_BYTES: usize = 6000;

impl Job {
    fn find(&self, name: Option<&String>, duty: Duty) -> Result<Agent> {
        let Workspace { home, commands, root, environment, .. } = &self.workspace;
        Agent::find(home, commands, name.map(String::as_str), duty, root, environment)
    }

    pub fn agent(&self, name: Option<&String>) -> Result<Agent> {
        self.find(name, if self.workspace.away.is_some() { Duty::WriteElsewhere } else { Duty::Write })
    }

    pub fn reader(&self, name: Option<&String>) -> Result<Agent> {
        self.find(name, Duty::Read)
    }

    pub fn work(&mut self, assignment: &Assignment) -> Result<Outcome> {
        let pane = self.workspace.pane(self.id);
        let agent = self.agent(assignment.agent.as_ref().or(assignment.ticket.agent.as_ref()));
        let format = agent.as_ref().ok().and_then(|agent| {
            self.report(Event::Opened(self.id, agent.label()));
            agent.spec.transcript
        });
        if !pane.was_opened() {
            self.open_agent(&agent?, assignment)?;
        }
        self.turn = None;
        if let Some(target) = self.next {
            let workspace = self.workspace.clone();
            // Without it, the next ticket makes a worktree of its own, and reports what is wrong.
            std::thread::spawn(move || workspace.make_spare(target).is_ok());
        }
        let mut follower = Follower::new(self, Some((assignment.ticket.id.clone(), assignment.attempt)), &pane, format);
        let exit = pane.follow(|entry| follower.hear(entry))?;
        follower.count();
        Ok(Outcome::Exited { exit, tail: pane.tail(EVIDENCE_BYTES) })
    }

    fn prompt(&self, agent: &Agent, assignment: &Assignment) -> Result<String> {
        let ticket = &assignment.ticket;
        let before = match &assignment.brief {
            Brief::First | Brief::Fix => None,
            Brief::Retry(cause) | Brief::Resume(cause) => Some(cause.clone()),
        };
        let red = assignment.evidence.as_ref().map(|evidence| format!("The work could not land. {evidence}"));
        let cause = before.into_iter().chain(red).collect::<Vec<_>>().join("\n\n");
        let values = json!({
            "id": ticket.id, "title": ticket.title, "prompt": ticket.prompt, "owns": ticket.owns, "kind": ticket.kind,
            "checks": self.workspace.commands.checks_of(ticket).collect::<Vec<_>>(), "interactive": agent.spec.interactive,
            "design": assignment.design, "screenshots": self.workspace.commands.guards.screenshots, "screenshot_folder": SCREENSHOT_FOLDER,
            "attempt": assignment.attempt, "cause": cause, "conflicts": assignment.conflicts, "notes": assignment.notes,
        });
        let template = if assignment.resume.is_some() { "resume.md" } else { "work.md" };
        Ok(printable(&assets::render(&self.workspace.home, template, &values)?))
    }

    fn open_agent(&self, agent: &Agent, assignment: &Assignment) -> Result<()> {
        let (workspace, ticket) = (&self.workspace, &assignment.ticket);
        // A model's name means nothing to another agent, so the ticket's is for its own and the project's for the default one.
        let is = |name: Option<&String>| self.agent(name).is_ok_and(|other| other.name == agent.name);
        let (own, default) = (is(ticket.agent.as_ref()), is(None));
        let choose = |of_ticket: &Option<String>, of_project: &Option<String>| {
            of_ticket.clone().filter(|_| own).or(of_project.clone().filter(|_| default))
        };
        let program = Program::Agent {
            name: agent.name.clone(),
            spec: agent.spec.clone().into(),
            prompt: self.prompt(agent, assignment)?,
            model: choose(&ticket.model, &workspace.commands.model),
            effort: choose(&ticket.effort, &workspace.commands.effort),
            conversation: assignment.resume.clone(),
        };
        let order =
            Order { name: ticket.id.to_string(), ticket: Some((ticket.id.clone(), assignment.attempt)), program };
        workspace.start(&self.place, self.id, order).map(drop)
    }

    pub fn check(&mut self, role: Role, command: &str, subject: &Subject, attempt: u32) -> Result<Outcome> {
        // An agent that can no longer be found may have been a sandboxed one.
        let is_sandboxed = |author: &Option<String>| {
            self.find(author.as_ref(), Duty::WriteElsewhere).map_or(true, |agent| agent.is_sandboxed())
        };
        let (confined, timeout) = (self.authors.iter().any(is_sandboxed), self.limits.check_timeout);
        let order = Order {
            name: format!("{subject}-{role}").replace(' ', "-"),
            ticket: subject.ticket().map(|id| (id.clone(), attempt)),
            program: Program::Check { role, command: command.into(), confined, timeout },
        };
        if !self.workspace.start(&self.place, self.id, order)? {
            return Ok(Outcome::Exited { exit: Exit::Code(0), tail: String::new() });
        }
        let pane = self.workspace.pane(self.id);
        self.turn = None;
        let exit = pane.follow(|_| {})?;
        if role == Role::Setup && exit == Exit::Code(0) {
            self.workspace.mark_set_up(&self.place, Some(command))?;
        }
        Ok(Outcome::Exited { exit, tail: pane.tail(EVIDENCE_BYTES) })
    }

    pub fn send(&mut self, run: RunId, message: &Message, now: bool) -> Result<Outcome> {
        let (template, values) = match message {
            Message::Redirect(text) => ("redirect.md", json!({"text": text})),
            Message::Nudge => ("nudge.md", json!({})),
            Message::Stalled => ("stalled.md", json!({})),
            Message::Fix { evidence, conflicts } => ("fix.md", json!({"evidence": evidence, "conflicts": conflicts})),
        };
        let text = assets::render(&self.workspace.home, template, &values)?;
        self.turn = None;
        Ok(Outcome::Sent(self.workspace.pane(run).deliver(self.id.0, text, now)?))
    }
}
