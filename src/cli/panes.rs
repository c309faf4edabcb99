//! The commands that deal with a pane: `logs`, `hook`, and finding one to attach to.

use std::time::Duration;

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure, eyre},
};
use serde_json::json;

use super::output::{self, Output};
use crate::{
    api::{Client, Events, Request, TicketFiles},
    model::{PaneKey, Status, TicketStatus},
    pane::{self, FreePane, Hook, Label, Pane, Size, find_pane, live_panes, login_shell},
    project::machine_settings,
    system::{Home, environment},
};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(50);

/// A ticket of this project goes before any other pane of that name.
pub fn live_pane(client: &Client, name: &str) -> Result<Label> {
    let panes: Vec<_> = live_panes(client.home()).into_iter().map(|pane| pane.label).collect();
    if let Some(exact) = panes.iter().find(|pane| pane.key.0 == name) {
        return Ok(exact.clone());
    }
    let only_free = panes.iter().filter(|pane| pane.name.eq_ignore_ascii_case(name)).all(|pane| pane.project.is_none());
    let status = (!only_free).then(|| client.call::<Status>(Request::Status).ok()).flatten();
    let key = status
        .and_then(|status| status.tickets.into_iter().find(|ticket| ticket.id.folded() == name.to_lowercase())?.pane);
    let found = panes.into_iter().find(|pane| key.as_ref().map_or(pane.name == name, |key| pane.key == *key));
    found.ok_or_else(|| {
        eyre!("no pane named {name} is open. `swarmdeck tmux ls` lists them, and `swarmdeck logs` shows an ended one")
    })
}

pub fn open_shell(home: &Home, name: Option<String>, command: Vec<String>) -> Result<Label> {
    ensure!(
        std::io::IsTerminal::is_terminal(&std::io::stdin()),
        "this needs a terminal. A script can use `swarmdeck tmux new-session -d`"
    );
    let argv = if command.is_empty() { login_shell(None) } else { command };
    let size =
        crossterm::terminal::size().map_or(Size::DEFAULT, |(cols, rows)| Size { cols, rows: rows.saturating_sub(1) });
    let history_lines = machine_settings(home)?.history_lines;
    FreePane { name, argv, folder: std::env::current_dir()?, size, history_lines }.open(home, &environment())
}

/// It never exits 2, which the agents take as an order to block what they were doing.
pub fn hook() -> Result<()> {
    let socket =
        std::env::var_os(pane::SOCKET_VARIABLE).ok_or_else(|| eyre!("this is for hooks that run inside a pane"))?;
    let hook: Hook =
        serde_json::from_reader(std::io::stdin().lock()).wrap_err("standard input is not a hook's JSON")?;
    Ok(hook.send(socket.as_ref())?)
}

pub fn logs(client: &Client, out: Output, name: &str, follow: bool, attempt: Option<u32>) -> Result<()> {
    let files = || client.call::<TicketFiles>(Request::Files { ticket: name.to_owned() });
    let show = |key: &PaneKey| show(&Pane::new(client.home(), key), out, follow);
    let mut ticket = match files() {
        Ok(ticket) => ticket,
        Err(error) => return show(&find_pane(client.home(), name).ok_or(error)?),
    };
    let last = ticket.runs.last().map_or(0, |(run, _)| run.attempt);
    let first = attempt.unwrap_or(last);
    ensure!(follow || last > 0, "{} has not run yet. `swarmdeck dispatch` says why", ticket.ticket.id);
    ensure!(
        attempt.is_none_or(|wanted| (1..=last).contains(&wanted)),
        "{} has had attempts 1 to {last}",
        ticket.ticket.id
    );
    let mut shown = 0;
    loop {
        let wanted =
            ticket.runs.iter().filter(|(run, _)| run.attempt == first || (run.attempt > first && attempt.is_none()));
        let wanted: Vec<_> = wanted.collect();
        for (run, key) in &wanted[shown..] {
            if !out.json && (wanted.len() > 1 || follow) {
                output::write(&format!("── {} {}, attempt {} ──\n", ticket.ticket.id, run.role, run.attempt))?;
            }
            show(key)?;
        }
        shown = wanted.len();
        if !follow {
            return Ok(());
        }
        let version = client.call::<Events>(Request::Events { after: None })?.version;
        let status: Status = client.call(Request::Status)?;
        let known = std::mem::replace(&mut ticket, files()?).runs.len();
        if ticket.runs.len() == known {
            let open = |status| matches!(status, TicketStatus::Todo | TicketStatus::Running);
            if first < last || !status.tickets.iter().any(|view| view.id == ticket.ticket.id && open(view.status)) {
                return Ok(());
            }
            client.call::<u64>(Request::Wait { version })?;
        }
    }
}

fn show(pane: &Pane, out: Output, follow: bool) -> Result<()> {
    let print = |text: &str| match out.json {
        true if text.is_empty() => Ok(()),
        true => out.print(&json!({"text": text}), |_| String::new()),
        false => output::write(text),
    };
    if !follow {
        return print(&pane.text());
    }
    // A run is on record a moment before its pane is open.
    (0..20).take_while(|_| !pane.was_opened()).for_each(|_| std::thread::sleep(FOLLOW_INTERVAL));
    // `ahead` was printed from the screen, and comes again when it scrolls into the log.
    let (mut offset, mut ahead, mut frames) = (0, String::new(), None);
    loop {
        let alive = pane.is_alive();
        let (logged, end, on_screen) = pane.transcript(offset, true);
        let all = logged + &on_screen;
        let same = all.split_inclusive('\n').zip(ahead.split_inclusive('\n')).take_while(|(new, old)| new == old);
        print(&all[same.map(|(line, _)| line.len()).sum()..])?;
        ahead = if ahead.starts_with(&all) { ahead.split_off(all.len() - on_screen.len()) } else { on_screen };
        offset = end;
        if !alive {
            return Ok(());
        }
        frames = frames.or_else(|| pane.connect().ok());
        frames = frames.and_then(|mut session| {
            session.send(&pane::Request::NextFrame).and_then(|()| session.receive()).ok().map(|_| session)
        });
        std::thread::sleep(FOLLOW_INTERVAL);
    }
}
