//! A ticket's way from its checkout to a head that can land.

use super::{Swarm, failures::INTERRUPTED, with_output};
use crate::model::{text::headline, *};

impl Swarm {
    /// Moves a ticket that was admitted, or whose agent is still open, into its checkout.
    pub(super) fn prepare(&mut self, id: &TicketId) {
        let (target, carry) = (self.target_of(&self.records[id]), self.carry(&self.records[id]));
        let undone = self.records[id].reverts.as_ref().filter(|_| self.records[id].attempts == 0);
        let undo = undone.and_then(|undone| self.records[undone].dossier.landed.clone());
        let record = self.edit(id);
        let brief = match &record.stage {
            Stage::Waiting(brief) => brief.clone(),
            _ => Brief::First,
        };
        if brief.is_new_attempt() {
            (record.pinned, record.target, record.spent.fix_rounds) = (None, target, 0);
            (record.conversation, record.dossier.summary) = Default::default();
        }
        (record.stage, record.keeps_paths, record.announced) = (Stage::Preparing(brief), true, false);
        let node = record.seat().map(|seat| seat.node.clone());
        if std::mem::replace(&mut record.node, node) != record.node {
            record.conversation.iter_mut().for_each(|conversation| conversation.unresumable = true);
        }
        let action = Action::Prepare {
            ticket: record.terms().clone(),
            agent: record.agent.clone(),
            branch: record.branch.clone(),
            target: record.target,
            carry,
            undo,
        };
        self.begin_for(id, action);
    }

    pub(super) fn ticket_effect_finished(&mut self, id: &TicketId, action: Action, outcome: Outcome) {
        match (action, outcome) {
            (Action::Book { .. }, outcome) => self.booked(id, outcome),
            (Action::Vacate(berth), Outcome::Vacated(parting)) => self.vacated(id, berth, parting),
            (action, Outcome::Prepared { path, branch, conflicts }) => {
                let (record, is_clean) = (self.edit(id), conflicts.is_empty());
                (record.checkout, record.branch) = (Some(Checkout { path: path.clone(), conflicts }), Some(branch));
                match action {
                    Action::Restore { .. } => self.log(Some(id), EntryKind::Saved, format!("restored into {path}")),
                    // A landing that comes out cleanly needs no agent.
                    Action::Prepare { undo: Some(_), .. } if is_clean => {
                        record.attempts = 1;
                        self.collect(id);
                    }
                    _ => self.prepared(id),
                }
            }
            (Action::Check { command, .. }, Outcome::Exited { exit, tail }) => self.set_up(id, &command, exit, &tail),
            (Action::Work(assignment), Outcome::Exited { exit, tail }) => {
                self.agent_exited(id, *assignment, exit, &tail)
            }
            (Action::Work(assignment), Outcome::Error(why)) => self.launch_failed(id, *assignment, why),
            (Action::Probe(_), Outcome::Vitals(vitals)) => self.probed(id, vitals),
            (Action::Probe(_), _) => self.probed(id, Vitals::default()),
            (Action::Send { .. }, _) => {}
            (_, Outcome::Collected(change)) => self.enqueue_ticket(id, *change),
            (_, Outcome::NoChange) => {
                self.spend_attempt(id, "The agent claimed to be finished but changed nothing.".into())
            }
            (_, Outcome::Red(evidence)) => self.red(id, evidence),
            (_, Outcome::Released { saved, removal }) => self.released(id, saved, removal),
            (Action::Prepare { .. } | Action::Check { .. } | Action::Collect { .. }, Outcome::Error(why)) => {
                self.hold_for_human(id, why);
            }
            (_, Outcome::Error(why)) => self.log(Some(id), EntryKind::Alert, why),
            _ => {}
        }
    }

