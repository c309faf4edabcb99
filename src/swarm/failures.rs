//! What a failure costs: a fix round, an attempt, or nothing.

use super::{Swarm, lifecycle::gist};
use crate::model::*;

const MAX_FREE_RESTARTS: u32 = 3;
const SETBACKS_KEPT: usize = 8;
/// This many tickets that fail alike in a row point to a cause that they share.
const STREAK: usize = 3;
pub(super) const INTERRUPTED: &str = "The work was interrupted, through no fault of yours.";

impl Swarm {
    /// A red gate is feedback until the rounds are used up.
    pub(super) fn red(&mut self, id: &TicketId, evidence: String) {
        let (limit, evidence) =
            (self.limits().max_fix_rounds, self.with_findings(&Subject::Ticket(id.clone()), evidence));
        self.note_setback(id, &evidence);
        let spent = &mut self.edit(id).spent;
        if spent.fix_rounds >= limit {
            return self.halt(id, format!("Still red after {limit} fix rounds. {evidence}"));
        }
        spent.fix_rounds += 1;
        let text = format!("fix round {} of {limit}: {}", spent.fix_rounds, gist(&evidence));
        self.log(Some(id), EntryKind::Red, text);
        self.send_back(id, evidence);
    }

    pub(super) fn note_setback(&mut self, id: &TicketId, evidence: &str) {
        let setbacks = &mut self.edit(id).setbacks;
        setbacks.drain(..setbacks.len().saturating_sub(SETBACKS_KEPT - 1));
        let rest = evidence.split_once('\n').map_or("", |(_, rest)| text::tail(rest, 400).trim());
        setbacks.push(format!("{} {rest}", text::head(&gist(evidence), 400)).trim_end().to_owned());
    }

    pub(super) fn send_back(&mut self, id: &TicketId, evidence: String) {
        let record = self.edit(id);
        (record.stage, record.evidence) = (Stage::Waiting(Brief::Fix), Some(evidence));
        if record.run.is_some() {
            self.prepare(id);
        }
    }

    pub(super) fn spend_attempt(&mut self, id: &TicketId, cause: String) {
        if self.ends_streak(id, &cause) {
            return self.wind_down(id, Stage::Waiting(Brief::Retry(cause)), Clearing::Nothing);
        }
        self.note_setback(id, &cause);
        let limit = self.limits().max_attempts;
        let spent = &mut self.edit(id).spent;
        (spent.failures, spent.rewrite) = (spent.failures + 1, true);
        if spent.failures >= limit {
            return self.halt(id, cause);
        }
        self.log(Some(id), EntryKind::Retried, gist(&cause));
        self.wind_down(id, Stage::Waiting(Brief::Retry(cause)), Clearing::Nothing);
    }

    /// Returns true if this failure is, or follows, the one that shows a shared cause. None of those costs an attempt.
    fn ends_streak(&mut self, id: &TicketId, cause: &str) -> bool {
        let likeness =
            format!("{} {}", gist(cause), cause.lines().skip(1).last().unwrap_or_default()).trim_end().to_owned();
        if self.state.streak.0 != likeness {
            // It is the inbox's only word on why the project has paused.
            if self.has_streak() {
                return false;
            }
            self.state.streak = (likeness.clone(), Vec::new());
        }
        let (tickets, before) = (&mut self.state.streak.1, STREAK - 1);
        let completes = tickets.len() == before && !tickets.contains(id);
        if !tickets.contains(id) {
            tickets.push(id.clone());
        }
        let tickets = tickets.clone();
        if completes {
            for earlier in &tickets[..before] {
                let record = self.edit(earlier);
                record.spent.failures = 0;
                if let Stage::Failed(cause) = &record.stage {
                    record.stage = Stage::Waiting(Brief::Retry(cause.clone()));
                }
            }
            self.state.mode = Mode::Paused;
            self.log(
                None,
                EntryKind::Alert,
                format!("paused: {} failed alike, which costs them nothing. {likeness}", text::list(&tickets)),
            );
        }
        tickets.len() >= STREAK
    }

    pub(super) fn has_streak(&self) -> bool {
        self.state.streak.1.len() >= STREAK && self.state.mode == Mode::Paused
    }

    pub(super) fn restart_for_free(&mut self, id: &TicketId, brief: Brief, why: &str) {
        let spent = &mut self.edit(id).spent;
        spent.free_restarts += 1;
        if spent.free_restarts > MAX_FREE_RESTARTS {
            return self
                .hold_for_human(id, format!("After {MAX_FREE_RESTARTS} restarts with no progress, {why} again."));
        }
        self.log(Some(id), EntryKind::Retried, format!("{why}; it restarts at no cost"));
        self.wind_down(id, Stage::Waiting(brief), Clearing::Nothing);
    }

    pub(super) fn restart_lost(&mut self, id: &TicketId, brief: Brief) {
        let on_node = self.records[id].seat().map_or_default(|seat| format!(" on {}", seat.node.name));
        self.vacate(id);
        self.restart_for_free(id, brief, &format!("its pane{on_node} was lost"));
    }

    /// Ends a working agent, to be resumed when whatever holds it is over.
    pub(super) fn suspend(&mut self, id: &TicketId) {
        self.wind_down(id, Stage::Waiting(Brief::Resume(INTERRUPTED.into())), Clearing::Nothing);
    }

    pub(super) fn halt(&mut self, id: &TicketId, cause: String) {
        self.log(Some(id), EntryKind::Alert, format!("halted: {}", gist(&cause)));
        self.wind_down(id, Stage::Failed(cause), Clearing::Nothing);
    }

    pub(super) fn hold_for_human(&mut self, id: &TicketId, why: String) {
        let then = match &self.records[id].stage {
            Stage::Preparing(brief) | Stage::SettingUp(brief) => brief.clone(),
            _ => Brief::Resume(why.clone()),
        };
        self.log(Some(id), EntryKind::Alert, format!("held: {}", gist(&why)));
        self.wind_down(id, Stage::Held { why, then }, Clearing::Nothing);
    }
}
