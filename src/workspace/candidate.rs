//! The checkout in which candidates are merged and checked. It holds nobody's work, so it can always be reset.

use color_eyre::Result;

use super::Workspace;
use crate::{git::Git, model::*, system::Home};

impl Workspace {
    pub fn merge(
        &self,
        subject: &Subject,
        head: &Sha,
        target: Target,
        known: Option<Candidate>,
        check_out: bool,
        message: &str,
    ) -> Result<Outcome> {
        let objects = self.main().objects()?;
        let branch = self.commands.branch(target);
        let tip = if *subject == Subject::Sync { objects.tip(branch) } else { Some(self.tip(target)?) };
        if let Some(known) = known.filter(|known| known.tip == tip) {
            return Ok(Outcome::Merged(known));
        }
        let sha = match &tip {
            Some(tip) if objects.contains(tip, head)? => tip.clone(),
            Some(tip) if !objects.contains(head, tip)? => {
                let git = self.scratch_at(&Place::Candidate, tip)?;
                let conflicts = git.merge(head, message)?;
                if !conflicts.is_empty() {
                    return Ok(Outcome::Conflict(conflicts));
                }
                git.objects()?.resolve("HEAD")?
            }
            _ => head.clone(),
        };
        if check_out {
            let git = self.scratch_at(&Place::Candidate, &sha)?;
            // The user's copy may have changed since the last candidate.
            git.discard(&self.commands.copy)?;
            self.furnish(git.folder())?;
        }
        Ok(Outcome::Merged(Candidate { tip, sha }))
    }

    pub(super) fn scratch_at(&self, place: &Place, commit: &Sha) -> Result<Git> {
        let git = self.git(place);
        let reset = git.reset_to(commit);
        // What was deleted may have been `setup`'s.
        if matches!(reset, Ok(true)) {
            self.mark_set_up(place, None)?;
        }
        if reset.is_err() {
            let (main, path, _lock) = (self.main(), git.folder(), self.lock());
            let _ = std::fs::remove_dir_all(path);
            let _ = main.remove_worktree(path);
            Home::make_private(path.parent().unwrap_or(path))?;
            main.add_worktree(path, &["--detach"], &commit.0)?;
        }
        Ok(git)
    }

    pub fn land(&self, target: Target, candidate: &Candidate) -> Result<Outcome> {
        let _lock = self.lock();
        let landed = self.main().advance(self.commands.branch(target), candidate)?;
        Ok(if landed { Outcome::Done } else { Outcome::TipMoved })
    }
}
