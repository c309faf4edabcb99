//! A run that may only read, is asked one thing, and prints its answer.

use std::{path::Path, time::Duration};

use color_eyre::Result;

use super::{effects::Job, follower::Follower};
use crate::{
    agent::{Agent, Invocation, Tools},
    model::{text::printable, *},
    pane::Manner,
    workspace::{Launch, ticket_variables},
};

/// The prompt comes on standard input, where no limit on arguments applies. The answer is kept apart from the noise.
const SCRIPT: &str =
    r#""$@" <"$SWARMDECK_PROMPT_FILE" >"$SWARMDECK_ANSWER_FILE"; code=$?; cat "$SWARMDECK_ANSWER_FILE"; exit $code"#;

pub struct Question {
    pub name: String,
    pub agent: Agent,
    pub model: Option<String>,
    pub timeout: Duration,
    /// With its attempt.
    pub ticket: Option<(TicketId, u32)>,
    pub tools: Option<Tools>,
}

impl Question {
    pub fn invocation<'a>(
        &'a self,
        prompt: &'a str,
        prompt_file: &'a Path,
        repo: &'a Path,
        git_dir: &'a Path,
    ) -> Invocation<'a> {
        let (ticket, model, tools) =
            (self.ticket.as_ref().map_or("", |(id, _)| id.as_str()), self.model.as_deref(), self.tools.as_ref());
        Invocation {
            ticket,
            prompt,
            prompt_file,
            model,
            effort: None,
            conversation: None,
            headless: true,
            tools,
            repo,
            git_dir,
        }
    }
}

impl Job {
    /// Returns how it ended, its answer, and the end of all that it printed.
    pub fn ask(
        &mut self,
        question: Question,
        prompt: impl FnOnce(&Self) -> Result<String>,
    ) -> Result<(Exit, String, String)> {
        let (workspace, pane) = (&self.workspace, self.workspace.pane(self.id));
        if !pane.was_opened() {
            let prompt = printable(&prompt(self)?);
            let prompt_file = workspace.write_prompt(self.id, &prompt)?;
            let git_dir = workspace.objects()?.common_folder();
            let invocation = question.invocation(&prompt, &prompt_file, &workspace.root, &git_dir);
            let mut launch = workspace.launch(&self.place, &question.agent, question.name.clone(), &invocation)?.0;
            launch.argv.splice(..0, ["/bin/sh", "-c", SCRIPT, "sh"].map(String::from));
            launch.variables.extend(ticket_variables(question.ticket.as_ref()));
            launch
                .variables
                .insert("SWARMDECK_ANSWER_FILE".into(), workspace.answer_file(self.id).to_string_lossy().into());
            let (manner, timeout, status) = (Manner::Closed, Some(question.timeout), Vec::new());
            workspace.open(&self.place, self.id, Launch { manner, timeout, status, ..launch })?;
        }
        self.turn = None;
        let mut follower = Follower::new(self, question.ticket, &pane, question.agent.spec.transcript);
        let exit = pane.follow(|entry| follower.note_transcript(entry))?;
        follower.count();
        Ok((exit, self.workspace.answer(self.id), pane.tail(2000)))
    }
}