    fn prepared(&mut self, id: &TicketId) {
        let record = &self.records[id];
        let Stage::Preparing(brief) = record.stage.clone() else { return };
        match self.commands().setup.clone() {
            Some(command) => {
                let attempt = record.attempts + u32::from(brief.is_new_attempt());
                let subject = Subject::Ticket(id.clone());
                let run = self.begin_for(id, Action::Check { role: Role::Setup, command, subject, attempt });
                let record = self.edit(id);
                record.past.push(PastRun { id: run, role: Role::Setup, attempt });
                record.stage = Stage::SettingUp(brief);
            }
            None => self.brief_agent(id, brief),
        }
    }

    fn set_up(&mut self, id: &TicketId, command: &str, exit: Exit, tail: &str) {
        let record = self.edit(id);
        let Stage::SettingUp(brief) = record.stage.clone() else { return };
        match exit {
            Exit::Code(0) => self.brief_agent(id, brief),
            Exit::Lost => self.restart_lost(id, brief),
            // It worked before the agent's changes, so the agent is the one to mend it.
            _ if self.records[id].attempts > 0 => self.brief_agent(id, brief),
            _ => self.hold_for_human(id, with_output(format!("setup (`{command}`) {exit}"), tail)),
        }
    }

    /// Gives the brief to the open conversation, or to a new run.
    fn brief_agent(&mut self, id: &TicketId, brief: Brief) {
        let (now, due, ticket) = (self.now, self.first_look(), self.as_assigned(&self.records[id]));
        let record = self.edit(id);
        let conflicts = record.checkout.as_ref().map_or_default(|checkout| checkout.conflicts.clone());
        if let (Some(_), Some(evidence)) = (&record.run, record.evidence.clone()) {
            return self.tell(id, Message::Fix { evidence, conflicts });
        }
        record.attempts += u32::from(brief.is_new_attempt());
        let (attempt, evidence) = (record.attempts, record.evidence.clone());
        let same_agent = |conversation: &&Conversation| {
            !conversation.unresumable && record.agent.as_ref().is_none_or(|agent| *agent == conversation.agent)
        };
        let (agent, resume) = (
            record.agent.clone(),
            record.conversation.as_ref().filter(same_agent).map(|conversation| conversation.id.clone()),
        );
        let notes =
            record.notes.iter().filter(|note| !note.heard || resume.is_none()).map(|note| note.text.clone()).collect();
        let text = match &brief {
            Brief::First | Brief::Retry(_) => format!("attempt {attempt}: {}", record.terms().label()),
            Brief::Fix => "run again with the evidence".to_owned(),
            Brief::Resume(_) => format!("attempt {attempt} resumes"),
        };
        let design = record.guidance.design.clone();
        let assignment = Assignment { ticket, design, agent, resume, attempt, brief, evidence, conflicts, notes };
        let run = self.begin_for(id, Action::Work(Box::new(assignment)));
        let record = self.edit(id);
        record.stage = Stage::Working;
        record.notes.iter_mut().for_each(|note| note.carrier = Some(run));
        record.started.get_or_insert(now);
        record.past.push(PastRun { id: run, role: Role::Work, attempt });
        record.run = Some(Run {
            id: run,
            agent: None,
            activity: Activity::Working,
            engaged: false,
            nudged: false,
            prodded: false,
            opened: now,
            due,
            since: now,
            cpu: Default::default(),
            seen: 0,
        });
        self.log(Some(id), EntryKind::Started, text);
    }

    fn launch_failed(&mut self, id: &TicketId, assignment: Assignment, why: String) {
        let record = self.edit(id);
        record.attempts -= u32::from(assignment.brief.is_new_attempt());
        record.run = None;
        record.stage = Stage::Preparing(assignment.brief);
        self.hold_for_human(id, why);
    }

