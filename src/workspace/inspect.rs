//! Reading a ticket's work for the guards and the radar, and keeping its screenshots.

use std::{collections::HashSet, time::Duration};

use bytesize::ByteSize;
use color_eyre::Result;

use super::{Workspace, checkout::saved_prefix};
use crate::{model::*, system::files};

const MAX_IMAGE: ByteSize = ByteSize::mib(10);
const MAX_IMAGES: usize = 10;
const SIGNATURES: [&[u8]; 4] = [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff", b"GIF8", b"RIFF"];

/// A head, and the commits that it was made from: its target's and, for one that resolves a conflict, the base's.
pub struct Work {
    pub from: Vec<Sha>,
    pub head: Sha,
}

fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-").trim_start_matches('.').into()
}

impl Workspace {
    /// Replaces a ticket's commits with one that has the same files. The old ones are saved, and are on no branch.
    pub fn squash(&self, id: &TicketId, parents: &[Sha], head: &Sha, message: &str) -> Result<Sha> {
        let (git, _lock) = (self.git(&Place::Ticket(id.clone())), self.lock());
        git.keep(&format!("{}left-", saved_prefix(id)), head)?;
        git.recommit(parents, message)
    }

    /// A link could lead to any of the user's files, so only plain files that are images are taken.
    pub(super) fn screenshots(&self, id: &TicketId) -> Vec<(String, Vec<u8>)> {
        let entries =
            walkdir::WalkDir::new(self.screenshot_folder(id)).follow_root_links(false).max_depth(1).sort_by_file_name();
        let image = |entry: walkdir::DirEntry| {
            let fits = entry.metadata().is_ok_and(|meta| meta.is_file() && meta.len() <= MAX_IMAGE.0);
            let bytes = fits.then(|| std::fs::read(entry.path()).ok()).flatten()?;
            SIGNATURES
                .iter()
                .any(|start| bytes.starts_with(start))
                .then(|| (plain(&entry.file_name().to_string_lossy()), bytes))
        };
        entries.into_iter().flatten().filter_map(image).take(MAX_IMAGES).collect()
    }

    fn screenshot_folder(&self, id: &TicketId) -> std::path::PathBuf {
        self.path(&Place::Ticket(id.clone())).join(SCREENSHOT_FOLDER)
    }

    pub(super) fn make_screenshot_folder(&self, id: &TicketId) -> Result<()> {
        let folder = self.screenshot_folder(id);
        if !self.commands.guards.screenshots.is_empty() && folder.symlink_metadata().is_err() {
            files::write_whole(&folder.join(".gitignore"), b"*\n", false)?;
        }
        Ok(())
    }

    /// The folder is made anew, since a commit may have put a link in its place.
    pub(super) fn replace_screenshots(&self, id: &TicketId, images: &[(String, Vec<u8>)]) -> Result<()> {
        let folder = self.screenshot_folder(id);
        if folder.symlink_metadata().is_ok() {
            std::fs::remove_dir_all(&folder).or_else(|_| std::fs::remove_file(&folder))?;
        }
        self.make_screenshot_folder(id)?;
        images.iter().try_for_each(|(name, bytes)| files::write_whole(&folder.join(plain(name)), bytes, true))
    }

    pub fn keep_screenshots(&self, id: &TicketId) -> Result<Option<Screenshots>> {
        let images = self.screenshots(id);
        if images.is_empty() {
            return Ok(None);
        }
        let commit = self.objects()?.bundle(&images)?;
        self.main().point(&format!("{}screenshots", saved_prefix(id)), &commit)?;
        Ok(Some(Screenshots { commit, names: images.into_iter().map(|(name, _)| name).collect() }))
    }

    /// A worktree that cannot be read at this moment is left for the next scan. None if all agents have long been silent.
    pub fn collisions(&self, tickets: &[(TicketId, Target)], every: Duration) -> Result<Option<Vec<Collision>>> {
        if !self.has_printed_within((every * 2).max(Duration::from_mins(1))) {
            return Ok(None);
        }
        let objects = self.objects()?;
        let look = |(id, target): &(TicketId, Target)| -> Result<_> {
            let snapshot = self.git(&Place::Ticket(id.clone())).snapshot(&self.private())?;
            let began = objects.merge_base(&snapshot, &self.tip(*target)?)?;
            let (files, _) = objects.changes(&[began], &snapshot, &mut |_, _, _| {})?;
            let paths: HashSet<_> = files.iter().flat_map(FileChange::paths).map(String::from).collect();
            Ok((id.clone(), snapshot, paths))
        };
        let (looks, mut found): (Vec<_>, _) = (tickets.iter().flat_map(look).collect(), Vec::new());
        for (at, (id, snapshot, paths)) in looks.iter().enumerate() {
            for (other, theirs, shared) in looks[at + 1..].iter().filter(|(.., theirs)| !theirs.is_disjoint(paths)) {
                // The two may have begun at different tips, and what landed in between is neither's work.
                let mut files = objects.trial_merge(snapshot, theirs)?;
                files.retain(|file| paths.contains(file) && shared.contains(file));
                found.extend((!files.is_empty()).then(|| Collision { tickets: [id.clone(), other.clone()], files }));
            }
        }
        Ok(Some(found))
    }
}
