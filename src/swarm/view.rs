//! The state as clients see it.

use std::collections::HashMap;

use super::{Swarm, inbox::ticket_decision, lifecycle::gist, queue::waits_on_human};
use crate::model::*;

impl Swarm {
    pub fn signal(&self) -> Signal {
        let open = || self.has_open_work() || self.owes_finale();
        let moving = self.is_moving();
        if !moving && !open() && (self.state.mode != Mode::NotStarted || self.planned().next().is_some()) {
            Signal::AllDone
        } else if self.state.mode != Mode::Started || (self.state.over_budget && !moving) {
            Signal::Paused
        } else if moving {
            Signal::Running
        } else if self.inbox().iter().any(|decision| decision.kind == DecisionKind::PhaseGate) {
            Signal::PhaseGate
        } else {
            Signal::Blocked
        }
    }

    /// Something will happen without the human.
    fn is_moving(&self) -> bool {
        let effect_moves = |effect: &Effect| match (&effect.place, &effect.action) {
            (Place::Ticket(id), Action::Work(_)) => {
                self.records[id].stage == Stage::Working && ticket_decision(&self.records[id]).is_none()
            }
            (_, Action::Merge { .. } | Action::Move { .. } | Action::Publish(_) | Action::MergePull { .. }) => false,
            (_, Action::Watch(_) | Action::Scan(_)) => false,
            (_, Action::Errand(commission)) => commission.task != Task::Chat,
            _ => true,
        };
        let cut_off = self.state.outage.as_ref().is_some_and(|(outage, _)| outage.needs_human);
        let landing_moves = |landing: &Landing| match landing.step {
            // With no repair left to wait for, the next look at GitHub takes it further.
            Step::Watching if landing.excuse.is_some() && !cut_off => !self.is_repairing(),
            _ if waits_on_human(landing) => false,
            Step::Reviewing => !self.reviews_due().is_empty(),
            Step::Watching | Step::Submitted | Step::Refused { .. } if cut_off => false,
            step => step.is_active() || self.state.lost_variables.is_empty(),
        };
        let hold_ends = |hold: Hold| hold.ends_by_itself() && !(cut_off && hold == Hold::Fetching);
        self.pending.values().any(effect_moves)
            || self.state.landings.iter().any(landing_moves)
            || self.state.errands.iter().any(|errand| self.is_due(errand))
            || self.admissions(self.state.mode).any(|(_, hold)| hold.is_none_or(hold_ends))
    }

    /// The daemon fills in the project's name, its root and the problems of its files.
    pub fn status(&self, project_key: &str) -> Status {
        let holds: HashMap<_, _> = self.admissions(self.state.mode).collect();
        let view = |record: &Record| {
            self.ticket_view(record, holds.get(&record.ticket.id).and_then(Option::as_ref), project_key)
        };
        let mut tickets: Vec<_> = self.records.values().map(view).collect();
        tickets.sort_by_key(|ticket| ticket.phase);
        let check = |check: &Check| CheckView { check: check.clone(), pane: PaneKey::of_run(project_key, check.run) };
        Status {
            project: String::new(),
            root: String::new(),
            signal: self.signal(),
            phase: self.open_phase(),
            last_phase: self.planned().map(|record| record.ticket.phase).max().unwrap_or(1),
            agents: self.slots_used(),
            max_agents: self.limits().max_agents,
            room: self.room,
            room_for: self.room.memory.available.saturating_sub(self.room.floor + self.room.promised + self.reserved())
                / self.expected_peak().max(1),
            spend: Spend::of(
                self.records
                    .values()
                    .flat_map(|record| &record.usage)
                    .chain(self.state.errands.iter().flat_map(|errand| &errand.usage)),
            )
            .plus(self.state.overhead),
            errands: self
                .state
                .errands
                .iter()
                .filter_map(|errand| Some((errand.task.to_string(), PaneKey::of_run(project_key, errand.run?))))
                .collect(),
            spend_today: self.spent_today(),
            quotas: self
                .state
                .providers
                .iter()
                .filter_map(|(agent, provider)| {
                    Some((agent.clone(), provider.quota.filter(|quota| quota.resets > self.now)?))
                })
                .collect(),
            tickets,
            inbox: self.ranked_inbox(),
            reserved: self.reserved() + self.room.promised,
            landings: self.landing_views(),
            collisions: self.state.collisions.clone(),
            github: self.commands().forge.as_ref().map(Forge::to_string),
            checks: self.state.checks.iter().map(check).collect(),
            problems: self.state.outage.iter().map(|(outage, _)| outage.why.clone()).collect(),
        }
    }