    fn agent_exited(&mut self, id: &TicketId, assignment: Assignment, exit: Exit, tail: &str) {
        self.cancel(&Place::Ticket(id.clone()), |action| matches!(action, Action::Probe(_)));
        let Some(run) = self.edit(id).run.take() else { return };
        self.learn_peak(run.id, exit == Exit::Code(0));
        if exit == Exit::Lost && !self.records[id].stage.is_at_work() {
            self.vacate(id);
        }
        let record = self.edit(id);
        // After a claim the work speaks for itself, and a later red gate starts a new run.
        if !matches!(record.stage, Stage::Working | Stage::Asking(_)) {
            return;
        }
        let interactive = run.agent.is_some_and(|agent| agent.interactive);
        let again = Brief::Resume(INTERRUPTED.into());
        match exit {
            Exit::Lost if matches!(record.stage, Stage::Asking(_)) => {}
            Exit::Lost => self.restart_lost(id, again),
            _ if interactive && !run.engaged && assignment.resume.is_some() => {
                record.conversation.iter_mut().for_each(|conversation| conversation.unresumable = true);
                self.restart_for_free(id, again, "its conversation could not be resumed");
            }
            Exit::Code(0) if !interactive && record.notes.iter().all(|note| note.heard) => self.claim(id),
            Exit::Code(0) if !interactive => {
                record.stage = Stage::Waiting(Brief::Resume("A message came as the last run ended.".into()))
            }
            Exit::Code(0) => self.spend_attempt(id, with_output("The agent exited without a claim".into(), tail)),
            _ => self.spend_attempt(id, with_output(format!("The agent {exit}"), tail)),
        }
    }

    pub(super) fn claim(&mut self, id: &TicketId) {
        let (now, record) = (self.now, self.edit(id));
        (record.evidence, record.spent.free_restarts, record.claimed) = (None, 0, Some(now));
        let run = record.run.as_ref().map(|run| run.id);
        self.collect(id);
        run.into_iter().for_each(|run| self.learn_peak(run, true));
        self.log(Some(id), EntryKind::Claimed, "the agent says it is finished");
    }

    pub(super) fn collect(&mut self, id: &TicketId) {
        let carry = self.carry(&self.records[id]);
        let record = self.edit(id);
        record.stage = Stage::Collecting;
        let (ticket, target) = (record.terms().clone(), record.target);
        let branch = record.branch.clone().unwrap_or_else(|| ticket.branch());
        self.begin_for(id, Action::Collect { ticket, branch, target, carry });
    }

    /// Ends all that runs for a ticket, and saves its checkout before anything else can happen to it.
    pub(super) fn wind_down(&mut self, id: &TicketId, stage: Stage, clearing: Clearing) {
        self.withdraw(&Subject::Ticket(id.clone()));
        self.cancel(&Place::Ticket(id.clone()), |action| {
            !matches!(action, Action::End(_) | Action::Release { .. } | Action::Vacate(_))
        });
        let record = self.edit(id);
        let may_have_checkout = record.checkout.is_some() || matches!(record.stage, Stage::Preparing(_));
        record.keeps_paths &= stage.is_in_flight();
        (record.run, record.stage) = (None, stage);
        if may_have_checkout {
            self.begin_for(id, Action::Release { ticket: id.clone(), clearing });
        }
    }

    fn released(&mut self, id: &TicketId, saved: Option<String>, removal: Removal) {
        let landed = matches!(self.records[id].stage, Stage::Done(Landed { sha: Some(_), .. }));
        if let Some(reference) = saved.filter(|_| !landed || removal != Removal::Removed) {
            self.log(Some(id), EntryKind::Saved, format!("work saved as {reference}"));
        }
        match removal {
            Removal::NotAsked => {}
            Removal::Removed => self.edit(id).checkout = None,
            Removal::RemovedWithMore => {
                self.edit(id).checkout = None;
                self.log(
                    Some(id),
                    EntryKind::Alert,
                    format!("its worktree held more than what landed. `swarmdeck restore {id}` brings that back"),
                );
            }
            Removal::Kept(why) => self.log(Some(id), EntryKind::Alert, format!("its worktree is kept: {why}")),
        }
    }
}

/// The first line of a cause, for the one-line record.
pub(super) fn gist(cause: &str) -> String {
    let line = cause.lines().next().unwrap_or_else(|| headline(cause));
    line.trim_end_matches(" Its output ended with:").to_owned()
}
