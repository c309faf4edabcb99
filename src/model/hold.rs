//! Why work waits.

use std::fmt;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::{Phase, TicketId, text::list};

#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    Draft,
    EmptyPrompt,
    /// `merge = "auto"` with nothing to check the work.
    Unchecked,
    /// Its own `verify` or `merge` is new since the last `start`.
    Untrusted,
    PhaseClosed {
        phase: Phase,
        open: Phase,
    },
    Dependencies(Vec<TicketId>),
    /// The integration branch lacks work that the ticket needs from the base.
    Syncing,
    Paths {
        owner: TicketId,
        path: String,
    },
    NotStarted,
    Paused,
    Slots(u32),
    MachineSlots,
    Memory {
        available: u64,
        floor: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Ticket,
    Project,
    Machine,
}

impl Hold {
    pub fn scope(&self) -> Scope {
        match self {
            Self::Draft | Self::EmptyPrompt | Self::Unchecked | Self::Untrusted => Scope::Ticket,
            Self::PhaseClosed { .. } | Self::Dependencies(_) | Self::Syncing | Self::Paths { .. } => Scope::Ticket,
            Self::NotStarted | Self::Paused | Self::Slots(_) => Scope::Project,
            Self::MachineSlots | Self::Memory { .. } => Scope::Machine,
        }
    }

    /// Only an edit or a command from the human ends it, so it belongs in the inbox.
    pub fn needs_human(&self) -> bool {
        matches!(self, Self::EmptyPrompt | Self::Unchecked | Self::Untrusted)
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Draft => write!(f, "it is a draft; remove `draft: true` from its file"),
            Self::EmptyPrompt => write!(f, "its prompt is empty; write one in its file"),
            Self::Unchecked => {
                write!(
                    f,
                    "merge = \"auto\" would land it unchecked; set `verify` in .swarm/config.toml, or another `merge`"
                )
            }
            Self::Untrusted => write!(f, "its `verify` or `merge` is new; read its file, then run `swarmdeck start`"),
            Self::PhaseClosed { phase, open } => {
                write!(f, "phase {phase} is not open; phase {open} must be approved first")
            }
            Self::Dependencies(ids) => write!(f, "waits for {}", list(ids)),
            Self::Syncing => write!(f, "waits for swarm/integration to take in the base branch"),
            Self::Paths { owner, path } => write!(f, "{owner} is in flight and owns {path}"),
            Self::NotStarted => write!(f, "the project is not started; run `swarmdeck start`"),
            Self::Paused => write!(f, "the project is paused; run `swarmdeck start`"),
            Self::Slots(limit) => write!(f, "no free slot (max_agents = {limit})"),
            Self::MachineSlots => write!(f, "no free slot on this machine (max_agents in your own config.toml)"),
            Self::Memory { available, floor } => {
                write!(f, "{} of memory is free, below the floor of {}", ByteSize(*available), ByteSize(*floor))
            }
        }
    }
}
