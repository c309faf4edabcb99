//! What the daemon does for each request.

use std::sync::Arc;

use color_eyre::{
    Result,
    eyre::{bail, ensure, eyre},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, to_value};

use super::{
    Daemon, Mail, Project, Responder, preflight,
    project::{Awaited, cleaned},
};
use crate::{
    api::*,
    git::Objects,
    model::*,
    project::{self, Config, respell_dependencies, tracker},
    system::Environment,
};

const EVENTS_PAGE: u32 = 2000;
const MAX_MESSAGE_BYTES: usize = 256 << 10;

pub fn respond(reply: Responder, result: Result<impl Serialize>) {
    let _ = reply
        .send(result.and_then(|value| Ok(to_value(value)?)).map_err(|error| Failure::Refused(format!("{error:#}"))));
}

enum Response {
    Now(Value),
    When(Awaited),
    /// Work that is too slow for the task that owns the state.
    After(Box<dyn FnOnce() -> Result<String> + Send>),
}

fn now(value: impl Serialize) -> Result<Response> {
    Ok(Response::Now(to_value(value)?))
}

impl Daemon {
    /// An error from here is the daemon's own. The request's goes to the client.
    pub(super) fn request(&mut self, envelope: Envelope, caller: Caller, reply: Responder) -> Result<()> {
        let Envelope { project: selector, request } = envelope;
        self.reload_machine();
        let result = match request {
            _ if !caller.may(request.power()) => {
                Err(eyre!("only the human may do that, and this command comes from an agent's or a check's pane"))
            }
            Request::Info => to_value(self.info()).map_err(Into::into),
            Request::Shutdown => {
                // Whoever hears the reply must not reach this daemon again.
                let _ = std::fs::remove_file(self.home.daemon_socket());
                self.mailbox.send(Mail::Stop).map(|()| Value::Null).map_err(|_| eyre!("it is stopping already"))
            }
            Request::Import { path } => self.import(&selector, &path).and_then(|imported| Ok(to_value(imported)?)),
            request => match self.select(&selector) {
                Ok(key) => return self.project_request(&key, request, reply),
                Err(error) => Err(error),
            },
        };
        self.step()?;
        respond(reply, result);
        Ok(())
    }

    fn project_request(&mut self, key: &str, request: Request, reply: Responder) -> Result<()> {
        // Whoever has just edited a file or committed must see it, however late the watcher is.
        if let Some(project) = self.projects.get_mut(key).filter(|_| !matches!(request, Request::Wait { .. })) {
            project.reload();
        }
        self.step()?;
        let power = request.power();
        let response = self.serve_project(key, request);
        let Some(project) = self.projects.get_mut(key) else { return Ok(()) };
        project.registered |= power != Power::Read && response.is_ok();
        project.stirred |= power != Power::Read;
        let result = match response {
            Ok(Response::Now(value)) => Ok(value),
            Ok(Response::When(awaited)) => {
                project.waiters.push((awaited, reply));
                self.step()?;
                self.projects.get_mut(key).into_iter().for_each(|project| project.answer_waiters(&self.store));
                return Ok(());
            }
            Ok(Response::After(work)) => {
                tokio::task::spawn_blocking(move || respond(reply, work()));
                return Ok(());
            }
            Err(error) => Err(error),
        };
        // The reply goes out only once what it reports is on disk.
        self.step()?;
        respond(reply, result);
        Ok(())
    }

