//! What the orchestrator is asked, and what comes of its answers. No rule waits on it for long: if it fails, work goes on without.

use jiff::Timestamp;

use super::{Refusal, Swarm, lifecycle::gist};
use crate::model::{text::*, *};

const MAX_WAITING: usize = 20;
const SCHEDULES_AT_ONCE: usize = 2;
const MAX_REPAIRS: u32 = 2;
const DIALOGUE_KEPT: usize = 6;
const MAX_ANSWER_BYTES: usize = 100 << 10;

impl Swarm {
    pub fn errand(&self, id: ErrandId) -> Option<&Errand> {
        self.state.errands.iter().find(|errand| errand.id == id)
    }

    /// The human's own request, which needs no `start`.
    pub fn commission(&mut self, task: Task) -> Result<ErrandId, Refusal> {
        if let Some(open) = self.state.errands.iter().find(|errand| task == Task::Chat && errand.task == task) {
            return Ok(open.id);
        }
        match self.day_budget_hold() {
            Some(hold) => Err(Refusal(format!("{hold}. Raise `budget`, or wait until tomorrow"))),
            None if self.state.errands.len() >= MAX_WAITING => {
                Err(Refusal("the orchestrator has too much to do. Try later".into()))
            }
            None => Ok(self.add_errand(task)),
        }
    }

    fn add_errand(&mut self, task: Task) -> ErrandId {
        self.state.last_errand.0 += 1;
        let (id, (drafts, usage)) = (self.state.last_errand, Default::default());
        self.state.errands.push(Errand { id, task, run: None, failures: 0, fault: None, repairs: 0, drafts, usage });
        id
    }

    /// What must be written before this ticket's next attempt.
    pub(super) fn groundwork(&self, record: &Record) -> Option<Task> {
        let (ticket, Guidance { rewritten, design }) = (record.ticket.id.clone(), &record.guidance);
        let is_stale = rewritten.as_ref().is_none_or(|(attempt, _)| *attempt != record.attempts);
        match &record.stage {
            Stage::Waiting(Brief::Retry(cause))
                if is_stale && record.spent.rewrite && self.commands().orchestrator.is_some() =>
            {
                Some(Task::Rewrite { ticket, cause: cause.clone() })
            }
            Stage::Todo | Stage::Waiting(Brief::First) if design.is_none() => {
                Some(Task::Design { ticket, agent: self.route_of(&record.ticket)?.design.clone()? })
            }
            _ => None,
        }
    }

    pub(super) fn lay_groundwork(&mut self, id: &TicketId) {
        if self.state.errands.iter().all(|errand| errand.task.ticket() != Some(id)) {
            self.groundwork(&self.records[id]).into_iter().for_each(|task| _ = self.add_errand(task));
        }
    }

    /// With when each is next due. However many times one was missed, it is due once.
    fn schedules(&self) -> impl Iterator<Item = (&Schedule, Timestamp)> {
        let is_running =
            |name: &str| self.state.errands.iter().any(|it| matches!(&it.task, Task::Schedule(it) if it.name == name));
        let idle = self
            .commands()
            .schedules
            .iter()
            .filter(move |it| self.state.mode == Mode::Started && !is_running(&it.name));
        idle.filter_map(|it| Some((it, it.when.after(*self.state.scheduled.get(&it.name)?, &self.zone).ok()?)))
    }

    pub(super) fn next_schedule(&self) -> Option<Timestamp> {
        self.schedules().map(|(_, due)| due).min()
    }

    /// Nothing but the machine holds it.
    pub(super) fn is_due(&self, errand: &Errand) -> bool {
        let asked = matches!(errand.task, Task::Plan { .. } | Task::Message(_) | Task::Chat);
        let running = self.state.errands.iter().filter(|it| it.run.is_some() && matches!(it.task, Task::Schedule(_)));
        let crowded = matches!(errand.task, Task::Schedule(_)) && running.count() >= SCHEDULES_AT_ONCE;
        let live = self.state.mode == Mode::Started && !self.state.over_budget && self.state.lost_variables.is_empty();
        errand.run.is_none() && (asked || (live && !crowded))
    }

    pub(super) fn advance_errands(&mut self) {
        for schedule in
            self.schedules().filter(|(_, due)| *due <= self.now).map(|(it, _)| it.clone()).collect::<Vec<_>>()
        {
            self.add_errand(Task::Schedule(schedule));
        }
        for errand in self.state.errands.clone() {
            let unwanted = match &errand.task {
                Task::Schedule(schedule) => {
                    self.state.over_budget && errand.run.is_some() || !self.commands().schedules.contains(schedule)
                }
                task => task
                    .ticket()
                    .is_some_and(|id| self.records.get(id).and_then(|it| self.groundwork(it)).as_ref() != Some(task)),
            };
            if unwanted {
                self.cancel(&Place::Errand(errand.id), Action::is_run);
                self.end_errand(errand.id);
            } else if self.is_due(&errand) && self.has_room_for_reader() {
                self.begin_errand(errand);
            }
        }
    }

    fn begin_errand(&mut self, Errand { id, task, failures, fault, .. }: Errand) {
        if let Task::Schedule(schedule) = &task {
            self.state.scheduled.insert(schedule.name.clone(), self.now);
        }
        let models =
            self.commands().orchestrator.as_ref().filter(|_| !matches!(task, Task::Design { .. })).map(|it| &it.models);
        let commission = Commission {
            model: models.and_then(|models| models.get(failures)).cloned(),
            ticket: task.ticket().map(|id| (self.records[id].ticket.clone(), self.records[id].attempts + 1)),
            dialogue: if task.ticket().is_some() { Vec::new() } else { self.state.dialogue.clone() },
            target: if self.has_unreleased_work() { Target::Integration } else { Target::Base },
            task,
            fault,
        };
        let role = if let Task::Design { .. } = commission.task { Role::Design } else { Role::Orchestrate };
        let ticket = commission.ticket.clone();
        let run = self.begin(Place::Errand(id), Action::Errand(Box::new(commission)));
        ticket.into_iter().for_each(|(it, attempt)| self.edit(&it.id).past.push(PastRun { id: run, role, attempt }));
        self.state.errands.iter_mut().filter(|it| it.id == id).for_each(|it| (it.run, it.fault) = (Some(run), None));
    }

