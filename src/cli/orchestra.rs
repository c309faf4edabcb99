//! `plan`, `accept`, `discard`, `search`, `stats` and `digest`.

use std::{io::IsTerminal, process::ExitCode, time::Duration};

use color_eyre::{Result, eyre::eyre};

use super::output::{Output, slowly};
use crate::{
    api::{Client, Request},
    model::{text::*, *},
    pane::Label,
    system::environment,
};

pub fn plan(client: &Client, out: Output, text: String, accept: bool) -> Result<ExitCode> {
    let request = Request::Plan { text, accept, environment: environment() };
    let Conclusion { answer, drafts } =
        slowly("The orchestrator is planning, and carries on if you leave.", || client.call(request))?;
    let mut tickets = client.call::<Status>(Request::Status)?.tickets;
    tickets.retain(|ticket| drafts.contains(&ticket.id));
    out.print(&serde_json::json!({"answer": answer.as_ref().ok(), "tickets": tickets}), |_| {
        let row = |it: &TicketView| {
            let needs = if it.depends.is_empty() { String::new() } else { format!("after {}", list(&it.depends)) };
            [it.id.to_string(), format!("phase {}", it.phase), it.title.clone(), needs]
        };
        let next = match tickets.iter().any(|ticket| ticket.stage == StageName::Draft) {
            true => "Read them with `swarmdeck inbox`, then run `swarmdeck accept --all`.",
            false if tickets.is_empty() => "It filed no ticket.",
            false => "They are accepted, and run once the project is started.",
        };
        format!(
            "{}\n\n{}{next}",
            answer.as_deref().unwrap_or_default(),
            table(&tickets.iter().map(row).collect::<Vec<_>>())
        )
        .trim_start_matches('\n')
        .into()
    })?;
    answer.map(|_| ExitCode::SUCCESS).map_err(|why| eyre!("the orchestrator failed: {why}"))
}

pub fn open_chat(client: &Client) -> Result<Label> {
    color_eyre::eyre::ensure!(
        std::io::stdin().is_terminal(),
        "this needs a terminal. A script can use `swarmdeck plan`"
    );
    let pane: PaneKey = client.call(Request::Chat { environment: environment() })?;
    super::live_pane(client, &pane.0)
}

pub fn settle_drafts(client: &Client, out: Output, request: Request, done: &str) -> Result<()> {
    out.print(&client.call::<Vec<TicketId>>(request)?, |ids| ids.iter().map(|id| format!("{id} {done}\n")).collect())
}

pub fn search(client: &Client, out: Output, words: &[String]) -> Result<()> {
    let describe = |found: &Passage| {
        let lines: String = head(found.text.trim(), 400)
            .lines()
            .filter(|it| !it.is_empty())
            .map(|line| format!("    {line}\n"))
            .collect();
        format!("{}\n{lines}", found.source)
    };
    out.print(&client.call::<Vec<Passage>>(Request::Search { query: words.join(" "), limit: 8 })?, |found| match &found
        [..]
    {
        [] => "Nothing matches. `context` in .swarm/config.toml names the notes.".into(),
        found => found.iter().map(describe).collect::<Vec<_>>().join("\n"),
    })
}

pub fn stats(client: &Client, out: Output) -> Result<()> {
    out.print(&client.call::<Vec<Stats>>(Request::Stats)?, |stats| Stats::table(stats))
}

pub fn digest(client: &Client, out: Output, back: Duration) -> Result<()> {
    let since = jiff::Timestamp::now().checked_sub(back).unwrap_or(jiff::Timestamp::MIN);
    out.print(&client.call::<Digest>(Request::Digest { since: Some(since) })?, Digest::to_string)
}
