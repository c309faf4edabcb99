//! Paste buffers. Each is a file, and the one written last is the top one.

use std::{io::Read, path::PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr, ensure, eyre},
};

use super::{Call, Tmux};
use crate::{
    system::{Home, files},
    terminal::Input,
};

const MAX_BYTES: u64 = 16 << 20;
/// As in tmux, this many buffers with no name are kept.
const UNNAMED_KEPT: usize = 50;

fn folder(tmux: &Tmux) -> PathBuf {
    tmux.home.client().join("buffers")
}

fn named(tmux: &Tmux, name: &str) -> PathBuf {
    folder(tmux).join(format!("named-{}", BASE64_URL_SAFE_NO_PAD.encode(name)))
}

/// Oldest first.
fn unnamed(tmux: &Tmux) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder(tmux)).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("auto-"))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

pub fn store(tmux: &Tmux, name: Option<&str>, text: &str) -> Result<()> {
    ensure!(text.len() as u64 <= MAX_BYTES, "a buffer holds at most 16 MiB");
    Home::make_private(&folder(tmux))?;
    let automatic = || folder(tmux).join(format!("auto-{:x}", jiff::Timestamp::now().as_nanosecond()));
    files::write_whole(&name.map_or_else(automatic, |name| named(tmux, name)), text.as_bytes(), true)?;
    unnamed(tmux).iter().rev().skip(UNNAMED_KEPT).for_each(|old| drop(std::fs::remove_file(old)));
    Ok(())
}

pub fn set(tmux: &mut Tmux, call: &Call) -> Result<()> {
    let text = call.argument()?.ok_or_eyre("no data specified")?;
    let before =
        call.value('b').filter(|_| call.has('a')).and_then(|name| std::fs::read_to_string(named(tmux, name)).ok());
    store(tmux, call.value('b'), &(before.unwrap_or_default() + text))
}

pub fn load(tmux: &mut Tmux, call: &Call) -> Result<()> {
    let path = call.argument()?.ok_or_eyre("command load-buffer: too few arguments (need at least 1)")?;
    let source: Box<dyn Read> = match path {
        "-" => Box::new(std::io::stdin()),
        _ => Box::new(
            std::fs::File::open(path)
                .map_err(|error| eyre!("{}: {path}", error.to_string().split(" (os").next().unwrap_or_default()))?,
        ),
    };
    let mut text = String::new();
    source.take(MAX_BYTES + 1).read_to_string(&mut text).wrap_err_with(|| format!("cannot read {path} as text"))?;
    store(tmux, call.value('b'), &text)
}

pub fn paste(tmux: &mut Tmux, call: &Call) -> Result<()> {
    let pane = tmux.pane(call)?;
    let Some(path) = call.value('b').map(|name| named(tmux, name)).or_else(|| unnamed(tmux).pop()) else {
        return Ok(());
    };
    let text =
        std::fs::read_to_string(&path).map_err(|_| eyre!("no buffer {}", call.value('b').unwrap_or_default()))?;
    pane.script(vec![match (call.has('p'), call.has('r')) {
        (true, _) => Input::Paste(text),
        (false, true) => Input::Text(text),
        (false, false) => Input::Text(text.replace('\n', "\r")),
    }])?;
    if call.has('d') {
        std::fs::remove_file(path)?;
    }
    Ok(())
}
