//! A head on its way through its gates onto a branch.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Gate, GateKind, Phase, RunId, Sha, TicketId, Verdict};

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
    /// The base's tip, for `on_done`.
    Finale,
    /// Several tickets that are checked together. It names their check, and no landing.
    Batch,
}

impl Subject {
    pub fn ticket(&self) -> Option<&TicketId> {
        match self {
            Self::Ticket(id) => Some(id),
            Self::Phase(_) | Self::Sync | Self::Tip | Self::Finale | Self::Batch => None,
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
            Self::Finale => f.pad("on_done"),
            Self::Batch => f.pad("a batch"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landing {
    pub subject: Subject,
    pub head: Sha,
    pub target: Target,
    pub step: Step,
    pub candidate: Option<Candidate>,
    /// The checks and CI belong to the candidate. The others belong to the head, and outlast a new candidate.
    pub gates: Vec<Gate>,
    /// Why git or GitHub last refused. It is tried again until they accept.
    pub refusal: Option<String>,
    /// The evidence of a red gate that may be the tip's fault.
    pub excuse: Option<String>,
    /// It was in a red batch, and goes next into one of at most this size.
    pub batch_limit: Option<usize>,
    /// Its pull request was the one to be brought up to date, and no other is until CI has spoken.
    pub has_turn: bool,
}

impl Landing {
    pub fn gates_of(&self, kind: GateKind) -> impl Iterator<Item = &Gate> {
        self.gates.iter().filter(move |gate| gate.kind == kind)
    }

    pub fn needs_human(&self) -> bool {
        self.gates.iter().any(|gate| gate.verdict == Verdict::NeedsHuman)
    }

    /// Nothing but its candidate's gates stands in its way.
    pub fn is_cleared(&self) -> bool {
        self.gates.iter().all(|gate| gate.is_open() || gate.kind.role().is_some() || gate.kind == GateKind::Ci)
    }

    /// The first of its commands that has not passed.
    pub fn next_check(&self) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.kind.role().is_some() && !gate.is_open())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Queued,
    Merging,
    Checking(RunId),
    Moving,
    Reviewing,
    Publishing,
    /// Its pull request is open, and each look at GitHub may move it on.
    Watching,
    /// GitHub has been asked to merge it, or has it in its own queue.
    Submitted,
    AwaitingApproval,
    AwaitingTip,
    Refused {
        retry_at: Timestamp,
    },
}

impl Step {
    /// It is in the batch that has the candidate's checkout. All of a batch are at the same step.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Merging | Self::Checking(_) | Self::Moving)
    }

    /// It can no longer be called back.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Moving | Self::Submitted)
    }
}

/// One or more heads merged onto their target's tip.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// None when the target does not exist yet.
    pub tip: Option<Sha>,
    pub heads: Vec<Sha>,
    /// The commit that each of them led to. The last is `sha`.
    pub steps: Vec<Sha>,
    pub sha: Sha,
}

impl Candidate {
    /// The commits before and after a head came in.
    pub fn step_of(&self, head: &Sha) -> Option<(Sha, Sha)> {
        // A pull request's one head is its branch's, which may be a later merge.
        let at = if self.heads.len() == 1 { 0 } else { self.heads.iter().position(|merged| merged == head)? };
        Some((self.tip.iter().chain(&self.steps).nth(at)?.clone(), self.steps.get(at)?.clone()))
    }
}

/// Two tickets in flight whose work, as it stands, would conflict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collision {
    pub tickets: [TicketId; 2],
    pub files: Vec<String>,
}

impl std::fmt::Display for Collision {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} and {} will collide in {}", self.tickets[0], self.tickets[1], super::text::list(&self.files))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tips {
    pub base: Option<Sha>,
    pub integration: Option<Sha>,
}

impl Tips {
    pub fn of(&self, target: Target) -> Option<&Sha> {
        if target == Target::Base { self.base.as_ref() } else { self.integration.as_ref() }
    }
}
