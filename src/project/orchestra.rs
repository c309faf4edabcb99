//! `[orchestrator]`, `[[routes]]` and `[[schedules]]` in the config.

use std::{collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{AnyCase, Globs, Span, one_or_many, unless_blank};
use crate::model::*;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OrchestratorTable {
    /// Codex, Claude Code, Gemini or your own
    agent: Option<String>,
    /// The next is tried when one fails
    #[serde(alias = "model", deserialize_with = "one_or_many")]
    models: Vec<String>,
    /// Names of variables that it gets, and no worker or check does
    env: Vec<String>,
    /// More servers for it, each as `NAME.command = […]` or `NAME.url = "…"`
    mcp: BTreeMap<String, McpServer>,
    /// With `true`, what it files runs without waiting for you
    accept_drafts: bool,
    /// The longest run, 20 minutes by default
    timeout: Option<Span>,
}

impl From<OrchestratorTable> for Orchestrator {
    fn from(OrchestratorTable { agent, models, env, mcp, accept_drafts, timeout }: OrchestratorTable) -> Self {
        let timeout = timeout.map_or(Self::default().timeout, |span| span.0);
        Self { agent: unless_blank(agent), models, env, mcp, accept_drafts, timeout }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RouteTable {
    /// It fits a ticket of any of these kinds
    #[serde(deserialize_with = "one_or_many")]
    kind: Vec<String>,
    /// And one of the ticket's `owns` must lie under one of these
    paths: Globs,
    /// Who builds it
    agent: Option<String>,
    /// That agent's model
    model: Option<String>,
    /// That agent's effort
    effort: Option<String>,
    /// An agent that draws an HTML page first, which goes into the builder's prompt
    design: Option<String>,
    /// `"local"`, `"nomad"` or `"overflow"`
    runner: Option<AnyCase<Runner>>,
}

impl From<RouteTable> for Route {
    fn from(table: RouteTable) -> Self {
        let [agent, model, effort, design] = [table.agent, table.model, table.effort, table.design].map(unless_blank);
        Self {
            kinds: table.kind,
            paths: table.paths.0,
            agent,
            model,
            effort,
            runner: table.runner.map(|runner| runner.0),
            design,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScheduleTable {
    /// The default is the prompt's first line
    name: Option<String>,
    /// A cron line, in local time
    cron: Option<String>,
    /// A time span
    every: Option<Span>,
    /// What the orchestrator is asked
    prompt: String,
    /// With `true`, what it files runs without waiting for you
    #[serde(default)]
    accept: bool,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "ScheduleTable")]
struct OneSchedule(Schedule);

impl TryFrom<ScheduleTable> for OneSchedule {
    type Error = String;

    fn try_from(ScheduleTable { name, cron, every, prompt, accept }: ScheduleTable) -> Result<Self, String> {
        let when = match (cron, every) {
            (Some(line), None) => Recurrence::Cron(line.trim().into()),
            (None, Some(Span(span))) if span >= SHORTEST_INTERVAL => Recurrence::Every(span),
            _ => return Err("a schedule has either `cron` or `every`, of a second at least".into()),
        };
        when.after(jiff::Timestamp::UNIX_EPOCH, &jiff::tz::TimeZone::UTC)?;
        let prompt = unless_blank(Some(prompt)).ok_or("the schedule's `prompt` is empty")?;
        Ok(Self(Schedule {
            name: unless_blank(name).unwrap_or_else(|| text::headline(&prompt).into()),
            when,
            prompt,
            accept,
        }))
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<OneSchedule>")]
#[schemars(!try_from)]
pub(super) struct Schedules(#[schemars(with = "Vec<ScheduleTable>")] pub Vec<Schedule>);

impl TryFrom<Vec<OneSchedule>> for Schedules {
    type Error = String;

    fn try_from(all: Vec<OneSchedule>) -> Result<Self, String> {
        super::values::distinct("schedule", all.iter().map(|one| one.0.name.clone()))?;
        Ok(Self(all.into_iter().map(|one| one.0).collect()))
    }
}
