//! A dry run: the scheduler's own choices on a copy of the state, with every ticket taken to pass.

use std::collections::{BTreeSet, HashMap};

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
            steps.extend(copy.pretend_phase().into_iter().map(ForecastStep::Start));
            let Some(phase) = copy.gate_due() else { return Ok(Forecast { steps, waiting: copy.waiting() }) };
            copy.spread(Target::Integration);
            copy.pass_phase(phase);
            steps.push(ForecastStep::Gate(phase));
        }
    }

    /// The waves of the open phase. Each is chosen from the tickets whose dependencies are done, not from all.
    fn pretend_phase(&mut self) -> Vec<Vec<TicketId>> {
        let (taken, open_phase) = (self.taken(), self.open_phase());
        let wanting =
            self.wanting().into_iter().filter(|record| record.ticket.phase <= open_phase || record.keeps_paths);
        let queue: Vec<_> = wanting.map(|record| record.ticket.clone()).collect();
        let mut dependents = HashMap::<_, Vec<_>>::new();
        for (place, ticket) in queue.iter().enumerate() {
            ticket.depends.iter().for_each(|id| dependents.entry(id).or_default().push(place));
        }
        let is_ready = |swarm: &Self, place: &usize| {
            let record = &swarm.records[&queue[*place].id];
            !record.stage.is_finished()
                && (record.keeps_paths || record.ticket.depends.iter().all(|id| swarm.records[id].stage.is_finished()))
        };
        let mut ready: BTreeSet<_> = (0..queue.len()).filter(|place| is_ready(self, place)).collect();
        let owners: Vec<_> =
            self.records.values().filter(|record| record.keeps_paths).map(|it| it.ticket.id.clone()).collect();
        let places: HashMap<_, _> = queue.iter().enumerate().map(|(place, ticket)| (&ticket.id, place)).collect();
        let mut waves = Vec::new();
        loop {
            let (owners, wanting) =
                (owners.iter().map(|id| &self.records[id]), ready.iter().map(|at| &self.records[&queue[*at].id]));
            let weighed = self.weigh(Mode::Started, taken.clone(), owners, wanting);
            let is_full = |hold: &Hold| {
                matches!(hold, Hold::Slots(_)) || (hold.scope() == Scope::Machine && !self.commands().uses_cluster())
            };
            let weighed = weighed.take_while(|(_, admission)| !admission.as_ref().is_err_and(is_full));
            let wave: Vec<_> = weighed.filter(|(_, admission)| admission.is_ok()).map(|(id, _)| id.clone()).collect();
            if wave.is_empty() {
                return waves;
            }
            self.pretend_landed(&wave);
            for id in &wave {
                ready.remove(&places[id]);
                ready.extend(dependents.get(id).into_iter().flatten().filter(|place| is_ready(self, place)));
            }
            waves.push(wave);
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
