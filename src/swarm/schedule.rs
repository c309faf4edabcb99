//! Which tickets start now, and why the others cannot.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{Swarm, owns, plan::is_unchecked};
use crate::model::*;

const MACHINE_RECHECK: Duration = Duration::from_secs(2);

/// What the tickets in flight, and those admitted before this one, have taken.
#[derive(Clone)]
pub(super) struct Taken {
    open_phase: Phase,
    slots: u32,
    /// Those of them that are on this machine.
    here: u32,
    booking: bool,
    setups: u32,
    /// Memory that is promised and not taken yet, and what one more agent would add.
    reserved: u64,
    peak: u64,
    agents: Vec<String>,
    owners: Vec<Owner>,
}

#[derive(Clone)]
struct Owner {
    ticket: Arc<Ticket>,
    waits: bool,
}

pub(super) struct Admission<'a> {
    /// None leaves the choice to the ticket and the config.
    agent: Option<&'a AgentLabel>,
    away: bool,
}

impl Swarm {
    pub(super) fn schedule(&mut self) {
        if self.state.mode != Mode::Started || self.slots_used() >= self.limits().max_agents {
            return;
        }
        let (mut admitted, mut groundwork, mut untold) = (Vec::new(), Vec::new(), Vec::new());
        for (id, admission) in self.decide(self.state.mode) {
            match admission {
                Ok(Admission { agent, away }) => {
                    admitted.push((id.clone(), agent.map(|agent| agent.name.clone()), away))
                }
                Err(Hold::Groundwork(_)) => groundwork.push(id.clone()),
                Err(hold) if hold.needs_human() && !self.records[id].announced => untold.push((id.clone(), hold)),
                Err(_) => {}
            }
        }
        groundwork.iter().take(self.limits().max_agents as usize).for_each(|id| self.lay_groundwork(id));
        self.announce(untold);
        for (id, agent, away) in admitted {
            if !away || self.records[&id].seat().is_some() {
                self.edit(&id).agent = agent;
                self.prepare(&id);
            } else if self.records[&id].berth.is_none() {
                self.book(&id);
            }
        }
    }

    /// An import can bring dozens at once, and they make one alert.
    fn announce(&mut self, held: Vec<(TicketId, Hold)>) {
        held.iter().for_each(|(id, _)| self.edit(id).announced = true);
        match &held[..] {
            [] => {}
            [(id, hold)] => self.log(Some(id), EntryKind::Alert, format!("cannot start: {hold}")),
            _ => self.log(
                None,
                EntryKind::Alert,
                format!("{} cannot start; the inbox says why", text::list(held.iter().map(|(id, _)| id))),
            ),
        }
    }

    pub(super) fn admitted(&self, mode: Mode) -> Vec<TicketId> {
        self.admissions(mode).filter(|(_, hold)| hold.is_none()).map(|(id, _)| id.clone()).collect()
    }

    /// Every ticket that wants to start, best first, with what holds it. Those with no hold can all start together.
    pub fn admissions(&self, mode: Mode) -> impl Iterator<Item = (&TicketId, Option<Hold>)> {
        self.decide(mode).map(|(id, admission)| (id, admission.err()))
    }

    fn decide(&self, mode: Mode) -> impl Iterator<Item = (&TicketId, Result<Admission<'_>, Hold>)> {
        self.weigh(mode, self.taken(), self.records.values(), self.wanting().into_iter())
    }

    pub(super) fn taken(&self) -> Taken {
        let at_work = self.records.values().filter(|record| record.stage.is_at_work());
        Taken {
            open_phase: self.open_phase(),
            slots: self.slots_used(),
            here: self.slots_used_here(),
            booking: self.records.values().any(Record::is_booking),
            setups: self.checks_running(),
            reserved: self.reserved() + self.room.promised,
            peak: self.expected_peak(),
            agents: at_work.filter_map(|record| record.agent.clone()).collect(),
            owners: Vec::new(),
        }
    }

