//! Codex runs a hook only once its hash is trusted. This trusts swarmdeck's own for one launch, and edits no config.

use std::{
    io::BufReader,
    path::Path,
    process::{Command, Stdio},
    sync::{Mutex, PoisonError, mpsc},
    time::{Duration, SystemTime},
};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr, ensure, eyre},
};
use serde_json::{Value, json};

use crate::system::{Environment, process, wire};

const PATIENCE: Duration = Duration::from_secs(30);

/// The program, when it was installed, and its hook settings.
type Question = (String, SystemTime, Vec<String>);

/// Asking takes a process of its own, so the last answer is kept.
static LAST: Mutex<Option<(Question, String)>> = Mutex::new(None);

/// The arguments that trust the hooks set in `argv`.
pub fn trust_hooks(argv: &[String], repo: &Path, environment: &Environment) -> Result<[String; 2]> {
    let hooks =
        argv.windows(2).filter(|pair| pair[0] == "-c" && pair[1].starts_with("hooks.")).flatten().cloned().collect();
    let question = (argv[0].clone(), std::fs::metadata(&argv[0])?.modified()?, hooks);
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    let state = match last.as_ref().filter(|(asked, _)| *asked == question) {
        Some((_, state)) => state.clone(),
        None => {
            let state = ask(&question, repo, environment)
                .wrap_err("Codex did not list its hooks. Check that `codex` starts, or update it")?;
            last.insert((question, state)).1.clone()
        }
    };
    Ok(["-c".to_owned(), state])
}

fn ask((program, _, hooks): &Question, repo: &Path, environment: &Environment) -> Result<String> {
    let mut command = Command::new(program);
    command.args(hooks).arg("app-server").env_clear().envs(environment).current_dir(repo);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or_eyre("it has no pipes")?;
    let client = json!({"name": "swarmdeck", "version": env!("CARGO_PKG_VERSION")});
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": client}}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [repo]}}),
    ];
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        let answers = requests.iter().map(|request| {
            wire::write(&input, request).ok()?;
            std::iter::from_fn(|| wire::read::<Value>(&mut output).ok()).find(|reply| reply["id"] == request["id"])
        });
        sender.send(answers.collect::<Option<Vec<_>>>().and_then(|mut answers| answers.pop()))
    });
    let answer = receiver.recv_timeout(PATIENCE);
    process::signal(server.id(), process::Signal::TERM);
    process::reap_later(server);
    let answer = answer.ok().flatten().ok_or_else(|| eyre!("its app-server gave no answer"))?;
    let listed = answer["result"]["data"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|folder| folder["hooks"].as_array())
        .flatten();
    let ours = listed.filter(|hook| hook["source"] == "sessionFlags");
    let trust = |hook: &Value| {
        let hash = hook["currentHash"].as_str()?;
        Some((hook["key"].as_str()?.to_owned(), toml::toml! { trusted_hash = hash }.into()))
    };
    let state: toml::Table = ours.filter_map(trust).collect();
    ensure!(!state.is_empty(), "its app-server answered {answer}");
    Ok(format!("hooks.state={}", toml::Value::Table(state)))
}
