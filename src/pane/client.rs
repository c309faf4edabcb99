//! Opens panes and talks to their hosts.

use std::{
    io::{self, BufReader},
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use color_eyre::{
    Result,
    eyre::{WrapErr, eyre},
};

use super::{KEY_VARIABLE, journal, log, protocol::*, registry};
use crate::{
    model::{Delivery, Exit, PaneKey, Vitals},
    system::{Environment, Home, files, process, wire},
    terminal::Input,
};

/// How long a host may take over a request before it is taken to be stuck.
const PATIENCE: Duration = Duration::from_secs(30);

/// A pane, alive or not.
#[derive(Clone, Debug)]
pub struct Pane {
    home: Home,
    key: PaneKey,
    folder: PathBuf,
}

pub struct Session(wire::Connection);

impl Session {
    pub fn open(socket: &Path) -> io::Result<Self> {
        wire::Connection::open(socket).map(Self)
    }

    pub fn send(&self, request: &Request) -> io::Result<()> {
        self.0.send(request)
    }

    /// A second handle on the connection, for writing from another thread.
    pub fn writer(&self) -> io::Result<std::os::unix::net::UnixStream> {
        self.0.stream().try_clone()
    }

    pub fn receive(&mut self) -> io::Result<Reply> {
        loop {
            match self.0.receive() {
                Ok(Reply::Hello { .. }) => {}
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {}
                Ok(Reply::Refused(why)) => return Err(io::Error::other(why)),
                reply => return reply,
            }
        }
    }

    pub fn ask(&mut self, request: &Request) -> io::Result<Reply> {
        self.0.stream().set_read_timeout(Some(PATIENCE))?;
        self.send(request)?;
        self.receive()
    }
}

/// Sends a request and takes the one kind of reply that it has.
macro_rules! ask {
    ($pane:expr, $request:expr, $reply:pat => $value:expr) => {
        match $pane.connect()?.ask(&$request)? {
            $reply => Ok($value),
            other => Err(io::Error::other(format!("the pane's host answered {other:?}"))),
        }
    };
}

impl Pane {
    pub fn new(home: &Home, key: &PaneKey) -> Self {
        Self { home: home.clone(), key: key.clone(), folder: home.pane(key) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.folder.join("sock")
    }

    pub fn was_opened(&self) -> bool {
        journal::path(&self.folder).exists()
    }

    pub fn is_alive(&self) -> bool {
        files::is_locked(&journal::path(&self.folder))
    }

    /// Returns once the program runs. The environment and the command line are never written to disk by this.
    pub fn open(home: &Home, spec: &Spec, environment: &Environment) -> Result<Self> {
        Self::start_host(home, &spec.label.key, "host", &(home, spec), environment)
    }

    pub fn start_host(
        home: &Home,
        key: &PaneKey,
        word: &str,
        orders: &impl serde::Serialize,
        environment: &Environment,
    ) -> Result<Self> {
        let pane = Self::new(home, key);
        Home::make_private(&pane.folder)?;
        let mut command = home.command();
        command.arg(word).env_clear().envs(environment).envs(home.variable()).current_dir("/");
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut host = spawned.wrap_err_with(|| format!("cannot start {}", home.exe().display()))?;
        let (input, output) =
            host.stdin.take().zip(host.stdout.take()).ok_or_else(|| eyre!("the host has no pipes"))?;
        process::reap_later(host);
        wire::write(input, orders)?;
        let started: Result<(), String> =
            wire::read(&mut BufReader::new(output)).wrap_err("the pane's host ended at once")?;
        started.map(|()| pane).map_err(|why| eyre!(why))
    }

    pub fn connect(&self) -> io::Result<Session> {
        Session::open(&self.socket())
    }

    pub fn capture(&self, history: usize) -> io::Result<Capture> {
        ask!(self, Request::Capture { history }, Reply::Capture(capture) => capture)
    }

    pub fn describe(&self) -> io::Result<Description> {
        ask!(self, Request::Describe, Reply::Description(description) => description)
    }

    pub fn vitals(&self) -> io::Result<Vitals> {
        ask!(self, Request::Vitals, Reply::Vitals(vitals) => vitals)
    }

    pub fn script(&self, inputs: Vec<Input>) -> io::Result<()> {
        ask!(self, Request::Script(inputs), Reply::Done => ())
    }

    pub fn environment(&self) -> io::Result<Environment> {
        ask!(self, Request::Environment, Reply::Environment(environment) => environment)
    }

    pub fn deliver(&self, id: u64, text: String, now: bool) -> io::Result<Delivery> {
        ask!(self, Request::Deliver { id, text, now }, Reply::Delivery(delivery) => delivery)
    }

    /// Returns when nothing of the pane runs any more.
    pub fn end(&self) {
        if let Ok(mut session) = self.connect() {
            let _ = session.ask(&Request::End);
        }
        self.end_orphans();
    }

    /// A host that was killed could not end its descendants, but they carry its key.
    fn end_orphans(&self) {
        let recorded = journal::read(&self.folder, 0).iter().any(|entry| matches!(entry.note, Note::Exited(_)));
        if !recorded && self.was_opened() {
            let mark = format!("{KEY_VARIABLE}={}", self.key.0);
            let spared = [registry::servers(&self.home), vec![std::process::id()]].concat();
            process::Family { ancestor: None, mark: Some(&mark), spared: &spared }.end(Duration::from_secs(1), || {});
        }
    }

    /// Passes on the whole journal as it grows, and returns how the program ended.
    pub fn follow(&self, mut each: impl FnMut(&JournalEntry)) -> Result<Exit> {
        let mut seen = 0;
        loop {
            let alive = self.is_alive();
            let mut session =
                self.connect().ok().filter(|session| session.send(&Request::Follow { after: seen }).is_ok());
            let stored = if alive { Vec::new() } else { journal::read(&self.folder, seen) };
            let live = std::iter::from_fn(|| match session.as_mut()?.receive() {
                Ok(Reply::Entry(entry)) => Some(entry),
                _ => None,
            });
            for entry in stored.into_iter().chain(live) {
                seen = entry.seq;
                match entry.note {
                    Note::Exited(exit) => return Ok(exit),
                    Note::NotStarted(why) => return Err(eyre!(why)),
                    _ => each(&entry),
                }
            }
            if !alive {
                self.end_orphans();
                return Ok(Exit::Lost);
            }
            // The host is just starting or just ending.
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// The output from byte `from` of the log on: the log's part, its new length, and what is only on the screen.
    pub fn transcript(&self, from: u64, settled: bool) -> (String, u64, String) {
        let live = || ask!(self, Request::Transcript { settled }, Reply::Transcript { logged, rest } => (logged, rest));
        let (logged, rest) = live().unwrap_or_else(|_: io::Error| (log::extent(&self.folder).end, String::new()));
        let kept = log::extent(&self.folder).start;
        let mut text = log::read(&self.folder, from.max(kept)..logged);
        if from < kept {
            text.replace_range(
                ..text.find('\n').unwrap_or(0),
                "[earlier output is over the size limit and was dropped]",
            );
        }
        (text, logged, rest)
    }

    /// All of its output that is kept, as plain text.
    pub fn text(&self) -> String {
        let (logged, _, rest) = self.transcript(0, false);
        logged + &rest
    }

    /// The end of a finished pane's output.
    pub fn tail(&self, bytes: usize) -> String {
        let end = log::extent(&self.folder).end;
        crate::model::text::tail(&log::read(&self.folder, end.saturating_sub(2 * bytes as u64)..end), bytes).to_owned()
    }
}

impl Hook {
    /// Returns once the host has journalled it.
    pub fn send(self, socket: &Path) -> io::Result<()> {
        Session::open(socket)?.ask(&Request::Hook(self)).map(drop)
    }
}
