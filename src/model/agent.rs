//! An agent as data: a preset's file, or an `[agents.NAME]` table. `docs/agents.md` describes each key.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSpec {
    pub command: Vec<String>,
    pub model_args: Vec<String>,
    pub effort_args: Vec<String>,
    /// Go straight after the program, since they may be a subcommand.
    pub resume_args: Vec<String>,
    /// Go next, for a run that someone can type into.
    pub interactive_args: Vec<String>,
    /// In their place, for a run that reads its prompt from standard input, prints its answer and exits.
    pub headless_args: Vec<String>,
    /// How it reviews or orchestrates. None for an agent of the user's own, which runs as given.
    pub read_only: Option<ReadOnlySpec>,
    /// Added last. A prompt too long for an argument is typed instead.
    pub prompt_args: Vec<String>,
    /// None for an agent of the user's own, which runs as given.
    pub sandbox: Option<SandboxSpec>,
    pub env: BTreeMap<String, String>,
    /// Written before the launch. A relative path is in the worktree.
    pub files: BTreeMap<String, String>,
    /// It stays open between turns and reports them through `swarmdeck hook`.
    pub interactive: bool,
    pub quirks: Vec<Quirk>,
    pub status: Vec<StatusRule>,
    pub transcript: Option<TranscriptFormat>,
    /// Exits 0 when the user is signed in.
    pub login_check: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSpec {
    /// Empty for an agent that has no sandbox that can be used.
    pub args: Vec<String>,
    /// In place of `args`, with `network = true`.
    pub network_args: Vec<String>,
    /// In place of `args`, with `permissions = "bypass"`.
    pub bypass_args: Vec<String>,
    pub linux_needs: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOnlySpec {
    /// In place of the sandbox's.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Added for the orchestrator. None if it cannot be one.
    pub mcp_args: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// Ask Codex for the hashes of the hooks in `command`, and trust those for this launch.
    TrustCodexHooks,
    /// A prompt on the command line of a resumed conversation would lose its history.
    TypeAfterResume,
    /// It confirms a message only when the turn is over, so the message waits until then.
    HoldDuringTurn,
    /// One Esc only asks whether to interrupt.
    DoubleEscape,
}

/// For what an agent does not report through OSC 7501.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusRule {
    pub on: Surface,
    pub text: String,
    pub state: ProgramState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Surface {
    Title,
    Screen,
    /// The screen, until the first turn begins. After that the same words could be the conversation's.
    FirstScreen,
}

/// The states of OSC 7501, and two kinds of being blocked that no key press of a person's ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramState {
    Idle,
    Working,
    Blocked,
    SignedOut,
    Limited,
    Done,
    Error,
}

impl ProgramState {
    /// Something on the screen may take keys for an answer.
    pub fn is_blocked(self) -> bool {
        matches!(self, Self::Blocked | Self::SignedOut | Self::Limited)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TranscriptFormat {
    Codex,
    Claude,
    Gemini,
}

/// What the rules need to know of an agent before it runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentLabel {
    pub name: String,
    pub interactive: bool,
    pub resumable: bool,
}

/// A conversation that can be resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub agent: String,
    pub id: String,
    /// The last try at resuming it failed, so the next run begins a new one.
    pub unresumable: bool,
}

/// Why an agent's provider serves nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    Limited,
    SignedOut,
    Outage,
}

impl std::fmt::Display for Trouble {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Limited => "has reached a usage limit",
            Self::SignedOut => "is signed out",
            Self::Outage => "cannot reach its provider",
        })
    }
}

/// What is known of one agent's provider.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    /// An agent has got past its opening dialogs in this project.
    pub proven: bool,
    pub incident: Option<Incident>,
    pub quota: Option<Quota>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub trouble: Trouble,
    pub evidence: String,
    /// From then on, one agent at a time tries whether it is over.
    pub retry_at: jiff::Timestamp,
    pub tries: u32,
}

/// The fullest of a subscription's windows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quota {
    pub used_percent: f64,
    pub resets: jiff::Timestamp,
}
