//! Phases, their gates, and keeping the integration branch current with the base.

use super::{Swarm, lifecycle::gist};
use crate::model::*;

impl Swarm {
    /// Drafts hold up no phase.
    pub(super) fn planned(&self) -> impl Iterator<Item = &Record> {
        self.records.values().filter(|record| !record.ticket.draft || record.stage != Stage::Todo)
    }

    /// Tickets of this phase and of earlier ones may start.
    pub fn open_phase(&self) -> Phase {
        let later = self.planned().map(|record| record.ticket.phase).filter(|phase| Some(*phase) > self.state.approved);
        later.min().or(self.state.approved).unwrap_or(1)
    }

    pub(super) fn has_unreleased_work(&self) -> bool {
        self.unreleased().next().is_some()
    }

    pub(super) fn unreleased(&self) -> impl Iterator<Item = &Record> {
        self.records.values().filter(|record| is_unreleased(record))
    }

    pub(super) fn has_open_work(&self) -> bool {
        self.planned().any(|record| !record.stage.is_finished()) || self.has_unreleased_work()
    }

    pub(super) fn is_filing(&self) -> bool {
        self.being_filed().next().is_some()
    }

    pub(super) fn being_filed(&self) -> impl Iterator<Item = &TicketId> {
        self.pending.values().filter_map(|effect| match &effect.action {
            Action::File(filing) => Some(&filing.id),
            _ => None,
        })
    }

    /// The open phase, if all its tickets are finished and something hangs on its approval.
    pub(super) fn gate_due(&self) -> Option<Phase> {
        let open = self.open_phase();
        let next = self.planned().filter(|record| !record.stage.is_finished()).map(|record| record.ticket.phase).min();
        let in_flight =
            self.records.values().any(|record| record.stage.is_in_flight() && record.target == Target::Integration);
        let due = next.map_or_else(|| self.has_unreleased_work(), |next| next > open);
        (due && !in_flight && !self.is_filing() && self.state.stuck.is_none()).then_some(open)
    }

    pub(super) fn phase_landing(&self) -> Option<&Landing> {
        self.state.landings.iter().find(|landing| matches!(landing.subject, Subject::Phase(_)))
    }

    fn withdraw_phase(&mut self) {
        if let Some(landing) = self.phase_landing().filter(|landing| !landing.step.is_final()) {
            self.withdraw(&landing.subject.clone());
        }
    }

    pub(super) fn advance_phase(&mut self) {
        let due = self.gate_due();
        if self.phase_landing().is_some_and(|landing| Some(&landing.subject) != due.map(Subject::Phase).as_ref()) {
            self.withdraw_phase();
        }
        self.sync();
        let Some(phase) = due else {
            self.state.announced = None;
            return;
        };
        if !self.has_unreleased_work() {
            if self.state.announced.replace(phase) != Some(phase) {
                self.log(None, EntryKind::Alert, format!("phase {phase} is complete and waits for approval"));
            }
        } else if self.state.landings.is_empty()
            && let Some(head) = self.tips.integration.clone()
        {
            self.enqueue(Subject::Phase(phase), head, Target::Base);
        }
    }

    fn sync(&mut self) {
        if self.active().is_some() {
            return;
        }
        // A deleted integration branch is put back, since it may be all that holds the work of finished tickets.
        if let (None, Some(lost)) = (&self.tips.integration, self.state.synced.integration.clone())
            && self.has_unreleased_work()
        {
            if self.landing(&Subject::Sync).is_none() {
                self.enqueue(Subject::Sync, lost, Target::Integration);
            }
            return;
        }
        // Someone else moved the integration branch, so the head that the gate shows is no longer the phase's.
        if self.tips.integration != self.state.synced.integration {
            self.withdraw_phase();
            self.state.synced = Tips { base: None, integration: self.tips.integration.clone() };
        }
        // What someone has pushed to the phase's pull request comes in as the base does.
        let pushed = self.state.dossier.pull.as_ref().filter(|pull| pull.head.is_none()).map(|pull| pull.tip.clone());
        let Some(base) = pushed.or(self.tips.base.clone()) else { return };
        if self.landing(&Subject::Sync).is_some_and(|sync| sync.head == base) {
            return;
        }
        self.withdraw(&Subject::Sync);
        if self.state.synced.base.as_ref() == Some(&base) && !self.state.behind {
            return;
        }
        let open = || self.planned().filter(|record| !record.stage.is_finished());
        let needed = self.has_unreleased_work() || open().any(|record| self.target_of(record) == Target::Integration);
        let mending = self.is_filing() || (self.state.behind && open().any(|record| record.ticket.resolves_conflict()));
        if needed && !mending && self.state.stuck.is_none() {
            self.enqueue(Subject::Sync, base, Target::Integration);
        }
    }

