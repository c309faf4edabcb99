//! The human's word: approvals, and overruling the watchdog.

use super::{Refusal, Swarm};
use crate::model::{text::*, *};

fn refuse<T>(message: String) -> Result<T, Refusal> {
    Err(Refusal(message))
}

impl Swarm {
    /// Finds a ticket by its id in any letter case.
    pub fn find(&self, name: &str) -> Result<TicketId, Refusal> {
        let folded = name.to_lowercase();
        self.records.keys().find(|id| id.folded() == folded).cloned().ok_or_else(|| {
            let near = suggestion(name, self.records.keys().map(TicketId::as_str));
            Refusal(format!("there is no ticket {name}{near}. `swarmdeck status` lists them"))
        })
    }

    /// The subject that a name means: a ticket, or the open phase as `phase 3`, `phase-3`, `phase` or no name at all.
    pub fn subject(&self, name: Option<&str>) -> Result<Subject, Refusal> {
        let open = self.open_phase();
        let Some(name) = name else { return Ok(Subject::Phase(open)) };
        self.find(name).map(Subject::Ticket).or_else(|unknown| {
            match name.strip_prefix("phase").map(|number| number.trim_start_matches([' ', '-'])) {
                Some("") => Ok(Subject::Phase(open)),
                Some(number) => number.parse().map(Subject::Phase).map_err(|_| unknown),
                None => {
                    [Subject::Sync, Subject::Finale].into_iter().find(|other| other.to_string() == name).ok_or(unknown)
                }
            }
        })
    }

    /// What a caller's power does not settle, because it depends on the subject.
    pub fn permit(&self, caller: &Caller, subject: &Subject, answer: &Answer) -> Result<(), Refusal> {
        match (answer, subject.ticket()) {
            _ if caller.may(Power::Own) => Ok(()),
            (Answer::Approve { .. }, _) if self.awaits_trust(subject) => refuse(format!(
                "only the user can approve a ticket's own `verify` or `merge`, with `swarmdeck approve {subject}`"
            )),
            (Answer::Retry, Some(id)) if self.over_budget(&self.records[id]).is_some() => {
                refuse(format!("{subject} has used up its budget, and only the user can give it another"))
            }
            (_, None) if !caller.may(Power::Decide) => {
                refuse(format!("{subject} is the user's to decide. Name a ticket"))
            }
            _ => Ok(()),
        }
    }

    /// It goes with the user's own `retry`, and with nobody else's.
    pub fn renew_budget(&mut self, id: &TicketId) {
        let record = self.edit(id);
        record.forgiven = Spend::of(&record.usage);
    }

    /// For `Answer::Done`, `reach` says which branches hold the commit that it names.
    pub fn answer(&mut self, subject: &Subject, answer: Answer, reach: Reach) -> Result<(), Refusal> {
        if self.landing(subject).is_some_and(|landing| landing.step.is_final() && landing.refusal.is_none()) {
            return refuse(format!("{subject} is landing at this moment. Look at `swarmdeck status` again"));
        }
        match (answer, subject) {
            (Answer::Approve { commit: None }, Subject::Ticket(id)) if self.awaits_trust(subject) => {
                self.trust(id);
                self.log(Some(id), EntryKind::Approved, format!("its {} is approved", self.records[id].ticket.powers));
                Ok(())
            }
            (Answer::Approve { commit }, _) => self.approve(subject, commit.as_deref()),
            (Answer::Reject(text), _) if text.trim().is_empty() => refuse("say what should change".into()),
            (Answer::Retry, _) if self.retry_refused(|other| other == subject) || self.retry_gates(subject) => Ok(()),
            _ if self.landing(subject).is_some_and(|landing| landing.step.is_final()) => {
                refuse(format!("{subject} is being offered to git at this moment. Try again"))
            }
            (Answer::Reject(text), Subject::Ticket(id)) => self.reject(id, &text),
            (Answer::Reject(text), _) => self.reject_phase(subject, text),
            (Answer::Retry, Subject::Ticket(id)) => self.retry(id),
            (answer @ (Answer::Retry | Answer::Skip), Subject::Finale) if self.owes_finale() => {
                self.state.finale = if answer == Answer::Retry { Finale::Due } else { Finale::NotDue };
                Ok(())
            }
            (Answer::Retry, _) if self.state.stuck.is_some() => {
                (self.state.stuck, self.state.repairs) = (None, 0);
                Ok(())
            }
            (Answer::Stop, Subject::Ticket(id)) => self.stop(id),
            (Answer::Skip, Subject::Ticket(id)) => self.skip(id),
            (Answer::Done { commit }, Subject::Ticket(id)) => self.mark_done(id, commit.map(Sha), reach),
            (Answer::Restore, Subject::Ticket(id)) => self.restore(id),
            (Answer::Revert, Subject::Ticket(id)) => self.revert(id),
            _ => refuse(format!("that does not apply to {subject}. Name a ticket")),
        }
    }

