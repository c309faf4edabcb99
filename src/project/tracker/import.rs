//! Reads a tracker, or a `projects.json` that names several. It writes nothing.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use bytesize::ByteSize;
use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{Entries, Tracked, TrackedStatus, Tracker, active, beads, prompts, taskmaster};
use crate::{
    model::{text::explain_serde, *},
    project::values::unless_blank,
    system::files,
};

const MAX_FILE: ByteSize = ByteSize::mib(32);

/// One project's worth of tickets.
#[derive(Default)]
pub struct Source {
    pub tracker: PathBuf,
    pub name: Option<String>,
    /// None when the tickets are for the current project.
    pub repo: Option<PathBuf>,
    pub max_agents: Option<u32>,
    pub open_phase: Option<Phase>,
    pub tickets: Vec<Arc<Ticket>>,
    pub history: Vec<History>,
    /// Prompt files that belong to no ticket, or that several could.
    pub unmatched_files: Vec<PathBuf>,
    /// Why each of these is a draft.
    pub doubts: Vec<(TicketId, String)>,
    pub left_out: Vec<String>,
}

#[derive(Deserialize)]
struct Registered {
    tracker: PathBuf,
    repo: PathBuf,
    #[serde(rename = "promptDir")]
    prompt_dir: Option<PathBuf>,
}

/// What a folder that is named may hold.
const USUAL_NAMES: [&str; 9] = [
    "projects.json",
    "tracker.json",
    "active-tasks.json",
    ".clawdbot/active-tasks.json",
    "issues.jsonl",
    ".beads/issues.jsonl",
    "tasks.json",
    "tasks/tasks.json",
    ".taskmaster/tasks/tasks.json",
];

/// The formats that have no `tickets` are told apart by their shape.
fn read_foreign(path: &Path, text: &str, tag: Option<&str>) -> Option<Result<Source>> {
    let first: Value = serde_json::Deserializer::from_str(text).into_iter().next()?.ok()?;
    let has_any = |value: &Value, keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
    let is_planned = |value: &Value| {
        value["tasks"].as_array().is_some_and(|tasks| {
            tasks.iter().any(|task| has_any(task, &["subtasks", "details", "testStrategy", "dependencies"]))
                || has_any(value, &["meta", "metadata"])
        })
    };
    let tagged =
        first.as_object().is_some_and(|tags| !tags.is_empty() && tags.values().all(|tag| tag["tasks"].is_array()));
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jsonl"))
        || has_any(&first, &["issue_type", "_type"])
    {
        Some(beads::read(path, text))
    } else if is_planned(&first) || tagged {
        Some(taskmaster::read(path, text, &first, tag))
    } else {
        (first.is_array() || first["tasks"].is_array() || (has_any(&first, &["id"]) && !has_any(&first, &["tickets"])))
            .then(|| active::read(path, text, &first))
    }
}

