//! The effects that get and give up room on the cluster.

use color_eyre::{Result, eyre::OptionExt};

use super::effects::Job;
use crate::model::*;

fn as_outage(error: color_eyre::Report) -> Outage {
    error.downcast().unwrap_or_else(|error| Outage::lasting(format!("{error:#}")))
}

impl Job {
    pub fn book(&self, memory: u64, near: Option<&Node>) -> Result<Outcome> {
        let ticket = self.place.ticket().ok_or_eyre("only a ticket has a berth")?;
        let seat = self.workspace.book(ticket, self.id, memory, near);
        Ok(seat.map_or_else(|error| Outcome::Unreachable(as_outage(error)), Outcome::Seated))
    }

    /// It lets go of the checkout before it waits for the node or for Nomad.
    pub fn vacate(&mut self, berth: &Berth) -> Result<Outcome> {
        let held = self.place.ticket().zip(berth.seat.as_ref());
        let parting = held.map(|(ticket, seat)| self.workspace.part_from(ticket, seat, || self.turn = None));
        self.turn = None;
        let unpurged = self.workspace.purge(berth.id).err().map(as_outage);
        Ok(Outcome::Vacated(Parting { unpurged, ..parting.unwrap_or_default() }))
    }
}
