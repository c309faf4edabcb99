//! A whole swarm on a throwaway repository, with a home and a daemon of its own. Only the agents are scripted.

mod agent;
mod plan;

use std::{
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

pub use agent::run as agent;
use color_eyre::{
    Result,
    eyre::{WrapErr, bail, ensure},
};
use plan::{Part, SCRIPTS};
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM},
    iterator::Signals,
};

use crate::{
    api::{Client, Request, Selector},
    model::*,
    pane::{Pane, live_panes},
    system::{Environment, Home, environment, files, process},
};

#[derive(Clone)]
struct Stage {
    folder: PathBuf,
    repo: PathBuf,
    client: Client,
    environment: Environment,
}

pub fn run(user_home: &Home, headless: bool) -> Result<()> {
    ensure!(
        headless || std::io::stdin().is_terminal(),
        "the demo needs a terminal. `swarmdeck demo --headless` does not"
    );
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    let stage = Stage::new(user_home.exe(), headless)?;
    let (sender, ending) = std::sync::mpsc::channel();
    let mut room = None;
    let result = stage.set_up().and_then(|()| {
        let (player, finished) = (stage.clone(), sender.clone());
        if headless {
            std::thread::spawn(move || finished.send(player.play()));
        } else {
            let mut child = stage.client.home().command().current_dir(&stage.repo).spawn()?;
            room = Some(child.id());
            std::thread::spawn(move || finished.send(child.wait().map(drop).map_err(Into::into)));
        }
        std::thread::spawn(move || {
            signals.forever().next().map(|_| sender.send(Err(color_eyre::eyre::eyre!("the demo was interrupted"))))
        });
        ending.recv()?
    });
    if let (Err(_), Some(room)) = (&result, room) {
        process::signal(room, process::Signal::TERM);
    }
    stage.strike()?;
    result?;
    Ok(writeln!(
        std::io::stdout(),
        "The demo has cleaned up after itself. To use swarmdeck, run `swarmdeck` in a repository."
    )?)
}

impl Stage {
    fn new(exe: &Path, headless: bool) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("swarmdeck-demo-").tempdir()?.keep().canonicalize()?;
        let (repo, home) = (folder.join("shop"), Home::at(&folder.join("home"), exe.to_owned()));
        let mut environment = environment();
        // The user's hooks and signing keys have no business here.
        environment.retain(|name, _| !name.starts_with("GIT_"));
        let pace = if headless { "30" } else { "900" };
        let own = [("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), (agent::PACE_VARIABLE, pace)];
        environment.extend(own.map(|(name, value)| (name.into(), value.into())));
        Ok(Self { client: Client::new(&home, Selector::Around(repo.clone()), false), folder, repo, environment })
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.repo).env_clear().envs(&self.environment).stdin(Stdio::null());
        let output = command.output().wrap_err_with(|| format!("the demo needs {program}"))?;
        let text = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
        ensure!(output.status.success(), "{program} {} failed: {text}", arguments.join(" "));
        Ok(text)
    }

    fn set_up(&self) -> Result<()> {
        let home = self.client.home();
        std::fs::create_dir(&self.repo)?;
        // Scripted agents take a few megabytes each.
        files::write_whole(
            &home.config().join("config.toml"),
            b"min_free_memory = \"64MiB\"\nmin_free_disk = \"16MiB\"\n",
            false,
        )?;
        plan::write(&self.repo, home.exe())?;
        self.command("git", &["init", "--quiet", "--initial-branch=main"])?;
        self.command("git", &["config", "user.name", "swarmdeck demo"])?;
        self.command("git", &["config", "user.email", "demo@example.invalid"])?;
        self.command("git", &["add", "--all"])?;
        self.command("git", &["commit", "--quiet", "-m", "Open the shop"])?;
        Client::new(home, self.client.project().clone(), true)
            .call(Request::Start { environment: self.environment.clone(), until: None })
    }

    /// The human's part: redirect the agent that drifts, and approve each gate.
    fn play(&self) -> Result<()> {
        let mut out = std::io::stdout();
        writeln!(out, "The agents are scripted. Their terminals, git, the checks and the rules are real.\n")?;
        let mut redirected = false;
        self.client.follow(0, |events, current| {
            events
                .entries
                .iter()
                .try_for_each(|entry| writeln!(out, "{}", entry.line(jiff::tz::TimeZone::system())))?;
            redirected = redirected || self.redirect_drifter()?;
            match events.signal {
                Signal::PhaseGate if current => {
                    self.client.call::<Vec<Entry>>(Request::Answer {
                        subject: None,
                        answer: Answer::Approve { commit: None },
                    })?;
                }
                Signal::Blocked | Signal::Paused => bail!("the demo's swarm is {}", events.signal),
                _ => {}
            }
            Ok(events.signal != Signal::AllDone || !current)
        })?;
        let passed = self.command("sh", &["check.sh"])?.lines().count();
        ensure!(passed == SCRIPTS.len(), "only {passed} of {} tests are on main", SCRIPTS.len());
        Ok(writeln!(out, "\n{}: {passed} tickets are on main, and their tests pass there.", Signal::AllDone)?)
    }

    fn redirect_drifter(&self) -> Result<bool> {
        let status: Status = self.client.call(Request::Status)?;
        let drifts = |ticket: &TicketView| {
            SCRIPTS.iter().any(|script| script.part == Part::Drifts && script.id == ticket.id.as_str())
        };
        let Some((id, key)) =
            status.tickets.into_iter().find(drifts).and_then(|ticket| Some((ticket.id, ticket.pane?)))
        else {
            return Ok(false);
        };
        let pane = Pane::new(self.client.home(), &key);
        let seen = (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(20));
            pane.text().contains(agent::DRIFT_NOTICE)
        });
        ensure!(seen, "{id} never began to drift");
        let text = "Stop that. Only write the coupon function.".into();
        self.client.call::<Delivery>(Request::Send { ticket: id.to_string(), text, now: false }).map(|_| true)
    }

    fn strike(&self) -> Result<()> {
        let home = self.client.home();
        let _ = self.client.call::<()>(Request::Shutdown);
        let _ = std::fs::File::open(home.daemon_lock()).and_then(|lock| lock.lock_shared());
        // A git or a host that the daemon had just started may still be writing.
        for _ in 0..20 {
            live_panes(home).iter().for_each(|pane| Pane::new(home, &pane.label.key).end());
            std::thread::sleep(Duration::from_millis(50));
            if live_panes(home).is_empty() && std::fs::remove_dir_all(&self.folder).is_ok() {
                return Ok(());
            }
        }
        bail!("cannot remove {}", self.folder.display())
    }
}
