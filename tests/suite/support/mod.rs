//! A repository, a home and a daemon for one test. All that runs in it ends with it.

mod isolation;
pub mod model;
mod screen;

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    time::Duration,
};

pub use isolation::isolated;
pub use screen::Screen;
use swarmdeck::{
    api::{Client, DaemonInfo, Request, Selector},
    model::*,
    pane::{Pane, live_panes},
    system::{Environment, Home, process},
};

pub const EXE: &str = env!("CARGO_BIN_EXE_swarmdeck");
/// No test takes this long. It only turns a hang into a failure.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// With this set, each world runs its tickets on the cluster that the `NOMAD_` variables name.
pub const ON_CLUSTER: &str = "SWARMDECK_TEST_ON_CLUSTER";

/// It runs the lines of its prompt that start with `$ `, so each ticket scripts its own agent.
const AGENT: &str = r#"eval "$(sed -n 's/^\$ //p' "$SWARMDECK_PROMPT_FILE")""#;

pub struct World {
    /// `$OUT` in every agent and check.
    pub dir: PathBuf,
    pub repo: PathBuf,
    pub home: Home,
    pub environment: Environment,
    alarm: mpsc::Sender<Duration>,
    _temp: tempfile::TempDir,
}

pub fn on_cluster() -> bool {
    std::env::var_os(ON_CLUSTER).is_some()
}

#[derive(Debug, PartialEq)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub fn ran(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no {wanted:?} in:\n{text}");
}

impl World {
    pub fn new(config: &str) -> Self {
        let world = Self::bare("home");
        world.first_commit();
        world.config(config);
        world
    }

