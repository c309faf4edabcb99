//! The headless commands. Each sends a request and prints the reply.

mod arguments;
mod daemon;
mod follow;
mod graph;
mod orchestra;
mod output;
mod panes;
mod report;
mod setup;
mod upkeep;

use std::process::ExitCode;

pub use arguments::{Arguments, Command, DaemonCommand};
use clap::CommandFactory;
use color_eyre::{
    Result,
    eyre::{bail, ensure},
};
pub use orchestra::open_chat;
use output::Output;
pub use panes::{live_pane, open_shell};

use crate::{
    api::{Client, Request},
    model::{Answer, Delivery, Entry, EntryKind, Status},
    system::environment,
};

pub fn run(client: &Client, command: Command, json: bool) -> Result<ExitCode> {
    let out = Output { json };
    match command {
        Command::Init { network } => setup::init(client, out, network)?,
        Command::Doctor { alert: true } => upkeep::test_alert(client, out)?,
        Command::Doctor { .. } => return upkeep::doctor(client, out),
        Command::Clean => upkeep::clean(client, out)?,
        Command::Service(_) => upkeep::install_service(client, out)?,
        Command::Spend => report::spend(client, out)?,
        Command::Add { prompt, ticket } => setup::add(client, out, prompt, ticket)?,
        Command::Import { path, github, tag } => return setup::import(client, out, path, github, tag),
        Command::Plan { text, accept } => return orchestra::plan(client, out, text, accept),
        Command::Accept(drafts) => {
            orchestra::settle_drafts(client, out, Request::Accept { ids: drafts.ids }, "accepted")?
        }
        Command::Discard(drafts) => {
            orchestra::settle_drafts(client, out, Request::Discard { ids: drafts.ids }, "moved to .swarm/discarded")?
        }
        Command::Search { words } => orchestra::search(client, out, &words)?,
        Command::Stats => orchestra::stats(client, out)?,
        Command::Digest { since } => orchestra::digest(client, out, since)?,
        Command::Export => setup::export(client)?,
        Command::Start { until } => steer(client, out, Request::Start { environment: environment(), until })?,
        Command::Pause => steer(client, out, Request::Pause)?,
        Command::Run { dry_run: true, .. } => report::forecast(client, out)?,
        Command::Run { dry_run: false, until } => {
            return follow::until_rest(client, out, Some(Request::Start { environment: environment(), until }));
        }
        Command::Wait => return follow::until_rest(client, out, None),
        Command::Status => report::status(client, out)?,
        Command::Dispatch => report::dispatch(client, out)?,
        Command::Inbox => report::inbox(client, out)?,
        Command::Events { follow } => follow::events(client, out, follow)?,
        Command::Logs { id, follow, attempt } => panes::logs(client, out, &id, follow, attempt)?,
        Command::Diff { id } => report::diff(client, out, id)?,
        Command::Send { all: Some(text), now, .. } => broadcast(client, out, &text, now)?,
        Command::Send { id, text, now, .. } => {
            send(client, out, id.unwrap_or_default(), text.unwrap_or_default(), now)?
        }
        Command::Approve { id, commit } => answer(client, out, id, Answer::Approve { commit })?,
        Command::Reject { id, text } => answer(client, out, id, Answer::Reject(text))?,
        Command::Retry { id } => answer(client, out, Some(id), Answer::Retry)?,
        Command::Stop { id } => answer(client, out, Some(id), Answer::Stop)?,
        Command::Skip { id } => answer(client, out, Some(id), Answer::Skip)?,
        Command::Done { id, sha } => answer(client, out, Some(id), Answer::Done { commit: sha })?,
        Command::Restore { id } => answer(client, out, Some(id), Answer::Restore)?,
        Command::Revert { id } => answer(client, out, Some(id), Answer::Revert)?,
        Command::Gates { id } => report::gates(client, out, id)?,
        Command::Daemon(DaemonCommand::Status) => return daemon::status(client, out),
        Command::Daemon(DaemonCommand::Stop) => daemon::stop(client, out)?,
        Command::Graph { format } => graph::graph(client, out, format)?,
        Command::Completions { shell } => generated(|text| {
            clap_complete::generate(shell, &mut Arguments::command(), "swarmdeck", text);
            Ok(())
        })?,
        Command::Man => generated(manual)?,
        Command::Hook => panes::hook()?,
        Command::Tmux { .. } => bail!("`tmux` takes none of swarmdeck's own options. Put it first"),
        Command::Daemon(DaemonCommand::Run { .. })
        | Command::Chat
        | Command::Mcp { .. }
        | Command::Demo { .. }
        | Command::DemoAgent { .. }
        | Command::Node
        | Command::Attach { .. }
        | Command::Shell { .. } => {
            bail!("this command is an interface of its own")
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn steer(client: &Client, out: Output, request: Request) -> Result<()> {
    client.call::<()>(request)?;
    report::summary(client, out)
}

fn broadcast(client: &Client, out: Output, text: &str, now: bool) -> Result<()> {
    let tickets = client.call::<Status>(Request::Status)?.tickets;
    let ids: Vec<_> =
        tickets.iter().filter(|ticket| ticket.takes_broadcast()).map(|ticket| ticket.id.to_string()).collect();
    ensure!(!ids.is_empty(), "no ticket is at work");
    let send = |id: &String| {
        client
            .call::<Delivery>(Request::Send { ticket: id.clone(), text: text.into(), now })
            .map_or_else(|error| format!("{error:#}"), |delivery| delivery.to_string())
    };
    let fates: std::collections::BTreeMap<_, _> = std::thread::scope(|scope| {
        let sending: Vec<_> = ids.iter().map(|id| (id, scope.spawn(move || send(id)))).collect();
        sending.into_iter().map(|(id, thread)| (id, thread.join().unwrap_or_default())).collect()
    });
    out.print(&fates, |fates| fates.iter().map(|(id, fate)| format!("{id}: {fate}\n")).collect())
}

fn send(client: &Client, out: Output, ticket: String, text: String, now: bool) -> Result<()> {
    let delivery: Delivery = client.call(Request::Send { ticket, text, now })?;
    out.print(&serde_json::json!({"delivery": delivery}), |_| delivery.to_string())
}

fn answer(client: &Client, out: Output, subject: Option<String>, answer: Answer) -> Result<()> {
    let entries: Vec<Entry> = client.call(Request::Answer { subject, answer })?;
    let has = |kind| entries.iter().any(|entry| entry.kind == kind);
    let next = (has(EntryKind::Approved) && !has(EntryKind::Landed))
        .then(|| "`swarmdeck wait` follows what comes of it".into());
    out.print(&entries, |entries| entries.iter().map(Entry::to_string).chain(next).collect::<Vec<_>>().join("\n"))
}

fn generated(generate: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Result<()> {
    let mut text = Vec::new();
    generate(&mut text)?;
    output::write(&String::from_utf8_lossy(&text))
}

/// One page, with each command's options on it.
fn manual(text: &mut Vec<u8>) -> std::io::Result<()> {
    let root = Arguments::command().disable_help_subcommand(true);
    let page = clap_mangen::Man::new(root.clone());
    page.render_title(text)
        .and_then(|()| page.render_name_section(text))
        .and_then(|()| page.render_synopsis_section(text))?;
    page.render_options_section(text)?;
    for command in root.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (page, mut part) = (clap_mangen::Man::new(command.clone().disable_help_flag(true)), Vec::new());
        page.render_description_section(&mut part).and_then(|()| page.render_options_section(&mut part))?;
        let heading = format!(".SH \"swarmdeck {}\"", command.get_name());
        text.extend(
            String::from_utf8_lossy(&part).replace(".SH DESCRIPTION", &heading).replace(".SH OPTIONS\n", "").bytes(),
        );
    }
    Ok(())
}