    fn end_errand(&mut self, id: ErrandId) -> Option<Errand> {
        let errand = self.state.errands.extract_if(.., |errand| errand.id == id).next()?;
        self.state.overhead = self.state.overhead.plus(Spend::of(&errand.usage));
        self.begin(Place::Errand(id), Action::Discard);
        Some(errand)
    }

    pub(super) fn errand_finished(&mut self, id: ErrandId, action: Action, outcome: Outcome) {
        let models = self.commands().orchestrator.as_ref().map_or(0, |orchestrator| orchestrator.models.len());
        let (Action::Errand(commission), Some(errand)) = (action, self.state.errands.iter_mut().find(|it| it.id == id))
        else {
            return;
        };
        errand.run = None;
        let answer = match (outcome, errand.fault.clone()) {
            (Outcome::Answered(_), Some(_)) if errand.repairs < MAX_REPAIRS && errand.task != Task::Chat => {
                return errand.repairs += 1;
            }
            (Outcome::Answered(_), Some(fault)) if errand.task != Task::Chat => {
                Err(format!("its tickets were refused: {fault}"))
            }
            (Outcome::Answered(answer), _) => Ok(head(answer.trim(), MAX_ANSWER_BYTES).to_owned()),
            (Outcome::Error(why), _) => Err(why),
            _ if errand.repairs < MAX_REPAIRS && errand.drafts.is_empty() => return errand.repairs += 1,
            _ => Err("it lost its pane".into()),
        };
        // Once it has filed anything, another model would file the same again.
        if answer.is_err() && commission.model.is_some() && errand.failures + 1 < models && errand.drafts.is_empty() {
            return errand.failures += 1;
        }
        let Some(Errand { task, drafts, .. }) = self.end_errand(id) else { return };
        self.conclude(&task, &answer);
        self.changes.concluded.push((id, Conclusion { answer, drafts }));
    }

    fn conclude(&mut self, task: &Task, answer: &Result<String, String>) {
        let said = answer.clone().unwrap_or_else(|why| format!("{task} failed: {why}"));
        match (task, task.ticket().filter(|id| self.records.contains_key(id))) {
            (_, Some(id)) => {
                let (record, text) = (self.edit(id), answer.clone().unwrap_or_default());
                match task {
                    Task::Design { .. } => record.guidance.design = Some(text),
                    _ if record.guidance.rewritten.as_ref().is_some_and(|(attempt, _)| *attempt == record.attempts) => {
                    }
                    _ => record.guidance.rewritten = Some((record.attempts, text)),
                }
                let note = if answer.is_ok() {
                    format!("{task} is done")
                } else {
                    format!("{}. It goes on without", gist(&said))
                };
                self.log(Some(id), EntryKind::Orchestrated, note);
            }
            (Task::Plan { text, .. } | Task::Message(text), _) => {
                self.state.dialogue.push((head(text, 2000).into(), head(&said, 2000).into()));
                self.state.dialogue.drain(..self.state.dialogue.len().saturating_sub(DIALOGUE_KEPT));
                self.log(
                    None,
                    if let Task::Message(_) = task { EntryKind::Reply } else { EntryKind::Orchestrated },
                    if said.is_empty() { "It gave no answer.".into() } else { said },
                );
            }
            (Task::Schedule(schedule), _) if answer.is_ok() => {
                self.state.failing_schedules.remove(&schedule.name);
                self.log(None, EntryKind::Orchestrated, format!("{}: {}", schedule.name, head(&said, 2000)));
            }
            (Task::Schedule(schedule), _) => {
                let is_news = self.state.failing_schedules.insert(schedule.name.clone());
                self.log(None, if is_news { EntryKind::Alert } else { EntryKind::Orchestrated }, said);
            }
            _ => {}
        }
    }

    /// Whether what this run files may start without the human's word. With no run, it is an MCP client that asks.
    pub fn accepts_drafts(&self, run: Option<RunId>) -> bool {
        let task =
            self.state.errands.iter().find(|errand| run.is_some() && errand.run == run).map(|errand| &errand.task);
        matches!(task, Some(Task::Plan { accept: true, .. } | Task::Schedule(Schedule { accept: true, .. })))
            || self.commands().orchestrator.as_ref().is_some_and(|orchestrator| orchestrator.accept_drafts)
    }

    pub fn note_filing(&mut self, run: Option<RunId>, filed: Result<Vec<TicketId>, String>) {
        if let Some(errand) = self.state.errands.iter_mut().find(|errand| run.is_some() && errand.run == run) {
            errand.fault = filed.map(|drafts| errand.drafts.extend(drafts)).err();
        }
    }

    /// A ticket that no human wrote. A draft goes to the inbox, and its own `verify` or `merge` waits for approval.
    pub fn propose(&mut self, id: &TicketId, is_new_draft: bool) {
        if !self.records.contains_key(id) {
            return;
        }
        let record = self.edit(id);
        (record.foreign, record.proposed) = (record.ticket.powers != record.trusted, record.proposed || is_new_draft);
        if is_new_draft {
            let text = format!("{id} is proposed: {}", record.ticket.label());
            self.log(Some(id), EntryKind::Alert, text);
        }
    }
}
