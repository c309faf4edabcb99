//! What is stored about a project as a whole.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProjectState {
    pub mode: Mode,
    /// The settings in force.
    pub settings: Settings,
    /// Every phase up to this one has been approved.
    pub approved: Option<Phase>,
    /// The merge queue, in order.
    pub landings: Vec<Landing>,
    /// Newest first.
    pub checks: VecDeque<Check>,
    /// The tips as they stood when the integration branch last took in the base, or was last moved by a landing.
    pub synced: Tips,
    /// The base conflicts with the integration branch.
    pub behind: bool,
    /// The last candidate that passed the project's `verify`.
    pub green: Option<Sha>,
    /// Repair tickets filed since the last approval or retry.
    pub repairs: u32,
    /// Why the open phase cannot be repaired without the human.
    pub stuck: Option<String>,
    /// The phase whose gate the human has been told of.
    pub announced: Option<Phase>,
    /// The last tip that failed it by itself.
    pub red: Option<Sha>,
    /// The agents that `start` found, the default one first.
    pub agents: Vec<AgentLabel>,
    pub providers: BTreeMap<String, Provider>,
    /// The most memory that an agent has lately needed.
    pub peak: Option<u64>,
    /// The end of the day that is being counted, and what it has cost.
    pub today: (jiff::Timestamp, Spend),
    pub over_budget: bool,
    /// Today's tokens with no price that the human has answered for with `start`.
    pub unpriced_forgiven: u64,
    pub until: Option<jiff::Timestamp>,
    /// How the last attempts failed, and the tickets that failed so with no claim in between.
    pub streak: (String, Vec<TicketId>),
    /// The variables that were set at `start`, each with 16 bits of a hash: enough to know its value again and no more.
    pub variables: BTreeMap<String, u16>,
    pub lost_variables: Vec<String>,
    /// The open phase's.
    pub dossier: Dossier,
    /// Why GitHub does not answer, and how many times in a row it has not.
    pub outage: Option<(Outage, u32)>,
    /// Why the cluster last gave no berth.
    pub cluster: Option<Outage>,
    /// Berths whose jobs the cluster has yet to take away.
    pub unpurged: Vec<(TicketId, EffectId)>,
    /// GitHub starts no jobs, for billing. They are run again from this time on.
    pub ci_refused: Option<jiff::Timestamp>,
    /// Tickets whose files have gone, and whose `verify` or `merge` no human had approved.
    pub foreign: BTreeSet<TicketId>,
    pub collisions: Vec<Collision>,
    pub finale: Finale,
    /// The routes for the agents that `start` found, after the project's own.
    pub usual_routes: Vec<Route>,
    pub errands: Vec<Errand>,
    pub last_errand: ErrandId,
    /// What the orchestrator's finished errands have cost.
    pub overhead: Spend,
    pub dialogue: Vec<(String, String)>,
    /// When each schedule last began, or was first started.
    pub scheduled: BTreeMap<String, jiff::Timestamp>,
    pub failing_schedules: BTreeSet<String>,
    pub digested: Option<jiff::Timestamp>,
    /// None while an agent is at work.
    pub idle_since: Option<jiff::Timestamp>,
    pub last_effect: EffectId,
    pub last_entry: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    NotStarted,
    Started,
    Paused,
}

/// Where `on_done` stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finale {
    /// Nothing has landed since it last ran.
    #[default]
    NotDue,
    Due,
    Failed(String),
}

/// What goes with the human's `start`.
#[derive(Clone, Debug, Default)]
pub struct Outset {
    pub commands: Commands,
    pub agents: Vec<AgentLabel>,
    pub usual_routes: Vec<Route>,
    pub variables: BTreeMap<String, u16>,
    pub until: Option<jiff::Timestamp>,
}

/// Everything that the rules need to carry on after a restart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stored {
    pub state: ProjectState,
    pub records: Vec<Record>,
    pub pending: BTreeMap<EffectId, Effect>,
}

/// What another tool's tracker says happened to a ticket.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub id: TicketId,
    pub stage: Stage,
    pub started: Option<jiff::Timestamp>,
}
