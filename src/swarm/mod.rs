//! The rules of the swarm. State, an event and the time go in; effects come out. Nothing here does IO.
//!
//! Every entry point changes the state and then leaves the rest to [`Swarm::advance`], which starts whatever can start.
//! [`Swarm::take_changes`] hands over what must be stored and carried out.

mod answer;
mod baseline;
mod batch;
mod berths;
mod budget;
mod ci;
mod clock;
mod errands;
mod failures;
mod finale;
mod forecast;
mod graph;
pub mod guards;
mod inbox;
mod landing;
mod lifecycle;
mod lookout;
mod memory;
mod opinions;
mod owns;
mod phase;
mod plan;
mod providers;
mod pulls;
mod queue;
mod radar;
mod revert;
mod reviews;
mod routes;
mod schedule;
mod tally;
mod turns;
mod view;
mod watchdog;

use std::collections::{BTreeMap, BTreeSet};

pub use graph::{GraphFault, check_graph};
use jiff::{Timestamp, tz::TimeZone};
pub use routes::usual_routes;

use crate::model::*;

/// Why a request was turned down, and what to do instead.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

#[derive(Clone, Debug)]
pub struct Swarm {
    state: ProjectState,
    records: BTreeMap<TicketId, Record>,
    pending: BTreeMap<EffectId, Effect>,
    /// Every ticket, in the order in which it should get a slot.
    ranking: Vec<TicketId>,
    tips: Tips,
    gauges: BTreeMap<RunId, memory::Gauge>,
    /// When an agent last took clearly more memory than any before it.
    grew_at: Timestamp,
    /// When an agent was last ended to free memory.
    relieved: Option<Timestamp>,
    routes: Vec<(Route, PathSet)>,
    zone: TimeZone,
    digest_time: Option<TimeOfDay>,
    lookout: lookout::Lookout,
    next_scan: Option<Timestamp>,
    room: Room,
    now: Timestamp,
    changes: Changes,
}

/// What has changed since it was last taken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Changes {
    /// Changed, added or removed.
    pub records: BTreeSet<TicketId>,
    pub begun: Vec<EffectId>,
    pub ended: Vec<EffectId>,
    pub entries: Vec<Entry>,
    pub concluded: Vec<(ErrandId, Conclusion)>,
}

impl Swarm {
    pub fn new(stored: Stored, now: Timestamp) -> Self {
        let Stored { state, records, pending } = stored;
        let records = records.into_iter().map(|record| (record.ticket.id.clone(), record)).collect();
        let ranking = graph::rank(&records);
        let tips = state.synced.clone();
        Self {
            routes: routes::compile(&state),
            zone: TimeZone::UTC,
            digest_time: None,
            state,
            records,
            pending,
            ranking,
            tips,
            gauges: BTreeMap::new(),
            grew_at: now,
            relieved: None,
            lookout: Default::default(),
            next_scan: None,
            room: Room::default(),
            now,
            changes: Changes::default(),
        }
    }

    /// Sets the time and the room under which the next calls are decided.
    pub fn observe(&mut self, now: Timestamp, room: Room) {
        (self.now, self.room) = (now, room);
    }

    pub fn set_calendar(&mut self, zone: TimeZone, digest_time: Option<TimeOfDay>) {
        (self.zone, self.digest_time) = (zone, digest_time);
    }

