//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use color_eyre::Result;

use crate::{
    api::{Client, NewTicket, Selector},
    remote::{Host, Needs},
    system::Home,
};

/// Runs a swarm of coding agents from tickets to merged code. With no command, opens the control room.
#[derive(Parser)]
#[command(name = "swarmdeck", version)]
pub struct Arguments {
    /// The project [default: the one around the current folder]
    #[arg(short, long, global = true, value_name = "NAME")]
    project: Option<String>,
    /// Run on this server, through ssh
    #[arg(long, global = true, value_name = "NAME[:FOLDER]")]
    pub host: Option<Host>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Arguments {
    pub fn needs(&self) -> Needs {
        match self.command {
            None | Some(Command::Attach { .. } | Command::Chat) => Needs::Screen,
            Some(Command::Mcp { skill: false, .. }) => Needs::Session,
            _ => Needs::Terminal,
        }
    }

    pub fn client(&self, home: &Home) -> Result<Client> {
        let project = match &self.project {
            Some(name) => Selector::Named(name.clone()),
            // A command that needs no project still works where the current folder has been deleted.
            None => Selector::Around(std::env::current_dir().unwrap_or("/".into())),
        };
        Ok(Client::new(home, project, true))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a swarm of scripted agents on a throwaway repository
    Demo {
        /// Play the human's part too, and print the events
        #[arg(long)]
        headless: bool,
    },
    /// Set this repository up as a project
    Init {
        /// Let agents reach the network from their sandbox [default: ask, or no]
        #[arg(long)]
        network: bool,
    },
    /// Try everything that a swarm will need: git, the agents, the sandbox, the checks, memory and disk
    Doctor {
        /// Only send a test alert
        #[arg(long)]
        alert: bool,
    },
    /// Save and remove worktrees that nothing needs, and delete old logs
    Clean,
    /// Have the system start the daemon
    #[command(subcommand)]
    Service(ServiceCommand),
    /// Tokens and money by ticket, attempt and model
    Spend,
    /// Add a ticket
    Add {
        /// What to build. With `-` or none, it is read from standard input
        #[arg(id = "text", value_name = "PROMPT")]
        prompt: Option<String>,
        #[command(flatten)]
        ticket: Box<NewTicket>,
    },
    /// Bring in a tracker, beads, Task Master's tasks, active-tasks.json or GitHub's issues
    Import {
        /// The file, or its folder
        #[arg(required_unless_present = "github")]
        path: Option<PathBuf>,
        /// The open issues with this label
        #[arg(long, value_name = "LABEL", conflicts_with = "path")]
        github: Option<String>,
        /// Which of Task Master's tags [default: master]
        #[arg(long)]
        tag: Option<String>,
    },
    /// Have the orchestrator turn a request into draft tickets
    Plan {
        text: String,
        /// Let them run without a look
        #[arg(long)]
        accept: bool,
    },
    /// Talk with the orchestrator in its own pane
    Chat,
    /// Let drafts run
    Accept(Drafts),
    /// Move drafts to .swarm/discarded
    Discard(Drafts),
    /// Search your notes, and what earlier tickets taught
    Search {
        #[arg(required = true)]
        words: Vec<String>,
    },
    /// The first-try rate, time and cost, by agent and kind
    Stats,
    /// What landed, what it cost and what waits
    Digest {
        #[arg(long, default_value = "24h", value_parser = humantime::parse_duration, value_name = "SPAN")]
        since: std::time::Duration,
    },
    /// Serve MCP on standard input and output
    Mcp {
        /// Leave out every tool that changes anything
        #[arg(long)]
        read_only: bool,
        /// Add the tools that accept drafts, approve and reject
        #[arg(long, conflicts_with = "read_only")]
        allow_approve: bool,
        /// Print the skill file, and serve nothing
        #[arg(long, exclusive = true)]
        skill: bool,
    },
    /// Print the project as a tracker
    Export,
    /// Let the project dispatch in the background, under its config as it now is
    Start {
        /// Pause at this time of day, such as 07:00, and save the work in flight
        #[arg(long, value_name = "TIME", value_parser = time_of_day)]
        until: Option<jiff::Timestamp>,
    },
    /// Start no new agent. Those that run carry on
    Pause,
    /// Start, and print events until only a human can move things on
    #[command(after_help = "Exits 0 on ALL_DONE, 10 on PHASE_GATE, 11 on BLOCKED and 12 on PAUSED.")]
    Run {
        /// Show what would happen, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// As for `start`
        #[arg(long, value_name = "TIME", value_parser = time_of_day)]
        until: Option<jiff::Timestamp>,
    },
    /// Print events until only a human can move things on. It starts nothing, so it suits cron
    #[command(after_help = "Exits as `run` does.")]
    Wait,
    /// What is happening
    Status,
    /// What can start now, and why the rest cannot
    Dispatch,
    /// What needs a human
    Inbox,
    /// Every gate of the work on its way to landing: checks, guards, reviews, CI and approval
    Gates { id: Option<String> },
    /// The dependency graph
    Graph {
        #[arg(long, value_enum, default_value = "text", ignore_case = true)]
        format: super::graph::Format,
    },
    /// The record of what happened
    Events {
        #[arg(short, long)]
        follow: bool,
    },
    /// The output of a ticket's panes or of a free pane, as plain text
    Logs {
        id: String,
        #[arg(short, long)]
        follow: bool,
        /// [default: the last]
        #[arg(long, value_name = "N")]
        attempt: Option<u32>,
    },
    /// A ticket's work so far, or what approving the phase would merge
    Diff { id: Option<String> },
    /// Redirect an agent. Prints submitted, queued or unconfirmed
    Send {
        #[arg(required_unless_present = "all")]
        id: Option<String>,
        #[arg(required_unless_present = "all", allow_hyphen_values = true)]
        text: Option<String>,
        /// Interrupt the turn first
        #[arg(long)]
        now: bool,
        /// Send this to every agent at work
        #[arg(long, value_name = "TEXT", conflicts_with = "id")]
        all: Option<String>,
    },
    /// Pass the open phase gate, or merge a ticket that is ready
    Approve {
        id: Option<String>,
        /// Refuse unless this is still the head
        #[arg(long, value_name = "SHA")]
        commit: Option<String>,
    },
    /// Send a ticket back or, with no id, file a fix ticket in the phase
    #[command(allow_missing_positional = true)]
    Reject { id: Option<String>, text: String },
    /// Give a ticket a fresh attempt in its worktree
    Retry { id: String },
    /// End a ticket's agent and save its work
    Stop { id: String },
    /// Give a ticket up, and release the tickets that depend on it
    Skip { id: String },
    /// Mark a ticket done that was finished by other means. The commit must be in `base` or `swarm/integration`
    Done { id: String, sha: Option<String> },
    /// Bring a ticket's last saved work back into its worktree
    Restore { id: String },
    /// Undo a ticket's landing, through the same gates
    Revert { id: String },
    /// Show one pane on the whole screen, and type into it
    Attach { name: String },
    /// Open a pane with a shell or a command, and attach to it
    Shell {
        name: Option<String>,
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// The tmux commands that agent scripts use
    Tmux {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// The background process that all projects share
    #[command(subcommand)]
    Daemon(DaemonCommand),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
    /// For an interactive agent's hooks: passes the JSON on standard input to its pane
    Hook,
    /// For a Nomad job: serves one ticket on this node
    Node,
    #[command(hide = true)]
    DemoAgent { prompt_file: PathBuf },
}

#[derive(clap::Args)]
pub struct Drafts {
    #[arg(required_unless_present = "all")]
    pub ids: Vec<String>,
    /// All that the orchestrator, MCP or an import has proposed
    #[arg(long, conflicts_with = "ids")]
    all: bool,
}

#[derive(Subcommand)]
pub enum DaemonCommand {
    /// Run it in the foreground
    Run {
        #[arg(long, hide = true)]
        detach: bool,
    },
    /// Report its pid and projects. Exits 1 if it is not running
    Status,
    /// Stop it, and leave the agents running
    Stop,
}

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// Write and start a systemd user unit or a launchd agent, with your PATH
    Install,
}

fn time_of_day(text: &str) -> Result<jiff::Timestamp, &'static str> {
    crate::system::clock::next(text, jiff::Timestamp::now(), jiff::tz::TimeZone::system())
        .ok_or("write it as 07:00 or 7am")
}
