//! Memory: what the next agent will need, and who makes way when it runs short.

use std::time::Duration;

use super::Swarm;
use crate::model::*;

/// Until a run has finished, each agent is taken to need this much. The guess halves for every `GUESS_HALF_LIFE` in which
/// no agent has grown.
const FIRST_GUESS: u64 = 640 << 20;
const GUESS_HALF_LIFE: Duration = Duration::from_secs(5);
const GROWTH: u64 = 32 << 20;
/// Time for an ended agent's memory to show as free, before another is ended.
const RELIEF: Duration = Duration::from_secs(1);

impl Swarm {
    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.records.values().filter_map(|record| record.run.as_ref())
    }

    /// The peak that an agent of this project is expected to reach.
    pub fn expected_peak(&self) -> u64 {
        let working = self
            .runs()
            .map(|run| self.now.duration_since(run.opened.max(self.grew_at)).as_secs_f64())
            .fold(0.0, f64::max);
        let guess = || (FIRST_GUESS as f64 / (working / GUESS_HALF_LIFE.as_secs_f64()).exp2()) as u64;
        self.gauges.values().map(|gauge| gauge.peak).fold(self.state.peak.unwrap_or_else(guess), u64::max)
    }

    /// What the agents that are starting or at work have yet to take.
    pub fn reserved(&self) -> u64 {
        let peak = self.expected_peak();
        let growing = self.records.values().filter(|record| record.stage.is_at_work() && record.berth.is_none());
        growing.map(|record| peak.saturating_sub(self.memory_of(record))).sum()
    }

    /// Reviews and errands have as many slots again as the workers, and one of them needs only the floor.
    pub(super) fn has_room_for_reader(&self) -> bool {
        let reads = |effect: &&Effect| match &effect.action {
            Action::Errand(commission) => commission.task != Task::Chat,
            action => matches!(action, Action::Review(_)),
        };
        let running = self.pending.values().filter(reads).count() as u64;
        let most = u64::from(self.limits().max_agents).max(self.commands().reviewers.len() as u64);
        let needed = if running == 0 { 0 } else { self.reserved() + (running + 1) * self.expected_peak() };
        running < most && self.room.memory.available.saturating_sub(needed) >= self.room.floor
    }

    pub(super) fn memory_of(&self, record: &Record) -> u64 {
        record.run.as_ref().and_then(|run| self.gauges.get(&run.id)).map_or(0, |gauge| gauge.now)
    }

    pub(super) fn measured(&mut self, readings: Vec<(RunId, u64)>) {
        let highest = self.gauges.values().map(|gauge| gauge.peak).max().unwrap_or(0);
        if readings.iter().any(|(_, now)| *now > highest + GROWTH) {
            self.grew_at = self.now;
        }
        self.gauges.retain(|run, _| self.pending.contains_key(run));
        for (run, now) in readings.into_iter().filter(|(run, _)| self.pending.contains_key(run)) {
            let peak = self.gauges.get(&run).map_or(now, |gauge| gauge.peak.max(now));
            self.gauges.insert(run, Gauge { now, peak });
        }
    }

    /// A higher peak counts at once, and is forgotten slowly. A run that was cut short says nothing of how low it is.
    pub(super) fn learn_peak(&mut self, run: RunId, finished: bool) {
        if let Some(gauge) = self.gauges.get(&run).filter(|gauge| finished || gauge.peak >= self.expected_peak()) {
            self.state.peak = Some(self.state.peak.map_or(0, |known| known - known / 10).max(gauge.peak));
        }
    }

    pub(super) fn guard_memory(&mut self) {
        let Room { memory, floor, .. } = self.room;
        let ending = self.pending.values().any(|effect| matches!(effect.action, Action::End(_)));
        if memory.available >= floor || ending || self.relieved.is_some_and(|at| self.now < at + RELIEF) {
            return;
        }
        let open: Vec<_> = self
            .ranking
            .iter()
            .rev()
            .map(|id| &self.records[id])
            .filter(|record| record.run.is_some() && record.berth.is_none())
            .collect();
        let idle = open.iter().find(|record| matches!(record.stage, Stage::Landing | Stage::Asking(_)));
        // The last agent is left until the machine is about to fail, since stopping it helps no other.
        let may_stop = open.len() > 1 || memory.available < floor / 4;
        let hog = open.iter().find(|record| {
            record.stage == Stage::Working
                && self.memory_of(record).saturating_add(floor) > memory.total
                && floor < memory.total
        });
        let least_critical = open.iter().find(|record| record.stage == Stage::Working).filter(|_| may_stop);
        let Some(record) = idle.or(hog.filter(|_| may_stop)).or(least_critical) else { return };
        let (id, run, uses) = (
            record.ticket.id.clone(),
            record.run.as_ref().map(|run| run.id),
            bytesize::ByteSize(self.memory_of(record)),
        );
        let (is_idle, is_hog) = (idle.is_some(), hog.is_some());
        self.relieved = Some(self.now);
        run.into_iter().for_each(|run| self.learn_peak(run, false));
        if is_idle {
            self.park(&id);
        } else if is_hog {
            self.hold_for_human(&id, format!("It took {uses}, which does not fit above the memory floor even alone."));
        } else {
            self.restart_for_free(
                &id,
                Brief::Resume("The work was stopped because the machine ran short of memory.".into()),
                "memory ran short",
            );
        }
    }
}

/// A run's whole process tree, in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gauge {
    now: u64,
    peak: u64,
}
