//! Carries out effects, each on a thread of its own and in order within its checkout.

use std::sync::Arc;

use color_eyre::Result;
use serde_json::json;
use tokio::sync::OwnedMutexGuard;

use super::{Mail, Mailbox, Project};
use crate::{
    assets,
    github::GitHub,
    model::*,
    project::TicketFolder,
    workspace::{Workspace, cluster::Away},
};

/// All that an effect needs, as it stood when the effect began.
pub struct Job {
    pub id: EffectId,
    pub place: Place,
    pub workspace: Workspace,
    pub limits: Limits,
    pub machine: MachineSettings,
    /// For a check: the agents whose code it runs.
    pub authors: Vec<Option<String>>,
    /// For an agent: where the next ticket will start from, if any is still to start.
    pub next: Option<Target>,
    /// The variables that only the orchestrator gets.
    pub reserved: Arc<crate::system::Environment>,
    pub github: Result<Arc<GitHub>, Outage>,
    /// The checkout is this effect's until it lets go.
    pub turn: Option<OwnedMutexGuard<()>>,
    mailbox: Mailbox,
}

pub fn start(project: &mut Project, id: EffectId, machine: &MachineSettings, mailbox: &Mailbox) {
    let Some(Effect { place, action }) = project.swarm.pending().get(&id).cloned() else { return };
    project.lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
    let lane = project.lanes.entry(place.clone()).or_default().clone();
    let records = project.swarm.records();
    let authors = match &action {
        Action::Check { subject: Subject::Ticket(id), .. } => {
            records.get(id).map(|record| record.agent.clone().or(record.ticket.agent.clone())).into_iter().collect()
        }
        Action::Check { .. } => records
            .values()
            .filter(|record| record.attempts > 0)
            .map(|record| record.agent.clone())
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect(),
        _ => Vec::new(),
    };
    let away = place.ticket().and_then(|id| {
        let record = records.get(id)?;
        Some(Away {
            ticket: id.clone(),
            branch: record.branch.clone().unwrap_or_default(),
            seat: record.seat()?.clone(),
        })
    });
    let next = matches!(action, Action::Work(_)).then(|| project.swarm.next_target()).flatten();
    let mut job = Job {
        next,
        github: project.github(machine, place == Place::GitHub),
        id,
        place,
        workspace: Workspace { away, history_lines: machine.history_lines, ..project.workspace() },
        reserved: project.reserved.clone(),
        limits: project.swarm.state().settings.limits.clone(),
        machine: machine.clone(),
        authors,
        turn: None,
        mailbox: mailbox.clone(),
    };
    let (mailbox, project) = (mailbox.clone(), project.key.clone());
    // Tasks are first polled in the order of their spawning, and the lock is fair.
    tokio::spawn(async move {
        job.turn = Some(lane.lock_owned().await);
        let outcome = match tokio::task::spawn_blocking(move || job.carry_out(action)).await {
            Ok(Ok(outcome)) => outcome,
            Ok(Err(error)) => Outcome::Error(format!("{error:#}")),
            Err(panic) => Outcome::Error(format!("swarmdeck failed: {panic}")),
        };
        let _ = mailbox.send(Mail::Event { project, event: Event::Finished(id, outcome) });
    });
}

impl Job {
    pub fn report(&self, event: Event) {
        let _ = self.mailbox.send(Mail::Event { project: self.workspace.project_key.clone(), event });
    }

    fn carry_out(mut self, action: Action) -> Result<Outcome> {
        let workspace = &self.workspace;
        let changes_files = matches!(
            action,
            Action::Prepare { .. } | Action::Collect { .. } | Action::Release { .. } | Action::Restore { .. }
        );
        let _still = self.place.ticket().filter(|_| changes_files).and_then(|id| workspace.hold_still(id));
        match action {
            Action::Book { memory, near } => self.book(memory, near.as_ref()),
            Action::Vacate(berth) => self.vacate(&berth),
            Action::Prepare { ticket, agent, branch, target, carry, undo } => {
                // A missing agent is found out before anything is made.
                self.agent(agent.as_ref().or(ticket.agent.as_ref()))?;
                workspace.prepare(&ticket, branch.as_deref(), target, carry, undo)
            }
            Action::Work(assignment) => self.work(&assignment),
            Action::Check { role, command, subject, attempt } => self.check(role, &command, &subject, attempt),
            Action::Send { run, message, now } => self.send(run, &message, now),
            Action::Probe(run) => Ok(Outcome::Vitals(workspace.pane(run).vitals()?)),
            Action::End(run) => {
                workspace.pane(run).end();
                Ok(Outcome::Done)
            }
            Action::Collect { ticket, branch, target, carry } => self.collect(&ticket, &branch, target, carry),
            Action::Review(examination) => self.review(&examination),
            Action::Errand(commission) => self.errand(&commission),
            Action::Discard => {
                workspace.discard(&self.place);
                Ok(Outcome::Done)
            }
            Action::Release { ticket, clearing } => workspace.release(&ticket, &clearing),
            Action::Restore { ticket, branch } => workspace.restore(&ticket, branch.as_deref()),
            Action::Merge { heads, target, known, check_out } => {
                let with_message = |(subject, head): (Subject, Sha)| {
                    let source =
                        if subject == Subject::Sync { workspace.commands.base.clone() } else { subject.to_string() };
                    let values = json!({"source": source, "branch": workspace.commands.branch(target)});
                    Ok((head, assets::render(&workspace.home, "merge.md", &values)?))
                };
                workspace.merge(
                    &heads.into_iter().map(with_message).collect::<Result<Vec<_>>>()?,
                    target,
                    known,
                    check_out,
                )
            }
            Action::Move { target, candidate } => workspace.land(target, &candidate),
            Action::File(filing) => self.file(filing),
            Action::Scan(tickets) => {
                Ok(workspace.collisions(&tickets, self.limits.radar_every)?.map_or(Outcome::Done, Outcome::Collisions))
            }
            Action::Publish(_)
            | Action::Watch(_)
            | Action::Rerun { .. }
            | Action::MergePull { .. }
            | Action::CloseIssue { .. } => self.on_github(action),
        }
    }

    fn file(&self, filing: Filing) -> Result<Outcome> {
        let Filing { id, phase, cause, evidence, kind, merge } = filing;
        let word = if let FilingCause::Revert(..) = cause { json!("revert") } else { json!(cause) };
        let values = json!({"cause": word, "phase": phase, "evidence": evidence, "base": self.workspace.commands.base});
        let prompt = assets::render(&self.workspace.home, "repair.md", &values)?;
        let ticket = Ticket {
            phase,
            priority: 100,
            kind: Some(kind),
            powers: Powers { merge, verify: None },
            ..Ticket::new(id, prompt)
        };
        let folder = TicketFolder::new(&self.workspace.root);
        if !folder.file(&ticket.id).exists() {
            folder.write(&ticket)?;
        }
        Ok(Outcome::Done)
    }
}
