//! The line to one ticket's allocation.

use std::{
    io::{self, BufReader, ErrorKind},
    os::unix::net::UnixStream,
    path::Path,
    sync::Mutex,
    time::Instant,
};

use bytesize::ByteSize;
use color_eyre::{
    Result,
    eyre::{ensure, eyre},
};
use serde::de::DeserializeOwned;
use walkdir::os::unix::PermissionsExt;

use super::{Away, node, protocol::*};
use crate::{
    model::*,
    nomad::{Life, Nomad},
    pane::{
        Label, Pane,
        proxy::{self, Far, Glance},
    },
    system::wire,
    workspace::{Order, Workspace},
};

const MAX_COPIED: ByteSize = ByteSize::mib(64);

pub struct Link {
    pub(super) workspace: Workspace,
    pub(super) away: Away,
    silent_since: Mutex<Option<Instant>>,
}

pub(super) type Line = BufReader<UnixStream>;

/// An answer, or the node's reason for giving none.
pub(super) fn answer<T: DeserializeOwned>(line: &mut Line) -> Result<T> {
    wire::read::<Result<T, String>>(line).map_err(cut)?.map_err(|why| eyre!(why))
}

/// Tells a line that broke, which is tried again, from a disk that is full or an answer that makes no sense.
pub(super) fn cut(error: io::Error) -> color_eyre::Report {
    match error.kind() {
        ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => {
            Outage::passing("the node does not answer").into()
        }
        _ => error.into(),
    }
}

impl Link {
    pub(super) fn new(workspace: Workspace, away: Away) -> Self {
        Self { workspace, away, silent_since: Mutex::default() }
    }

    /// Returns also the node's version of swarmdeck.
    pub(super) fn greet(&self) -> Result<(Line, String)> {
        let mut line = BufReader::new(Nomad::new(&self.workspace.nomad)?.exec(&self.away.seat, &node::RELAY)?);
        let Greeting { protocol, version } = wire::read(&mut line).map_err(cut)?;
        let (node, own) = (&self.away.seat.node.name, env!("CARGO_PKG_VERSION"));
        ensure!(protocol == VERSION, "{node} has swarmdeck {version}, and this is {own}. Install the same one there");
        Ok((line, version))
    }

    pub(super) fn send(&self, call: Call) -> Result<Line> {
        let (Workspace { project_key, project_name, commands, history_lines, patience, .. }, (line, _)) =
            (self.workspace.clone(), self.greet()?);
        let (Away { ticket, branch, .. }, commands) = (self.away.clone(), Commands::clone(&commands));
        let envelope = Envelope { project_key, project_name, ticket, branch, commands, history_lines, patience, call };
        wire::write(line.get_ref(), &envelope).map_err(cut)?;
        Ok(line)
    }

    pub(super) fn call<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        answer(&mut self.send(call)?)
    }

    /// Starts the process that stands here for the pane, and leaves the rest to that.
    pub fn open(&self, run: RunId, order: Order) -> Result<()> {
        self.take_lease()?;
        let Workspace { home, project_key, environment, .. } = &self.workspace;
        let message = (&self.workspace, run, order);
        Pane::start_host(home, &PaneKey::of_run(project_key, run), proxy::COMMAND, &message, environment).map(drop)
    }

    pub fn new_lines(&self, transcript: &Path, read: &mut u64) -> Result<String> {
        let lines;
        (lines, *read) = self.call(Call::Lines { transcript: transcript.into(), from: *read })?;
        Ok(lines)
    }

    pub fn mark_set_up(&self, command: &str) -> Result<()> {
        self.call(Call::MarkSetUp(command.into()))
    }

    /// They are read from the user's checkout, since a node could have put a link in the worktree.
    fn copied_files(&self) -> Result<Vec<Parcel>> {
        let (root, mut files, mut total) =
            (&self.workspace.root, self.workspace.screenshot_parcels(&self.away.ticket), 0);
        for named in self.workspace.commands.copy.iter().map(|name| root.join(name)).filter(|path| path.exists()) {
            for entry in walkdir::WalkDir::new(named).follow_links(true) {
                let entry = entry?;
                let (path, meta) = (entry.path().strip_prefix(root)?.to_string_lossy(), entry.metadata()?);
                if meta.is_file() {
                    total += meta.len();
                    ensure!(
                        total <= MAX_COPIED.0,
                        "with {path}, `copy` is over the cluster's limit of {MAX_COPIED}. Let `setup` fetch it"
                    );
                    files.push(Parcel::new(path.into(), meta.permissions().mode(), &std::fs::read(entry.path())?));
                }
            }
        }
        Ok(files)
    }
}

struct Remote {
    link: Link,
    run: RunId,
    order: Order,
}

impl Far for Remote {
    fn start(&self) -> Result<bool> {
        self.link.sync(false)?;
        self.link.call(Call::Start { run: self.run, order: self.order.clone(), files: self.link.copied_files()? })
    }

    fn follow(&self, after: u64) -> Result<Line> {
        let mut line = self.link.send(Call::Follow { run: self.run, after })?;
        answer::<()>(&mut line)?;
        self.link.silent_since.lock().into_iter().for_each(|mut since| *since = None);
        Ok(line)
    }

    fn connect(&self) -> Result<Line> {
        let mut line = self.link.send(Call::Connect(self.run))?;
        answer(&mut line).map(|()| line)
    }

    fn sync(&self, turn_ended: bool) -> Result<()> {
        self.link.sync(turn_ended)
    }

    fn glance(&self, from: u64, settled: bool) -> Result<Glance> {
        self.link.call(Call::Glance { run: self.run, from, settled })
    }

    /// While Nomad itself is out of reach, nothing is known, and the agent may well be at work.
    fn is_lost(&self) -> bool {
        let Link { workspace, away, silent_since } = &self.link;
        let life = Nomad::new(&workspace.nomad).and_then(|nomad| nomad.life(&away.seat)).ok();
        let Ok(mut since) = silent_since.lock() else { return false };
        *since = since.or(Some(Instant::now())).filter(|_| life == Some(Life::Silent));
        life == Some(Life::Over)
            || since.is_some_and(|since| since.elapsed() >= workspace.commands.node_timeout)
            || !self.link.has_lease()
    }
}

/// The process that stands for a pane on a node. It takes its orders on standard input, as a host does.
pub fn run_proxy() -> Result<()> {
    crate::system::process::detach();
    let (workspace, run, order): (Workspace, RunId, Order) = wire::read(&mut io::stdin().lock())?;
    let link = workspace.link().ok_or_else(|| eyre!("the ticket has no node"))?;
    let label = Label {
        key: PaneKey::of_run(&workspace.project_key, run),
        name: order.name.clone(),
        project: Some(workspace.project_name.clone()),
        worker: true,
        orchestrator: false,
    };
    let folder = workspace.path(&Place::Ticket(link.away.ticket.clone()));
    let variables =
        workspace.environment.iter().chain(&*workspace.nomad).map(|(name, value)| (name.clone(), value.clone()));
    proxy::run(&workspace.home, label, folder, variables.collect(), Remote { link, run, order })
}
