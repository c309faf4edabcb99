//! Local reviewers, and the findings of all reviewers. Each finding goes to the agent once.

use super::{Swarm, lifecycle::gist};
use crate::model::{text::list, *};

const MAX_FINDINGS: usize = 200;

impl Swarm {
    fn reviews_running(&self) -> impl Iterator<Item = &Examination> {
        self.pending.values().filter_map(|effect| match &effect.action {
            Action::Review(examination) => Some(&**examination),
            _ => None,
        })
    }

    /// The reviews that have not begun, and that nothing but the machine or a provider holds.
    pub(super) fn reviews_due(&self) -> Vec<(TicketId, Reviewer)> {
        if self.state.mode != Mode::Started || self.state.over_budget || !self.state.lost_variables.is_empty() {
            return Vec::new();
        }
        let mut due = Vec::new();
        for landing in self.state.landings.iter().filter(|landing| landing.step == Step::Reviewing) {
            let Some(id) = landing.subject.ticket() else { continue };
            let waits = |reviewer: &&Reviewer| {
                let name = reviewer.name();
                landing.gates_of(GateKind::Review).any(|gate| gate.name == name && gate.verdict == Verdict::Pending)
                    && !self.reviews_running().any(|it| it.ticket.id == *id && it.reviewer.name() == name)
            };
            due.extend(self.commands().reviewers.iter().filter(waits).map(|reviewer| (id.clone(), reviewer.clone())));
        }
        due
    }

    pub(super) fn advance_reviews(&mut self) {
        for (id, reviewer) in self.reviews_due() {
            if !self.has_room_for_reader() {
                return;
            }
            let incident = reviewer.agent().and_then(|agent| self.state.providers.get(agent)?.incident.as_ref());
            if incident.is_none_or(|incident| incident.trouble != Trouble::Limited || incident.retry_at <= self.now) {
                self.begin_review(&id, reviewer);
            }
        }
    }

    fn begin_review(&mut self, id: &TicketId, reviewer: Reviewer) {
        let (record, name) = (&self.records[id], reviewer.name());
        let Some(change) = record.dossier.change.clone() else { return };
        let earlier = record.dossier.findings.iter().filter(|raised| raised.reviewer == name);
        let (earlier, attempt) = (earlier.map(|raised| raised.finding.clone()).collect(), record.attempts);
        let examination = Examination { ticket: record.terms().clone(), attempt, reviewer, change, earlier };
        let run = self.begin(Place::Review(id.clone()), Action::Review(Box::new(examination)));
        self.edit(id).past.push(PastRun { id: run, role: Role::Review, attempt });
    }

    pub(super) fn dismiss_reviewers(&mut self, id: &TicketId) {
        self.cancel(&Place::Review(id.clone()), Action::is_run);
        self.begin(Place::Review(id.clone()), Action::Discard);
    }

    pub(super) fn review_finished(&mut self, id: &TicketId, action: Action, outcome: Outcome) {
        let subject = Subject::Ticket(id.clone());
        let (Action::Review(examination), Some(index)) = (action, self.place_of(&subject)) else { return };
        let (name, agent) = (examination.reviewer.name(), examination.reviewer.agent().cloned().unwrap_or_default());
        let (verdict, note) = match outcome {
            Outcome::Reviewed(findings) => {
                self.end_incident(&agent);
                self.judge(&subject, &examination.change.head, &name, examination.reviewer.blocks_at, findings)
            }
            Outcome::Limited(evidence, resets) => {
                self.note_incident(&agent, Trouble::Limited, evidence, resets);
                (Verdict::Pending, "waits for its usage limit to end".into())
            }
            Outcome::Exited { exit: Exit::Lost, .. } => (Verdict::Pending, String::new()),
            Outcome::Error(why) => (Verdict::NeedsHuman, format!("no review: {why}")),
            _ => (Verdict::NeedsHuman, "no review".into()),
        };
        if verdict != Verdict::Pending {
            self.log(Some(id), EntryKind::Reviewed, format!("{name}: {}", gist(&note)));
        }
        self.set_gate(index, GateKind::Review, &name, verdict, note);
        if self.state.landings[index].gates_of(GateKind::Review).all(|gate| gate.verdict != Verdict::Pending) {
            self.dismiss_reviewers(id);
            self.state.landings[index].step = Step::Queued;
            self.send_back_if_blocked(index);
        }
    }

