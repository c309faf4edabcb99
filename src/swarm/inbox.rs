//! The decisions that wait for the human. They are read off the state, so none can go stale.

use super::{Swarm, phase::is_unreleased};
use crate::model::{Choice::*, *};

fn decision(subject: Subject, kind: DecisionKind, title: &str, evidence: &str, choices: &[Choice]) -> Decision {
    Decision {
        id: subject.to_string(),
        subject,
        kind,
        title: title.to_owned(),
        evidence: evidence.to_owned(),
        choices: choices.to_vec(),
        commit: None,
    }
}

impl Swarm {
    pub fn inbox(&self) -> Vec<Decision> {
        let landings = self.state.landings.iter().filter_map(|landing| self.landing_decision(landing));
        let tickets = self.records.values().filter_map(ticket_decision);
        let holds = self.admissions(self.state.mode).filter_map(|(id, hold)| {
            let hold = hold.filter(Hold::needs_human)?;
            let choices: &[Choice] = if hold == Hold::Untrusted { &[Start, Skip] } else { &[Skip] };
            Some(decision(Subject::Ticket(id.clone()), DecisionKind::Held, "cannot start", &hold.to_string(), choices))
        });
        self.project_decisions().chain(self.phase_decision()).chain(landings).chain(tickets).chain(holds).collect()
    }

    fn project_decisions(&self) -> impl Iterator<Item = Decision> {
        let (likeness, tickets) = &self.state.streak;
        let streak = self
            .has_streak()
            .then(|| ("is paused".to_owned(), format!("{} failed alike: {likeness}", text::list(tickets))));
        let lost = Some(&self.state.lost_variables).filter(|lost| !lost.is_empty());
        let lost = lost.map(|lost| ("is held".to_owned(), Hold::Environment(lost.clone()).to_string()));
        let providers = self.state.providers.iter().filter_map(|(agent, provider)| {
            let incident = provider.incident.as_ref()?;
            let advice = match incident.trouble {
                Trouble::SignedOut => "Sign in, and the work resumes by itself.",
                Trouble::Outage if incident.tries >= 4 => "It keeps trying, but this may not be a passing fault.",
                Trouble::Outage | Trouble::Limited => return None,
            };
            let waits = self
                .records
                .values()
                .any(|record| record.agent.as_ref() == Some(agent) && matches!(record.stage, Stage::Waiting(_)));
            waits.then(|| {
                (format!("waits for {agent}"), format!("{agent} {}. {advice}\n{}", incident.trouble, incident.evidence))
            })
        });
        let subject = Subject::Phase(self.open_phase());
        let whole = move |(title, why): (String, String)| Decision {
            id: "the project".into(),
            ..decision(subject.clone(), DecisionKind::Project, &title, &why, &[Start])
        };
        streak.into_iter().chain(lost).chain(providers).map(whole)
    }

    fn phase_decision(&self) -> Option<Decision> {
        if let Some(why) = &self.state.stuck {
            return Some(decision(Subject::Phase(self.open_phase()), DecisionKind::Failed, "is stuck", why, &[Retry]));
        }
        let phase = self.gate_due().filter(|_| !self.has_unreleased_work())?;
        let evidence = self.roll_call(|record| record.ticket.phase == phase);
        let title = "is complete; approval opens the next phase";
        Some(decision(Subject::Phase(phase), DecisionKind::PhaseGate, title, &evidence, &[Approve, Reject]))
    }

    fn landing_decision(&self, landing: &Landing) -> Option<Decision> {
        let (subject, branch) = (landing.subject.clone(), self.commands().branch(landing.target));
        if let Some(why) = &landing.refusal {
            return Some(decision(
                subject,
                DecisionKind::Refused,
                &format!("waits to land on {branch}"),
                why,
                &[Retry],
            ));
        }
        if landing.step != Step::AwaitingApproval {
            return None;
        }
        let passed = landing.gates.iter().filter(|gate| gate.role == Role::Verify);
        let checks = match text::list(passed.map(|gate| format!("`{}`", gate.command))) {
            none if none.is_empty() => "Unchecked: no `verify` is set.".to_owned(),
            passed => format!("Passed {passed}."),
        };
        let (kind, work) = match &subject {
            Subject::Ticket(id) => (DecisionKind::Approval, self.records[id].terms().label().to_owned()),
            _ => {
                let skipped =
                    |record: &Record| record.stage == Stage::Skipped && Subject::Phase(record.ticket.phase) == subject;
                (DecisionKind::PhaseGate, self.roll_call(|record| is_unreleased(record) || skipped(record)))
            }
        };
        let (title, evidence) = (format!("is ready to go into {branch}"), format!("{checks}\n{work}"));
        Some(Decision {
            commit: Some(landing.head.clone()),
            ..decision(subject, kind, &title, &evidence, &[Approve, Reject])
        })
    }

    fn roll_call(&self, chosen: impl Fn(&Record) -> bool) -> String {
        let line = |record: &Record| {
            let skipped = if record.stage == Stage::Skipped { " (skipped)" } else { "" };
            format!("{}  {}{skipped}", record.ticket.id, record.ticket.label())
        };
        self.planned().filter(|record| chosen(record)).map(line).collect::<Vec<_>>().join("\n")
    }
}

pub(super) fn ticket_decision(record: &Record) -> Option<Decision> {
    let ask = |kind, title, evidence: &str, choices: &[Choice]| {
        Some(decision(Subject::Ticket(record.ticket.id.clone()), kind, title, evidence, choices))
    };
    let overrule = &[Retry, Skip, Done];
    match (&record.stage, record.run.as_ref().map(|run| &run.activity)) {
        (Stage::Working | Stage::Asking(_), Some(Activity::Dialog(text))) => {
            ask(DecisionKind::Dialog, "has a dialog open", text, &[Attach, Stop])
        }
        (Stage::Working, Some(Activity::Unknown(text))) => {
            ask(DecisionKind::Dialog, "has not begun, and shows this", text, &[Attach, Stop])
        }
        (Stage::Asking(question), None) => ask(DecisionKind::Question, "asks you", question, &[Send, Stop]),
        (Stage::Asking(question), _) => ask(DecisionKind::Question, "asks you", question, &[Send, Attach, Stop]),
        (Stage::Failed(cause), _) => ask(DecisionKind::Failed, "has halted", cause, overrule),
        (Stage::Stopped, _) => ask(DecisionKind::Failed, "is stopped", "You stopped it. Its work is saved.", overrule),
        (Stage::Held { why, .. }, _) => ask(DecisionKind::Held, "is held", why, overrule),
        (Stage::Inherited { status }, _) => {
            let why = format!("It was {status} in the imported tracker, so another agent may still have it.");
            ask(DecisionKind::Held, "needs your word", &why, overrule)
        }
        _ => None,
    }
}
