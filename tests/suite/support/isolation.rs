//! Namespaces in which loopback is the only network, the environment is empty and the home is fresh.

use super::ran;

const INSIDE: &str = "SWARMDECK_TEST_ISOLATED";

/// Runs the calling test again in isolation, where `body` is what it does.
pub fn isolated(body: impl FnOnce()) {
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
    command.envs(std::env::vars().filter(|(name, _)| name == "CHAOS_SEED"));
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
