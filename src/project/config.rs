//! `.swarm/config.toml`, and the user's own `config.toml`. The comments on keys become `docs/configuration.md`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use bytesize::ByteSize;
use color_eyre::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{orchestra::*, reviewers::Reviewers, values::*};
use crate::{
    model::*,
    system::{Home, files, toml},
};

const MAX_FILE: ByteSize = ByteSize::mib(1);
const NODE_TIMEOUT: std::time::Duration = std::time::Duration::from_mins(2);

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The name for `-p`. The default is the folder's
    pub name: Option<String>,
    /// Where approved work goes. The default is the repository's default branch
    pub base: Option<String>,
    /// `"phase"`, `"ticket"` or `"auto"`: see [How work lands](swarm.md)
    merge: Option<AnyCase<MergeMode>>,
    /// Runs in each new worktree, and before `verify`
    setup: Option<String>,
    /// Must pass before work lands
    verify: Option<String>,
    /// Runs once when everything has landed
    on_done: Option<String>,
    /// Files and folders that each worktree needs, such as `".env"`. They are never committed
    copy: Vec<InsidePath>,
    /// Globs of ignored folders, such as `"**/node_modules"`, that each worktree gets a clone of
    share: Vec<InsidePath>,
    /// See [Agents](agents.md). The default is the first preset that is installed, or else your only `[agents.NAME]`
    agent: Option<String>,
    /// The agent that takes over while a ticket's own is limited or signed out
    fallback: Option<String>,
    /// The default agent's model
    model: Option<String>,
    /// The default agent's effort
    effort: Option<String>,
    /// `"sandbox"` or `"bypass"`: see [Sandboxes](security.md#sandboxes)
    permissions: Option<AnyCase<Permissions>>,
    /// `true` opens the network to sandboxed agents. Checks always have it
    network: bool,
    /// More folders that a confined `setup` or `verify` may write to
    writable: Vec<String>,
    /// Agents at work at once
    max_agents: Option<Count<1>>,
    /// Crashes, empty results and stalls before a ticket halts
    max_attempts: Option<Count<1>>,
    /// Red gates that one attempt may answer
    max_fix_rounds: Option<Count<0>>,
    /// Time with no progress that counts as a stall
    stall_after: Option<Span>,
    /// The longest stretch of work
    max_runtime: Option<Span>,
    /// The longest `setup`, `verify` or git hook
    check_timeout: Option<Span>,
    /// Time between trial merges of the work in flight
    radar_every: Option<Span>,
    /// The first wait after a provider's error that names no time
    provider_retry: Option<Span>,
    /// An agent that has waited this long is [closed until it is needed](unattended.md#memory)
    park_after: Option<Span>,
    /// No agent starts past this percentage of a subscription's window
    max_usage: Option<Count<1>>,
    /// More paths whose change waits for you: see [Guards](reviews.md#guards)
    protected: Globs,
    /// Paths whose change needs a screenshot
    screenshots: Globs,
    /// Paths that may hold what looks like a secret
    allow_secrets: Globs,
    /// The [notes](orchestrator.md#context) that the orchestrator may read
    context: Vec<String>,
    /// `false` keeps all work local, even with a remote on [GitHub](github.md)
    github: Option<bool>,
    /// The remote that pull requests go to
    remote: Option<String>,
    /// Whether a job must pass. `init` writes `false` where it finds no CI. A failed job counts either way
    require_ci: Option<bool>,
    /// Names that must report, besides those in the branch rules
    required_checks: Vec<String>,
    /// After this, CI that has not finished goes to you. CI that has not begun does after ten minutes
    ci_timeout: Option<Span>,
    /// `"merge"`, `"squash"` or `"rebase"`. The default is the first that is allowed
    merge_method: Option<AnyCase<MergeMethod>>,
    /// Time between looks at GitHub
    github_poll: Option<Span>,
    /// `"local"`, `"nomad"` or `"overflow"`: see [A cluster](cluster.md#a-cluster)
    runner: Option<AnyCase<Runner>>,
    /// How long a node may be silent before its tickets go on elsewhere
    node_timeout: Option<Span>,
    /// See [Spend](unattended.md#spend). An amount is written as `"$50"` or `"2M tokens"`.
    budget: Budget,
    /// See [Reviewers](reviews.md#reviewers). Each has one of `agent`, `bot` and `person`.
    reviewers: Reviewers,
    /// See [The orchestrator](orchestrator.md).
    orchestrator: Option<OrchestratorTable>,
    /// See [Routes](orchestrator.md#routes).
    routes: Vec<RouteTable>,
    /// See [Schedules](orchestrator.md#schedules). Each has either `cron` or `every`.
    schedules: Schedules,
    /// See [Your own agent](agents.md#your-own-agent). A table with a preset's name replaces that preset whole.
    agents: BTreeMap<String, AgentSpec>,
    /// The text of `job.hcl`.
    #[serde(skip)]
    job: Option<String>,
}

