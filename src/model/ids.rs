//! Names that must not be mixed up.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};

/// The branch that collects a phase's tickets until the human approves them.
pub const INTEGRATION: &str = "swarm/integration";

const MAX_ID_BYTES: usize = 100;

/// A ticket's name. It is valid as a file name, as a part of a branch name and as a command's argument.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TicketId(Arc<str>);

#[derive(Debug, thiserror::Error)]
#[error("{id:?} cannot be a ticket id: {why}. Use letters, digits, '-', '_' and '.', as in P3-02")]
pub struct BadId {
    id: String,
    why: &'static str,
}

impl TicketId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form under which a file system that ignores letter case sees it.
    pub fn folded(&self) -> String {
        self.0.to_lowercase()
    }
}

impl FromStr for TicketId {
    type Err = BadId;

    fn from_str(id: &str) -> Result<Self, BadId> {
        let why = if id.is_empty() || id.len() > MAX_ID_BYTES {
            "it must be 1 to 100 bytes long"
        } else if id.chars().any(|c| c.is_whitespace() || c.is_control() || (c.is_ascii() && !is_plain(c))) {
            "it holds a character that a branch or file name cannot"
        } else if id.starts_with(['.', '-']) || id.ends_with('.') || id.ends_with(".lock") || id.contains("..") {
            "git refuses it as a branch name"
        } else if id.eq_ignore_ascii_case("integration") {
            "swarm/integration is swarmdeck's own branch"
        } else {
            return Ok(Self(id.into()));
        };
        Err(BadId { id: id.to_owned(), why })
    }
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.+#".contains(c)
}

impl TryFrom<String> for TicketId {
    type Error = BadId;

    fn try_from(id: String) -> Result<Self, BadId> {
        id.parse()
    }
}

impl fmt::Display for TicketId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A commit's id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Sha(pub String);

impl Sha {
    pub fn short(&self) -> &str {
        self.0.get(..8).unwrap_or(&self.0)
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Numbers a project's effects. A number is never used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct EffectId(pub u64);

/// A run is known by the effect that launches it and lasts as long as it does.
pub type RunId = EffectId;

/// Names one pane for ever, and the files that it leaves behind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PaneKey(pub String);

impl PaneKey {
    pub fn of_run(project_key: &str, run: RunId) -> Self {
        Self(format!("{project_key}-{}", run.0))
    }
}

pub type Phase = u32;
