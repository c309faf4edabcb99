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
        let names: Vec<_> = self.variables.keys().cloned().collect();
        let server = |(name, server): (&String, &McpServer)| {
            let mut keys = match server.clone() {
                McpServer::Command(words) => {
                    let mut words = words.into_iter();
                    let (command, args, names) =
                        (words.next().unwrap_or_default(), Vec::from_iter(words), names.clone());
                    toml::toml! { command = command args = args env_vars = names }
                }
                McpServer::Url(url) => toml::toml! { url = url },
            };
            keys.insert("default_tools_approval_mode".into(), "approve".into());
            (name.clone(), keys.into())
        };
        toml::Value::Table(self.servers.iter().map(server).collect()).to_string()
    }

    pub(super) fn as_claude_rules(&self) -> String {
        self.servers.keys().map(|name| format!("mcp__{name}")).collect::<Vec<_>>().join(",")
    }
}
