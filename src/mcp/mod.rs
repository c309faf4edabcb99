//! The MCP server, on standard input and output. Each tool is one of the daemon's requests, made with fewer powers.

mod deciding;
mod reading;
mod steering;

use color_eyre::Result;
use rmcp::{
    ServerHandler, ServiceExt,
    handler::server::tool::ToolRouter,
    model::{CallToolResult, ContentBlock, Implementation, ServerCapabilities, ServerConfig},
    schemars::JsonSchema,
    tool_handler,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{Client, DaemonInfo, Request, Selector},
    model::{Restraint, text::*},
};

/// A model's window is the limit, and not the wire.
const MAX_REPLY_BYTES: usize = 60_000;
pub const SKILL: &str = include_str!("../../skills/swarmdeck/SKILL.md");

#[derive(Clone)]
struct Server {
    client: Client,
    tool_router: ToolRouter<Self>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OfProject {
    /// Needed only if there are several projects.
    project: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OfTicket {
    /// Needed only if there are several projects.
    project: Option<String>,
    /// The ticket's id.
    id: String,
}

pub fn serve(client: Client, restraint: Restraint) -> Result<()> {
    let mut tool_router = Server::reading();
    if restraint != Restraint::ReadOnly {
        tool_router += Server::steering();
    }
    if restraint == Restraint::Delegate {
        tool_router += Server::deciding();
    }
    let server = Server { client: client.restrained(restraint), tool_router };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended =
        runtime.block_on(async { Ok(server.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?) });
    // A `wait` may still be under way for a client that has gone.
    runtime.shutdown_background();
    ended
}

impl Server {
    /// A failure is a result, so that the model reads it and can mend its call.
    async fn with(
        &self,
        project: Option<String>,
        work: impl FnOnce(&Client) -> Result<Value> + Send + 'static,
    ) -> CallToolResult {
        let client = self.client.clone();
        let done = tokio::task::spawn_blocking(move || work(&select(&client, project)?)).await;
        let as_content = |text: &str| {
            let cut = if text.len() > MAX_REPLY_BYTES { "\n[The rest is left out. Ask for less.]" } else { "" };
            vec![ContentBlock::text(printable(head(text, MAX_REPLY_BYTES)) + cut)]
        };
        match done.map_err(Into::into).and_then(|result| result) {
            Ok(Value::String(text)) => CallToolResult::success(as_content(&text)),
            // Gemini takes JSON text for structured content, which must be an object.
            Ok(Value::Array(items)) => {
                CallToolResult::success(as_content(&serde_json::json!({"items": items}).to_string()))
            }
            Ok(value) => CallToolResult::success(as_content(&value.to_string())),
            Err(error) => CallToolResult::error(as_content(&format!("{error:#}"))),
        }
    }

    async fn ask(&self, project: Option<String>, request: Request) -> CallToolResult {
        self.with(project, |client| client.call(request)).await
    }
}

/// A client such as OpenClaw starts its servers in a folder of its own, and then the only project is meant.
fn select(client: &Client, project: Option<String>) -> Result<Client> {
    let outside = matches!(client.project(), Selector::Around(folder) if !folder.ancestors().any(|it| it.join(".swarm").exists() || it.join(".git").is_file()));
    match project {
        Some(name) => Ok(client.for_project(Selector::Named(name))),
        None if outside => match &client.call::<DaemonInfo>(Request::Info)?.projects[..] {
            [only] => Ok(client.for_project(Selector::Around(only.root.clone()))),
            [] => color_eyre::eyre::bail!("there is no project yet. The user runs `swarmdeck init` in a repository"),
            several => color_eyre::eyre::bail!("set `project` to one of: {}", list(several.iter().map(|it| &it.name))),
        },
        None => Ok(client.clone()),
    }
}

#[tool_handler(router = self.tool_router)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("swarmdeck", env!("CARGO_PKG_VERSION")))
            .with_instructions(SKILL.rsplit("---\n").next().unwrap_or_default())
    }
}
