//! Moving and deleting branches without disturbing anyone who has them checked out.

use std::path::{Path, PathBuf};

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure},
};

use super::Git;
use crate::model::Candidate;

/// Files in which git notes the branches that a rebase or a bisection will come back to.
const IN_PROGRESS: [&str; 4] =
    ["rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"];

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
                self.at(&folder).run(&merge).wrap_err_with(|| {
                    format!(
                        "{branch} is checked out in {} and cannot be fast-forwarded there until you make way",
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
    notes.any(|note| note.lines().any(|line| line.strip_prefix("refs/heads/").unwrap_or(line) == branch))
}
