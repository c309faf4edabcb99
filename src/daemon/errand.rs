//! One run of the orchestrator, or of the agent that draws a design. Either reads a copy of the code.

use color_eyre::{
    Result,
    eyre::{bail, ensure},
};
use serde_json::json;

use super::{effects::Job, follower::Follower};
use crate::{
    agent::{Agent, Duty, Tools},
    assets,
    model::{text::*, *},
    system::Home,
    workspace::{Opening, Workspace},
};

/// The orchestrator's agent: the one that is named, or else Claude Code, or else the default.
pub fn orchestrator(workspace: &Workspace) -> Result<Agent> {
    let Workspace { home, commands, root, environment, .. } = workspace;
    let find = |name| Agent::find(home, commands, name, Duty::Orchestrate, root, environment);
    match commands.orchestrator.as_ref().and_then(|orchestrator| orchestrator.agent.as_deref()) {
        Some(named) => find(Some(named)),
        None => find(Some("claude")).or_else(|_| find(None)),
    }
}

impl Job {
    pub fn errand(&mut self, commission: &Commission) -> Result<Outcome> {
        let settings = self.workspace.commands.orchestrator.clone().unwrap_or_default();
        let (name, agent, tools) = match &commission.task {
            Task::Design { ticket, agent } => (format!("{ticket}-design"), self.reader(Some(agent))?, None),
            Task::Chat => ("orchestrator".into(), orchestrator(&self.workspace)?, Some(self.tools(&settings))),
            _ => (format!("orchestrator-{}", self.id.0), orchestrator(&self.workspace)?, Some(self.tools(&settings))),
        };
        let prompt = |job: &Self| {
            job.workspace.check_out_for_reading(&job.place, &job.workspace.tip(commission.target)?)?;
            job.errand_prompt(commission)
        };
        let ticket = commission.ticket.as_ref().map(|(ticket, attempt)| (ticket.id.clone(), *attempt));
        let (model, answer_within) =
            (commission.model.clone(), (commission.task != Task::Chat).then_some(settings.timeout));
        let opening = Opening { name, agent, model, effort: None, conversation: None, ticket, tools, answer_within };
        if commission.task == Task::Chat {
            return self.chat(opening, prompt);
        }
        match self.ask(opening, prompt)? {
            (Exit::Code(0), answer, _) => {
                ensure!(commission.ticket.is_none() || !answer.trim().is_empty(), "its answer is empty");
                Ok(Outcome::Answered(printable(&answer)))
            }
            (exit @ Exit::Lost, _, tail) => Ok(Outcome::Exited { exit, tail }),
            (Exit::TimedOut, ..) => bail!("it ran for over {}", humantime::format_duration(settings.timeout)),
            (exit, _, output) => bail!("it {exit}: {}", tail(&output, 400)),
        }
    }

    fn tools(&self, settings: &Orchestrator) -> Tools {
        let (home, mut servers) = (&self.workspace.home, settings.mcp.clone());
        servers.insert("swarmdeck".into(), McpServer::Command(vec![home.exe().to_string_lossy().into(), "mcp".into()]));
        // swarmdeck's own server must find the same home.
        let of_home = self
            .workspace
            .environment
            .iter()
            .filter(|(name, _)| ["XDG_STATE_HOME", "XDG_CONFIG_HOME"].contains(&&***name));
        let variables = of_home.chain(&*self.reserved).map(|(name, value)| (name.clone(), value.clone()));
        Tools { servers, variables: variables.chain(Home::variable(home)).collect() }
    }

    fn errand_prompt(&self, Commission { task, fault, ticket, dialogue, .. }: &Commission) -> Result<String> {
        let (template, text) = match task {
            Task::Plan { text, .. } => ("plan.md", text.as_str()),
            Task::Message(text) => ("message.md", text.as_str()),
            Task::Schedule(schedule) => ("schedule.md", schedule.prompt.as_str()),
            Task::Rewrite { cause, .. } => ("rewrite.md", cause.as_str()),
            Task::Design { .. } => ("design.md", ""),
            Task::Chat => ("chat.md", ""),
        };
        let ticket = ticket
            .as_ref()
            .map(|(it, _)| json!({"id": it.id, "title": it.title, "prompt": it.prompt, "owns": it.owns}));
        let values = json!({"project": self.workspace.project_name, "text": text, "ticket": ticket, "fault": fault, "dialogue": dialogue});
        assets::render(&self.workspace.home, template, &values)
    }

    fn chat(&mut self, opening: Opening, prompt: impl FnOnce(&Self) -> Result<String>) -> Result<Outcome> {
        let pane = self.open_reader(&opening, prompt)?;
        self.report(Event::Opened(self.id, opening.agent.label()));
        let mut follower = Follower::new(self, None, &pane, opening.agent.spec.transcript);
        let exit = pane.follow(|entry| follower.hear(entry))?;
        follower.count();
        ensure!(!matches!(exit, Exit::Code(1..)), "it {exit}: {}", pane.tail(400));
        Ok(Outcome::Answered(String::new()))
    }
}
