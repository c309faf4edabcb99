//! Tickets that run on other machines. A berth is booked before a ticket starts, and given up when nothing of it runs.

use std::time::Duration;

use jiff::Timestamp;

use super::Swarm;
use crate::model::*;

const RETRY: Duration = Duration::from_secs(10);

impl Swarm {
    pub(super) fn runner_of(&self, ticket: &Ticket) -> Runner {
        self.route_of(ticket).and_then(|route| route.runner).unwrap_or(self.commands().runner)
    }

    /// After a refusal, one ticket at a time tries again. None does while an old job may still be running.
    pub(super) fn cluster_hold(&self, one_is_booking: bool) -> Option<Hold> {
        let refusal = self.state.cluster.clone()?;
        let is_purging = !self.state.unpurged.is_empty();
        (refusal.until > Some(self.now) || one_is_booking || is_purging).then_some(Hold::Cluster(refusal))
    }

    pub(super) fn cluster_wake(&self) -> Option<Timestamp> {
        self.state.cluster.as_ref()?.until.filter(|until| *until > self.now)
    }

    /// Its conversation is on the node where it last ran, so that one is preferred.
    pub(super) fn book(&mut self, id: &TicketId) {
        // The limit is hard, and a peak is only sampled.
        let (memory, near) = (self.expected_peak() / 2 * 3, self.records[id].node.clone());
        let berth = Berth { id: self.begin_for(id, Action::Book { memory, near }), seat: None };
        self.edit(id).berth = Some(berth);
    }

    /// The ticket is then admitted anew, since it or the project may have changed meanwhile.
    pub(super) fn booked(&mut self, id: &TicketId, outcome: Outcome) {
        let refusal = match outcome {
            Outcome::Seated(seat) => {
                self.edit(id).berth.iter_mut().for_each(|berth| berth.seat = Some(seat.clone()));
                return self.state.cluster = None;
            }
            Outcome::Unreachable(outage) => outage,
            Outcome::Error(why) => Outage::lasting(why),
            _ => return,
        };
        self.vacate(id);
        self.cluster_refused(refusal);
    }

    fn cluster_refused(&mut self, refusal: Outage) {
        let known = self.state.cluster.replace(Outage { until: Some(self.now + RETRY), ..refusal.clone() });
        if refusal.needs_human && !known.is_some_and(|known| known.needs_human) {
            self.log(None, EntryKind::Alert, Hold::Cluster(refusal).to_string());
        }
    }

    pub(super) fn vacate(&mut self, id: &TicketId) {
        if let Some(berth) = self.edit(id).berth.take() {
            self.cancel(&Place::Ticket(id.clone()), |action| matches!(action, Action::Book { .. }));
            self.begin_for(id, Action::Vacate(berth));
        }
    }

    pub(super) fn vacated(&mut self, id: &TicketId, berth: Berth, Parting { unfetched, kept, unpurged }: Parting) {
        if let Some(Seat { node, .. }) = &berth.seat {
            kept.into_iter().for_each(|why| {
                self.log(Some(id), EntryKind::Alert, format!("its worktree is kept on {}: {why}", node.name))
            });
            if unfetched {
                self.log(
                    Some(id),
                    EntryKind::Saved,
                    format!("what it did since its last snapshot stays in the cache on {}", node.name),
                );
            }
            self.state.cluster.iter_mut().for_each(|refusal| refusal.until = None);
        }
        self.state.unpurged.retain(|(_, job)| *job != berth.id);
        if let Some(refusal) = unpurged {
            self.state.unpurged.push((id.clone(), berth.id));
            self.cluster_refused(refusal);
        }
    }

    /// It comes after the scheduler, so a ticket that starts again at once keeps its berth and its `setup`.
    pub(super) fn vacate_unused(&mut self) {
        let unused = |record: &&Record| {
            let is_booking = |berth: &Berth| self.pending.contains_key(&berth.id);
            record.berth.as_ref().is_some_and(|berth| !is_booking(berth))
                && record.run.is_none()
                && !record.stage.is_at_work()
        };
        for id in self.records.values().filter(unused).map(|record| record.ticket.id.clone()).collect::<Vec<_>>() {
            self.vacate(&id);
        }
        let is_due = self.cluster_wake().is_none();
        for (ticket, id) in self.state.unpurged.clone().into_iter().filter(|_| is_due) {
            let again = Action::Vacate(Berth { id, seat: None });
            if self.pending.values().all(|effect| effect.action != again) {
                self.begin_for(&ticket, again);
            }
        }
    }

    /// What the cluster last said, for as long as a ticket waits on it.
    pub(super) fn cluster_refusal(&self) -> Option<&Outage> {
        let waits = |(id, hold): (&TicketId, Option<Hold>)| {
            matches!(hold, Some(Hold::Cluster(_))) || self.records[id].is_booking()
        };
        self.state.cluster.as_ref().filter(|_| self.admissions(self.state.mode).any(waits))
    }
}
