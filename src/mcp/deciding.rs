//! The tools that only `--allow-approve` adds.

use rmcp::{handler::server::wrapper::Parameters, model::CallToolResult, schemars::JsonSchema, tool, tool_router};
use serde::Deserialize;

use super::Server;
use crate::{api::Request, model::Answer};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Accept {
    project: Option<String>,
    #[schemars(length(min = 1))]
    ids: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Approve {
    project: Option<String>,
    /// The decision's id in the inbox: a ticket's, or one such as `phase 3`.
    id: String,
    /// The decision's commit, if it has one. Newer work is then not approved unseen.
    commit: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reject {
    project: Option<String>,
    id: String,
    /// What should change.
    text: String,
}

#[tool_router(router = deciding, vis = "pub(super)")]
impl Server {
    /// Lets drafts run. Call it only on the user's word.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn accept_drafts(&self, Parameters(Accept { project, ids }): Parameters<Accept>) -> CallToolResult {
        self.ask(project, Request::Accept { ids }).await
    }

    /// Merges a ticket or a phase that is ready. Call it only on the user's word.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = true,
        idempotent_hint = true,
        open_world_hint = true
    ))]
    async fn approve(&self, Parameters(Approve { project, id, commit }): Parameters<Approve>) -> CallToolResult {
        self.ask(project, Request::Answer { subject: Some(id), answer: Answer::Approve { commit } }).await
    }

    /// Sends a ticket that is ready back to its agent, or files a fix in a phase that is.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = false,
        open_world_hint = false
    ))]
    async fn reject(&self, Parameters(Reject { project, id, text }): Parameters<Reject>) -> CallToolResult {
        self.ask(project, Request::Answer { subject: Some(id), answer: Answer::Reject(text) }).await
    }
}
