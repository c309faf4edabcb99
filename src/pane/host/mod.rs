//! The host process: one thread that sleeps in `poll` until the PTY, a client, a signal or a deadline wakes it.

mod clients;
mod courier;
mod keyboard;
mod program;
mod requests;
mod status;

use std::{
    io::{self, Read},
    os::{fd::AsRawFd, unix::net::UnixStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use clients::Clients;
use color_eyre::Result;
use courier::Courier;
use jiff::Timestamp;
use keyboard::Keyboard;
use mio::{Events, Interest, Poll, Token, net::UnixListener, unix::SourceFd};
use program::Program;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::{Info, Note, Pane, Reply, Spec, journal::Journal, log::Log, registry};
use crate::{
    model::Exit,
    system::{Home, process, socket, wire},
    terminal::Terminal,
};

const PTY: Token = Token(0);
const LISTENER: Token = Token(1);
const SIGNALS: Token = Token(2);
/// Output is read for at most this long before clients get a turn.
const READ_SLICE: Duration = Duration::from_millis(2);
/// A synchronized update that lasts longer is shown as it is.
const MAX_SYNCHRONIZING: Duration = Duration::from_secs(1);
/// How long the last output is read for, at a time: when the pane was told to end, and when its program exited.
const HASTY_DRAIN: Duration = Duration::from_millis(200);
const FULL_DRAIN: Duration = Duration::from_secs(2);
const SHUTDOWN_SPREAD: Duration = Duration::from_millis(250);

struct Host {
    home: Home,
    spec: Spec,
    pane: Pane,
    poll: Poll,
    listener: UnixListener,
    program: Program,
    terminal: Terminal,
    keyboard: Keyboard,
    courier: Courier,
    clients: Clients,
    journal: Journal,
    log: Log,
    signals: UnixStream,
    told_to_stop: Arc<AtomicBool>,
    asked_to_end: bool,
    /// The PTY may have more to read.
    readable: bool,
    /// What has been read, and the part of it that the terminal has not taken yet.
    buffer: Vec<u8>,
    backlog: std::ops::Range<usize>,
    status: status::Status,
    synchronizing_since: Option<Instant>,
    deadline: Option<Instant>,
    last_output: Instant,
    last_key: Option<Instant>,
}

/// Takes its home and spec on standard input, and says on standard output whether the program started.
pub fn run() -> Result<()> {
    process::detach();
    let (home, spec): (Home, Spec) = wire::read(&mut io::stdin().lock())?;
    let pane = Pane::new(&home, &spec.label.key);
    let started = match Journal::create(pane.folder()) {
        Ok(journal) => Host::start(home, spec, pane, journal).map(Some),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(None),
        Err(error) => Err(error.into()),
    };
    // Whoever asked may be gone, and the program still needs its host.
    let _ = wire::write(io::stdout(), &started.as_ref().map(|_| ()).map_err(|error| format!("{error:#}")));
    if let Some(mut host) = started? {
        let exit = host.serve().unwrap_or(Exit::Lost);
        host.finish(exit);
    }
    Ok(())
}

impl Host {
    fn start(home: Home, spec: Spec, pane: Pane, mut journal: Journal) -> Result<Self> {
        let (signals, bell) = UnixStream::pair()?;
        signals.set_nonblocking(true)?;
        let told_to_stop = Arc::new(AtomicBool::new(false));
        // Handling them also means that the program starts with the default for each, whatever was inherited.
        for signal in [SIGTERM, SIGHUP, SIGINT, SIGQUIT] {
            signal_hook::flag::register(signal, told_to_stop.clone())?;
        }
        for signal in [SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT] {
            signal_hook::low_level::pipe::register(signal, bell.try_clone()?)?;
        }
        let mut listener = UnixListener::from_std(socket::listen(&pane.socket())?);
        // It is listed before its program runs, so that the program is never taken for the human.
        let (label, folder, host_pid) = (spec.label.clone(), spec.folder.clone(), std::process::id());
        let argv = spec.argv.iter().take(if label.project.is_some() { 1 } else { usize::MAX }).cloned().collect();
        let info = Info { label, host_pid, pid: 0, created: Timestamp::now(), folder, argv };
        registry::register(&home, &info)?;
        let program = Program::start(&spec, &pane).inspect_err(|error| {
            journal.append(Note::NotStarted(format!("{error:#}")));
        })?;
        if spec.label.project.is_some() {
            process::offer_to_oom_killer(program.pid());
        }
        let _ = registry::register(&home, &Info { pid: program.pid(), ..info });

        let poll = Poll::new()?;
        poll.registry().register(
            &mut SourceFd(&program.pty().as_raw_fd()),
            PTY,
            Interest::READABLE | Interest::WRITABLE,
        )?;
        poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        poll.registry().register(&mut SourceFd(&signals.as_raw_fd()), SIGNALS, Interest::READABLE)?;
        let mut terminal = Terminal::new(spec.size, spec.history_lines);
        terminal.set_palette(registry::last_palette(&home).unwrap_or_default());
        Ok(Self {
            log: Log::new(pane.folder()),
            courier: Courier::new(spec.manner),
            deadline: spec.timeout.map(|timeout| Instant::now() + timeout),
            home,
            spec,
            pane,
            poll,
            listener,
            program,
            terminal,
            keyboard: Keyboard::default(),
            clients: Clients::default(),
            journal,
            signals,
            told_to_stop,
            asked_to_end: false,
            readable: true,
            buffer: vec![0; 64 << 10],
            backlog: 0..0,
            status: Default::default(),
            synchronizing_since: None,
            last_output: Instant::now(),
            last_key: None,
        })
    }

    fn serve(&mut self) -> io::Result<Exit> {
        let mut events = Events::with_capacity(32);
        loop {
            match self.poll.poll(&mut events, self.timeout()) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            self.readable |= events.iter().any(|event| event.token() == PTY && event.is_readable());
            // Output goes first, so that a hook is journalled after what the program printed before it.
            self.read_output();
            for event in &events {
                match event.token() {
                    PTY => {}
                    LISTENER => self.clients.accept(&self.listener, self.poll.registry()),
                    SIGNALS => {
                        while self.signals.read(&mut [0; 64]).is_ok_and(|count| count > 0) {}
                        self.program.reap();
                    }
                    client => self.serve_client(client),
                }
            }
            if let Some(exit) = self.ending() {
                return Ok(self.unless_shutting_down(exit));
            }
            self.read_screen(false);
            self.run_courier();
            self.keyboard.write(&self.program);
            self.show();
        }
    }

    fn ending(&self) -> Option<Exit> {
        if self.told_to_stop.load(Ordering::Relaxed) {
            return Some(Exit::Lost);
        }
        let timed_out = self.deadline.is_some_and(|deadline| deadline <= Instant::now());
        self.program
            .exit()
            .or(timed_out.then_some(Exit::TimedOut))
            .or(self.asked_to_end.then_some(Exit::Signal(SIGHUP)))
    }

    /// A shutdown signals the program and its host in no set order, and is not the program's failure.
    fn unless_shutting_down(&self, exit: Exit) -> Exit {
        if !self.asked_to_end
            && [SIGHUP, SIGTERM].iter().any(|signal| exit == Exit::Signal(*signal) || exit == Exit::Code(128 + signal))
        {
            std::thread::sleep(SHUTDOWN_SPREAD);
        }
        if self.told_to_stop.load(Ordering::Relaxed) { Exit::Lost } else { exit }
    }

    fn timeout(&self) -> Option<Duration> {
        let frame = match self.synchronizing_since {
            Some(since) => Some(since + MAX_SYNCHRONIZING),
            None => self.clients.next_frame(),
        };
        let now = Instant::now();
        let deadlines = [
            (self.readable || !self.backlog.is_empty()).then_some(now),
            self.deadline,
            self.status.due,
            frame,
            self.keyboard.wake(),
            self.courier_wake(),
        ];
        deadlines.into_iter().flatten().min().map(|deadline| deadline.saturating_duration_since(now))
    }

    fn read_output(&mut self) {
        let start = Instant::now();
        while (self.readable || !self.backlog.is_empty()) && start.elapsed() < READ_SLICE {
            if self.backlog.is_empty() {
                self.backlog = 0..self.program.read_batch(&mut self.buffer);
                self.readable = self.backlog.end == self.buffer.len();
            } else {
                self.take_output();
            }
        }
        let _ = self.log.append(self.terminal.take_log().as_bytes());
        self.keyboard.answer(self.terminal.take_replies());
        self.clients.notify(self.terminal.take_notices());
    }

    fn take_output(&mut self) {
        self.backlog.start = self.backlog.end - self.terminal.feed_frame(&self.buffer[self.backlog.clone()]).len();
        self.last_output = Instant::now();
        self.keyboard.program_drew();
        self.clients.mark_stale();
        if !self.terminal.is_synchronizing() {
            self.synchronizing_since = None;
        }
        // The rest may begin the next update, so this is the moment at which the screen is whole.
        if self.terminal.ended_frame() {
            self.show();
        }
        self.output_came();
    }

    fn show(&mut self) {
        if self.terminal.is_synchronizing() {
            if self.synchronizing_since.get_or_insert_with(Instant::now).elapsed() < MAX_SYNCHRONIZING {
                return;
            }
            self.terminal.stop_synchronizing();
            self.synchronizing_since = None;
        }
        self.clients.send_frames(&self.terminal);
    }

    fn note(&mut self, note: Note) {
        let entry = self.journal.append(note);
        self.clients.tell_followers(&Reply::Entry(entry));
    }

    fn finish(mut self, exit: Exit) {
        let mut drain = |program: &mut Program| {
            program.reap();
            // A descendant that ignores the request to end may print for ever.
            let start = Instant::now();
            while start.elapsed() < if self.asked_to_end { HASTY_DRAIN } else { FULL_DRAIN } {
                if self.backlog.is_empty() {
                    self.backlog = 0..program.read(&mut self.buffer);
                }
                if self.backlog.is_empty() {
                    break;
                }
                self.backlog.start =
                    self.backlog.end - self.terminal.feed_frame(&self.buffer[self.backlog.clone()]).len();
                let _ = self.log.append(self.terminal.take_log().as_bytes());
            }
        };
        self.program.end_all(&self.home, &self.spec.label.key, &mut drain);
        drain(&mut self.program);
        // The main screen lies under the alternate one, and both hold output.
        self.terminal.feed(b"\x18\x1b[?1049l");
        let _ = self.log.append((self.terminal.take_log() + &self.terminal.unlogged(false)).as_bytes());
        registry::unregister(&self.home, &self.spec.label.key);
        let _ = std::fs::remove_file(self.pane.socket());
        self.note(Note::Exited(exit));
        // The lock goes before the connections do, so whoever sees one close finds the pane ended.
        drop(self.journal);
    }
}
