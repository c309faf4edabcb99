//! The merge queue. One landing at a time is merged onto its target's tip, checked there, and moved in.

use std::time::Duration;

use super::{Swarm, lifecycle::gist, with_output};
use crate::model::{text::list, *};

const RETRY_REFUSED: Duration = Duration::from_secs(3);
const CHECKS_KEPT: usize = 20;

/// Or on a repair ticket, which is just as far out of its own hands.
pub(super) fn waits_on_human(landing: &Landing) -> bool {
    matches!(landing.step, Step::AwaitingApproval | Step::AwaitingTip)
        || (landing.refusal.is_some() && !matches!(landing.step, Step::Checking(_)))
}

impl Swarm {
    pub fn landing(&self, subject: &Subject) -> Option<&Landing> {
        self.state.landings.iter().find(|landing| landing.subject == *subject)
    }

    pub(super) fn landing_of(&self, id: &TicketId) -> Option<&Landing> {
        self.state.landings.iter().find(|landing| landing.subject.ticket() == Some(id))
    }

    pub(super) fn active(&self) -> Option<usize> {
        self.state.landings.iter().position(|landing| landing.step.is_active())
    }

    pub(super) fn enqueue_ticket(&mut self, id: &TicketId, head: Sha) {
        let parks_at = self.now + self.limits().park_after;
        self.state.streak = Default::default();
        let record = self.edit(id);
        record.stage = Stage::Landing;
        record.run.iter_mut().for_each(|run| run.due = parks_at);
        let target = record.target;
        let subject = Subject::Ticket(id.clone());
        self.enqueue(subject, head, target);
    }

    pub(super) fn enqueue(&mut self, subject: Subject, head: Sha, target: Target) {
        let approval = self.approval_for(&subject, target);
        // The base goes into the integration branch before anything else is checked against that.
        let place = if matches!(subject, Subject::Sync | Subject::Tip) { 0 } else { self.state.landings.len() };
        let landing = Landing {
            subject,
            head,
            target,
            step: Step::Queued,
            approval,
            candidate: None,
            gates: Vec::new(),
            refusal: None,
            excuse: None,
        };
        self.state.landings.insert(place, landing);
    }

    fn approval_for(&self, subject: &Subject, target: Target) -> Verdict {
        let automatic = match subject {
            Subject::Ticket(id) => {
                let ticket = self.records[id].terms();
                match self.commands().merge_of(ticket) {
                    MergeMode::Phase => target == Target::Integration,
                    MergeMode::Ticket => false,
                    MergeMode::Auto => self.commands().checks_of(ticket).next().is_some(),
                }
            }
            Subject::Phase(_) => false,
            Subject::Sync | Subject::Tip => true,
        };
        if automatic { Verdict::Passed } else { Verdict::NeedsHuman }
    }

    fn gates_for(&self, subject: &Subject) -> Vec<Gate> {
        let commands = self.commands();
        let checks: Vec<_> = match subject {
            Subject::Ticket(id) => commands.checks_of(self.records[id].terms()).collect(),
            Subject::Phase(_) | Subject::Tip => commands.verify.iter().collect(),
            Subject::Sync => Vec::new(),
        };
        let gate = |role, command: &String| Gate { role, command: command.clone(), verdict: Verdict::Pending };
        let setup = commands.setup.iter().filter(|_| !checks.is_empty()).map(|command| gate(Role::Setup, command));
        setup.chain(checks.iter().map(|command| gate(Role::Verify, command))).collect()
    }

    /// Takes a landing out of the queue, and stops what runs for it.
    pub(super) fn withdraw(&mut self, subject: &Subject) -> Option<Landing> {
        let index = self.state.landings.iter().position(|landing| landing.subject == *subject)?;
        let landing = self.state.landings.remove(index);
        if landing.step.is_active() {
            self.cancel(&Place::Candidate, |action| !matches!(action, Action::End(_) | Action::File(_)));
            self.state.checks.retain(|check| check.ended.is_some());
        }
        Some(landing)
    }

    /// After the commands changed, what passed under the old ones must pass the new ones.
    pub(super) fn recheck_landings(&mut self) {
        let stale = self.state.landings.iter().filter(|landing| landing.step != Step::Moving);
        for subject in stale.map(|landing| landing.subject.clone()).collect::<Vec<_>>() {
            if let Some(landing) = self.withdraw(&subject) {
                self.enqueue(subject, landing.head, landing.target);
            }
        }
    }

