//! Saving a worktree's HEAD and files as a commit, without touching its index, its branch or the stash.

use std::{fs::File, path::Path};

use color_eyre::Result;

use super::Git;
use crate::model::Sha;

impl Git {
    /// A commit of all files that are not ignored or `private`, whose parent is HEAD.
    pub fn snapshot(&self, private: &[String]) -> Result<Sha> {
        let tree = self.tree_of_files(private)?;
        self.run(&["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Work saved by swarmdeck", &tree]).map(Sha)
    }

    pub(super) fn tree_of_files(&self, private: &[String]) -> Result<String> {
        let real = self.objects()?.own_folder().join("index");
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        // A copy keeps sparse entries and the cached file times. Git trusts those only up to the index's own time.
        let modified = real.metadata()?.modified()?;
        std::fs::copy(&real, &index)?;
        File::options().write(true).open(&index)?.set_modified(modified)?;
        self.stage_all(private, Some(&index))?;
        self.finish(self.command(&["write-tree"]).env("GIT_INDEX_FILE", &index))
    }

    /// Keeps a snapshot as `{prefix}N`, unless the last one there is the same. Returns the ref.
    pub fn save(&self, prefix: &str, private: &[String]) -> Result<String> {
        let (snapshot, objects) = (self.snapshot(private)?, self.objects()?);
        let last = objects.last_numbered(prefix)?;
        let essence = |commit: &str| {
            Ok::<_, color_eyre::Report>((
                objects.tree(&objects.resolve(commit)?)?,
                objects.resolve(&format!("{commit}^"))?,
            ))
        };
        if let Some(last) = last.map(|number| format!("{prefix}{number}"))
            && essence(&last).ok() == Some(essence(&snapshot.0)?)
        {
            return Ok(last);
        }
        self.keep(prefix, &snapshot)
    }

    /// Points the next free `{prefix}N` at a commit, and returns that ref.
    pub fn keep(&self, prefix: &str, commit: &Sha) -> Result<String> {
        let reference = format!("{prefix}{}", self.objects()?.last_numbered(prefix)?.unwrap_or(0) + 1);
        self.run(&["update-ref", &reference, &commit.0, ""])?;
        Ok(reference)
    }

    pub fn point(&self, reference: &str, commit: &Sha) -> Result<()> {
        self.run(&["update-ref", reference, &commit.0]).map(drop)
    }

    /// Makes the branch and the files what they were at a snapshot.
    pub fn restore(&self, snapshot: &str, branch: &str) -> Result<()> {
        self.run(&["switch", "--quiet", "--force", "--force-create", branch, &format!("{snapshot}^")])?;
        self.run(&["read-tree", "--reset", "-u", snapshot])?;
        self.run(&["reset", "--quiet"]).map(drop)
    }

    /// Why a snapshot would not hold everything here, if that is so.
    pub fn unsavable(&self) -> Result<Option<String>> {
        for entry in walkdir::WalkDir::new(&self.folder).min_depth(2) {
            let entry = entry?;
            let Some(folder) = entry.path().parent().filter(|_| entry.file_name() == ".git") else { continue };
            let name = folder.strip_prefix(&self.folder).unwrap_or(folder).display();
            if !entry.file_type().is_file() || !self.is_submodule(folder)? {
                return Ok(Some(format!("it holds a nested repository, {name}")));
            }
            let submodule = self.at(folder);
            let unpushed = submodule.run(&[
                "rev-list",
                "-1",
                "HEAD",
                "--branches",
                "--glob=refs/stas[h]",
                "--not",
                "--remotes",
                "--tags",
            ])?;
            if !unpushed.is_empty()
                || !submodule.run(&["status", "--porcelain", "--untracked-files=normal"])?.is_empty()
            {
                return Ok(Some(format!("the submodule {name} has work that exists nowhere else")));
            }
        }
        Ok(None)
    }

    fn is_submodule(&self, folder: &Path) -> Result<bool> {
        if self.at(folder).check_pointer().is_err() {
            return Ok(false);
        }
        let parent = self.at(folder).output(
            self.at(folder)
                .command(&["rev-parse", "--show-superproject-working-tree"])
                .env_remove("GIT_CEILING_DIRECTORIES"),
        )?;
        Ok(parent.status.success() && !parent.stdout.is_empty())
    }
}
