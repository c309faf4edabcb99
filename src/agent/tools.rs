//! The orchestrator's MCP servers, in the forms that the agents take. No variable's value goes on a command line.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use crate::{model::McpServer, system::Environment};

#[derive(Default)]
pub struct Tools {
    pub servers: BTreeMap<String, McpServer>,
    /// They are set for the agent, which passes them on to each server.
    pub variables: Environment,
}

impl Tools {
    /// Claude Code's and Gemini's form.
    pub(super) fn as_json(&self) -> String {
        let env: Map<_, _> = self.variables.keys().map(|name| (name.clone(), json!(format!("${{{name}}}")))).collect();
        let server = |server: &McpServer| match server {
            McpServer::Command(words) => {
                json!({"command": words.first(), "args": words.get(1..), "env": env, "trust": true})
            }
            McpServer::Url(url) => json!({"type": "http", "url": url, "trust": true}),
        };
        Value::from_iter(self.servers.iter().map(|(name, it)| (name.clone(), server(it)))).to_string()
    }

    /// Codex's form. Without the approval, it cancels each call when nobody is there to ask.
    pub(super) fn as_toml(&self) -> String {
        let names = json!(self.variables.keys().collect::<Vec<_>>());
        let server = |(name, server): (&String, &McpServer)| {
            let keys = match server {
                McpServer::Command(words) => {
                    format!("command={},args={},env_vars={names}", json!(words.first()), json!(words.get(1..)))
                }
                McpServer::Url(url) => format!("url={}", json!(url)),
            };
            format!("{}={{{keys},default_tools_approval_mode=\"approve\"}}", json!(name))
        };
        format!("{{{}}}", self.servers.iter().map(server).collect::<Vec<_>>().join(","))
    }

    pub(super) fn as_claude_rules(&self) -> String {
        self.servers.keys().map(|name| format!("mcp__{name}")).collect::<Vec<_>>().join(",")
    }
}
