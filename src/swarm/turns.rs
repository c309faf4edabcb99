//! A live agent: its turns, the messages that it is sent, and the watchdog over it.

use std::time::Duration;

use humantime::format_duration;
use jiff::Timestamp;

use super::{Refusal, Swarm, lifecycle::gist};
use crate::model::{text::tail, *};

/// Nothing nudges an agent this soon after a person's last key.
const TYPING_GRACE: Duration = Duration::from_secs(60);
/// A tree that uses this share of a core is building something, however silent it is.
const BUSY_SHARE: f64 = 0.05;
const MAX_QUESTION_BYTES: usize = 4000;

enum Claim<'a> {
    Done,
    Blocked(&'a str),
}

/// Models dress a last line in Markdown, so its marks are ignored.
fn read_claim(message: &str) -> Option<Claim<'_>> {
    let last = message.lines().map(str::trim).rfind(|line| !line.is_empty() && !line.starts_with("```"))?;
    let word = last.trim_matches(['*', '`', '_']).strip_prefix("SWARM:")?.trim();
    match word.strip_prefix("BLOCKED") {
        Some(question) => Some(Claim::Blocked(question.trim_start_matches([':', '*', '`', ' ']))),
        None => (word.trim_end_matches('.') == "DONE").then_some(Claim::Done),
    }
}

impl Swarm {
    fn owner(&self, run: RunId) -> Option<TicketId> {
        match &self.pending.get(&run)?.place {
            Place::Ticket(id) => Some(id.clone()),
            Place::Candidate => None,
        }
    }

    pub(super) fn opened(&mut self, run: RunId, agent: AgentLabel) {
        if let Some(run) = self.owner(run).and_then(|id| self.edit(&id).run.as_mut()) {
            run.agent = Some(agent);
        }
    }

    pub(super) fn reported(&mut self, run: RunId, seq: u64, report: Report) {
        let Some(id) = self.owner(run) else { return };
        let Some(run) = self.edit(&id).run.as_mut().filter(|run| run.seen < seq) else { return };
        run.seen = seq;
        match report {
            Report::Working => {
                run.engaged = true;
                self.back_to_work(&id);
            }
            Report::Ready => self.back_to_work(&id),
            Report::Dialog(text) => {
                let opened =
                    !matches!(std::mem::replace(&mut run.activity, Activity::Dialog(text)), Activity::Dialog(_));
                if opened {
                    self.log(Some(&id), EntryKind::Alert, "the agent has a dialog open");
                }
            }
            Report::Trouble(text) => self.ask(&id, format!("The agent's turn ended in an error. {text}")),
            Report::TurnEnded(message) => self.turn_ended(&id, &message),
        }
    }

    /// A new turn is new work, so it takes back a claim that has not landed yet.
    fn back_to_work(&mut self, id: &TicketId) {
        let moving = self.landing_of(id).is_some_and(|landing| landing.step == Step::Moving);
        let (now, due) = (self.now, self.next_look());
        if moving
            || !matches!(self.records[id].stage, Stage::Working | Stage::Asking(_) | Stage::Collecting | Stage::Landing)
        {
            return;
        }
        self.withdraw(&Subject::Ticket(id.clone()));
        self.cancel(&Place::Ticket(id.clone()), |action| matches!(action, Action::Collect { .. } | Action::Probe(_)));
        let record = self.edit(id);
        let was_working = std::mem::replace(&mut record.stage, Stage::Working) == Stage::Working;
        if let Some(run) = &mut record.run {
            // Time spent waiting for a person or a gate is not the agent's.
            if !was_working || matches!(run.activity, Activity::Dialog(_)) {
                run.since = now;
            }
            (run.activity, run.due) = (Activity::Working, due);
        }
    }

    fn turn_ended(&mut self, id: &TicketId, message: &str) {
        let now = self.now;
        self.cancel(&Place::Ticket(id.clone()), |action| matches!(action, Action::Probe(_)));
        let record = self.edit(id);
        let Some(run) = &mut record.run else { return };
        run.activity = Activity::Idle;
        if record.stage != Stage::Working {
            return;
        }
        match read_claim(message) {
            Some(Claim::Done) => {
                run.nudged = false;
                self.claim(id);
            }
            Some(Claim::Blocked(question)) if !question.is_empty() => self.ask(id, question.to_owned()),
            Some(Claim::Blocked(_)) => self.ask(id, message.to_owned()),
            None if run.nudged => {
                self.ask(id, format!("It stopped twice without a claim. Its last message:\n\n{message}"))
            }
            None => run.due = now,
        }
    }

    fn ask(&mut self, id: &TicketId, question: String) {
        let record = self.edit(id);
        let (Some(run), Stage::Working) = (&mut record.run, &record.stage) else { return };
        (run.activity, run.nudged) = (Activity::Idle, false);
        record.stage = Stage::Asking(tail(&question, MAX_QUESTION_BYTES).to_owned());
        self.log(Some(id), EntryKind::Alert, format!("asks: {}", gist(&question)));
    }

