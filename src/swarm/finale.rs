//! `on_done`, which runs once when all work has landed.

use super::{Swarm, lifecycle::gist};
use crate::model::*;

impl Swarm {
    pub(super) fn owes_finale(&self) -> bool {
        self.commands().on_done.is_some() && self.state.finale != Finale::NotDue
    }

    pub(super) fn advance_finale(&mut self) {
        let idle = self.state.mode == Mode::Started && self.state.landings.is_empty() && !self.is_filing();
        if self.state.finale != Finale::Due || !idle || self.has_open_work() {
            return;
        }
        self.state.finale = Finale::NotDue;
        if let Some(tip) = self.tips.base.clone().filter(|_| self.commands().on_done.is_some()) {
            self.enqueue(Subject::Finale, tip, Target::Base);
        }
    }

    pub(super) fn finale_failed(&mut self, evidence: String) {
        self.log(None, EntryKind::Alert, gist(&evidence));
        self.state.finale = Finale::Failed(evidence);
    }
}
