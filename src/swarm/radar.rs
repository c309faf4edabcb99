//! The conflict radar: which tickets in flight will collide, before either has finished.

use jiff::Timestamp;

use super::Swarm;
use crate::model::*;

impl Swarm {
    fn is_on_radar(&self, record: &Record) -> bool {
        record.checkout.is_some() && record.stage.is_in_flight()
    }

    pub(super) fn scan(&mut self) {
        let records = &self.records;
        self.state.collisions.retain(|it| it.tickets.iter().all(|id| records[id].stage.is_in_flight()));
        let busy = || self.records.values().filter(|record| self.is_on_radar(record));
        let scanning = self.pending.values().any(|effect| effect.place == Place::Radar);
        if scanning || busy().nth(1).is_none() || busy().all(|record| record.stage != Stage::Working) {
            self.next_scan = None;
        } else if self.next_scan.is_some_and(|due: Timestamp| due <= self.now) {
            let tickets = busy().map(|record| (record.ticket.id.clone(), record.target)).collect();
            self.begin(Place::Radar, Action::Scan(tickets));
            self.next_scan = None;
        } else {
            self.next_scan.get_or_insert(self.now + self.state.settings.limits.radar_every);
        }
    }

    pub(super) fn scanned(&mut self, outcome: Outcome) {
        let Outcome::Collisions(mut found) = outcome else { return };
        found.retain(|it| it.tickets.iter().all(|id| self.is_on_radar(&self.records[id])));
        let known = std::mem::replace(&mut self.state.collisions, found.clone());
        for new in found.iter().filter(|new| known.iter().all(|old| old.tickets != new.tickets)) {
            self.log(None, EntryKind::Collision, new.to_string());
        }
    }
}