    /// A ticket whose agent is answering a red gate keeps its row, with the gates as they stood.
    fn landing_views(&self) -> Vec<LandingView> {
        let view = |subject: Subject, landing: Option<&Landing>, stage| {
            let Dossier { pull, findings, change, .. } = self.dossier(&subject).clone();
            let is_work = matches!(subject, Subject::Ticket(_) | Subject::Phase(_));
            LandingView {
                id: subject.to_string(),
                title: subject.ticket().map_or_default(|id| self.records[id].terms().label().to_owned()),
                stage,
                head: landing.map(|landing| landing.head.clone()),
                pull: pull.and_then(|pull| pull.link).filter(|_| is_work),
                gates: match landing {
                    Some(landing) => landing.gates.clone(),
                    None => self.dossier(&subject).gates.clone(),
                },
                findings: if is_work { findings } else { Vec::new() },
                stat: change.map(|change| change.stat),
                subject,
            }
        };
        let landings = self.state.landings.iter().filter(|landing| landing.subject != Subject::Sync);
        let sent_back = self.records.values().filter(|record| {
            !record.dossier.gates.is_empty() && !record.stage.is_finished() && record.stage != Stage::Landing
        });
        let sent_back =
            sent_back.map(|record| view(Subject::Ticket(record.ticket.id.clone()), None, names(record, None, None).1));
        landings
            .map(|landing| view(landing.subject.clone(), Some(landing), landing_stage(landing)))
            .chain(sent_back)
            .collect()
    }

    fn ticket_view(&self, record: &Record, hold: Option<&Hold>, project_key: &str) -> TicketView {
        let ticket = &record.ticket;
        let landing = (record.stage == Stage::Landing).then(|| self.landing_of(&ticket.id)).flatten();
        let (status, stage) = names(record, landing, hold);
        let landed = match &record.stage {
            Stage::Done(landed) => Some(landed),
            _ => None,
        };
        let unchecked = landed.is_some_and(|landed| landed.unchecked);
        let reason = (hold.map(Hold::to_string))
            .or_else(|| {
                let refusal = self.state.cluster.clone().map(|refusal| Hold::Cluster(refusal).to_string());
                record.is_booking().then(|| refusal.unwrap_or("the cluster is finding it a node".into()))
            })
            .or_else(|| ticket_decision(record).map(|decision| gist(&decision.evidence)))
            .or_else(|| landing.and_then(|landing| landing.refusal.clone()))
            .or_else(|| {
                landing
                    .and_then(|landing| landing.excuse.as_ref())
                    .map(|_| "its check is red, and so may the branch be that it lands on".into())
            })
            .or_else(|| {
                let gate = landing?.gates.iter().find(|gate| !gate.is_open() && !gate.note.is_empty())?;
                Some(format!("{}: {}", gate.label(), gist(&gate.note)))
            })
            .or_else(|| {
                self.state.collisions.iter().find(|it| it.tickets.contains(&ticket.id)).map(Collision::to_string)
            })
            .or_else(|| {
                landed.filter(|_| unchecked).map(|landed| {
                    if landed.sha.is_some() { "unchecked" } else { "marked done, with nothing merged" }.into()
                })
            });
        let check = record.past.last().map(|past| past.id).filter(|run| self.pending.contains_key(run));
        TicketView {
            id: ticket.id.clone(),
            title: ticket.label().to_owned(),
            status,
            stage,
            reason,
            phase: ticket.phase,
            depends: ticket.depends.clone(),
            attempts: record.attempts,
            worktree: record.checkout.as_ref().map(|checkout| checkout.path.clone()),
            branch: record.branch.clone(),
            sha: landed.and_then(|landed| landed.sha.clone()),
            unchecked,
            kind: ticket.kind.clone(),
            agent: record.agent.clone().or(ticket.agent.clone()),
            model: record.run.as_ref().and_then(|run| match &self.pending.get(&run.id)?.action {
                Action::Work(assignment) => assignment.ticket.model.clone(),
                _ => None,
            }),
            pane: record.run.as_ref().map(|run| run.id).or(check).map(|run| PaneKey::of_run(project_key, run)),
            node: record.seat().map(|seat| seat.node.name.clone()),
            memory: Some(self.memory_of(record)).filter(|bytes| *bytes > 0),
            usage: record.usage.clone(),
            started: record.started,
            pull_request: record.dossier.pull.as_ref().and_then(|pull| Some(pull.link.as_ref()?.url.clone())),
        }
    }

