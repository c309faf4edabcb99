//! A dry run: the scheduler's own choices on a copy of the state, with every ticket taken to pass.

use super::{Refusal, Swarm};
use crate::model::*;

impl Swarm {
    pub fn forecast(&self, outset: Outset) -> Result<Forecast, Refusal> {
        let mut copy = self.clone();
        copy.state.landings.clear();
        copy.start(Outset { agents: Vec::new(), ..outset })?;
        copy.room.check_slots = None;
        // Only a started project waits for real branches, and the copy has none.
        copy.state.mode = Mode::Paused;
        copy.pending.clear();
        let under_way = copy
            .records
            .values()
            .filter(|record| record.stage.is_in_flight() && !matches!(record.stage, Stage::Waiting(_)));
        let under_way: Vec<_> = under_way.map(|record| record.ticket.id.clone()).collect();
        let mut steps = Vec::new();
        if !under_way.is_empty() {
            copy.pretend_landed(&under_way);
            steps.push(ForecastStep::Finish(under_way));
        }
        loop {
            let wave = copy.admitted(Mode::Started);
            if !wave.is_empty() {
                copy.pretend_landed(&wave);
                steps.push(ForecastStep::Start(wave));
            } else if let Some(phase) = copy.gate_due() {
                copy.spread(Target::Integration);
                copy.pass_phase(phase);
                steps.push(ForecastStep::Gate(phase));
            } else {
                return Ok(Forecast { steps, waiting: copy.waiting() });
            }
        }
    }

    fn pretend_landed(&mut self, ids: &[TicketId]) {
        for id in ids {
            let reach = Reach::Only(self.target_of(&self.records[id]));
            let record = self.edit(id);
            record.keeps_paths = false;
            (record.stage, record.run) = (Stage::Done(Landed { sha: None, reach, unchecked: false }), None);
        }
    }
}