    /// Someone has moved the integration branch. A ticket whose work that dropped is done no longer.
    pub fn check_integration(&mut self, holds: impl Fn(&Sha) -> bool) {
        if self.tips.integration.is_none() || self.tips.integration == self.state.synced.integration {
            return;
        }
        let dropped = self.unreleased().filter_map(|record| match &record.stage {
            Stage::Done(Landed { sha: Some(sha), .. }) if !holds(sha) => Some((record.ticket.id.clone(), sha.clone())),
            _ => None,
        });
        for (id, sha) in dropped.collect::<Vec<_>>() {
            let cause = format!("{INTEGRATION} was moved, and no longer holds this ticket's commit {sha}.");
            self.log(Some(&id), EntryKind::Alert, format!("halted: {cause}"));
            self.edit(&id).stage = Stage::Failed(cause);
        }
    }

    pub(super) fn pass_phase(&mut self, phase: Phase) {
        (self.state.approved, self.state.repairs) = (self.state.approved.max(Some(phase)), 0);
        self.state.dossier = Dossier::default();
    }

    /// Repairs are bounded as fix rounds are, so that a phase that cannot be mended reaches the human.
    pub(super) fn file_repair(&mut self, cause: FilingCause, evidence: String) {
        if self.state.repairs >= self.limits().max_fix_rounds.max(1) {
            return self.get_stuck(format!("Still red after {} repair tickets. {evidence}", self.state.repairs));
        }
        self.state.repairs += 1;
        self.file(cause, evidence);
    }

    pub(super) fn file(&mut self, cause: FilingCause, evidence: String) {
        let phase = self.open_phase();
        let stem = match cause {
            FilingCause::Rejected => "fix",
            FilingCause::Revert(..) => "revert",
            _ => "repair",
        };
        let Some(id) = self.free_ids(&format!("{stem}-{phase}-")).next() else { return };
        let kind = match &cause {
            FilingCause::Conflict => CONFLICT_KIND,
            FilingCause::RedPhase | FilingCause::RedTip(_) => REPAIR_KIND,
            FilingCause::Rejected => "fix",
            FilingCause::Revert(..) => REVERT_KIND,
        };
        // A repair lands on the branch that it mends, whatever the project's `merge` is.
        let merge = match (&cause, self.commands().merge) {
            (FilingCause::RedTip(Target::Base) | FilingCause::Revert(_, Target::Base), MergeMode::Phase) => {
                Some(MergeMode::Ticket)
            }
            (FilingCause::RedTip(Target::Base) | FilingCause::Revert(_, Target::Base) | FilingCause::Rejected, _)
            | (_, MergeMode::Phase) => None,
            _ => Some(MergeMode::Phase),
        };
        self.begin(Place::Candidate, Action::File(Filing { id, phase, cause, evidence, kind: kind.into(), merge }));
    }

    /// Those of `prefix1`, `prefix2`, … that no ticket has. The prefix must be valid as an id.
    pub fn free_ids(&self, prefix: &str) -> impl Iterator<Item = TicketId> {
        let taken: std::collections::HashSet<_> =
            self.records.keys().chain(self.being_filed()).map(TicketId::folded).collect();
        let ids = (1..).filter_map(move |number| format!("{prefix}{number}").parse::<TicketId>().ok());
        ids.filter(move |id| !taken.contains(&id.folded()))
    }

    pub(super) fn filed(&mut self, filing: Filing, outcome: Outcome) {
        match outcome {
            Outcome::Error(why) => {
                self.get_stuck(format!("Could not file {}: {why}\n\n{}", filing.id, filing.evidence))
            }
            _ => {
                self.trust(&filing.id);
                if let FilingCause::Revert(undone, _) = filing.cause {
                    self.edit(&filing.id).reverts = Some(undone);
                }
                self.log(Some(&filing.id), EntryKind::Filed, gist(&filing.evidence));
            }
        }
    }

    pub(super) fn get_stuck(&mut self, why: String) {
        self.log(None, EntryKind::Alert, format!("phase {} is stuck: {}", self.open_phase(), gist(&why)));
        self.state.stuck = Some(why);
    }
}

pub(super) fn is_unreleased(record: &Record) -> bool {
    matches!(&record.stage, Stage::Done(landed) if !landed.reach.includes(Target::Base))
}
