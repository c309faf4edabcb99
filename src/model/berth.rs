//! Where a ticket's runs take place, when that is not this machine.

use serde::{Deserialize, Serialize};

use super::{EffectId, Outage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Runner {
    #[default]
    Local,
    #[value(name = "nomad")]
    Cluster,
    /// The cluster, while this machine is full.
    Overflow,
}

/// Room on the cluster for one ticket, from when it is asked for until nothing of the ticket runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Berth {
    /// The effect that asks for it.
    pub id: EffectId,
    pub seat: Option<Seat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub allocation: String,
    pub task: String,
    pub node: Node,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: String,
    pub name: String,
}

/// What could not be done as a berth was given up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parting {
    /// The node may have work that is newer than the worktree's.
    pub unfetched: bool,
    /// Why the node keeps its copy of the worktree.
    pub kept: Option<String>,
    pub unpurged: Option<Outage>,
}
