//! Stands for a pane whose host is on another machine. It has the same socket, journal and log as a host, so no
//! client knows the difference. It outlasts a cut line, and tells of a turn's end only once that turn's work is here.

mod requests;

use std::{
    io::{self, BufReader},
    os::unix::net::UnixStream,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError},
    time::Duration,
};

use color_eyre::Result;
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGKILL};

use super::{Info, JournalEntry, Label, Note, Pane, Reply, journal::Journal, log::Log, registry};
use crate::{
    model::{Exit, Outage, ProgramState},
    system::{Environment, Home, files, socket, wire},
};

/// The word on the command line that starts one.
pub const COMMAND: &str = "proxy";
const RETRY: Duration = Duration::from_secs(1);
/// An agent's own git may hold a lock, or a file may vanish as it is read.
const MAX_FAULTS: u32 = 4;
const GLANCE_INTERVAL: Duration = Duration::from_secs(4);
/// Work in progress is fetched at one in this many glances.
const GLANCES_PER_SYNC: usize = 5;

/// The other machine. An [`Outage`] means that a call may be tried again.
pub trait Far: Send + Sync + 'static {
    /// Returns false if there is nothing to run.
    fn start(&self) -> Result<bool>;
    /// The journal past this entry, as it grows.
    fn follow(&self, after: u64) -> Result<BufReader<UnixStream>>;
    /// A connection to the host.
    fn connect(&self) -> Result<BufReader<UnixStream>>;
    /// Brings the files on both machines into step.
    fn sync(&self, turn_ended: bool) -> Result<()>;
    fn glance(&self, from: u64, settled: bool) -> Result<Glance>;
    /// It will never answer again.
    fn is_lost(&self) -> bool;
}

#[derive(Serialize, Deserialize)]
pub struct Glance {
    /// The log from the offset that was asked for, the offset of its end, and what is only on the screen.
    pub text: String,
    pub end: u64,
    pub rest: String,
    pub memory: Option<u64>,
}

