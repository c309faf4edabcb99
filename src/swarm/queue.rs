//! The merge queue: who is in it, in what order, and who goes into the next batch.

use std::time::Duration;

use super::Swarm;
use crate::model::*;

const RETRY_REFUSED: Duration = Duration::from_secs(3);
/// A red batch of this size finds its culprit in five rounds.
const MAX_BATCH: usize = 32;

/// Or on a repair ticket, which is just as far out of its own hands.
pub(super) fn waits_on_human(landing: &Landing) -> bool {
    matches!(landing.step, Step::AwaitingApproval | Step::AwaitingTip)
        || (landing.step == Step::Watching && landing.excuse.is_some())
        || (landing.refusal.is_some() && !matches!(landing.step, Step::Checking(_)))
}

impl Swarm {
    pub fn landing(&self, subject: &Subject) -> Option<&Landing> {
        self.state.landings.iter().find(|landing| landing.subject == *subject)
    }

    pub(super) fn landing_of(&self, id: &TicketId) -> Option<&Landing> {
        self.state.landings.iter().find(|landing| landing.subject.ticket() == Some(id))
    }

    pub(super) fn place_of(&self, subject: &Subject) -> Option<usize> {
        self.state.landings.iter().position(|landing| landing.subject == *subject)
    }

    pub(super) fn active(&self) -> Option<usize> {
        self.state.landings.iter().position(|landing| landing.step.is_active())
    }

    pub(super) fn enqueue_ticket(&mut self, id: &TicketId, change: Change) {
        let parks_at = self.now + self.limits().park_after;
        if !self.has_streak() {
            self.state.streak = Default::default();
        }
        let (record, head) = (self.edit(id), change.head.clone());
        (record.stage, record.dossier.change) = (Stage::Landing, Some(change));
        record.run.iter_mut().for_each(|run| run.due = parks_at);
        let target = record.target;
        self.enqueue(Subject::Ticket(id.clone()), head, target);
    }

    pub(super) fn enqueue(&mut self, subject: Subject, head: Sha, target: Target) {
        // The base goes into the integration branch before anything else is checked against that.
        let place = if matches!(subject, Subject::Sync | Subject::Tip) { 0 } else { self.state.landings.len() };
        let landing = Landing {
            gates: self.gates_for(&subject, target),
            subject,
            head,
            target,
            step: Step::Queued,
            candidate: None,
            refusal: None,
            excuse: None,
            batch_limit: None,
            has_turn: false,
        };
        self.state.landings.insert(place, landing);
    }

    /// Takes a landing out of the queue, and stops what runs for it. The rest of its batch starts again.
    pub(super) fn withdraw(&mut self, subject: &Subject) -> Option<Landing> {
        let landing = self.state.landings.remove(self.place_of(subject)?);
        if landing.step.is_active() {
            self.cancel(&Place::Candidate, |action| !matches!(action, Action::End(_) | Action::File(_)));
            self.state.checks.retain(|check| check.ended.is_some());
            self.set_batch(Step::Queued);
        }
        if let (Step::Reviewing, Some(id)) = (landing.step, subject.ticket()) {
            self.dismiss_reviewers(id);
        }
        Some(landing)
    }

    /// After the commands changed, what passed under the old ones must pass the new ones.
    pub(super) fn recheck_landings(&mut self) {
        let stale =
            self.state.landings.iter().filter(|landing| !landing.step.is_final() && landing.subject != Subject::Finale);
        for subject in stale.map(|landing| landing.subject.clone()).collect::<Vec<_>>() {
            match (self.withdraw(&subject), subject) {
                (_, Subject::Ticket(id)) => self.collect(&id),
                (Some(landing), subject) => self.enqueue(subject, landing.head, landing.target),
                (None, _) => {}
            }
        }
    }

    /// Returns whether any chosen landing had been refused.
    pub(super) fn retry_refused(&mut self, chosen: impl Fn(&Subject) -> bool) -> bool {
        let mut found = false;
        for landing in self.state.landings.iter_mut().filter(|landing| chosen(&landing.subject)) {
            found |= landing.refusal.take().is_some();
            if matches!(landing.step, Step::Refused { .. }) {
                landing.step = Step::Queued;
            }
        }
        self.look_soon();
        found
    }

    pub(super) fn refused(&mut self, index: usize, why: String) {
        let landing = &self.state.landings[index];
        let wait = if self.by_pull(landing) { self.limits().github_poll } else { RETRY_REFUSED };
        self.state.landings[index].step = Step::Refused { retry_at: self.now + wait };
        self.note_refusal(index, why);
    }

    pub(super) fn note_refusal(&mut self, index: usize, why: String) {
        let is_known = self.state.landings.iter().any(|other| other.refusal.as_ref() == Some(&why));
        let landing = &mut self.state.landings[index];
        landing.has_turn = false;
        if landing.refusal.replace(why.clone()).is_none() {
            let (subject, kind) =
                (landing.subject.clone(), if is_known { EntryKind::Project } else { EntryKind::Alert });
            self.log(subject.ticket(), kind, format!("{subject} waits to land: {why}"));
        }
    }

    pub(super) fn advance_queue(&mut self) {
        for landing in &mut self.state.landings {
            if matches!(landing.step, Step::Refused { retry_at } if retry_at <= self.now) {
                landing.step = Step::Queued;
            }
        }
        let batch = if self.active().is_none() { self.next_batch() } else { Vec::new() };
        let members = || batch.iter().map(|index| &self.state.landings[*index]);
        let Some(first) = members().next() else { return };
        let check_out = members().flat_map(|landing| &landing.gates).any(|gate| gate.kind.role().is_some());
        let no_room = self.room.check_slots.is_some_and(|slots| self.checks_running() >= slots);
        if check_out && (no_room || !self.state.lost_variables.is_empty()) {
            return;
        }
        let heads: Vec<_> = members().map(|landing| (landing.subject.clone(), self.head_to_merge(landing))).collect();
        let known = first.candidate.clone().filter(|known| {
            known.heads.iter().eq(heads.iter().map(|(_, head)| head))
                && members().all(|landing| landing.next_check().is_none() && landing.candidate.as_ref() == Some(known))
        });
        self.begin(Place::Candidate, Action::Merge { heads, target: first.target, known, check_out });
        batch.into_iter().for_each(|index| self.state.landings[index].step = Step::Merging);
    }

    /// Those that would land if the checks passed are never mixed with those that would not. What is put to the
    /// human has passed alone.
    fn next_batch(&self) -> Vec<usize> {
        let mut queued = self.state.landings.iter().enumerate().filter(|(_, landing)| landing.step == Step::Queued);
        let Some((index, first)) = queued.next() else { return Vec::new() };
        // A check that asks whose work it is given has to be given one ticket's.
        let personal =
            self.commands().verify.iter().chain(&self.commands().setup).any(|run| run.contains("SWARMDECK_"));
        let mixes = |landing: &Landing| {
            let reviewed_next = landing.gates_of(GateKind::Review).any(|gate| gate.verdict == Verdict::Pending);
            !personal
                && (landing.is_cleared() || reviewed_next)
                && landing.subject.ticket().is_some()
                && !self.by_pull(landing)
                && landing.refusal.is_none()
        };
        let joining = queued.filter(|(_, other)| {
            mixes(first) && mixes(other) && (other.target, other.is_cleared()) == (first.target, first.is_cleared())
        });
        [index]
            .into_iter()
            .chain(joining.map(|(index, _)| index))
            .take(first.batch_limit.unwrap_or(MAX_BATCH))
            .collect()
    }
}
