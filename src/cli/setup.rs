//! `init`, `add`, `import` and `export`.

use std::{
    io::{IsTerminal, Read},
    path::PathBuf,
    process::ExitCode,
};

use color_eyre::{
    Result,
    eyre::{WrapErr, ensure},
};

use super::output::{self, Output};
use crate::{api::*, project::ticket_file::MAX_FILE, system::environment};

pub fn init(client: &Client, out: Output, mut network: bool) -> Result<()> {
    let is_new = client.call::<serde_json::Value>(Request::Dispatch).is_err();
    if !network && is_new && !out.json && std::io::stdin().is_terminal() {
        eprint!("May agents reach the network from their sandbox, to install packages or read docs? [y/N] ");
        network = std::io::stdin()
            .lines()
            .next()
            .transpose()?
            .is_some_and(|answer| answer.trim().to_lowercase().starts_with('y'));
    }
    out.print(&client.call::<Initialised>(Request::Init { network, environment: environment() })?, |done| {
        let verb = if done.created { "Wrote" } else { "Kept" };
        let setup = done.setup.clone().unwrap_or("none".into());
        let verify = done.verify.clone().unwrap_or("none, so work will land unchecked".into());
        let rows = [
            ["base".into(), done.base.clone()],
            ["setup".into(), setup],
            ["verify".into(), verify],
            ["reviewers".into(), if done.reviewers.is_empty() { "none".into() } else { done.reviewers.join(", ") }],
        ];
        let next = "Read it, add a ticket with `swarmdeck add \"what to build\"`, then `swarmdeck start`.";
        format!("{verb} {}\n{}{next}", done.config.display(), crate::model::text::table(&rows))
    })
}

pub fn add(client: &Client, out: Output, prompt: Option<String>, mut ticket: Box<NewTicket>) -> Result<()> {
    let whole = ticket.fields.prompt.insert(String::new());
    match prompt {
        Some(text) if text != "-" => *whole = text,
        None if std::io::stdin().is_terminal() => {}
        _ => {
            let mut input = std::io::stdin().take(MAX_FILE.0 + 1);
            input.read_to_string(whole).wrap_err("cannot read the prompt from standard input")?;
        }
    }
    ensure!(ticket.draft || !whole.trim().is_empty(), "the prompt is empty. Say what to build, or add a --draft");
    let [added]: [Added; 1] = client.call(Request::Add(ticket))?;
    out.print(&added, |added| format!("Added {} to phase {}: {}", added.id, added.phase, added.path.display()))
}

pub fn import(
    client: &Client,
    out: Output,
    path: Option<PathBuf>,
    label: Option<String>,
    tag: Option<String>,
) -> Result<ExitCode> {
    let projects: Vec<Imported> = output::slowly("Importing", || {
        Ok::<_, color_eyre::Report>(match label {
            Some(label) => vec![
                client
                    .call(Request::ImportIssues(client.call(Request::Issues { label, environment: environment() })?))?,
            ],
            None => client.call(Request::Import { path: std::path::absolute(path.unwrap_or_default())?, tag })?,
        })
    })?;
    out.print(&projects, |projects| projects.iter().map(Imported::to_string).collect())?;
    Ok(if projects.iter().any(|project| project.error.is_some()) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub fn export(client: &Client) -> Result<()> {
    output::write(&format!("{:#}\n", client.call::<serde_json::Value>(Request::Export)?))
}