    pub fn observe_time(&mut self, now: Timestamp) {
        self.now = now;
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Finished(id, outcome) => self.finished(id, outcome),
            Event::Opened(run, agent) => self.opened(run, agent),
            Event::Reported { run, seq, report } => self.reported(run, seq, report),
            Event::Tips(tips) => self.tips = tips,
            Event::Measured(readings) => self.measured(readings),
            Event::Used { ticket: Some(ticket), usage, quota, .. } => self.used(&ticket, usage, quota),
            Event::Used { ticket: None, run, usage, .. } => self.errand_used(run, usage),
            Event::Slept(time) => self.slept(time),
            Event::ClockSetBack => self.clock_set_back(),
        }
    }

    /// Does everything that is due. Landings go first, so that a new ticket starts from the newest tip.
    pub fn advance(&mut self) {
        if self.state.mode == Mode::NotStarted {
            return self.advance_errands();
        }
        self.enforce_budgets();
        self.guard_memory();
        self.watch();
        self.release_excused();
        self.advance_phase();
        self.advance_finale();
        self.advance_queue();
        self.advance_reviews();
        self.look_at_github();
        self.close_issues();
        self.schedule();
        self.vacate_unused();
        self.advance_errands();
        self.scan();
        self.send_notices();
    }

    /// When [`Swarm::advance`] next has something to do that no event will announce.
    pub fn next_wake(&self) -> Option<Timestamp> {
        let refused = self.state.landings.iter().filter_map(|landing| match landing.step {
            Step::Refused { retry_at } => Some(retry_at),
            _ => None,
        });
        let holds = self.machine_recheck().into_iter().chain(self.provider_wakes()).chain(self.budget_wakes());
        self.watched()
            .map(|(_, due)| due)
            .chain(refused)
            .chain(holds)
            .chain(self.next_scan)
            .chain(self.cluster_wake())
            .chain(self.next_look_at_github())
            .chain(self.next_schedule())
            .chain(self.next_digest())
            .min()
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    /// For what was just taken and could not be stored.
    pub fn return_changes(&mut self, changes: Changes) {
        self.changes = changes;
    }

    pub fn state(&self) -> &ProjectState {
        &self.state
    }

    pub fn room(&self) -> Room {
        self.room
    }

    pub fn records(&self) -> &BTreeMap<TicketId, Record> {
        &self.records
    }

    pub fn pending(&self) -> &BTreeMap<EffectId, Effect> {
        &self.pending
    }

    pub fn log(&mut self, ticket: Option<&TicketId>, kind: EntryKind, text: impl Into<String>) {
        self.state.last_entry += 1;
        let entry =
            Entry { seq: self.state.last_entry, at: self.now, ticket: ticket.cloned(), kind, text: text.into() };
        self.changes.entries.push(entry);
    }

    fn finished(&mut self, id: EffectId, outcome: Outcome) {
        let Some(effect) = self.pending.remove(&id) else { return };
        self.changes.ended.push(id);
        match effect.place {
            Place::Ticket(ticket) => self.ticket_effect_finished(&ticket, effect.action, outcome),
            Place::Candidate | Place::Rehearsal => self.batch_effect_finished(effect.action, outcome),
            Place::Review(ticket) => self.review_finished(&ticket, effect.action, outcome),
            Place::GitHub => self.github_effect_finished(effect.action, outcome),
            Place::Errand(errand) => self.errand_finished(errand, effect.action, outcome),
            Place::Radar => self.scanned(outcome),
        }
    }

    fn begin(&mut self, place: Place, action: Action) -> EffectId {
        self.state.last_effect.0 += 1;
        let id = self.state.last_effect;
        self.pending.insert(id, Effect { place, action });
        self.changes.begun.push(id);
        id
    }

    fn begin_for(&mut self, ticket: &TicketId, action: Action) -> EffectId {
        self.begin(Place::Ticket(ticket.clone()), action)
    }

    /// Makes the chosen effects of a place stale, and ends the runs among them.
    fn cancel(&mut self, place: &Place, chosen: impl Fn(&Action) -> bool) {
        let stale = self.pending.extract_if(.., |_, effect| effect.place == *place && chosen(&effect.action));
        for (id, effect) in stale.collect::<Vec<_>>() {
            self.changes.ended.push(id);
            if effect.action.is_run() {
                self.begin(effect.place, Action::End(id));
            }
        }
    }

    /// A record that has left `Todo` is never removed, and nothing else is referred to by an effect or a landing.
    fn edit(&mut self, id: &TicketId) -> &mut Record {
        self.changes.records.insert(id.clone());
        self.records.get_mut(id).expect("the rules refer only to tickets that they hold")
    }

    fn since(&self, time: Timestamp) -> std::time::Duration {
        self.now.duration_since(time).try_into().unwrap_or_default()
    }

    fn commands(&self) -> &Commands {
        &self.state.settings.commands
    }

    fn limits(&self) -> &Limits {
        &self.state.settings.limits
    }
}

/// Appends a program's last output to the sentence that says how it ended.
fn with_output(what: String, tail: &str) -> String {
    if tail.is_empty() { format!("{what}.") } else { format!("{what}. Its output ended with:\n\n{tail}") }
}
