//! Brings trackers into projects. A project gets all of its tracker or none of it.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::Arc,
};

use color_eyre::{
    Result,
    eyre::{bail, ensure, eyre},
};

use super::{
    Daemon, Project, preflight,
    requests::{Response, later},
};
use crate::{
    api::{Imported, Selector},
    git::Objects,
    github::GitHub,
    model::*,
    project::{Config, respell_dependencies, tracker, tracker::Source},
    system::Environment,
};

impl Daemon {
    /// Each project of a `projects.json` goes to the repository that it names. `-p` picks one of them.
    pub(super) fn import(&mut self, selector: &Selector, path: &Path, tag: Option<&str>) -> Result<Vec<Imported>> {
        let mut sources = tracker::read(path, tag)?;
        if let Selector::Named(wanted) = selector {
            sources.retain(|(name, _)| name.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(wanted)));
            ensure!(
                !sources.is_empty(),
                "{} has no project named {wanted}. Leave out -p to import them all",
                path.display()
            );
        }
        let alone = sources.len() == 1;
        let import = |(name, source): (Option<String>, Result<Source>)| match source
            .and_then(|source| self.import_one(selector, source))
        {
            Err(error) if !alone => Ok(Imported {
                project: name.unwrap_or_default(),
                error: Some(format!("{error:#}")),
                ..Imported::default()
            }),
            result => result,
        };
        sources.into_iter().map(import).collect()
    }

    fn import_one(&mut self, selector: &Selector, source: Source) -> Result<Imported> {
        let key = match &source.repo {
            Some(repo) if repo.is_dir() => self.select(&Selector::Around(repo.clone()))?,
            Some(repo) => bail!(
                "its repository {} is not here. Correct `repo`, or go to it and run `swarmdeck import {}`",
                repo.display(),
                source.tracker.display()
            ),
            None => self.select(selector)?,
        };
        self.projects.get_mut(&key).ok_or_else(|| eyre!("the project is gone"))?.import(source)
    }
}

impl Project {
    pub(super) fn issues(
        &self,
        machine: &MachineSettings,
        label: String,
        environment: Environment,
    ) -> Result<Response> {
        let (root, commands, machine) = (self.root.clone(), self.filed_commands.clone(), machine.clone());
        later(move || {
            let (forge, access) = preflight::find_forge(&root, &commands, &machine, &environment)?
                .ok_or_else(|| eyre!("{} has no remote on GitHub. Add one as `origin`", root.display()))?;
            GitHub::new(forge, access)?.issues(&label)
        })
    }

    pub(super) fn import(&mut self, source: Source) -> Result<Imported> {
        Config::load(&self.root)?;
        let mut all: HashMap<_, _> =
            self.tickets.load()?.into_iter().map(|ticket| (ticket.id.folded(), ticket)).collect();
        let in_tracker = |fault: crate::swarm::GraphFault| eyre!("{}: {}", source.tracker.display(), fault.message);
        let (mut report, mut writes) = (Imported::default(), Vec::new());
        for ticket in &source.tickets {
            let without_prompt = Ticket { prompt: String::new(), ..Ticket::clone(ticket) };
            match all.get(&ticket.id.folded()) {
                Some(present) if present == ticket => report.unchanged.push(ticket.id.clone()),
                // A file that is just as an earlier import left it gains the prompt that has turned up since.
                Some(present) if **present != without_prompt => report.kept.push(present.id.clone()),
                present => writes.push((ticket.clone(), present.is_some())),
            }
        }
        for (ticket, _) in &writes {
            all.remove(&ticket.id.folded());
        }
        let mut planned: Vec<Arc<Ticket>> =
            all.into_values().chain(writes.iter().map(|(ticket, _)| ticket.clone())).collect();
        planned.sort_by(|a, b| a.id.cmp(&b.id));
        self.tickets.check_count(planned.len())?;
        respell_dependencies(&mut planned);
        self.swarm.check_tickets(&planned).map_err(in_tracker)?;
        let texts: Vec<_> = writes.iter().map(|(ticket, _)| self.tickets.text_of(ticket)).collect::<Result<_>>()?;
        for ((ticket, replaces), text) in writes.iter().zip(texts) {
            self.tickets.write_text(&ticket.id, &text, *replaces)?;
            report.written.push(ticket.id.clone());
        }
        let name = source.name.map(|name| ("name", name.into()));
        let max_agents = source.max_agents.map(|count| ("max_agents", i64::from(count.min(Config::MAX_COUNT)).into()));
        Config::fill_in(&self.root, name.into_iter().chain(max_agents).collect())?;
        self.registered = true;
        self.reload();

        let objects = Objects::open(&self.root)?;
        let base = objects.tip(&self.swarm.state().settings.commands.base);
        for History { id, stage, .. } in &source.history {
            if let (Stage::Done(Landed { sha: Some(sha), .. }), Some(base)) = (stage, &base)
                && objects.resolve(&sha.0).and_then(|sha| objects.contains(base, &sha)).is_ok_and(|merged| !merged)
            {
                report.unmerged.push(id.clone());
            }
        }
        self.swarm.adopt(source.history, source.open_phase);
        let written: HashSet<_> = report.written.iter().collect();
        report.doubts = source.doubts.into_iter().filter(|(id, _)| written.contains(id)).collect();
        let doubted: HashSet<_> = report.doubts.iter().map(|(id, _)| id).collect();
        for id in &report.written {
            self.swarm.propose(id, doubted.contains(id));
            let is_open = self.swarm.records().get(id).is_some_and(|record| !record.stage.is_finished());
            report
                .untrusted
                .extend((is_open && self.swarm.awaits_trust(&Subject::Ticket(id.clone()))).then(|| id.clone()));
        }
        for record in source.tickets.iter().filter_map(|ticket| self.swarm.records().get(&ticket.id)) {
            if record.ticket.prompt.is_empty() && !record.stage.is_finished() {
                report.without_prompt.push(record.ticket.id.clone());
            }
            if matches!(record.stage, Stage::Inherited { .. } | Stage::Failed(_)) {
                report.for_you.push(record.ticket.id.clone());
            }
        }
        Ok(Imported {
            project: self.name.clone(),
            unmatched_files: source.unmatched_files,
            left_out: source.left_out,
            ..report
        })
    }
}
