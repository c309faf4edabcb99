//! The state as clients see it.

use std::collections::HashMap;

use super::{Swarm, inbox::ticket_decision, lifecycle::gist, queue::waits_on_human};
use crate::model::*;

impl Swarm {
    pub fn signal(&self) -> Signal {
        let open = || self.planned().any(|record| !record.stage.is_finished()) || self.has_unreleased_work();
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
            (_, Action::Merge { .. } | Action::Move { .. }) => false,
            _ => true,
        };
        self.pending.values().any(effect_moves)
            || self.state.landings.iter().any(|landing| {
                !waits_on_human(landing) && (landing.step.is_active() || self.state.lost_variables.is_empty())
            })
            || self.admissions(self.state.mode).any(|(_, hold)| hold.is_none_or(|hold| hold.ends_by_itself()))
    }

    /// The daemon fills in the project's name, root and problems.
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
            spend: Spend::of(self.records.values().flat_map(|record| &record.usage)),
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
            inbox: self.inbox(),
            checks: self.state.checks.iter().map(check).collect(),
            problems: Vec::new(),
        }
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
            .or_else(|| ticket_decision(record).map(|decision| gist(&decision.evidence)))
            .or_else(|| landing.and_then(|landing| landing.refusal.clone()))
            .or_else(|| {
                landing
                    .and_then(|landing| landing.excuse.as_ref())
                    .map(|_| "its check is red, and so may the branch be that it lands on".into())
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
            agent: record.run.as_ref().and_then(|run| Some(run.agent.as_ref()?.name.clone())),
            pane: record.run.as_ref().map(|run| run.id).or(check).map(|run| PaneKey::of_run(project_key, run)),
            memory: Some(self.memory_of(record)).filter(|bytes| *bytes > 0),
            usage: record.usage.clone(),
            started: record.started,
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
        let halted = self.records.values().filter(|record| record.run.is_none()).filter_map(|record| {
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
        Stage::Landing => match landing.map(|landing| (landing.step, landing.refusal.is_some())) {
            Some((Step::Checking(_), _)) => (Running, Name::Verifying),
            Some((_, true)) => (Running, Name::Held),
            Some((Step::AwaitingApproval, _)) => (Running, Name::Ready),
            Some((Step::Merging | Step::Moving, _)) => (Running, Name::Landing),
            _ => (Running, Name::Queued),
        },
        Stage::Stopped => (Failed, Name::Stopped),
        Stage::Failed(_) => (Failed, Name::Halted),
        Stage::Skipped => (Skipped, Name::Skipped),
        Stage::Done(_) => (Done, Name::Landed),
    }
}
