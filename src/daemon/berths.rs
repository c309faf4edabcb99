//! The effects that get and give up room on the cluster. Neither holds a ticket's checkout while it waits to purge.

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr},
};

use super::effects::Job;
use crate::model::*;

impl Job {
    pub fn book(&mut self, memory: u64, near: Option<&Node>) -> Result<Outcome> {
        let ticket = self.place.ticket().ok_or_eyre("only a ticket has a berth")?;
        let seat = self.workspace.book(ticket, self.id, memory, near, || self.turn = None);
        seat.map(Outcome::Seated).or_else(|error| error.downcast().map(Outcome::Unreachable))
    }

    pub fn vacate(&mut self, berth: &Berth, rescue: bool) -> Result<Outcome> {
        let held = self.place.ticket().zip(berth.seat.as_ref());
        let kept = held.map(|(ticket, seat)| self.workspace.part_from(ticket, seat, rescue, || self.turn = None));
        self.turn = None;
        self.workspace.purge(berth.id).wrap_err("its job on the cluster could not be purged")?;
        Ok(Outcome::Vacated { kept: kept.transpose()?.flatten() })
    }
}
