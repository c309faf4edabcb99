//! Moving and deleting branches without disturbing anyone who has them checked out.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure},
};

use super::Git;
use crate::{model::Candidate, system::memory};

/// Files in which git notes the branches that a rebase or a bisection will come back to.
const IN_PROGRESS: [&str; 4] =
    ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"];

const LEAST_FREE_BYTES: u64 = 4 << 20;
const WRITE_FAILURES: [&str; 4] =
    ["unable to write file", "unable to create file", "unable to write new index", "index.lock' write error"];

impl Git {
    /// Returns false if the branch is no longer at the candidate's tip. A candidate that it holds already has landed.
    pub fn advance(&self, branch: &str, candidate: &Candidate) -> Result<bool> {
        let objects = self.objects()?;
        let holds = || objects.tip(branch).map_or(Ok(false), |tip| objects.contains(&tip, &candidate.sha));
        if holds()? {
            return Ok(true);
        }
        if objects.tip(branch) != candidate.tip {
            return Ok(false);
        }
        ensure!(
            !is_rebasing(&objects.common_folder(), branch),
            "{branch} is being rebased or bisected. Finish or abort that"
        );
        let moved = match self.checkout_of(branch)? {
            Some(folder) => {
                ensure!(
                    folder.exists(),
                    "{branch} is checked out in {}, which is missing. Run `git worktree prune`",
                    folder.display()
                );
                self.at(&folder).fast_forward(candidate).wrap_err_with(|| {
                    format!(
                        "{branch} is checked out in {}. It lands by itself once you make way there",
                        folder.display()
                    )
                })
            }
            None => {
                let old = candidate.tip.as_ref().map_or("", |tip| &tip.0);
                self.run(&[
                    "update-ref",
                    "-m",
                    "swarmdeck: land",
                    &format!("refs/heads/{branch}"),
                    &candidate.sha.0,
                    old,
                ])
            }
        };
        match moved {
            Err(error) if objects.tip(branch) == candidate.tip => Err(error),
            _ => holds(),
        }
    }

    /// A git that runs out of room halfway leaves files which it would then take for the user's, so they are put back.
    fn fast_forward(&self, candidate: &Candidate) -> Result<String> {
        ensure!(memory::free_disk(&self.folder).is_none_or(|free| free >= LEAST_FREE_BYTES), "its disk is full");
        let stamp = |path: &str| {
            self.folder.join(path).symlink_metadata().ok().map(|it| (it.ino(), it.ctime(), it.ctime_nsec()))
        };
        let paths =
            candidate.tip.as_ref().map(|tip| self.objects()?.differing_paths(tip, &candidate.sha)).transpose()?;
        let before: Vec<_> = paths.into_iter().flatten().map(|path| (stamp(&path), path)).collect();
        // Without the last flag, git silently overwrites an ignored file that the candidate tracks.
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            &candidate.sha.0,
        ];
        self.run(&merge).inspect_err(|error| {
            let ran_out = WRITE_FAILURES.iter().any(|words| error.to_string().contains(words));
            // It has written only where the user had nothing of their own. Those that are new go first, to make room.
            let touched = || before.iter().filter(|(old, path)| ran_out && stamp(path) != *old);
            touched()
                .filter(|(old, _)| old.is_none())
                .for_each(|(_, path)| drop(std::fs::remove_file(self.folder.join(path))));
            touched().for_each(|(_, path)| drop(self.run(&["checkout-index", "--force", "--index", "--", path])));
        })
    }

    fn checkout_of(&self, branch: &str) -> Result<Option<PathBuf>> {
        let fields = self.list(&["worktree", "list", "--porcelain", "-z"])?;
        let at = fields.iter().position(|field| field.strip_prefix("branch refs/heads/") == Some(branch));
        Ok(at
            .and_then(|at| fields[..at].iter().rev().find_map(|field| field.strip_prefix("worktree ")))
            .map(PathBuf::from))
    }

    /// Git itself refuses if any worktree has it checked out or is rebasing it.
    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        self.run(&["branch", "--quiet", "-D", "--", branch]).map(drop)
    }
}

fn is_rebasing(common: &Path, branch: &str) -> bool {
    let linked = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let notes = linked.chain([common.to_owned()]).flat_map(|folder| IN_PROGRESS.map(|name| folder.join(name)));
    let mut notes = notes.filter_map(|note| std::fs::read_to_string(note).ok());
    notes.any(|note| note.lines().any(|line| line.trim_prefix("refs/heads/") == branch))
}
