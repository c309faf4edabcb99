//! What a host and its clients say to each other.
//!
//! Hosts outlive upgrades, so this only ever gains: new variants, and new fields with defaults. A host answers a
//! request that it does not know with `Reply::Refused`, and a client skips a reply that it does not know.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    model::{Delivery, Exit, PaneKey, ProgramState, Quirk, StatusRule, Vitals},
    system::Environment,
    terminal::{Input, Look, Notice, Palette, Row, Size},
};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Spec {
    pub label: Label,
    pub argv: Vec<String>,
    pub folder: PathBuf,
    pub size: Size,
    pub history_lines: usize,
    pub manner: Manner,
    pub timeout: Option<Duration>,
    pub status: Vec<StatusRule>,
    pub quirks: Vec<Quirk>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub key: PaneKey,
    pub name: String,
    /// None for a free pane.
    pub project: Option<String>,
    /// What runs in it is not the human.
    pub worker: bool,
    /// It is the orchestrator.
    #[serde(default)]
    pub orchestrator: bool,
}

/// How a pane's program takes input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Manner {
    /// None at all.
    Closed,
    Plain,
    /// It has an input box, dialogs, and a hook that confirms a message.
    Conversation,
}

/// A live pane, as the registry lists it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Info {
    pub label: Label,
    pub host_pid: u32,
    pub pid: u32,
    pub created: Timestamp,
    pub folder: PathBuf,
    pub argv: Vec<String>,
}

impl Info {
    /// Its program is on another machine.
    pub fn is_proxy(&self) -> bool {
        self.pid == self.host_pid
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Asks for one frame, as soon as there is something new. So a slow viewer gets fewer frames.
    NextFrame,
    /// The size that this viewer would like, and its colours. The viewer who typed last has its way.
    Fit {
        size: Size,
        palette: Option<Palette>,
    },
    /// From a person. It has no reply.
    Type(Input),
    /// From a script.
    Script(Vec<Input>),
    /// Types a message and submits it, when that is safe. An id is accepted once. `now` interrupts the turn first.
    Deliver {
        id: u64,
        text: String,
        now: bool,
    },
    Environment,
    Hook(Hook),
    /// Asks for the journal past this entry, and for every later entry as it comes.
    Follow {
        after: u64,
    },
    Capture {
        history: usize,
    },
    /// With `settled`, the screen's part stops above the cursor's line.
    Transcript {
        settled: bool,
    },
    Describe,
    Vitals,
    /// Ends the program and all its descendants. The connection closes when they are gone.
    End,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Hello {
        version: u32,
    },
    Frame(Frame),
    Delivery(Delivery),
    Entry(JournalEntry),
    Capture(Capture),
    /// The log's length, and the text that would follow it.
    Transcript {
        logged: u64,
        rest: String,
    },
    Description(Description),
    Vitals(Vitals),
    Environment(Environment),
    Done,
    Refused(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Frame {
    pub size: Size,
    pub look: Look,
    /// The rows that differ from this viewer's last frame.
    pub rows: Vec<(u16, String)>,
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Capture {
    pub history: Vec<Row>,
    pub screen: Vec<Row>,
}

impl Capture {
    /// Leaves out blank rows, and the boxes that are drawn round dialogs.
    pub fn last_rows(&self, count: usize) -> String {
        let rows: Vec<_> = self
            .plain()
            .map(|row| row.trim_matches(|c| c == ' ' || ('─'..='▟').contains(&c)).to_owned())
            .filter(|row| !row.is_empty())
            .collect();
        rows[rows.len().saturating_sub(count)..].join("\n")
    }

    pub fn plain(&self) -> impl Iterator<Item = String> {
        self.history.iter().chain(&self.screen).map(|row| crate::terminal::line::plain(&row.text).trim_end().to_owned())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub size: Size,
    pub look: Look,
    pub title: String,
    pub viewers: usize,
    pub tty: PathBuf,
    pub foreground_pid: u32,
    pub last_output: Timestamp,
    pub history_limit: usize,
}

/// The fields of an agent's hook that matter here, under the names that the agents share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hook {
    pub hook_event_name: String,
    pub session_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    #[serde(alias = "prompt_response")]
    pub last_assistant_message: Option<String>,
    pub error: Option<String>,
}

impl Hook {
    pub const PROMPT: &str = "UserPromptSubmit";
    pub const STOP: &str = "Stop";
    pub const FAILURE: &str = "StopFailure";

    /// The second name of each pair is Gemini's.
    pub fn is_prompt(&self) -> bool {
        [Self::PROMPT, "BeforeAgent"].contains(&self.hook_event_name.as_str())
    }

    pub fn is_stop(&self) -> bool {
        [Self::STOP, "AfterAgent"].contains(&self.hook_event_name.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub seq: u64,
    pub note: Note,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    State(Option<ProgramState>),
    Hook(Hook),
    Accepted {
        message: u64,
    },
    Settled {
        message: u64,
        delivery: Delivery,
    },
    /// The program never ran.
    NotStarted(String),
    /// Its descendants are gone and its log is whole.
    Exited(Exit),
}
