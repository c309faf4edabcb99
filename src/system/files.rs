//! Reading the text files that people write, and writing files whole.

use std::{
    fs::File,
    io::{Read, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use bytesize::ByteSize;
use color_eyre::{
    Result,
    eyre::{WrapErr, ensure, eyre},
};

/// Returns the text with line feeds only and no byte order mark.
pub fn read_text(path: &Path, limit: ByteSize) -> Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    let read = File::open(path).and_then(|file| file.take(limit.0 + 1).read_to_end(&mut bytes));
    read.wrap_err_with(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= limit.0, "{name} is larger than the limit of {limit}. Shorten it");
    let text = String::from_utf8(bytes).map_err(|error| {
        let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
        eyre!("{name}:{line}: this is not UTF-8 text. Save the file as UTF-8")
    })?;
    ensure!(!text.contains('\0'), "{name} holds NUL bytes, as UTF-16 and binary files do. Save it as UTF-8 text");
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Readers see the whole file or none. An existing file is replaced only if `replace` is set.
pub fn write_whole(path: &Path, bytes: &[u8], replace: bool) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(bytes)?;
        if replace { file.persist(path) } else { file.persist_noclobber(path) }?;
        Ok(())
    };
    write().wrap_err_with(|| format!("cannot write {}", path.display()))
}

/// A path from a config: `~/` is the user's home, and any other relative one is under `folder`.
pub fn resolve(named: &Path, folder: &Path) -> std::path::PathBuf {
    match (named.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(named),
    }
}

/// Whether a live process holds this file's lock.
pub fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| file.try_lock_shared().is_err())
}
