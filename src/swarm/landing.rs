//! One landing: which gates it has, where it goes once its checks have passed, and how it ends.

use super::Swarm;
use crate::model::*;

impl Swarm {
    pub(super) fn dossier(&self, subject: &Subject) -> &Dossier {
        subject.ticket().map_or(&self.state.dossier, |id| &self.records[id].dossier)
    }

    pub(super) fn edit_dossier(&mut self, subject: &Subject) -> &mut Dossier {
        match subject {
            Subject::Ticket(id) => &mut self.edit(id).dossier,
            _ => &mut self.state.dossier,
        }
    }

    pub(super) fn by_pull(&self, landing: &Landing) -> bool {
        landing.gates_of(GateKind::Ci).next().is_some()
    }

    pub(super) fn gates_for(&self, subject: &Subject, target: Target) -> Vec<Gate> {
        let (commands, record) = (self.commands(), subject.ticket().map(|id| &self.records[id]));
        let verify = |command| Gate::pending(GateKind::Verify, command);
        let mut gates: Vec<_> = match (subject, record) {
            (_, Some(record)) => commands.checks_of(record.terms()).map(verify).collect(),
            (Subject::Finale, _) => commands.on_done.iter().map(|run| Gate::pending(GateKind::OnDone, run)).collect(),
            (Subject::Sync, _) => Vec::new(),
            _ => commands.verify.iter().map(verify).collect(),
        };
        let has_checks = !gates.is_empty();
        gates.extend(commands.setup.iter().filter(|_| has_checks).map(|run| Gate::pending(GateKind::Setup, run)));
        let is_work = matches!(subject, Subject::Ticket(_) | Subject::Phase(_));
        let by_pull = is_work && target == Target::Base && commands.forge.is_some();
        gates.extend(by_pull.then(|| Gate::pending(GateKind::Ci, "CI")));
        let alarms = record.and_then(|record| record.dossier.change.as_ref()).into_iter().flat_map(|it| &it.alarms);
        gates.extend(alarms.map(|alarm| Gate::pending(GateKind::Guard, "guard").with(Verdict::NeedsHuman, alarm)));
        gates.extend(commands.reviewers.iter().filter_map(|reviewer| match reviewer.critic {
            Critic::Agent { .. } => record.map(|_| Gate::pending(GateKind::Review, reviewer.name())),
            _ => by_pull.then(|| Gate::pending(GateKind::PullReview, reviewer.name())),
        }));
        let automatic = match record.map(|record| commands.merge_of(record.terms())) {
            Some(MergeMode::Phase) => target == Target::Integration,
            Some(MergeMode::Ticket) => false,
            Some(MergeMode::Auto) => has_checks || (by_pull && commands.has_ci()),
            None => !is_work,
        };
        gates.extend((!automatic).then(|| Gate::pending(GateKind::Approval, "you")));
        gates.sort_by_key(|gate| gate.kind);
        gates
    }

    /// Nothing is pushed that a guard or a local reviewer has doubts about, since a push runs the change's own workflows.
    pub(super) fn route(&mut self, index: usize) {
        let landing = &self.state.landings[index];
        let doubted =
            landing.gates.iter().any(|gate| matches!(gate.kind, GateKind::Guard | GateKind::Review) && !gate.is_open());
        if landing.gates_of(GateKind::Review).any(|gate| gate.verdict == Verdict::Pending) {
            self.state.landings[index].step = Step::Reviewing;
        } else if self.by_pull(landing) && !doubted {
            self.publish(index);
        } else if landing.is_cleared() {
            self.state.landings[index].step = Step::Queued;
        } else {
            self.ask_approval(index);
        }
    }

    pub(super) fn ask_approval(&mut self, index: usize) {
        let unpushed = self.by_pull(&self.state.landings[index]) && !self.is_published(&self.state.landings[index]);
        let landing = &mut self.state.landings[index];
        let doubt = landing.gates.iter().find(|gate| gate.verdict == Verdict::NeedsHuman).map(Gate::to_string);
        for gate in landing.gates.iter_mut().filter(|gate| gate.kind == GateKind::Approval && !gate.is_open()) {
            gate.verdict = if unpushed { Verdict::Pending } else { Verdict::NeedsHuman };
        }
        (landing.step, landing.refusal, landing.has_turn) = (Step::AwaitingApproval, None, false);
        let (subject, head) = (landing.subject.clone(), landing.head.short());
        let text = match doubt {
            Some(doubt) => format!("{subject} needs your look at {head}: {}", doubt.trim_start_matches(['◆', ' '])),
            None => format!("{subject} is ready for approval at {head}"),
        };
        self.log(subject.ticket(), EntryKind::Alert, text);
    }

    /// The human has answered for every gate that was put to them.
    pub(super) fn grant(&mut self, index: usize) {
        for gate in self.state.landings[index].gates.iter_mut().filter(|gate| gate.verdict == Verdict::NeedsHuman) {
            gate.verdict = if gate.kind == GateKind::Approval { Verdict::Passed } else { Verdict::Waived };
        }
        self.resume(index);
    }

