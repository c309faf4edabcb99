//! Adding, editing, accepting and discarding tickets. Each request changes all of its files or none.

use std::{collections::HashMap, sync::Arc};

use color_eyre::{
    Result,
    eyre::{bail, ensure, eyre},
};

use super::Project;
use crate::{
    api::{Added, NewTicket, Patch},
    git::Objects,
    model::{text::list, *},
    project::respell_dependencies,
};

const MAX_AT_ONCE: usize = 200;

impl Project {
    fn run_of(&self, caller: &Caller) -> Option<RunId> {
        let Caller::Orchestrator(Some(pane)) = caller else { return None };
        self.swarm.pending().keys().copied().find(|run| PaneKey::of_run(&self.key, *run) == *pane)
    }

    pub(super) fn add(&mut self, new: Vec<NewTicket>, caller: &Caller) -> Result<Vec<Added>> {
        let (run, by_human) = (self.run_of(caller), caller.may(Power::Own));
        let proposed = !by_human && !self.swarm.accepts_drafts(run);
        let added = self.complete(new, proposed).and_then(|tickets| self.write(tickets, false, caller));
        let ids = added.as_ref().map(|added| added.iter().map(|added| added.id.clone()).collect());
        self.swarm.note_filing(run, ids.map_err(|error| format!("{error:#}")));
        for Added { id, .. } in added.iter().flatten() {
            if by_human { self.swarm.trust(id) } else { self.swarm.propose(id, self.swarm.records()[id].ticket.draft) }
        }
        added
    }

    /// Gives each its id and its phase, which is no earlier than that of anything it depends on.
    fn complete(&self, new: Vec<NewTicket>, draft: bool) -> Result<Vec<Ticket>> {
        ensure!((1..=MAX_AT_ONCE).contains(&new.len()), "give from 1 to {MAX_AT_ONCE} tickets at once");
        let named: Vec<_> = new.iter().filter_map(|new| new.fields.id.as_deref().map(str::to_lowercase)).collect();
        let mut free = self.swarm.free_ids("T-").filter(|id| !named.contains(&id.folded()));
        let floating: Vec<_> = new.iter().map(|new| new.fields.phase.is_none()).collect();
        let mut tickets = Vec::new();
        for NewTicket { fields, branch, draft: is_draft } in new {
            let id: Option<TicketId> = fields.id.as_deref().map(str::parse).transpose()?;
            let id = id.or_else(|| free.next()).ok_or_else(|| eyre!("no id is free"))?;
            if let Ok(taken) = self.swarm.find(id.as_str()) {
                bail!(
                    "there is a ticket {taken} already. Edit {}, or choose another id",
                    self.tickets.file(&taken).display()
                );
            }
            tickets.push(fields.apply(Ticket {
                phase: self.swarm.open_phase(),
                branch,
                draft: is_draft || draft,
                ..Ticket::new(id, "")
            })?);
        }
        let known = self.swarm.records().values().map(|record| &*record.ticket);
        let mut phases: HashMap<_, _> =
            known.chain(&tickets).map(|ticket| (ticket.id.folded(), ticket.phase)).collect();
        for _ in 0..tickets.len() {
            for (ticket, _) in tickets.iter_mut().zip(&floating).filter(|(_, floats)| **floats) {
                ticket.phase = ticket
                    .depends
                    .iter()
                    .filter_map(|id| phases.get(&id.folded()))
                    .fold(ticket.phase, |a, b| a.max(*b));
                phases.insert(ticket.id.folded(), ticket.phase);
            }
        }
        Ok(tickets)
    }

    fn write(&mut self, tickets: Vec<Ticket>, replace: bool, caller: &Caller) -> Result<Vec<Added>> {
        for ticket in &tickets {
            ensure!(
                Objects::is_branch_name(&ticket.branch()),
                "git refuses {:?} as a branch name. Choose another",
                ticket.branch()
            );
            let old = self.swarm.records().get(&ticket.id).map(|record| &record.ticket);
            // The guards and the queue make allowances for these kinds.
            let is_ours = (ticket.is_repair() || ticket.resolves_conflict() || ticket.is_revert())
                && old.is_none_or(|old| old.kind != ticket.kind);
            ensure!(
                caller.may(Power::Own) || !is_ours,
                "{}: that `kind` is swarmdeck's own. Choose another",
                ticket.id
            );
            ensure!(
                caller.may(Power::Own) || !ticket.prompt.trim().is_empty(),
                "{}: the prompt is empty. Say what to build",
                ticket.id
            );
        }
        let mut all = self.tickets.load()?;
        all.retain(|old| !replace || tickets.iter().all(|new| new.id != old.id));
        let first = all.len();
        all.extend(tickets.into_iter().map(Arc::new));
        self.tickets.check_count(all.len())?;
        respell_dependencies(&mut all);
        let is_new = |id: &TicketId| all[first..].iter().any(|ticket| ticket.id == *id);
        self.swarm
            .check_tickets(&all)
            .map_err(|fault| if is_new(&fault.ticket) { eyre!(fault.message) } else { self.locate(fault) })?;
        let texts = all[first..].iter().map(|ticket| self.tickets.text_of(ticket)).collect::<Result<Vec<_>>>()?;
        let write = |(ticket, text): (&Arc<Ticket>, String)| {
            let path = self.tickets.write_text(&ticket.id, &text, replace)?;
            Ok(Added { id: ticket.id.clone(), path, phase: ticket.phase, draft: ticket.draft })
        };
        let added = all[first..].iter().zip(texts).map(write).collect();
        self.reload_or_refuse()?;
        added
    }

