//! What other tools' tasks have in common, and how one becomes a ticket. Whatever is in doubt arrives as a draft.

use std::{collections::HashMap, path::Path, sync::Arc};

use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};
use serde::Deserialize;

use super::import::Source;
use crate::{
    model::{text::list, *},
    project::values::unless_blank,
};

#[derive(Default)]
pub struct Foreign {
    pub id: String,
    pub title: String,
    pub prompt: String,
    pub depends: Vec<String>,
    pub progress: Progress,
    pub priority: i64,
    pub kind: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub branch: Option<String>,
    pub started: Option<jiff::Timestamp>,
    pub issue: Option<u64>,
    /// Why it must not start before a human has looked.
    pub doubt: Option<String>,
}

#[derive(Clone, Default, PartialEq)]
pub enum Progress {
    #[default]
    Open,
    Later,
    /// Someone else has it, or it is stuck.
    Taken(String),
    Failed,
    Done,
    Dropped,
    Unknown(String),
}

impl Progress {
    pub fn of(status: Option<&str>) -> Self {
        match status.unwrap_or_default().trim().to_lowercase().replace(['_', ' '], "-").as_str() {
            "" | "open" | "pending" | "todo" | "queued" => Self::Open,
            "deferred" | "pinned" => Self::Later,
            word @ ("running" | "in-progress" | "hooked" | "review" | "blocked") => {
                Self::Taken(word.replace("in-", "in "))
            }
            "failed" => Self::Failed,
            "done" | "closed" | "completed" | "merged" => Self::Done,
            "cancelled" | "canceled" => Self::Dropped,
            other => Self::Unknown(other.into()),
        }
    }
}

/// An id, which these tools write as a number or as text.
#[derive(Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Name(pub String);

impl TryFrom<serde_json::Value> for Name {
    type Error = &'static str;

    fn try_from(value: serde_json::Value) -> Result<Self, &'static str> {
        let name = value.as_str().map(|text| text.trim().to_owned()).or(value.as_number().map(ToString::to_string));
        name.map(Self).ok_or("this must be a number or a text")
    }
}

/// A whole number, which a script may have written as `"7"` or `7.0`.
pub fn whole<'de, D: serde::Deserializer<'de>, T: std::str::FromStr>(deserializer: D) -> Result<Option<T>, D::Error> {
    let wrong = |text: &str| serde::de::Error::custom(format!("{text:?} is no whole number that fits here"));
    let parse = |Name(text)| text.trim_suffix(".0").parse().map_err(|_| wrong(&text));
    Option::deserialize(deserializer)?.map(parse).transpose()
}

/// With no text at all, the title is the prompt.
pub fn sections(title: &str, parts: &[(&str, &Option<String>)]) -> String {
    let section = |(heading, text): &(&str, &Option<String>)| {
        let text = unless_blank((*text).clone())?;
        Some(if heading.is_empty() { text.trim().into() } else { format!("### {heading}\n{}", text.trim()) })
    };
    unless_blank(Some(parts.iter().filter_map(section).collect::<Vec<_>>().join("\n\n"))).unwrap_or(title.into())
}

fn ticket_id(name: &str) -> Result<TicketId, BadId> {
    name.parse().or_else(|_| name.replace(|c: char| !c.is_alphanumeric(), "-").trim_matches('-').parse())
}

impl Source {
    /// `left_out` has what could not be carried over, each with whom that concerns.
    pub fn of_foreign<'a>(
        path: &Path,
        tasks: Vec<Foreign>,
        left_out: impl IntoIterator<Item = (&'a str, Vec<String>)>,
    ) -> Result<Self> {
        let mut source = Self { tracker: path.to_owned(), ..Self::default() };
        source.left_out = left_out
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(what, names)| format!("{what}: {}", list(names)))
            .collect();
        let mut ids = HashMap::new();
        for Foreign { id: name, .. } in &tasks {
            let id = ticket_id(name).map_err(|error| eyre!("{}: {error}", path.display()))?;
            ensure!(
                ids.insert(name.to_lowercase(), id).is_none(),
                "{}: {name} stands here twice. Remove one",
                path.display()
            );
        }
        for task in tasks {
            let (id, find) =
                (ids[&task.id.to_lowercase()].clone(), |name: &String| ids.get(&name.to_lowercase()).cloned());
            let missing = list(task.depends.iter().filter(|name| find(name).is_none()));
            let (stage, doubt) = match task.progress.clone() {
                Progress::Open | Progress::Later => (Stage::Todo, task.doubt),
                Progress::Unknown(word) => (Stage::Todo, Some(format!("its status {word:?} is not known"))),
                Progress::Taken(status) => (Stage::Inherited { status }, None),
                Progress::Failed => (Stage::Failed("It had failed in the imported tracker.".into()), None),
                Progress::Done => {
                    (Stage::Done(Landed { sha: None, reach: Reach::Only(Target::Base), unchecked: false }), None)
                }
                Progress::Dropped => (Stage::Skipped, None),
            };
            let doubt = doubt.or((stage == Stage::Todo && !missing.is_empty())
                .then(|| format!("it waits for {missing}, which is not imported")));
            let tidy = |text: &str| text::printable(&text.replace("\r\n", "\n")).trim().to_owned();
            let mut depends: Vec<_> = task.depends.iter().filter_map(find).collect();
            depends.sort();
            depends.dedup();
            source.tickets.push(Arc::new(Ticket {
                title: tidy(&task.title).replace('\n', " "),
                depends,
                priority: task.priority,
                kind: task.kind,
                agent: unless_blank(task.agent),
                model: unless_blank(task.model),
                branch: unless_blank(task.branch),
                draft: doubt.is_some() || task.progress == Progress::Later,
                issue: task.issue,
                ..Ticket::new(id.clone(), tidy(&task.prompt))
            }));
            source.doubts.extend(doubt.map(|doubt| (id.clone(), doubt)));
            source.history.push(History { id, stage, started: task.started });
        }
        Ok(source)
    }

    pub fn of_issues(issues: Vec<Issue>) -> Result<Self> {
        let name = |number: Option<u64>| {
            number.map_or("an issue of another repository".into(), |number| format!("GH-{number}"))
        };
        let discussed =
            issues.iter().filter(|issue| issue.comments > 0).map(|issue| name(Some(issue.number))).collect();
        let task = |issue: Issue| Foreign {
            id: name(Some(issue.number)),
            prompt: sections(&issue.title, &[("", &Some(issue.body))]),
            title: issue.title,
            depends: issue.needs.into_iter().map(name).collect(),
            issue: Some(issue.number),
            doubt: (!issue.trusted).then(|| "someone with no write access wrote it".into()),
            ..Foreign::default()
        };
        Self::of_foreign(Path::new("GitHub"), issues.into_iter().map(task).collect(), [("the comments of", discussed)])
    }
}
