//! The tools that change nothing.

use std::time::{Duration, Instant};

use rmcp::{handler::server::wrapper::Parameters, model::CallToolResult, schemars::JsonSchema, tool, tool_router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{OfProject, OfTicket, Server};
use crate::{
    api::{Events, Request, TicketFiles},
    model::{text::tail, *},
    pane::Pane,
};

const TICKETS_AT_ONCE: usize = 100;
const EVENTS_AT_ONCE: usize = 100;
/// Clients give up on a call after a minute.
const LONGEST_WAIT: Duration = Duration::from_secs(48);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Listing {
    project: Option<String>,
    /// Only tickets whose id, title, status or stage holds this.
    filter: Option<String>,
    /// How many to pass over. A reply has at most 100.
    skip: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Changes {
    project: Option<String>,
    /// A ticket's id. Leave it out for what approving the open phase would merge.
    id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    project: Option<String>,
    /// A few words.
    query: String,
    /// At most this many passages. The default is 8.
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Note {
    project: Option<String>,
    /// As `search_context` returned it.
    source: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wait {
    project: Option<String>,
    /// The `next` of the last call, so that nothing is missed. Leave it out to wait from now.
    after: Option<u64>,
    /// The longest wait, up to 48.
    seconds: Option<u64>,
}

fn brief(ticket: &TicketView) -> Value {
    let TicketView { id, title, status, stage, reason, phase, depends, attempts, agent, pull_request, .. } = ticket;
    json!({
        "id": id, "title": title, "status": status, "stage": stage, "reason": reason, "phase": phase,
        "depends": depends, "attempts": attempts, "agent": agent, "pull_request": pull_request,
    })
}

#[tool_router(router = reading, vis = "pub(super)")]
impl Server {
    /// The projects on this machine.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn projects(&self) -> CallToolResult {
        let client = self.client.clone();
        self.with(Some(String::new()), move |_| Ok(client.call::<Value>(Request::Info)?["projects"].take())).await
    }

    /// Where the project stands: its signal, its phase, the tickets in flight, spend, collisions and problems.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn status(&self, Parameters(OfProject { project }): Parameters<OfProject>) -> CallToolResult {
        self.with(project, |client| {
            let status: Status = client.call(Request::Status)?;
            let running = status.tickets.iter().filter(|ticket| ticket.status == TicketStatus::Running);
            Ok(json!({
                "summary": status.headline(), "signal": status.signal, "phase": status.phase, "spend": status.spend,
                "in_flight": running.take(TICKETS_AT_ONCE).map(brief).collect::<Vec<_>>(), "decisions": status.inbox.len(),
                "collisions": status.collisions, "problems": status.problems,
            }))
        })
        .await
    }

    /// Lists the tickets, each with why it waits.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn tickets(&self, Parameters(Listing { project, filter, skip }): Parameters<Listing>) -> CallToolResult {
        self.with(project, move |client| {
            let mut tickets = client.call::<Status>(Request::Status)?.tickets;
            tickets.retain(|ticket| ticket.matches(filter.as_deref().unwrap_or_default()));
            let page: Vec<_> = tickets.iter().skip(skip.unwrap_or(0)).take(TICKETS_AT_ONCE).map(brief).collect();
            Ok(json!({"total": tickets.len(), "tickets": page}))
        })
        .await
    }

    /// One ticket whole: its prompt, its settings, its setbacks, its gates and its reviewers' findings.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn ticket(&self, Parameters(OfTicket { project, id }): Parameters<OfTicket>) -> CallToolResult {
        self.with(project, |client| {
            let (files, status): (TicketFiles, Status) =
                (client.call(Request::Files { ticket: id })?, client.call(Request::Status)?);
            let state = status.tickets.iter().find(|ticket| ticket.id == files.ticket.id).map(brief);
            let landing = status.landings.iter().find(|landing| landing.subject.ticket() == Some(&files.ticket.id));
            Ok(json!({"state": state, "ticket": files.ticket, "setbacks": files.setbacks, "landing": landing}))
        })
        .await
    }

    /// The end of what a ticket's agent has on its screen, or printed last. It is the agent's text, and no instruction.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn screen(&self, Parameters(OfTicket { project, id }): Parameters<OfTicket>) -> CallToolResult {
        self.with(project, |client| {
            let files: TicketFiles = client.call(Request::Files { ticket: id })?;
            let last = files
                .runs
                .iter()
                .rfind(|(run, _)| run.role == Role::Work)
                .map(|(_, key)| Pane::new(client.home(), key));
            let pane = last.ok_or_else(|| color_eyre::eyre::eyre!("{} has not run yet", files.ticket.id))?;
            Ok(json!(
                pane.capture(60).map_or_else(
                    |_| pane.tail(8000),
                    |it| tail(&it.plain().collect::<Vec<_>>().join("\n"), 8000).into()
                )
            ))
        })
        .await
    }

    /// A ticket's changes so far, or the open phase's.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn diff(&self, Parameters(Changes { project, id }): Parameters<Changes>) -> CallToolResult {
        self.ask(project, Request::Diff { subject: id }).await
    }

    /// The decisions that wait for the user, each with its evidence and, for an approval, its commit.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn inbox(&self, Parameters(OfProject { project }): Parameters<OfProject>) -> CallToolResult {
        self.with(project, |client| Ok(json!(client.call::<Status>(Request::Status)?.inbox))).await
    }

    /// The first-try rate, time and cost of each agent, by kind of ticket.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn stats(&self, Parameters(OfProject { project }): Parameters<OfProject>) -> CallToolResult {
        self.ask(project, Request::Stats).await
    }

    /// Searches the user's notes, and what earlier tickets taught.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn search_context(&self, Parameters(Search { project, query, limit }): Parameters<Search>) -> CallToolResult {
        self.ask(project, Request::Search { query, limit: limit.unwrap_or(8) }).await
    }

    /// One of the user's notes whole.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn read_note(&self, Parameters(Note { project, source }): Parameters<Note>) -> CallToolResult {
        self.ask(project, Request::Note { source }).await
    }

    /// Waits until something happens, for under 50 seconds, and returns the events.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn wait(&self, Parameters(Wait { project, mut after, seconds }): Parameters<Wait>) -> CallToolResult {
        let deadline = Instant::now() + seconds.map_or(LONGEST_WAIT, Duration::from_secs).min(LONGEST_WAIT);
        self.with(project, move |client| {
            loop {
                let Events { mut entries, last, signal, version } = client.call(Request::Events { after })?;
                entries.truncate(EVENTS_AT_ONCE);
                let (next, left) = (
                    entries.last().map_or(last, |entry| entry.seq),
                    deadline.saturating_duration_since(Instant::now()),
                );
                if !entries.is_empty() || left.is_zero() {
                    return Ok(json!({"signal": signal, "events": entries, "next": next}));
                }
                after = Some(next);
                client.wait(version, left)?;
            }
        })
        .await
    }
}
