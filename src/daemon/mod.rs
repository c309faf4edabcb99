//! The daemon joins the parts. One task owns all state, feeds events to the rules, stores what changed and starts
//! the effects. It holds no policy and never waits for an effect.

mod berths;
mod collect;
mod doctor;
mod drafts;
mod effects;
mod environment;
mod errand;
mod follower;
mod headless;
mod import;
mod orchestra;
mod outbox;
mod preflight;
mod project;
mod pulls;
mod requests;
mod review;
mod runs;
mod sampler;
mod server;
mod startup;
mod verbs;
mod watcher;

use std::{collections::BTreeMap, path::Path, time::Duration};

use color_eyre::{
    Result,
    eyre::{bail, eyre},
};
use jiff::Timestamp;
use project::Project;
pub use startup::run;
use tokio::sync::{mpsc, oneshot};
use watcher::Watcher;

use crate::{
    api::{Envelope, Failure, Reply, Selector},
    git::Objects,
    model::{text::*, *},
    store::Store,
    system::{Home, clock, memory},
};

/// Timers stand still while the machine sleeps, so none is set for longer than this.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

enum Mail {
    Request { envelope: Envelope, caller: Caller, reply: Responder },
    Resumed(requests::Asked, Result<requests::Sequel>),
    Event { project: String, event: Event },
    Touched(Vec<std::path::PathBuf>),
    Stop,
}

type Responder = oneshot::Sender<Reply>;
type Mailbox = mpsc::UnboundedSender<Mail>;

struct Daemon {
    home: Home,
    store: Store,
    projects: BTreeMap<String, Project>,
    machine: MachineSettings,
    /// Why the user's own config is not in force.
    machine_problem: Option<String>,
    /// Those that wait for an alert to deliver.
    couriers: Vec<(Channel, Responder)>,
    /// By channel, and whether it is about sending.
    channel_troubles: BTreeMap<(Channel, bool), String>,
    watcher: Watcher,
    sampler: sampler::Sampler,
    sleep: clock::SleepWatch,
    mailbox: Mailbox,
}

impl Daemon {
    async fn serve(mut self, mut mail: mpsc::UnboundedReceiver<Mail>) -> Result<()> {
        loop {
            self.step()?;
            let wake = self.projects.values().filter_map(Project::next_wake).chain(self.sampler.due).min();
            let sleep = wake.map(|at| {
                Duration::try_from(at.duration_since(Timestamp::now())).unwrap_or_default().min(LONGEST_SLEEP)
            });
            let first = match sleep {
                Some(sleep) => tokio::time::timeout(sleep, mail.recv()).await.ok().flatten(),
                None => mail.recv().await,
            };
            // All that has come meanwhile goes into one transaction.
            for each in first.into_iter().chain(std::iter::from_fn(|| mail.try_recv().ok())) {
                match each {
                    Mail::Request { envelope, caller, reply } => self.request(envelope, caller, reply)?,
                    Mail::Resumed(asked, sequel) => self.resume(asked, sequel)?,
                    Mail::Event { project, event } => {
                        self.projects.get_mut(&project).into_iter().for_each(|project| project.apply(event.clone()))
                    }
                    Mail::Touched(paths) => self.projects.values_mut().for_each(|project| project.touched(&paths)),
                    Mail::Stop => return self.stop(),
                }
            }
        }
    }

    fn stop(mut self) -> Result<()> {
        let _ = std::fs::remove_file(self.home.daemon_socket());
        for project in self.projects.values_mut() {
            project.save(&mut self.store, &self.machine.alerts.channels());
            project.waiters.drain(..).for_each(|(_, reply)| drop(reply.send(Err(Failure::Stopping))));
        }
        Ok(())
    }

