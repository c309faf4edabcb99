//! What an import did.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::model::TicketId;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub project: String,
    /// Why nothing of this project was imported.
    pub error: Option<String>,
    pub written: Vec<TicketId>,
    pub unchanged: Vec<TicketId>,
    /// Their files differ from the tracker, and are left as they are.
    pub kept: Vec<TicketId>,
    pub without_prompt: Vec<TicketId>,
    pub unmatched_files: Vec<PathBuf>,
    /// They were running, blocked or failed.
    pub for_you: Vec<TicketId>,
    /// They are done, but their commits are not in the base branch.
    pub unmerged: Vec<TicketId>,
    /// They arrived as drafts, each for this reason.
    pub doubts: Vec<(TicketId, String)>,
    /// Their own `verify` waits for approval.
    pub untrusted: Vec<TicketId>,
    /// What could not be carried over.
    pub left_out: Vec<String>,
}

impl std::fmt::Display for Imported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Imported { project, written, unchanged, .. } = self;
        if let Some(error) = &self.error {
            return writeln!(f, "{project}: not imported: {error}");
        }
        let ids = |ids: &[TicketId]| ids.iter().map(TicketId::to_string).collect::<Vec<_>>();
        let lists = [
            ("Edited here, and left as they are", ids(&self.kept)),
            ("No prompt file matches; write a prompt in each ticket's file", ids(&self.without_prompt)),
            (
                "Prompt files that match no one ticket",
                self.unmatched_files.iter().map(|file| file.display().to_string()).collect(),
            ),
            ("Were running, blocked or failed; see `swarmdeck inbox`", ids(&self.for_you)),
            ("Done, but their commits are not in the base branch; merge them first", ids(&self.unmerged)),
            (
                "Drafts until you `swarmdeck accept` them",
                self.doubts.iter().map(|(id, why)| format!("{id} ({why})")).collect(),
            ),
            ("Their `verify` waits until you `swarmdeck approve` each", ids(&self.untrusted)),
        ];
        let lists = lists
            .iter()
            .filter(|(_, items)| !items.is_empty())
            .map(|(what, items)| format!("  {what}: {}\n", items.join(", ")))
            .chain(self.left_out.iter().map(|what| format!("  Not carried over: {what}\n")));
        write!(
            f,
            "{project}: {} tickets written, {} unchanged\n{}",
            written.len(),
            unchanged.len(),
            lists.collect::<String>()
        )
    }
}
