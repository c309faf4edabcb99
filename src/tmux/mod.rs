//! The tmux commands that agent scripts use, with tmux's output and exit codes. A session is one pane.

mod buffers;
mod capture;
mod format;
mod keys;
mod parse;
mod sessions;
mod target;

use std::{io::Write, process::ExitCode};

use color_eyre::Result;
use parse::Call;

use crate::{
    model::{PaneKey, text::printable},
    system::Home,
};

/// The release whose behaviour is matched. Scripts compare against it.
const VERSION: &str = "3.6a";

struct Tmux<'a> {
    home: &'a Home,
    /// The pane that a command with no `-t` means.
    current: Option<PaneKey>,
}

/// Its name, its alias, its flags as `getopt` takes them, and what it does.
type Verb = (&'static str, &'static str, &'static str, fn(&mut Tmux, &Call) -> Result<()>);

const VERBS: [Verb; 12] = [
    ("attach-session", "attach", "dt:", sessions::attach),
    ("capture-pane", "capturep", "b:eE:JpS:t:", capture::capture_pane),
    ("display-message", "display", "F:pt:", sessions::display),
    ("has-session", "has", "t:", sessions::has),
    ("kill-session", "", "t:", sessions::kill),
    ("list-panes", "lsp", "aF:st:", sessions::list_panes),
    ("list-sessions", "ls", "F:", sessions::list),
    ("load-buffer", "loadb", "b:", buffers::load),
    ("new-session", "new", "Ac:de:F:Ps:x:y:", sessions::new),
    ("paste-buffer", "pasteb", "b:dprt:", buffers::paste),
    ("send-keys", "send", "lt:", keys::send),
    ("set-buffer", "setb", "ab:", buffers::set),
];

pub fn run(home: &Home, words: &[String]) -> Result<ExitCode> {
    let mut tmux = Tmux { home, current: std::env::var(crate::pane::KEY_VARIABLE).ok().map(PaneKey) };
    let result = match words.first().map(String::as_str) {
        Some("-V") => print(&format!("tmux {VERSION}\n")),
        _ => parse::calls(words).and_then(|calls| calls.iter().try_for_each(|call| (call.action)(&mut tmux, call))),
    };
    match result {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(error) => {
            eprintln!("{}", printable(&format!("{error:#}")));
            Ok(ExitCode::FAILURE)
        }
    }
}

/// A reader that has had enough, as `head` does, is no error.
fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
