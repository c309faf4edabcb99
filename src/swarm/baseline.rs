//! A red check is the ticket's fault only if the tip that it was merged onto is green.

use super::Swarm;
use crate::model::*;

impl Swarm {
    /// Returns false if the evidence is the ticket's to answer. Otherwise its landing waits to hear of the tip.
    pub(super) fn may_blame_tip(&mut self, index: usize, evidence: &str) -> bool {
        let landing = &self.state.landings[index];
        let (Some(id), Some(Candidate { tip: Some(tip), .. })) = (landing.subject.ticket(), landing.candidate.clone())
        else {
            return false;
        };
        let failed = landing.gates.iter().find(|gate| gate.verdict == Verdict::Failed && gate.kind.role().is_some());
        let projects_own = failed.is_some_and(|gate| {
            self.commands().verify.is_some()
                && (gate.kind == GateKind::Setup || Some(&gate.name) == self.commands().verify.as_ref())
        });
        if !projects_own || self.records[id].ticket.is_repair() || self.state.green.as_ref() == Some(&tip) {
            return false;
        }
        let (target, known_red) = (landing.target, self.state.red.as_ref() == Some(&tip));
        (self.state.landings[index].step, self.state.landings[index].excuse) =
            (Step::AwaitingTip, Some(evidence.to_owned()));
        if !known_red && self.landing(&Subject::Tip).is_none() {
            self.enqueue(Subject::Tip, tip, target);
        }
        true
    }

    pub(super) fn tip_is_red(&mut self, target: Target, tip: Option<Sha>, evidence: String) {
        self.state.red = tip;
        if !self.is_repairing() {
            self.file_repair(FilingCause::RedTip(target), evidence);
            if self.is_filing() {
                let branch = self.commands().branch(target);
                self.log(
                    None,
                    EntryKind::Alert,
                    format!("{branch} was red already, which costs no ticket anything. A repair is filed"),
                );
            }
        }
    }

    pub(super) fn is_repairing(&self) -> bool {
        self.is_filing()
            || self.state.stuck.is_some()
            || self.planned().any(|record| record.ticket.is_repair() && !record.stage.is_finished())
    }

    /// Work that waited is checked again on a new tip. On the same tip, with no repair to wait for, it must mend it itself.
    pub(super) fn release_excused(&mut self) {
        let waiting = self.state.landings.iter().filter(|landing| landing.step == Step::AwaitingTip);

        let stand: Vec<_> = waiting
            .map(|landing| {
                (
                    landing.subject.clone(),
                    self.tips.of(landing.target).cloned(),
                    landing.candidate.clone().and_then(|candidate| candidate.tip),
                )
            })
            .collect();
        for (subject, tip, checked_on) in stand {
            let expects_news = self.landing(&Subject::Tip).is_some() || (self.state.red == tip && self.is_repairing());
            if tip == checked_on && expects_news {
                continue;
            }
            let Some(landing) = self.withdraw(&subject) else { continue };
            match (subject, landing.excuse.clone()) {
                (Subject::Ticket(id), Some(evidence)) if tip == checked_on => self.red(&id, evidence),
                _ => self.state.landings.push(Landing { step: Step::Queued, excuse: None, ..landing }),
            }
        }
    }
}
