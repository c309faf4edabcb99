//! An agent as data: a preset's file, or an `[agents.NAME]` table.  The comments on keys go into the manual.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSpec {
    /// The program and its arguments
    pub command: Vec<String>,
    /// Added when a `model` is set
    pub model_args: Vec<String>,
    /// Added when an `effort` is set
    pub effort_args: Vec<String>,
    /// Put straight after the program to resume a conversation. With them it can be parked
    pub resume_args: Vec<String>,
    /// Put next, for a run that stays open
    pub interactive_args: Vec<String>,
    /// In their place, for a run that reads standard input, answers and exits
    pub headless_args: Vec<String>,
    /// For a run that reviews or orchestrates. An agent that is `interactive` or has a `sandbox` needs it for that, and
    /// any other runs as given.
    pub read_only: Option<ReadOnlySpec>,
    /// Added last. If the prompt is over 120 KiB, an interactive agent has it typed instead
    pub prompt_args: Vec<String>,
    /// Without it, the agent and its checks run as given.
    pub sandbox: Option<SandboxSpec>,
    /// Variables to set
    pub env: BTreeMap<String, String>,
    /// Files to write before the launch. A relative path is in the worktree
    pub files: BTreeMap<String, String>,
    /// `true` if it stays open between turns, and reports them through hooks
    pub interactive: bool,
    /// Any of `trust_codex_hooks`, `type_after_resume`, `hold_during_turn`, `loses_early_enter` and `double_escape`
    pub quirks: Vec<Quirk>,
    /// Rules for what it does not report through OSC 7501.
    pub status: Vec<StatusRule>,
    /// The format in which it writes usage: `codex`, `claude` or `gemini`
    pub transcript: Option<TranscriptFormat>,
    /// Arguments with which the program exits 0 when you are signed in
    pub login_check: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxSpec {
    /// Empty for an agent that has no sandbox that can be used
    pub args: Vec<String>,
    /// In place of `args`, with `network = true`
    pub network_args: Vec<String>,
    /// In place of `args`, with `permissions = "bypass"`
    pub bypass_args: Vec<String>,
    /// Programs that must be on the `PATH` on Linux
    pub linux_needs: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOnlySpec {
    /// In place of the sandbox's
    pub args: Vec<String>,
    /// More variables to set
    pub env: BTreeMap<String, String>,
    /// Added for the orchestrator. They may hold `{mcp_json}`, `{mcp_toml}` or `{mcp_rules}`. Without them it cannot be
    /// one
    pub mcp_args: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// Ask Codex for the hashes of the hooks in `command`, and trust those for this launch.
    TrustCodexHooks,
    /// A prompt on the command line of a resumed conversation would lose its history.
    TypeAfterResume,
    /// It confirms a message only when the turn is over, so the message waits until then.
    HoldDuringTurn,
    /// An Enter that comes while it loads can vanish, so one that starts no first turn is pressed again.
    LosesEarlyEnter,
    /// One Esc only asks whether to interrupt.
    DoubleEscape,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StatusRule {
    /// `title`, `screen`, or `first_screen` for before its first turn
    pub on: Surface,
    /// What must stand there
    pub text: String,
    /// `idle`, `working`, `blocked`, `signed_out` or `limited`
    pub state: ProgramState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Surface {
    Title,
    Screen,
    /// The screen, until the first turn begins. After that the same words could be the conversation's.
    FirstScreen,
}

/// The states of OSC 7501, and two kinds of being blocked that no key press of a person's ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
