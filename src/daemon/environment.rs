//! The environment that runs get. It is held in memory only, so after a restart it has to be found again.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use crate::{
    git::REDIRECTING_VARIABLES,
    model::{Commands, ProjectState},
    nomad,
    pane::Pane,
    system::{Environment, Home, environment, process},
};

/// swarmdeck speaks to these services itself. No run may.
const OUR_TOKENS: [&str; 5] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "TELEGRAM_BOT_TOKEN"];
/// A variable whose name ends so is taken to be needed, whether or not a command names it.
const NEEDED_ENDINGS: [&str; 6] = ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD", "_URL", "_CREDENTIALS"];
/// These belong to the terminal or the editor that `start` was typed in, and die with it.
const OF_A_TERMINAL: [&str; 15] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "TERM",
    "COLORTERM",
    "TMUX",
    "SSH_",
    "XDG_SESSION",
    "VSCODE_",
    "STARSHIP_",
    "KITTY_",
    "ITERM_",
    "WARP_",
    "ATUIN_",
];
const LOGIN_PATIENCE: Duration = Duration::from_secs(5);

/// A run's own variables must not pass from a caller's pane to every agent either.
pub fn cleaned(mut environment: Environment) -> Environment {
    let ours = |name: &str| OUR_TOKENS.contains(&name) || (name.starts_with("SWARMDECK_") && name != Home::VARIABLE);
    environment.retain(|name, _| !REDIRECTING_VARIABLES.contains(&name.as_str()) && !ours(name));
    environment
}

pub struct Parts {
    pub nomad: Arc<Environment>,
    pub of_orchestrator: Arc<Environment>,
    pub of_runs: Arc<Environment>,
}

/// A project that uses no cluster may have its own use for Nomad's variables.
pub fn part(environment: Environment, commands: &Commands, on_cluster: bool) -> Parts {
    let (nomad, rest): (_, Environment) =
        environment.into_iter().partition(|(name, _)| on_cluster && name.starts_with(nomad::PREFIX));
    let (reserved, shared) =
        rest.into_iter().partition(|(name, _)| commands.orchestrator.iter().any(|it| it.env.contains(name)));
    Parts { nomad: Arc::new(nomad), of_orchestrator: Arc::new(reserved), of_runs: Arc::new(shared) }
}

/// After a restart: the runs' environment, with the tokens that the daemon was started with.
pub fn with_tokens(of_runs: &Environment) -> Environment {
    let tokens = environment().into_iter().filter(|(name, _)| OUR_TOKENS.contains(&name.as_str()));
    of_runs.clone().into_iter().chain(tokens).collect()
}

/// Stored, so it must not change between versions as the standard hasher may.
fn mark(value: &str) -> u16 {
    value.bytes().fold(0u16, |sum, byte| sum.wrapping_mul(251).wrapping_add(byte.into()))
}

pub fn marks(environment: &Environment) -> BTreeMap<String, u16> {
    environment.iter().map(|(name, value)| (name.clone(), mark(value))).collect()
}

/// Returns the environment, and the names of what is needed and was not found.
///
/// A live host's value or the daemon's own counts only if it is the one from `start`, since either may have been set
/// for something else. The login shell is asked for the rest.
pub fn recover(state: &ProjectState, hosts: impl Iterator<Item = Pane>) -> (Environment, Vec<String>) {
    let own = cleaned(environment());
    if state.variables.is_empty() {
        return (own, Vec::new());
    }
    let sources = hosts.filter_map(|pane| pane.environment().ok()).chain([own.clone()]).flatten();
    let mut found: Environment =
        sources.filter(|(name, value)| state.variables.get(name) == Some(&mark(value))).collect();
    let missing = |found: &Environment| {
        state.variables.keys().filter(|name| !found.contains_key(*name)).cloned().collect::<Vec<_>>()
    };
    if !missing(&found).iter().all(|name| is_of_a_terminal(name)) {
        static LOGIN: std::sync::OnceLock<Environment> = std::sync::OnceLock::new();
        let basics = own.iter().filter(|(name, _)| ["PATH", "HOME", "USER", "SHELL", "LANG"].contains(&name.as_str()));
        let basics: Environment = basics.map(|(name, value)| (name.clone(), value.clone())).collect();
        for (name, value) in LOGIN
            .get_or_init(|| login_environment(&basics))
            .clone()
            .into_iter()
            .chain(basics)
            .filter(|(name, _)| state.variables.contains_key(name))
        {
            found.entry(name).or_insert(value);
        }
    }
    let lost = missing(&found).into_iter().filter(|name| is_needed(name, &state.settings.commands)).collect();
    (found, lost)
}

fn is_of_a_terminal(name: &str) -> bool {
    OF_A_TERMINAL.iter().any(|start| name.starts_with(start))
}

fn is_needed(name: &str, commands: &Commands) -> bool {
    let own_agents = commands.agents.values().flat_map(|agent| &agent.command);
    let named = |command: &String| {
        [format!("${name}"), format!("${{{name}")].iter().any(|use_| {
            command
                .split(use_.as_str())
                .skip(1)
                .any(|after| !after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_'))
        })
    };
    let secret = NEEDED_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !is_of_a_terminal(name);
    secret
        || ["PATH", "HOME"].contains(&name)
        || (commands.uses_cluster() && name.starts_with(nomad::PREFIX))
        || commands.orchestrator.as_ref().is_some_and(|it| it.env.iter().any(|own| own == name))
        || (name != "PWD"
            && commands.setup.iter().chain(&commands.verify).chain(&commands.on_done).chain(own_agents).any(named))
}

fn login_environment(basics: &Environment) -> Environment {
    let mut shell = std::process::Command::new(basics.get("SHELL").map_or("/bin/sh", String::as_str));
    // The shell's start-up files may print, so a NUL parts that from the first variable.
    shell.args(["-l", "-i", "-c", r"printf '\0'; env -0"]).env_clear().envs(basics);
    let printed = process::output_within(&mut shell, LOGIN_PATIENCE).map_or_default(|output| output.stdout);
    let text = String::from_utf8_lossy(&printed);
    text.split('\0')
        .skip(1)
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}
