//! Pull requests, CI and reviews, against a stand-in GitHub.

pub mod ci;
pub mod hub;
pub mod issues;
mod live;
pub mod pulls;
mod replies;
pub mod reviews;

use swarmdeck::model::*;

use crate::support::World;

/// Keeps each prompt that an agent is given.
const KEEP: &str = "cat \"$SWARMDECK_PROMPT_FILE\" >> $OUT/prompts";

impl World {
    /// A person commits on GitHub.
    fn they_push(&self, branch: &str, script: &str) -> String {
        self.sh(&format!(
            "cd $OUT/theirs; git fetch -q; git checkout -q --detach origin/{branch}; {script}; git add -A
            git commit -qm theirs; git push -q origin HEAD:refs/heads/{branch}; git rev-parse HEAD"
        ))
    }

    fn on_hub(&self, command: &str) -> String {
        self.sh(&format!("cd $OUT/hub.git; {command}"))
    }

    #[track_caller]
    fn until_gate(&self, id: &str, name: &str, verdict: Verdict, note: &str) {
        let is_it = |gate: &Gate| gate.name == name && gate.verdict == verdict && gate.note.contains(note);
        self.until(|status| {
            status.landings.iter().any(|it| it.id == id && it.head.is_some() && it.gates.iter().any(is_it))
        });
    }
}
