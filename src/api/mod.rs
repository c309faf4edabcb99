//! What every interface may ask of the daemon, so that each behaviour is written once.

mod client;
mod imported;
mod tickets;

use std::path::PathBuf;

pub use client::{Client, Stopped};
pub use imported::Imported;
use serde::{Deserialize, Serialize};
pub use tickets::{NewTicket, Patch};

use crate::{model::*, system::Environment};

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub project: Selector,
    pub request: Request,
    pub restraint: Restraint,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    Around(PathBuf),
    Named(String),
}

/// Each variant's comment names its reply.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// [`DaemonInfo`]
    Info,
    /// Nothing. The agents carry on.
    Shutdown,
    /// A list of [`Imported`]. `path` is absolute.
    Import {
        path: PathBuf,
        tag: Option<String>,
    },
    /// A list of [`Issue`]s.
    Issues {
        label: String,
        environment: Environment,
    },
    /// [`Imported`]
    ImportIssues(Vec<Issue>),
    /// [`Initialised`]
    Init {
        network: bool,
        environment: Environment,
    },
    /// [`Survey`], or nothing if it is a project already.
    Survey {
        environment: Environment,
    },
    /// A list of [`Diagnosis`].
    Doctor {
        environment: Environment,
    },
    /// A line about each thing that was removed or kept.
    Clean,
    /// A list of [`Added`], for each of these three.
    Add(Box<NewTicket>),
    Draft(Vec<Patch>),
    Edit(Box<Patch>),
    /// The ids, for each of these two. None means all that were proposed.
    Accept {
        ids: Vec<String>,
    },
    Discard {
        ids: Vec<String>,
    },
    /// [`Conclusion`], once the orchestrator has finished.
    Plan {
        text: String,
        accept: bool,
        environment: Environment,
    },
    /// The [`PaneKey`] of the orchestrator's chat, once that is open.
    Chat {
        environment: Environment,
    },
    /// Nothing. The orchestrator's answer comes as an entry.
    Tell {
        text: String,
    },
    /// A list of [`Passage`]s.
    Search {
        query: String,
        limit: u32,
    },
    /// Its text.
    Note {
        source: String,
    },
    /// A list of [`Stats`].
    Stats,
    /// [`Digest`]. The default is the last day's.
    Digest {
        since: Option<jiff::Timestamp>,
    },
    /// Its bytes, in Base64.
    Screenshot {
        commit: Sha,
        name: String,
    },
    /// [`Outgoing`] once there is one, or nothing when the settings have changed.
    NextAlert {
        channel: Channel,
    },
    /// A list of the ticket's newest [`Entry`]s.
    Timeline {
        ticket: String,
    },
    /// Nothing, for each of these three.
    TestAlert,
    Delivered {
        alert: i64,
    },
    ChannelTrouble {
        channel: Channel,
        sending: bool,
        trouble: Option<String>,
    },
    /// The tracker.
    Export,
    /// Nothing. Runs get this environment.
    Start {
        environment: Environment,
        until: Option<jiff::Timestamp>,
    },
    /// Nothing.
    Pause,
    /// [`Status`]
    Status,
    /// [`Dispatch`]
    Dispatch,
    /// [`Forecast`]
    Forecast {
        environment: Environment,
    },
    /// [`Events`]. With no `after`, only the position.
    Events {
        after: Option<u64>,
    },
    /// The project's version, once it is no longer this one.
    Wait {
        version: u64,
    },
    /// [`Delivery`]
    Send {
        ticket: String,
        text: String,
        now: bool,
    },
    /// The [`Entry`]s that came of it. No subject means the open phase.
    Answer {
        subject: Option<String>,
        answer: Answer,
    },
    /// [`TicketFiles`]
    Files {
        ticket: String,
    },
    /// A patch. No subject means the open phase.
    Diff {
        subject: Option<String>,
    },
}

