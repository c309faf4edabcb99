//! `.swarm/config.toml`, and the user's own `config.toml`.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use bytesize::ByteSize;
use color_eyre::Result;
use serde::Deserialize;

use super::{orchestra::*, reviewers::Reviewers, values::*};
use crate::{
    model::*,
    system::{Home, files, toml},
};

const MAX_FILE: ByteSize = ByteSize::mib(1);
const NODE_TIMEOUT: std::time::Duration = std::time::Duration::from_mins(2);

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<String>,
    pub base: Option<String>,
    merge: Option<AnyCase<MergeMode>>,
    permissions: Option<AnyCase<Permissions>>,
    network: bool,
    writable: Vec<String>,
    share: Vec<InsidePath>,
    fallback: Option<String>,
    model: Option<String>,
    effort: Option<String>,
    provider_retry: Option<Span>,
    park_after: Option<Span>,
    max_usage: Option<Count<1>>,
    budget: Budget,
    agent: Option<String>,
    copy: Vec<InsidePath>,
    setup: Option<String>,
    verify: Option<String>,
    max_agents: Option<Count<1>>,
    max_attempts: Option<Count<1>>,
    max_fix_rounds: Option<Count<0>>,
    stall_after: Option<Span>,
    max_runtime: Option<Span>,
    check_timeout: Option<Span>,
    agents: BTreeMap<String, AgentSpec>,
    context: Vec<String>,
    orchestrator: Option<OrchestratorTable>,
    routes: Vec<RouteTable>,
    schedules: Schedules,
    on_done: Option<String>,
    reviewers: Reviewers,
    protected: Globs,
    screenshots: Globs,
    allow_secrets: Globs,
    runner: Option<AnyCase<Runner>>,
    node_timeout: Option<Span>,
    #[serde(skip)]
    job: Option<String>,
    github: Option<bool>,
    remote: Option<String>,
    require_ci: Option<bool>,
    required_checks: Vec<String>,
    merge_method: Option<AnyCase<MergeMethod>>,
    github_poll: Option<Span>,
    ci_timeout: Option<Span>,
    radar_every: Option<Span>,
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
            merge: self.merge.map(|merge| merge.0).unwrap_or_default(),
            agent: self.agent,
            agents: self.agents,
            fallback: unless_blank(self.fallback),
            model: unless_blank(self.model),
            effort: unless_blank(self.effort),
            permissions: self.permissions.map(|permissions| permissions.0).unwrap_or_default(),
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
            runner: self.runner.map(|runner| runner.0).unwrap_or_default(),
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
