//! What the rules ask of the world, and what they hear back.
//!
//! Effects in one place are carried out in order. Each may be carried out again after a restart, so each is repeatable.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub place: Place,
    pub action: Action,
}

/// A checkout, or something else at which effects must keep their order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Ticket(TicketId),
    /// Where candidates are merged and checked. No agent works there.
    Candidate,
    /// Where `doctor` runs the checks. The rules never use it.
    Rehearsal,
    /// A copy of a ticket's head for its reviewers, so nothing that they do can land.
    Review(TicketId),
    /// A copy of the code for an errand to read.
    Errand(ErrandId),
    GitHub,

    Radar,
}

impl Place {
    pub fn ticket(&self) -> Option<&TicketId> {
        if let Self::Ticket(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Asks the cluster for room, best on the node `near`.
    Book {
        memory: u64,
        near: Option<Node>,
    },
    /// Fetches what is left there, and purges the job.
    Vacate(Berth),
    /// Makes the checkout, or saves it and catches it up with the target.
    Prepare {
        ticket: Arc<Ticket>,
        agent: Option<String>,
        branch: Option<String>,
        target: Target,
        /// What its pull request has, which the work must build on.
        carry: Option<Sha>,
        /// A landing to undo in a new worktree.
        undo: Option<(Sha, Sha)>,
    },
    /// Runs the agent, and lasts until it exits.
    Work(Box<Assignment>),
    /// Runs `setup` or `verify`, and lasts until it exits.
    Check {
        role: Role,
        command: String,
        subject: Subject,
        attempt: u32,
    },
    /// With `now`, the turn that is running is interrupted first.
    Send {
        run: RunId,
        message: Message,
        now: bool,
    },
    Probe(RunId),
    End(RunId),
    /// Commits what the agent left, and puts it to the guards.
    Collect {
        ticket: Arc<Ticket>,
        branch: String,
        target: Target,
        carry: Option<Sha>,
    },
    /// Runs a local reviewer, and lasts until it exits.
    Review(Box<Examination>),
    /// Lasts until its agent exits.
    Errand(Box<Commission>),
    /// Removes a checkout that holds nobody's work.
    Discard,
    /// Saves the checkout, then clears away as much as is asked.
    Release {
        ticket: TicketId,
        clearing: Clearing,
    },
    Restore {
        ticket: Arc<Ticket>,
        branch: Option<String>,
    },
    /// Builds a candidate of the first head and of all others that merge cleanly. `known` is reused if the tip is still its tip.
    Merge {
        heads: Vec<(Subject, Sha)>,
        target: Target,
        known: Option<Candidate>,
        check_out: bool,
    },
    Move {
        target: Target,
        candidate: Candidate,
    },
    File(Filing),
    /// Pushes, and opens or adopts the pull request.
    Publish(Box<Proposal>),
    /// Looks at the base and at these, and fetches the base if it has moved.
    Watch(Vec<PullLink>),
    /// Runs the failed jobs of these workflow runs again.
    Rerun {
        subject: Subject,
        runs: Vec<u64>,
    },
    MergePull {
        subject: Subject,
        link: PullLink,
        candidate: Candidate,
    },
    CloseIssue {
        ticket: TicketId,
        number: u64,
        sha: Sha,
    },
    /// Trial-merges these tickets' worktrees with each other.
    Scan(Vec<(TicketId, Target)>),
}

impl Action {
    pub fn is_run(&self) -> bool {
        matches!(self, Self::Work(_) | Self::Check { .. } | Self::Review(_) | Self::Errand(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub ticket: Arc<Ticket>,
    pub agent: Option<String>,
    /// The conversation to carry on.
    pub resume: Option<String>,
    pub attempt: u32,
    pub brief: Brief,
    pub evidence: Option<String>,
    pub design: Option<String>,
    pub conflicts: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Examination {
    pub ticket: Arc<Ticket>,
    pub attempt: u32,
    pub reviewer: Reviewer,
    pub change: Change,
    /// What this reviewer said of earlier heads.
    pub earlier: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Redirect(String),
    Nudge,
    Stalled,
    Fix { evidence: String, conflicts: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clearing {
    Nothing,
    Checkout,
    /// The branch goes only if the target holds all of it, or if it is at the head that a pull request took in.
    CheckoutAndBranch {
        branch: String,
        target: Target,
        head: Option<Sha>,
    },
}

/// A ticket that swarmdeck writes itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filing {
    pub id: TicketId,
    pub phase: Phase,
    pub cause: FilingCause,
    pub kind: String,
    pub merge: Option<MergeMode>,
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FilingCause {
    Conflict,
    RedPhase,
    RedTip(Target),
    Rejected,
    Revert(TicketId, Target),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Prepared {
        path: String,
        branch: String,
        conflicts: Vec<String>,
    },
    /// `tail` is the end of its output.
    Exited {
        exit: Exit,
        tail: String,
    },
    Seated(Seat),
    Vacated(Parting),
    Sent(Delivery),
    Vitals(Vitals),
    Collected(Box<Change>),
    Reviewed(Vec<Finding>),
    Answered(String),
    /// The reviewer's provider has a usage limit, which ends then if that is known.
    Limited(String, Option<jiff::Timestamp>),
    NoChange,
    /// The work cannot be taken as it is, for this reason.
    Red(String),
    Released {
        saved: Option<String>,
        removal: Removal,
    },
    Merged(Candidate),
    Conflict(Vec<String>),
    TipMoved,
    Published(PullLink),
    /// The pull request's branch has this commit, which the work lacks.
    Diverged(PullLink, Sha),
    Seen(Box<Sight>),
    /// The pull request was merged, as this commit.
    Landed(Sha),
    Unreachable(Outage),
    Collisions(Vec<Collision>),

    Done,
    /// The effect could not be carried out, which is no ticket's fault.
    Error(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Removal {
    NotAsked,
    Removed,
    /// It held more than what landed.
    RemovedWithMore,

    Kept(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Finished(EffectId, Outcome),
    Opened(RunId, AgentLabel),
    /// `seq` is its place in the pane's journal.
    Reported {
        run: RunId,
        seq: u64,
        report: Report,
    },
    Tips(Tips),
    /// The memory of each run's process tree.
    Measured(Vec<(RunId, u64)>),
    /// With no ticket, it is the errand of this run that pays.
    Used {
        ticket: Option<TicketId>,
        run: RunId,
        usage: Vec<Usage>,
        quota: Option<Quota>,
    },
    /// The machine was asleep for this long.
    Slept(std::time::Duration),
    ClockSetBack,
}

/// What the machine has left for one project.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Room {
    pub memory: Memory,
    pub floor: u64,
    /// The machine's `max_agents`, less the agents of other projects.
    pub slots: Option<u32>,
    /// The machine's `max_checks`, less the checks of other projects.
    pub check_slots: Option<u32>,
    /// What the agents of other projects are expected to take yet.
    pub promised: u64,
    /// The bytes that are free, if that is below the disk floor.
    pub disk_short: Option<u64>,
    /// The next local midnight.
    pub day_ends: jiff::Timestamp,
}

/// In bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub available: u64,
    pub total: u64,
}
