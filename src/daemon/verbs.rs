//! What each request does to one project.

use std::{sync::Arc, time::Duration};

use color_eyre::{
    Result,
    eyre::{bail, ensure},
};
use jiff::Timestamp;

use super::{
    Project, environment,
    preflight::{self, Checked},
    project::Awaited,
    requests::{Response, later, now, then},
};
use crate::{
    agent::{Agent, Duty},
    api::*,
    assets::PRESETS,
    git::Objects,
    github::{Access, GitHub},
    model::*,
    project::{self, Config},
    system::{Environment, Home},
};

const MAX_MESSAGE_BYTES: usize = 256 << 10;
/// `clean` deletes a run's log this long after it ended, unless its ticket is unfinished.
const LOGS_KEPT: Duration = Duration::from_hours(7 * 24);

impl Project {
    /// With no good version to fall back on, a broken file is an error and not a warning.
    pub(super) fn require_tickets(&self) -> Result<()> {
        if self.swarm.state().mode != Mode::NotStarted {
            return Ok(());
        }
        ensure!(
            project::folder(&self.root).exists(),
            "{} has no .swarm folder. Run `swarmdeck init` there",
            self.root.display()
        );
        match self.config_problem.as_ref().or(self.tickets_problem.as_ref()) {
            Some(problem) => bail!("{problem}"),
            None => Ok(()),
        }
    }

    fn installed(&self, home: &Home, environment: &Environment) -> Vec<String> {
        let is_there = |name: &&str| {
            Agent::find(home, &self.filed_commands, Some(name), Duty::Read, &self.root, environment).is_ok()
        };
        PRESETS.into_iter().filter(is_there).map(String::from).collect()
    }

    pub(super) fn survey(&self, home: &Home, environment: &Environment) -> Option<Survey> {
        (!project::folder(&self.root).exists()).then(|| {
            let (setup, verify) = project::suggest(&self.root);
            let (root, base, agents) =
                (self.root.clone(), self.filed_commands.base.clone(), self.installed(home, environment));
            let obstacle = preflight::check_repository(self).err().map(|error| format!("{error:#}"));
            Survey { root, base, agents, obstacle, setup: setup.map(String::from), verify: verify.map(String::from) }
        })
    }

    pub(super) fn init(&mut self, home: &Home, network: bool, environment: &Environment) -> Result<Initialised> {
        preflight::check_repository(self)?;
        let created =
            project::init(&self.root, &self.filed_commands.base, network, &self.installed(home, environment))?;
        self.reload();
        self.require_tickets()?;
        let Commands { base, setup, verify, reviewers, .. } = self.filed_commands.clone();
        let reviewers = reviewers.iter().map(Reviewer::name).collect();
        Ok(Initialised { config: Config::path(&self.root), created, base, setup, verify, reviewers })
    }

    /// `environment` is the caller's, with its tokens. What is returned runs programs.
    pub(super) fn outset(
        &self,
        home: &Home,
        machine: &MachineSettings,
        environment: Environment,
    ) -> Result<impl FnOnce() -> Result<(Outset, Option<Access>)> + use<>> {
        let of_runs = environment::cleaned(environment.clone());
        let Checked { agents, usual_routes, sandboxed } = preflight::check(home, self, &of_runs)?;
        let (root, commands, machine) = (self.root.clone(), self.filed_commands.clone(), machine.clone());
        Ok(move || {
            preflight::probe(&root, &commands, &of_runs, sandboxed)?;
            let (forge, access) = preflight::find_forge(&root, &commands, &machine, &environment)?.unzip();
            let (commands, variables) = (Commands { forge, ..commands }, environment::marks(&of_runs));
            Ok((Outset { commands, agents, usual_routes, variables, until: None }, access))
        })
    }

    pub(super) fn clean(&mut self) -> Result<Response> {
        self.swarm.clean();
        let (workspace, records) = (self.workspace(), self.swarm.records());
        // They are listed now, since a ticket may be added and started while the rest is done.
        let orphans = workspace.worktrees().into_iter().filter(|id| !records.contains_key(id)).collect();
        let open = records.values().filter(|record| !record.stage.is_finished());
        let needed = open
            .flat_map(|record| &record.past)
            .map(|run| run.id)
            .chain(self.swarm.pending().keys().copied())
            .collect();
        later(move || {
            workspace.discard_spare();
            let logs = workspace.discard_old_panes(LOGS_KEPT, &needed);
            Ok([workspace.clean_orphans(orphans), vec![format!("removed {logs} old logs")]].concat())
        })
    }

    pub(super) fn start(
        &self,
        home: &Home,
        machine: &MachineSettings,
        environment: Environment,
        until: Option<Timestamp>,
    ) -> Result<Response> {
        let pauses = self.pauses;
        then(self.outset(home, machine, environment.clone())?, move |project, (outset, access)| {
            ensure!(project.pauses == pauses, "the project was paused meanwhile. Run this again to start it");
            now(project.set_out(Outset { until, ..outset }, access, environment)?)
        })
    }

    fn set_out(&mut self, outset: Outset, access: Option<Access>, environment: Environment) -> Result<()> {
        // One that stays keeps what it knows of the rate limit.
        let connect = |(forge, access)| match &self.github {
            Some(known) if known.forge == forge && known.access == access => Ok(known.clone()),
            _ => GitHub::new(forge, access).map(Arc::new),
        };
        let github = outset.commands.forge.clone().zip(access).map(connect).transpose()?;
        self.swarm.start(outset)?;
        self.github = github;
        self.set_environment(environment::cleaned(environment));
        self.reload();
        Ok(())
    }