    /// Best first.
    pub(super) fn wanting(&self) -> Vec<&Record> {
        let filing: Vec<_> = self.being_filed().collect();
        // Work that is under way goes before new work. A ticket whose turn failed lets another try the provider first.
        let wanting = self.ranking.iter().map(|id| &self.records[id]).filter(|record| {
            matches!(record.stage, Stage::Todo | Stage::Waiting(_)) && !filing.contains(&&record.ticket.id)
        });
        let mut wanting: Vec<_> = wanting.collect();
        wanting.sort_by_key(|record| (record.spent.troubles, !record.keeps_paths));
        wanting
    }

    /// `others` must include every ticket that keeps its paths.
    pub(super) fn weigh<'a>(
        &'a self,
        mode: Mode,
        mut taken: Taken,
        others: impl Iterator<Item = &'a Record>,
        wanting: impl Iterator<Item = &'a Record>,
    ) -> impl Iterator<Item = (&'a TicketId, Result<Admission<'a>, Hold>)> {
        let owner = |record: &Record| Owner {
            ticket: record.terms().clone(),
            waits: matches!(record.stage, Stage::Waiting(_)),
        };
        taken.owners.extend(others.filter(|record| record.keeps_paths).map(owner));
        wanting.map(move |record| {
            let admission = self.hold(record, mode, &taken).map_or_else(|| self.admit(record, &taken), Err);
            if let Ok(Admission { agent, away }) = admission {
                taken.slots += 1;
                taken.booking |= away && record.berth.is_none();
                if !away {
                    (taken.here, taken.setups, taken.reserved) =
                        (taken.here + 1, taken.setups + 1, taken.reserved + taken.peak);
                }
                taken.agents.extend(agent.map(|agent| agent.name.clone()));
                taken.owners.push(Owner { ticket: record.ticket.clone(), waits: false });
            }
            (&record.ticket.id, admission)
        })
    }

    /// Where it runs and with which agent, once nothing about the ticket or the project holds it.
    fn admit(&self, record: &Record, taken: &Taken) -> Result<Admission<'_>, Hold> {
        let ticket = if continues(record) { record.terms() } else { &record.ticket };
        let away = record.berth.is_some()
            || match (self.runner_of(ticket), self.machine_hold(taken)) {
                (Runner::Cluster, _) | (Runner::Overflow, Some(Hold::MachineSlots | Hold::Memory { .. })) => {
                    self.cluster_hold(taken.booking).map_or(Ok(true), Err)?
                }
                (_, hold) => hold.map_or(Ok(false), Err)?,
            };
        // Its worktree is here wherever it runs.
        self.room.disk_short.filter(|_| record.checkout.is_none()).map_or(Ok(()), |free| Err(Hold::Disk(free)))?;
        Ok(Admission { agent: self.choose_agent(ticket, &taken.agents)?, away })
    }

    /// The one place that says why a run cannot start.
    fn hold(&self, record: &Record, mode: Mode, taken: &Taken) -> Option<Hold> {
        if !continues(record)
            && let Some(hold) = self.ticket_hold(record, mode, taken)
        {
            return Some(hold);
        }
        match mode {
            Mode::NotStarted => Some(Hold::NotStarted),
            Mode::Paused => Some(Hold::Paused),
            Mode::Started if !self.state.lost_variables.is_empty() => {
                Some(Hold::Environment(self.state.lost_variables.clone()))
            }
            Mode::Started if taken.slots >= self.limits().max_agents => Some(Hold::Slots(self.limits().max_agents)),
            Mode::Started => {
                let groundwork = || {
                    self.groundwork(record)
                        .filter(|_| self.state.mode == Mode::Started)
                        .map(|task| Hold::Groundwork(task.to_string()))
                };
                self.day_budget_hold().or_else(groundwork)
            }
        }
    }

    fn machine_hold(&self, taken: &Taken) -> Option<Hold> {
        let Room { memory: Memory { available, .. }, floor, slots, check_slots, .. } = self.room;
        // One agent alone needs only the floor, or a high peak would stop the project for good.
        let needed = if taken.here == 0 && taken.reserved == 0 { 0 } else { taken.reserved + taken.peak };
        if slots.is_some_and(|slots| taken.here >= slots) {
            Some(Hold::MachineSlots)
        } else if available.saturating_sub(needed) < floor {
            Some(Hold::Memory { available, needed, floor })
        } else if self.commands().setup.is_some() && check_slots.is_some_and(|slots| taken.setups >= slots) {
            Some(Hold::Checks)
        } else {
            None
        }
    }

    /// `setup` and `verify` runs, and the setups that are about to begin.
    pub fn checks_running(&self) -> u32 {
        let counts = |effect: &&Effect| {
            matches!(effect.action, Action::Check { .. })
                || (self.commands().setup.is_some() && matches!(effect.action, Action::Prepare { .. }))
        };
        let is_here =
            |effect: &&Effect| !matches!(&effect.place, Place::Ticket(id) if self.records[id].berth.is_some());
        self.pending.values().filter(counts).filter(is_here).count() as u32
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
        if record.foreign && record.trusted != ticket.powers {
            return Some(Hold::Foreign(ticket.powers.to_string()));
        }
        if live && record.trusted != ticket.powers {
            return Some(Hold::Untrusted);
        }
        if is_unchecked(self.commands(), ticket) {
            return Some(Hold::Unchecked);
        }
        let unfinished: Vec<_> =
            ticket.depends.iter().filter(|id| !self.records[*id].stage.is_finished()).cloned().collect();
        if let Some(draft) =
            unfinished.iter().find(|id| self.records[*id].ticket.draft && !self.records[*id].stage.is_in_flight())
        {
            return Some(Hold::DraftDependency(draft.clone()));
        }
        if !unfinished.is_empty() {
            return Some(Hold::Dependencies(unfinished));
        }
        if live && self.commands().forge.is_some() && !(self.lookout.has_looked && self.tips.base.is_some()) {
            return Some(Hold::Fetching);
        }
        if live && self.target_of(record) == Target::Integration && !self.integration_serves(ticket) {
            return Some(Hold::Syncing);
        }
        // Two that wait for a retry may have been edited to want each other's paths, and one must be able to go.
        let in_the_way = |owner: &&Owner| owner.ticket.id != ticket.id && !(record.keeps_paths && owner.waits);
        taken.owners.iter().filter(in_the_way).find_map(|Owner { ticket: owner, .. }| {
            let path = owner.owns.iter().find(|theirs| ticket.owns.iter().any(|mine| owns::overlap(mine, theirs)))?;
            Some(Hold::Paths { owner: owner.id.clone(), path: path.clone() })
        })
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

    pub fn next_target(&self) -> Option<Target> {
        self.planned().find(|record| record.stage == Stage::Todo).map(|record| self.target_of(record))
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
        self.slots_used_by(|_| true)
    }

    pub fn slots_used_here(&self) -> u32 {
        self.slots_used_by(|record| record.node.is_none())
    }

    fn slots_used_by(&self, chosen: impl Fn(&Record) -> bool) -> u32 {
        let checked = |record: &Record| {
            record.stage == Stage::Landing
                && record.run.is_some()
                && self.landing_of(&record.ticket.id).is_some_and(|landing| !super::queue::waits_on_human(landing))
        };
        let ending = self.pending.values().filter(|effect| match (&effect.place, &effect.action) {
            (Place::Ticket(id), Action::End(_)) => !uses_slot(&self.records[id]) && chosen(&self.records[id]),
            _ => false,
        });
        (self.records.values().filter(|record| (uses_slot(record) || checked(record)) && chosen(record)).count()
            + ending.count()) as u32
    }

    /// No event says that the machine has room again.
    pub(super) fn machine_recheck(&self) -> Option<Timestamp> {
        let has_slot = self.state.mode == Mode::Started && self.slots_used() < self.limits().max_agents;
        let held = || {
            self.admissions(Mode::Started).any(|(_, hold)| {
                hold.is_some_and(|hold| hold.scope() == Scope::Machine || matches!(hold, Hold::Cluster(_)))
            })
        };
        let queued = self.state.lost_variables.is_empty()
            && self.active().is_none()
            && self.state.landings.iter().any(|landing| landing.step == Step::Queued);
        (queued
            || !self.reviews_due().is_empty()
            || self.state.errands.iter().any(|errand| self.is_due(errand))
            || (has_slot && held()))
        .then(|| self.now + MACHINE_RECHECK)
    }
}

/// Its attempt goes on, under the version of the ticket that it began with.
fn continues(record: &Record) -> bool {
    matches!(&record.stage, Stage::Waiting(brief) if !brief.is_new_attempt())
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