    /// Returns the effect that delivers it, or None when it waits for the next prompt.
    pub fn redirect(&mut self, id: &TicketId, text: &str) -> Result<Option<EffectId>, Refusal> {
        let record = &self.records[id];
        let moving = self.landing_of(id).is_some_and(|landing| landing.step == Step::Moving);
        if text.trim().is_empty() {
            return Err(Refusal("the message is empty".into()));
        }
        match (&record.run, &record.stage) {
            _ if moving => Err(Refusal(format!("{id} is landing at this moment. Add a ticket for further work"))),
            (Some(run), _) => {
                let send = Action::Send { run: run.id, message: Message::Redirect(text.to_owned()) };
                if !matches!(run.activity, Activity::Dialog(_)) {
                    self.back_to_work(id);
                }
                self.log(Some(id), EntryKind::Redirected, text);
                Ok(Some(self.begin_for(id, send)))
            }
            (None, Stage::Waiting(_) | Stage::Preparing(_) | Stage::SettingUp(_)) => {
                self.edit(id).notes.push(text.to_owned());
                self.log(Some(id), EntryKind::Redirected, text);
                Ok(None)
            }
            (None, Stage::Collecting | Stage::Landing) => {
                Err(Refusal(format!("{id}'s agent has exited. Send its work back with `swarmdeck reject {id} TEXT`")))
            }
            (None, _) => Err(Refusal(format!("{id} has no agent running. Put the instruction into its ticket file"))),
        }
    }

    pub(super) fn tell(&mut self, id: &TicketId, message: Message) {
        let record = self.edit(id);
        let Some(run) = record.run.as_ref().map(|run| run.id) else { return };
        if matches!(message, Message::Fix { .. }) {
            record.stage = Stage::Collecting;
        }
        self.back_to_work(id);
        self.begin_for(id, Action::Send { run, message });
    }

    /// A redirect that missed its agent goes into the next prompt.
    pub(super) fn sent(&mut self, id: &TicketId, message: Message, outcome: Outcome) {
        if let (Message::Redirect(text), Outcome::Error(_)) = (message, outcome) {
            self.edit(id).notes.push(text);
        }
    }

    pub(super) fn next_look(&self) -> Timestamp {
        self.now + self.limits().stall_after
    }

    /// The agents that the watchdog minds, and when each is next due.
    pub(super) fn watched(&self) -> impl Iterator<Item = (&Record, Timestamp)> {
        self.records.values().filter(|record| record.stage == Stage::Working).filter_map(|record| {
            let run = record.run.as_ref().filter(|run| !matches!(run.activity, Activity::Dialog(_)))?;
            let probing = self.pending.values().any(|effect| effect.action == Action::Probe(run.id));
            (!probing).then(|| (record, run.due.min(run.since + self.limits().max_runtime)))
        })
    }

    pub(super) fn watch(&mut self) {
        let due = self.watched().filter(|(_, due)| *due <= self.now);
        let due: Vec<_> = due.filter_map(|(record, _)| Some((record.ticket.id.clone(), record.run.clone()?))).collect();
        for (id, run) in due {
            let limit = self.limits().max_runtime;
            if run.since + limit <= self.now {
                self.spend_attempt(&id, format!("The agent ran past max_runtime ({}).", format_duration(limit)));
            } else {
                self.begin_for(&id, Action::Probe(run.id));
            }
        }
    }

    pub(super) fn probed(&mut self, id: &TicketId, vitals: Vitals) {
        let (now, stall_after) = (self.now, self.limits().stall_after);
        let record = self.edit(id);
        let (Some(run), Stage::Working) = (&mut record.run, &record.stage) else { return };
        let computed = vitals.cpu.saturating_sub(std::mem::replace(&mut run.cpu, vitals.cpu));
        match run.activity {
            Activity::Dialog(_) => {}
            _ if vitals.typed_ago.is_some_and(|ago| ago < TYPING_GRACE) => {
                run.due = now + (TYPING_GRACE - vitals.typed_ago.unwrap_or_default());
            }
            Activity::Idle => {
                run.nudged = true;
                self.log(Some(id), EntryKind::Nudged, "its turn ended without a claim");
                self.tell(id, Message::Nudge);
            }
            Activity::Working if vitals.quiet_for < stall_after => run.due = now + (stall_after - vitals.quiet_for),
            Activity::Working if computed > stall_after.mul_f64(BUSY_SHARE) => run.due = now + stall_after,
            Activity::Working => {
                self.spend_attempt(id, format!("The agent stalled: no progress for {}.", format_duration(stall_after)));
            }
        }
    }
}
