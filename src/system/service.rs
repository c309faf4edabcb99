//! The system's services: starting the daemon at login, and keeping the machine awake.

use std::{
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr, ensure},
};

use super::{Home, IS_LINUX, files, process};

/// The machine does not go to sleep from idleness while this lasts. The helper ends when its input closes.
pub struct Awake(Option<Child>);

impl Awake {
    pub fn keep() -> Self {
        let argv: &[&str] = if IS_LINUX {
            &["systemd-inhibit", "--what=idle", "--who=swarmdeck", "--why=Agents are at work", "cat"]
        } else {
            &["caffeinate", "-i", "cat"]
        };
        Self(
            Command::new(argv[0])
                .args(&argv[1..])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok(),
        )
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(process::reap_later);
    }
}

pub struct Installed {
    pub path: PathBuf,
    /// Why it will not outlive a logout.
    pub warning: Option<String>,
}

fn run(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .wrap_err_with(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "`{program} {}` failed: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// The service gets the caller's PATH, since a service's own would have none of the agents on it.
pub fn install(home: &Home) -> Result<Installed> {
    let passed = ["PATH", "SHELL", "XDG_STATE_HOME", "XDG_CONFIG_HOME"]
        .into_iter()
        .filter_map(|name| Some((name.to_owned(), std::env::var(name).ok()?)));
    let (variables, exe): (Vec<_>, _) = (passed.chain(home.variable()).collect(), home.exe().to_string_lossy());
    let user = rustix::process::getuid().as_raw().to_string();
    if IS_LINUX {
        let path = etcetera::BaseStrategy::config_dir(&etcetera::choose_base_strategy()?)
            .join("systemd/user/swarmdeck.service");
        files::write_whole(&path, unit(&exe, &variables).as_bytes(), true)?;
        let written = || format!("{} is written, but not enabled", path.display());
        run("systemctl", &["--user", "daemon-reload"])
            .and_then(|_| run("systemctl", &["--user", "enable", "--now", "swarmdeck.service"]))
            .wrap_err_with(written)?;
        let lingers =
            run("loginctl", &["show-user", &user, "--property=Linger", "--value"]).is_ok_and(|answer| answer == "yes");
        return Ok(Installed {
            path,
            warning: (!lingers).then(|| "It will stop when you log out. Run `loginctl enable-linger`.".into()),
        });
    }
    let path = std::env::home_dir()
        .ok_or_eyre("there is no home folder")?
        .join("Library/LaunchAgents/dev.swarmdeck.daemon.plist");
    files::write_whole(&path, plist(&exe, &variables).as_bytes(), true)?;
    let _ = run("launchctl", &["bootout", &format!("gui/{user}/dev.swarmdeck.daemon")]);
    run("launchctl", &["bootstrap", &format!("gui/{user}"), &path.to_string_lossy()])?;
    Ok(Installed { path, warning: Some("macOS stops it when you log out. Lock the screen instead.".into()) })
}

fn unit(exe: &str, variables: &[(String, String)]) -> String {
    let quoted = |text: &str| serde_json::Value::from(text.replace('%', "%%")).to_string();
    let environment: String =
        variables.iter().map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")))).collect();
    format!(
        "[Unit]\nDescription=swarmdeck\n\n[Service]\nExecStart={} daemon run\n{environment}Restart=on-failure\nRestartSec=5\n\
         # The agents outlive the daemon, and one that runs out of memory takes nothing else with it.\n\
         KillMode=process\nOOMPolicy=continue\n\n[Install]\nWantedBy=default.target\n",
        quoted(exe)
    )
}

fn plist(exe: &str, variables: &[(String, String)]) -> String {
    let string = |text: &str| format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;"));
    let environment: String =
        variables.iter().map(|(name, value)| format!("<key>{name}</key>{}", string(value))).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n<key>Label</key><string>dev.swarmdeck.daemon</string>\n\
         <key>ProgramArguments</key><array>{}<string>daemon</string><string>run</string></array>\n\
         <key>EnvironmentVariables</key><dict>{environment}</dict>\n<key>RunAtLoad</key><true/>\n\
         <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>\n<key>AbandonProcessGroup</key><true/>\n</dict></plist>\n",
        string(exe)
    )
}
