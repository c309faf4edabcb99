//! Which panes are alive. It is a folder of small files, so it needs no daemon.

use std::path::PathBuf;

use color_eyre::Result;

use super::{Info, Label, Pane};
use crate::{
    model::{Caller, PaneKey},
    system::{Home, files, process},
    terminal::Palette,
};

fn record(home: &Home, key: &PaneKey) -> PathBuf {
    home.live().join(format!("{}.json", key.0))
}

pub(super) fn register(home: &Home, info: &Info) -> Result<()> {
    Home::make_private(&home.live())?;
    files::write_whole(&record(home, &info.label.key), &serde_json::to_vec(info)?, true)
}

pub(super) fn unregister(home: &Home, key: &PaneKey) {
    let _ = std::fs::remove_file(record(home, key));
}

/// By name. Records that a killed host left behind are dropped on the way.
pub fn live_panes(home: &Home) -> Vec<Info> {
    let records = std::fs::read_dir(home.live()).into_iter().flatten().flatten();
    let records = records.filter_map(|entry| serde_json::from_slice::<Info>(&std::fs::read(entry.path()).ok()?).ok());
    let (mut live, dead): (Vec<_>, Vec<_>) = records.partition(|info| Pane::new(home, &info.label.key).is_alive());
    dead.iter().for_each(|info| unregister(home, &info.label.key));
    live.sort_by(|a, b| (&a.label.name, a.created).cmp(&(&b.label.name, b.created)));
    live
}

/// The nearest host above a process decides who it is. With the daemon nearer, it is a git hook that runs an agent's code.
pub fn caller_of(home: &Home, pid: u32) -> Caller {
    let (panes, daemon) = (live_panes(home), daemon_pid(home));
    let of_pane = |label: &Label| match (label.orchestrator, label.worker) {
        (true, _) => Caller::Orchestrator(Some(label.key.clone())),
        (false, true) => Caller::Worker,
        (false, false) => Caller::Human,
    };
    let verdict = |pid: u32| {
        let pane = panes.iter().find(|pane| pane.host_pid == pid);
        pane.map(|pane| of_pane(&pane.label)).or((daemon == Some(pid)).then_some(Caller::Worker))
    };
    process::lineage(pid).into_iter().find_map(verdict).unwrap_or(Caller::Human)
}

fn daemon_pid(home: &Home) -> Option<u32> {
    let lock = Some(home.daemon_lock()).filter(|lock| files::is_locked(lock))?;
    std::fs::read_to_string(lock).ok()?.trim().parse().ok()
}

/// The daemon and other hosts may have been started from inside a pane, and must outlive it.
pub(super) fn servers(home: &Home) -> Vec<u32> {
    live_panes(home).iter().map(|pane| pane.host_pid).chain(daemon_pid(home)).collect()
}

/// Agents ask for the colours as they start, mostly with nobody watching, so they get the last viewer's.
pub fn remember_palette(home: &Home, palette: Palette) -> Result<()> {
    Home::make_private(&home.client())?;
    files::write_whole(&home.client().join("palette.json"), &serde_json::to_vec(&palette)?, true)
}

pub(super) fn last_palette(home: &Home) -> Option<Palette> {
    serde_json::from_slice(&std::fs::read(home.client().join("palette.json")).ok()?).ok()
}
