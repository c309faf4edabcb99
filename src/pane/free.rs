//! Panes with no ticket and no project.

use std::{fs::File, path::PathBuf};

use color_eyre::{Result, eyre::ensure};

use super::{Label, Manner, Pane, Size, Spec, caller_of, live_panes};
use crate::{
    model::{Caller, PaneKey},
    system::{Environment, Home, files},
};

const PREFIX: &str = "free.";
/// The logs of this many ended free panes are kept.
const KEPT: usize = 50;

pub struct FreePane {
    /// A number if there is none.
    pub name: Option<String>,
    pub argv: Vec<String>,
    pub folder: PathBuf,
    pub size: Size,
    pub history_lines: usize,
}

/// The user's shell, running a command line or else waiting for them.
pub fn login_shell(command: Option<&str>) -> Vec<String> {
    let shell = std::env::var("SHELL").ok().filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh".into());
    match command {
        Some(command) => vec![shell, "-c".into(), command.into()],
        None => vec![shell, "-l".into()],
    }
}

impl FreePane {
    pub fn open(self, home: &Home, environment: &Environment) -> Result<Label> {
        Home::make_private(&home.live())?;
        // Two callers must not both find a name free.
        let lock = File::open(home.live())?;
        lock.lock()?;
        let live = live_panes(home);
        let is_free = |name: &String| live.iter().all(|pane| pane.label.name != *name);
        let name =
            self.name.or_else(|| (live.len()..).map(|number| number.to_string()).find(is_free)).unwrap_or_default();
        ensure!(is_free(&name), "duplicate session: {name}");
        for key in keys(home).iter().rev().filter(|key| !Pane::new(home, key).is_alive()).skip(KEPT) {
            let _ = std::fs::remove_dir_all(home.pane(key));
        }
        let key = PaneKey(format!("{PREFIX}{:x}", jiff::Timestamp::now().as_microsecond()));
        Home::make_private(&home.pane(&key))?;
        files::write_whole(&home.pane(&key).join("name"), name.as_bytes(), false)?;
        let label = Label {
            key,
            name,
            project: None,
            orchestrator: false,
            worker: caller_of(home, std::process::id()) == Caller::Worker,
        };
        let Self { argv, folder, size, history_lines, .. } = self;
        let spec = Spec {
            label,
            argv,
            folder,
            size,
            history_lines,
            manner: Manner::Plain,
            timeout: None,
            status: Vec::new(),
            quirks: Vec::new(),
        };
        Pane::open(home, &spec, environment)?;
        Ok(spec.label)
    }
}

/// Oldest first.
fn keys(home: &Home) -> Vec<PaneKey> {
    let names = std::fs::read_dir(home.panes())
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let mut keys: Vec<_> = names.filter(|name| name.starts_with(PREFIX)).map(PaneKey).collect();
    keys.sort();
    keys
}

/// The live pane of this name, or else the last free pane that had it.
pub fn find_pane(home: &Home, name: &str) -> Option<PaneKey> {
    let live = live_panes(home).into_iter().find(|pane| pane.label.name == name).map(|pane| pane.label.key);
    live.or_else(|| {
        keys(home)
            .into_iter()
            .rfind(|key| std::fs::read_to_string(home.pane(key).join("name")).is_ok_and(|had| had == name))
    })
}
