//! Who reviews, what they find, and all that is known of the work under review.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Gate, Pull, Sha};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reviewer {
    pub critic: Critic,
    pub blocks_at: Severity,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Critic {
    Agent { agent: String, model: Option<String>, focus: Option<String> },
    Bot { bot: String, ask: bool },
    Person(String),
}

impl Reviewer {
    pub const USUAL_BLOCKS_AT: Severity = Severity::High;

    /// No two reviewers of a project have the same.
    pub fn name(&self) -> String {
        match &self.critic {
            Critic::Agent { agent, model: Some(model), .. } => format!("{agent}/{model}"),
            Critic::Agent { agent, .. } => agent.clone(),
            Critic::Bot { bot, .. } => Self::bot_name(bot),
            Critic::Person(login) => Self::person_name(login),
        }
    }

    pub fn bot_name(bot: &str) -> String {
        format!("{bot}[bot]")
    }

    pub fn person_name(login: &str) -> String {
        format!("@{}", login.to_lowercase())
    }

    pub fn agent(&self) -> Option<&String> {
        if let Critic::Agent { agent, .. } = &self.critic { Some(agent) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub path: Option<String>,
    pub line: Option<u32>,
    pub text: String,
    /// A person's review. If they say the same in another, that is a new finding.
    pub review: Option<String>,
}

impl Finding {
    pub const MAX_CHARS: usize = 3000;

    /// Lines shift between rounds, so they are no part of what a finding is.
    pub fn is_same(&self, other: &Self) -> bool {
        (&self.path, &self.review) == (&other.path, &other.review)
            && self.text.split_whitespace().eq(other.text.split_whitespace())
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] ", self.severity)?;
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: "),
            (Some(path), None) => write!(f, "{path}: "),
            (None, _) => Ok(()),
        }?;
        f.write_str(&self.text)
    }
}

/// A finding on record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Raised {
    pub reviewer: String,
    /// The last head of which it was said.
    pub head: Sha,
    /// The agent has been told.
    pub sent: bool,
    #[serde(flatten)]
    pub finding: Finding,
}

impl fmt::Display for Raised {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.reviewer, self.finding)
    }
}

/// What a head changes, and what the guards make of that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Where it parted from its target.
    pub began: Sha,
    pub head: Sha,
    pub stat: Stat,
    /// Each is a reason for a human to look first.
    pub alarms: Vec<String>,
    /// Files outside the ticket's `owns`.
    pub strays: Vec<String>,
    pub screenshots: Option<Screenshots>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stat {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
}

impl fmt::Display for Stat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, +{} -{}", super::text::counted(self.files, "file"), self.added, self.removed)
    }
}

/// They are kept in a commit of their own, which is on no branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Screenshots {
    pub commit: Sha,
    pub names: Vec<String>,
}

/// It outlasts each landing of a ticket or a phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dossier {
    pub change: Option<Change>,
    /// The agent's last message.
    pub summary: String,
    pub findings: Vec<Raised>,
    /// As they stood when one was last red.
    pub gates: Vec<Gate>,
    /// Who passed the head that landed.
    pub reviewed_by: Vec<String>,
    pub pull: Option<Pull>,
    /// The commits before and after its landing, between which lies all that it changed and nothing else.
    pub landed: Option<(Sha, Sha)>,
}

/// One file that a commit changes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileChange {
    /// None for a new file.
    pub old: Option<String>,
    /// None for a deleted one.
    pub new: Option<String>,
}

impl FileChange {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.new.iter().chain(self.old.iter().filter(|old| self.new.as_ref() != Some(old))).map(String::as_str)
    }
}
