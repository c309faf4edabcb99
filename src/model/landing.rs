//! A head on its way through its gates onto a branch.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Phase, Role, RunId, Sha, TicketId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Base,
    Integration,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Ticket(TicketId),
    Phase(Phase),
    /// The base branch, into the integration branch.
    Sync,
    /// A target's tip by itself, to learn whether it is red. It goes nowhere.
    Tip,
}

impl Subject {
    pub fn ticket(&self) -> Option<&TicketId> {
        match self {
            Self::Ticket(id) => Some(id),
            Self::Phase(_) | Self::Sync | Self::Tip => None,
        }
    }
}

/// Ticket ids hold no spaces, so no two subjects read alike.
impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Ticket(id) => id.fmt(f),
            Self::Phase(phase) => f.pad(&format!("phase {phase}")),
            Self::Sync => f.pad("base sync"),
            Self::Tip => f.pad("the tip"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub subject: Subject,
    pub head: Sha,
    pub target: Target,
    pub step: Step,
    /// The approval belongs to the head, so it outlasts a new candidate.
    pub approval: Verdict,
    pub candidate: Option<Candidate>,
    /// The candidate's gates, in the order in which they run.
    pub gates: Vec<Gate>,
    /// Why git last refused. It is tried again until git accepts.
    pub refusal: Option<String>,
    /// The evidence of a red gate that may be the tip's fault.
    pub excuse: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Queued,
    Merging,
    Checking(RunId),
    Moving,
    AwaitingApproval,
    AwaitingTip,
    Refused { retry_at: Timestamp },
}

impl Step {
    /// It has the queue to itself.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Merging | Self::Checking(_) | Self::Moving)
    }
}

/// A head merged onto its target's tip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// None when the target does not exist yet.
    pub tip: Option<Sha>,
    pub sha: Sha,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub role: Role,
    pub command: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pending,
    Passed,
    Failed(String),
    NeedsHuman,
}

/// One run of a gate, kept for the CI panel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub subject: Subject,
    pub run: RunId,
    pub gate: Gate,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tips {
    pub base: Option<Sha>,
    pub integration: Option<Sha>,
}
