//! A project as clients see it. `status --json` prints this.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Signal {
    Running,
    Paused,
    PhaseGate,
    Blocked,
    AllDone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub project: String,
    pub root: String,
    pub signal: Signal,
    pub phase: Phase,
    pub last_phase: Phase,
    pub agents: u32,
    pub max_agents: u32,
    pub room: Room,
    /// How many more agents the memory is expected to hold.
    pub room_for: u64,
    /// What the agents that are open are expected to take yet.
    pub reserved: u64,
    pub spend: Spend,
    pub spend_today: Spend,
    /// By agent, where it reports one.
    pub quotas: Vec<(String, Quota)>,
    pub tickets: Vec<TicketView>,
    pub inbox: Vec<Decision>,
    /// Every head on its way, with its gates.
    pub landings: Vec<LandingView>,
    pub collisions: Vec<Collision>,
    /// What the orchestrator is doing, each with its pane.
    pub errands: Vec<(String, PaneKey)>,
    pub github: Option<String>,
    /// Newest first.
    pub checks: Vec<CheckView>,
    /// Files that are broken, or changed and waiting for `start`.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TicketView {
    pub id: TicketId,
    pub title: String,
    pub status: TicketStatus,
    pub stage: StageName,
    pub reason: Option<String>,
    pub phase: Phase,
    pub depends: Vec<TicketId>,
    pub attempts: u32,
    pub worktree: Option<String>,
    pub branch: Option<String>,
    pub sha: Option<Sha>,
    pub unchecked: bool,
    pub kind: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    /// Where it runs, if not on this machine.
    pub node: Option<String>,
    /// Of its agent's process tree, in bytes.
    pub memory: Option<u64>,
    pub usage: Vec<Usage>,
    /// The pane that is open for it now: its agent's, or else a check's.
    pub pane: Option<PaneKey>,
    pub started: Option<Timestamp>,
    pub pull_request: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketStatus {
    Todo,
    Running,
    Done,
    Failed,
    Skipped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StageName {
    Draft,
    Waiting,
    Held,
    Preparing,
    Setup,
    Starting,
    Working,
    Idle,
    Asking,
    Unknown,
    Limited,
    #[serde(rename = "signed out")]
    SignedOut,
    Collecting,
    Queued,
    Verifying,
    Reviewing,
    /// Its pull request waits for CI or a review.
    Published,

    Ready,
    Landing,
    Landed,
    Stopped,
    Halted,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LandingView {
    pub id: String,
    pub subject: Subject,
    pub title: String,
    pub stage: StageName,
    /// None while the agent answers a red gate.
    pub head: Option<Sha>,
    pub pull: Option<PullLink>,
    pub gates: Vec<Gate>,
    pub findings: Vec<Raised>,
    pub stat: Option<Stat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckView {
    #[serde(flatten)]
    pub check: Check,
    pub pane: PaneKey,
}

/// What can start now, and why the rest cannot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dispatch {
    pub signal: Signal,
    /// In the order in which they would start, once the project is started.
    pub ready: Vec<TicketId>,
    pub waiting: Vec<Waiting>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub id: TicketId,
    pub scope: Scope,
    pub reason: String,
}

/// What a run would do if every ticket passed and every gate were approved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub steps: Vec<ForecastStep>,
    /// Tickets that would never start.
    pub waiting: Vec<Waiting>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ForecastStep {
    Finish(Vec<TicketId>),
    Start(Vec<TicketId>),
    Gate(Phase),
}

impl Status {
    pub fn headline(&self) -> String {
        let (done, all) = (self.tickets.iter().filter(|ticket| ticket.is_finished()).count(), self.tickets.len());
        let Self { project, signal, phase, last_phase, agents, max_agents, .. } = self;
        format!(
            "{project}: {signal}, phase {phase} of {last_phase}, {done} of {all} finished, {agents} of {max_agents} agents"
        )
    }
}

impl TicketView {
    /// Each word must stand in its id, title, status, stage, kind or agent.
    pub fn matches(&self, filter: &str) -> bool {
        let [kind, agent] = [&self.kind, &self.agent].map(|word| word.as_deref().unwrap_or_default());
        let text =
            || format!("{} {} {} {} {kind} {agent}", self.id, self.title, self.status, self.stage).to_lowercase();
        filter.is_empty() || {
            let text = text();
            filter.to_lowercase().split_whitespace().all(|word| text.contains(word))
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status, TicketStatus::Done | TicketStatus::Skipped)
    }

    /// A message to everyone does not take back work that is finished and on its way to landing.
    pub fn takes_broadcast(&self) -> bool {
        use StageName::*;
        self.status == TicketStatus::Running
            && !matches!(self.stage, Collecting | Queued | Verifying | Reviewing | Published | Ready | Landing | Held)
    }

    /// What there is to say beyond its stage.
    pub fn detail(&self) -> String {
        let attempt = (self.attempts > 1).then(|| format!("attempt {}", self.attempts));
        let parts = [
            self.sha.as_ref().map(|sha| sha.short().to_owned()),
            attempt,
            self.node.as_ref().map(|node| format!("on {node}")),
            self.reason.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl StageName {
    /// It needs neither colour nor a special font.
    pub fn glyph(self) -> char {
        match self {
            Self::Draft | Self::Skipped => '–',
            Self::Waiting | Self::Limited => '○',
            Self::Starting | Self::Working | Self::Idle => '●',
            Self::Preparing | Self::Setup | Self::Collecting | Self::Queued => '◐',
            Self::Verifying | Self::Reviewing | Self::Published | Self::Landing => '◐',
            Self::Held | Self::Asking | Self::Unknown | Self::SignedOut | Self::Ready => '◆',
            Self::Landed => '✓',
            Self::Stopped | Self::Halted => '✗',
        }
    }
}
