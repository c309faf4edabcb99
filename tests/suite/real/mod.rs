//! Tests against real programs, which `.ci/run` installs. Each runs in namespaces of its own, where loopback is the
//! only network, the environment is empty and the home is fresh.

mod agents;
mod github;
mod model;
mod night;
mod orchestrator;
mod screens;
mod server;
mod tmux;

use crate::support::ran;

const INSIDE: &str = "SWARMDECK_TEST_ISOLATED";

/// Runs the calling test again in isolation, where `body` is what it does.
fn isolated(body: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return body();
    }
    let (home, test) = (tempfile::tempdir().unwrap(), std::thread::current().name().unwrap().to_owned());
    let mut command = std::process::Command::new("unshare");
    command
        .env_clear()
        .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()))
        .env("HOME", home.path())
        .env(INSIDE, "1");
    command.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    command.args([
        "--net",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
        "sh",
        "-c",
        r#"ip link set lo up && "$@"; exit $?"#,
        "sh",
    ]);
    let inner = ran(command.arg(std::env::current_exe().unwrap()).args(["--exact", "--ignored", &test]));
    assert!(inner.code == 0 && inner.out.contains("1 passed"), "{}{}", inner.out, inner.err);
}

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
