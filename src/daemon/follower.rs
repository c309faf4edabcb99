//! Follows one agent's pane, and tells the rules what it does and what it spends.

use std::{path::PathBuf, time::Duration};

use super::effects::Job;
use crate::{
    agent::{Sign, Transcript, Turns, diagnose},
    model::*,
    pane::{JournalEntry, Note, Pane},
};

/// An agent reports a dialog or an error a moment before it has drawn it or written it down.
const DRAWING_TIME: Duration = Duration::from_millis(300);

pub struct Follower<'a> {
    job: &'a Job,
    /// Who pays, and in which attempt.
    ticket: Option<(TicketId, u32)>,
    pane: &'a Pane,
    format: Option<TranscriptFormat>,
    turns: Turns,
    conversation: Option<String>,
    /// The transcript's file, how much of it has been read, and what that held.
    transcript: Option<(PathBuf, u64, Transcript)>,
    reported: (Vec<Usage>, Option<Quota>),
}

impl<'a> Follower<'a> {
    pub fn new(
        job: &'a Job,
        ticket: Option<(TicketId, u32)>,
        pane: &'a Pane,
        format: Option<TranscriptFormat>,
    ) -> Self {
        Self {
            job,
            ticket,
            pane,
            format,
            turns: Turns::default(),
            conversation: None,
            transcript: None,
            reported: Default::default(),
        }
    }

    pub fn note_transcript(&mut self, entry: &JournalEntry) {
        let Note::Hook(hook) = &entry.note else { return };
        let is_new = |path: &PathBuf| self.transcript.as_ref().is_none_or(|(known, ..)| known != path);
        if let Some((path, format)) = hook.transcript_path.clone().filter(is_new).zip(self.format) {
            self.count();
            self.transcript = Some((path, 0, Transcript::new(format)));
        }
    }

    pub fn hear(&mut self, entry: &JournalEntry) {
        self.note_transcript(entry);
        let report = |report| self.job.report(Event::Reported { run: self.job.id, seq: entry.seq, report });
        match &entry.note {
            Note::Hook(hook) => {
                if let Some(id) =
                    hook.session_id.clone().filter(|id| hook.is_prompt() && self.conversation.as_ref() != Some(id))
                {
                    report(Report::Conversation(self.conversation.insert(id).clone()));
                }
            }
            Note::Settled { message, .. } => report(Report::Delivered(EffectId(*message))),
            _ => {}
        }
        if let Some(sign) = self.turns.read(&entry.note) {
            let written_later = matches!(sign, Sign::TurnEnded(_)) && self.transcript.is_some();
            let report = self.interpret(sign);
            self.job.report(Event::Reported { run: self.job.id, seq: entry.seq, report });
            if written_later {
                std::thread::sleep(DRAWING_TIME);
            }
        }
        // After the report, so that a budget that runs out with the last token does not take back a claim.
        self.count();
    }

    fn interpret(&mut self, sign: Sign) -> Report {
        match sign {
            Sign::Working => Report::Working,
            Sign::Ready => Report::Ready,
            Sign::Dialog => Report::Dialog(self.screen(20)),
            // Gemini ends a turn that failed like any other.
            Sign::TurnEnded(message) => match self.failure().filter(|_| !message.contains("SWARM:")) {
                Some(error) => diagnose(&error, None),
                None => Report::TurnEnded(message),
            },
            Sign::Failed { words, known } => {
                let screen = self.screen(12);
                diagnose(&words.or_else(|| self.failure()).unwrap_or(screen), known)
            }
        }
    }

    fn screen(&self, rows: usize) -> String {
        std::thread::sleep(DRAWING_TIME);
        self.pane.capture(0).unwrap_or_default().last_rows(rows)
    }

    fn failure(&mut self) -> Option<String> {
        self.read_transcript()?.error.clone()
    }

    fn read_transcript(&mut self) -> Option<&Transcript> {
        let (path, read, transcript) = self.transcript.as_mut()?;
        transcript.read(&self.job.workspace.new_lines(path, read));
        Some(transcript)
    }

    pub fn count(&mut self) {
        let Some((by_model, quota)) =
            self.read_transcript().map(|transcript| (transcript.by_model(), transcript.quota))
        else {
            return;
        };
        let conversation = self.transcript.as_ref().map_or_default(|(path, ..)| path.to_string_lossy().into_owned());
        let usage = by_model.into_iter().map(|(model, tokens)| {
            let dollars = self.job.machine.prices.get(&model).map(|price| price.of(tokens));
            Usage {
                attempt: self.ticket.as_ref().map_or(1, |(_, attempt)| *attempt),
                conversation: conversation.clone(),
                model,
                tokens,
                dollars,
            }
        });
        let now = (usage.collect(), quota);
        if std::mem::replace(&mut self.reported, now.clone()) != now {
            // The rules take a quota to be that of the ticket's own agent.
            let quota = quota.filter(|_| matches!(self.job.place, Place::Ticket(_)));
            let ticket = self.ticket.clone().map(|(ticket, _)| ticket);
            self.job.report(Event::Used { ticket, run: self.job.id, usage: now.0, quota });
        }
    }
}