    pub(super) fn status(&self, machine_problems: Vec<String>) -> Status {
        let commands = &self.swarm.state().settings.commands;
        let config = Config::path(&self.root);
        let changed = (*commands != self.filed_commands)
            .then(|| format!("{} has changes that take effect at the next `swarmdeck start`", config.display()));
        let missing = commands.copy.iter().filter(|path| !self.root.join(path).exists());
        let missing = missing.map(|path| format!("{}: `copy` names {path}, which does not exist", config.display()));
        let unread =
            commands.context.iter().filter(|path| !crate::system::files::resolve(path.as_ref(), &self.root).exists());
        let missing = missing
            .chain(unread.map(|path| format!("{}: `context` names {path}, which does not exist", config.display())));
        let problems = [self.store_problem.clone(), self.config_problem.clone(), self.tickets_problem.clone(), changed];
        let mut status = self.swarm.status(&self.key);
        Status {
            project: self.name.clone(),
            root: self.root.to_string_lossy().into_owned(),
            problems: machine_problems
                .into_iter()
                .chain(problems.into_iter().flatten())
                .chain(missing)
                .chain(std::mem::take(&mut status.problems))
                .collect(),
            ..status
        }
    }

    pub(super) fn send(&mut self, ticket: &str, text: &str, at_once: bool) -> Result<Response> {
        ensure!(
            text.len() <= MAX_MESSAGE_BYTES,
            "the message is over 256 KiB. Put it in a file, and send the file's name"
        );
        let id = self.swarm.find(ticket)?;
        match self.swarm.redirect(&id, text, at_once)? {
            Some(effect) => Ok(Response::When(Awaited::Delivery(effect))),
            None => now(Delivery::Queued),
        }
    }

    pub(super) fn answer(&mut self, subject: Option<&str>, answer: Answer, caller: &Caller) -> Result<Response> {
        let subject = self.swarm.subject(subject)?;
        self.swarm.permit(caller, &subject, &answer)?;
        if let (Answer::Reject(text), true) = (&answer, subject.ticket().is_none()) {
            ensure!(self.swarm.find(text.trim()).is_err(), "say what should change: `swarmdeck reject {text} TEXT`");
        }
        match (&answer, subject.ticket(), self.head_to_approve(&subject)) {
            (Answer::Approve { .. }, Some(id), Some(head)) => self.approve(id.clone(), head, answer, caller.clone()),
            _ => self.decide(subject, answer, caller),
        }
    }

    fn head_to_approve(&self, subject: &Subject) -> Option<Sha> {
        self.swarm.landing(subject).filter(|it| it.step == Step::AwaitingApproval).map(|it| it.head.clone())
    }

    /// A person may have worked in the worktree since `head` was checked.
    fn approve(&self, id: TicketId, head: Sha, answer: Answer, caller: Caller) -> Result<Response> {
        let workspace = self.workspace();
        let compare = move || Ok((workspace.differs_from(&id, &head)?, id, head));
        then(compare, move |project, (differs, id, head)| {
            let subject = Subject::Ticket(id.clone());
            ensure!(
                project.head_to_approve(&subject) == Some(head),
                "{id} has just moved on. `swarmdeck status` shows where it stands"
            );
            if differs {
                project.swarm.collect_again(&id);
                bail!(
                    "the worktree of {id} has changed since it was checked. The new work is being checked; approve it when it is ready"
                );
            }
            project.swarm.permit(&caller, &subject, &answer)?;
            project.decide(subject, answer, &caller)
        })
    }

    fn decide(&mut self, subject: Subject, mut answer: Answer, caller: &Caller) -> Result<Response> {
        let after = self.swarm.state().last_entry;
        let mut reach = Reach::Only(Target::Base);
        if let Answer::Done { commit: Some(commit) } = &mut answer {
            let (objects, commands) = (Objects::open(&self.root)?, &self.swarm.state().settings.commands);
            let base = &commands.base;
            let sha = objects.resolve(commit)?;
            let holds = |target| {
                objects.reference(&commands.reference(target)).map_or(Ok(false), |tip| objects.contains(&tip, &sha))
            };
            if !holds(Target::Base)? {
                ensure!(
                    holds(Target::Integration)?,
                    "{commit} is in neither {base} nor {INTEGRATION}, so later tickets would lack it. Merge it first"
                );
                reach = Reach::Only(Target::Integration);
            }
            *commit = sha.0;
        }
        let renews = subject.ticket().filter(|_| answer == Answer::Retry && caller.may(Power::Own));
        self.swarm.answer(&subject, answer, reach)?;
        renews.into_iter().for_each(|id| self.swarm.renew_budget(id));
        Ok(Response::When(Awaited::Settled { subject, after }))
    }

    pub(super) fn files(&self, ticket: &str) -> Result<TicketFiles> {
        let id = self.swarm.find(ticket)?;
        let record = &self.swarm.records()[&id];
        let runs = record.past.iter().map(|run| (*run, PaneKey::of_run(&self.key, run.id))).collect();
        let (ticket, setbacks, guidance) =
            (Ticket::clone(&record.ticket), record.setbacks.clone(), record.guidance.clone());
        Ok(TicketFiles { file: self.tickets.file(&id), ticket, setbacks, guidance, runs })
    }

    pub(super) fn diff(&self, subject: Option<&str>) -> Result<Response> {
        let workspace = self.workspace();
        let Subject::Ticket(id) = self.swarm.subject(subject)? else {
            return later(move || workspace.diff_of_phase());
        };
        let record = &self.swarm.records()[&id];
        if let (None, Some(change)) = (&record.checkout, record.dossier.change.clone()) {
            return later(move || workspace.diff_of(&change));
        }
        ensure!(record.checkout.is_some(), "{id} has no worktree, so there is no work in flight to show");
        let target = record.target;
        later(move || workspace.diff_of_ticket(&id, target))
    }
}
