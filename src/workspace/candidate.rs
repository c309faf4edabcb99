//! The checkouts in which candidates are checked and heads are reviewed. They hold nobody's work, so they can always be reset.

use color_eyre::{Result, eyre::OptionExt};

use super::Workspace;
use crate::{git::Git, model::*};

/// An agent reads hooks and servers from these, so the work under review could have its reviewer run anything.
const AGENT_SETTINGS: [&str; 7] =
    [".claude", ".codex", ".gemini", ".opencode", ".mcp.json", "opencode.json", "opencode.jsonc"];

impl Workspace {
    /// Each head comes with the message for its merge.
    pub fn merge(
        &self,
        heads: &[(Sha, String)],
        target: Target,
        known: Option<Candidate>,
        check_out: bool,
    ) -> Result<Outcome> {
        let objects = self.objects()?;
        // The integration branch begins with the first merge into it.
        let tip = if target == Target::Integration { self.tip(target).ok() } else { Some(self.tip(target)?) };
        if let Some(known) = known.filter(|known| known.tip == tip) {
            return Ok(Outcome::Merged(known));
        }
        let (mut reached, mut merged, mut steps) = (tip.clone(), Vec::new(), Vec::new());
        for (head, message) in heads {
            reached = Some(match reached {
                Some(at) if objects.contains(&at, head)? => at,
                Some(at) if !objects.contains(head, &at)? => {
                    let git = self.scratch_at(&Place::Candidate, &at)?;
                    match git.merge(head, message)? {
                        conflicts if conflicts.is_empty() => git.objects()?.resolve("HEAD")?,
                        conflicts if merged.is_empty() => return Ok(Outcome::Conflict(conflicts)),
                        _ => {
                            reached = Some(at);
                            continue;
                        }
                    }
                }
                _ => head.clone(),
            });
            merged.push(head.clone());
            steps.extend(reached.clone());
        }
        let sha = reached.ok_or_eyre("there is nothing to merge")?;
        if check_out {
            let git = self.scratch_at(&Place::Candidate, &sha)?;
            // The user's copy may have changed since the last candidate.
            git.discard(&self.commands.copy)?;
            self.furnish(git.folder())?;
        }
        Ok(Outcome::Merged(Candidate { tip, heads: merged, steps, sha }))
    }

    pub(super) fn scratch_at(&self, place: &Place, commit: &Sha) -> Result<Git> {
        let git = self.git(place);
        let reset = git.reset_to(commit);
        // What was deleted may have been `setup`'s.
        if matches!(reset, Ok(true)) {
            self.mark_set_up(place, None)?;
        }
        if reset.is_err() {
            self.clear_away(git.folder());
            let _lock = self.lock();
            self.main().add_worktree(git.folder(), &["--detach"], &commit.0)?;
        }
        Ok(git)
    }

    /// Makes the checkout, unless another reader has.
    pub fn check_out_for_reading(&self, place: &Place, commit: &Sha) -> Result<()> {
        if self.git(place).objects().and_then(|objects| objects.resolve("HEAD")).ok().as_ref() != Some(commit) {
            self.scratch_at(place, commit)?.drop_paths(&AGENT_SETTINGS)?;
        }
        Ok(())
    }

    pub fn diff_of(&self, change: &Change) -> Result<String> {
        self.main().diff(&change.began, &change.head)
    }

    pub fn discard(&self, place: &Place) {
        let _lock = self.lock();
        let _ = self.main().remove_worktree(&self.path(place));
    }

    /// After a merge on GitHub. If the user's own branch has other commits, or their edits are in the way, it stays as it is.
    pub fn catch_up_base(&self) {
        let Ok((objects, sha)) = self.objects().and_then(|objects| Ok((objects, self.tip(Target::Base)?))) else {
            return;
        };
        let tip = objects.tip(&self.commands.base).filter(|tip| objects.contains(&sha, tip).unwrap_or(false));
        if tip.is_some() {
            let _lock = self.lock();
            let _ =
                self.main().advance(&self.commands.base, &Candidate { tip, heads: Vec::new(), steps: Vec::new(), sha });
        }
    }

    pub fn land(&self, target: Target, candidate: &Candidate) -> Result<Outcome> {
        if target == Target::Base && self.commands.forge.is_some() {
            // All that has anything in it goes by pull request.
            let held = self.objects()?.contains(&self.tip(target)?, &candidate.sha)?;
            return Ok(if held { Outcome::Done } else { Outcome::TipMoved });
        }
        let _lock = self.lock();
        let landed = self.main().advance(self.commands.branch(target), candidate)?;
        Ok(if landed { Outcome::Done } else { Outcome::TipMoved })
    }
}