    /// Nothing but runs and waits is left of what an answer set going.
    pub fn is_settled(&self, subject: &Subject) -> bool {
        let place = subject.ticket().map_or(Place::Candidate, |id| Place::Ticket(id.clone()));
        let checking = self.state.landings.iter().any(|landing| matches!(landing.step, Step::Checking(_)));
        let landing =
            self.landing(subject).is_some_and(|landing| landing.step == Step::Queued || landing.step.is_active());
        let on_github = self.landing(subject).is_some_and(|landing| self.by_pull(landing));
        let unsettled = |effect: &Effect| match effect.action {
            Action::File(_) => true,
            Action::Book { .. } | Action::Vacate(_) => false,
            _ => (effect.place == place && !effect.action.is_run()) || (on_github && effect.place == Place::GitHub),
        };
        (checking || !landing) && !self.pending.values().any(unsettled)
    }

    fn approve(&mut self, subject: &Subject, commit: Option<&str>) -> Result<(), Refusal> {
        let Some(index) = self.place_of(subject) else { return self.approve_bare_gate(subject) };
        let landing = &self.state.landings[index];
        if let Some(commit) = commit.filter(|commit| commit.len() < 4 || !landing.head.0.starts_with(commit)) {
            return refuse(format!(
                "{subject} is now at {}, not {commit}. Look at it again first",
                landing.head.short()
            ));
        }
        if landing.step != Step::AwaitingApproval && landing.is_cleared() {
            self.retry_refused(|other| other == subject);
            return Ok(());
        }
        if landing.step != Step::AwaitingApproval {
            return refuse(format!("{subject} is still being checked. `swarmdeck wait` returns when it is ready"));
        }

        let text = format!("{subject} approved at {}", landing.head.short());
        self.log(subject.ticket(), EntryKind::Approved, text);
        self.grant(index);
        Ok(())
    }

    /// Whether approving this would trust a `verify` or `merge` that no human wrote.
    pub fn awaits_trust(&self, subject: &Subject) -> bool {
        let record = subject.ticket().map(|id| &self.records[id]).filter(|_| self.landing(subject).is_none());
        record.is_some_and(|record| record.foreign && record.trusted != record.ticket.powers)
    }

    /// A person has worked in the worktree of a ticket that was ready.
    pub fn collect_again(&mut self, id: &TicketId) {
        self.withdraw(&Subject::Ticket(id.clone()));
        self.collect(id);
    }

    /// A gate with nothing to merge only opens the next phase.
    fn approve_bare_gate(&mut self, subject: &Subject) -> Result<(), Refusal> {
        match (subject, self.gate_due()) {
            (Subject::Phase(phase), Some(due)) if *phase == due && !self.has_unreleased_work() => {
                self.pass_phase(due);
                self.log(None, EntryKind::Approved, format!("{subject} approved"));
                Ok(())
            }
            _ => refuse(format!("{subject} is not waiting for approval. `swarmdeck status` shows where it stands")),
        }
    }