/// `path` is a tracker, a `projects.json`, or the folder of one. A project that cannot be read does not hide the others.
pub fn read(path: &Path, tag: Option<&str>) -> Result<Vec<(Option<String>, Result<Source>)>> {
    let inside = USUAL_NAMES.into_iter().map(|name| path.join(name)).find(|file| file.exists());
    ensure!(
        inside.is_some() || !path.is_dir(),
        "{} holds no tracker under a name that is known. Name the tracker's file",
        path.display()
    );
    let path = &inside.unwrap_or_else(|| path.to_owned());
    let (text, folder) = (files::read_text(path, MAX_FILE)?, path.parent().unwrap_or(path));
    if let Some(source) = read_foreign(path, &text, tag) {
        let source = source?;
        ensure!(!source.tickets.is_empty(), "{} holds no tasks. Check that it is the right file", path.display());
        return Ok(vec![(None, Ok(source))]);
    }
    let Entries(top): Entries<String, Value> = parse_at(path, 0, &text)?;
    if top.is_empty() || top.iter().any(|(_, value)| value.get("tracker").is_none()) {
        return Ok(vec![(None, Ok(read_tracker(path, &text, &folder.join("prompts"))?))]);
    }
    let Entries(projects): Entries<String, Registered> = parse_at(path, 0, &text)?;
    let resolve = |named: &Path| files::resolve(named, folder);
    let read_project = |(name, project): (String, Registered)| {
        let (tracker, prompts) = (resolve(&project.tracker), resolve(&project.prompt_dir.unwrap_or("prompts".into())));
        let source = files::read_text(&tracker, MAX_FILE).and_then(|text| read_tracker(&tracker, &text, &prompts));
        (
            Some(name.clone()),
            source.map(|source| Source { name: Some(name), repo: Some(resolve(&project.repo)), ..source }),
        )
    };
    let mut sources: Vec<_> = projects.into_iter().map(read_project).collect();
    // Projects share one folder of prompts, so a file that another of them took is not left over.
    let all: Vec<_> = sources.iter().flat_map(|(_, source)| source).map(|source| source.tickets.clone()).collect();
    for (index, source) in sources.iter_mut().flat_map(|(_, source)| source).enumerate() {
        let others = all.iter().enumerate().filter(|(other, _)| *other != index).flat_map(|(_, tickets)| tickets);
        let ids = prompts::Ids::new(others.map(|ticket| &ticket.id));
        source.unmatched_files.retain(|file| ids.owner(file).is_none());
    }
    Ok(sources)
}

/// `skipped` lines of the file come before the text.
pub(super) fn parse_at<T: DeserializeOwned>(path: &Path, skipped: usize, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let message = explain_serde(message.split(" at line ").next().unwrap_or_default());
        eyre!("{}:{}:{}: {message}", path.display(), skipped + error.line(), error.column())
    })
}

fn read_tracker(path: &Path, text: &str, prompt_folder: &Path) -> Result<Source> {
    let Tracker { project, max_concurrent, unlocked_phase, tickets: Entries(tracked) } = parse_at(path, 0, text)?;
    let (mut prompts, unmatched_files) = prompts::read(prompt_folder, tracked.iter().map(|(id, _)| id))?;
    let history = tracked.iter().map(|(id, tracked)| history(id, tracked)).collect();
    let ticket = |(id, tracked): (TicketId, Tracked)| Ticket {
        title: unless_blank(tracked.desc).or(tracked.label).unwrap_or_default().trim().to_owned(),
        depends: tracked.depends.unwrap_or_default(),
        phase: tracked.phase.unwrap_or(1),
        priority: tracked.priority.unwrap_or(0),
        branch: unless_blank(tracked.branch),
        draft: tracked.draft,
        powers: Powers { merge: None, verify: unless_blank(tracked.verify_cmd) },
        ..Ticket::new(id.clone(), prompts.remove(&id).unwrap_or_default())
    };
    let mut tickets: Vec<_> = tracked.into_iter().map(ticket).map(Arc::new).collect();
    crate::project::respell_dependencies(&mut tickets);
    Ok(Source {
        tracker: path.to_owned(),
        name: unless_blank(project),
        repo: None,
        max_agents: max_concurrent.filter(|count| *count > 0),
        open_phase: unlocked_phase.filter(|phase| *phase > 0),
        tickets,
        history,
        unmatched_files,
        ..Source::default()
    })
}

fn history(id: &TicketId, tracked: &Tracked) -> History {
    let sha = unless_blank(tracked.sha.clone()).or(unless_blank(tracked.commit_sha.clone())).map(Sha);
    let stage = match tracked.status {
        TrackedStatus::Todo => Stage::Todo,
        TrackedStatus::Done if tracked.skipped => Stage::Skipped,
        TrackedStatus::Done => Stage::Done(Landed { sha, reach: Reach::Only(Target::Base), unchecked: false }),
        TrackedStatus::Failed => Stage::Failed("It had failed in the imported tracker.".into()),
        TrackedStatus::Running => Stage::Inherited { status: "running".into() },
        TrackedStatus::Blocked => Stage::Inherited { status: "blocked".into() },
    };
    let started = tracked.started_at.as_ref().and_then(|at| at.as_str()?.parse().ok());
    History { id: id.clone(), stage, started }
}
