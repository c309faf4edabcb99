//! Git. git2 reads objects; whatever touches an index, a work tree or a ref runs `git`, so hooks and signing work.

mod branch;
mod changes;
mod objects;
mod remote;
mod snapshot;
mod transfer;
mod worktree;

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::Arc,
    time::Duration,
};

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure},
};
pub use objects::Objects;
pub use remote::Remote;
pub use transfer::{Customs, State};

use crate::{
    model::{
        Sha,
        text::{printable, tail},
    },
    system::{Environment, process},
};

/// They would point git, or an agent's git, at whatever repository the caller was in.
pub const REDIRECTING_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// An editor takes git's locks too, with no git process to show for it, but never for this long.
const BRIEF_LOCK: Duration = Duration::from_secs(2);
const MAX_ERROR_BYTES: usize = 4000;
const MAX_DIFF_BYTES: usize = 32 << 20;

/// `git`, run in one work tree.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    environment: Arc<Environment>,
    /// A hook or a signing program may hang.
    patience: Duration,
    /// Where the hooks are, if the config would have them taken from the worktree, which an agent can write.
    hooks: Option<PathBuf>,
    /// The user's checkout and its git folder. Git is run in no other work tree unless that belongs to it.
    home: Option<(PathBuf, PathBuf)>,
    /// swarmdeck made this worktree, so it may remove a dead lock there.
    is_ours: bool,
}

impl Git {
    pub fn new(folder: &Path, environment: Arc<Environment>) -> Self {
        Self {
            folder: folder.to_owned(),
            environment,
            patience: Duration::from_mins(30),
            hooks: None,
            home: None,
            is_ours: false,
        }
    }

    /// For the user's own checkout, from which others are reached with [`Git::at`].
    pub fn guarded(self, patience: Duration) -> Self {
        let objects = self.objects().ok();
        let hooks = objects.as_ref().and_then(Objects::hooks_path).map(|path| self.folder.join(path));
        let home = objects.map(|objects| (self.folder.clone(), objects.common_folder()));
        Self { patience, hooks, home, ..self }
    }

    pub fn at(&self, folder: &Path) -> Self {
        Self { folder: folder.to_owned(), is_ours: false, ..self.clone() }
    }

    pub fn at_ours(&self, folder: &Path) -> Self {
        Self { is_ours: true, ..self.at(folder) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::open(&self.folder)
    }

    fn command(&self, arguments: &[impl AsRef<OsStr>]) -> Command {
        // Given only a name, the standard library would fork to look for it.
        let found = which::which_in("git", self.environment.get("PATH"), "/");
        let mut command = Command::new(found.unwrap_or("git".into()));
        command.env_clear().envs(&*self.environment).current_dir(&self.folder);
        command
            .args(self.hooks.iter().flat_map(|hooks| ["-c".to_owned(), format!("core.hooksPath={}", hooks.display())]));
        // A worktree that has lost its `.git` file must not be taken for a part of a repository above it.
        command.env("GIT_CEILING_DIRECTORIES", self.folder.parent().unwrap_or(&self.folder));
        command.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_EDITOR", "true")]);
        command
            .args([
                "-c",
                "maintenance.auto=false",
                "-c",
                "gc.auto=0",
                "-c",
                "core.fsmonitor=false",
                "-c",
                "core.quotePath=false",
            ])
            .args(arguments);
        command
    }

    /// An agent that pointed its `.git` at a repository of its own could have git run programs outside its sandbox.
    fn check_pointer(&self) -> Result<()> {
        let Some((_, common)) = self.home.as_ref().filter(|(root, _)| *root != self.folder) else { return Ok(()) };
        let (own, common) = (self.objects()?.own_folder().canonicalize()?, common.canonicalize()?);
        ensure!(
            own.starts_with(&common),
            "{} is no longer a part of this repository. Run `git worktree repair`",
            self.folder.display()
        );
        if self.is_ours && own != common {
            ["index.lock", "HEAD.lock"].iter().for_each(|name| self.remove_if_dead(&own.join(name)));
        }
        Ok(())
    }

    /// A git that is killed leaves its lock, and nothing can be committed until that is gone.
    fn remove_if_dead(&self, lock: &Path) {
        let made = || lock.metadata().and_then(|meta| meta.modified()).ok();
        let Some(first) = made() else { return };
        std::thread::sleep(BRIEF_LOCK.saturating_sub(first.elapsed().unwrap_or_default()));
        if !process::is_at_work("git", &self.folder) && made() == Some(first) {
            let _ = std::fs::remove_file(lock);
        }
    }

    fn output(&self, command: &mut Command) -> Result<Output> {
        self.check_pointer()?;
        process::output_within(command, self.patience).wrap_err_with(|| {
            match Path::new(command.get_program()).is_absolute() {
                true => format!("git did not finish in {}", self.folder.display()),
                false => "git is not on the PATH. Add its folder there".into(),
            }
        })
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

    pub fn ignored_folders(&self) -> Result<Vec<String>> {
        let ignored = self.list(&["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"])?;
        Ok(ignored.iter().filter_map(|path| path.strip_suffix('/')).map(str::to_owned).collect())
    }

    /// The files that are not ignored and whose names match one of these globs, in any folder.
    pub fn files_named(&self, globs: &[&str]) -> Result<Vec<String>> {
        let listing = ["ls-files", "--cached", "--others", "--exclude-standard", "-z", "--"].map(String::from);
        let mut files = self.list(
            &listing.into_iter().chain(globs.iter().map(|glob| format!(":(glob)**/{glob}"))).collect::<Vec<_>>(),
        )?;
        files.sort();
        Ok(files)
    }

    pub fn is_tracked(&self, path: &str) -> Result<bool> {
        Ok(!self.run(&["ls-files", "--", &format!(":(literal){path}")])?.is_empty())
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
        let diff = self.run(&[
            "diff",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--src-prefix=a/",
            "--dst-prefix=b/",
            "--stat",
            "--patch",
            &format!("{from}...{to}"),
        ])?;
        ensure!(diff.len() <= MAX_DIFF_BYTES, "the diff is over 32 MiB. Read it with `git diff {from}...{to}`");
        Ok(printable(&diff))
    }
}
