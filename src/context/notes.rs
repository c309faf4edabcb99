//! Which files are notes, and how one is cut into passages.

use std::{
    collections::HashMap,
    io::Read,
    path::{Path, PathBuf},
};

use color_eyre::{Result, eyre::ensure};
use walkdir::os::unix::MetadataExt;

const ENDINGS: [&str; 6] = ["md", "markdown", "mdx", "txt", "org", "rst"];
const MAX_NOTES: usize = 200_000;
const MAX_NOTE_BYTES: u64 = 4 << 20;
const PASSAGE_BYTES: usize = 1600;
/// A heading starts a new passage once the last is this long.
const SHORT_PASSAGE_BYTES: usize = 300;

/// With a stamp that changes when the file does. Hidden folders, such as a vault's trash, are left out.
pub fn find(roots: &[PathBuf]) -> Result<HashMap<String, i64>> {
    let mut found = HashMap::new();
    for root in roots {
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !(entry.file_name().as_encoded_bytes().starts_with(b".") || entry.file_name() == "node_modules")
        };
        for entry in walkdir::WalkDir::new(root).into_iter().filter_entry(is_wanted).flatten() {
            let ending = entry.path().extension().unwrap_or_default();
            let is_note = entry.depth() == 0 || ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known));
            let meta = is_note.then(|| entry.metadata().ok()).flatten().filter(|meta| meta.is_file());
            if let Some((name, meta)) = entry.path().to_str().zip(meta) {
                found
                    .insert(name.to_owned(), super::stamp(&(meta.ino(), meta.size(), meta.ctime(), meta.ctime_nsec())));
            }
            ensure!(found.len() <= MAX_NOTES, "`context` holds over {MAX_NOTES} notes. Name smaller folders");
        }
    }
    Ok(found)
}

/// One that has just gone is empty, and the next look drops it.
pub fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(MAX_NOTE_BYTES).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// Joined, they are the text again.
pub fn passages(text: &str) -> Vec<String> {
    let mut passages = vec![String::new()];
    let pieces = text
        .split_inclusive('\n')
        .flat_map(|line| line.split_inclusive(move |c| c == ' ' && line.len() > PASSAGE_BYTES));
    for piece in pieces {
        let limit = if piece.starts_with('#') { SHORT_PASSAGE_BYTES } else { PASSAGE_BYTES };
        match passages.last_mut().filter(|last| last.len() < limit) {
            Some(last) => last.push_str(piece),
            None => passages.push(piece.to_owned()),
        }
    }
    passages
}
