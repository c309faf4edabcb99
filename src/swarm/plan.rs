//! Takes in what the files say, and the human's `start` and `pause`.

use std::{collections::HashSet, sync::Arc};

use super::{GraphFault, Refusal, Swarm, check_graph, graph, routes};
use crate::model::*;

impl Swarm {
    /// Checks the tickets as they would stand with these files.
    pub fn check_tickets(&self, files: &[Arc<Ticket>]) -> Result<(), GraphFault> {
        check_graph(&self.with_kept(files).iter().map(|ticket| &***ticket).collect::<Vec<_>>())
    }

    /// A ticket with a history outlives its file, and so does whatever such a ticket depends on.
    fn with_kept<'a>(&'a self, files: &'a [Arc<Ticket>]) -> Vec<&'a Arc<Ticket>> {
        let mut known: HashSet<_> = files.iter().map(|ticket| &ticket.id).collect();
        let mut tickets: Vec<_> = files.iter().collect();
        let mut kept: Vec<_> = self.records.values().filter(|record| record.stage != Stage::Todo).collect();
        while let Some(record) = kept.pop() {
            if known.insert(&record.ticket.id) {
                tickets.push(&record.ticket);
                kept.extend(record.ticket.depends.iter().filter_map(|id| self.records.get(id)));
            }
        }
        tickets
    }

    /// On a fault nothing changes, so the last good version stays in force.
    pub fn load_tickets(&mut self, files: &[Arc<Ticket>]) -> Result<(), GraphFault> {
        self.check_tickets(files)?;
        let staying: HashSet<_> = self.with_kept(files).iter().map(|ticket| ticket.id.clone()).collect();
        let leaving =
            self.records.values().filter(|record| record.berth.is_some() && !staying.contains(&record.ticket.id));
        for id in leaving.map(|record| record.ticket.id.clone()).collect::<Vec<_>>() {
            self.vacate(&id);
        }
        for (id, record) in self.records.extract_if(.., |id, _| !staying.contains(id)) {
            self.state.foreign.extend(record.foreign.then(|| id.clone()));
            self.changes.records.insert(id);
        }
        for ticket in files {
            match self.records.get(&ticket.id) {
                Some(record) if record.ticket == *ticket => {}
                Some(_) => {
                    let record = self.edit(&ticket.id);
                    let before = std::mem::replace(&mut record.ticket, ticket.clone());
                    if before.prompt != ticket.prompt && record.attempts > 0 {
                        // What was or is being written from the old prompt would hide the new one.
                        record.guidance.rewritten = Some((record.attempts, String::new()));
                    }
                    if record.stage.is_in_flight() {
                        record.pinned.get_or_insert(before);
                    }
                }
                None => {
                    let foreign = self.state.foreign.remove(&ticket.id);
                    self.records.insert(ticket.id.clone(), Record { foreign, ..Record::new(ticket.clone()) });
                    self.changes.records.insert(ticket.id.clone());
                }
            }
        }
        self.ranking = graph::rank(&self.records);
        Ok(())
    }

    /// Limits apply at once. Commands wait for `start`, unless nothing has ever been started.
    pub fn load_settings(&mut self, settings: &Settings) {
        self.state.settings.limits = settings.limits.clone();
        if self.state.mode == Mode::NotStarted {
            self.state.settings.commands = settings.commands.clone();
        }
    }

    /// Accepts a ticket's own `verify` and `merge` as they now stand.
    pub fn trust(&mut self, id: &TicketId) {
        if self.records.get(id).is_some_and(|record| record.trusted != record.ticket.powers) {
            let record = self.edit(id);
            (record.trusted, record.foreign, record.announced) = (record.ticket.powers.clone(), false, false);
        }
    }

