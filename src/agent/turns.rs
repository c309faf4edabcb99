//! Reads turns out of a pane's journal.
//!
//! A Stop hook brings the agent's last message, but also fires while a background task or a queued message is left.
//! OSC 7501 says when the agent is really at rest, but brings no message. A turn has ended when both have come.

use crate::{
    model::Report,
    pane::{Hook, Note, ProgramState},
};

#[derive(Default)]
pub struct Turns {
    state: Option<ProgramState>,
    in_turn: bool,
    last_message: Option<String>,
    /// Messages that the host holds or has typed, and whose turns are still to come.
    unsettled: usize,
}

impl Turns {
    /// The text of a `Report::Dialog` is left empty, since it is on the screen and not in the journal.
    pub fn read(&mut self, note: &Note) -> Option<Report> {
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

    fn state_changed(&mut self, state: Option<ProgramState>) -> Option<Report> {
        let before = std::mem::replace(&mut self.state, state);
        let left_dialog = before == Some(ProgramState::Blocked);
        match state {
            Some(ProgramState::Blocked) => Some(Report::Dialog(String::new())),
            Some(ProgramState::Working) => {
                (left_dialog && self.in_turn).then_some(Report::Working).or(left_dialog.then_some(Report::Ready))
            }
            Some(ProgramState::Error) => self.fail(None),
            // Esc fires no hook.
            Some(ProgramState::Idle) if self.in_turn && (left_dialog || before == Some(ProgramState::Working)) => {
                self.last_message.get_or_insert_default();
                self.end_if_at_rest().or(left_dialog.then_some(Report::Ready))
            }
            _ => self.end_if_at_rest().or(left_dialog.then_some(Report::Ready)),
        }
    }

    fn hook_fired(&mut self, hook: &Hook) -> Option<Report> {
        match hook.hook_event_name.as_str() {
            Hook::PROMPT => {
                (self.in_turn, self.last_message) = (true, None);
                Some(Report::Working)
            }
            Hook::STOP => {
                self.last_message = Some(hook.last_assistant_message.clone().unwrap_or_default());
                self.end_if_at_rest()
            }
            Hook::FAILURE => self.fail(hook.last_assistant_message.as_ref().or(hook.error.as_ref())),
            _ => None,
        }
    }

    fn fail(&mut self, why: Option<&String>) -> Option<Report> {
        self.last_message = None;
        std::mem::take(&mut self.in_turn).then(|| Report::Trouble(why.cloned().unwrap_or_default()))
    }

    fn end_if_at_rest(&mut self) -> Option<Report> {
        let at_rest = self.unsettled == 0 && !matches!(self.state, Some(ProgramState::Working | ProgramState::Blocked));
        let message = self.last_message.take_if(|_| at_rest)?;
        self.in_turn = false;
        Some(Report::TurnEnded(message))
    }
}

#[cfg(test)]
mod tests {
    use ProgramState::*;

    use super::*;
    use crate::model::Delivery;

    fn hook(event: &str, message: &str) -> Note {
        Note::Hook(Hook { hook_event_name: event.into(), last_assistant_message: Some(message.into()), error: None })
    }

    fn reports(notes: &[Note]) -> Vec<Report> {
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
        let (stop, done, ended) = (hook(Hook::STOP, "bye"), Note::State(Some(Done)), Report::TurnEnded("bye".into()));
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
        assert_eq!(reports(&notes), [Report::Working]);
    }

    #[test]
    fn an_interrupt_ends_the_turn_with_no_message() {
        assert_eq!(reports(&[Note::State(Some(Idle))]), [Report::TurnEnded(String::new())]);
    }
}