    /// What the human has let through stays so, unless something new is found.
    pub(super) fn set_gate(&mut self, index: usize, kind: GateKind, name: &str, verdict: Verdict, note: String) {
        let gates = &mut self.state.landings[index].gates;
        let new = Gate::pending(kind, name).with(verdict, note);
        match gates.iter_mut().find(|gate| gate.kind == kind && gate.name == name) {
            Some(gate)
                if gate.verdict == Verdict::Waived && matches!(verdict, Verdict::Pending | Verdict::NeedsHuman) => {}
            Some(gate) => *gate = new,
            None => gates.insert(gates.partition_point(|gate| gate.kind <= kind), new),
        }
    }

    /// Puts the findings on record. One that blocks again after the agent has answered it is the human's to settle.
    pub(super) fn judge(
        &mut self,
        subject: &Subject,
        head: &Sha,
        reviewer: &str,
        blocks_at: Severity,
        mut findings: Vec<Finding>,
    ) -> (Verdict, String) {
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        findings.truncate(MAX_FINDINGS);
        let (mut known, count) = (self.dossier(subject).findings.clone(), findings.len());
        let (mut fresh, mut repeated) = (0, 0);
        for finding in findings {
            let old = known.iter().position(|raised| raised.reviewer == reviewer && raised.finding.is_same(&finding));
            let sent = old.is_some_and(|old| known[old].sent);
            *(if sent { &mut repeated } else { &mut fresh }) += u32::from(finding.severity >= blocks_at);
            let raised = Raised { reviewer: reviewer.to_owned(), head: head.clone(), sent, finding };
            match old {
                Some(old) => known[old] = raised,
                None => known.push(raised),
            }
        }
        if known != self.dossier(subject).findings {
            self.edit_dossier(subject).findings = known;
        }
        match (fresh, repeated, count) {
            (1.., ..) => (Verdict::Failed, format!("{} to fix", text::counted(fresh as usize, "finding"))),
            (0, 1.., _) => (Verdict::NeedsHuman, "stands by what the agent has been told already".into()),
            (0, 0, 0) => (Verdict::Passed, "no findings".into()),
            _ => (Verdict::Passed, format!("{} below {blocks_at}", text::counted(count, "finding"))),
        }
    }

    /// Returns whether a review has failed, and the landing is gone.
    pub(super) fn send_back_if_blocked(&mut self, index: usize) -> bool {
        let is_review = |gate: &&Gate| matches!(gate.kind, GateKind::Review | GateKind::PullReview);
        let gates = self.state.landings[index].gates.iter().filter(is_review);
        let blockers = list(gates.filter(|gate| gate.verdict == Verdict::Failed).map(|gate| &gate.name));
        if !blockers.is_empty() {
            self.landing_red(index, format!("The review by {blockers} found what must be fixed."));
        }
        !blockers.is_empty()
    }

    /// Adds the findings that the agent has not been told of, which from now on it has.
    pub(super) fn with_findings(&mut self, subject: &Subject, evidence: String) -> String {
        let unsent = self.edit_dossier(subject).findings.iter_mut().filter(|raised| !raised.sent);
        let lines: String = unsent
            .map(|raised| {
                raised.sent = true;
                format!("\n- {}", raised.to_string().replace('\n', "\n  "))
            })
            .collect();
        if lines.is_empty() { evidence } else { format!("{evidence}\n\nThe reviewers' findings:{lines}") }
    }

    /// Returns whether any gate had been given up on.
    pub(super) fn retry_gates(&mut self, subject: &Subject) -> bool {
        let Some(index) = self.place_of(subject).filter(|at| self.state.landings[*at].step == Step::AwaitingApproval)
        else {
            return false;
        };
        if !self.state.landings[index].gates.iter().any(is_retriable) {
            return false;
        }
        let asks_bots = self.state.landings[index].gates_of(GateKind::PullReview).any(is_retriable);
        for gate in &mut self.state.landings[index].gates {
            if is_retriable(gate) || (gate.kind == GateKind::Approval && !gate.is_open()) {
                *gate = gate.clone().with(Verdict::Pending, "");
            }
        }
        let now = self.now;
        if let Some(pull) = &mut self.edit_dossier(subject).pull {
            (pull.head_since, pull.tip_since, pull.reruns) = (now, now, Vec::new());
            pull.retries += u32::from(asks_bots);
        }
        self.log(subject.ticket(), EntryKind::Overruled, format!("the gates of {subject} are tried again"));
        self.state.landings[index].step = Step::Queued;
        true
    }
}

pub(super) fn is_retriable(gate: &Gate) -> bool {
    gate.verdict == Verdict::NeedsHuman && !matches!(gate.kind, GateKind::Guard | GateKind::Approval)
}
