//! Task Master's `tasks.json`. Ids are scoped to a tag, and one tag is read at a time.

use std::path::Path;

use color_eyre::{Result, eyre::eyre};
use serde::Deserialize;
use serde_json::Value;

use super::{
    foreign::{Foreign, Name, Progress, sections},
    import::{Source, parse_at},
};
use crate::model::text::list;

const USUAL_TAG: &str = "master";

#[derive(Deserialize)]
struct Tag {
    tasks: Vec<Task>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: Name,
    title: Option<String>,
    description: Option<String>,
    details: Option<String>,
    test_strategy: Option<String>,
    status: Option<String>,
    priority: Option<String>,
    dependencies: Option<Vec<Name>>,
    subtasks: Option<Vec<Task>>,
}

impl Task {
    fn title(&self) -> &str {
        self.title.as_deref().unwrap_or_default()
    }

    fn text(&self) -> String {
        sections(
            self.title(),
            &[("", &self.description), ("Details", &self.details), ("How to test it", &self.test_strategy)],
        )
    }
}

pub fn read(path: &Path, text: &str, top: &Value, wanted: Option<&str>) -> Result<Source> {
    let mut tags: Vec<(String, Tag)> = match top["tasks"].is_array() {
        true => vec![(USUAL_TAG.into(), parse_at(path, 0, text)?)],
        false => parse_at::<super::Entries<_, _>>(path, 0, text)?.0,
    };
    let chosen = tags.iter().position(|(tag, _)| tag.eq_ignore_ascii_case(wanted.unwrap_or(USUAL_TAG)));
    let chosen = chosen.or((tags.len() == 1 && wanted.is_none()).then_some(0));
    let chosen = chosen.ok_or_else(|| {
        eyre!("{}: choose one of its tags with --tag: {}", path.display(), list(tags.iter().map(|it| &it.0)))
    })?;
    let (tag, Tag { tasks }) = tags.remove(chosen);
    // A subtask is a step in its parent's prompt, so whatever waits for `3.2` waits for 3.
    let id = |name: &Name| {
        format!("{}-{}", if tag == USUAL_TAG { "TM" } else { &tag }, name.0.split('.').next().unwrap_or_default())
    };
    let task = |task: &Task| {
        let subtasks = || task.subtasks.iter().flatten();
        let step = |step: &Task| match Progress::of(step.status.as_deref()) {
            Progress::Done => format!("\n\n## Step {} (done already): {}", step.id.0, step.title()),
            Progress::Dropped | Progress::Later => {
                format!("\n\n## Step {} (do not do it): {}", step.id.0, step.title())
            }
            _ => format!("\n\n## Step {}: {}\n{}", step.id.0, step.title(), step.text()),
        };
        // Among subtasks, a bare number is a sibling's.
        let dotted = subtasks().flat_map(|step| step.dependencies.iter().flatten()).filter(|name| name.0.contains('.'));
        let rank = ["low", "medium", "high", "critical"]
            .iter()
            .position(|it| task.priority.as_ref().is_some_and(|own| own.trim().eq_ignore_ascii_case(it)));
        Foreign {
            id: id(&task.id),
            title: task.title().into(),
            prompt: task.text() + &subtasks().map(step).collect::<String>(),
            depends: task
                .dependencies
                .iter()
                .flatten()
                .chain(dotted)
                .map(id)
                .filter(|other| *other != id(&task.id))
                .collect(),
            progress: Progress::of(task.status.as_deref()),
            priority: rank.map_or(0, |rank| rank as i64 - 1),
            ..Foreign::default()
        }
    };
    let with_steps = tasks.iter().filter(|task| task.subtasks.as_ref().is_some_and(|steps| !steps.is_empty()));
    let left_out = [
        ("the other tags, which --tag imports", tags.into_iter().map(|(tag, _)| tag).collect()),
        (
            "subtasks as tickets of their own; they are steps in the prompts of",
            with_steps.map(|task| id(&task.id)).collect(),
        ),
    ];
    Source::of_foreign(path, tasks.iter().map(task).collect(), left_out)
}
