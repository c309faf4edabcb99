//! What the daemon does for each request.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use color_eyre::{
    Result,
    eyre::{bail, eyre},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::value::to_raw_value;

use super::{Daemon, Mail, Project, Responder, doctor, project::Awaited};
use crate::{
    api::*,
    model::*,
    project::{self, tracker},
};

const EVENTS_PAGE: u32 = 2000;

pub fn respond(reply: Responder, result: Result<impl Serialize>) {
    let _ = reply.send(
        result.and_then(|value| Ok(to_raw_value(&value)?)).map_err(|error| Failure::Refused(format!("{error:#}"))),
    );
}

pub enum Response {
    Now(Json),
    When(Awaited),
    /// Work that is too slow for the task that owns the state.
    After(Box<dyn FnOnce() -> Result<Json> + Send>),
    /// The same, with more to be done to the project afterwards.
    Then(Box<dyn FnOnce() -> Result<Sequel> + Send>),
}

pub type Sequel = Box<dyn FnOnce(&mut Project) -> Result<Response> + Send>;

/// A request about one project, until it is answered.
pub struct Asked {
    key: String,
    power: Power,
    /// It leaves a project that is new here out of the database.
    only_looks: bool,
    reply: Responder,
}

/// The project may have changed by the time of `rest`.
pub fn then<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
    rest: impl FnOnce(&mut Project, T) -> Result<Response> + Send + 'static,
) -> Result<Response> {
    Ok(Response::Then(Box::new(move || work().map(|found| Box::new(|it: &mut Project| rest(it, found)) as Sequel))))
}

pub fn later<T: Serialize>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Response> {
    Ok(Response::After(Box::new(move || Ok(to_raw_value(&work()?)?))))
}

pub fn now(value: impl Serialize) -> Result<Response> {
    Ok(Response::Now(to_raw_value(&value)?))
}

impl Daemon {
    /// An error from here is the daemon's own. The request's goes to the client.
    pub(super) fn request(&mut self, envelope: Envelope, caller: Caller, reply: Responder) -> Result<()> {
        let Envelope { project: selector, request, .. } = envelope;
        self.reload_machine();
        let result = match request {
            _ if !caller.may(request.power()) && caller != Caller::Worker => {
                Err(eyre!("only the human may do that. Ask them"))
            }
            _ if !caller.may(request.power()) => {
                Err(eyre!("only the human may do that, and this command comes from an agent's or a check's pane"))
            }
            Request::Info => to_raw_value(&self.info()).map_err(Into::into),
            Request::Shutdown => {
                // Whoever hears the reply must not reach this daemon again.
                let _ = std::fs::remove_file(self.home.daemon_socket());
                self.mailbox.send(Mail::Stop).map(|()| Json::default()).map_err(|_| eyre!("it is stopping already"))
            }
            Request::NextAlert { channel } => {
                self.await_alert(channel, reply);
                return Ok(());
            }
            Request::Delivered { alert } => self.store.delivered(alert).map(|()| Json::default()),
            Request::ChannelTrouble { channel, sending, trouble } => {
                self.note_channel(channel, sending, trouble);
                Ok(Json::default())
            }
            Request::Import { path, tag } => {
                self.import(&selector, &path, tag.as_deref()).and_then(|imported| Ok(to_raw_value(&imported)?))
            }
            request => match self.select(&selector) {
                Ok(key) if matches!(&caller, Caller::Orchestrator(Some(pane)) if !pane.0.starts_with(&format!("{key}-"))) => {
                    Err(eyre!("that is another project, which has an orchestrator of its own"))
                }
                Ok(key) => return self.project_request(&key, request, &caller, reply),
                Err(error) => Err(error),
            },
        };
        self.step()?;
        respond(reply, result);
        Ok(())
    }

    fn project_request(&mut self, key: &str, request: Request, caller: &Caller, reply: Responder) -> Result<()> {
        // Whoever has just edited a file or committed must see it, however late the watcher is.
        if let Some(project) = self.projects.get_mut(key).filter(|_| !matches!(request, Request::Wait { .. })) {
            project.reload();
        }
        self.step()?;
        let power = request.power();
        let only_looks = power == Power::Read || matches!(request, Request::Forecast { .. });
        let response = match self.unstored(key, power) {
            // `clean` makes room.
            Some(problem) if !matches!(request, Request::Clean) => Err(eyre!(problem)),
            _ => self.serve_project(key, request, caller),
        };
        self.conclude(Asked { key: key.into(), power, only_looks, reply }, response)
    }

    fn unstored(&self, key: &str, power: Power) -> Option<String> {
        self.projects.get(key)?.store_problem.clone().filter(|_| power != Power::Read)
    }

    pub(super) fn resume(&mut self, asked: Asked, sequel: Result<Sequel>) -> Result<()> {
        // Whoever has pressed Ctrl+C does not want the rest.
        let Some(project) = self.projects.get_mut(&asked.key).filter(|_| !asked.reply.is_closed()) else {
            return Ok(());
        };
        project.swarm.observe_time(Timestamp::now());
        let response = sequel.and_then(|sequel| sequel(project));
        self.conclude(asked, response)
    }

