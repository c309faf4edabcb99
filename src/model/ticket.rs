//! What a ticket is, as its file says.

use serde::{Deserialize, Serialize};

use super::{MergeMode, Phase, TicketId};

/// The `kind` of a ticket whose worktree starts with the base branch half merged in.
pub const CONFLICT_KIND: &str = "conflict";
/// The `kind` of a ticket that is there to make a red branch green.
pub const REPAIR_KIND: &str = "repair";
/// The `kind` of a ticket that undoes a landing.
pub const REVERT_KIND: &str = "revert";
/// Where an agent saves images for the pull request. git ignores it.
pub const SCREENSHOT_FOLDER: &str = ".swarm-screenshots";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub id: TicketId,
    pub title: String,
    pub prompt: String,
    pub depends: Vec<TicketId>,
    pub phase: Phase,
    /// Paths or globs, relative to the repository's root.
    pub owns: Vec<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub kind: Option<String>,
    /// Higher goes first.
    pub priority: i64,
    pub branch: Option<String>,
    pub draft: bool,
    /// The issue on GitHub that is closed when it lands.
    pub issue: Option<u64>,
    pub powers: Powers,
}

/// The part of a ticket that runs a command or skips an approval, and so needs the human's `start`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Powers {
    pub merge: Option<MergeMode>,
    pub verify: Option<String>,
}

impl std::fmt::Display for Powers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (verify, merge) =
            (self.verify.iter().map(|it| format!("verify `{it}`")), self.merge.map(|it| format!("merge = {it}")));
        let both = verify.chain(merge).collect::<Vec<_>>().join(" and ");
        f.write_str(if both.is_empty() { "lack of its own `verify` and `merge`" } else { &both })
    }
}

impl Ticket {
    pub fn new(id: TicketId, prompt: impl Into<String>) -> Self {
        Self {
            id,
            title: String::new(),
            prompt: prompt.into(),
            depends: Vec::new(),
            phase: 1,
            owns: Vec::new(),
            agent: None,
            model: None,
            effort: None,
            kind: None,
            priority: 0,
            branch: None,
            draft: false,
            issue: None,
            powers: Powers::default(),
        }
    }

    pub fn branch(&self) -> String {
        self.branch.clone().unwrap_or_else(|| format!("swarm/{}", self.id))
    }

    pub fn is_repair(&self) -> bool {
        self.kind.as_deref() == Some(REPAIR_KIND)
    }

    pub fn is_revert(&self) -> bool {
        self.kind.as_deref() == Some(REVERT_KIND)
    }

    pub fn resolves_conflict(&self) -> bool {
        self.kind.as_deref() == Some(CONFLICT_KIND)
    }

    /// The title, or else the prompt's first line.
    pub fn label(&self) -> &str {
        if self.title.is_empty() { super::text::headline(&self.prompt) } else { &self.title }
    }
}
