//! Unix sockets at paths of any length.

use std::{
    io,
    os::unix::net::{UnixListener, UnixStream},
    path::Path,
};

/// The shortest limit among the systems, less a little.
const MAX_ADDRESS_BYTES: usize = 100;

/// The caller must know that nobody else listens there.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let _ = std::fs::remove_file(path);
    let listener = by_short_path(path, |path| UnixListener::bind(path))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    by_short_path(path, |path| UnixStream::connect(path))
}

/// Copies until the end, and holds nothing back.
pub fn splice(mut from: impl io::Read, mut to: impl io::Write) -> io::Result<()> {
    let mut chunk = vec![0; 64 << 10];
    loop {
        match from.read(&mut chunk) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => to.write_all(&chunk[..count?]).and_then(|()| to.flush())?,
        }
    }
}

/// The limit is on the address and not on the file, so a link that lasts for one call gets round it.
fn by_short_path<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > MAX_ADDRESS_BYTES => {
            let link = tempfile::Builder::new()
                .prefix("swarmdeck-")
                .make_in("/tmp", |link| std::os::unix::fs::symlink(folder, link))?;
            open(&link.path().join(name))
        }
        _ => open(path),
    }
}