    fn serve_project(&mut self, key: &str, request: Request) -> Result<Response> {
        let project = self.projects.get_mut(key).ok_or_else(|| eyre!("the project is gone"))?;
        project.swarm.observe_time(Timestamp::now());
        if !matches!(request, Request::Init | Request::Add(_) | Request::Wait { .. }) {
            project.require_tickets()?;
        }
        if let (Request::Start { .. } | Request::Forecast { .. }, Some(problem)) = (&request, &self.machine_problem) {
            bail!("{problem}");
        }
        match request {
            Request::Init => now(project.init()?),
            Request::Add(new) => now(project.add(*new)?),
            Request::Export => {
                let (swarm, limits) = (&project.swarm, &project.swarm.state().settings.limits);
                now(tracker::export(&project.name, limits.max_agents, swarm.open_phase(), swarm.records().values()))
            }
            Request::Start { environment } => now(project.start(&self.home, cleaned(environment))?),
            Request::Pause => {
                project.swarm.pause();
                now(())
            }
            Request::Status => now(project.status(self.machine_problem.clone())),
            Request::Dispatch => now(project.swarm.dispatch()),
            Request::Forecast { environment } => {
                preflight::check(&self.home, project, &cleaned(environment))?;
                now(project.swarm.forecast(&project.filed_commands)?)
            }
            Request::Events { after } => {
                let last = project.swarm.state().last_entry;
                let entries = self.store.entries(key, after.unwrap_or(last), EVENTS_PAGE)?;
                now(Events { entries, last, signal: project.swarm.signal(), version: project.version })
            }
            Request::Wait { version } => Ok(Response::When(Awaited::Change { version })),
            Request::Send { ticket, text } => project.send(&ticket, &text),
            Request::Answer { subject, answer } => project.answer(subject.as_deref(), answer),
            Request::Files { ticket } => now(project.files(&ticket)?),
            Request::Diff { subject } => project.diff(subject.as_deref()),
            Request::Info | Request::Shutdown | Request::Import { .. } => {
                bail!("that request is not about one project")
            }
        }
    }

    fn info(&self) -> DaemonInfo {
        let known = self.projects.values().filter(|project| project::folder(&project.root).exists());
        let info = |project: &Project| ProjectInfo {
            name: project.name.clone(),
            root: project.root.clone(),
            signal: project.swarm.signal(),
        };
        DaemonInfo {
            pid: std::process::id(),
            version: env!("CARGO_PKG_VERSION").into(),
            projects: known.map(info).collect(),
        }
    }
}

impl Project {
    /// With no good version to fall back on, a broken file is an error and not a warning.
    fn require_tickets(&self) -> Result<()> {
        if self.swarm.state().mode != Mode::NotStarted {
            return Ok(());
        }
        ensure!(
            project::folder(&self.root).exists(),
            "{} has no .swarm folder. Run `swarmdeck init` there",
            self.root.display()
        );
        match self.config_problem.as_ref().or(self.tickets_problem.as_ref()) {
            Some(problem) => bail!("{problem}"),
            None => Ok(()),
        }
    }

    fn init(&mut self) -> Result<Initialised> {
        preflight::check_repository(self)?;
        let created = project::init(&self.root, &self.filed_commands.base)?;
        self.reload();
        self.require_tickets()?;
        let Commands { base, setup, verify, .. } = self.filed_commands.clone();
        Ok(Initialised { config: Config::path(&self.root), created, base, setup, verify })
    }

    fn add(&mut self, new: NewTicket) -> Result<Added> {
        let NewTicket {
            id,
            title,
            prompt,
            depends,
            phase,
            owns,
            agent,
            model,
            kind,
            priority,
            branch,
            merge,
            verify,
            draft,
        } = new;
        let id = id.unwrap_or_else(|| self.swarm.free_id("T-"));
        if let Ok(taken) = self.swarm.find(id.as_str()) {
            bail!(
                "there is a ticket {taken} already. Edit {}, or choose another id",
                self.tickets.file(&taken).display()
            );
        }
        let records = self.swarm.records();
        let latest_dependency =
            depends.iter().filter_map(|id| self.swarm.find(id.as_str()).ok()).map(|id| records[&id].ticket.phase).max();
        let phase = phase.unwrap_or_else(|| self.swarm.open_phase().max(latest_dependency.unwrap_or(0)));
        let (title, powers) = (title.unwrap_or_default(), Powers { merge, verify });
        let ticket = Ticket {
            id: id.clone(),
            title,
            prompt,
            depends,
            phase,
            owns,
            agent,
            model,
            kind,
            priority,
            branch,
            draft,
            powers,
        };
        ensure!(
            Objects::is_branch_name(&ticket.branch()),
            "git refuses {:?} as a branch name. Choose another",
            ticket.branch()
        );
        let mut all = [self.tickets.load()?, vec![Arc::new(ticket)]].concat();
        respell_dependencies(&mut all);
        self.swarm
            .check_tickets(&all)
            .map_err(|fault| if fault.ticket == id { eyre!(fault.message) } else { self.locate(fault) })?;
        let path = self.tickets.write(&all[all.len() - 1])?;
        self.reload();
        self.swarm.trust(&id);
        Ok(Added { id, path, phase })
    }