    pub fn dispatch(&self) -> Dispatch {
        Dispatch { signal: self.signal(), ready: self.admitted(Mode::Started), waiting: self.waiting() }
    }

    /// Every ticket that is neither finished, under way nor able to start, and why.
    pub(super) fn waiting(&self) -> Vec<Waiting> {
        let held = self.admissions(Mode::Started).filter_map(|(id, hold)| {
            hold.map(|hold| Waiting { id: id.clone(), scope: hold.scope(), reason: hold.to_string() })
        });
        let halted = self
            .records
            .values()
            .filter(|record| record.run.is_none() && record.stage != Stage::Todo)
            .filter_map(|record| {
                let (id, decision) = (record.ticket.id.clone(), ticket_decision(record)?);
                let reason = format!("it {}: {} Run `swarmdeck retry {id}`", decision.title, gist(&decision.evidence));
                Some(Waiting { id, scope: Scope::Ticket, reason })
            });
        let mut waiting: Vec<_> = held.chain(halted).collect();
        waiting.sort_by_cached_key(|waiting| (self.records[&waiting.id].ticket.phase, waiting.id.clone()));
        waiting
    }
}

fn names(record: &Record, landing: Option<&Landing>, hold: Option<&Hold>) -> (TicketStatus, StageName) {
    use {StageName as Name, TicketStatus::*};
    let unstarted = if record.stage.is_in_flight() && record.attempts > 0 { Running } else { Todo };
    match &record.stage {
        Stage::Todo | Stage::Waiting(_) => match hold {
            Some(Hold::Draft) => (unstarted, Name::Draft),
            Some(Hold::Provider { trouble: Trouble::SignedOut, .. }) => (unstarted, Name::SignedOut),
            Some(Hold::Provider { .. } | Hold::Quota { .. }) => (unstarted, Name::Limited),
            Some(hold) if hold.needs_human() => (unstarted, Name::Held),
            _ => (unstarted, Name::Waiting),
        },
        Stage::Held { .. } | Stage::Inherited { .. } => (unstarted, Name::Held),
        Stage::Preparing(_) => (Running, Name::Preparing),
        Stage::SettingUp(_) => (Running, Name::Setup),
        Stage::Working => match record.run.as_ref().map(|run| &run.activity) {
            Some(Activity::Dialog(_)) => (Running, Name::Asking),
            Some(Activity::Idle) => (Running, Name::Idle),
            Some(Activity::Unknown(_)) => (Running, Name::Unknown),
            _ if record
                .run
                .as_ref()
                .is_some_and(|run| !run.engaged && run.agent.as_ref().is_none_or(|agent| agent.interactive)) =>
            {
                (Running, Name::Starting)
            }
            _ => (Running, Name::Working),
        },
        Stage::Asking(_) => (Running, Name::Asking),
        Stage::Collecting => (Running, Name::Collecting),
        Stage::Landing => (Running, landing.map_or(Name::Queued, landing_stage)),
        Stage::Stopped => (Failed, Name::Stopped),
        Stage::Failed(_) => (Failed, Name::Halted),
        Stage::Skipped => (Skipped, Name::Skipped),
        Stage::Done(_) => (Done, Name::Landed),
    }
}

fn landing_stage(landing: &Landing) -> StageName {
    match landing.step {
        Step::Checking(_) => StageName::Verifying,
        _ if landing.refusal.is_some() => StageName::Held,
        Step::AwaitingApproval => StageName::Ready,
        Step::Reviewing => StageName::Reviewing,
        Step::Publishing | Step::Watching => StageName::Published,
        Step::Merging | Step::Moving | Step::Submitted => StageName::Landing,
        Step::Queued | Step::AwaitingTip | Step::Refused { .. } => StageName::Queued,
    }
}
