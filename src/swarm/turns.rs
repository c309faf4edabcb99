//! A live agent: its turns, and the messages that it is sent.

use super::{Refusal, Swarm, lifecycle::gist};
use crate::model::{text::tail, *};

/// An agent that has asked stays open this long, so that the answer can be typed into it.
const QUESTION_STAYS_OPEN: std::time::Duration = std::time::Duration::from_mins(30);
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
            _ => None,
        }
    }

    pub(super) fn opened(&mut self, run: RunId, agent: AgentLabel) {
        let Some(id) = self.owner(run) else { return };
        if self.own_agent(self.records[&id].terms()).is_none() && !self.state.agents.is_empty() {
            self.state.agents.push(agent.clone());
        }
        let record = self.edit(&id);
        record.agent = Some(agent.name.clone());
        record.run.iter_mut().for_each(|run| run.agent = Some(agent.clone()));
        if !agent.interactive {
            record.mark_heard(run);
        }
    }

    pub(super) fn reported(&mut self, run: RunId, seq: u64, report: Report) {
        let Some(id) = self.owner(run) else { return };
        // One entry of the journal may bring these along with another report, and hearing them twice does no harm.
        let repeatable = matches!(report, Report::Conversation(_) | Report::Delivered(_));
        let record = self.edit(&id);
        let Some(run) = record.run.as_mut().filter(|run| repeatable || run.seen < seq) else { return };
        run.seen = if repeatable { run.seen } else { seq };
        match report {
            Report::Working => {
                let prompt = run.id;
                run.engaged = true;
                record.mark_heard(prompt);
                self.provider_of(&id).into_iter().for_each(|provider| provider.proven = true);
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
            Report::Trouble { trouble, evidence, resets } if record.stage == Stage::Working => {
                self.troubled(&id, trouble, evidence, resets)
            }
            Report::Trouble { .. } => {}
            Report::Conversation(conversation) => {
                let agent = run.agent.as_ref().filter(|agent| agent.resumable).map(|agent| agent.name.clone());
                record.conversation = agent.map(|agent| Conversation { agent, id: conversation, unresumable: false });
            }
            Report::Delivered(message) => record.mark_heard(message),
            Report::TurnEnded(message) => self.turn_ended(&id, &message),
        }
    }

    /// A new turn is new work, so it takes back a claim that has not landed yet.
    pub(super) fn back_to_work(&mut self, id: &TicketId) {
        let moving = self.landing_of(id).is_some_and(|landing| landing.step.is_final());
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
            if !was_working || run.activity.needs_human() {
                run.since = now;
            }
            (run.activity, run.due) = (Activity::Working, due);
        }
    }

    fn turn_ended(&mut self, id: &TicketId, message: &str) {
        let now = self.now;
        if !message.is_empty() {
            self.served(id);
        }
        self.cancel(&Place::Ticket(id.clone()), |action| matches!(action, Action::Probe(_)));
        let record = self.edit(id);
        let Some(run) = &mut record.run else { return };
        (run.activity, run.prodded) = (Activity::Idle, run.prodded && message.is_empty());
        if record.stage != Stage::Working {
            return;
        }
        match read_claim(message) {
            Some(Claim::Done) => {
                run.nudged = false;
                let summary = message
                    .rsplit_once("SWARM:")
                    .map_or(message, |(before, _)| before.trim_end_matches(['*', '`', '_']));
                // After a fix round, the first message is still the one that says what the work is.
                if record.dossier.summary.is_empty() {
                    record.dossier.summary = tail(summary, MAX_QUESTION_BYTES).trim().to_owned();
                }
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
        let parks_at = self.now + self.limits().park_after.max(QUESTION_STAYS_OPEN);
        let record = self.edit(id);
        let (Some(run), Stage::Working) = (&mut record.run, &record.stage) else { return };
        (run.activity, run.nudged, run.due) = (Activity::Idle, false, parks_at);
        record.stage = Stage::Asking(tail(&question, MAX_QUESTION_BYTES).to_owned());
        self.log(Some(id), EntryKind::Alert, format!("asks: {}", gist(&question)));
    }

    /// Returns the effect that delivers it, or None when it waits for the next prompt.
    pub fn redirect(&mut self, id: &TicketId, text: &str, now: bool) -> Result<Option<EffectId>, Refusal> {
        let record = &self.records[id];
        let moving = self.landing_of(id).is_some_and(|landing| landing.step.is_final());
        if text.trim().is_empty() {
            return Err(Refusal("the message is empty".into()));
        }
        match (&record.run, &record.stage) {
            _ if moving => Err(Refusal(format!("{id} is landing at this moment. Add a ticket for further work"))),
            (Some(run), _) => {
                let send = Action::Send { run: run.id, message: Message::Redirect(text.to_owned()), now };
                if !run.activity.needs_human() {
                    self.back_to_work(id);
                }
                let effect = self.begin_for(id, send);
                Ok(self.note(id, Some(effect), text))
            }
            (None, Stage::Waiting(_) | Stage::Preparing(_) | Stage::SettingUp(_)) => Ok(self.note(id, None, text)),
            (None, stage @ (Stage::Asking(_) | Stage::Collecting | Stage::Landing)) => {
                let cause = match stage {
                    Stage::Asking(question) => format!("You asked: {question}"),
                    _ => "You had finished, and the user has more to say.".into(),
                };
                self.wind_down(id, Stage::Waiting(Brief::Resume(cause)), Clearing::Nothing);
                Ok(self.note(id, None, text))
            }
            (None, _) => Err(Refusal(format!("{id} has no agent running. Put the instruction into its ticket file"))),
        }
    }

    fn note(&mut self, id: &TicketId, carrier: Option<EffectId>, text: &str) -> Option<EffectId> {
        self.edit(id).notes.push(Remark { text: text.to_owned(), carrier, heard: false });
        self.log(Some(id), EntryKind::Redirected, text);
        carrier
    }

    pub(super) fn tell(&mut self, id: &TicketId, message: Message) {
        let record = self.edit(id);
        let Some(run) = record.run.as_ref().map(|run| run.id) else { return };
        if matches!(message, Message::Fix { .. }) {
            record.stage = Stage::Collecting;
        }
        self.back_to_work(id);
        self.begin_for(id, Action::Send { run, now: message == Message::Stalled, message });
    }
}