    fn start(&mut self, home: &crate::system::Home, environment: Environment) -> Result<()> {
        preflight::check(home, self, &environment)?;
        self.swarm.start(&self.filed_commands)?;
        self.set_environment(environment);
        self.read_tips();
        Ok(())
    }

    fn status(&self, machine_problem: Option<String>) -> Status {
        let commands = &self.swarm.state().settings.commands;
        let config = Config::path(&self.root);
        let changed = (*commands != self.filed_commands)
            .then(|| format!("{} has changes that take effect at the next `swarmdeck start`", config.display()));
        let missing = commands.copy.iter().filter(|path| !self.root.join(path).exists());
        let missing = missing.map(|path| format!("{}: `copy` names {path}, which does not exist", config.display()));
        let problems = [machine_problem, self.config_problem.clone(), self.tickets_problem.clone(), changed];
        Status {
            project: self.name.clone(),
            root: self.root.to_string_lossy().into_owned(),
            problems: problems.into_iter().flatten().chain(missing).collect(),
            ..self.swarm.status(&self.key)
        }
    }

    fn send(&mut self, ticket: &str, text: &str) -> Result<Response> {
        ensure!(
            text.len() <= MAX_MESSAGE_BYTES,
            "the message is over 256 KiB. Put it in a file, and send the file's name"
        );
        let id = self.swarm.find(ticket)?;
        match self.swarm.redirect(&id, text)? {
            Some(effect) => Ok(Response::When(Awaited::Delivery(effect))),
            None => now(Delivery::Queued),
        }
    }

    fn answer(&mut self, subject: Option<&str>, mut answer: Answer) -> Result<Response> {
        let (subject, after) = (self.swarm.subject(subject)?, self.swarm.state().last_entry);
        let mut reach = Reach::Only(Target::Base);
        if let Answer::Done { commit: Some(commit) } = &mut answer {
            let (objects, base) = (Objects::open(&self.root)?, &self.swarm.state().settings.commands.base);
            let sha = objects.resolve(commit)?;
            let holds = |branch: &str| objects.tip(branch).map_or(Ok(false), |tip| objects.contains(&tip, &sha));
            if !holds(base)? {
                ensure!(
                    holds(INTEGRATION)?,
                    "{commit} is in neither {base} nor {INTEGRATION}, so later tickets would lack it. Merge it first"
                );
                reach = Reach::Only(Target::Integration);
            }
            *commit = sha.0;
        }
        self.swarm.answer(&subject, answer, reach)?;
        Ok(Response::When(Awaited::Settled { subject, after }))
    }

    fn files(&self, ticket: &str) -> Result<TicketFiles> {
        let id = self.swarm.find(ticket)?;
        let record = &self.swarm.records()[&id];
        let runs = record.past.iter().map(|run| (*run, PaneKey::of_run(&self.key, run.id))).collect();
        Ok(TicketFiles { file: self.tickets.file(&id), prompt: record.ticket.prompt.clone(), runs, id })
    }

    fn diff(&self, subject: Option<&str>) -> Result<Response> {
        let workspace = self.workspace();
        let Subject::Ticket(id) = self.swarm.subject(subject)? else {
            return Ok(Response::After(Box::new(move || workspace.diff_of_phase())));
        };
        let record = &self.swarm.records()[&id];
        ensure!(record.checkout.is_some(), "{id} has no worktree, so there is no work in flight to show");
        let target = record.target;
        Ok(Response::After(Box::new(move || workspace.diff_of_ticket(&id, target))))
    }
}
