//! One project in the daemon: its rules, its files as last read, and who waits to hear from it.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use color_eyre::{Result, eyre::eyre};
use jiff::Timestamp;

use super::{Responder, environment, requests::respond, watcher::Watcher};
use crate::{
    context::Index,
    git::Objects,
    github::{Access, GitHub},
    model::*,
    project::{Config, TicketFolder, folder},
    store::{Store, Update},
    swarm::{GraphFault, Swarm},
    system::{Environment, Home},
    workspace::Workspace,
};

/// Editors and git write in several steps, so files are read a moment after they change.
const SETTLE: Duration = Duration::from_millis(40);

const STORE_RETRY: Duration = Duration::from_secs(1);
/// However short `check_timeout` is, git itself gets this long.
const LEAST_PATIENCE: Duration = Duration::from_secs(10);

pub enum Awaited {
    Change { version: u64 },
    Delivery(EffectId),
    Settled { subject: Subject, after: u64 },
    Errand(ErrandId),
    Chat(ErrandId),
}

pub struct Project {
    pub key: String,
    pub root: PathBuf,
    pub name: String,
    pub swarm: Swarm,
    pub tickets: TicketFolder,
    /// What the config file says, which `start` puts in force.
    pub filed_commands: Commands,
    pub config_problem: Option<String>,
    pub tickets_problem: Option<String>,
    /// Why what has changed is not stored yet. Until it is, no effect starts.
    pub store_problem: Option<String>,
    /// The database has it.
    pub registered: bool,
    pub version: u64,
    /// How often it has been told to pause. A `start` that is still being checked gives way to that.
    pub pauses: u64,
    pub waiters: Vec<(Awaited, Responder)>,
    pub lanes: HashMap<Place, Arc<tokio::sync::Mutex<()>>>,
    /// There is news for the rules.
    pub stirred: bool,
    home: Home,
    environment: Arc<Environment>,
    /// The variables that only the orchestrator gets.
    pub reserved: Arc<Environment>,
    nomad: Arc<Environment>,
    shared: Arc<Mutex<()>>,
    /// It holds the token, which is in memory only.
    pub github: Option<Arc<GitHub>>,
    saved_state: Option<ProjectState>,
    loaded: Option<Vec<Arc<Ticket>>>,
    git_folder: Option<PathBuf>,
    reread_at: Option<Timestamp>,
    wake: Option<Timestamp>,
    deliveries: HashMap<EffectId, Delivery>,
    concluded: HashMap<ErrandId, Conclusion>,
    /// It is opened at the first search.
    pub index: Arc<Mutex<Option<Index>>>,
}

impl Project {
    pub fn new(home: &Home, key: String, root: PathBuf, stored: Option<Stored>) -> Self {
        let mut project = Self {
            key,
            name: String::new(),
            tickets: TicketFolder::new(&root),
            git_folder: Objects::open(&root).ok().map(|objects| objects.common_folder()),
            root,
            filed_commands: stored.as_ref().map_or_default(|stored| stored.state.settings.commands.clone()),
            config_problem: None,
            tickets_problem: None,
            store_problem: None,
            registered: stored.is_some(),
            // A client's version from an earlier daemon must not match.
            version: fastrand::u32(..).into(),
            pauses: 0,
            waiters: Vec::new(),
            lanes: HashMap::new(),
            stirred: true,
            home: home.clone(),
            environment: Arc::default(),
            reserved: Arc::default(),
            nomad: Arc::default(),
            shared: Arc::default(),
            github: None,
            saved_state: stored.as_ref().map(|stored| stored.state.clone()),
            loaded: None,
            reread_at: Some(Timestamp::now()),
            wake: None,
            deliveries: HashMap::new(),
            concluded: HashMap::new(),
            index: Arc::default(),
            swarm: Swarm::new(stored.unwrap_or_default(), Timestamp::now()),
        };
        let workspace = project.workspace();
        let (found, lost) =
            environment::recover(project.swarm.state(), project.swarm.pending().keys().map(|run| workspace.pane(*run)));
        project.set_environment(found);
        project.swarm.lose_variables(lost);
        project.swarm.apply(Event::ClockSetBack);
        project.reload();
        project
    }

    pub fn set_environment(&mut self, environment: Environment) {
        let ProjectState { settings: Settings { commands, .. }, unpurged, .. } = self.swarm.state();
        // A ticket may still be on the cluster after the project has stopped using it.
        let has_jobs = !unpurged.is_empty() || self.swarm.records().values().any(|record| record.berth.is_some());
        let parts = environment::part(environment, commands, has_jobs || commands.uses_cluster());
        (self.nomad, self.reserved, self.environment) = (parts.nomad, parts.of_orchestrator, parts.of_runs);
    }

    /// After a restart, the token is looked for when it is first needed.
    pub fn github(&mut self, machine: &MachineSettings, needed: bool) -> Result<Arc<GitHub>, Outage> {
        let forge = self.swarm.state().settings.commands.forge.as_ref().filter(|_| needed);
        if let (None, Some(forge)) = (&self.github, forge) {
            let access =
                Access::find(forge, machine, &environment::with_tokens(&self.environment)).map_err(Outage::lasting)?;
            self.github =
                Some(Arc::new(GitHub::new(forge.clone(), access).map_err(|error| Outage::lasting(error.to_string()))?));
        }
        self.github.clone().ok_or_else(|| Outage::lasting("the project is not on GitHub"))
    }

