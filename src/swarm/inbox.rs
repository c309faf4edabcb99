//! The decisions that wait for the human. They are read off the state, so none can go stale.

use petgraph::visit::{Dfs, Reversed, Walker};

use super::{Swarm, phase::is_unreleased, reviews::is_retriable};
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
        link: None,
        screenshots: Vec::new(),
        unblocks: 0,
    }
}

impl Swarm {
    pub fn inbox(&self) -> Vec<Decision> {
        let landings = self.state.landings.iter().filter_map(|landing| self.landing_decision(landing));
        let tickets = self.records.values().filter_map(ticket_decision);
        let holds = self.admissions(self.state.mode).filter_map(|(id, hold)| {
            let hold = hold.filter(Hold::needs_human)?;
            let choices: &[Choice] = match hold {
                Hold::Untrusted => &[Start, Skip],
                Hold::Foreign(_) => &[Approve, Skip],
                _ => &[Skip],
            };
            Some(decision(Subject::Ticket(id.clone()), DecisionKind::Held, "cannot start", &hold.to_string(), choices))
        });
        let finale = match &self.state.finale {
            Finale::Failed(why) if self.owes_finale() => {
                Some(decision(Subject::Finale, DecisionKind::Failed, "has failed", why, &[Retry, Skip]))
            }
            _ => None,
        };
        self.project_decisions()
            .chain(self.phase_decision())
            .chain(finale)
            .chain(landings)
            .chain(tickets)
            .chain(holds)
            .collect()
    }

    /// First the one that most work waits on.
    pub(super) fn ranked_inbox(&self) -> Vec<Decision> {
        let (mut inbox, open) = (self.inbox(), || {
            self.records.values().filter(|record| !record.stage.is_finished()).map(|record| &*record.ticket)
        });
        let graph = if inbox.is_empty() { Default::default() } else { super::graph::graph(open()) };
        for decision in &mut inbox {
            decision.unblocks = match (&decision.subject, decision.kind) {
                (_, DecisionKind::Project) => open().count(),
                (Subject::Phase(phase), _) => open().filter(|ticket| ticket.phase > *phase).count(),
                (Subject::Ticket(id), _) => Dfs::new(Reversed(&graph), id).iter(Reversed(&graph)).count() - 1,
                _ => 0,
            };
        }
        inbox.sort_by_key(|decision| std::cmp::Reverse(decision.unblocks));
        inbox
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
        let outage = self
            .state
            .outage
            .iter()
            .filter(|(outage, _)| outage.needs_human)
            .map(|(outage, _)| ("waits for GitHub".to_owned(), outage.why.clone()));
        let billing = self.state.ci_refused.map(|_| ("waits for CI".to_owned(), "GitHub starts no jobs, for billing. Mend that, and they run again by themselves, or at once on `start`.".to_owned()));
        let cluster = self.cluster_refusal().filter(|refusal| refusal.needs_human);
        let cluster = cluster.map(|refusal| ("waits for the cluster".to_owned(), refusal.why.clone()));
        let subject = Subject::Phase(self.open_phase());
        let whole = move |(title, why): (String, String)| Decision {
            id: "the project".into(),
            ..decision(subject.clone(), DecisionKind::Project, &title, &why, &[Start])
        };
        streak.into_iter().chain(lost).chain(providers).chain(outage).chain(cluster).chain(billing).map(whole)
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
        let dossier = self.dossier(&subject);
        let link = dossier.pull.as_ref().and_then(|pull| Some(pull.link.as_ref()?.url.clone()));
        if let Some(why) = &landing.refusal {
            let title = format!("waits to land on {branch}");
            return Some(Decision { link, ..decision(subject, DecisionKind::Refused, &title, why, &[Retry]) });
        }
        if landing.step != Step::AwaitingApproval {
            return None;
        }
        let (kind, records): (_, Vec<_>) = match &subject {
            Subject::Ticket(id) => (DecisionKind::Approval, vec![&self.records[id]]),
            _ => (DecisionKind::PhaseGate, self.unreleased().collect()),
        };
        let doubted = landing.gates.iter().any(|it| it.verdict == Verdict::NeedsHuman && it.kind != GateKind::Approval);
        let title = match (doubted, self.by_pull(landing) && !self.is_published(landing)) {
            (false, _) => format!("is ready to go into {branch}"),
            (true, false) => format!("needs your look before it goes into {branch}"),
            (true, true) => "needs your look before it is pushed".to_owned(),
        };
        let choices: &[Choice] =
            if landing.gates.iter().any(is_retriable) { &[Approve, Reject, Retry] } else { &[Approve, Reject] };
        Some(Decision {
            commit: Some(landing.head.clone()),
            link,
            screenshots: records.iter().filter_map(|it| it.dossier.change.as_ref()?.screenshots.clone()).collect(),
            ..decision(subject, kind, &title, &self.case_for(landing, &records), choices)
        })
    }

