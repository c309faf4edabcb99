//! What every interface may ask of the daemon, so that each behaviour is written once.

mod client;

use std::path::PathBuf;

pub use client::{Client, Stopped};
use serde::{Deserialize, Serialize};

use crate::{model::*, system::Environment};

#[derive(Debug, Serialize, Deserialize)]
pub struct Envelope {
    pub project: Selector,
    pub request: Request,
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
    Import { path: PathBuf },
    /// [`Initialised`]
    Init { network: bool, environment: Environment },
    /// A list of [`Diagnosis`].
    Doctor { environment: Environment },
    /// A line about each thing that was removed or kept.
    Clean,
    /// [`Added`]
    Add(Box<NewTicket>),
    /// The tracker.
    Export,
    /// Nothing. Runs get this environment.
    Start { environment: Environment, until: Option<jiff::Timestamp> },
    /// Nothing.
    Pause,
    /// [`Status`]
    Status,
    /// [`Dispatch`]
    Dispatch,
    /// [`Forecast`]
    Forecast { environment: Environment },
    /// [`Events`]. With no `after`, only the position.
    Events { after: Option<u64> },
    /// The project's version, once it is no longer this one.
    Wait { version: u64 },
    /// [`Delivery`]
    Send { ticket: String, text: String, now: bool },
    /// The [`Entry`]s that came of it. No subject means the open phase.
    Answer { subject: Option<String>, answer: Answer },
    /// [`TicketFiles`]
    Files { ticket: String },
    /// A patch. No subject means the open phase.
    Diff { subject: Option<String> },
}

impl Request {
    pub fn power(&self) -> Power {
        match self {
            Self::Info | Self::Export | Self::Status | Self::Dispatch | Self::Forecast { .. } => Power::Read,
            Self::Events { .. } | Self::Wait { .. } | Self::Files { .. } | Self::Diff { .. } => Power::Read,
            Self::Shutdown
            | Self::Init { .. }
            | Self::Doctor { .. }
            | Self::Clean
            | Self::Add(_)
            | Self::Start { .. }
            | Self::Pause
            | Self::Send { .. } => Power::Steer,
            Self::Import { .. } | Self::Answer { .. } => Power::Decide,
        }
    }
}

pub type Reply<T = serde_json::Value> = Result<T, Failure>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Refused(String),
    /// The daemon is stopping because it was asked to.
    Stopping,
}

/// A ticket that may leave its id and its phase to the project.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct NewTicket {
    /// Its id and file name [default: the next free T-number]
    #[arg(long)]
    pub id: Option<TicketId>,
    #[arg(long)]
    pub title: Option<String>,
    #[arg(skip)]
    pub prompt: String,
    /// Tickets that must land first
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    pub depends: Vec<TicketId>,
    /// [default: the open phase]
    #[arg(long)]
    pub phase: Option<Phase>,
    /// Paths that no other ticket in flight may own
    #[arg(long, value_delimiter = ',', value_name = "PATHS")]
    pub owns: Vec<String>,
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub model: Option<String>,
    #[arg(long)]
    pub effort: Option<String>,
    #[arg(long)]
    pub kind: Option<String>,
    /// Higher goes first
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    pub priority: i64,
    #[arg(long)]
    pub branch: Option<String>,
    #[arg(long, ignore_case = true)]
    pub merge: Option<MergeMode>,
    /// A check to run as well as the project's
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// Keep it from starting
    #[arg(long)]
    pub draft: bool,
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
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub project: String,
    /// Why nothing of this project was imported.
    pub error: Option<String>,
    pub written: Vec<TicketId>,
    pub unchanged: Vec<TicketId>,
    /// Their files differ from the tracker, and are left as they are.
    pub kept: Vec<TicketId>,
    pub without_prompt: Vec<TicketId>,
    pub unmatched_files: Vec<PathBuf>,
    /// They were running, blocked or failed.
    pub for_you: Vec<TicketId>,
    /// They are done, but their commits are not in the base branch.
    pub unmerged: Vec<TicketId>,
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
    pub id: TicketId,
    pub file: PathBuf,
    pub prompt: String,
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