    pub fn workspace(&self) -> Workspace {
        Workspace {
            home: self.home.clone(),
            project_key: self.key.clone(),
            project_name: self.name.clone(),
            nomad: self.nomad.clone(),
            history_lines: MachineSettings::default().history_lines,
            away: None,
            is_node: false,
            commands: Arc::new(self.swarm.state().settings.commands.clone()),
            environment: self.environment.clone(),
            root: self.root.clone(),
            patience: self.swarm.state().settings.limits.check_timeout.max(LEAST_PATIENCE),
            shared: self.shared.clone(),
        }
    }

    /// Reads the files and the branches. What is broken is reported, and its last good version stays.
    pub fn reload(&mut self) {
        let before = (self.config_problem.take(), self.tickets_problem.take(), self.filed_commands.clone());
        self.config_problem = self.reload_config().err().map(|error| format!("{error:#}"));
        self.tickets_problem = self.reload_tickets().err().map(|error| format!("{error:#}"));
        for (old, new) in [(&before.0, self.config_problem.clone()), (&before.1, self.tickets_problem.clone())] {
            if let Some(problem) =
                new.filter(|new| old.as_ref() != Some(new) && self.swarm.state().mode != Mode::NotStarted)
            {
                self.swarm.log(None, EntryKind::Alert, problem);
            }
        }
        self.version += u64::from(
            (&before.0, &before.1, &before.2) != (&self.config_problem, &self.tickets_problem, &self.filed_commands),
        );
        self.read_tips();
        self.stirred = true;
    }

    fn reload_config(&mut self) -> Result<()> {
        if self.name.is_empty() {
            self.name = self.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        }
        let found = Config::load(&self.root)?;
        let vanished = found.is_none() && self.swarm.state().mode != Mode::NotStarted;
        let config = found.unwrap_or_default();
        if let Some(name) = config.name.as_ref().filter(|name| !name.trim().is_empty()) {
            self.name.clone_from(name);
        }
        // Once started, the default stays what it was, whichever branch the user is on.
        let in_force = Some(self.swarm.state())
            .filter(|state| state.mode != Mode::NotStarted)
            .map(|state| state.settings.commands.base.clone());
        let default_base =
            || in_force.or_else(|| Some(Objects::open(&self.root).ok()?.default_branch())).unwrap_or_default();
        let mut settings = config.settings(default_base);
        settings.commands.forge = self.swarm.state().settings.commands.forge.clone();
        if !vanished {
            self.swarm.load_settings(&settings);
        }
        self.filed_commands = settings.commands;
        Ok(())
    }

    fn reload_tickets(&mut self) -> Result<()> {
        if !self.tickets.path().exists() && !self.swarm.records().is_empty() {
            return Err(eyre!(
                "{} is gone, so the tickets stay as they were. Put it back",
                self.tickets.path().display()
            ));
        }
        let files = self.tickets.load()?;
        if self.loaded.as_ref() != Some(&files) {
            self.swarm.load_tickets(&files).map_err(|fault| self.locate(fault))?;
            self.loaded = Some(files);
        }
        Ok(())
    }

    pub fn locate(&self, fault: GraphFault) -> color_eyre::Report {
        eyre!("{}: {}", self.tickets.place(&fault.ticket, "depends"), fault.message)
    }

    pub fn read_tips(&mut self) {
        if let Ok(objects) = Objects::open(&self.root) {
            let base = objects.reference(&self.swarm.state().settings.commands.reference(Target::Base));
            let integration = objects.tip(INTEGRATION);
            self.swarm.apply(Event::Tips(Tips { base, integration: integration.clone() }));
            self.swarm.check_integration(|sha| {
                integration.as_ref().is_none_or(|tip| objects.contains(tip, sha).unwrap_or(true))
            });
        }
    }

    pub fn touched(&mut self, paths: &[PathBuf]) {
        // No paths means that the system dropped some events.
        if paths.is_empty() || paths.iter().any(|path| path.starts_with(folder(&self.root))) {
            self.reread_at.get_or_insert(Timestamp::now() + SETTLE);
        }
        let is_tip = |path: &PathBuf| {
            let inside = self.git_folder.as_ref().and_then(|git| path.strip_prefix(git).ok());
            let branch = |name: &str| {
                inside.is_some_and(|inside| inside.strip_prefix("refs/heads").is_ok_and(|rest| rest == name))
            };
            let packed = inside.is_some_and(|inside| inside == "packed-refs" || inside.starts_with("reftable"));
            packed || branch(INTEGRATION) || branch(&self.swarm.state().settings.commands.base)
        };
        if paths.iter().any(is_tip) {
            self.read_tips();
            self.stirred = true;
        }
    }