    /// A repository with no commits. Its path has a space and a letter outside ASCII.
    pub fn bare(home_name: &str) -> Self {
        let temp = tempfile::tempdir().unwrap();
        let dir = temp.path().canonicalize().unwrap();
        let (repo, state) = (dir.join("the café"), dir.join(home_name));
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let variables = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", text(&dir)),
            ("OUT", text(&dir)),
            ("SWARMDECK_HOME", text(&state)),
            ("DECK", EXE.into()),
            ("SHELL", "/bin/sh".into()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let (home, (alarm, rung)) = (Home::at(&state, EXE.into()), mpsc::channel());
        let stuck = home.clone();
        std::thread::spawn(move || {
            let mut left = Ok(PATIENCE);
            while let Ok(time) = left {
                left = rung.recv_timeout(time);
            }
            (left == Err(mpsc::RecvTimeoutError::Timeout)).then(|| shut_down(&stuck))
        });
        let nomad = std::env::vars().filter(|(name, _)| name.starts_with("NOMAD_") && on_cluster());
        let environment = variables.map(|(name, value)| (name.to_owned(), value)).into_iter().chain(nomad).collect();
        let world = Self { dir, repo, home, environment, alarm, _temp: temp };
        std::fs::create_dir(&world.repo).unwrap();
        world.write("../.gitconfig", "[user]\nname = Tester\nemail = tester@example.invalid\nuseConfigOnly = true\n");
        world.machine("");
        world.sh("git init -q -b main");
        world
    }

    /// For a test that keeps its own time.
    pub fn take_your_time(&self) {
        self.give_up_in(Duration::MAX);
    }

    /// The daemon and the panes are ended then, which fails whatever waits for them.
    pub fn give_up_in(&self, time: Duration) {
        self.alarm.send(time).unwrap();
    }

    pub fn first_commit(&self) {
        self.sh("echo hello > README; echo .swarm > .git/info/exclude; git add -A; git commit -qm first");
    }

    pub fn write(&self, path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
        swarmdeck::system::files::write_whole(&self.repo.join(path), text.as_ref(), true).unwrap();
    }

    pub fn machine(&self, config: &str) {
        self.write(
            self.home.config().join("config.toml"),
            format!("min_free_disk = '1MiB'\nmin_free_memory = '1MiB'\n{config}"),
        );
    }

    /// With the agents `plain` (the default) and `talker`, which is interactive.
    pub fn config(&self, config: &str) {
        let turn = r#"hook() { printf '{"hook_event_name":"%s","last_assistant_message":"%s","session_id":"%s","transcript_path":"%s"}' "$1" "$2" "${SESSION:-first}" "$OUT/$SWARMDECK_TICKET.jsonl" | "$DECK" hook; }
            say() { hook Stop "$1"; }; hear() { read -r heard; hook UserPromptSubmit; }; hook UserPromptSubmit"#;
        // A node has none of this world's variables.
        let env = format!("env = {{ OUT = '{}', DECK = '{EXE}' }}", self.dir.display());
        let agents = format!(
            "[agents.plain]\ncommand = ['sh', '-c', '''{AGENT} ''']\n{env}\n\
             [agents.talker]\ncommand = ['sh', '-c', '''{turn}; {AGENT}; cat''', '{{prompt_file}}']\ninteractive = true\ntranscript = 'claude'\n{env}\n"
        );
        let runner = if on_cluster() { "runner = 'nomad'\n" } else { "" };
        let default = if config.split("[[").next().unwrap().contains("agent =") { "" } else { "agent = 'plain'\n" };
        self.write(".swarm/config.toml", format!("{runner}{default}{config}\n{agents}"));
    }

    pub fn ticket(&self, id: &str, front_matter: &str, script: &str) {
        self.write(format!(".swarm/tickets/{id}.md"), format!("---\n{front_matter}\n---\nDo this.\n$ {script}\n"));
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(&self.environment).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let ran = ran(self.command("sh").args(["-ec", script]));
        assert_eq!(ran.code, 0, "{script}: {ran:#?}");
        ran.out.trim_end().to_owned()
    }

    pub fn deck(&self, line: &str) -> Ran {
        ran(self.command(EXE).args(shlex::split(line).unwrap()))
    }

    /// Returns what it printed on both streams.
    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> String {
        let ran = self.deck(line);
        assert_eq!(ran.code, code, "{line}:\n{}{}", ran.out, ran.err);
        ran.out + &ran.err
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.exits(0, line)
    }

    pub fn client(&self) -> Client {
        Client::new(&self.home, Selector::Around(self.repo.clone()), false)
    }

    pub fn status(&self) -> Status {
        serde_json::from_str(&self.ok("status --json")).unwrap()
    }

    pub fn view(&self, id: &str) -> TicketView {
        self.status().tickets.into_iter().find(|ticket| ticket.id.as_str() == id).unwrap()
    }

    pub fn entries(&self, kind: EntryKind) -> Vec<String> {
        let all = self.ok("events --json");
        all.lines()
            .map(|line| serde_json::from_str::<Entry>(line).unwrap())
            .filter(|entry| entry.kind == kind)
            .map(|entry| entry.to_string())
            .collect()
    }

    /// Looks again at each change of the project.
    #[track_caller]
    pub fn until(&self, holds: impl Fn(&Status) -> bool) -> Status {
        let (client, mut last) = (self.client(), self.status());
        let followed = client.follow(0, |_, _| {
            last = client.call(Request::Status)?;
            Ok(!holds(&last))
        });
        let screens = || {
            last.tickets
                .iter()
                .filter_map(|ticket| Some(Pane::new(&self.home, ticket.pane.as_ref()?).text()))
                .collect::<String>()
        };
        assert!(followed.is_ok(), "it never came about: {:?}\n{:?}\n{}", last.tickets, last.inbox, screens());
        last
    }

    #[track_caller]
    pub fn until_stage(&self, id: &str, stage: StageName) -> TicketView {
        let is_it = |ticket: &TicketView| ticket.id.as_str() == id && ticket.stage == stage;
        self.until(|status| status.tickets.iter().any(is_it)).tickets.into_iter().find(is_it).unwrap()
    }

    /// The ticket's agent, once it has printed this.
    #[track_caller]
    pub fn agent(&self, id: &str, printed: &str) -> Screen {
        let screen = Screen::of(Pane::new(&self.home, &self.until_stage(id, StageName::Working).pane.unwrap()));
        screen.shows(printed);
        screen
    }

    /// A free pane that runs a script.
    pub fn pane(&self, name: &str, cols: u16, rows: u16, script: &str) -> Screen {
        self.ok(&format!("tmux new -d -s {name} -x {cols} -y {rows} {}", shlex::try_quote(script).unwrap()));
        Screen::of(Pane::new(&self.home, &swarmdeck::pane::find_pane(&self.home, name).unwrap()))
    }

    /// A terminal of another world, with a script of this world running in it.
    pub fn terminal(&self, cols: u16, rows: u16, script: &str) -> (World, Screen) {
        let outer = World::bare("home");
        let variables = self.environment.iter().map(|(name, value)| format!("{name}={value}"));
        let words: Vec<_> =
            ["env".to_owned()].into_iter().chain(variables).chain(["sh".into(), "-c".into(), script.into()]).collect();
        let folder = shlex::try_quote(self.repo.to_str().unwrap()).unwrap();
        let screen = outer.pane(
            "terminal",
            cols,
            rows,
            &format!("cd {folder}; exec {}", shlex::try_join(words.iter().map(String::as_str)).unwrap()),
        );
        (outer, screen)
    }

    pub fn kill_daemon(&self) {
        process::signal(self.client().call::<DaemonInfo>(Request::Info).unwrap().pid, process::Signal::KILL);
        std::fs::File::open(self.home.daemon_lock()).unwrap().lock_shared().unwrap();
    }
}

/// A zombie has ended.
pub fn is_running(pid: &str) -> bool {
    let mut system = sysinfo::System::new().unwrap();
    let pid: sysinfo::Pid = pid.trim().parse().unwrap();
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}

fn shut_down(home: &Home) {
    if Client::new(home, Selector::Named(String::new()), false).call::<()>(Request::Shutdown).is_ok() {
        let _ = std::fs::File::open(home.daemon_lock()).and_then(|lock| lock.lock_shared());
    }
    live_panes(home).iter().for_each(|pane| Pane::new(home, &pane.label.key).end());
}

impl Drop for World {
    fn drop(&mut self) {
        shut_down(&self.home);
    }
}
