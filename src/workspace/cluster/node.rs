//! swarmdeck in an allocation. It serves one ticket's twin worktree on a socket that only its own user can reach, and
//! each exec stream runs a relay to that socket. The project's cache is a repository in the node's state folder.

use std::{
    fs::File,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufReader, Write},
    os::unix::{fs::PermissionsExt, net::UnixStream},
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError, mpsc},
    time::Duration,
};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr},
};
use serde::Serialize;
use serde_json::{Value, to_value};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::protocol::*;
use crate::{
    agent::{Agent, Duty},
    git::{Customs, Git, State},
    model::*,
    nomad,
    pane::{JournalEntry, Note, Pane, live_panes, proxy::Glance},
    system::{Home, environment, files, process, socket, wire},
    workspace::{Order, Program, Workspace, measure},
};

/// The link leads to the program that serves, whatever the job calls it.
pub(super) const RELAY: [&str; 3] = ["/bin/sh", "-c", r#"exec "$NOMAD_TASK_DIR/swarmdeck/exe" node --relay"#];
const HEARTBEAT: Duration = Duration::from_secs(2);
const LEAVING_TIME: Duration = Duration::from_mins(1);
/// A job that nobody has used by then has been forgotten.
const UNUSED_TIME: Duration = Duration::from_hours(1);
const LAST_PUT: &str = "refs/swarmdeck-cached";

fn folder() -> Result<PathBuf> {
    let task = std::env::var_os("NOMAD_TASK_DIR").ok_or_eyre("this is what a Nomad job runs. See docs/cluster.md")?;
    Ok(PathBuf::from(task).join("swarmdeck"))
}

/// Joins standard input and output to the socket. Standard error has a heartbeat, by which a cut line is noticed.
pub fn relay() -> Result<()> {
    let stream = socket::connect(&folder()?.join("sock"))?;
    let upstream = stream.try_clone()?;
    std::thread::spawn(move || {
        let _ = socket::splice(io::stdin().lock(), &upstream);
        std::process::exit(0)
    });
    std::thread::spawn(|| {
        while io::stderr().write_all(b".").is_ok() {
            std::thread::sleep(HEARTBEAT);
        }
        std::process::exit(1)
    });
    Ok(socket::splice(&stream, io::stdout().lock())?)
}

/// The twin, and the lock that keeps a later allocation of the same ticket waiting until this one has gone.
type Tenancy = Mutex<Option<(Twin, File)>>;

pub fn serve(home: &Home) -> Result<()> {
    let (folder, tenancy) = (folder()?, Arc::new(Tenancy::default()));
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    Home::make_private(&folder)?;
    let listener = socket::listen(&folder.join("sock"))?;
    listener.set_nonblocking(false)?;
    let _ = std::fs::remove_file(folder.join("exe"));
    std::os::unix::fs::symlink(home.exe(), folder.join("exe"))?;
    let (home, served) = (home.clone(), tenancy.clone());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (home, tenancy) = (home.clone(), served.clone());
            std::thread::spawn(move || attend(&home, &tenancy, &stream).is_ok());
        }
    });
    let (waiting, handle) = (tenancy.clone(), signals.handle());
    std::thread::spawn(move || {
        std::thread::sleep(UNUSED_TIME);
        waiting.lock().is_ok_and(|tenancy| tenancy.is_none()).then(|| handle.close())
    });
    signals.forever().next();
    let tenancy = tenancy.lock().unwrap_or_else(PoisonError::into_inner);
    tenancy.as_ref().map_or(Ok(()), |(twin, _)| twin.clear().map(drop))
}

fn attend(home: &Home, tenancy: &Tenancy, stream: &UnixStream) -> io::Result<()> {
    wire::write(stream, &Greeting { protocol: VERSION, version: env!("CARGO_PKG_VERSION").into() })?;
    let mut line = BufReader::new(stream);
    let (twin, call) = Twin::new(home, wire::read(&mut line)?);
    let moved_in = if matches!(call, Call::Examine(_)) { Ok(()) } else { twin.move_in(tenancy) };
    match moved_in.and_then(|()| twin.obey(call, &mut line)) {
        Ok(None) => Ok(()),
        result => wire::write(stream, &result.map_err(|error| format!("{error:#}"))),
    }
}

fn reply(line: &BufReader<&UnixStream>, answer: impl Serialize) -> io::Result<()> {
    wire::write(*line.get_ref(), &Ok::<_, String>(answer))
}

#[derive(Clone)]
struct Twin {
    workspace: Workspace,
    ticket: TicketId,
    branch: String,
}

