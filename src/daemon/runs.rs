//! The effects that involve a pane. After a restart each finds its pane open, and only follows it again.

use color_eyre::Result;
use serde_json::json;

use super::{effects::Job, follower::Follower};
use crate::{
    agent::{Agent, Duty, Invocation},
    assets,
    model::{text::printable, *},
    pane::Manner,
    system::Environment,
    workspace::{Launch, Workspace},
};

const EVIDENCE_BYTES: usize = 6000;
/// Effects are numbered from 1, so this id is free for a prompt that is typed.
const PROMPT_MESSAGE: u64 = 0;

impl Job {
    fn find(&self, name: Option<&String>, duty: Duty) -> Result<Agent> {
        let Workspace { home, commands, root, environment, .. } = &self.workspace;
        Agent::find(home, commands, name.map(String::as_str), duty, root, environment)
    }

    pub fn agent(&self, name: Option<&String>) -> Result<Agent> {
        self.find(name, Duty::Write)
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
        let (workspace, ticket, prompt) = (&self.workspace, &assignment.ticket, self.prompt(agent, assignment)?);
        let prompt_file = workspace.write_prompt(self.id, &prompt)?;
        // A model's name means nothing to another agent, so the ticket's is for its own and the project's for the default one.
        let is = |name: Option<&String>| self.agent(name).is_ok_and(|other| other.name == agent.name);
        let (own, default) = (is(ticket.agent.as_ref()), is(None));
        let choose = |of_ticket: &Option<String>, of_project: &Option<String>| {
            of_ticket.clone().filter(|_| own).or(of_project.clone().filter(|_| default))
        };
        let (model, effort) =
            (choose(&ticket.model, &workspace.commands.model), choose(&ticket.effort, &workspace.commands.effort));
        let invocation = Invocation {
            ticket: ticket.id.as_str(),
            prompt: &prompt,
            prompt_file: &prompt_file,
            model: model.as_deref(),
            effort: effort.as_deref(),
            conversation: assignment.resume.as_deref(),
            headless: false,
            tools: None,
            repo: &workspace.root,
            git_dir: &workspace.objects()?.common_folder(),
        };
        let (mut launch, types_prompt) = self.launch(agent, ticket.id.to_string(), &invocation)?;
        launch.variables.extend(ticket_variables(Some(&ticket.id), assignment.attempt));
        self.open_and_prompt(launch, types_prompt.then_some(prompt))
    }

    pub fn open_and_prompt(&self, launch: Launch, typed: Option<String>) -> Result<()> {
        let pane = self.workspace.open(&self.place, self.id, launch)?;
        if let Some(prompt) = typed {
            // If it has exited already, following it says so.
            let _ = pane.deliver(PROMPT_MESSAGE, prompt, false);
        }
        Ok(())
    }

    /// Writes the files that the agent needs. Returns also whether its prompt has to be typed.
    pub fn launch(&self, agent: &Agent, name: String, invocation: &Invocation) -> Result<(Launch, bool)> {
        let workspace = &self.workspace;
        let mut line = agent.command_line(&workspace.home, invocation, &workspace.environment)?;
        line.files.iter().try_for_each(|(path, text)| workspace.write_for_agent(&self.place, path, text))?;
        line.variables.insert("SWARMDECK_PROMPT_FILE".into(), invocation.prompt_file.to_string_lossy().into_owned());
        let launch = Launch {
            name,
            project: self.project_name.clone(),
            argv: line.argv,
            variables: line.variables,
            manner: if agent.spec.interactive { Manner::Conversation } else { Manner::Plain },
            confined: false,
            orchestrator: invocation.tools.is_some(),
            timeout: None,
            history_lines: self.machine.history_lines,
            status: agent.spec.status.clone(),
            quirks: agent.spec.quirks.clone(),
        };
        Ok((launch, line.types_prompt))
    }

    pub fn check(&mut self, role: Role, command: &str, subject: &Subject, attempt: u32) -> Result<Outcome> {
        let (workspace, place, pane) = (&self.workspace, &self.place, self.workspace.pane(self.id));
        if !pane.was_opened() {
            if role == Role::Setup {
                if workspace.is_set_up(place, command)? {
                    return Ok(Outcome::Exited { exit: Exit::Code(0), tail: String::new() });
                }
                workspace.mark_set_up(place, None)?;
            }
            // An agent that can no longer be found may have been a sandboxed one.
            let confined = self
                .authors
                .iter()
                .any(|author| self.agent(author.as_ref()).map_or(true, |agent| agent.is_sandboxed()));
            let name = format!("{subject}-{role}").replace(' ', "-");
            let mut launch =
                Launch::check(name, self.project_name.clone(), command, confined, self.limits.check_timeout);
            launch.variables.extend(ticket_variables(subject.ticket(), attempt));
            workspace.open(place, self.id, launch)?;
        }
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

pub fn ticket_variables(ticket: Option<&TicketId>, attempt: u32) -> Environment {
    let variables = ticket
        .map(|id| [("SWARMDECK_TICKET".into(), id.to_string()), ("SWARMDECK_ATTEMPT".into(), attempt.to_string())]);
    variables.into_iter().flatten().collect()
}
