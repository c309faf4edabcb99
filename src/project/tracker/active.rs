//! `active-tasks.json`, the registry of tmux-and-cron scripts: a list, `{"tasks": […]}`, or one task by itself.

use std::path::Path;

use color_eyre::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{
    foreign::{Foreign, Name, Progress},
    import::{Source, parse_at},
};

#[derive(Deserialize)]
struct Registry {
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: Name,
    title: Option<String>,
    description: Option<String>,
    prompt: Option<String>,
    status: Option<String>,
    agent: Option<String>,
    model: Option<String>,
    branch: Option<String>,
    #[serde(default)]
    started_at: Value,
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

/// Milliseconds, seconds or text. As seconds, a time in milliseconds would lie thousands of years ahead.
fn time(value: &Value) -> Option<Timestamp> {
    match value.as_f64().map(|count| count as i64).or_else(|| value.as_str()?.parse().ok()) {
        Some(count @ 100_000_000_000..) => Timestamp::from_millisecond(count).ok(),
        Some(count) => Timestamp::from_second(count).ok(),
        None => value.as_str()?.parse().ok(),
    }
}

pub fn read(path: &Path, text: &str, top: &Value) -> Result<Source> {
    let tasks: Vec<Task> = match top {
        Value::Array(_) => parse_at(path, 0, text)?,
        _ if top["tasks"].is_array() => parse_at::<Registry>(path, 0, text)?.tasks,
        _ => vec![parse_at(path, 0, text)?],
    };
    let fields: std::collections::BTreeSet<_> = tasks.iter().flat_map(|task| task.rest.keys().cloned()).collect();
    color_eyre::eyre::ensure!(
        !fields.contains("dependencies"),
        "{}: a list of tasks has no `dependencies`, so they would be lost. For beads, import the lines that `bd export` writes",
        path.display()
    );
    let task = |task: Task| Foreign {
        id: task.id.0,
        title: task
            .title
            .clone()
            .or(task.description.as_deref().map(|it| crate::model::text::headline(it).into()))
            .unwrap_or_default(),
        prompt: task.prompt.or(task.description).or(task.title).unwrap_or_default(),
        progress: Progress::of(task.status.as_deref()),
        agent: task.agent.map(|agent| agent.trim().to_lowercase().trim_end_matches("-code").into()),
        model: task.model,
        branch: task.branch,
        started: time(&task.started_at),
        ..Foreign::default()
    };
    Source::of_foreign(path, tasks.into_iter().map(task).collect(), [("the fields", fields.into_iter().collect())])
}
