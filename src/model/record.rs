//! What happened to a ticket.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The last good version of its file.
    pub ticket: Arc<Ticket>,
    /// The version that the current attempt began with, where the file has changed since.
    pub pinned: Option<Arc<Ticket>>,
    /// The powers that the human has started.
    pub trusted: Powers,
    pub stage: Stage,
    /// It has been admitted, and keeps the paths that it owns until it finishes, halts or is stopped.
    pub keeps_paths: bool,
    pub target: Target,
    pub attempts: u32,
    pub spent: Spent,
    pub checkout: Option<Checkout>,
    pub berth: Option<Berth>,
    /// Where it last ran, if not on this machine.
    pub node: Option<Node>,
    /// The branch made for it, which outlives a checkout until its work has landed.
    pub branch: Option<String>,
    /// The agent, while its process lives.
    pub run: Option<Run>,
    pub past: Vec<PastRun>,
    /// The agent that was last chosen for it.
    pub agent: Option<String>,
    pub conversation: Option<Conversation>,
    /// All that the user has told its agents. A new conversation gets it all, and a resumed one what it has not heard.
    pub notes: Vec<Remark>,
    /// What a red gate or a rejection said, until the next claim answers it.
    pub evidence: Option<String>,
    pub usage: Vec<Usage>,
    /// What it had spent when the human last retried it. Its budget counts from there.
    pub forgiven: Spend,
    pub started: Option<Timestamp>,
    /// When its agent last said that it was finished.
    pub claimed: Option<Timestamp>,
    /// When swarmdeck landed it.
    pub finished: Option<Timestamp>,
    /// The last few failures and red gates, in short.
    pub setbacks: Vec<String>,
    pub guidance: Guidance,
    /// It is a draft that no human wrote, so it is in the inbox.
    pub proposed: bool,
    /// Its own `verify` or `merge` came by MCP or import, so `start` does not trust it.
    pub foreign: bool,
    /// The human has been told why it cannot start.
    pub announced: bool,
    pub issue_closed: bool,
    pub dossier: Dossier,
    /// The ticket whose landing this one undoes.
    pub reverts: Option<TicketId>,
}

impl Record {
    pub fn new(ticket: Arc<Ticket>) -> Self {
        Self {
            ticket,
            pinned: None,
            trusted: Powers::default(),
            stage: Stage::Todo,
            keeps_paths: false,
            target: Target::Base,
            attempts: 0,
            spent: Spent::default(),
            checkout: None,
            berth: None,
            node: None,
            branch: None,
            run: None,
            past: Vec::new(),
            agent: None,
            conversation: None,
            notes: Vec::new(),
            evidence: None,
            usage: Vec::new(),
            forgiven: Spend::default(),
            started: None,
            dossier: Dossier::default(),
            reverts: None,
            claimed: None,
            finished: None,
            setbacks: Vec::new(),
            guidance: Guidance::default(),
            proposed: false,
            foreign: false,
            announced: false,
            issue_closed: false,
        }
    }

    pub fn mark_heard(&mut self, carrier: EffectId) {
        self.notes.iter_mut().filter(|note| note.carrier == Some(carrier)).for_each(|note| note.heard = true);
    }

    pub fn is_booking(&self) -> bool {
        self.berth.as_ref().is_some_and(|berth| berth.seat.is_none())
    }

    pub fn seat(&self) -> Option<&Seat> {
        self.berth.as_ref()?.seat.as_ref()
    }

    /// The version of the ticket that governs the work in flight.
    pub fn terms(&self) -> &Arc<Ticket> {
        self.pinned.as_ref().unwrap_or(&self.ticket)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub text: String,
    /// The message or the prompt that carries it.
    pub carrier: Option<EffectId>,
    pub heard: bool,
}

/// Counts toward the limits. The human's `retry` clears it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub failures: u32,
    pub fix_rounds: u32,
    pub free_restarts: u32,
    /// Turns in a row that ended in an error of no known kind.
    pub troubles: u32,
    /// The provider has served another ticket since then, so the next such error is this one's own.
    pub suspect: bool,
    /// Its last attempt failed, and was not merely stopped.
    pub rewrite: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkout {
    pub path: String,

    /// Files that the last catch-up with the target left in conflict.
    pub conflicts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastRun {
    pub id: RunId,
    pub role: Role,
    pub attempt: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Todo,
    /// In flight, and in need of a slot for its next run.
    Waiting(Brief),
    Preparing(Brief),
    SettingUp(Brief),
    Working,
    /// The agent's turn ended with this question, or with no claim twice.
    Asking(String),
    Collecting,
    /// The details are in its landing.
    Landing,
    /// Something that is not the ticket's fault needs the human. `start` and `retry` try again.
    Held {
        why: String,
        then: Brief,
    },
    /// Another tool had it running or blocked when it was imported.
    Inherited {
        status: String,
    },
    Stopped,
    Failed(String),
    Skipped,
    Done(Landed),
}

impl Stage {
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Done(_) | Self::Skipped)
    }

    /// Its agent is being started or is working.
    pub fn is_at_work(&self) -> bool {
        matches!(self, Self::Preparing(_) | Self::SettingUp(_) | Self::Working)
    }

    /// It has begun, or been told to begin again, and has not ended.
    pub fn is_in_flight(&self) -> bool {
        match self {
            Self::Waiting(_) | Self::Preparing(_) | Self::SettingUp(_) => true,
            Self::Working | Self::Asking(_) | Self::Collecting | Self::Landing => true,
            Self::Held { then, .. } => *then != Brief::First,
            Self::Todo | Self::Inherited { .. } | Self::Stopped | Self::Failed(_) | Self::Skipped | Self::Done(_) => {
                false
            }
        }
    }
}

/// Why an agent is about to be started or spoken to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Brief {
    First,
    /// A new attempt, and what ended the last one.
    Retry(String),
    /// To answer the record's evidence.
    Fix,
    /// The same attempt, after an interruption that was not its fault.
    Resume(String),
}

impl Brief {
    pub fn is_new_attempt(&self) -> bool {
        matches!(self, Self::First | Self::Retry(_))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    pub sha: Option<Sha>,
    pub reach: Reach,
    /// It landed with no check to pass.
    pub unchecked: bool,
}

/// Which branches hold a finished ticket's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Only(Target),
    Both,
}

impl Reach {
    pub fn includes(self, target: Target) -> bool {
        self == Self::Both || self == Self::Only(target)
    }
}
