//! The client's side of the API. It starts the daemon when there is none.

use std::{
    io::{self, Read},
    process::Stdio,
    time::{Duration, Instant},
};

use color_eyre::{
    Result,
    eyre::{WrapErr, bail, eyre},
};
use serde::de::DeserializeOwned;

use super::{Envelope, Events, Failure, Reply, Request, Selector};
use crate::{
    model::{Power, Restraint},
    system::{Home, process, wire::Connection},
};

const START_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Debug, thiserror::Error)]
#[error("the daemon is stopped, and the agents carry on without it. Any swarmdeck command starts it again")]
pub struct Stopped;

#[derive(Clone)]
pub struct Client {
    home: Home,
    project: Selector,
    may_start: bool,
    restraint: Restraint,
}

impl Client {
    /// With `may_start` unset, a missing daemon is the error [`Stopped`].
    pub fn new(home: &Home, project: Selector, may_start: bool) -> Self {
        Self { home: home.clone(), project, may_start, restraint: Restraint::None }
    }

    pub fn restrained(self, restraint: Restraint) -> Self {
        Self { restraint, ..self }
    }

    pub fn for_project(&self, project: Selector) -> Self {
        Self { project, ..self.clone() }
    }

    /// Returns when the project is no longer at this version, or when the time is up.
    pub fn wait(&self, version: u64, longest: Duration) -> Result<()> {
        let mut connection = self.connect()?;
        connection.stream().set_read_timeout(Some(longest))?;
        connection.send(&self.envelope(Request::Wait { version }))?;
        // Whatever went wrong, the next request says so.
        let _ = connection.receive::<Reply<u64>>();
        Ok(())
    }

    fn envelope(&self, request: Request) -> Envelope {
        Envelope { project: self.project.clone(), request, restraint: self.restraint }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn project(&self) -> &Selector {
        &self.project
    }

    pub fn call<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        let envelope = self.envelope(request);
        let exchange =
            |mut connection: Connection| connection.send(&envelope).and_then(|()| connection.receive::<Reply<T>>());
        let mut reply = exchange(self.connect()?);
        // Only a question can safely be put again to the daemon that follows one that died.
        if reply.is_err() && envelope.request.power() == Power::Read {
            std::thread::sleep(Duration::from_millis(50));
            reply = exchange(self.connect()?);
        }
        match reply {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(Failure::Refused(why))) => Err(eyre!(why)),
            Ok(Err(Failure::Stopping)) => Err(Stopped.into()),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                bail!(
                    "the daemon is of another version ({error}). Run `swarmdeck daemon stop`, then this command again"
                )
            }
            Err(error) => bail!(
                "the daemon went away ({error}). See {}, then check `swarmdeck status`",
                self.home.daemon_log().display()
            ),
        }
    }

    fn connect(&self) -> Result<Connection> {
        let start = Instant::now();
        loop {
            match Connection::open(&self.home.daemon_socket()) {
                Ok(connection) => return Ok(connection),
                Err(_) if !self.may_start => return Err(Stopped.into()),
                Err(error) if start.elapsed() > START_PATIENCE => {
                    bail!("the daemon does not answer ({error}). See {}", self.home.daemon_log().display())
                }
                Err(_) => self.start_daemon()?,
            }
        }
    }

    /// The daemon closes its standard output when it listens, or writes there why it cannot.
    fn start_daemon(&self) -> Result<()> {
        let mut command = self.home.command();
        command
            .args(["daemon", "run", "--detach"])
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut daemon = command.spawn().wrap_err_with(|| format!("cannot start {}", self.home.exe().display()))?;
        let mut complaint = String::new();
        daemon.stdout.take().map(|mut output| output.read_to_string(&mut complaint)).transpose()?;
        process::reap_later(daemon);
        if !complaint.is_empty() {
            bail!("the daemon cannot start: {}", complaint.trim_end());
        }
        Ok(())
    }

    /// Passes on each page of the entries after `after`, and whether it is the last so far, until `each` returns false.
    pub fn follow(&self, mut after: u64, mut each: impl FnMut(&Events, bool) -> Result<bool>) -> Result<()> {
        loop {
            let events: Events = self.call(Request::Events { after: Some(after) })?;
            after = events.entries.last().map_or(events.last, |entry| entry.seq);
            let current = after >= events.last;
            if !each(&events, current)? {
                return Ok(());
            }
            if current {
                self.call::<u64>(Request::Wait { version: events.version })?;
            }
        }
    }
}
