//! Everything that is done to a checkout or runs in one. No other part opens a checkout's files or processes.
//!
//! Every call blocks, and may be repeated after a crash with the same result.

mod candidate;
mod checkout;
pub mod cluster;
mod furnish;
mod inspect;
mod runs;
mod spare;
mod start;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use color_eyre::{Result, eyre::OptionExt};
pub use inspect::Work;
pub use runs::measure;
pub use start::{Opening, Order, Program};

use crate::{
    git::{Git, Objects, Remote},
    model::*,
    system::{Environment, Home},
};

/// One project's checkouts, under the commands in force when it was made.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Workspace {
    pub home: Home,
    pub project_key: String,
    pub project_name: String,
    pub commands: Arc<Commands>,
    pub environment: Arc<Environment>,
    /// Nomad's variables, which no run gets.
    pub nomad: Arc<Environment>,
    pub root: PathBuf,
    pub history_lines: usize,
    pub away: Option<cluster::Away>,
    /// `root` is only a cache, with no files of the user's.
    pub is_node: bool,
    /// For each run of git.
    pub patience: std::time::Duration,
    /// Changes to what all worktrees share go one at a time, since git's own locks fail and do not wait.
    #[serde(skip)]
    pub shared: Arc<Mutex<()>>,
}

impl Workspace {
    fn main(&self) -> Git {
        Git::new(&self.root, self.environment.clone()).guarded(self.patience)
    }

    fn path(&self, place: &Place) -> PathBuf {
        let checkouts = self.home.checkouts(&self.project_key);
        match place {
            Place::Ticket(id) => checkouts.join("tickets").join(id.as_str()),
            Place::Errand(id) => checkouts.join("errands").join(id.0.to_string()),
            Place::Review(id) => checkouts.join("reviews").join(id.as_str()),
            Place::Candidate | Place::GitHub | Place::Radar => checkouts.join("candidate"),
            Place::Rehearsal => checkouts.join("rehearsal"),
        }
    }

    fn git(&self, place: &Place) -> Git {
        self.main().at_ours(&self.path(place))
    }

    fn lock(&self) -> MutexGuard<'_, ()> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn objects(&self) -> Result<Objects> {
        Objects::open(&self.root)
    }

    /// It runs in the user's own checkout, so a hook sees none of an agent's files.
    pub fn remote<'a>(&self, forge: &'a Forge, token: &'a Secret) -> Remote<'a> {
        Remote { git: self.main(), forge, token }
    }

    pub fn tip(&self, target: Target) -> Result<Sha> {
        let reference = self.commands.reference(target);
        let branch = reference.splitn(3, '/').last().unwrap_or_default();
        self.objects()?.reference(&reference).ok_or_eyre(format!("the branch {branch} does not exist. Create it again"))
    }

    /// What is in a worktree and never goes into a commit.
    fn private(&self) -> Vec<String> {
        let screenshots = (!self.commands.guards.screenshots.is_empty()).then(|| SCREENSHOT_FOLDER.to_owned());
        self.commands.copy.iter().cloned().chain(screenshots).collect()
    }
}
