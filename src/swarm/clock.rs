//! Deadlines, when the clock has not run evenly.

use std::time::Duration;

use super::Swarm;
use crate::model::*;

impl Swarm {
    /// Time asleep counts toward no limit.
    pub(super) fn slept(&mut self, time: Duration) {
        let shift =
            |pull: &mut Pull| (pull.head_since, pull.tip_since) = (pull.head_since + time, pull.tip_since + time);
        self.state.dossier.pull.iter_mut().for_each(shift);
        for (id, record) in self.records.iter_mut().filter(|(_, record)| record.stage.is_in_flight()) {
            record.dossier.pull.iter_mut().for_each(shift);
            record.run.iter_mut().for_each(|run| (run.since, run.due) = (run.since + time, run.due + time));
            self.changes.records.insert(id.clone());
        }
    }

    /// The clock may have been set back, so whatever waits is looked at again now, and not when it has caught up.
    pub(super) fn clock_set_back(&mut self) {
        let (now, latest) = (self.now, self.next_look());
        let is_late = |run: &Run| {
            run.since > now || run.due > latest.max(now + self.limits().park_after).max(now + Duration::from_hours(1))
        };
        let late = self.records.values().filter(|record| record.run.as_ref().is_some_and(is_late));
        for id in late.map(|record| record.ticket.id.clone()).collect::<Vec<_>>() {
            self.edit(&id)
                .run
                .iter_mut()
                .for_each(|run| (run.since, run.due) = (run.since.min(now), run.due.min(latest)));
        }
        for landing in &mut self.state.landings {
            if let Step::Refused { retry_at } = &mut landing.step {
                *retry_at = now;
            }
        }
        self.state.cluster.iter_mut().for_each(|refusal| refusal.until = None);
        (self.next_scan, self.relieved, self.grew_at) = (None, None, now);
        self.look_soon();
    }
}
