//! The headless commands. Each sends a request and prints the reply.

mod arguments;
mod daemon;
mod follow;
mod output;
mod panes;
mod report;
mod setup;

use std::process::ExitCode;

pub use arguments::{Arguments, Command, DaemonCommand};
use color_eyre::{Result, eyre::bail};
use output::Output;
pub use panes::{live_pane, open_shell};

use crate::{
    api::{Client, Request},
    model::{Answer, Delivery, Entry},
    system::environment,
};

pub fn run(client: &Client, command: Command, json: bool) -> Result<ExitCode> {
    let out = Output { json };
    match command {
        Command::Init => setup::init(client, out)?,
        Command::Add { prompt, ticket } => setup::add(client, out, prompt, ticket)?,
        Command::Import { path } => return setup::import(client, out, &path),
        Command::Export => setup::export(client)?,
        Command::Start => steer(client, out, Request::Start { environment: environment() })?,
        Command::Pause => steer(client, out, Request::Pause)?,
        Command::Run { dry_run: true } => report::forecast(client, out)?,
        Command::Run { dry_run: false } => return follow::run(client, out),
        Command::Status => report::status(client, out)?,
        Command::Dispatch => report::dispatch(client, out)?,
        Command::Inbox => report::inbox(client, out)?,
        Command::Events { follow } => follow::events(client, out, follow)?,
        Command::Logs { id, follow, attempt } => panes::logs(client, out, &id, follow, attempt)?,
        Command::Diff { id } => report::diff(client, out, id)?,
        Command::Send { id, text } => send(client, out, id, text)?,
        Command::Approve { id, commit } => answer(client, out, id, Answer::Approve { commit })?,
        Command::Reject { id, text } => answer(client, out, id, Answer::Reject(text))?,
        Command::Retry { id } => answer(client, out, Some(id), Answer::Retry)?,
        Command::Stop { id } => answer(client, out, Some(id), Answer::Stop)?,
        Command::Skip { id } => answer(client, out, Some(id), Answer::Skip)?,
        Command::Done { id, sha } => answer(client, out, Some(id), Answer::Done { commit: sha })?,
        Command::Restore { id } => answer(client, out, Some(id), Answer::Restore)?,
        Command::Daemon(DaemonCommand::Status) => return daemon::status(client, out),
        Command::Daemon(DaemonCommand::Stop) => daemon::stop(client, out)?,
        Command::Hook => panes::hook()?,
        Command::Tmux { .. } => bail!("`tmux` takes none of swarmdeck's own options. Put it first"),
        Command::Daemon(DaemonCommand::Run { .. })
        | Command::Demo { .. }
        | Command::DemoAgent { .. }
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

fn send(client: &Client, out: Output, ticket: String, text: String) -> Result<()> {
    let delivery: Delivery = client.call(Request::Send { ticket, text })?;
    out.print(&serde_json::json!({"delivery": delivery}), |_| delivery.to_string())
}

fn answer(client: &Client, out: Output, subject: Option<String>, answer: Answer) -> Result<()> {
    let entries: Vec<Entry> = client.call(Request::Answer { subject, answer })?;
    out.print(&entries, |entries| entries.iter().map(Entry::to_string).collect::<Vec<_>>().join("\n"))
}
