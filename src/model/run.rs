//! One program in one pane.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AgentLabel, EffectId, RunId, Trouble};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Work,
    Setup,
    Verify,
    Review,
    OnDone,
    Orchestrate,
    Design,
}

/// A live agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    /// Known once its pane is open.
    pub agent: Option<AgentLabel>,
    pub activity: Activity,
    /// It has begun a turn at least once.
    pub engaged: bool,
    pub nudged: bool,
    /// It has been nudged for a stall, and has ended no turn since.
    pub prodded: bool,
    pub opened: Timestamp,
    /// When the watchdog next looks at it.
    pub due: Timestamp,
    /// The start of the stretch of work that `max_runtime` bounds.
    pub since: Timestamp,
    pub cpu: Duration,
    /// The last entry of its pane's journal that has been applied.
    pub seen: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Working,
    Idle,
    /// A dialog is open, with this text.
    Dialog(String),
    /// It has begun no turn and said nothing, and shows this.
    Unknown(String),
}

impl Activity {
    pub fn needs_human(&self) -> bool {
        matches!(self, Self::Dialog(_) | Self::Unknown(_))
    }
}

/// What a pane's journal says about an interactive agent.
#[derive(Clone, Debug, PartialEq)]
pub enum Report {
    Working,
    Dialog(String),
    /// A dialog closed and no turn is running.
    Ready,
    /// With the agent's last message, which is empty after an interrupt.
    TurnEnded(String),
    /// The turn ended in an error of the agent's provider.
    Trouble {
        trouble: Trouble,
        evidence: String,
        resets: Option<Timestamp>,
    },
    /// The id under which its conversation can be resumed.
    Conversation(String),
    /// This message has been typed and sent.
    Delivered(EffectId),
}

/// How a pane's program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    /// Its host is gone and recorded no exit.
    Lost,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("ran past check_timeout and was ended"),
            Self::Lost => f.write_str("lost its pane"),
        }
    }
}

/// Signs of life, read on demand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vitals {
    /// Since its last progress. For an interactive agent, output alone is none.
    pub quiet_for: Duration,
    /// Since a person's last key.
    pub typed_ago: Option<Duration>,
    /// Of the process tree, less an interactive agent's own processes, whose spinner uses some.
    pub cpu: Duration,
    pub screen: String,
    /// Its host is on a machine that cannot be reached, so nothing else here is known.
    #[serde(default)]
    pub cut_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The agent's hook confirmed it.
    Submitted,
    /// It waits for a dialog to close, a draft to be sent or the next launch.
    Queued,
    /// It was typed, and nothing confirmed it.
    Unconfirmed,
}
