//! Making, merging into, committing in and removing a worktree.

use std::{ffi::OsStr, path::Path};

use color_eyre::Result;

use super::Git;
use crate::model::Sha;

impl Git {
    /// `options` go before the path and `start` after it. On failure no worktree is left.
    pub fn add_worktree(&self, path: &Path, options: &[&str], start: &str) -> Result<()> {
        let mut arguments: Vec<&OsStr> = ["worktree", "add", "--quiet"].iter().chain(options).map(OsStr::new).collect();
        arguments.extend([OsStr::new("--"), path.as_os_str(), OsStr::new(start)]);
        let existed = path.exists();
        self.run(&arguments).map(drop).inspect_err(|_| {
            if !existed {
                let _ = self.remove_worktree(path);
            }
        })
    }

    /// It asks no questions, so the caller saves first. It also forgets a worktree whose folder is gone.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        let arguments = ["worktree", "remove", "--force", "--force", "--"].map(OsStr::new);
        self.run(&[&arguments[..], &[path.as_os_str()]].concat()).map(drop)
    }

    pub fn move_worktree(&self, from: &Path, to: &Path) -> Result<()> {
        self.run(&[OsStr::new("worktree"), OsStr::new("move"), OsStr::new("--"), from.as_os_str(), to.as_os_str()])
            .map(drop)
    }

    pub fn refresh_index(&self) -> Result<()> {
        self.run(&["update-index", "-q", "--refresh"]).map(drop)
    }

    pub fn switch_to_new(&self, branch: &str, start: &Sha) -> Result<()> {
        self.run(&["switch", "--quiet", "--no-track", "--create", branch, &start.0]).map(drop)
    }

    /// `git worktree add` was cut off, so files are missing that nobody deleted.
    pub fn is_half_made(&self) -> bool {
        self.objects().is_ok_and(|objects| {
            objects.own_folder().join("locked").exists() && !objects.own_folder().join("index").exists()
        })
    }

    /// Makes the files exactly this commit's, apart from ignored ones, so that build caches last. Returns
    /// whether that deleted any untracked file.
    pub fn reset_to(&self, commit: &Sha) -> Result<bool> {
        self.run(&["checkout", "--quiet", "--force", "--detach", &commit.0])?;
        self.run(&["clean", "-ffd"]).map(|removed| !removed.is_empty())
    }

    /// Takes these out of the files and the index.
    pub fn drop_paths(&self, paths: &[&str]) -> Result<()> {
        self.run(&[&["rm", "-r", "--quiet", "--force", "--sparse", "--ignore-unmatch", "--"], paths].concat()).map(drop)
    }

    /// Deletes whatever is untracked at these paths, ignored or not.
    pub fn discard(&self, paths: &[String]) -> Result<()> {
        paths
            .iter()
            .try_for_each(|path| self.run(&["clean", "--quiet", "-fdx", "--", &format!(":(literal){path}")]).map(drop))
    }

    /// Returns the files in conflict, which are left with their markers. Commit hooks have seen both sides already.
    pub fn merge(&self, commit: &Sha, message: &str) -> Result<Vec<String>> {
        let merge = [
            "merge",
            "--quiet",
            "--ff",
            "--commit",
            "--no-squash",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify",
            "-m",
            message,
            &commit.0,
        ];
        self.conflicts_of(&merge)
    }

    /// Commits HEAD's files on these parents, and moves the branch there.
    pub fn recommit(&self, parents: &[Sha], message: &str) -> Result<Sha> {
        let mut arguments = vec!["commit-tree", "HEAD^{tree}", "-m", message];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", &parent.0]));
        arguments.extend(self.objects()?.signs_commits().then_some("-S"));
        let commit = self.run(&arguments)?;
        self.run(&["reset", "--quiet", "--soft", &commit]).map(|_| Sha(commit))
    }

    /// Takes out of the files what `head` added to `began`, however that was merged. Returns the files in conflict.
    pub fn undo(&self, began: &Sha, head: &Sha) -> Result<Vec<String>> {
        let whole = self.run(&[
            "commit-tree",
            "--no-gpg-sign",
            "-p",
            &began.0,
            "-m",
            "The landed work",
            &format!("{head}^{{tree}}"),
        ])?;
        self.conflicts_of(&["revert", "--no-commit", &whole])
    }

    fn conflicts_of(&self, command: &[&str]) -> Result<Vec<String>> {
        self.run(command).map(|_| Vec::new()).or_else(|error| {
            let conflicts = self.list(&["diff", "--name-only", "--diff-filter=U", "-z"])?;
            if conflicts.is_empty() { Err(error) } else { Ok(conflicts) }
        })
    }

    /// Puts HEAD back on this branch, at the commit where it is, and leaves the files alone.
    pub fn return_to_branch(&self, branch: &str) -> Result<()> {
        self.run(&["switch", "--quiet", "--force-create", branch]).map(drop)
    }

    /// Stages everything but `private` paths and nested repositories, of which git would keep only a dangling pointer.
    pub(super) fn stage_all(&self, private: &[String], index: Option<&Path>) -> Result<()> {
        let run = |arguments: Vec<String>| {
            self.finish(self.command(&arguments).envs(index.map(|index| ("GIT_INDEX_FILE", index))))
        };
        let words = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
        let untracked = run(words(&["ls-files", "--others", "--exclude-standard", "-z"]))?;
        let nested =
            untracked.split('\0').filter(|path| path.ends_with('/')).map(|path| format!(":(exclude,literal){path}"));
        run([words(&["add", "--all", "--sparse", "--", "."]), nested.collect()].concat())?;
        if !private.is_empty() {
            run([
                words(&["reset", "--quiet", "HEAD", "--"]),
                private.iter().map(|path| format!(":(literal){path}")).collect(),
            ]
            .concat())?;
        }
        Ok(())
    }

    /// Commits what is uncommitted, and concludes a merge that is under way.
    pub fn commit_all(&self, private: &[String], message: &str, hooks: bool) -> Result<()> {
        self.stage_all(private, None)?;
        let merging = self.objects()?.own_folder().join("MERGE_HEAD").exists();
        if merging
            || !self.output(&mut self.command(&["diff-index", "--cached", "--quiet", "HEAD", "--"]))?.status.success()
        {
            self.run(&[
                "commit",
                "--quiet",
                "--cleanup=whitespace",
                if hooks { "--verify" } else { "--no-verify" },
                "-m",
                message,
            ])?;
        }
        Ok(())
    }
}
