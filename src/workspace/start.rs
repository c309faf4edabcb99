//! Starting an agent or a check in a checkout. An order says all that is needed, so a node can carry it out too.

use std::time::Duration;

use color_eyre::Result;
use serde::{Deserialize, Serialize};

use super::{Workspace, runs::Launch};
use crate::{
    agent::{Agent, Duty, Invocation, Tools},
    model::*,
    pane::Manner,
    system::Environment,
};

/// Effects are numbered from 1, so this id is free for a prompt that is typed.
const PROMPT_MESSAGE: u64 = 0;
/// The prompt comes on standard input, where no limit on arguments applies. The answer is kept apart from the noise.
const HEADLESS: &str =
    r#""$@" <"$SWARMDECK_PROMPT_FILE" >"$SWARMDECK_ANSWER_FILE"; code=$?; cat "$SWARMDECK_ANSWER_FILE"; exit $code"#;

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
        timeout: Duration,
    },
}

pub struct Opening {
    /// The pane's.
    pub name: String,
    pub agent: Agent,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub conversation: Option<String>,
    /// With its attempt.
    pub ticket: Option<(TicketId, u32)>,
    pub tools: Option<Tools>,
    /// For a run that is asked one thing, and prints its answer.
    pub answer_within: Option<Duration>,
}

fn ticket_variables(ticket: Option<&(TicketId, u32)>) -> Environment {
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
        match program {
            Program::Agent { name, spec, prompt, model, effort, conversation } => {
                let commands = Commands { agents: [(name.clone(), *spec)].into(), ..Commands::clone(&self.commands) };
                let programs = if self.is_node { self.path(place) } else { self.root.clone() };
                let agent = Agent::find(&self.home, &commands, Some(&name), Duty::Write, &programs, &self.environment)?;
                let opening = Opening {
                    name: pane_name,
                    agent,
                    model,
                    effort,
                    conversation,
                    ticket,
                    tools: None,
                    answer_within: None,
                };
                self.open_agent(place, run, &opening, prompt)?;
            }
            Program::Check { role, command, confined, timeout } => {
                if role == Role::Setup {
                    if self.is_set_up(place, &command)? {
                        return Ok(false);
                    }
                    self.mark_set_up(place, None)?;
                }
                let mut launch = Launch::check(pane_name, &command, confined, timeout);
                launch.variables.extend(ticket_variables(ticket.as_ref()));
                self.open(place, run, launch)?;
            }
        }
        Ok(true)
    }

    pub fn open_agent(&self, place: &Place, run: RunId, opening: &Opening, prompt: String) -> Result<()> {
        let Opening { name, agent, model, effort, conversation, ticket, tools, answer_within } = opening;
        let prompt_file = self.write_prompt(run, &prompt)?;
        let invocation = Invocation {
            ticket: ticket.as_ref().map_or("", |(id, _)| id.as_str()),
            prompt: &prompt,
            prompt_file: &prompt_file,
            model: model.as_deref(),
            effort: effort.as_deref(),
            conversation: conversation.as_deref(),
            headless: answer_within.is_some(),
            tools: tools.as_ref(),
            repo: &self.root,
            git_dir: &self.objects()?.common_folder(),
        };
        let mut line = agent.command_line(&self.home, &invocation, &self.environment)?;
        line.files.iter().try_for_each(|(path, text)| self.write_for_agent(place, path, text))?;
        line.variables.extend(ticket_variables(ticket.as_ref()));
        line.variables.insert("SWARMDECK_PROMPT_FILE".into(), prompt_file.to_string_lossy().into_owned());
        let mut launch = Launch {
            name: name.clone(),
            argv: line.argv,
            variables: line.variables,
            manner: if agent.spec.interactive { Manner::Conversation } else { Manner::Plain },
            confined: false,
            orchestrator: tools.is_some(),
            timeout: *answer_within,
            status: agent.spec.status.clone(),
            quirks: agent.spec.quirks.clone(),
        };
        if answer_within.is_some() {
            launch.argv.splice(..0, ["/bin/sh", "-c", HEADLESS, "sh"].map(String::from));
            launch.variables.insert("SWARMDECK_ANSWER_FILE".into(), self.answer_file(run).to_string_lossy().into());
            (launch.manner, launch.status) = (Manner::Closed, Vec::new());
        }
        let pane = self.open(place, run, launch)?;
        if line.types_prompt {
            // If it has exited already, following it says so.
            let _ = pane.deliver(PROMPT_MESSAGE, prompt, false);
        }
        Ok(())
    }
}
