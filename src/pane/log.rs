//! A pane's output as plain text on disk. It is cut into numbered parts, of which the last two are kept.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::{Path, PathBuf},
};

const PART_BYTES: u64 = 8 << 20;

fn part(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("log.{number}"))
}

pub struct Log {
    folder: PathBuf,
    file: Option<File>,
    length: u64,
}

impl Log {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), file: None, length: 0 }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn append(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let (number, used) = (self.length / PART_BYTES, self.length % PART_BYTES);
            let file = match &mut self.file {
                Some(file) if used > 0 => file,
                file => {
                    if let Some(old) = number.checked_sub(2) {
                        let _ = std::fs::remove_file(part(&self.folder, old));
                    }
                    file.insert(File::create(part(&self.folder, number))?)
                }
            };
            let written = file.write(&bytes[..bytes.len().min((PART_BYTES - used) as usize)])?;
            self.length += written as u64;
            bytes = &bytes[written..];
        }
        Ok(())
    }
}

/// The offsets that are still on disk.
pub fn extent(folder: &Path) -> Range<u64> {
    let parts = std::fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let start = entry.file_name().to_str()?.strip_prefix("log.")?.parse::<u64>().ok()? * PART_BYTES;
        Some(start..start + entry.metadata().ok()?.len())
    });
    parts.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
}

pub fn read(folder: &Path, range: Range<u64>) -> String {
    let mut bytes = Vec::new();
    for number in range.start / PART_BYTES..=range.end / PART_BYTES {
        let from = range.start.max(number * PART_BYTES);
        // A part that the host has dropped meanwhile is simply not there.
        let _ = File::open(part(folder, number)).and_then(|mut file| {
            file.seek(SeekFrom::Start(from % PART_BYTES))?;
            file.take(range.end.saturating_sub(from)).read_to_end(&mut bytes)
        });
    }
    String::from_utf8_lossy_owned(bytes)
}
