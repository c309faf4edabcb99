//! What has been spent, and the budgets and the deadline that end the spending.

use jiff::Timestamp;

use super::Swarm;
use crate::model::*;

impl Swarm {
    pub(super) fn used(&mut self, id: &TicketId, usage: Vec<Usage>, quota: Option<Quota>) {
        if !self.records.contains_key(id) {
            return;
        }
        let record = self.edit(id);
        let (more, working) = (take_in(&mut record.usage, usage), record.stage == Stage::Working);
        self.spend_today(more);
        if let Some(provider) = self.provider_of(id).filter(|_| quota.is_some()) {
            provider.quota = quota;
        }
        if more.tokens > 0 && working {
            self.edit(id).spent.free_restarts = 0;
            self.served(id);
        }
    }

    pub(super) fn errand_used(&mut self, run: RunId, usage: Vec<Usage>) {
        if let Some(errand) = self.state.errands.iter_mut().find(|errand| errand.run == Some(run)) {
            let more = take_in(&mut errand.usage, usage);
            self.spend_today(more);
        }
    }

    fn spend_today(&mut self, more: Spend) {
        self.state.unpriced_forgiven = self.state.unpriced_forgiven.min(self.spent_today().unpriced);
        self.state.today = (self.room.day_ends, self.spent_today().plus(more));
    }

    pub(super) fn spent_today(&self) -> Spend {
        let (day_ends, spend) = self.state.today;
        if self.now < day_ends { spend } else { Spend::default() }
    }

    pub(super) fn day_budget_hold(&self) -> Option<Hold> {
        let forgiven = Spend { unpriced: self.state.unpriced_forgiven, ..Spend::default() };
        self.limits().budget.day?.refuses(self.spent_today().since(forgiven)).map(Hold::Budget)
    }

    pub fn over_budget(&self, record: &Record) -> Option<String> {
        self.limits().budget.ticket?.refuses(Spend::of(&record.usage).since(record.forgiven))
    }

    pub(super) fn budget_wakes(&self) -> impl Iterator<Item = Timestamp> {
        let deadline = self.state.until.filter(|_| self.state.mode == Mode::Started);
        self.day_budget_hold().map(|_| self.state.today.0).into_iter().chain(deadline)
    }

    pub(super) fn enforce_budgets(&mut self) {
        let working: Vec<_> = self
            .records
            .values()
            .filter(|record| record.stage == Stage::Working)
            .map(|record| record.ticket.id.clone())
            .collect();
        let day = self.day_budget_hold();
        if std::mem::replace(&mut self.state.over_budget, day.is_some()) != day.is_some() {
            day.iter().for_each(|hold| self.log(None, EntryKind::Alert, format!("paused: {hold}")));
        }
        let late = self.state.until.is_some_and(|until| until <= self.now);
        if late && self.state.mode == Mode::Started {
            self.state.mode = Mode::Paused;
            self.log(
                None,
                EntryKind::Project,
                "paused: the time given to --until has come, and work in flight is saved",
            );
        }
        for id in working {
            if let Some(why) = self.over_budget(&self.records[&id]) {
                self.hold_for_human(&id, format!("Its {why}."));
            } else if late || day.is_some() {
                self.suspend(&id);
            }
        }
    }
}

/// Each figure is a conversation's total, so hearing it twice counts it once. Returns what is new.
fn take_in(known: &mut Vec<Usage>, usage: Vec<Usage>) -> Spend {
    let before = Spend::of(&*known);
    for new in usage {
        match known.iter_mut().find(|old| (&old.conversation, &old.model) == (&new.conversation, &new.model)) {
            Some(old) if old.tokens.total() > new.tokens.total() => {}
            Some(old) => *old = Usage { attempt: old.attempt, ..new },
            None => known.push(new),
        }
    }
    Spend::of(&*known).since(before)
}
