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
                let git = self.candidate_at(tip)?;
                let source = if *subject == Subject::Sync { self.commands.base.clone() } else { subject.to_string() };
                let conflicts = git.merge(head, &format!("Merge {source} into {branch}"))?;
                if !conflicts.is_empty() {
                    return Ok(Outcome::Conflict(conflicts));
                }
                git.objects()?.resolve("HEAD")?
            }
            _ => head.clone(),
        };
        if check_out {
            let git = self.candidate_at(&sha)?;
            // The user's copy may have changed since the last candidate.
            git.discard(&self.commands.copy)?;
            self.copy_files(git.folder())?;
        }
        Ok(Outcome::Merged(Candidate { tip, sha }))
    }

    fn candidate_at(&self, commit: &Sha) -> Result<Git> {
        let git = self.git(&Place::Candidate);
        if git.reset_to(commit).is_err() {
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
