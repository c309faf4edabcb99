//! Reads turns out of a pane's journal.
//!
//! A Stop hook brings the agent's last message, but also fires while a background task or a queued message is left.
//! OSC 7501 says when the agent is really at rest, but brings no message. A turn has ended when both have come.

use crate::{
    model::{ProgramState, Trouble},
    pane::{Hook, Note},
};

/// A report, before the screen and the transcript have been looked at.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    Working,
    Dialog,
    Ready,
    TurnEnded(String),
    Failed { words: Option<String>, known: Option<Trouble> },
}

#[derive(Default)]
pub struct Turns {
    state: Option<ProgramState>,
    in_turn: bool,
    last_message: Option<String>,
    /// Messages that the host holds or has typed, and whose turns are still to come.
    unsettled: usize,
}

impl Turns {
    pub fn read(&mut self, note: &Note) -> Option<Sign> {
        match note {
            Note::State(state) => self.state_changed(*state),
            Note::Hook(hook) => self.hook_fired(hook),
            Note::Accepted { .. } => {
                self.unsettled += 1;
                None
            }
            Note::Settled { .. } => {
                self.unsettled = self.unsettled.saturating_sub(1);
                self.end_if_at_rest()
            }
            Note::NotStarted(_) | Note::Exited(_) => None,
        }
    }

    fn state_changed(&mut self, state: Option<ProgramState>) -> Option<Sign> {
        let before = std::mem::replace(&mut self.state, state);
        let left_dialog = before.is_some_and(ProgramState::is_blocked);
        match state {
            Some(ProgramState::Blocked) => Some(Sign::Dialog),
            Some(ProgramState::SignedOut) => Some(Sign::Failed { words: None, known: Some(Trouble::SignedOut) }),
            Some(ProgramState::Limited) => Some(Sign::Failed { words: None, known: Some(Trouble::Limited) }),
            Some(ProgramState::Working) => {
                (left_dialog && self.in_turn).then_some(Sign::Working).or(left_dialog.then_some(Sign::Ready))
            }
            // A hook may say more, but Codex has none for this.
            Some(ProgramState::Error) => self.fail(None),
            // Esc fires no hook. A title may say "idle" a moment before the Stop hook comes, which then ends the turn anew.
            Some(ProgramState::Idle) if self.in_turn && (left_dialog || before == Some(ProgramState::Working)) => {
                self.last_message.get_or_insert_default();
                self.end_if_at_rest().or(left_dialog.then_some(Sign::Ready))
            }
            _ => self.end_if_at_rest().or(left_dialog.then_some(Sign::Ready)),
        }
    }

    fn hook_fired(&mut self, hook: &Hook) -> Option<Sign> {
        match hook.hook_event_name.as_str() {
            _ if hook.is_prompt() => {
                (self.in_turn, self.last_message) = (true, None);
                Some(Sign::Working)
            }
            _ if hook.is_stop() => {
                self.last_message = Some(hook.last_assistant_message.clone().unwrap_or_default());
                self.end_if_at_rest()
            }
            Hook::FAILURE => self.fail(Some(
                hook.last_assistant_message.iter().chain(&hook.error).cloned().collect::<Vec<_>>().join(" "),
            )),
            _ => None,
        }
    }

    fn fail(&mut self, words: Option<String>) -> Option<Sign> {
        self.last_message = None;
        std::mem::take(&mut self.in_turn).then_some(Sign::Failed { words, known: None })
    }

    fn end_if_at_rest(&mut self) -> Option<Sign> {
        let at_rest = self.unsettled == 0
            && !self.state.is_some_and(|state| state == ProgramState::Working || state.is_blocked());
        let message = self.last_message.take_if(|_| at_rest)?;
        self.in_turn = false;
        Some(Sign::TurnEnded(message))
    }
}

#[cfg(test)]
mod tests {
    use ProgramState::*;

    use super::*;
    use crate::model::Delivery;

    fn hook(event: &str, message: &str) -> Note {
        Note::Hook(Hook {
            hook_event_name: event.into(),
            last_assistant_message: Some(message.into()),
            ..Hook::default()
        })
    }

    fn reports(notes: &[Note]) -> Vec<Sign> {
        let mut turns = Turns::default();
        [hook(Hook::PROMPT, ""), Note::State(Some(Working))]
            .iter()
            .chain(notes)
            .filter_map(|note| turns.read(note))
            .skip(1)
            .collect()
    }

    #[test]
    fn a_turn_ends_when_hook_and_state_agree_in_either_order() {
        let (stop, done, ended) = (hook(Hook::STOP, "bye"), Note::State(Some(Done)), Sign::TurnEnded("bye".into()));
        assert_eq!(reports(std::slice::from_ref(&stop)), []);
        assert_eq!(reports(std::slice::from_ref(&done)), []);
        assert_eq!(reports(&[stop.clone(), done.clone()]), std::slice::from_ref(&ended));
        assert_eq!(reports(&[done, stop]), [ended]);
    }

    #[test]
    fn a_claim_does_not_overtake_a_message_on_its_way() {
        let settled = Note::Settled { message: 1, delivery: Delivery::Submitted };
        let notes = [
            Note::Accepted { message: 1 },
            hook(Hook::STOP, "old"),
            Note::State(Some(Done)),
            hook(Hook::PROMPT, ""),
            settled,
        ];
        assert_eq!(reports(&notes), [Sign::Working]);
    }

    #[test]
    fn an_interrupt_ends_the_turn_with_no_message() {
        assert_eq!(reports(&[Note::State(Some(Idle))]), [Sign::TurnEnded(String::new())]);
    }
}
