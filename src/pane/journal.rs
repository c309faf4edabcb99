//! What a host has seen, numbered, on disk. The host keeps the file locked for as long as it lives.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use super::{JournalEntry, Note};
use crate::system::wire;

pub fn path(folder: &Path) -> PathBuf {
    folder.join("journal")
}

pub struct Journal {
    file: File,
    last: u64,
}

impl Journal {
    /// Fails if the pane has ever had a host. The file is locked before it has its name, so it never looks abandoned.
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = tempfile::NamedTempFile::new_in(folder)?;
        file.as_file().lock()?;
        Ok(Self { file: file.persist_noclobber(path(folder))?, last: 0 })
    }

    /// On a full disk the entry still reaches those who follow the host.
    pub fn append(&mut self, note: Note) -> JournalEntry {
        self.last += 1;
        let entry = JournalEntry { seq: self.last, note };
        let _ = wire::write(&self.file, &entry);
        entry
    }

    pub fn len(&self) -> u64 {
        self.last
    }
}

/// Leaves out what a later version wrote and this one does not know.
pub fn read(folder: &Path, after: u64) -> Vec<JournalEntry> {
    let lines =
        File::open(path(folder)).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines
        .filter_map(|line| serde_json::from_str::<JournalEntry>(&line).ok())
        .filter(|entry| entry.seq > after)
        .collect()
}
