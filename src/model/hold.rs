//! Why work waits.

use std::{fmt, time::Duration};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::{Outage, Phase, TicketId, Trouble, text::list};

#[derive(Clone, Debug, PartialEq)]
pub enum Hold {
    Draft,
    EmptyPrompt,
    /// `merge = "auto"` with nothing to check the work.
    Unchecked,
    /// Its own `verify` or `merge` is new since the last `start`.
    Untrusted,
    /// They came by MCP or import. This is what they are.
    Foreign(String),
    /// Its prompt is being rewritten, or its design drawn.
    Groundwork(String),
    PhaseClosed {
        phase: Phase,
        open: Phase,
    },
    Dependencies(Vec<TicketId>),
    DraftDependency(TicketId),
    /// The integration branch lacks work that the ticket needs from the base.
    Syncing,
    /// The base has not been fetched from GitHub yet.
    Fetching,
    Paths {
        owner: TicketId,
        path: String,
    },
    NotStarted,
    Paused,
    Slots(u32),
    MachineSlots,
    Checks,
    Memory {
        available: u64,
        needed: u64,
        floor: u64,
    },
    Disk(u64),
    Cluster(Outage),
    Provider {
        agent: String,
        trouble: Trouble,
        wait: Duration,
    },
    Quota {
        agent: String,
        used_percent: f64,
        wait: Duration,
    },
    /// The first run of this agent has not got past its opening dialogs.
    FirstAgent(String),
    Budget(String),
    /// Variables that were set at `start` and were lost in a restart.
    Environment(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Ticket,
    Provider,
    Project,
    Machine,
}

impl Hold {
    pub fn scope(&self) -> Scope {
        match self {
            Self::Draft | Self::EmptyPrompt | Self::Unchecked | Self::Untrusted => Scope::Ticket,
            Self::Foreign(_) | Self::Groundwork(_) => Scope::Ticket,
            Self::PhaseClosed { .. }
            | Self::Dependencies(_)
            | Self::DraftDependency(_)
            | Self::Syncing
            | Self::Fetching
            | Self::Paths { .. } => Scope::Ticket,
            Self::Cluster(_) => Scope::Project,
            Self::NotStarted | Self::Paused | Self::Slots(_) | Self::Budget(_) | Self::Environment(_) => Scope::Project,
            Self::Provider { .. } | Self::Quota { .. } | Self::FirstAgent(_) => Scope::Provider,
            Self::MachineSlots | Self::Checks | Self::Memory { .. } | Self::Disk(_) => Scope::Machine,
        }
    }

    /// Time or the machine ends it, with no event of the project's own.
    pub fn ends_by_itself(&self) -> bool {
        self.scope() == Scope::Machine
            || matches!(self, Self::Cluster(refusal) if !refusal.needs_human)
            || matches!(self, Self::Provider { .. } | Self::Quota { .. } | Self::Fetching | Self::Groundwork(_))
    }

    /// Only an edit or a command from the human ends it, so it belongs in the inbox.
    pub fn needs_human(&self) -> bool {
        matches!(
            self,
            Self::DraftDependency(_) | Self::EmptyPrompt | Self::Unchecked | Self::Untrusted | Self::Foreign(_)
        )
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Draft => write!(f, "it is a draft; `swarmdeck accept` lets it run"),
            Self::EmptyPrompt => write!(f, "its prompt is empty; write one in its file"),
            Self::Unchecked => {
                write!(
                    f,
                    "merge = \"auto\" would land it unchecked; set `verify` in .swarm/config.toml, or another `merge`"
                )
            }
            Self::Untrusted => write!(f, "its `verify` or `merge` is new; read its file, then run `swarmdeck start`"),
            Self::Foreign(powers) => write!(f, "no human wrote its {powers}; read that, then approve it"),
            Self::Groundwork(task) => write!(f, "waits for {task}"),
            Self::PhaseClosed { phase, open } => {
                write!(f, "phase {phase} is not open; phase {open} must be approved first")
            }
            Self::Dependencies(ids) => write!(f, "waits for {}", list(ids)),
            Self::DraftDependency(id) => write!(f, "waits for {id}, which is a draft; accept that, or skip it"),
            Self::Syncing => write!(f, "waits for swarm/integration to take in the base branch"),
            Self::Fetching => write!(f, "waits for the base branch to be fetched from GitHub"),
            Self::Paths { owner, path } => write!(f, "{owner} is in flight and owns {path}"),
            Self::NotStarted => write!(f, "the project is not started; run `swarmdeck start`"),
            Self::Paused => write!(f, "the project is paused; run `swarmdeck start`"),
            Self::Slots(limit) => write!(f, "no free slot (max_agents = {limit})"),
            Self::MachineSlots => write!(f, "no free slot on this machine (max_agents in your own config.toml)"),
            Self::Checks => write!(f, "waits for other `setup` runs (max_checks in your own config.toml)"),
            Self::Memory { available, needed, floor } => {
                let [available, needed, floor] = [available, needed, floor].map(|bytes| ByteSize(*bytes));
                write!(
                    f,
                    "{available} of memory is free; agents are expected to take {needed} more, and the floor is {floor}"
                )
            }
            Self::Disk(free) => write!(f, "only {} of disk is free; run `swarmdeck clean`", ByteSize(*free)),
            Self::Provider { agent, trouble, wait } => write!(f, "{agent} {trouble}; the next try is {}", after(*wait)),
            Self::Quota { agent, used_percent, wait } => {
                write!(
                    f,
                    "{agent} has used {used_percent:.0}% of its plan, past max_usage; that resets {}",
                    after(*wait)
                )
            }
            Self::Cluster(refusal) => write!(f, "waits for the cluster: {refusal}"),
            Self::FirstAgent(agent) => write!(f, "waits until the first {agent} is past its opening dialogs"),
            Self::Budget(why) => write!(f, "the day's {why}"),
            Self::Environment(names) => {
                write!(f, "{} was lost in a restart; run `swarmdeck start` from a shell that has it", list(names))
            }
        }
    }
}

fn after(wait: Duration) -> String {
    match wait.as_secs().div_ceil(60) {
        0 => "now".into(),
        minutes => format!("in {}", humantime::format_duration(Duration::from_mins(minutes))),
    }
}