    fn conclude(&mut self, asked: Asked, response: Result<Response>) -> Result<()> {
        let Asked { ref key, power, only_looks, .. } = asked;
        let Some(project) = self.projects.get_mut(key) else { return Ok(()) };
        project.registered |= !only_looks && !matches!(response, Err(_) | Ok(Response::Then(_)));
        project.stirred |= power != Power::Read;
        let result = match response {
            Ok(Response::Now(value)) => Ok(value),
            Ok(Response::When(awaited)) => {
                project.waiters.push((awaited, asked.reply));
                self.step()?;
                self.projects.get_mut(key).into_iter().for_each(|project| project.answer_waiters(&self.store));
                return Ok(());
            }
            Ok(Response::After(work)) => {
                tokio::task::spawn_blocking(move || respond(asked.reply, work()));
                return Ok(());
            }
            Ok(Response::Then(work)) => {
                let mailbox = self.mailbox.clone();
                tokio::task::spawn_blocking(move || mailbox.send(Mail::Resumed(asked, work())).is_ok());
                return Ok(());
            }
            Err(error) => Err(error),
        };
        // The reply goes out only once what it reports is on disk.
        self.step()?;
        respond(
            asked.reply,
            result.and_then(|value| {
                self.unstored(key, power).map_or(Ok(value), |problem| Err(eyre!("it is not on disk yet: {problem}")))
            }),
        );
        Ok(())
    }

    fn serve_project(&mut self, key: &str, request: Request, caller: &Caller) -> Result<Response> {
        let machine_problems = self.machine_problems();
        let project = self.projects.get_mut(key).ok_or_else(|| eyre!("the project is gone"))?;
        project.swarm.observe_time(Timestamp::now());
        if !matches!(
            request,
            Request::Init { .. }
                | Request::Doctor { .. }
                | Request::Survey { .. }
                | Request::Add(_)
                | Request::ImportIssues(_)
                | Request::Issues { .. }
                | Request::Wait { .. }
        ) {
            project.require_tickets()?;
        }
        if let (Request::Start { .. } | Request::Forecast { .. }, Some(problem)) = (&request, &self.machine_problem) {
            bail!("{problem}");
        }
        match request {
            Request::Init { network, environment } => now(project.init(&self.home, network, &environment)?),
            Request::Survey { environment } => now(project.survey(&self.home, &environment)),
            Request::Clean => project.clean(),
            Request::Doctor { environment } => {
                let examine = doctor::examine(&self.home, &self.machine, project, environment, machine_problems);
                later(move || Ok(examine()))
            }
            Request::Add(new) => now(project.add(vec![*new], caller)?),
            Request::Draft(patches) => now(project.add(patches.into_iter().map(Into::into).collect(), caller)?),
            Request::Edit(patch) => now(project.edit(*patch, caller)?),
            Request::Accept { ids } => now(project.accept(&ids)?),
            Request::Discard { ids } => now(project.discard(&ids)?),
            Request::Plan { text, accept, environment } => {
                Ok(Response::When(Awaited::Errand(project.commission(Task::Plan { text, accept }, Some(environment))?)))
            }
            Request::Chat { environment } => {
                Ok(Response::When(Awaited::Chat(project.commission(Task::Chat, Some(environment))?)))
            }
            Request::Tell { text } => now(project.commission(Task::Message(text), None).map(drop)?),
            Request::Search { query, limit } => project.consult(move |index| index.search(&query, limit.clamp(1, 50))),
            Request::Note { source } => project.consult(move |index| index.read(&source)),
            Request::Stats => now(project.swarm.stats()),
            Request::Digest { since } => {
                now(project.swarm.digest(since.unwrap_or(Timestamp::now() - Duration::from_hours(24))))
            }
            Request::Screenshot { commit, name } => {
                now(BASE64_STANDARD.encode(project.workspace().objects()?.file(&commit, &name)?))
            }
            Request::Issues { label, environment } => project.issues(&self.machine, label, environment),
            Request::ImportIssues(issues) => now(project.import(tracker::Source::of_issues(issues)?)?),
            Request::TestAlert => {
                project.swarm.log(None, EntryKind::Notice, "this is a test, and alerts reach you");
                now(())
            }
            Request::Timeline { ticket } => now(self.store.entries_of(key, &project.swarm.find(&ticket)?, 200)?),
            Request::Export => {
                let (swarm, limits) = (&project.swarm, &project.swarm.state().settings.limits);
                now(tracker::export(&project.name, limits.max_agents, swarm.open_phase(), swarm.records().values()))
            }
            Request::Start { environment, until } => project.start(&self.home, &self.machine, environment, until),
            Request::Pause => {
                project.pauses += 1;
                project.swarm.pause();
                now(())
            }
            Request::Status => now(project.status(machine_problems)),
            Request::Dispatch => now(project.swarm.dispatch()),
            Request::Forecast { environment } => {
                let outset = project.outset(&self.home, &self.machine, environment)?;
                then(outset, |project, (outset, _)| now(project.swarm.forecast(outset)?))
            }
            Request::Events { after } => {
                let last = project.swarm.state().last_entry;
                let entries = self.store.entries(key, after.unwrap_or(last), EVENTS_PAGE)?;
                now(Events { entries, last, signal: project.swarm.signal(), version: project.version })
            }
            Request::Wait { version } => Ok(Response::When(Awaited::Change { version })),
            Request::Send { ticket, text, now } => project.send(&ticket, &text, now),
            Request::Answer { subject, answer } => project.answer(subject.as_deref(), answer, caller),
            Request::Files { ticket } => now(project.files(&ticket)?),
            Request::Diff { subject } => project.diff(subject.as_deref()),
            Request::Info
            | Request::Shutdown
            | Request::Import { .. }
            | Request::NextAlert { .. }
            | Request::Delivered { .. }
            | Request::ChannelTrouble { .. } => {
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
