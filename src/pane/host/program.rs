//! The PTY, the program in it, and everything that the program starts.

use std::{
    fs::File,
    io::{self, Read},
    os::fd::BorrowedFd,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr, ensure, eyre},
};
use portable_pty::{MasterPty, PtySize};
use rustix::{
    fs::{Mode, OFlags},
    process::WaitOptions,
    termios,
};

use crate::{
    model::{Exit, PaneKey},
    pane::{KEY_VARIABLE, Manner, Pane, SOCKET_VARIABLE, Spec, registry},
    system::{
        Home,
        process::{self, Family, Member},
    },
    terminal::Size,
};

/// Time for an agent to write out its conversation before it is killed.
const GRACE: Duration = Duration::from_secs(2);
const FLOOD_BYTES: usize = 512;
const FLOOD_WAIT: Duration = Duration::from_micros(200);
const MAX_FLOOD_WAITS: u32 = 8;
/// They describe the terminal that the pane was opened from, which is not the one that the program gets.
const OUTER_TERMINAL: [&str; 11] = [
    "TMUX",
    "TMUX_PANE",
    "STY",
    "COLUMNS",
    "LINES",
    "TERMINFO",
    "KITTY_WINDOW_ID",
    "WEZTERM_PANE",
    "ITERM_SESSION_ID",
    "VTE_VERSION",
    "LC_TERMINAL",
];

pub struct Program {
    master: Box<dyn MasterPty + Send>,
    pty: File,
    /// Kept open, so the PTY never hangs up under the host, and unread input can be seen.
    slave: File,
    tty: PathBuf,
    pid: u32,
    exit: Option<Exit>,
    adopts_orphans: bool,
    childless: bool,
}

fn pty_size(size: Size) -> PtySize {
    let Size { cols, rows } = size.bounded();
    PtySize { rows, cols, pixel_width: 0, pixel_height: 0 }
}

impl Program {
    pub fn start(spec: &Spec, pane: &Pane) -> Result<Self> {
        ensure!(spec.folder.is_dir(), "the folder {} does not exist", spec.folder.display());
        let (name, arguments) = spec.argv.split_first().ok_or_eyre("the command is empty")?;
        let pair =
            portable_pty::native_pty_system().openpty(pty_size(spec.size)).map_err(|error| eyre!("{error:#}"))?;
        let (raw, tty) = pair.master.as_raw_fd().zip(pair.master.tty_name()).ok_or_eyre("the PTY has no name")?;
        // SAFETY: `pair.master` owns the descriptor and outlives this borrow.
        let pty = File::from(unsafe { BorrowedFd::borrow_raw(raw) }.try_clone_to_owned()?);
        rustix::io::ioctl_fionbio(&pty, true)?;
        let slave = File::from(rustix::fs::open(&tty, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?);
        let mut modes = termios::tcgetattr(&slave)?;
        modes.input_modes |= termios::InputModes::IUTF8;
        termios::tcsetattr(&slave, termios::OptionalActions::Now, &modes)?;

        // portable-pty's own spawn reports a failed exec as a success, and a missing folder not at all.
        let takes_input = spec.manner != Manner::Closed;
        let mut command = Command::new(name);
        command.args(arguments).current_dir(&spec.folder).stdout(slave.try_clone()?).stderr(slave.try_clone()?);
        command.stdin(if takes_input { slave.try_clone()?.into() } else { Stdio::null() });
        for name in OUTER_TERMINAL {
            command.env_remove(name);
        }
        command.envs([("TERM", "xterm-256color"), ("COLORTERM", "truecolor"), ("TERM_PROGRAM", "swarmdeck")]);
        command.env("TERM_PROGRAM_VERSION", env!("CARGO_PKG_VERSION")).env("PWD", &spec.folder);
        command.env(KEY_VARIABLE, &spec.label.key.0).env(SOCKET_VARIABLE, pane.socket());
        let adopts_orphans = process::adopt_orphans();
        let child = process::spawn_in_session(&mut command, takes_input);
        let pid = child
            .wrap_err_with(|| format!("cannot run {name}; check that it exists, and its first line if it is a script"))?
            .id();
        Ok(Self { master: pair.master, pty, slave, tty, pid, exit: None, adopts_orphans, childless: false })
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    pub fn foreground_pid(&self) -> u32 {
        self.master.process_group_leader().map_or(self.pid, |pid| pid as u32)
    }

    pub fn pty(&self) -> &File {
        &self.pty
    }

    pub fn tty(&self) -> &Path {
        &self.tty
    }

    pub fn exit(&self) -> Option<Exit> {
        self.exit
    }

    /// Returns 0 when there is nothing to read for now.
    pub fn read(&self, buffer: &mut [u8]) -> usize {
        loop {
            match (&self.pty).read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result.unwrap_or(0),
            }
        }
    }

    /// Reads until nothing is left or the buffer is full. In a flood it waits a little for more, since the terminal takes
    /// one large batch for far less than many small ones.
    pub fn read_batch(&self, buffer: &mut [u8]) -> usize {
        let (mut filled, mut waited_at, mut waits) = (0, 0, 0);
        while filled < buffer.len() {
            match self.read(&mut buffer[filled..]) {
                0 if filled - waited_at < FLOOD_BYTES || waits == MAX_FLOOD_WAITS => break,
                0 => {
                    std::thread::sleep(FLOOD_WAIT);
                    (waited_at, waits) = (filled, waits + 1);
                }
                count => filled += count,
            }
        }
        filled
    }

    pub fn has_unread_input(&self) -> bool {
        rustix::io::ioctl_fionread(&self.slave).is_ok_and(|count| count > 0)
    }

    pub fn resize(&self, size: Size) {
        let _ = self.master.resize(pty_size(size));
    }

    pub fn reap(&mut self) {
        loop {
            match rustix::process::wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if pid.as_raw_nonzero().get() as u32 == self.pid => {
                    self.exit = status.exit_status().map(Exit::Code).or(status.terminating_signal().map(Exit::Signal));
                }
                Ok(Some(_)) => {}
                Ok(None) => return,
                Err(_) => return self.childless = true,
            }
        }
    }

    fn with_family<T>(adopts_orphans: bool, home: &Home, key: &PaneKey, work: impl FnOnce(Family) -> T) -> T {
        let mark = format!("{KEY_VARIABLE}={}", key.0);
        let mark = (!adopts_orphans).then_some(mark.as_str());
        work(Family { ancestor: Some(std::process::id()), mark, spared: &registry::servers(home) })
    }

    pub fn members(&self, home: &Home, key: &PaneKey) -> Vec<Member> {
        Self::with_family(self.adopts_orphans, home, key, |family| family.members())
    }

    pub fn end_all(&mut self, home: &Home, key: &PaneKey, mut meanwhile: impl FnMut(&mut Self)) {
        // Where orphans are adopted, having no children proves that there are no descendants.
        if !(self.adopts_orphans && self.childless) {
            Self::with_family(self.adopts_orphans, home, key, |family| family.end(GRACE, || meanwhile(self)));
        }
    }
}
