//! What the program is doing: its own word through OSC 7501, or else what the rules make of its title and screen.

use std::time::{Duration, Instant};

use super::Host;
use crate::{
    model::{ProgramState, StatusRule, Surface},
    pane::Note,
    terminal::line,
};

/// The screen is read at most this often.
const INTERVAL: Duration = Duration::from_millis(200);
/// Past this, changes of state are no longer written down, so a program cannot fill the disk with them.
const MAX_JOURNAL_ENTRIES: u64 = 200_000;

#[derive(Default)]
pub struct Status {
    pub state: Option<ProgramState>,
    /// When the screen is next to be read.
    pub due: Option<Instant>,
    pub on_screen: Option<ProgramState>,
}

impl Host {
    fn rules(&self, surface: Surface) -> impl Iterator<Item = &StatusRule> {
        let applies = move |on| {
            on == surface
                || (surface == Surface::Screen && on == Surface::FirstScreen && self.courier.first_turn.is_none())
        };
        self.spec.status.iter().filter(move |rule| applies(rule.on))
    }

    pub(super) fn output_came(&mut self) {
        if self.status.on_screen.is_some() || self.rules(Surface::Screen).next().is_some() {
            self.status.due.get_or_insert_with(|| Instant::now() + INTERVAL);
        }
        self.update_state();
    }

    /// With `at_once`, as before a message is typed, it does not wait for its turn.
    pub(super) fn read_screen(&mut self, at_once: bool) {
        if self.status.due.take_if(|due| at_once || *due <= Instant::now()).is_some() {
            let text: String = self.terminal.screen().iter().map(|row| line::plain(&row.text) + "\n").collect();
            let matching = self.rules(Surface::Screen).filter(|rule| text.contains(&rule.text));
            self.status.on_screen = matching.map(|rule| rule.state).max_by_key(|state| state.is_blocked());
            self.update_state();
        }
    }

    pub(super) fn turn_began(&mut self) {
        self.output_came();
        self.read_screen(true);
    }

    fn update_state(&mut self) {
        let by_title =
            self.rules(Surface::Title).find(|rule| self.terminal.title().contains(&rule.text)).map(|rule| rule.state);
        let dialog = self.status.on_screen.filter(|state| state.is_blocked());
        let state = dialog.or(self.terminal.program_state()).or(by_title).or(self.status.on_screen);
        if std::mem::replace(&mut self.status.state, state) != state && self.journal.len() < MAX_JOURNAL_ENTRIES {
            self.note(Note::State(state));
        }
    }
}