impl Twin {
    /// Its path is the same in each allocation, since agents find a conversation by its folder.
    fn new(home: &Home, envelope: Envelope) -> (Self, Call) {
        let Envelope { project_key, project_name, ticket, branch, commands, history_lines, patience, call } = envelope;
        let (mut variables, mut hasher) = (environment(), DefaultHasher::new());
        variables.retain(|name, _| !name.starts_with(nomad::PREFIX));
        ticket.hash(&mut hasher);
        let workspace = Workspace {
            home: home.clone(),
            root: home.cache(&project_key),
            project_key: format!("{project_key}-{:08x}", hasher.finish() as u32),
            project_name,
            commands: commands.into(),
            environment: variables.into(),
            nomad: Arc::default(),
            history_lines,
            patience,
            away: None,
            is_node: true,
            shared: Arc::default(),
        };
        (Self { workspace, ticket, branch }, call)
    }

    fn place(&self) -> Place {
        Place::Ticket(self.ticket.clone())
    }

    fn git(&self) -> Git {
        self.workspace.git(&self.place())
    }

    fn lock(path: &std::path::Path) -> Result<File> {
        Home::make_private(path)?;
        let file = File::open(path)?;
        Ok(file.lock().map(|()| file)?)
    }

    fn move_in(&self, tenancy: &Tenancy) -> Result<()> {
        let mut tenancy = tenancy.lock().unwrap_or_else(PoisonError::into_inner);
        if tenancy.is_none() {
            let (folder, (sender, locked)) =
                (self.workspace.home.checkouts(&self.workspace.project_key), mpsc::channel());
            std::thread::spawn(move || sender.send(Self::lock(&folder)).is_ok());
            let lock = locked
                .recv_timeout(LEAVING_TIME)
                .wrap_err("an earlier job of this ticket still runs there. Stop it with `nomad job stop`")??;
            // An earlier allocation may have been killed.
            self.clear()?;
            *tenancy = Some((self.clone(), lock));
        }
        Ok(())
    }

    fn end_panes(&self, chosen: impl Fn(&str) -> bool) {
        let (home, folder) = (&self.workspace.home, self.workspace.path(&self.place()));
        let panes = live_panes(home).into_iter().filter(|pane| pane.folder == folder && chosen(&pane.label.name));
        panes.for_each(|pane| Pane::new(home, &pane.label.key).end());
    }

    /// The work is saved in the cache, as it is before any removal. Returns why the worktree is kept, if it is.
    fn clear(&self) -> Result<Option<String>> {
        let Workspace { home, project_key, root, .. } = &self.workspace;
        self.end_panes(|_| true);
        for entry in std::fs::read_dir(home.panes()).into_iter().flatten().flatten() {
            if let Some(key) = entry.file_name().to_str().filter(|key| key.starts_with(&format!("{project_key}-"))) {
                Pane::new(home, &PaneKey(key.into())).end();
                std::fs::remove_dir_all(entry.path())?;
            }
        }
        if !self.git().folder().exists() {
            return Ok(None);
        }
        let _lock = Self::lock(root)?;
        Ok(match self.workspace.release(&self.ticket, &Clearing::Checkout)? {
            Outcome::Released { removal: Removal::Kept(why), .. } => Some(why),
            _ => None,
        })
    }

    /// None if it has answered by itself.
    fn obey(&self, call: Call, line: &mut BufReader<&UnixStream>) -> Result<Option<Value>> {
        let workspace = &self.workspace;
        Ok(Some(match call {
            Call::Leave => to_value(self.clear()?)?,
            Call::Examine(agents) => to_value(self.examine(&agents))?,
            Call::Look { since, screenshots } => return self.look(since, screenshots, line).map(|()| None),
            Call::Put { from, to, branches, customs } => self.put(from, &to, &branches, &customs, line)?.into(),
            Call::Start { run, order, files } => self.start(run, order, &files)?.into(),
            Call::Follow { run, after } => return self.follow(run, after, line).map(|()| None),
            Call::Connect(run) => return self.connect(run, line).map(|()| None),
            Call::Glance { run, from, settled } => {
                let (text, end, rest) = workspace.pane(run).transcript(from, settled);
                // Whoever reads the log as it grows asks often, and has no use for this.
                let runs =
                    (!settled).then(|| measure(&workspace.home, vec![(workspace.project_key.clone(), vec![run])]));
                let memory =
                    runs.into_iter().flatten().flat_map(|(_, readings)| readings).map(|(_, bytes)| bytes).next();
                to_value(Glance { text, end, rest, memory })?
            }
            Call::Lines { transcript, mut from } => to_value((workspace.new_lines(&transcript, &mut from), from))?,
            Call::MarkSetUp(command) => to_value(workspace.mark_set_up(&self.place(), Some(&command))?)?,
        }))
    }