    pub(super) fn resume(&mut self, index: usize) {
        let landing = &self.state.landings[index];
        let reviewed = landing.gates_of(GateKind::Review).all(Gate::is_open);
        self.state.landings[index].step =
            if self.is_published(landing) && reviewed { Step::Watching } else { Step::Queued };
        self.look_soon();
    }

    pub(super) fn landing_red(&mut self, index: usize, evidence: String) {
        if self.may_blame_tip(index, &evidence) {
            return;
        }
        let landing = self.state.landings.remove(index);
        match landing.subject {
            Subject::Tip => self.tip_is_red(landing.target, landing.candidate.map(|it| it.sha), evidence),
            Subject::Ticket(id) => {
                self.edit(&id).dossier.gates = landing.gates;
                self.red(&id, evidence);
            }
            Subject::Finale => self.finale_failed(evidence),
            Subject::Phase(_) if landing.gates.iter().any(|gate| gate.verdict == Verdict::Failed) => {
                let evidence = self.with_findings(&landing.subject, evidence);
                self.file_repair(FilingCause::RedPhase, evidence);
            }
            Subject::Phase(_) | Subject::Sync | Subject::Batch => {
                self.state.behind = true;
                self.file_repair(FilingCause::Conflict, evidence);
            }
        }
    }

    pub(super) fn landed(&mut self, subject: &Subject, sha: Sha) {
        let Some(index) = self.place_of(subject) else { return };
        let Landing { head, target, gates, candidate, step, .. } = self.state.landings.remove(index);
        let passed = |kind| gates.iter().any(|gate| gate.kind == kind && gate.verdict == Verdict::Passed);
        let unchecked = !(passed(GateKind::Verify) || (passed(GateKind::Ci) && self.commands().has_ci()));
        match target {
            // After a merge on GitHub, the tips were read from what was fetched, which may be newer still.
            Target::Base if step == Step::Moving => self.tips.base = Some(sha.clone()),
            Target::Base => {}
            Target::Integration => {
                (self.tips.integration, self.state.synced.integration) = (Some(sha.clone()), Some(sha.clone()))
            }
        }
        if passed(GateKind::Verify) && candidate.as_ref().is_some_and(|candidate| candidate.sha == sha) {
            self.state.green = Some(sha.clone());
        }
        let reviews = gates.iter().filter(|gate| matches!(gate.kind, GateKind::Review | GateKind::PullReview));
        let reviewed_by = reviews.filter(|gate| gate.verdict == Verdict::Passed).map(|gate| gate.name.clone());
        match subject {
            Subject::Ticket(id) => {
                let dossier = &mut self.edit(id).dossier;
                (dossier.reviewed_by, dossier.landed) =
                    (reviewed_by.collect(), candidate.and_then(|candidate| candidate.step_of(&head)));
                self.ticket_landed(id, Landed { sha: Some(sha), reach: Reach::Only(target), unchecked }, target);
            }
            Subject::Phase(phase) => {
                self.log_landing(subject, target, &sha, unchecked);
                self.spread(Target::Integration);
                self.pass_phase(*phase);
            }
            Subject::Sync => {
                if self.tips.base.as_ref() == Some(&head) {
                    self.spread(Target::Base);
                }
                for pull in self.state.dossier.pull.iter_mut().filter(|pull| pull.tip == head) {
                    pull.head.get_or_insert(head.clone());
                }
                (self.state.synced.base, self.state.behind) = (Some(head), false);
            }
            Subject::Tip | Subject::Finale | Subject::Batch => {}
        }
    }

    pub(super) fn ticket_landed(&mut self, id: &TicketId, landed: Landed, target: Target) {
        if let Some(sha) = &landed.sha {
            self.log_landing(&Subject::Ticket(id.clone()), target, sha, landed.unchecked);
        }
        let record = &self.records[id];
        let Dossier { pull, change, .. } = record.dossier.clone();
        let head = pull.map_or(change.map(|change| change.head), |pull| pull.head);
        let clearing = match record.branch.clone() {
            Some(branch) => Clearing::CheckoutAndBranch { branch, target, head },
            None => Clearing::Checkout,
        };
        self.wind_down(id, Stage::Done(landed), clearing);
        let (now, record) = (self.now, self.edit(id));
        (record.branch, record.notes, record.dossier.gates, record.guidance) = Default::default();
        record.finished = Some(now);
        let (reverts, mends) = (record.reverts.clone(), record.ticket.is_repair() || record.ticket.resolves_conflict());
        if !mends {
            self.state.repairs = 0;
        }
        self.state.finale = Finale::Due;
        reverts.into_iter().for_each(|undone| self.reverted(&undone, id));
    }

    fn log_landing(&mut self, subject: &Subject, target: Target, sha: &Sha, unchecked: bool) {
        let label = if unchecked { ", unchecked" } else { "" };
        let text = format!("{subject} landed on {} as {}{label}", self.commands().branch(target), sha.short());
        self.log(subject.ticket(), EntryKind::Landed, text);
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
