//! Undoing a landing, by a ticket that passes the same gates.

use super::{Refusal, Swarm};
use crate::model::*;

impl Swarm {
    pub(super) fn revert(&mut self, id: &TicketId) -> Result<(), Refusal> {
        let record = &self.records[id];
        let (Stage::Done(Landed { reach, sha: Some(_), .. }), Some(_)) = (&record.stage, &record.dossier.landed) else {
            return Err(Refusal(format!("swarmdeck has landed no work of {id}, so there is none to undo")));
        };
        if record.ticket.resolves_conflict() {
            return Err(Refusal(format!(
                "{id} brought in the base's own commits, which would go too. Add a ticket for what should change"
            )));
        }
        let is_undoing = |other: &&Record| other.reverts.as_ref() == Some(id) && !other.stage.is_finished();
        if let Some(other) = self.records.values().find(is_undoing) {
            return Err(Refusal(format!("{} is undoing it already", other.ticket.id)));
        }
        let target = if reach.includes(Target::Base) { Target::Base } else { Target::Integration };
        self.file(FilingCause::Revert(id.clone(), target), format!("Revert {id}: {}", record.terms().label()));
        Ok(())
    }

    /// Tickets that depend on it must not start without its work unless the human says so.
    pub(super) fn reverted(&mut self, id: &TicketId, by: &TicketId) {
        let awaited = self.planned().any(|other| other.ticket.depends.contains(id) && !other.stage.is_finished());
        let cause = format!("{by} has undone its work, which other tickets depend on.");
        self.edit(id).dossier = Dossier::default();
        if awaited {
            return self.halt(id, cause);
        }
        self.edit(id).stage = Stage::Skipped;
        self.log(Some(id), EntryKind::Overruled, format!("reverted by {by}"));
    }
}
