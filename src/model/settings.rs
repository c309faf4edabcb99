//! A project's settings, split by when a change takes effect, and the machine's.

use std::{collections::BTreeMap, time::Duration};

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum MergeMode {
    #[default]
    Phase,
    Ticket,
    Auto,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Permissions {
    #[default]
    Sandbox,
    Bypass,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub commands: Commands,
    pub limits: Limits,
}

/// What runs and where its work goes. A change waits for the next `start`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Commands {
    pub base: String,
    pub merge: MergeMode,
    pub agent: Option<String>,
    pub agents: BTreeMap<String, AgentSpec>,
    pub fallback: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub permissions: Permissions,
    pub network: bool,
    pub writable: Vec<String>,
    pub share: Vec<String>,
    pub copy: Vec<String>,
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub on_done: Option<String>,
    pub reviewers: Vec<Reviewer>,
    pub guards: Guards,
    pub context: Vec<String>,
    pub orchestrator: Option<Orchestrator>,
    pub routes: Vec<Route>,
    pub schedules: Vec<Schedule>,
    pub runner: Runner,
    /// The project's own template for a job on the cluster.
    pub job: Option<String>,
    /// How long a node may miss its heartbeats before its tickets go on elsewhere.
    pub node_timeout: Duration,
    pub github: GitHubSettings,
    /// Found at `start`. With one, work reaches the base by pull request.
    pub forge: Option<Forge>,
}

/// Each is a list of paths or globs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guards {
    pub protected: Vec<String>,
    pub screenshots: Vec<String>,
    pub allow_secrets: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GitHubSettings {
    /// None turns GitHub off.
    pub remote: Option<String>,
    pub require_ci: bool,
    pub required_checks: Vec<String>,
    pub merge_method: Option<MergeMethod>,
}

impl Commands {
    /// With GitHub, the base is the remote's branch. The user's own may be behind it, or hold what they have not pushed.
    pub fn reference(&self, target: Target) -> String {
        match (&self.forge, target) {
            (Some(forge), Target::Base) => format!("refs/remotes/{}/{}", forge.remote, self.base),
            _ => format!("refs/heads/{}", self.branch(target)),
        }
    }

    pub fn uses_cluster(&self) -> bool {
        self.routes.iter().filter_map(|route| route.runner).chain([self.runner]).any(|runner| runner != Runner::Local)
    }

    pub fn has_ci(&self) -> bool {
        self.forge.is_some() && self.github.require_ci
    }

    pub fn branch(&self, target: Target) -> &str {
        match target {
            Target::Base => &self.base,
            Target::Integration => INTEGRATION,
        }
    }

    pub fn merge_of(&self, ticket: &Ticket) -> MergeMode {
        ticket.powers.merge.unwrap_or(self.merge)
    }

    /// The commands that must pass before this ticket lands.
    pub fn checks_of<'a>(&'a self, ticket: &'a Ticket) -> impl Iterator<Item = &'a String> {
        self.verify.iter().chain(&ticket.powers.verify)
    }
}

/// A change applies at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub max_agents: u32,
    pub max_attempts: u32,
    pub max_fix_rounds: u32,
    pub stall_after: Duration,
    pub max_runtime: Duration,
    pub check_timeout: Duration,
    /// The first wait after a provider's error that names no time. It doubles from there.
    pub provider_retry: Duration,
    pub park_after: Duration,
    /// In percent of a subscription's window.
    pub max_usage: u32,
    pub budget: Budget,
    pub github_poll: Duration,
    pub ci_timeout: Duration,
    pub radar_every: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_agents: 7,
            max_attempts: 2,
            max_fix_rounds: 3,
            stall_after: Duration::from_mins(15),
            max_runtime: Duration::from_hours(4),
            check_timeout: Duration::from_mins(30),
            provider_retry: Duration::from_mins(1),
            park_after: Duration::from_mins(1),
            max_usage: 95,
            budget: Budget::default(),
            github_poll: Duration::from_secs(30),
            ci_timeout: Duration::from_hours(1),
            radar_every: Duration::from_mins(1),
        }
    }
}

/// The user's own `config.toml`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MachineSettings {
    /// No agent starts while less is free
    #[schemars(with = "String")]
    pub min_free_memory: ByteSize,
    /// No worktree is made while less is free
    #[schemars(with = "String")]
    pub min_free_disk: ByteSize,
    /// A limit over all projects
    pub max_agents: Option<u32>,
    /// `setup` and `verify` runs at once, over all projects
    pub max_checks: u32,
    /// History for each pane
    pub history_lines: usize,
    /// See [The control room](control-room.md)
    pub theme: String,
    /// `true` draws with no character outside ASCII
    pub ascii: bool,
    /// A key or a list of keys, by the name of an action
    pub keys: BTreeMap<String, Keys>,
    /// Messages that the control room offers to send.
    pub messages: Vec<StandingMessage>,
    /// See [Alerts and Telegram](alerts.md).
    pub alerts: Alerts,
    /// By model, in dollars for a million tokens.
    pub prices: BTreeMap<String, Price>,
    /// By the host in a remote's URL: see [Access](github.md#access).
    pub github: BTreeMap<String, GitHubHost>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GitHubHost {
    /// The address of its REST API
    pub api: Option<String>,
    /// It lets a daemon that the system starts carry on
    pub token: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a key or a list of keys is needed here")]
pub enum Keys {
    One(String),
    Several(Vec<String>),
}

impl Keys {
    pub fn list(&self) -> Vec<String> {
        match self {
            Self::One(key) => vec![key.clone()],
            Self::Several(keys) => keys.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StandingMessage {
    /// The key that chooses it
    pub key: Option<String>,
    /// What the menu shows
    pub name: String,
    /// What is sent
    pub text: String,
}

/// It is never printed, and never stored.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("…")
    }
}

impl Default for MachineSettings {
    fn default() -> Self {
        Self {
            min_free_memory: ByteSize::gib(1),
            max_agents: None,
            max_checks: 3,
            min_free_disk: ByteSize::gib(1),
            prices: BTreeMap::new(),
            history_lines: 10_000,
            theme: "default".into(),
            github: BTreeMap::new(),
            alerts: Alerts::default(),
            ascii: false,
            keys: BTreeMap::new(),
            messages: Vec::new(),
        }
    }
}
