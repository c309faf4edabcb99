//! What stands between a head and its target.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Role, RunId, Subject};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub kind: GateKind,
    /// A check's command, or a reviewer's name.
    pub name: String,
    pub verdict: Verdict,
    /// What it found, or what it waits for.
    pub note: String,
}

/// In the order in which they are passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateKind {
    Setup,
    Verify,
    OnDone,
    Guard,
    /// By an agent on this machine.
    Review,
    Ci,
    /// By a bot or a person on GitHub.
    PullReview,
    Approval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pending,
    Passed,
    Failed,
    NeedsHuman,
    /// It needed the human, who let the work through.
    Waived,
}

impl GateKind {
    /// The role of its run, if it is a command on the candidate.
    pub fn role(self) -> Option<Role> {
        match self {
            Self::Setup => Some(Role::Setup),
            Self::Verify => Some(Role::Verify),
            Self::OnDone => Some(Role::OnDone),
            Self::Guard | Self::Review | Self::Ci | Self::PullReview | Self::Approval => None,
        }
    }

    pub fn is_on_github(self) -> bool {
        matches!(self, Self::Ci | Self::PullReview)
    }
}

impl Gate {
    pub fn pending(kind: GateKind, name: impl Into<String>) -> Self {
        Self { kind, name: name.into(), verdict: Verdict::Pending, note: String::new() }
    }

    pub fn with(self, verdict: Verdict, note: impl Into<String>) -> Self {
        Self { verdict, note: note.into(), ..self }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.verdict, Verdict::Passed | Verdict::Waived)
    }

    /// A word or two, for a row of gates.
    pub fn label(&self) -> String {
        match self.kind {
            GateKind::Review | GateKind::PullReview => self.name.clone(),
            GateKind::Ci => "CI".into(),
            kind => kind.to_string(),
        }
    }
}

impl std::fmt::Display for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ", self.verdict.glyph())?;
        match self.kind {
            GateKind::Setup | GateKind::Verify | GateKind::OnDone => write!(f, "{} `{}`", self.kind, self.name),
            GateKind::Review | GateKind::PullReview => write!(f, "review by {}", self.name),
            GateKind::Guard | GateKind::Ci | GateKind::Approval => f.write_str(&self.label()),
        }?;
        if !self.note.is_empty() {
            write!(f, ": {}", self.note)?;
        }
        if self.verdict == Verdict::Waived { f.write_str(" (you let it through)") } else { Ok(()) }
    }
}

impl Verdict {
    pub fn glyph(self) -> char {
        match self {
            Self::Pending => '○',
            Self::Passed => '✓',
            Self::Failed => '✗',
            Self::NeedsHuman => '◆',
            Self::Waived => '–',
        }
    }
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
