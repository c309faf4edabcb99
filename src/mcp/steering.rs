//! The tools that `--read-only` leaves out.

use rmcp::{handler::server::wrapper::Parameters, model::CallToolResult, schemars::JsonSchema, tool, tool_router};
use serde::Deserialize;

use super::{OfTicket, Server};
use crate::{
    api::{Patch, Request},
    model::Answer,
};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Drafts {
    project: Option<String>,
    /// Each needs a prompt. Give an id to any that another depends on.
    tickets: Vec<Patch>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Edit {
    project: Option<String>,
    /// Its id, and the fields to change.
    ticket: Patch,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Redirect {
    project: Option<String>,
    id: String,
    text: String,
    /// End the agent's turn first.
    interrupt: Option<bool>,
}

#[tool_router(router = steering, vis = "pub(super)")]
impl Server {
    /// Files tickets as drafts, which run once the user accepts them. If the graph is not sound, none is filed, and the error says what to mend.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = false,
        open_world_hint = false
    ))]
    async fn draft_tickets(&self, Parameters(Drafts { project, tickets }): Parameters<Drafts>) -> CallToolResult {
        self.ask(project, Request::Draft(tickets)).await
    }

    /// Changes a ticket that has not finished. One in flight gets the change at its next attempt.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn edit_ticket(&self, Parameters(Edit { project, ticket }): Parameters<Edit>) -> CallToolResult {
        self.ask(project, Request::Edit(Box::new(ticket))).await
    }

    /// Sends a ticket's agent a message, or answers its question. Returns submitted, queued or unconfirmed; never send one twice.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = false,
        open_world_hint = false
    ))]
    async fn redirect(
        &self,
        Parameters(Redirect { project, id, text, interrupt }): Parameters<Redirect>,
    ) -> CallToolResult {
        self.ask(project, Request::Send { ticket: id, text, now: interrupt.unwrap_or(false) }).await
    }

    /// Gives a halted or stopped ticket a fresh attempt in its worktree. That spends money.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = false,
        open_world_hint = false
    ))]
    async fn retry(&self, Parameters(OfTicket { project, id }): Parameters<OfTicket>) -> CallToolResult {
        self.ask(project, Request::Answer { subject: Some(id), answer: Answer::Retry }).await
    }

    /// Ends a ticket's agent. Its work is saved.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn stop(&self, Parameters(OfTicket { project, id }): Parameters<OfTicket>) -> CallToolResult {
        self.ask(project, Request::Answer { subject: Some(id), answer: Answer::Stop }).await
    }
}