    fn reload_or_refuse(&mut self) -> Result<()> {
        self.reload();
        self.tickets_problem.iter().try_for_each(|problem| Err(eyre!("{problem}")))
    }

    pub(super) fn edit(&mut self, patch: Patch, caller: &Caller) -> Result<Vec<Added>> {
        // The record of a broken file is its last good version, which must not be written over what the user saved.
        self.reload_or_refuse()?;
        let id = self.swarm.find(patch.id.as_deref().ok_or_else(|| eyre!("say which ticket, by its `id`"))?)?;
        let (record, by_human) = (&self.swarm.records()[&id], caller.may(Power::Own));
        ensure!(!record.stage.is_finished(), "{id} is finished. Draft a new ticket for further work");
        let (old, mut new) = (&record.ticket, patch.apply(Ticket::clone(&record.ticket))?);
        let changes_powers = new.powers != old.powers;
        ensure!(
            by_human || !changes_powers || record.foreign || record.trusted == old.powers,
            "the user has just set the `verify` or `merge` of {id}. Ask them to change it"
        );
        let is_other_work = (&new.prompt, new.phase, &new.depends) != (&old.prompt, old.phase, &old.depends);
        let proposed = is_other_work
            && !by_human
            && record.stage == Stage::Todo
            && !self.swarm.accepts_drafts(self.run_of(caller));
        new.draft |= proposed;
        let before = std::fs::read(self.tickets.file(&id))?;
        if !by_human {
            self.tickets.keep_copy(&id, &before)?;
        }
        let edited = self.write(vec![new], true, caller)?;
        match by_human {
            true if changes_powers => self.swarm.trust(&id),
            false if changes_powers || proposed => self.swarm.propose(&id, proposed),
            _ => {}
        }
        self.swarm.log(Some(&id), EntryKind::Filed, "edited");
        Ok(edited)
    }

    /// With no names, all that were proposed.
    fn drafts(&self, names: &[String]) -> Result<Vec<TicketId>> {
        let is_draft = |record: &Record| record.ticket.draft && record.stage == Stage::Todo;
        let named = names.iter().map(|name| self.swarm.find(name)).collect::<Result<Vec<_>, _>>()?;
        if let Some(other) = named.iter().find(|id| !is_draft(&self.swarm.records()[*id])) {
            bail!("{other} is no draft. `swarmdeck status` shows where it stands");
        }
        let chosen = |record: &&Record| {
            if named.is_empty() { record.proposed && is_draft(record) } else { named.contains(&record.ticket.id) }
        };
        let ids: Vec<_> = self.swarm.records().values().filter(chosen).map(|record| record.ticket.id.clone()).collect();
        ensure!(!ids.is_empty(), "no draft has been proposed. Name one of your own");
        Ok(ids)
    }

    pub(super) fn accept(&mut self, names: &[String]) -> Result<Vec<TicketId>> {
        let ids = self.drafts(names)?;
        ids.iter().try_for_each(|id| self.tickets.undraft(id))?;
        self.reload();
        ids.iter().for_each(|id| self.swarm.log(Some(id), EntryKind::Approved, "accepted"));
        Ok(ids)
    }

    pub(super) fn discard(&mut self, names: &[String]) -> Result<Vec<TicketId>> {
        let ids = self.drafts(names)?;
        let left =
            self.swarm.records().values().map(|record| &record.ticket).filter(|ticket| !ids.contains(&ticket.id));
        let dependents =
            list(left.filter(|ticket| ticket.depends.iter().any(|id| ids.contains(id))).map(|ticket| &ticket.id));
        ensure!(
            dependents.is_empty(),
            "{dependents} depends on {}. Discard those too, or edit their `depends`",
            list(&ids)
        );
        for id in &ids {
            let path = self.tickets.set_aside(id)?;
            self.swarm.log(Some(id), EntryKind::Overruled, format!("discarded; its file is now {}", path.display()));
        }
        self.reload();
        Ok(ids)
    }
}
