//! Delivers messages to the program, one at a time, and never into a dialog or a person's draft.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use terminput::{KeyCode, KeyModifiers};

use super::Host;
use crate::{
    model::{Delivery, ProgramState, Quirk, text::printable},
    pane::{Hook, Manner, Note},
    terminal::Input,
};

/// How long the prompt hook may take to confirm a message. It is never sent again.
const CONFIRM_WITHIN: Duration = Duration::from_secs(8);
const INTERRUPT_WITHIN: Duration = Duration::from_secs(2);
/// An Esc that comes just as a turn begins is not always heeded.
const MAX_INTERRUPTS: u8 = 3;
/// An agent says that it is ready while it is still loading, and drops an Enter then. So before its first turn, each
/// step waits until it has drawn nothing for a while, though not for ever.
const LOADED_AFTER: Duration = Duration::from_millis(800);
const LOADING_PATIENCE: Duration = Duration::from_secs(8);
const MAX_EXTRA_ENTERS: u8 = 2;
/// Claude Code treats a longer paste as quoted material and not as the user's words.
const MAX_PASTE_CHARS: usize = 700;

enum Progress {
    Waiting,
    /// Esc has been sent this many times, and the agent is given until then to stop.
    Interrupted(u8, Instant),
    Pasted,
    Submitted(Instant),
}

pub struct Courier {
    manner: Manner,
    /// The id, the text, and whether it interrupts.
    queue: VecDeque<(u64, String, bool)>,
    /// Of the first in the queue.
    progress: Progress,
    /// Every id that was ever accepted, and its fate once that is known.
    accepted: HashMap<u64, Option<Delivery>>,
    in_turn: bool,
    /// Since when a step has waited for the agent to finish loading.
    loading_since: Option<Instant>,
    extra_enters: u8,
    pub first_turn: Option<Instant>,
    pub last_hook: Option<Instant>,
    pub transcript: Option<std::path::PathBuf>,
    /// Characters that a person has typed and not sent.
    draft: usize,
}

impl Courier {
    pub fn new(manner: Manner) -> Self {
        Self {
            manner,
            queue: VecDeque::new(),
            progress: Progress::Waiting,
            accepted: HashMap::new(),
            in_turn: false,
            loading_since: None,
            extra_enters: 0,
            first_turn: None,
            last_hook: None,
            transcript: None,
            draft: 0,
        }
    }
}

impl Host {
    pub(super) fn courier_wake(&self) -> Option<Instant> {
        match self.courier.progress {
            Progress::Submitted(at) => Some(at + CONFIRM_WITHIN),
            _ if self.courier.loading_since.is_some() => Some(self.last_output + LOADED_AFTER),
            Progress::Interrupted(_, until) => Some(until).filter(|until| *until > Instant::now()),
            Progress::Pasted if self.keyboard.is_idle() && !self.in_dialog() => Some(Instant::now()),
            Progress::Waiting | Progress::Pasted => None,
        }
    }

    fn in_dialog(&self) -> bool {
        self.status.state.is_some_and(ProgramState::is_blocked)
    }

    fn is_busy(&self) -> bool {
        self.courier.manner == Manner::Conversation
            && self.status.state.map_or(self.courier.in_turn, |state| state == ProgramState::Working)
    }

    /// An agent that has said nothing yet is not ready, and would lose the Enter.
    fn takes_message(&self, interrupts: bool) -> bool {
        let ready = self.courier.last_hook.is_some() || self.status.state.is_some();
        let later = !interrupts && self.spec.quirks.contains(&Quirk::HoldDuringTurn) && self.is_busy();
        !self.in_dialog()
            && (self.courier.manner != Manner::Conversation || (ready && !later && self.courier.draft == 0))
    }

    /// Returns the answer if there is one already.
    pub(super) fn accept_message(&mut self, id: u64, text: &str, now: bool) -> Option<Delivery> {
        if let Some(fate) = self.courier.accepted.get(&id) {
            return Some(fate.unwrap_or(Delivery::Queued));
        }
        self.read_screen(true);
        let unready = self.courier.manner == Manner::Conversation && self.courier.first_turn.is_none();
        let waits = unready || !self.takes_message(now) || !self.courier.queue.is_empty();
        self.courier.accepted.insert(id, None);
        // Whatever waits ahead of it must not keep it from interrupting.
        self.courier.queue.iter_mut().take(1).for_each(|first| first.2 |= now);
        self.courier.queue.push_back((id, printable(text), now));
        self.note(Note::Accepted { message: id });
        waits.then_some(Delivery::Queued)
    }

    fn is_loading(&mut self) -> bool {
        let (courier, drawing) = (&mut self.courier, self.last_output.elapsed() < LOADED_AFTER);
        let early = courier.manner == Manner::Conversation
            && courier.first_turn.is_none()
            && !matches!(courier.progress, Progress::Submitted(_));
        courier.loading_since = (early && drawing)
            .then(|| courier.loading_since.unwrap_or_else(Instant::now))
            .filter(|since| since.elapsed() < LOADING_PATIENCE);
        if early && courier.loading_since.is_none() {
            self.read_screen(true);
        }
        self.courier.loading_since.is_some() || (early && self.status.on_screen == Some(ProgramState::Working))
    }

