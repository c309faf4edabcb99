//! Making, listing, describing and ending sessions.

use std::{io::IsTerminal, os::unix::process::CommandExt};

use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};

use super::{Call, Tmux, format::expand, print, target::session_name};
use crate::{
    model::text::printable,
    pane::{FreePane, Info, Pane, Size, login_shell},
    project::machine_settings,
    system::environment,
};

const SESSION_LINE: &str = "#S: 1 windows (created #{t:session_created})#{?session_attached, (attached),}";
const PANE_LINE: &str =
    "0: [#{pane_width}x#{pane_height}] [history #{history_size}/#{history_limit}, #{history_bytes} bytes] #D (active)";
const MESSAGE: &str = "[#S] 0:#W, current pane 0";

pub fn new(tmux: &mut Tmux, call: &Call) -> Result<()> {
    let name = call.value('s').map(|name| session_name(&printable(name).replace(['\n', '\t'], "_")));
    ensure!(name.as_deref() != Some(""), "invalid session: ");
    let same = tmux.sessions().unwrap_or_default().into_iter().find(|pane| Some(&pane.label.name) == name.as_ref());
    if let Some(existing) = same {
        ensure!(call.has('A'), "duplicate session: {}", existing.label.name);
        return attach_to(tmux, &existing);
    }
    ensure!(call.has('d') || std::io::stdin().is_terminal(), "open terminal failed: not a terminal");
    let dimension = |flag, what, default| match call.value(flag).map(str::parse::<i64>) {
        None => Ok(default),
        Some(Ok(..1)) => Err(eyre!("{what} too small")),
        Some(Ok(number)) => u16::try_from(number).map_err(|_| eyre!("{what} too large")),
        Some(Err(_)) => Err(eyre!("{what} invalid")),
    };
    let size = Size { cols: dimension('x', "width", 80)?, rows: dimension('y', "height", 24)? };
    let argv = match call.arguments.as_slice() {
        [] => login_shell(None),
        [line] => login_shell(Some(line.as_str()).filter(|line| !line.is_empty())),
        argv => argv.to_vec(),
    };
    let mut environment = environment();
    environment.extend(
        call.values('e').filter_map(|pair| pair.split_once('=')).map(|(name, value)| (name.into(), value.into())),
    );
    let folder = std::path::absolute(call.value('c').filter(|folder| !folder.is_empty()).unwrap_or("."))?;
    let history_lines = machine_settings(tmux.home)?.history_lines;
    let label = FreePane { name, argv: argv.clone(), folder: folder.clone(), size, history_lines }
        .open(tmux.home, &environment)?;
    tmux.current = Some(label.key.clone());
    if call.has('d') && !call.has('P') {
        return Ok(());
    }
    // A short command may have ended already.
    let listed = tmux.sessions().unwrap_or_default().into_iter().find(|pane| pane.label.key == label.key);
    let info = listed.unwrap_or(Info { label, host_pid: 0, pid: 0, created: jiff::Timestamp::now(), folder, argv });
    if call.has('P') {
        print_each(tmux, std::slice::from_ref(&info), call.value('F').unwrap_or("#S:"))?;
    }
    if call.has('d') { Ok(()) } else { attach_to(tmux, &info) }
}

pub fn attach(tmux: &mut Tmux, call: &Call) -> Result<()> {
    tmux.sessions().map_err(|_| eyre!("no sessions"))?;
    attach_to(tmux, &tmux.target(call, "session")?)
}

fn attach_to(tmux: &Tmux, pane: &Info) -> Result<()> {
    ensure!(std::io::stdin().is_terminal(), "open terminal failed: not a terminal");
    Err(tmux.home.command().args(["attach", "--", &pane.label.key.0]).exec().into())
}

pub fn has(tmux: &mut Tmux, call: &Call) -> Result<()> {
    tmux.target(call, "session").map(drop)
}

pub fn kill(tmux: &mut Tmux, call: &Call) -> Result<()> {
    Pane::new(tmux.home, &tmux.target(call, "session")?.label.key).end();
    Ok(())
}

pub fn list(tmux: &mut Tmux, call: &Call) -> Result<()> {
    print_each(tmux, &tmux.sessions()?, call.value('F').unwrap_or(SESSION_LINE))
}

pub fn list_panes(tmux: &mut Tmux, call: &Call) -> Result<()> {
    let (panes, prefix) = match (call.has('a'), call.has('s')) {
        (true, _) => (tmux.sessions()?, "#S:0."),
        (false, session) => (vec![tmux.target(call, "window")?], if session { "0." } else { "" }),
    };
    print_each(tmux, &panes, call.value('F').unwrap_or(&format!("{prefix}{PANE_LINE}")))
}

pub fn display(tmux: &mut Tmux, call: &Call) -> Result<()> {
    ensure!(call.has('p'), "swarmdeck has display-message only with -p");
    tmux.sessions()?;
    let template = call.argument()?.or(call.value('F')).unwrap_or(MESSAGE);
    // tmux does not fail here on a target that it cannot find. It leaves the variables empty.
    let line = expand(tmux.home, tmux.target(call, "pane").ok().as_ref(), template)?;
    print(&format!("{line}\n"))
}

fn print_each(tmux: &Tmux, panes: &[Info], template: &str) -> Result<()> {
    let lines = panes.iter().map(|pane| expand(tmux.home, Some(pane), template).map(|line| line + "\n"));
    print(&lines.collect::<Result<String>>()?)
}
