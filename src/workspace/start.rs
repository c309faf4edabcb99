//! Starting an agent or a check in a checkout. An order says all that is needed, so a node can carry it out too.

use color_eyre::Result;
use serde::{Deserialize, Serialize};

use super::{Launch, Workspace};
use crate::{
    agent::{Agent, Duty, Invocation},
    model::*,
    pane::Manner,
    system::Environment,
};

/// Effects are numbered from 1, so this id is free for a prompt that is typed.
const PROMPT_MESSAGE: u64 = 0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// The pane's.
    pub name: String,
    /// With its attempt.
    pub ticket: Option<(TicketId, u32)>,
    pub program: Program,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Program {
    Agent {
        name: String,
        /// As the user's own presets have it, which a node lacks.
        spec: Box<AgentSpec>,
        prompt: String,
        model: Option<String>,
        effort: Option<String>,
        conversation: Option<String>,
    },
    Check {
        role: Role,
        command: String,
        confined: bool,
        timeout: std::time::Duration,
    },
}

pub fn ticket_variables(ticket: Option<&(TicketId, u32)>) -> Environment {
    let variables = ticket.map(|(id, attempt)| {
        [("SWARMDECK_TICKET".into(), id.to_string()), ("SWARMDECK_ATTEMPT".into(), attempt.to_string())]
    });
    variables.into_iter().flatten().collect()
}

impl Workspace {
    /// Returns false if there is nothing to run, as for a `setup` whose result still holds.
    pub fn start(&self, place: &Place, run: RunId, order: Order) -> Result<bool> {
        if self.pane(run).was_opened() {
            return Ok(true);
        }
        if let Some(link) = self.link() {
            return link.open(run, order).map(|()| true);
        }
        let Order { name: pane_name, ticket, program } = order;
        let (mut launch, typed) = match program {
            Program::Agent { name, spec, prompt, model, effort, conversation } => {
                let commands = Commands { agents: [(name.clone(), *spec)].into(), ..Commands::clone(&self.commands) };
                let programs = if self.is_node { self.path(place) } else { self.root.clone() };
                let agent = Agent::find(&self.home, &commands, Some(&name), Duty::Write, &programs, &self.environment)?;
                let invocation = Invocation {
                    ticket: &pane_name,
                    prompt: &prompt,
                    prompt_file: &self.write_prompt(run, &prompt)?,
                    model: model.as_deref(),
                    effort: effort.as_deref(),
                    conversation: conversation.as_deref(),
                    headless: false,
                    tools: None,
                    repo: &self.root,
                    git_dir: &self.objects()?.common_folder(),
                };
                let (launch, types_prompt) = self.launch(place, &agent, pane_name.clone(), &invocation)?;
                (launch, types_prompt.then_some(prompt))
            }
            Program::Check { role, command, confined, timeout } => {
                if role == Role::Setup {
                    if self.is_set_up(place, &command)? {
                        return Ok(false);
                    }
                    self.mark_set_up(place, None)?;
                }
                (Launch::check(pane_name, &command, confined, timeout), None)
            }
        };
        launch.variables.extend(ticket_variables(ticket.as_ref()));
        self.open_and_prompt(place, run, launch, typed).map(|()| true)
    }

    pub fn open_and_prompt(&self, place: &Place, run: RunId, launch: Launch, typed: Option<String>) -> Result<()> {
        let pane = self.open(place, run, launch)?;
        if let Some(prompt) = typed {
            // If it has exited already, following it says so.
            let _ = pane.deliver(PROMPT_MESSAGE, prompt, false);
        }
        Ok(())
    }

    /// Writes the files that the agent needs. Returns also whether its prompt has to be typed.
    pub fn launch(
        &self,
        place: &Place,
        agent: &Agent,
        name: String,
        invocation: &Invocation,
    ) -> Result<(Launch, bool)> {
        let mut line = agent.command_line(&self.home, invocation, &self.environment)?;
        line.files.iter().try_for_each(|(path, text)| self.write_for_agent(place, path, text))?;
        line.variables.insert("SWARMDECK_PROMPT_FILE".into(), invocation.prompt_file.to_string_lossy().into_owned());
        let launch = Launch {
            name,
            argv: line.argv,
            variables: line.variables,
            manner: if agent.spec.interactive { Manner::Conversation } else { Manner::Plain },
            confined: false,
            orchestrator: invocation.tools.is_some(),
            timeout: None,
            status: agent.spec.status.clone(),
            quirks: agent.spec.quirks.clone(),
        };
        Ok((launch, line.types_prompt))
    }
}
