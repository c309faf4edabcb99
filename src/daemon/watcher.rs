//! Tells the daemon when a project's files or branches change.

use std::path::Path;

use color_eyre::{Result, eyre::WrapErr};
use notify::{EventKind, RecursiveMode, Watcher as _};

use super::{Mail, Mailbox};

pub struct Watcher(notify::RecommendedWatcher);

impl Watcher {
    pub fn new(mailbox: Mailbox) -> Result<Self> {
        let forward = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if matches!(event.kind, EventKind::Access(_)) => {}
            event => drop(mailbox.send(Mail::Touched(event.map_or_default(|event| event.paths)))),
        };
        notify::recommended_watcher(forward)
            .map(Self)
            .wrap_err("cannot watch files; raise fs.inotify.max_user_instances")
    }

    /// It is called again after each change, since `.swarm` may have been made anew.
    pub fn watch_project(&mut self, root: &Path, git_folder: Option<&Path>) {
        let git = git_folder.into_iter().flat_map(|git| {
            [
                (git.to_owned(), RecursiveMode::NonRecursive),
                (git.join("refs/heads"), RecursiveMode::Recursive),
                (git.join("reftable"), RecursiveMode::NonRecursive),
            ]
        });
        let own =
            [(root.to_owned(), RecursiveMode::NonRecursive), (crate::project::folder(root), RecursiveMode::Recursive)];
        for (path, mode) in git.chain(own).filter(|(path, _)| path.is_dir()) {
            if let Err(error) = self.0.watch(&path, mode) {
                tracing::warn!("cannot watch {}: {error}", path.display());
            }
        }
    }
}