struct Proxy<F> {
    far: F,
    pane: Pane,
    environment: Environment,
    started: OnceLock<()>,
    ending: OnceLock<()>,
    /// With those who follow it.
    journal: Mutex<(Journal, Vec<UnixStream>)>,
    /// With the offset in the far log that it has reached, and the screen as it was last seen.
    log: Mutex<(Log, u64, String)>,
    /// Messages go out one at a time.
    outbox: Mutex<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pane {
    /// What its proxy last heard of its memory.
    pub fn far_memory(&self) -> Option<u64> {
        std::fs::read_to_string(self.folder().join("memory")).ok()?.parse().ok()
    }
}

/// Says on standard output that it is there, as a host does, and returns when the pane has ended.
pub fn run(home: &Home, label: Label, folder: PathBuf, environment: Environment, far: impl Far) -> Result<()> {
    let (pane, key, pid) = (Pane::new(home, &label.key), label.key.clone(), std::process::id());
    let info = Info { label, host_pid: pid, pid, created: jiff::Timestamp::now(), folder, argv: Vec::new() };
    let opened = Journal::create(pane.folder()).map_err(Into::into).and_then(|journal| {
        let listener = socket::listen(&pane.socket())?;
        listener.set_nonblocking(false)?;
        registry::register(home, &info).map(|()| (journal, listener))
    });
    let _ = wire::write(io::stdout(), &opened.as_ref().map(|_| ()).map_err(|error| format!("{error:#}")));
    let ((journal, listener), log) = (opened?, Mutex::new((Log::new(pane.folder()), 0, String::new())));
    let (journal, started, outbox) = (Mutex::new((journal, Vec::new())), OnceLock::new(), Mutex::default());
    let proxy = Arc::new(Proxy { far, pane, environment, started, ending: OnceLock::new(), journal, log, outbox });
    let (serving, minding) = (proxy.clone(), proxy.clone());
    std::thread::spawn(move || {
        for (client, proxy) in listener.incoming().flatten().zip(std::iter::repeat(serving)) {
            std::thread::spawn(move || proxy.serve(client).is_ok());
        }
    });
    std::thread::spawn(move || minding.mind());
    let last = proxy.relay().unwrap_or_else(|ending| ending);
    let (log, _, screen) = &mut *lock(&proxy.log);
    let _ = log.append(screen.as_bytes());
    registry::unregister(home, &key);
    let _ = std::fs::remove_file(proxy.pane.socket());
    proxy.note(last);
    Ok(())
}

impl<F: Far> Proxy<F> {
    /// Tries until the line is back, and a few times for any other error. The error is the note that ends the pane.
    fn persist<T>(&self, call: impl Fn() -> Result<T>) -> Result<T, Note> {
        let mut faults = 0;
        loop {
            let error = match call() {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let outage = error.downcast_ref::<Outage>();
            faults += u32::from(outage.is_none_or(|outage| outage.needs_human));
            // Once refused, it cannot know of the pane. The daemon may have a newer token, and reports it if not.
            if self.far.is_lost() || (faults > MAX_FAULTS && outage.is_some()) {
                return Err(Note::Exited(Exit::Lost));
            } else if faults > MAX_FAULTS {
                return Err(Note::NotStarted(format!("{error:#}")));
            }
            std::thread::sleep(RETRY);
        }
    }

    /// Copies the journal, and returns its last note.
    fn relay(&self) -> Result<Note, Note> {
        // A run that was ended while the line was cut must not start later, beside the one that followed it.
        if !self.persist(|| if self.ending.get().is_some() { Ok(false) } else { self.far.start() })? {
            return Ok(Note::Exited(if self.ending.get().is_some() { Exit::Signal(SIGHUP) } else { Exit::Code(0) }));
        }
        let _ = self.started.set(());
        let (mut seen, mut stopped) = (0, false);
        loop {
            let mut line = self.persist(|| self.far.follow(seen))?;
            while let Ok(JournalEntry { seq, note }) = wire::read(&mut line) {
                // After the hook, an agent may finish work in the background, and its turn ends only when it rests.
                let may_end_turn = match &note {
                    Note::Hook(hook) if hook.is_stop() || hook.is_prompt() => {
                        stopped = hook.is_stop();
                        stopped
                    }
                    Note::State(Some(ProgramState::Working)) | Note::Hook(_) | Note::Accepted { .. } => false,
                    Note::State(_) | Note::Settled { .. } => stopped,
                    // A kill is how a node keeps an agent within its memory, which is not the ticket's fault.
                    Note::Exited(Exit::Lost | Exit::Signal(SIGKILL)) => {
                        let _ = self.glance(true);
                        return Ok(Note::Exited(Exit::Lost));
                    }
                    Note::Exited(_) | Note::NotStarted(_) => {
                        return self.persist(|| self.glance(true).and_then(|()| self.far.sync(true))).map(|()| note);
                    }
                };
                if may_end_turn {
                    self.persist(|| self.far.sync(true))?;
                }
                self.note(note);
                seen = seq;
            }
        }
    }

    fn note(&self, note: Note) {
        let (journal, followers) = &mut *lock(&self.journal);
        let entry = Reply::Entry(journal.append(note));
        // One that is too slow is cut off, and so connects again.
        followers.retain(|follower| {
            wire::write(follower, &entry).inspect_err(|_| drop(follower.shutdown(std::net::Shutdown::Both))).is_ok()
        });
    }

    /// What fails here is tried again at the next turn, and reported then.
    fn mind(&self) {
        self.started.wait();
        for round in (1..=GLANCES_PER_SYNC).cycle() {
            std::thread::sleep(GLANCE_INTERVAL);
            if self.glance(false).is_ok() && round == GLANCES_PER_SYNC {
                let _ = self.far.sync(false);
            }
        }
    }

    /// Catches the log up.
    fn glance(&self, settled: bool) -> Result<()> {
        let from = lock(&self.log).1;
        let Glance { text, end, rest, memory } = self.far.glance(from, settled)?;
        if let Some(bytes) = memory {
            let _ = files::write_whole(&self.pane.folder().join("memory"), bytes.to_string().as_bytes(), true);
        }
        let (log, reached, screen) = &mut *lock(&self.log);
        if *reached != from {
            return Err(Outage::passing("another glance came first").into());
        }
        let _ = log.append(text.as_bytes());
        (*reached, *screen) = (end, rest);
        Ok(())
    }
}
