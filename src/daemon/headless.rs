//! A run that may only read: a reviewer's, or the orchestrator's.

use color_eyre::Result;

use super::{effects::Job, follower::Follower};
use crate::{
    model::{text::printable, *},
    pane::Pane,
    workspace::Opening,
};

impl Job {
    /// After a restart its pane is open already. The checkout is let go of once it is.
    pub fn open_reader(&mut self, opening: &Opening, prompt: impl FnOnce(&Self) -> Result<String>) -> Result<Pane> {
        let pane = self.workspace.pane(self.id);
        if !pane.was_opened() {
            self.workspace.open_agent(&self.place, self.id, opening, printable(&prompt(self)?))?;
        }
        self.turn = None;
        Ok(pane)
    }

    /// Returns how it ended, its answer, and the end of all that it printed.
    pub fn ask(
        &mut self,
        opening: Opening,
        prompt: impl FnOnce(&Self) -> Result<String>,
    ) -> Result<(Exit, String, String)> {
        let pane = self.open_reader(&opening, prompt)?;
        let mut follower = Follower::new(self, opening.ticket, &pane, opening.agent.spec.transcript);
        let exit = pane.follow(|entry| follower.note_transcript(entry))?;
        follower.count();
        Ok((exit, self.workspace.answer(self.id), pane.tail(2000)))
    }
}