    fn examine(&self, agents: &[String]) -> Vec<(String, Result<String, String>)> {
        let Workspace { home, commands, environment, .. } = &self.workspace;
        let git = process::output_within(std::process::Command::new("git").arg("--version"), Duration::from_secs(10));
        let git = git.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
        let mut findings = vec![("git".to_owned(), git.wrap_err("git does not run. Install it"))];
        for name in agents {
            match Agent::find(home, commands, Some(name), Duty::Write, home.state(), environment) {
                Ok(agent) => findings
                    .extend(agent.examine(environment).into_iter().map(|(what, it)| (format!("{name} {what}"), it))),
                Err(error) => findings.push((name.clone(), Err(error))),
            }
        }
        findings.into_iter().map(|(what, result)| (what, result.map_err(|error| format!("{error:#}")))).collect()
    }

    fn look(&self, since: Option<State>, screenshots: bool, line: &BufReader<&UnixStream>) -> Result<()> {
        let (git, workspace) = (self.git(), &self.workspace);
        let state = since.as_ref().map(|_| git.state(&workspace.private())).transpose()?;
        let changed = state.as_ref().zip(since.as_ref()).filter(|(state, since)| state != since);
        let pack = changed.map(|(state, since)| git.pack(state.objects(), since.objects())).transpose()?;
        let references =
            [LAST_PUT.into(), format!("refs/heads/{}", workspace.commands.base), format!("refs/heads/{INTEGRATION}")];
        let objects = workspace.objects().ok();
        let cached = references.iter().filter_map(|name| objects.as_ref()?.reference(name)).collect();
        let screenshots = if screenshots { workspace.screenshot_parcels(&self.ticket) } else { Vec::new() };
        reply(line, Looked { state, cached, screenshots })?;
        Ok(pack.map_or(Ok(()), |pack| send_pack(*line.get_ref(), pack))?)
    }

    fn put(
        &self,
        from: Option<State>,
        to: &State,
        branches: &[(String, Sha)],
        customs: &Customs,
        line: &mut BufReader<&UnixStream>,
    ) -> Result<bool> {
        let (workspace, private) = (&self.workspace, self.workspace.private());
        // It is taken in first, so that a slow line holds no lock and an error is heard.
        let pack = receive_pack(
            line,
            Home::make_private(&workspace.root).and_then(|()| Ok(tempfile::tempfile_in(&workspace.root)?)),
        )?;
        let lock = Self::lock(&workspace.root)?;
        if workspace.objects().is_err() {
            workspace.main().init(&to.head)?;
        }
        let (main, git) = (workspace.main(), self.git());
        main.follow_customs(customs)?;
        main.unpack(pack, false)?;
        main.point(LAST_PUT, &to.head)?;
        branches.iter().for_each(|(branch, tip)| main.mirror_branch(branch, tip));
        if !git.folder().exists() {
            let _ = main.remove_worktree(git.folder());
            Home::make_private(git.folder().parent().unwrap_or(git.folder()))?;
            main.add_worktree(git.folder(), &["--detach", "--no-checkout"], &to.head.0)?;
        }
        drop(lock);
        git.adopt(from.as_ref(), to, &self.branch, &private)
    }

    fn start(&self, run: RunId, order: Order, parcels: &[Parcel]) -> Result<bool> {
        let (workspace, folder) = (&self.workspace, self.workspace.path(&self.place()));
        if !workspace.pane(run).was_opened() && matches!(order.program, Program::Agent { .. }) {
            // The last agent may have missed its end while the line was cut.
            self.end_panes(|name| name == order.name);
        }
        workspace.make_screenshot_folder(&self.ticket)?;
        for parcel in parcels.iter().filter(|parcel| folder.join(&parcel.path).symlink_metadata().is_err()) {
            files::write_whole(&folder.join(&parcel.path), &parcel.bytes()?, false)?;
            std::fs::set_permissions(folder.join(&parcel.path), PermissionsExt::from_mode(parcel.mode))?;
        }

        workspace.start(&self.place(), run, order)
    }

    fn follow(&self, run: RunId, after: u64, line: &BufReader<&UnixStream>) -> Result<()> {
        let pass = |entry: &JournalEntry| wire::write(*line.get_ref(), entry);
        reply(line, ())?;
        let exit = self.workspace.pane(run).follow(|entry| drop((entry.seq > after).then(|| pass(entry))));
        let note = exit.map_or_else(|error| Note::NotStarted(format!("{error:#}")), Note::Exited);
        Ok(pass(&JournalEntry { seq: u64::MAX, note })?)
    }

    fn connect(&self, run: RunId, line: &mut BufReader<&UnixStream>) -> Result<()> {
        let (host, caller) = (self.workspace.pane(run).connect()?.writer()?, *line.get_ref());
        reply(line, ())?;
        std::thread::scope(|scope| {
            scope.spawn(|| socket::splice(&host, caller).and(caller.shutdown(std::net::Shutdown::Both)).is_ok());
            let _ = socket::splice(line, &host).and(host.shutdown(std::net::Shutdown::Both));
        });
        Ok(())
    }
}