    /// Lets every project that has news, or that waits for the machine, do what is due.
    fn step(&mut self) -> Result<()> {
        let (now, mut memory, mut logged) = (Timestamp::now(), None, false);
        if let Some(jump) = self.sleep.jump() {
            self.projects.values_mut().for_each(|project| project.apply(jump.clone()));
            self.sampler.due = None;
        }
        let shared_slots = self.machine.max_agents.is_some();
        // A slot that a later project frees may be what an earlier one waits for, so those go round twice.
        let keys: Vec<_> =
            self.projects.keys().cycle().take(self.projects.len() * (1 + usize::from(shared_slots))).cloned().collect();
        for key in keys {
            if self.projects[&key].is_due(now) || shared_slots {
                let room = self.room_for(&key, &mut memory)?;
                let Some(project) = self.projects.get_mut(&key) else { continue };
                project.swarm.set_calendar(jiff::tz::TimeZone::system(), self.machine.alerts.digest);
                project.advance(now, room, &mut self.watcher);
                logged |= project.has_new_entries();
                for id in project.save(&mut self.store, &self.machine.alerts.channels()) {
                    effects::start(project, id, &self.machine, &self.mailbox);
                }
                project.answer_waiters(&self.store);
            }
        }
        if logged {
            self.answer_couriers(false);
        }
        self.sample(now, memory);
        Ok(())
    }

    fn room_for(&self, key: &str, memory: &mut Option<Memory>) -> Result<Room> {
        let memory = *match memory {
            Some(memory) => memory,
            None => memory.insert(memory::read()?),
        };
        let others = || self.projects.values().filter(|project| project.key != key).map(|project| &project.swarm);
        Ok(Room {
            memory,
            floor: self.machine.min_free_memory.0,
            slots: self
                .machine
                .max_agents
                .map(|all| all.saturating_sub(others().map(|swarm| swarm.slots_used_here()).sum())),
            check_slots: Some(
                self.machine.max_checks.max(1).saturating_sub(others().map(|swarm| swarm.checks_running()).sum()),
            ),
            promised: others().map(|swarm| swarm.reserved()).sum(),
            disk_short: memory::free_disk(self.home.state()).filter(|free| *free < self.machine.min_free_disk.0),
            day_ends: clock::next_midnight(Timestamp::now()),
        })
    }

    fn reload_machine(&mut self) {
        match crate::project::machine_settings(&self.home) {
            Ok(settings) => {
                self.machine_problem = None;
                if std::mem::replace(&mut self.machine, settings).alerts != self.machine.alerts {
                    self.answer_couriers(true);
                    self.projects.values_mut().for_each(|project| project.stirred = true);
                }
            }
            Err(error) => self.machine_problem = Some(format!("{error:#}")),
        }
    }

    /// Returns the project's key. A repository that is new here is only held in memory until something is done to it.
    fn select(&mut self, selector: &Selector) -> Result<String> {
        let name = match selector {
            Selector::Around(folder) => return self.open(&Objects::main_checkout(folder)?),
            Selector::Named(name) => name,
        };
        let known = || self.projects.values().filter(|project| project.root.exists());
        match known().filter(|project| project.name.eq_ignore_ascii_case(name)).collect::<Vec<_>>()[..] {
            [only] => Ok(only.key.clone()),
            [] => {
                let near = suggestion(name, known().map(|project| project.name.as_str()));
                bail!("no project is named {name}{near}. `swarmdeck daemon status` lists them")
            }
            ref several => {
                let roots = list(several.iter().map(|project| project.root.display()));
                bail!(
                    "several projects are named {name}: {roots}. Set `name` in .swarm/config.toml, or run this inside one"
                )
            }
        }
    }

    fn open(&mut self, root: &Path) -> Result<String> {
        if let Some(project) = self.projects.values().find(|project| project.root == root) {
            return Ok(project.key.clone());
        }
        root.to_str().ok_or_else(|| eyre!("the path {} is not UTF-8. Rename the folder", root.display()))?;
        let folder = root.file_name().unwrap_or_default().to_string_lossy();
        let stem: String = folder.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(16).collect();
        // It is random, so that panes and worktrees left by a lost database are never taken for this project's.
        let key = format!("{}-{:06x}", if stem.is_empty() { "project" } else { &stem }, fastrand::u32(..1 << 24));
        let project = Project::new(&self.home, key.clone(), root.to_owned(), None);
        self.projects.insert(key.clone(), project);
        Ok(key)
    }
}