    pub fn apply(&mut self, mut event: Event) {
        if let Event::Finished(id, outcome) = &mut event {
            match (self.swarm.pending().get(id).map(|effect| effect.action.clone()), &*outcome) {
                (Some(Action::File(filing)), Outcome::Done) => {
                    self.reload();
                    if !self.swarm.records().contains_key(&filing.id) {
                        *outcome = Outcome::Error(self.tickets_problem.clone().unwrap_or_default());
                    }
                }
                (Some(Action::Send { .. }), Outcome::Sent(delivery)) => _ = self.deliveries.insert(*id, *delivery),
                _ => {}
            }
        }
        self.version += u64::from(matches!(event, Event::Measured(_)));
        self.reread_at.iter_mut().filter(|_| event == Event::ClockSetBack).for_each(|at| *at = Timestamp::now());
        let place = if let Event::Finished(id, _) = &event {
            self.swarm.pending().get(id).map(|it| it.place.clone())
        } else {
            None
        };
        // What was fetched decides whether a pull request is current.
        if place == Some(Place::GitHub) {
            self.read_tips();
        }

        self.swarm.observe_time(Timestamp::now());
        self.swarm.apply(event);
        if place == Some(Place::Candidate) {
            self.read_tips();
        }
        self.stirred = true;
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.wake.into_iter().chain(self.reread_at).min()
    }

    pub fn is_due(&self, now: Timestamp) -> bool {
        self.stirred || self.next_wake().is_some_and(|wake| wake <= now)
    }

    pub fn advance(&mut self, now: Timestamp, room: Room, watcher: &mut Watcher) {
        self.swarm.observe(now, room);
        if self.reread_at.take_if(|at| *at <= now).is_some() {
            watcher.watch_project(&self.root, self.git_folder.as_deref());
            self.reload();
        }
        self.swarm.advance();
        (self.wake, self.stirred) = (self.swarm.next_wake(), false);
    }

    pub fn has_new_entries(&self) -> bool {
        self.saved_state.as_ref().map_or(0, |saved| saved.last_entry) != self.swarm.state().last_entry
    }

    /// Stores all that changed in one transaction, and returns the effects that may now be started.
    pub fn save(&mut self, store: &mut Store, channels: &[Channel]) -> Vec<EffectId> {
        let mut changes = self.swarm.take_changes();
        self.concluded.extend(changes.concluded.drain(..));
        let first = self.saved_state.is_none() && self.registered;
        let state_changed = self.saved_state.as_ref().is_some_and(|saved| saved != self.swarm.state());
        if !first && !state_changed && changes == Default::default() {
            return Vec::new();
        }
        self.version += 1;
        if self.registered {
            let (records, pending) = (self.swarm.records(), self.swarm.pending());
            let changed = changes.records.iter().chain(records.keys().filter(|_| first));
            let saved = store.save(&Update {
                key: &self.key,
                root: &self.root,
                state: self.swarm.state(),
                records: changed.map(|id| (id, records.get(id))).collect(),
                effects: changes.begun.iter().chain(&changes.ended).map(|id| (*id, pending.get(id))).collect(),
                entries: &changes.entries,
                channels,
            });

            self.store_problem = saved.err().map(|error| {
                format!(
                    "nothing can be stored in {} ({error:#}). Make room there, and the swarm goes on by itself",
                    self.home.daemon().display()
                )
            });
            if self.store_problem.is_some() {
                self.swarm.return_changes(changes);
                self.wake = Some(Timestamp::now() + STORE_RETRY);
                return Vec::new();
            }
            self.saved_state = Some(self.swarm.state().clone());
        }
        changes.begun
    }

    pub fn answer_waiters(&mut self, store: &Store) {
        let (mut deliveries, concluded) = (std::mem::take(&mut self.deliveries), std::mem::take(&mut self.concluded));
        for (awaited, reply) in std::mem::take(&mut self.waiters) {
            match &awaited {
                _ if reply.is_closed() => {}
                Awaited::Change { version } if *version != self.version => respond(reply, Ok(self.version)),
                Awaited::Delivery(id) if !self.swarm.pending().contains_key(id) => {
                    // One that missed its agent is kept for the next prompt.
                    let delivery = deliveries.remove(id).unwrap_or(Delivery::Queued);
                    respond(reply, Ok(delivery));
                }
                Awaited::Settled { subject, after } if self.swarm.is_settled(subject) => {
                    let entries = store.entries(&self.key, *after, 1000);
                    let about =
                        |entry: &Entry| entry.ticket.as_ref() == subject.ticket() || entry.kind == EntryKind::Filed;
                    respond(reply, entries.map(|entries| entries.into_iter().filter(about).collect::<Vec<_>>()));
                }
                Awaited::Errand(id) if concluded.contains_key(id) => respond(reply, Ok(&concluded[id])),
                Awaited::Chat(id) if concluded.contains_key(id) => respond(
                    reply,
                    Err::<(), _>(eyre!(
                        "the chat has ended: {}",
                        concluded[id].answer.clone().err().unwrap_or("it exited".into())
                    )),
                ),
                Awaited::Chat(id) if self.open_pane_of(*id).is_some() => respond(reply, Ok(self.open_pane_of(*id))),
                _ => self.waiters.push((awaited, reply)),
            }
        }
    }
}