    /// All that the human should know before approving.
    fn case_for(&self, landing: &Landing, records: &[&Record]) -> String {
        let skipped = |it: &Record| it.stage == Stage::Skipped && Subject::Phase(it.ticket.phase) == landing.subject;
        let mut lines = match records {
            [record] if landing.subject.ticket().is_some() => {
                let stat = record.dossier.change.iter().map(|change| change.stat.to_string());
                let label = [record.terms().label().to_owned()].into_iter().chain(stat).collect::<Vec<_>>().join("  ");
                vec![label, record.dossier.summary.clone()]
            }
            _ => vec![self.roll_call(|record| is_unreleased(record) || skipped(record))],
        };
        let told = landing.gates.iter().filter(|gate| {
            !matches!(gate.kind, GateKind::Setup | GateKind::Approval) && gate.verdict != Verdict::Pending
        });
        lines.extend(told.map(Gate::to_string));
        if landing.gates_of(GateKind::Verify).next().is_none() && !self.commands().has_ci() {
            lines.push("Unchecked: no `verify` is set.".into());
        }
        let reviewed = landing.gates.iter().any(|gate| {
            matches!(gate.kind, GateKind::Review | GateKind::PullReview) && gate.verdict == Verdict::Passed
        });
        let asked = !self.commands().reviewers.is_empty();
        let unread = records.iter().filter(|record| !reviewed && record.dossier.reviewed_by.is_empty());
        lines.extend(Some(text::list(unread.map(|it| &it.ticket.id))).filter(|it| !it.is_empty()).map(
            |it| match asked {
                true => format!("No reviewer has passed {it}."),
                false => format!("Nobody reviewed {it}."),
            },
        ));
        for record in records {
            let Some(Change { strays, head, screenshots, .. }) = &record.dossier.change else { continue };
            let id = &record.ticket.id;
            lines
                .extend((!strays.is_empty()).then(|| format!("{id} edits outside its `owns`: {}", text::list(strays))));
            lines.extend(screenshots.iter().map(|it| format!("{id} has screenshots: {}", text::list(&it.names))));
            let standing = record.dossier.findings.iter().filter(|raised| raised.head == *head);
            lines.extend(standing.map(|raised| format!("{id}: {raised}")));
        }
        let of_phase = self.state.dossier.findings.iter().filter(|_| landing.subject.ticket().is_none());
        lines.extend(of_phase.filter(|raised| raised.head == landing.head).map(Raised::to_string));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    fn roll_call(&self, chosen: impl Fn(&Record) -> bool) -> String {
        let line = |record: &Record| {
            let skipped = if record.stage == Stage::Skipped { " (skipped)" } else { "" };
            let stat =
                record.dossier.change.iter().filter(|_| skipped.is_empty()).map(|change| format!("  {}", change.stat));
            format!("{}  {}{skipped}{}", record.ticket.id, record.ticket.label(), stat.collect::<String>())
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
        (Stage::Todo, _) if record.proposed && record.ticket.draft => {
            let ticket = &record.ticket;
            let lists = [
                ("kind", text::list(&ticket.kind)),
                ("agent", text::list(&ticket.agent)),
                ("after", text::list(&ticket.depends)),
                ("owns", text::list(&ticket.owns)),
            ];
            let terms: String = lists
                .iter()
                .filter(|(_, list)| !list.is_empty())
                .map(|(key, list)| format!("; {key} {list}"))
                .collect();
            let evidence = format!("{}\nPhase {}{terms}\n\n{}", ticket.label(), ticket.phase, ticket.prompt);
            ask(DecisionKind::Draft, "is proposed", &evidence, &[Accept, Discard])
        }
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
