//! Pull requests: what is kept of each, and what one look at GitHub shows.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::*;

/// A repository on GitHub, as found at `start`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forge {
    pub remote: String,
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl std::fmt::Display for Forge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullLink {
    pub number: u64,
    /// GraphQL's name for it.
    pub id: String,
    pub url: String,
    pub branch: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    /// Known once it is open.
    pub link: Option<PullLink>,
    /// The newest commit that its branch has, or has been offered. All later work builds on it.
    pub tip: Sha,
    /// The head that `commits` were made from. None once someone else has pushed.
    pub head: Option<Sha>,
    /// That head, and its merges with the base. A review of any of them is a review of the head.
    pub commits: Vec<Sha>,
    /// What was pushed for earlier heads.
    pub earlier: Vec<Sha>,
    pub head_since: Timestamp,
    pub tip_since: Timestamp,
    /// The jobs that were run again on this tip, each with the id that it had failed under.
    pub reruns: Vec<(String, u64)>,
    /// Its jobs were refused for billing, and none has run since.
    pub unpaid: bool,
    /// How often the human has had its bots asked again.
    pub retries: u32,
}

impl Pull {
    pub fn has_pushed(&self, commit: &Sha) -> bool {
        self.commits.contains(commit) || self.earlier.contains(commit)
    }
}

/// What goes into a push and its pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    pub subject: Subject,
    pub head: Sha,
    pub sha: Sha,
    pub branch: String,
    pub link: Option<PullLink>,
    pub retries: u32,
    pub title: String,
    pub gates: Vec<Gate>,
    pub parts: Vec<Part>,
}

/// One ticket's share of a pull request. It has no prompt, since a prompt may hold what the business keeps to itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub id: TicketId,
    pub title: String,
    pub summary: String,
    pub change: Option<Change>,
    pub reviewed_by: Vec<String>,
}

/// One look at GitHub. A pull request of which anything could not be read is left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sight {
    pub base_jobs: Vec<Job>,
    /// The checks that the base's rules ask for, each with the app that must report it.
    pub required: Vec<(String, Option<u64>)>,
    pub pulls: Vec<Sighting>,
    /// Why some were left out.
    pub gap: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    pub number: u64,
    pub state: PullState,
    pub head: Sha,
    /// Why GitHub would not merge it now.
    pub obstacle: Option<Obstacle>,
    /// Of `head`, the newest run of each.
    pub jobs: Vec<Job>,
    /// Oldest first, and only from listed bots and people with write access.
    pub opinions: Vec<Opinion>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PullState {
    Open,
    InQueue,
    Merged(Sha),
    Closed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// It passes by itself.
    Computing,
    Rules(String),
}

/// A check run or a commit status.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub name: String,
    /// Empty for anything but GitHub Actions.
    pub workflow: String,
    pub app: Option<u64>,
    pub state: JobState,
    /// The ids of the job and of its workflow's run, where it can be run again.
    pub ids: Option<(u64, u64)>,
    /// For one that failed: the useful part of its log.
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobState {
    /// Any state that is not known here is this too.
    Pending,
    Passed,
    Skipped,
    Failed,
    Cancelled,
    NeedsAction,
    /// It was not started, for billing.
    Refused,
}

impl Job {
    pub fn key(&self) -> String {
        if self.workflow.is_empty() { self.name.clone() } else { format!("{} / {}", self.workflow, self.name) }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Opinion {
    /// As [`Reviewer::name`] has it.
    pub author: String,
    pub stance: Stance,
    /// It may be short.
    pub commit: Option<String>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stance {
    Approves,
    RequestsChanges,
    /// A bot has finished its review.
    Reviewed,
    /// A bot's thumbs up, which names no commit.
    Nods,
    Remarks,
}

/// GitHub or the cluster could not be asked, or would not do it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub why: String,
    /// When to come back.
    pub until: Option<Timestamp>,
    /// Waiting will not end it.
    pub needs_human: bool,
}

impl Outage {
    pub fn passing(why: impl Into<String>) -> Self {
        Self { why: why.into(), until: None, needs_human: false }
    }

    pub fn lasting(why: impl Into<String>) -> Self {
        Self { needs_human: true, ..Self::passing(why) }
    }
}

impl std::fmt::Display for Outage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.why)
    }
}

impl std::error::Error for Outage {}
