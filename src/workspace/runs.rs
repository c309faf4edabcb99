//! The programs that run in a checkout, each in a pane.

use std::{
    collections::HashSet,
    io::{Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    time::Duration,
};

use color_eyre::{Result, eyre::ensure};

use super::Workspace;
use crate::{
    model::*,
    pane::{Info, Label, Manner, Pane, Size, Spec, live_panes},
    system::{Environment, Home, files, process, sandbox::Confinement},
};

pub(super) struct Launch {
    pub name: String,

    pub argv: Vec<String>,
    /// Added to the project's environment.
    pub variables: Environment,
    pub manner: Manner,
    pub confined: bool,
    pub orchestrator: bool,
    pub timeout: Option<Duration>,

    pub status: Vec<StatusRule>,
    pub quirks: Vec<Quirk>,
}

impl Launch {
    /// `setup` or `verify`.
    pub fn check(name: String, command: &str, confined: bool, timeout: Duration) -> Self {
        // Output goes to a terminal, so some tools would start a pager and wait for a key.
        let variables = [("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_TERMINAL_PROMPT", "0")]
            .map(|(name, value)| (name.into(), value.into()))
            .into();
        Self {
            name,
            argv: ["/bin/sh", "-c", command].map(String::from).into(),
            variables,
            manner: Manner::Closed,
            orchestrator: false,
            confined,
            timeout: Some(timeout),
            status: Vec::new(),
            quirks: Vec::new(),
        }
    }
}

/// The memory of each project's runs.
pub fn measure(home: &Home, projects: Vec<(String, Vec<RunId>)>) -> Vec<(String, Vec<(RunId, u64)>)> {
    let panes = live_panes(home);
    let sums = process::memory_below(&panes.iter().map(|pane| pane.host_pid).collect::<Vec<_>>());
    let of = |key: PaneKey| {
        let pane = panes.iter().find(|pane| pane.label.key == key)?;
        if pane.is_proxy() { Pane::new(home, &key).far_memory() } else { sums.get(&pane.host_pid).copied() }
    };
    let read = |(project, runs): (String, Vec<RunId>)| {
        let readings = runs.into_iter().filter_map(|run| Some((run, of(PaneKey::of_run(&project, run))?))).collect();
        (project, readings)
    };
    projects.into_iter().map(read).collect()
}

impl Workspace {
    pub fn pane(&self, run: RunId) -> Pane {
        Pane::new(&self.home, &PaneKey::of_run(&self.project_key, run))
    }

    /// The prompt is kept beside the pane's log, so it is never in a commit.
    pub(super) fn write_prompt(&self, run: RunId, prompt: &str) -> Result<PathBuf> {
        let pane = self.pane(run);
        Home::make_private(pane.folder())?;
        let path = pane.folder().join("prompt.md");
        files::write_whole(&path, prompt.as_bytes(), true)?;
        Ok(path)
    }

    pub(super) fn answer_file(&self, run: RunId) -> PathBuf {
        self.pane(run).folder().join("answer.md")
    }

    /// What a headless run printed.
    pub fn answer(&self, run: RunId) -> String {
        files::read_text(&self.answer_file(run), bytesize::ByteSize::mib(8)).unwrap_or_default()
    }

    /// A file that an agent's preset needs. It never replaces one of the repository's.
    pub fn write_for_agent(&self, place: &Place, path: &str, text: &str) -> Result<()> {
        let tracked = Path::new(path).is_relative() && self.git(place).is_tracked(path)?;
        ensure!(
            !tracked,
            "this agent is told of its hooks through {path}, which the repository has too. Untrack that, or choose another `agent`"
        );
        files::write_whole(&self.path(place).join(path), text.as_bytes(), true)
    }

    /// The whole lines that an agent has added to its transcript since `read`, which is moved past them.
    pub fn new_lines(&self, transcript: &Path, read: &mut u64) -> String {
        if let Some(link) = self.link() {
            return link.new_lines(transcript, read).unwrap_or_default();
        }
        let mut bytes = Vec::new();
        let _ = std::fs::File::open(transcript)
            .and_then(|mut file| file.seek(SeekFrom::Start(*read)).and_then(|_| file.read_to_end(&mut bytes)));
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        *read += bytes.len() as u64;
        String::from_utf8_lossy_owned(bytes)
    }

    pub(super) fn open(&self, place: &Place, run: RunId, launch: Launch) -> Result<Pane> {
        let Launch { name, mut argv, variables, manner, confined, orchestrator, timeout, status, quirks } = launch;
        let history_lines = self.history_lines;
        let (folder, mut environment) = (self.path(place), Environment::clone(&self.environment));
        environment.extend(self.ports(place)?.into_iter().chain(variables));
        if confined {
            let read_only =
                vec![self.root.clone(), self.main().objects()?.common_folder(), self.home.config().to_owned()];
            let writable =
                self.commands.writable.iter().map(|path| files::resolve(path.as_ref(), &self.root)).collect();
            argv = Confinement { read_only, hidden: self.home.state(), writable, checkout: &folder }
                .wrap(argv, &mut environment);
        }
        let label = Label {
            key: PaneKey::of_run(&self.project_key, run),
            name,
            project: Some(self.project_name.clone()),
            worker: true,
            orchestrator,
        };
        Pane::open(
            &self.home,
            &Spec { label, argv, folder, size: Size::DEFAULT, history_lines, manner, timeout, status, quirks },
            &environment,
        )
    }

    /// Runs a check on the base branch, in a checkout of its own. Returns how it ended, and its output.
    pub fn rehearse(&self, command: &str, confined: bool, timeout: Duration) -> Result<(Exit, String)> {
        if !self.path(&Place::Rehearsal).exists() {
            self.furnish(self.scratch_at(&Place::Rehearsal, &self.tip(Target::Base)?)?.folder())?;
        }
        // It is no effect, so its number is from far above theirs.
        let run = EffectId(fastrand::u64(1 << 62..));
        let pane = self.open(&Place::Rehearsal, run, Launch::check("doctor".into(), command, confined, timeout))?;
        let result = (pane.follow(|_| {})?, pane.text());
        let _ = std::fs::remove_dir_all(pane.folder());
        Ok(result)
    }

    /// Deletes the logs of the project's runs that ended this long ago and are not needed. Returns how many.
    pub fn discard_old_panes(&self, age: Duration, needed: &HashSet<RunId>) -> usize {
        let run = |name: &str| name.strip_prefix(&self.project_key)?.strip_prefix('-')?.parse().ok().map(EffectId);
        let entries = std::fs::read_dir(self.home.panes()).into_iter().flatten().flatten();
        let runs = entries.filter_map(|entry| run(entry.file_name().to_str()?)).filter(|run| !needed.contains(run));
        let is_old = |pane: &Pane| {
            pane.folder().metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|it| it > age))
        };
        let old = runs.map(|run| self.pane(run)).filter(|pane| is_old(pane) && !pane.is_alive());
        old.filter(|pane| std::fs::remove_dir_all(pane.folder()).is_ok()).count()
    }

    /// Whether any pane of the project has printed within this time. One that cannot be asked may have.
    pub(super) fn has_printed_within(&self, time: Duration) -> bool {
        let is_ours = |pane: &Info| pane.label.key.0.starts_with(&self.project_key);
        let printed = |pane: &Info| {
            pane.is_proxy()
                || !Pane::new(&self.home, &pane.label.key)
                    .describe()
                    .is_ok_and(|it| it.last_output + time < jiff::Timestamp::now())
        };
        live_panes(&self.home).into_iter().filter(is_ours).any(|pane| printed(&pane))
    }
}