    /// Returns whether any chosen landing had been refused.
    pub(super) fn retry_refused(&mut self, chosen: impl Fn(&Subject) -> bool) -> bool {
        let mut found = false;
        for landing in self.state.landings.iter_mut().filter(|landing| chosen(&landing.subject)) {
            found |= landing.refusal.take().is_some();
            if matches!(landing.step, Step::Refused { .. }) {
                landing.step = Step::Queued;
            }
        }
        found
    }

    pub(super) fn advance_queue(&mut self) {
        for landing in &mut self.state.landings {
            if matches!(landing.step, Step::Refused { retry_at } if retry_at <= self.now) {
                landing.step = Step::Queued;
            }
        }
        let next = self.state.landings.iter().position(|landing| landing.step == Step::Queued);
        let Some(index) = next.filter(|_| self.active().is_none()) else { return };
        let check_out = !self.gates_for(&self.state.landings[index].subject).is_empty();
        let no_room = self.room.check_slots.is_some_and(|slots| self.checks_running() >= slots);
        if check_out && (no_room || !self.state.lost_variables.is_empty()) {
            return;
        }
        let landing = &mut self.state.landings[index];
        landing.step = Step::Merging;
        let passed = landing.gates.iter().all(|gate| gate.verdict == Verdict::Passed);
        let known = landing.candidate.clone().filter(|_| passed);
        let (subject, head, target) = (landing.subject.clone(), landing.head.clone(), landing.target);
        self.begin(Place::Candidate, Action::Merge { subject, head, target, known, check_out });
    }

    pub(super) fn queue_effect_finished(&mut self, action: Action, outcome: Outcome) {
        match (action, outcome, self.active()) {
            (Action::File(filing), outcome, _) => self.filed(filing, outcome),
            (Action::End(_), ..) | (_, _, None) => {}
            (Action::Merge { known, .. }, Outcome::Merged(candidate), Some(index)) => {
                self.merged(index, known, candidate)
            }
            (_, Outcome::Conflict(files), Some(index)) => {
                let branch = self.commands().branch(self.state.landings[index].target);
                self.landing_red(index, format!("The work conflicts with {branch} in {}.", list(&files)));
            }
            (_, Outcome::Exited { exit, tail }, Some(index)) => self.checked(index, exit, &tail),
            (_, Outcome::TipMoved, Some(index)) => self.state.landings[index].step = Step::Queued,
            (_, Outcome::Error(why), Some(index)) => self.refused(index, why),
            (Action::Move { candidate, .. }, _, Some(index)) => self.landed(index, candidate),
            _ => {}
        }
    }

    fn merged(&mut self, index: usize, known: Option<Candidate>, candidate: Candidate) {
        if known.as_ref() != Some(&candidate) {
            let subject = &self.state.landings[index].subject;
            let mut gates = self.gates_for(subject);
            // A phase whose head was its last ticket's candidate has passed already.
            if subject.ticket().is_none() && self.state.green.as_ref() == Some(&candidate.sha) {
                gates.iter_mut().for_each(|gate| gate.verdict = Verdict::Passed);
            }
            let landing = &mut self.state.landings[index];
            (landing.candidate, landing.gates) = (Some(candidate), gates);
        }
        self.next_gate(index);
    }

    fn next_gate(&mut self, index: usize) {
        let landing = self.state.landings[index].clone();
        let Some(candidate) = landing.candidate else { return };
        let step = if let Some(gate) = landing.gates.iter().find(|gate| gate.verdict != Verdict::Passed) {
            Step::Checking(self.run_gate(landing.subject, gate.clone()))
        } else if landing.subject == Subject::Tip {
            self.state.landings.remove(index);
            return self.state.green = Some(candidate.sha);
        } else if landing.approval == Verdict::Passed {
            self.begin(Place::Candidate, Action::Move { target: landing.target, candidate });
            Step::Moving
        } else {
            self.state.landings[index].refusal = None;
            let text = format!("{} is ready for approval at {}", landing.subject, landing.head.short());
            self.log(landing.subject.ticket(), EntryKind::Alert, text);
            Step::AwaitingApproval
        };
        self.state.landings[index].step = step;
    }

    fn run_gate(&mut self, subject: Subject, gate: Gate) -> RunId {
        let attempt = subject.ticket().map_or(1, |id| self.records[id].attempts);
        let action =
            Action::Check { role: gate.role, command: gate.command.clone(), subject: subject.clone(), attempt };
        let run = self.begin(Place::Candidate, action);
        if let Some(id) = subject.ticket() {
            self.edit(id).past.push(PastRun { id: run, role: gate.role, attempt });
        }
        self.state.checks.push_front(Check { subject, run, gate, started: self.now, ended: None });
        self.state.checks.truncate(CHECKS_KEPT);
        run
    }

