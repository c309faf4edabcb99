//! Tests against real programs, which `.ci/run` installs. Each runs in namespaces of its own, where loopback is the
//! only network, the environment is empty and the home is fresh.

mod agents;
mod github;
mod night;
mod orchestrator;
mod screens;
mod tmux;
mod users;

use crate::support::{isolated, model, ran};

/// Runs a script with the packages that `.ci/install-real-programs` installs. Returns what it printed.
fn node(script: &str, input: &serde_json::Value) -> String {
    let bin = which::which("codex").unwrap();
    let mut given = tempfile::tempfile().unwrap();
    serde_json::to_writer(std::io::BufWriter::new(&given), input).unwrap();
    std::io::Seek::rewind(&mut given).unwrap();
    let mut node = std::process::Command::new("node");
    let said = ran(node.args(["-e", script]).env("NODE_PATH", bin.with_file_name("../node_modules")).stdin(given));
    assert_eq!(said.code, 0, "{}{}", said.out, said.err);
    said.out
}