impl Config {
    pub const MAX_COUNT: u32 = 256;

    pub fn path(root: &Path) -> PathBuf {
        super::folder(root).join("config.toml")
    }

    /// None if there is no such file.
    pub fn load(root: &Path) -> Result<Option<Self>> {
        let path = super::folder(root).join("job.hcl");
        let job = path.exists().then(|| files::read_text(&path, MAX_FILE)).transpose()?;
        Ok(load(&Self::path(root))?.map(|config| Self { job, ..config }))
    }

    pub fn settings(self, default_base: impl FnOnce() -> String) -> Settings {
        let usual = Limits::default();
        let limits = Limits {
            provider_retry: self.provider_retry.map_or(usual.provider_retry, |span| span.0),
            park_after: self.park_after.map_or(usual.park_after, |span| span.0),
            max_usage: self.max_usage.map_or(usual.max_usage, |count| count.0),
            budget: self.budget,
            github_poll: self.github_poll.map_or(usual.github_poll, |span| span.0),
            ci_timeout: self.ci_timeout.map_or(usual.ci_timeout, |span| span.0),
            radar_every: self.radar_every.map_or(usual.radar_every, |span| span.0),
            max_agents: self.max_agents.map_or(usual.max_agents, |count| count.0),
            max_attempts: self.max_attempts.map_or(usual.max_attempts, |count| count.0),
            max_fix_rounds: self.max_fix_rounds.map_or(usual.max_fix_rounds, |count| count.0),
            stall_after: self.stall_after.map_or(usual.stall_after, |span| span.0),
            max_runtime: self.max_runtime.map_or(usual.max_runtime, |span| span.0),
            check_timeout: self.check_timeout.map_or(usual.check_timeout, |span| span.0),
        };
        let commands = Commands {
            base: self.base.unwrap_or_else(default_base),
            merge: self.merge.map_or_default(|merge| merge.0),
            agent: self.agent,
            agents: self.agents,
            fallback: unless_blank(self.fallback),
            model: unless_blank(self.model),
            effort: unless_blank(self.effort),
            permissions: self.permissions.map_or_default(|permissions| permissions.0),
            network: self.network,
            writable: self.writable,
            share: self.share.into_iter().map(|path| path.0).collect(),
            copy: self.copy.into_iter().map(|path| path.0).collect(),
            setup: unless_blank(self.setup),
            verify: unless_blank(self.verify),
            on_done: unless_blank(self.on_done),
            reviewers: self.reviewers.0,
            guards: Guards {
                protected: self.protected.0,
                screenshots: self.screenshots.0,
                allow_secrets: self.allow_secrets.0,
            },
            github: GitHubSettings {
                remote: self.github.unwrap_or(true).then(|| unless_blank(self.remote).unwrap_or("origin".into())),
                require_ci: self.require_ci.unwrap_or(true),
                required_checks: self.required_checks,
                merge_method: self.merge_method.map(|method| method.0),
            },
            forge: None,
            runner: self.runner.map_or_default(|runner| runner.0),
            job: self.job,
            node_timeout: self.node_timeout.map_or(NODE_TIMEOUT, |span| span.0),
            context: self.context,
            orchestrator: self.orchestrator.map(Into::into),
            routes: self.routes.into_iter().map(Into::into).collect(),
            schedules: self.schedules.0,
        };
        Settings { commands, limits }
    }

    /// Sets the keys that the file does not have yet, and keeps the rest as it is.
    pub fn fill_in(root: &Path, keys: Vec<(&str, toml_edit::Value)>) -> Result<()> {
        let path = Self::path(root);
        let text = if path.exists() { files::read_text(&path, MAX_FILE)? } else { String::new() };
        let mut document: toml_edit::DocumentMut = text.parse()?;
        let before = document.len();
        for (key, value) in keys {
            if !document.iter().any(|(present, _)| present.eq_ignore_ascii_case(key)) {
                document[key] = value.into();
            }
        }
        if document.len() > before {
            files::write_whole(&path.canonicalize().unwrap_or(path), document.to_string().as_bytes(), true)?;
        }
        Ok(())
    }
}

pub fn machine_settings(home: &Home) -> Result<MachineSettings> {
    Ok(load(&home.config().join("config.toml"))?.unwrap_or_default())
}

fn load<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    path.exists().then(|| toml::parse(path, &files::read_text(path, MAX_FILE)?)).transpose()
}
