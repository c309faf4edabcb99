//! The upper tier: the orchestrator, what it is asked to do, and who gets which ticket.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orchestrator {
    pub agent: Option<String>,
    /// Each is tried when the one before it fails.
    pub models: Vec<String>,
    /// Variables that it gets and no worker does.
    pub env: Vec<String>,
    pub mcp: BTreeMap<String, McpServer>,
    pub accept_drafts: bool,
    pub timeout: Duration,
}

impl Default for Orchestrator {
    fn default() -> Self {
        let (models, env, mcp) = Default::default();
        Self { agent: None, models, env, mcp, accept_drafts: false, timeout: Duration::from_mins(20) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum McpServer {
    Command(Vec<String>),
    Url(String),
}

/// It applies if the ticket is of one of the kinds and owns one of the paths. An empty list asks nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub kinds: Vec<String>,
    pub paths: Vec<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub runner: Option<super::Runner>,
    /// The agent that draws a design first.
    pub design: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub name: String,
    pub when: Recurrence,
    pub prompt: String,
    pub accept: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recurrence {
    Cron(String),
    Every(Duration),
}

impl Recurrence {
    pub fn after(&self, last: jiff::Timestamp, zone: &jiff::tz::TimeZone) -> Result<jiff::Timestamp, String> {
        match self {
            Self::Every(span) => Ok(last + *span),
            Self::Cron(line) => line
                .parse::<croner::Cron>()
                .and_then(|cron| cron.find_next_occurrence(&last.to_zoned_datetime(zone.clone()), false))
                .map(|next| next.timestamp())
                .map_err(|error| format!("{line:?} is no cron line such as \"0 9 * * 1-5\" ({error})")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ErrandId(pub u64);

/// One thing that an agent which only reads is asked. It lasts over as many runs as that takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Errand {
    pub id: ErrandId,
    pub task: Task,
    pub run: Option<RunId>,
    /// How many of the models have failed.
    pub failures: usize,
    /// Why its last tickets were refused, unless it has filed others since.
    pub fault: Option<String>,
    pub repairs: u32,
    pub drafts: Vec<TicketId>,
    pub usage: Vec<Usage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Plan {
        text: String,
        accept: bool,
    },
    /// From the phone. The answer goes back there.
    Message(String),
    Schedule(Schedule),
    Rewrite {
        ticket: TicketId,
        cause: String,
    },
    /// The one task that is not the orchestrator's.
    Design {
        ticket: TicketId,
        agent: String,
    },
    Chat,
}

impl Task {
    pub fn ticket(&self) -> Option<&TicketId> {
        if let Self::Rewrite { ticket, .. } | Self::Design { ticket, .. } = self { Some(ticket) } else { None }
    }
}

impl std::fmt::Display for Task {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Plan { text, .. } => write!(f, "planning \"{}\"", text::headline(text)),
            Self::Message(_) => f.write_str("answering your message"),
            Self::Schedule(schedule) => write!(f, "the schedule {}", schedule.name),
            Self::Rewrite { ticket, .. } => write!(f, "rewriting the prompt of {ticket}"),
            Self::Design { ticket, agent } => write!(f, "{agent}'s design for {ticket}"),
            Self::Chat => f.write_str("the chat"),
        }
    }
}

/// One run of an errand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commission {
    pub task: Task,
    pub model: Option<String>,
    pub fault: Option<String>,
    pub ticket: Option<(Arc<Ticket>, u32)>,
    /// What was last asked and answered.
    pub dialogue: Vec<(String, String)>,
    /// The branch that it reads.
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conclusion {
    pub answer: Result<String, String>,
    pub drafts: Vec<TicketId>,
}

/// What has been written for a ticket's agent, besides its file. An empty text is a try that failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guidance {
    /// With the number of the attempt whose failure it answers.
    pub rewritten: Option<(u32, String)>,
    pub design: Option<String>,
}
