//! Git. git2 reads objects; whatever touches an index, a work tree or a ref runs `git`, so hooks and signing work.

mod branch;
mod objects;
mod snapshot;
mod worktree;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::Arc,
};

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure},
};
pub use objects::Objects;

use crate::{
    model::{
        Sha,
        text::{printable, tail},
    },
    system::Environment,
};

/// They would point git, or an agent's git, at whatever repository the caller was in.
pub const REDIRECTING_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

const MAX_ERROR_BYTES: usize = 4000;
const MAX_DIFF_BYTES: usize = 32 << 20;

/// `git`, run in one work tree.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    environment: Arc<Environment>,
}

impl Git {
    pub fn new(folder: &Path, environment: Arc<Environment>) -> Self {
        Self { folder: folder.to_owned(), environment }
    }

    pub fn at(&self, folder: &Path) -> Self {
        Self::new(folder, self.environment.clone())
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::open(&self.folder)
    }

    fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        command.env_clear().envs(&*self.environment).current_dir(&self.folder).stdin(Stdio::null());
        // A worktree that has lost its `.git` file must not be taken for a part of a repository above it.
        command.env("GIT_CEILING_DIRECTORIES", self.folder.parent().unwrap_or(&self.folder));
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_EDITOR", "true")]);
        command.args(["-c", "maintenance.auto=false", "-c", "gc.auto=0", "-c", "core.quotePath=false"]).args(arguments);
        command
    }

    fn output(&self, command: &mut Command) -> Result<Output> {
        command.output().wrap_err_with(|| format!("cannot run git in {}; check that both exist", self.folder.display()))
    }

    fn finish(&self, command: &mut Command) -> Result<String> {
        let Output { status, stdout, stderr } = self.output(command)?;
        let stdout = String::from_utf8_lossy(&stdout);
        ensure!(
            status.success(),
            "git says: {}",
            tail(&(stdout + String::from_utf8_lossy(&stderr)), MAX_ERROR_BYTES).trim()
        );
        Ok(stdout.trim_end_matches('\n').to_owned())
    }

    fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        self.finish(&mut self.command(arguments))
    }

    /// For commands that print names with `-z`.
    fn list(&self, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<String>> {
        Ok(self.run(arguments)?.split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn check_identity(&self) -> Result<()> {
        let known = ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"].into_iter().try_fold(true, |known, name| {
            self.output(&mut self.command(&["var", name])).map(|output| known && output.status.success())
        })?;
        ensure!(
            known,
            "git has no identity to commit with in {}. Run `git config --global user.name NAME` and \
             `git config --global user.email ADDRESS`",
            self.folder.display()
        );
        Ok(())
    }

    /// What `to` changes since it parted from `from`. The files' own control characters are left out.
    pub fn diff(&self, from: &Sha, to: &Sha) -> Result<String> {
        let diff =
            self.run(&["diff", "--no-color", "--no-ext-diff", "--stat", "--patch", &format!("{from}...{to}")])?;
        ensure!(diff.len() <= MAX_DIFF_BYTES, "the diff is over 32 MiB. Read it with `git diff {from}...{to}`");
        Ok(printable(&diff))
    }
}