    fn checked(&mut self, index: usize, exit: Exit, tail: &str) {
        let landing = &mut self.state.landings[index];
        let Some(gate) = landing.gates.iter_mut().find(|gate| gate.verdict != Verdict::Passed) else { return };
        if exit == Exit::Lost {
            return self.refused(index, "the check lost its pane".into());
        }
        let evidence = with_output(format!("{} (`{}`) {exit}", gate.role, gate.command), tail);
        gate.verdict = if exit == Exit::Code(0) { Verdict::Passed } else { Verdict::Failed(gist(&evidence)) };
        let (gate, subject) = (gate.clone(), landing.subject.clone());
        if let Some(check) = self.state.checks.front_mut() {
            (check.gate, check.ended) = (gate.clone(), Some(self.now));
        }
        if gate.verdict != Verdict::Passed {
            return self.landing_red(index, evidence);
        }
        if gate.role == Role::Verify {
            self.log(subject.ticket(), EntryKind::Checked, format!("`{}` passed for {subject}", gate.command));
        }
        self.next_gate(index);
    }

    fn landing_red(&mut self, index: usize, evidence: String) {
        if self.may_blame_tip(index, &evidence) {
            return;
        }
        let landing = self.state.landings.remove(index);
        match landing.subject {
            Subject::Tip => self.tip_is_red(landing, evidence),
            Subject::Ticket(id) => self.red(&id, evidence),
            Subject::Phase(_) if landing.gates.iter().any(|gate| matches!(gate.verdict, Verdict::Failed(_))) => {
                self.file_repair(FilingCause::RedPhase, evidence);
            }
            Subject::Phase(_) | Subject::Sync => {
                self.state.behind = true;
                self.file_repair(FilingCause::Conflict, evidence);
            }
        }
    }

    fn refused(&mut self, index: usize, why: String) {
        self.state.checks.retain(|check| check.ended.is_some());
        let landing = &mut self.state.landings[index];
        landing.step = Step::Refused { retry_at: self.now + RETRY_REFUSED };
        if landing.refusal.replace(why.clone()).is_none() {
            let subject = landing.subject.clone();
            self.log(subject.ticket(), EntryKind::Alert, format!("{subject} waits to land: {why}"));
        }
    }

    fn landed(&mut self, index: usize, candidate: Candidate) {
        let Landing { subject, head, target, gates, .. } = self.state.landings.remove(index);
        let sha = Some(candidate.sha.clone());
        let unchecked = gates.is_empty();
        match target {
            Target::Base => self.tips.base = sha.clone(),
            Target::Integration => (self.tips.integration, self.state.synced.integration) = (sha.clone(), sha.clone()),
        }
        if !unchecked {
            self.state.green = sha.clone();
        }
        let label = if unchecked { ", unchecked" } else { "" };
        let text =
            format!("{subject} landed on {} as {}{label}", self.commands().branch(target), candidate.sha.short());
        match &subject {
            Subject::Ticket(id) => {
                self.log(Some(id), EntryKind::Landed, text);
                let clearing = match self.records[id].branch.clone() {
                    Some(branch) => Clearing::CheckoutAndBranch { branch, target },
                    None => Clearing::Checkout,
                };
                self.wind_down(id, Stage::Done(Landed { sha, reach: Reach::Only(target), unchecked }), clearing);
                let record = self.edit(id);
                (record.branch, record.notes) = Default::default();
                if !record.ticket.is_repair() && !record.ticket.resolves_conflict() {
                    self.state.repairs = 0;
                }
            }
            Subject::Phase(phase) => {
                self.log(None, EntryKind::Landed, text);
                self.spread(Target::Integration);
                self.pass_phase(*phase);
            }
            Subject::Tip => {}
            Subject::Sync => {
                if self.tips.base.as_ref() == Some(&head) {
                    self.spread(Target::Base);
                }
                (self.state.synced.base, self.state.behind) = (Some(head), false);
            }
        }
    }

    /// One branch has been merged into the other, which now holds its tickets too.
    pub(super) fn spread(&mut self, from: Target) {
        for (id, record) in &mut self.records {
            if let Stage::Done(landed) = &mut record.stage
                && landed.reach == Reach::Only(from)
            {
                landed.reach = Reach::Both;
                self.changes.records.insert(id.clone());
            }
        }
    }
}
