//! One worktree that is checked out ahead of time, so that the next ticket need only move it and catch it up.

use std::{fs::File, path::Path};

use color_eyre::Result;

use super::Workspace;
use crate::{git::Git, model::*, system::Home};

const READY: &str = "swarmdeck-spare";

impl Workspace {
    /// None if another thread has it, or if a hook expects to see each worktree made where it stays.
    fn hold_spare(&self) -> Option<(Git, File)> {
        let folder = self.home.checkouts(&self.project_key);
        let lock = File::open(&folder).ok().filter(|lock| lock.try_lock().is_ok())?;
        let has_hook = self.objects().ok()?.has_hook("post-checkout");
        (!has_hook).then(|| (self.main().at_ours(&folder.join("spare")), lock))
    }

    fn is_ready(spare: &Git) -> bool {
        spare.objects().is_ok_and(|objects| objects.own_folder().join(READY).exists())
    }

    pub fn make_spare(&self, target: Target) -> Result<()> {
        let Some((spare, held)) = self.hold_spare().filter(|(spare, _)| !Self::is_ready(spare)) else { return Ok(()) };
        let tip = self.tip(target)?;
        self.clear_away(spare.folder());
        let lock = self.lock();
        self.main().add_worktree(spare.folder(), &["--detach", "--no-checkout"], &tip.0)?;
        drop(lock);
        spare.reset_to(&tip)?;
        std::fs::write(spare.objects()?.own_folder().join(READY), "")?;
        drop(held);
        // Git reads every file again for as long as the index is from the same second as they are.
        std::thread::sleep(std::time::Duration::from_secs(1));
        self.hold_spare()
            .filter(|(spare, _)| Self::is_ready(spare))
            .map_or(Ok(()), |(spare, _held)| spare.refresh_index())
    }

    /// Returns false if there is none to be had, and then nothing is at `path`. The caller holds the lock.
    pub(super) fn take_spare(&self, path: &Path, branch: &str, start: &Sha) -> bool {
        let Some((spare, _held)) = self.hold_spare().filter(|(spare, _)| Self::is_ready(spare)) else { return false };
        // It is moved last, so a crash leaves no half-made worktree under the ticket's name.
        let take = || {
            std::fs::remove_file(spare.objects()?.own_folder().join(READY))?;
            spare.switch_to_new(branch, start)?;
            self.main().move_worktree(spare.folder(), path).inspect_err(|_| {
                let _ = self.main().remove_worktree(spare.folder()).and_then(|()| self.main().delete_branch(branch));
            })
        };
        take().is_ok()
    }

    pub fn discard_spare(&self) {
        self.hold_spare().into_iter().for_each(|(spare, _held)| self.clear_away(spare.folder()));
    }

    /// For a worktree that holds nobody's work, in whatever state it is.
    pub(super) fn clear_away(&self, path: &Path) {
        let _ = std::fs::remove_dir_all(path);
        let _lock = self.lock();
        let _ = self.main().remove_worktree(path);
        let _ = Home::make_private(path.parent().unwrap_or(path));
    }
}
