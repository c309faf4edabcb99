//! The batch that has the candidate's checkout: merged onto the tip, checked there, and moved in with one ref update.

use super::{Swarm, lifecycle::gist, with_output};
use crate::model::{text::list, *};

const CHECKS_KEPT: usize = 20;

impl Swarm {
    fn batch(&self) -> impl Iterator<Item = &Landing> {
        self.state.landings.iter().filter(|landing| landing.step.is_active())
    }

    fn batch_mut(&mut self) -> impl Iterator<Item = &mut Landing> {
        self.state.landings.iter_mut().filter(|landing| landing.step.is_active())
    }

    fn batch_subjects(&self) -> Vec<Subject> {
        self.batch().map(|landing| landing.subject.clone()).collect()
    }

    pub(super) fn set_batch(&mut self, step: Step) {
        self.batch_mut().for_each(|landing| landing.step = step);
    }

    pub(super) fn batch_effect_finished(&mut self, action: Action, outcome: Outcome) {
        match (action, outcome, self.active()) {
            (Action::File(filing), outcome, _) => self.filed(filing, outcome),
            (Action::End(_), ..) | (_, _, None) => {}
            (Action::Merge { heads, .. }, Outcome::Merged(candidate), _) => self.merged(heads, candidate),
            (_, Outcome::Conflict(files), Some(first)) => {
                self.batch_mut().skip(1).for_each(|landing| landing.step = Step::Queued);
                let branch = self.commands().branch(self.state.landings[first].target);
                self.landing_red(first, format!("The work conflicts with {branch} in {}.", list(&files)));
            }
            (Action::Check { role, command, subject, .. }, Outcome::Exited { exit, tail }, Some(first)) => {
                self.checked(first, (role, &command, &subject), exit, &tail)
            }
            (_, Outcome::TipMoved, _) => self.set_batch(Step::Queued),
            (_, Outcome::Error(why), Some(first)) => self.batch_refused(first, why),
            (Action::Move { candidate, .. }, ..) => {
                self.batch_subjects().iter().for_each(|subject| self.landed(subject, candidate.sha.clone()))
            }
            _ => {}
        }
    }

    fn merged(&mut self, heads: Vec<(Subject, Sha)>, candidate: Candidate) {
        let left_out = |landing: &Landing| {
            heads.iter().any(|(subject, head)| *subject == landing.subject && !candidate.heads.contains(head))
        };
        self.batch_mut().filter(|landing| left_out(landing)).for_each(|landing| landing.step = Step::Queued);
        let is_same = |landing: &Landing| landing.candidate.as_ref().is_some_and(|old| old.sha == candidate.sha);
        let passed = self.batch().all(|landing| is_same(landing) && landing.next_check().is_none());
        // A phase whose head was its last ticket's candidate has passed already.
        let green = self.state.green.as_ref() == Some(&candidate.sha);
        for landing in self.batch_mut() {
            let known = green && matches!(landing.subject, Subject::Phase(_) | Subject::Tip);
            for gate in landing.gates.iter_mut().filter(|_| !passed) {
                if gate.kind.role().is_some() || gate.kind == GateKind::Ci {
                    let verdict = if known && gate.kind != GateKind::Ci { Verdict::Passed } else { Verdict::Pending };
                    *gate = gate.clone().with(verdict, "");
                }
            }
            (landing.candidate, landing.excuse) = (Some(candidate.clone()), None);
        }
        self.next_check();
    }

    /// The project's own commands run once for the whole batch.
    fn is_shared(&self, gate: &Gate) -> bool {
        gate.kind != GateKind::Verify || self.commands().verify.as_ref() == Some(&gate.name)
    }