    fn reject(&mut self, id: &TicketId, text: &str) -> Result<(), Refusal> {
        if self.withdraw(&Subject::Ticket(id.clone())).is_none() {
            return refuse(format!("{id} has no work waiting to land. Use `swarmdeck send` for a running agent"));
        }
        self.log(Some(id), EntryKind::Overruled, format!("rejected: {text}"));
        let evidence =
            self.with_findings(&Subject::Ticket(id.clone()), format!("The reviewer sent the work back:\n\n{text}"));
        self.note_setback(id, &format!("The user rejected it: {text}"));
        self.send_back(id, evidence);
        Ok(())
    }

    fn reject_phase(&mut self, subject: &Subject, text: String) -> Result<(), Refusal> {
        if self.gate_due().map(Subject::Phase).as_ref() != Some(subject) {
            return refuse(format!(
                "the gate of {subject} is not open. Name a ticket, or add one with `swarmdeck add`"
            ));
        }
        self.withdraw(subject);
        let text = self.with_findings(subject, text);
        self.file(FilingCause::Rejected, text);
        Ok(())
    }

    fn retry(&mut self, id: &TicketId) -> Result<(), Refusal> {
        let record = &self.records[id];
        let brief = match &record.stage {
            Stage::Done(_) => return refuse(format!("{id} has landed. Add a ticket for further work")),
            Stage::Todo => return refuse(format!("{id} has not started. `swarmdeck dispatch` says why")),
            Stage::Held { then, .. } | Stage::Waiting(then) => then.clone(),
            _ if record.attempts == 0 => Brief::First,
            Stage::Failed(cause) => Brief::Retry(cause.clone()),
            _ => Brief::Retry("The user stopped the last attempt.".into()),
        };
        let rewrite = matches!(record.stage, Stage::Failed(_));
        self.log(Some(id), EntryKind::Overruled, "retry");
        self.wind_down(id, Stage::Waiting(brief), Clearing::Nothing);
        self.edit(id).spent = Spent { rewrite, ..Spent::default() };
        self.retry_providers();
        Ok(())
    }

    fn stop(&mut self, id: &TicketId) -> Result<(), Refusal> {
        if !self.records[id].stage.is_in_flight() {
            return refuse(format!("{id} is not running. `swarmdeck skip {id}` keeps it from starting"));
        }
        self.log(Some(id), EntryKind::Overruled, "stopped");
        self.wind_down(id, Stage::Stopped, Clearing::Nothing);
        Ok(())
    }

    fn skip(&mut self, id: &TicketId) -> Result<(), Refusal> {
        if matches!(self.records[id].stage, Stage::Done(_)) {
            return refuse(format!("{id} is done already"));
        }
        let released =
            self.records.values().filter(|other| other.ticket.depends.contains(id) && !other.stage.is_finished());
        let released: Vec<_> = released.map(|other| other.ticket.id.as_str()).collect();
        let text = match released.is_empty() {
            true => "skipped".to_owned(),
            false => format!("skipped; these go ahead without its work: {}", released.join(", ")),
        };
        self.log(Some(id), EntryKind::Overruled, text);
        self.wind_down(id, Stage::Skipped, Clearing::Checkout);
        Ok(())
    }

    fn mark_done(&mut self, id: &TicketId, sha: Option<Sha>, reach: Reach) -> Result<(), Refusal> {
        if matches!(self.records[id].stage, Stage::Done(_)) {
            return refuse(format!("{id} is done already"));
        }
        self.log(Some(id), EntryKind::Overruled, "marked done");
        self.wind_down(id, Stage::Done(Landed { sha, reach, unchecked: true }), Clearing::Checkout);
        self.state.synced.base = None;
        Ok(())
    }

    fn restore(&mut self, id: &TicketId) -> Result<(), Refusal> {
        let record = &self.records[id];
        match record.stage {
            Stage::Todo => refuse(format!("{id} has not started, so nothing of it is saved")),
            Stage::Held { .. } => Ok(()),
            ref stage if stage.is_in_flight() => refuse(format!("{id} is running. Run `swarmdeck stop {id}` first")),
            _ => Ok(()),
        }?;
        self.begin_for(id, Action::Restore { ticket: record.terms().clone(), branch: record.branch.clone() });
        Ok(())
    }
}
