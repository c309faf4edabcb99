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

use super::{Entries, Tracked, TrackedStatus, Tracker, prompts};
use crate::{
    model::{text::explain_serde, *},
    project::values::unless_blank,
    system::files,
};

const MAX_FILE: ByteSize = ByteSize::mib(32);

/// One project's worth of tickets.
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
}

#[derive(Deserialize)]
struct Registered {
    tracker: PathBuf,
    repo: PathBuf,
    #[serde(rename = "promptDir")]
    prompt_dir: Option<PathBuf>,
}

/// `path` is a tracker, a `projects.json`, or the folder of one. A project that cannot be read does not hide the others.
pub fn read(path: &Path) -> Result<Vec<(Option<String>, Result<Source>)>> {
    let inside = ["projects.json", "tracker.json"].into_iter().map(|name| path.join(name)).find(|file| file.exists());
    ensure!(
        inside.is_some() || !path.is_dir(),
        "{} holds no projects.json or tracker.json. Name the tracker's file",
        path.display()
    );
    let path = &inside.unwrap_or_else(|| path.to_owned());
    let (text, folder) = (files::read_text(path, MAX_FILE)?, path.parent().unwrap_or(path));
    let Entries(top): Entries<String, serde_json::Value> = parse(path, &text)?;
    if top.is_empty() || top.iter().any(|(_, value)| value.get("tracker").is_none()) {
        return Ok(vec![(None, Ok(read_tracker(path, &text, &folder.join("prompts"))?))]);
    }
    let Entries(projects): Entries<String, Registered> = parse(path, &text)?;
    let resolve = |named: &Path| match (named.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(named),
    };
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

fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let message = error.to_string();
        let message = explain_serde(message.split(" at line ").next().unwrap_or_default());
        eyre!("{}:{}:{}: {message}", path.display(), error.line(), error.column())
    })
}

fn read_tracker(path: &Path, text: &str, prompt_folder: &Path) -> Result<Source> {
    let Tracker { project, max_concurrent, unlocked_phase, tickets: Entries(tracked) } = parse(path, text)?;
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
