//! Who is asking, and what they may ask.

use serde::{Deserialize, Serialize};

use super::PaneKey;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    Human,
    /// An MCP client that the user has let approve.
    Delegate,
    /// A descendant of the orchestrator's pane, or an MCP client, which has none.
    Orchestrator(Option<PaneKey>),
    ReadOnly,
    /// Any descendant of any other run.
    Worker,
}

/// What a client says of itself. It can only give powers up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restraint {
    #[default]
    None,
    Delegate,
    Orchestrator,
    ReadOnly,
}

/// Each holds those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Power {
    Read,
    /// Read the business context.
    Know,
    /// Draft and edit tickets, redirect, retry or stop.
    Steer,
    /// Approve, reject, accept, skip, revert or mark done.
    Decide,
    /// Whatever lets a new command run: start, import, or trusting a ticket's own `verify`.
    Own,
}

impl Caller {
    pub fn may(&self, power: Power) -> bool {
        power
            <= match self {
                Self::Human => Power::Own,
                Self::Delegate => Power::Decide,
                Self::Orchestrator(_) => Power::Steer,
                Self::ReadOnly => Power::Know,
                Self::Worker => Power::Read,
            }
    }

    pub fn restrained(self, restraint: Restraint) -> Self {
        match (self, restraint) {
            (Self::Human | Self::Orchestrator(_), Restraint::ReadOnly) => Self::ReadOnly,
            (Self::Human, Restraint::Orchestrator) => Self::Orchestrator(None),
            (Self::Human, Restraint::Delegate) => Self::Delegate,
            (caller, _) => caller,
        }
    }
}
