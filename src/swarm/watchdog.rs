//! Looks at an agent only when a deadline comes, and uses no model. It nudges, spends an attempt, or parks.

use std::time::Duration;

use humantime::format_duration;
use jiff::Timestamp;

use super::Swarm;
use crate::model::*;

/// Nothing nudges or parks an agent this soon after a person's last key.
const TYPING_GRACE: Duration = Duration::from_secs(60);
/// An interactive agent that has begun no turn by then is showing something that no rule knows.
const START_PATIENCE: Duration = Duration::from_secs(60);
/// A tree that uses this share of a core is building something, however silent it is.
const BUSY_SHARE: f64 = 0.05;

impl Swarm {
    pub(super) fn first_look(&self) -> Timestamp {
        self.now + self.limits().stall_after.min(START_PATIENCE)
    }

    pub(super) fn next_look(&self) -> Timestamp {
        self.now + self.limits().stall_after
    }

    /// The agents that the watchdog minds, and when each is next due.
    pub(super) fn watched(&self) -> impl Iterator<Item = (&Record, Timestamp)> {
        self.records.values().filter_map(|record| {
            let run = record.run.as_ref().filter(|run| !run.activity.needs_human())?;
            let due = match record.stage {
                Stage::Working => run.due.min(run.since + self.limits().max_runtime),
                Stage::Landing | Stage::Asking(_) if record.conversation.is_some() => run.due,
                _ => return None,
            };
            self.pending.values().all(|effect| effect.action != Action::Probe(run.id)).then_some((record, due))
        })
    }

    pub(super) fn watch(&mut self) {
        let due = self.watched().filter(|(_, due)| *due <= self.now).filter_map(|(record, _)| {
            let run = record.run.as_ref()?;
            Some((record.ticket.id.clone(), run.id))
        });
        for (id, run) in due.collect::<Vec<_>>() {
            self.begin_for(&id, Action::Probe(run));
        }
    }

    pub(super) fn probed(&mut self, id: &TicketId, vitals: Vitals) {
        let (now, Limits { stall_after, max_runtime, .. }) = (self.now, self.limits().clone());
        let record = self.edit(id);
        let Some(run) = record.run.as_mut().filter(|run| !run.activity.needs_human()) else { return };
        if vitals.cut_off {
            // It may have finished long ago.
            return (run.due, run.since) = (now + START_PATIENCE, run.since.max(now + START_PATIENCE - max_runtime));
        }
        if record.stage == Stage::Working && run.since + max_runtime <= now {
            return self
                .spend_attempt(id, format!("The agent ran past max_runtime ({}).", format_duration(max_runtime)));
        }
        let computed = vitals.cpu.saturating_sub(std::mem::replace(&mut run.cpu, vitals.cpu));
        let interactive = run.agent.as_ref().is_some_and(|agent| agent.interactive);
        if let Some(ago) = vitals.typed_ago.filter(|ago| *ago < TYPING_GRACE) {
            return run.due = now + (TYPING_GRACE - ago);
        }
        match record.stage {
            Stage::Landing | Stage::Asking(_) => self.park(id),
            Stage::Working if interactive && !run.engaged => {
                run.activity = Activity::Unknown(vitals.screen);
                self.log(
                    Some(id),
                    EntryKind::Alert,
                    "the agent has not begun, and its screen is not one that is known",
                );
            }
            Stage::Working if run.activity == Activity::Idle => {
                run.nudged = true;
                self.log(Some(id), EntryKind::Nudged, "its turn ended without a claim");
                self.tell(id, Message::Nudge);
            }
            Stage::Working if vitals.quiet_for < stall_after => run.due = now + (stall_after - vitals.quiet_for),
            Stage::Working if computed > stall_after.mul_f64(BUSY_SHARE) => run.due = now + stall_after,
            Stage::Working if interactive && !std::mem::replace(&mut run.prodded, true) => {
                self.log(Some(id), EntryKind::Nudged, format!("no progress for {}", format_duration(stall_after)));
                self.tell(id, Message::Stalled);
            }
            Stage::Working => {
                self.spend_attempt(id, format!("The agent stalled: no progress for {}.", format_duration(stall_after)))
            }
            _ => {}
        }
    }

    /// Ends an agent that is only waiting. Its conversation is resumed when there is something to say.
    pub(super) fn park(&mut self, id: &TicketId) {
        self.cancel(&Place::Ticket(id.clone()), |action| matches!(action, Action::Work(_) | Action::Probe(_)));
        self.edit(id).run = None;
        self.log(Some(id), EntryKind::Parked, "its agent is only waiting, and is closed until it is needed");
    }
}