    /// The text is never repeated with it: an agent that is slow to show the text would get it twice.
    fn may_have_lost_enter(&self) -> bool {
        self.spec.quirks.contains(&Quirk::LosesEarlyEnter)
            && self.courier.first_turn.is_none()
            && self.courier.draft == 0
            && self.courier.extra_enters < MAX_EXTRA_ENTERS
    }

    pub(super) fn run_courier(&mut self) {
        while let Some(&(_, _, interrupts)) = self.courier.queue.front() {
            if self.is_loading() {
                return;
            }
            self.read_screen(
                self.keyboard.is_idle() && !self.in_dialog() && matches!(self.courier.progress, Progress::Pasted),
            );
            match self.courier.progress {
                Progress::Waiting | Progress::Interrupted(..) if !self.takes_message(interrupts) => return,
                Progress::Interrupted(_, until) if self.is_busy() && Instant::now() < until => return,
                Progress::Waiting if interrupts && self.is_busy() => self.interrupt(1),
                Progress::Interrupted(times, _) if times < MAX_INTERRUPTS && self.is_busy() => {
                    self.interrupt(times + 1)
                }
                Progress::Waiting | Progress::Interrupted(..) => {
                    let pasted = self.paste(&self.courier.queue[0].1);
                    self.keyboard.push(pasted);
                    if self.terminal.looks_like_agent() {
                        self.keyboard.expect_drawing();
                    }
                    if self.courier.manner == Manner::Conversation || self.terminal.looks_like_agent() {
                        self.keyboard.pause();
                    }
                    self.courier.progress = Progress::Pasted;
                }
                Progress::Pasted => {
                    // An Enter would answer a dialog that opened meanwhile.
                    if self.in_dialog() {
                        return self.clients.answer_senders(None, Delivery::Queued);
                    }
                    if !self.keyboard.is_idle() {
                        return;
                    }
                    self.keyboard.push(b"\r".into());
                    self.courier.progress = Progress::Submitted(Instant::now());
                }
                Progress::Submitted(at)
                    if self.courier.manner == Manner::Conversation && at.elapsed() < CONFIRM_WITHIN =>
                {
                    return;
                }
                Progress::Submitted(_) if self.may_have_lost_enter() => {
                    self.courier.extra_enters += 1;
                    self.courier.progress = Progress::Pasted;
                }
                Progress::Submitted(_) => self.settle(Delivery::Unconfirmed),
            }
        }
    }

    fn interrupt(&mut self, times: u8) {
        for _ in 0..=usize::from(self.spec.quirks.contains(&Quirk::DoubleEscape)) {
            self.keyboard.push(self.terminal.encode(&Input::Key(KeyCode::Esc.into())));
            self.keyboard.pause();
        }
        self.courier.progress = Progress::Interrupted(times, Instant::now() + INTERRUPT_WITHIN);
    }

    /// Each line is a paste of its own. The space at the end keeps a final `@name` or backslash from taking the Enter.
    fn paste(&self, text: &str) -> Vec<u8> {
        let text = if self.courier.manner == Manner::Conversation {
            format!("{} ", text.trim_end())
        } else {
            text.trim_end().into()
        };
        let lines: Vec<Vec<char>> = text.split_inclusive('\n').map(|line| line.chars().collect()).collect();
        let pieces = lines.iter().flat_map(|line| line.chunks(MAX_PASTE_CHARS));
        pieces.flat_map(|piece| self.terminal.encode(&Input::Paste(piece.iter().collect()))).collect()
    }

    fn settle(&mut self, delivery: Delivery) {
        self.courier.progress = Progress::Waiting;
        if let Some((id, ..)) = self.courier.queue.pop_front() {
            self.courier.accepted.insert(id, Some(delivery));
            self.note(Note::Settled { message: id, delivery });
            self.clients.answer_senders(Some(id), delivery);
        }
    }

    pub(super) fn hook_fired(&mut self, hook: Hook) {
        let (prompted, courier) = (hook.is_prompt(), &mut self.courier);
        courier.in_turn = prompted || (courier.in_turn && !hook.is_stop() && hook.hook_event_name != Hook::FAILURE);
        (courier.last_hook, courier.transcript) =
            (Some(Instant::now()), hook.transcript_path.clone().or(courier.transcript.take()));
        if prompted {
            courier.first_turn.get_or_insert_with(Instant::now);
            self.turn_began();
        }
        self.note(Note::Hook(hook));
        if prompted && matches!(self.courier.progress, Progress::Submitted(_)) {
            self.settle(Delivery::Submitted);
        }
    }

    /// Follows a person's keys closely enough to know whether the input box holds something of theirs.
    pub(super) fn track_draft(&mut self, input: &Input) {
        if self.in_dialog() {
            return;
        }
        let draft = &mut self.courier.draft;
        match input {
            Input::Key(key) => match (key.code, key.modifiers - KeyModifiers::SHIFT) {
                (KeyCode::Enter, _) if key.modifiers.is_empty() => *draft = 0,
                (KeyCode::Char('c' | 'u'), KeyModifiers::CTRL) => *draft = 0,
                (KeyCode::Char(_), KeyModifiers::NONE) => *draft += 1,
                (KeyCode::Backspace, _) => *draft = draft.saturating_sub(1),
                _ => {}
            },
            Input::Text(text) | Input::Paste(text) => *draft += text.chars().count(),
            Input::Mouse(_) | Input::Focus(_) => {}
        }
    }
}
