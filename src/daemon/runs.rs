//! The effects that involve a pane. After a restart each finds its pane open, and only follows it again.

use std::time::Duration;

use color_eyre::Result;
use serde_json::json;

use super::effects::Job;
use crate::{
    agent::{Agent, Invocation, Turns},
    assets,
    git::Objects,
    model::{text::*, *},
    pane::{Manner, Pane},
    system::Environment,
    workspace::Launch,
};

const EVIDENCE_BYTES: usize = 6000;
/// An agent reports a dialog or an error a moment before it has drawn it.
const DRAWING_TIME: Duration = Duration::from_millis(200);
/// Effects are numbered from 1, so this id is free for a prompt that is typed.
const PROMPT_MESSAGE: u64 = 0;

impl Job {
    pub fn agent_for(&self, ticket: &Ticket) -> Result<Agent> {
        let workspace = &self.workspace;
        Agent::find(
            &workspace.home,
            &workspace.commands,
            ticket.agent.as_deref(),
            &workspace.root,
            &workspace.environment,
        )
    }

    fn launch(&self, name: String, argv: Vec<String>, variables: Environment, manner: Manner) -> Result<Pane> {
        let timeout = (manner == Manner::Closed).then_some(self.limits.check_timeout);
        let (project, history_lines) = (self.project_name.clone(), self.history_lines);
        self.workspace.open(
            &self.place,
            self.id,
            Launch { name, project, argv, variables, manner, timeout, history_lines },
        )
    }

    pub fn work(&mut self, assignment: &Assignment) -> Result<Outcome> {
        let pane = self.workspace.pane(self.id);
        let agent = self.agent_for(&assignment.ticket).inspect(|agent| {
            self.report(Event::Opened(
                self.id,
                AgentLabel { name: agent.name.clone(), interactive: agent.spec.interactive },
            ));
        });
        if !pane.was_opened() {
            self.open_agent(&agent?, assignment)?;
        }
        self.turn = None;
        let mut turns = Turns::default();
        let exit = pane.follow(|entry| {
            let report = turns.read(&entry.note).map(|report| match report {
                Report::Dialog(_) => Report::Dialog(screen_text(&pane)),
                Report::Trouble(why) if why.is_empty() => {
                    Report::Trouble(format!("Its screen shows:\n\n{}", screen_text(&pane)))
                }
                report => report,
            });
            report.into_iter().for_each(|report| self.report(Event::Reported { run: self.id, seq: entry.seq, report }));
        })?;
        Ok(Outcome::Exited { exit, tail: pane.tail(EVIDENCE_BYTES) })
    }

    fn open_agent(&self, agent: &Agent, assignment: &Assignment) -> Result<()> {
        let (workspace, ticket) = (&self.workspace, &assignment.ticket);
        let cause = match &assignment.brief {
            Brief::First => None,
            Brief::Retry(cause) | Brief::Resume(cause) => Some(cause.clone()),
            Brief::Fix(evidence) => Some(format!("The work could not land. {evidence}")),
        };
        let values = json!({
            "id": ticket.id, "title": ticket.title, "prompt": ticket.prompt, "owns": ticket.owns, "kind": ticket.kind,
            "checks": workspace.commands.checks_of(ticket).collect::<Vec<_>>(), "interactive": agent.spec.interactive,
            "attempt": assignment.attempt, "cause": cause, "conflicts": assignment.conflicts, "notes": assignment.notes,
        });
        let prompt = printable(&assets::render(&workspace.home, "work.md", &values)?);
        let prompt_file = workspace.write_prompt(self.id, &prompt)?;
        let git_dir = Objects::open(&workspace.root)?.common_folder();
        let (model, repo) = (ticket.model.as_deref(), &workspace.root);
        let invocation = Invocation {
            ticket: ticket.id.as_str(),
            prompt: &prompt,
            prompt_file: &prompt_file,
            model,
            repo,
            git_dir: &git_dir,
        };
        let argv = agent.argv(&workspace.home, &invocation, &workspace.environment)?;
        let mut variables = ticket_variables(Some(&ticket.id), assignment.attempt);
        variables.insert("SWARMDECK_PROMPT_FILE".into(), prompt_file.to_string_lossy().into_owned());
        let interactive = agent.spec.interactive;
        let pane = self.launch(
            ticket.id.to_string(),
            argv,
            variables,
            if interactive { Manner::Conversation } else { Manner::Plain },
        )?;
        if Agent::types_prompt(&agent.spec, &prompt) {
            // If it has exited already, following it says so.
            let _ = pane.deliver(PROMPT_MESSAGE, prompt);
        }
        Ok(())
    }

    pub fn check(&mut self, role: Role, command: String, subject: &Subject, attempt: u32) -> Result<Outcome> {
        let pane = self.workspace.pane(self.id);
        if !pane.was_opened() {
            let mut variables = ticket_variables(subject.ticket(), attempt);
            // Output goes to a terminal, so some tools would start a pager and wait for a key.
            variables.extend(
                [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0")]
                    .map(|(name, value)| (name.into(), value.into())),
            );
            let name = format!("{subject}-{role}").replace(' ', "-");
            self.launch(name, vec!["/bin/sh".into(), "-c".into(), command], variables, Manner::Closed)?;
        }
        self.turn = None;
        Ok(Outcome::Exited { exit: pane.follow(|_| {})?, tail: pane.tail(EVIDENCE_BYTES) })
    }

    pub fn send(&mut self, run: RunId, message: &Message) -> Result<Outcome> {
        let (template, values) = match message {
            Message::Redirect(text) => ("redirect.md", json!({"text": text})),
            Message::Nudge => ("nudge.md", json!({})),
            Message::Fix { evidence, conflicts } => ("fix.md", json!({"evidence": evidence, "conflicts": conflicts})),
        };
        let text = assets::render(&self.workspace.home, template, &values)?;
        self.turn = None;
        Ok(Outcome::Sent(self.workspace.pane(run).deliver(self.id.0, text)?))
    }
}

fn ticket_variables(ticket: Option<&TicketId>, attempt: u32) -> Environment {
    let variables = ticket
        .map(|id| [("SWARMDECK_TICKET".into(), id.to_string()), ("SWARMDECK_ATTEMPT".into(), attempt.to_string())]);
    variables.into_iter().flatten().collect()
}

fn screen_text(pane: &Pane) -> String {
    std::thread::sleep(DRAWING_TIME);
    let rows: Vec<_> = pane.capture(0).unwrap_or_default().plain().filter(|row| !row.is_empty()).collect();
    rows[rows.len().saturating_sub(20)..].join("\n")
}