    pub fn start(&mut self, outset: Outset) -> Result<(), Refusal> {
        let commands = &outset.commands;
        let open = self.records.values().filter(|record| !record.stage.is_finished() && !record.ticket.draft);
        if let Some(record) = open.into_iter().find(|record| is_unchecked(commands, &record.ticket)) {
            return Err(Refusal(format!("{}: {}", record.ticket.id, Hold::Unchecked)));
        }
        if commands != self.commands() {
            self.change_commands(commands)?;
            if self.state.mode == Mode::Started {
                self.log(None, EntryKind::Project, "the changes to its config are now in force");
            }
        }
        for id in self.ranking.clone() {
            if !self.records[&id].foreign {
                self.trust(&id);
            }
            if let Stage::Held { then, .. } = &self.records[&id].stage
                && self.over_budget(&self.records[&id]).is_none()
            {
                self.edit(&id).stage = Stage::Waiting(then.clone());
            }
        }
        if self.state.outage.as_ref().is_some_and(|(outage, _)| outage.needs_human) {
            self.state.outage = None;
        }
        self.state.cluster = None;
        self.lookout.has_looked &= self.state.mode == Mode::Started;
        self.state.ci_refused = self.state.ci_refused.map(|_| self.now);
        self.retry_refused(|_| true);
        self.retry_providers();
        self.state.unpriced_forgiven = self.spent_today().unpriced;
        self.state.until = outset.until.or(self.state.until.filter(|_| self.state.mode == Mode::Started));
        (self.state.agents, self.state.variables) = (outset.agents, outset.variables);
        (self.state.lost_variables, self.state.streak) = Default::default();
        self.state.usual_routes = outset.usual_routes;
        self.routes = routes::compile(&self.state);
        let began = |it: &Schedule| (it.name.clone(), self.state.scheduled.get(&it.name).copied().unwrap_or(self.now));
        self.state.scheduled = self.commands().schedules.iter().map(began).collect();
        if self.state.mode == Mode::NotStarted {
            self.state.idle_since = Some(jiff::Timestamp::UNIX_EPOCH);
        }
        if self.state.mode != Mode::Started {
            self.state.mode = Mode::Started;
            self.log(None, EntryKind::Project, "started");
        }
        Ok(())
    }

    fn change_commands(&mut self, commands: &Commands) -> Result<(), Refusal> {
        let busy = !self.state.landings.is_empty() || self.records.values().any(|record| record.stage.is_in_flight());
        if commands.base != self.commands().base && (busy || self.has_unreleased_work()) {
            let old = &self.commands().base;
            let message = format!("`base` cannot change while work for {old} is under way. Finish it or stop it first");
            return Err(Refusal(message));
        }
        if commands.forge != self.commands().forge && self.state.landings.iter().any(|landing| landing.step.is_final())
        {
            return Err(Refusal("work is landing at this moment. Run this again".into()));
        }
        if commands.forge != self.commands().forge {
            // Those pull requests are another repository's.
            self.state.dossier.pull = None;
            for id in self.ranking.clone() {
                if !self.records[&id].stage.is_finished() && self.records[&id].dossier.pull.is_some() {
                    self.edit(&id).dossier.pull = None;
                }
            }
        }
        self.state.settings.commands = commands.clone();
        (self.state.green, self.state.red) = (None, None);
        self.recheck_landings();
        Ok(())
    }

    /// After a restart, these were needed and could not be recovered.
    pub fn lose_variables(&mut self, names: Vec<String>) {
        if std::mem::replace(&mut self.state.lost_variables, names.clone()) != names && !names.is_empty() {
            self.log(None, EntryKind::Alert, Hold::Environment(names).to_string());
        }
    }

    /// Removes, safely, the worktrees that finished tickets still have.
    pub fn clean(&mut self) {
        let left = self.records.values().filter(|record| record.stage.is_finished() && record.checkout.is_some());
        for ticket in left.map(|record| record.ticket.id.clone()).collect::<Vec<_>>() {
            self.begin_for(&ticket.clone(), Action::Release { ticket, clearing: Clearing::Checkout });
        }
    }

    pub fn pause(&mut self) {
        if self.state.mode == Mode::Started {
            self.state.mode = Mode::Paused;
            self.log(None, EntryKind::Project, "paused: running agents carry on, and no new one starts");
        }
    }

    /// Takes over another tool's history, for tickets that have none here. Returns how many it changed.
    pub fn adopt(&mut self, history: Vec<History>, open_phase: Option<Phase>) -> usize {
        let untouched = self.state.mode == Mode::NotStarted;
        let mut adopted = 0;
        for History { id, stage, started } in history {
            if stage != Stage::Todo && self.records.get(&id).is_some_and(|record| record.stage == Stage::Todo) {
                let record = self.edit(&id);
                (record.stage, record.started) = (stage, started);
                adopted += 1;
            }
        }
        if untouched {
            let phases = |finished: bool| {
                let records = self.records.values().filter(move |record| record.stage.is_finished() == finished);
                records.map(|record| record.ticket.phase)
            };
            if let Some(open) = open_phase.or(phases(false).min()).or(phases(true).max()) {
                self.state.approved = open.checked_sub(1);
            }
        }
        if adopted > 0 {
            self.state.synced.base = None;
            self.log(None, EntryKind::Project, format!("imported the history of {adopted} tickets"));
        }
        adopted
    }
}

pub(super) fn is_unchecked(commands: &Commands, ticket: &Ticket) -> bool {
    commands.merge_of(ticket) == MergeMode::Auto && commands.checks_of(ticket).next().is_none() && !commands.has_ci()
}
