//! Where swarmdeck keeps things.

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use color_eyre::{Result, eyre::WrapErr};
use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::model::PaneKey;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Home {
    state: PathBuf,
    config: PathBuf,
    /// This program's path as it was at start-up, which stays right when the file is replaced.
    exe: PathBuf,
}

impl Home {
    pub const VARIABLE: &str = "SWARMDECK_HOME";

    pub fn find() -> Result<Self> {
        let exe = std::env::current_exe()?.canonicalize()?;
        if let Some(root) = std::env::var_os(Self::VARIABLE).filter(|root| !root.is_empty()) {
            return Ok(Self::at(&std::path::absolute(root)?, exe));
        }
        let folders = etcetera::choose_base_strategy().wrap_err("no home folder; set HOME or SWARMDECK_HOME")?;
        let state = folders.state_dir().unwrap_or_else(|| folders.data_dir());
        Ok(Self { state: state.join("swarmdeck"), config: folders.config_dir().join("swarmdeck"), exe })
    }

    pub fn at(root: &Path, exe: PathBuf) -> Self {
        Self { state: root.to_owned(), config: root.to_owned(), exe }
    }

    /// Makes a folder that only the user can enter, with any that are missing above it.
    pub fn make_private(folder: &Path) -> Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.wrap_err_with(|| {
            format!("cannot create {}; set SWARMDECK_HOME to a folder that you can write", folder.display())
        })
    }

    /// A command for this program that uses this home, wherever it runs.
    pub fn command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.exe);
        command.envs(self.variable());
        command
    }

    /// What another swarmdeck process needs in its environment to find this home.
    pub fn variable(&self) -> Option<(String, String)> {
        (self.state == self.config).then(|| (Self::VARIABLE.to_owned(), self.state.to_string_lossy().into_owned()))
    }

    pub fn exe(&self) -> &Path {
        &self.exe
    }

    /// The user's `config.toml`, and their own prompts, themes and presets.
    pub fn config(&self) -> &Path {
        &self.config
    }

    /// The database, and the daemon's socket, lock and log.
    pub fn daemon(&self) -> PathBuf {
        self.state.join("daemon")
    }

    pub fn daemon_socket(&self) -> PathBuf {
        self.daemon().join("api.sock")
    }

    /// Holds the pid of the daemon, which keeps it locked.
    pub fn daemon_lock(&self) -> PathBuf {
        self.daemon().join("lock")
    }

    pub fn daemon_log(&self) -> PathBuf {
        self.daemon().join("log")
    }

    /// A record for each pane whose host is alive.
    pub fn live(&self) -> PathBuf {
        self.state.join("live")
    }

    pub fn panes(&self) -> PathBuf {
        self.state.join("panes")
    }

    /// A pane's socket, journal, log and prompt.
    pub fn pane(&self, key: &PaneKey) -> PathBuf {
        self.panes().join(&key.0)
    }

    pub fn checkouts(&self, project_key: &str) -> PathBuf {
        self.state.join("worktrees").join(project_key)
    }

    /// On a node: the repository that a project's allocations share.
    pub fn cache(&self, project_key: &str) -> PathBuf {
        self.state.join("cache").join(project_key)
    }

    /// The index of a project's notes.
    pub fn context(&self, project_key: &str) -> PathBuf {
        self.state.join("context").join(format!("{project_key}.db"))
    }

    pub fn ports(&self) -> PathBuf {
        self.state.join("ports")
    }

    pub fn state(&self) -> &Path {
        &self.state
    }

    /// What clients remember: tmux's buffers and the viewer's colours.
    pub fn client(&self) -> PathBuf {
        self.state.join("client")
    }
}
