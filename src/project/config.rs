//! `.swarm/config.toml`, and the user's own `config.toml`.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use bytesize::ByteSize;
use color_eyre::Result;
use serde::Deserialize;

use crate::{
    model::*,
    system::{Home, files, toml},
};

const MAX_FILE: ByteSize = ByteSize::mib(1);
const MAX_DURATION: Duration = Duration::from_hours(24 * 365);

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
}

impl Config {
    pub const MAX_COUNT: u32 = 256;

    pub fn path(root: &Path) -> PathBuf {
        super::folder(root).join("config.toml")
    }

    /// None if there is no such file.
    pub fn load(root: &Path) -> Result<Option<Self>> {
        load(&Self::path(root))
    }

    pub fn settings(self, default_base: impl FnOnce() -> String) -> Settings {
        let usual = Limits::default();
        let limits = Limits {
            provider_retry: self.provider_retry.map_or(usual.provider_retry, |span| span.0),
            park_after: self.park_after.map_or(usual.park_after, |span| span.0),
            max_usage: self.max_usage.map_or(usual.max_usage, |count| count.0),
            budget: self.budget,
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
        };
        Settings { commands, limits }
    }

    /// Sets the keys that the file does not have yet, and keeps the rest as it is. Returns whether it changed.
    pub fn fill_in(root: &Path, keys: Vec<(&str, toml_edit::Value)>) -> Result<bool> {
        let path = Self::path(root);
        let text = if path.exists() { files::read_text(&path, MAX_FILE)? } else { String::new() };
        let mut document: toml_edit::DocumentMut = text.parse()?;
        let before = document.len();
        for (key, value) in keys {
            if !document.iter().any(|(present, _)| present.eq_ignore_ascii_case(key)) {
                document[key] = value.into();
            }
        }
        let changed = document.len() > before;
        if changed {
            files::write_whole(&path.canonicalize().unwrap_or(path), document.to_string().as_bytes(), true)?;
        }
        Ok(changed)
    }
}

pub fn machine_settings(home: &Home) -> Result<MachineSettings> {
    Ok(load(&home.config().join("config.toml"))?.unwrap_or_default())
}

fn load<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    path.exists().then(|| toml::parse(path, &files::read_text(path, MAX_FILE)?)).transpose()
}

/// A blank command would always pass, and so count as a check while being none.
pub(super) fn unless_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

#[derive(Debug, Deserialize, serde::Serialize)]
#[serde(try_from = "String", bound(deserialize = "T: clap::ValueEnum"))]
pub(super) struct AnyCase<T>(pub T);

impl<T: clap::ValueEnum> TryFrom<String> for AnyCase<T> {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let words =
            T::value_variants().iter().filter_map(T::to_possible_value).map(|value| format!("{:?}", value.get_name()));
        T::from_str(word.trim(), true).map(Self).map_err(|_| format!("{word:?} is none of {}", text::list(words)))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "i64")]
struct Count<const LEAST: u32>(u32);

impl<const LEAST: u32> TryFrom<i64> for Count<LEAST> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let count = u32::try_from(number).ok().filter(|count| (LEAST..=Config::MAX_COUNT).contains(count));
        count.map(Self).ok_or_else(|| format!("{number} is not between {LEAST} and {}", Config::MAX_COUNT))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Span(Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let span = humantime::parse_duration(&text.to_lowercase())
            .ok()
            .filter(|span| !span.is_zero() && *span <= MAX_DURATION);
        span.map(Self)
            .ok_or_else(|| format!("{text:?} is no time span such as \"90s\", \"15m\" or \"4h\", of a year at most"))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct InsidePath(String);

impl TryFrom<String> for InsidePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path: PathBuf = Path::new(&text).components().filter(|part| *part != Component::CurDir).collect();
        let inside =
            path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")));
        match inside && path != Path::new("") {
            true => Ok(Self(path.to_string_lossy().into_owned())),
            false => Err(format!("{text:?} is not a path inside the repository, such as \".env\"")),
        }
    }
}