impl Request {
    pub fn power(&self) -> Power {
        match self {
            Self::Info | Self::Export | Self::Status | Self::Dispatch => Power::Read,
            // It runs programs from the PATH of whoever asks.
            Self::Forecast { .. } => Power::Own,
            Self::Events { .. } | Self::Wait { .. } | Self::Files { .. } | Self::Diff { .. } => Power::Read,
            Self::Survey { .. } | Self::Stats | Self::Digest { .. } | Self::Timeline { .. } => Power::Read,
            Self::Search { .. } | Self::Note { .. } | Self::Screenshot { .. } => Power::Know,
            Self::Add(_) | Self::Draft(_) | Self::Edit(_) | Self::Send { .. } => Power::Steer,
            Self::Answer { answer: Answer::Retry | Answer::Stop, .. } => Power::Steer,
            Self::Answer { .. } | Self::Accept { .. } | Self::Discard { .. } => Power::Decide,
            Self::Shutdown
            | Self::Init { .. }
            | Self::Doctor { .. }
            | Self::Clean
            | Self::Start { .. }
            | Self::Pause => Power::Own,
            Self::Import { .. } | Self::Issues { .. } | Self::ImportIssues(_) => Power::Own,
            Self::Plan { .. } | Self::Chat { .. } | Self::Tell { .. } => Power::Own,
            Self::TestAlert | Self::NextAlert { .. } | Self::Delivered { .. } | Self::ChannelTrouble { .. } => {
                Power::Own
            }
        }
    }
}

/// Written out already, since a tree of values takes several times the time and memory.
pub type Json = Box<serde_json::value::RawValue>;
pub type Reply<T = Json> = Result<T, Failure>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Refused(String),
    /// The daemon is stopping because it was asked to.
    Stopping,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DaemonInfo {
    pub pid: u32,
    pub version: String,
    pub projects: Vec<ProjectInfo>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectInfo {
    pub name: String,
    pub root: PathBuf,
    pub signal: Signal,
}

/// What `init` would find.
#[derive(Debug, Serialize, Deserialize)]
pub struct Survey {
    /// Why it cannot be set up yet.
    pub obstacle: Option<String>,
    pub root: PathBuf,
    pub base: String,
    pub agents: Vec<String>,
    pub setup: Option<String>,
    pub verify: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Initialised {
    pub config: PathBuf,
    pub created: bool,
    pub base: String,
    pub setup: Option<String>,
    pub verify: Option<String>,
    pub reviewers: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Added {
    pub id: TicketId,
    pub path: PathBuf,
    pub phase: Phase,
    pub draft: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Events {
    pub entries: Vec<Entry>,
    /// The newest entry's number, which may lie beyond this page.
    pub last: u64,
    pub signal: Signal,
    pub version: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TicketFiles {
    pub ticket: Ticket,
    pub file: PathBuf,
    pub setbacks: Vec<String>,
    pub guidance: Guidance,
    /// Oldest first.
    pub runs: Vec<(PastRun, PaneKey)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Diagnosis {
    pub what: String,
    pub ok: bool,
    pub detail: String,
}

impl std::fmt::Display for Diagnosis {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(
            f,
            "{} {}: {}",
            if self.ok { "ok  " } else { "FAIL" },
            self.what,
            self.detail.replace('\n', "\n       ")
        )
    }
}

/// An alert on its way out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outgoing {
    pub id: i64,
    pub project: String,
    pub root: PathBuf,
    pub entry: Entry,
    pub decision: Option<Decision>,
}

impl Outgoing {
    /// At most `bytes` long. What is cut is the middle of the evidence, and never the link.
    pub fn text(&self, bytes: usize) -> String {
        let (lead, body, link) = match &self.decision {
            Some(Decision { id, title, evidence, commit, link, .. }) => {
                let at = commit.as_ref().map_or_default(|commit| format!(" at {}", commit.short()));
                (
                    format!("{id} {title}{at}\n\n"),
                    evidence.clone(),
                    link.iter().map(|url| format!("\n\n{url}")).collect(),
                )
            }
            None if self.entry.ticket.is_none() => (String::new(), self.entry.text.clone(), String::new()),
            None => (String::new(), self.entry.to_string(), String::new()),
        };
        let body = without_secrets(&body);
        let lead = format!("[{}] {lead}", text::head(&self.project, 100));
        let room = bytes.saturating_sub(lead.len() + link.len() + 8);
        let body = if body.len() <= room {
            body
        } else {
            format!("{}\n…\n{}", text::head(&body, room / 2), text::tail(&body, room / 2))
        };
        text::printable(&(lead + &body + &link))
    }
}