    fn next_check(&mut self) {
        let subjects = self.batch_subjects();
        let next = self.batch().find_map(|landing| Some((landing.subject.clone(), landing.next_check()?.clone())));
        let Some((owner, gate)) = next else { return self.checks_passed() };
        let (checked, subject) = match self.is_shared(&gate) && subjects.len() > 1 {
            true => (subjects, Subject::Batch),
            false => (vec![owner.clone()], owner),
        };
        let (role, attempt) =
            (gate.kind.role().unwrap_or(Role::Verify), subject.ticket().map_or(1, |id| self.records[id].attempts));
        let action = Action::Check { role, command: gate.name.clone(), subject: subject.clone(), attempt };
        let run = self.begin(Place::Candidate, action);
        for id in checked.iter().filter_map(Subject::ticket) {
            let record = self.edit(id);
            record.past.push(PastRun { id: run, role, attempt: record.attempts });
        }
        self.state.checks.push_front(Check { subject, run, gate, started: self.now, ended: None });
        self.state.checks.truncate(CHECKS_KEPT);
        self.set_batch(Step::Checking(run));
    }

    fn checks_passed(&mut self) {
        let Some(first) = self.active() else { return };
        let Landing { subject, target, candidate: Some(candidate), .. } = self.state.landings[first].clone() else {
            return;
        };
        if matches!(subject, Subject::Tip | Subject::Finale) {
            self.state.landings.remove(first);
            return self.state.green = (subject == Subject::Tip).then_some(candidate.sha).or(self.state.green.take());
        }
        if candidate.tip.as_ref() == Some(&candidate.sha) {
            // The target has it all, and GitHub opens no pull request with nothing in it.
            self.batch_mut().for_each(|landing| landing.gates.retain(|gate| !gate.kind.is_on_github()));
        }
        if self.batch().all(|landing| landing.is_cleared() && !self.by_pull(landing)) {
            self.begin(Place::Candidate, Action::Move { target, candidate });
            return self.set_batch(Step::Moving);
        }
        for subject in self.batch_subjects() {
            self.place_of(&subject).into_iter().for_each(|index| self.route(index));
        }
    }

    fn checked(&mut self, first: usize, (role, command, subject): (Role, &str, &Subject), exit: Exit, tail: &str) {
        if exit == Exit::Lost && role != Role::OnDone {
            return self.batch_refused(first, "the check lost its pane".into());
        }
        let (evidence, passed) = (with_output(format!("{role} (`{command}`) {exit}"), tail), exit == Exit::Code(0));
        let judge = |gate: &mut Gate| match passed {
            true => gate.verdict = Verdict::Passed,
            false => (gate.verdict, gate.note) = (Verdict::Failed, exit.to_string()),
        };
        let now = self.now;
        if let Some(check) = self.state.checks.front_mut() {
            judge(&mut check.gate);
            check.ended = Some(now);
        }
        let mut checked = Vec::new();
        for landing in self.batch_mut().filter(|landing| *subject == Subject::Batch || landing.subject == *subject) {
            let is_it = |gate: &&mut Gate| gate.kind.role() == Some(role) && gate.name == command;
            landing.gates.iter_mut().filter(is_it).for_each(judge);
            checked.push(landing.subject.clone());
        }
        if !passed {
            return if self.split(&gist(&evidence)) {
            } else {
                self.landing_red(first, evidence)
            };
        }
        for subject in checked.iter().filter(|_| role != Role::Setup) {
            self.log(subject.ticket(), EntryKind::Checked, format!("`{command}` passed for {subject}"));
        }
        self.next_check();
    }

    /// Returns false for a batch of one. Any other goes back into the queue as two halves.
    fn split(&mut self, why: &str) -> bool {
        let subjects = self.batch_subjects();
        if subjects.len() < 2 {
            return false;
        }
        for landing in self.batch_mut() {
            landing.gates.iter_mut().filter(|gate| gate.verdict == Verdict::Failed).for_each(|gate| {
                (gate.verdict, gate.note) = (Verdict::Pending, "failed in a batch, which is being split".into())
            });
            (landing.step, landing.batch_limit) = (Step::Queued, Some(subjects.len().div_ceil(2)));
        }
        self.log(None, EntryKind::Checked, format!("the batch of {} is split: {why}", list(subjects)));
        true
    }

    fn batch_refused(&mut self, first: usize, why: String) {
        self.state.checks.retain(|check| check.ended.is_some());
        if !self.split(&gist(&why)) {
            self.refused(first, why);
        }
    }
}
