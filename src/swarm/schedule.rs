//! Which tickets start now, and why the others cannot.

use std::time::Duration;

use jiff::Timestamp;

use super::{Swarm, owns, plan::is_unchecked};
use crate::model::*;

const MEMORY_RECHECK: Duration = Duration::from_secs(2);

/// What the tickets in flight, and those admitted before this one, have taken.
struct Taken<'a> {
    open_phase: Phase,
    slots: u32,
    owners: Vec<(&'a Ticket, &'a Stage)>,
}

impl Swarm {
    pub(super) fn schedule(&mut self) {
        if self.state.mode != Mode::Started || self.slots_used() >= self.limits().max_agents {
            return;
        }
        for id in self.admitted(self.state.mode) {
            self.prepare(&id);
        }
    }

    pub(super) fn admitted(&self, mode: Mode) -> Vec<TicketId> {
        self.admissions(mode).filter(|(_, hold)| hold.is_none()).map(|(id, _)| id.clone()).collect()
    }

    /// Every ticket that wants to start, best first, with what holds it. Those with no hold can all start together.
    pub fn admissions(&self, mode: Mode) -> impl Iterator<Item = (&TicketId, Option<Hold>)> {
        let mut taken = Taken { open_phase: self.open_phase(), slots: self.slots_used(), owners: Vec::new() };
        let under_way = |record: &&Record| record.keeps_paths;
        taken.owners.extend(self.records.values().filter(under_way).map(|record| (&**record.terms(), &record.stage)));
        // Work that is under way goes before new work.
        let (resumed, new): (Vec<_>, Vec<_>) = (self.ranking.iter().map(|id| &self.records[id]))
            .filter(|record| matches!(record.stage, Stage::Todo | Stage::Waiting(_)))
            .partition(under_way);
        resumed.into_iter().chain(new).map(move |record| {
            let hold = self.hold(record, mode, &taken);
            if hold.is_none() {
                taken.slots += 1;
                taken.owners.push((&record.ticket, &Stage::Working));
            }
            (&record.ticket.id, hold)
        })
    }

    /// The one place that says why a run cannot start.
    fn hold(&self, record: &Record, mode: Mode, taken: &Taken) -> Option<Hold> {
        let continues = matches!(&record.stage, Stage::Waiting(brief) if !brief.is_new_attempt());
        if !continues && let Some(hold) = self.ticket_hold(record, mode, taken) {
            return Some(hold);
        }
        let Room { memory, floor, slots } = self.room;
        match mode {
            Mode::NotStarted => Some(Hold::NotStarted),
            Mode::Paused => Some(Hold::Paused),
            Mode::Started if taken.slots >= self.limits().max_agents => Some(Hold::Slots(self.limits().max_agents)),
            Mode::Started if slots.is_some_and(|slots| taken.slots >= slots) => Some(Hold::MachineSlots),
            Mode::Started if memory.available < floor => Some(Hold::Memory { available: memory.available, floor }),
            Mode::Started => None,
        }
    }

    fn ticket_hold(&self, record: &Record, mode: Mode, taken: &Taken) -> Option<Hold> {
        let ticket = &*record.ticket;
        let live = mode == Mode::Started && self.state.mode == Mode::Started;
        if ticket.draft {
            return Some(Hold::Draft);
        }
        if ticket.phase > taken.open_phase {
            return Some(Hold::PhaseClosed { phase: ticket.phase, open: taken.open_phase });
        }
        if ticket.prompt.trim().is_empty() {
            return Some(Hold::EmptyPrompt);
        }
        if live && record.trusted != ticket.powers {
            return Some(Hold::Untrusted);
        }
        if is_unchecked(self.commands(), ticket) {
            return Some(Hold::Unchecked);
        }
        let unfinished: Vec<_> =
            ticket.depends.iter().filter(|id| !self.records[*id].stage.is_finished()).cloned().collect();
        if !unfinished.is_empty() {
            return Some(Hold::Dependencies(unfinished));
        }
        if live && self.target_of(record) == Target::Integration && !self.integration_serves(ticket) {
            return Some(Hold::Syncing);
        }
        // Two that wait for a retry may have been edited to want each other's paths, and one must be able to go.
        let in_the_way = |stage: &Stage| !(record.keeps_paths && matches!(stage, Stage::Waiting(_)));
        taken.owners.iter().filter(|(owner, stage)| owner.id != ticket.id && in_the_way(stage)).find_map(
            |(owner, _)| {
                let path =
                    owner.owns.iter().find(|theirs| ticket.owns.iter().any(|mine| owns::overlap(mine, theirs)))?;
                Some(Hold::Paths { owner: owner.id.clone(), path: path.clone() })
            },
        )
    }

    fn integration_serves(&self, ticket: &Ticket) -> bool {
        let syncing = self.landing(&Subject::Sync).is_some_and(|sync| sync.step.is_active() && sync.refusal.is_none());
        self.tips.integration.is_some() && !syncing && self.holds_dependencies(Target::Integration, ticket)
    }

    fn holds_dependencies(&self, target: Target, ticket: &Ticket) -> bool {
        ticket.depends.iter().all(|id| match &self.records[id].stage {
            Stage::Done(landed) => landed.reach.includes(target),
            _ => true,
        })
    }

    /// Work that is built on unapproved work follows it, so that nothing reaches the base past its gate.
    pub(super) fn target_of(&self, record: &Record) -> Target {
        let began_on_integration = record.branch.is_some() && record.target == Target::Integration;
        if self.commands().merge_of(&record.ticket) == MergeMode::Phase
            || began_on_integration
            || !self.holds_dependencies(Target::Base, &record.ticket)
        {
            Target::Integration
        } else {
            Target::Base
        }
    }

    /// Agents that are starting, working, being checked while they stay open, or being ended.
    pub fn slots_used(&self) -> u32 {
        let checked = |record: &Record| {
            record.stage == Stage::Landing
                && record.run.is_some()
                && self.landing_of(&record.ticket.id).is_some_and(|landing| !super::queue::waits_on_human(landing))
        };
        let ending = self.pending.values().filter(|effect| match (&effect.place, &effect.action) {
            (Place::Ticket(id), Action::End(_)) => !uses_slot(&self.records[id]),
            _ => false,
        });
        (self.records.values().filter(|record| uses_slot(record) || checked(record)).count() + ending.count()) as u32
    }

    /// No event says that memory has come free.
    pub(super) fn memory_recheck(&self) -> Option<Timestamp> {
        let short = self.state.mode == Mode::Started && self.room.memory.available < self.room.floor;
        let held = || self.admissions(Mode::Started).any(|(_, hold)| matches!(hold, Some(Hold::Memory { .. })));
        (short && held()).then(|| self.now + MEMORY_RECHECK)
    }
}

fn uses_slot(record: &Record) -> bool {
    match record.stage {
        Stage::Preparing(_) | Stage::SettingUp(_) => true,
        // A dialog at start-up keeps the slot, or one unanswered question would open an agent for every ticket.
        Stage::Working => {
            !record.run.as_ref().is_some_and(|run| run.engaged && matches!(run.activity, Activity::Dialog(_)))
        }
        Stage::Collecting => record.run.is_some(),
        _ => false,
    }
}
