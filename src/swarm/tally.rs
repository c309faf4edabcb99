//! What the record adds up to: statistics, the digest, the lessons, and the few lines that are sent with no decision behind them.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::Swarm;
use crate::model::*;

const IDLE_SPELL: Duration = Duration::from_mins(10);

fn has_landed(record: &Record) -> bool {
    matches!(record.stage, Stage::Done(_)) && record.finished.is_some()
}

impl Swarm {
    pub fn stats(&self) -> Vec<Stats> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        let ended =
            self.records.values().filter(|it| it.attempts > 0 && !it.stage.is_in_flight() && it.reverts.is_none());
        for (record, agent) in ended.filter_map(|record| Some((record, record.agent.clone()?))) {
            groups
                .entry((agent, record.ticket.kind.as_ref().map(|kind| kind.to_lowercase())))
                .or_default()
                .push(record);
        }
        let sum = |((agent, kind), records): (_, Vec<&Record>)| {
            let landed = || records.iter().filter(|record| has_landed(record));
            let mut times: Vec<Duration> =
                landed().filter_map(|record| record.claimed?.duration_since(record.started?).try_into().ok()).collect();
            times.sort();
            Stats {
                agent,
                kind,
                tickets: records.len(),
                landed: landed().count(),
                first_try: landed().filter(|record| record.setbacks.is_empty()).count(),
                median_time: times.get(times.len() / 2).copied(),
                spend: Spend::of(records.iter().flat_map(|record| &record.usage)),
            }
        };
        groups.into_iter().map(sum).collect()
    }

    /// For the orchestrator to search.
    pub fn lessons(&self) -> Vec<Passage> {
        let lesson = |record: &Record| {
            let end = match &record.stage {
                _ if has_landed(record) && record.setbacks.is_empty() => "landed first time",
                _ if has_landed(record) => "landed after setbacks",
                stage if stage.is_in_flight() => "is still in flight",
                _ => "failed or was given up",
            };
            let (ticket, agent) = (&record.ticket, record.agent.as_deref().unwrap_or("its agent"));
            let setbacks: String = record.setbacks.iter().map(|setback| format!("Setback: {setback}\n")).collect();
            let about = text::list(ticket.kind.iter().chain(&ticket.owns));
            let prompt = text::head(&ticket.prompt, 800);
            let text =
                format!("{} ({about}), by {agent}, {end}.\n{setbacks}Its prompt began: {prompt}", ticket.label());
            Passage { source: format!("ticket {}", ticket.id), text }
        };
        self.records.values().filter(|record| has_landed(record) || !record.setbacks.is_empty()).map(lesson).collect()
    }

    pub fn digest(&self, since: Timestamp) -> Digest {
        let mut landed: Vec<_> =
            self.records.values().filter(|it| has_landed(it) && it.finished >= Some(since)).collect();
        landed.sort_by_key(|record| record.finished);
        let running: Vec<_> = self.records.values().filter(|record| record.stage.is_in_flight()).collect();
        let cost = |records: &[&Record]| Spend::of(records.iter().flat_map(|record| &record.usage));
        Digest {
            since,
            landed: landed.iter().map(|record| (record.ticket.id.clone(), record.ticket.label().to_owned())).collect(),
            cost: cost(&landed),
            running: running.len(),
            cost_of_running: cost(&running),
            to_do: self.planned().filter(|record| record.stage == Stage::Todo).count(),
            waits: self.inbox().iter().map(|decision| format!("{} {}", decision.id, decision.title)).collect(),
        }
    }

    pub(super) fn next_digest(&self) -> Option<Timestamp> {
        self.digest_time?.after(self.state.digested?, &self.zone)
    }

    pub(super) fn send_notices(&mut self) {
        let since = *self.state.digested.get_or_insert(self.now);
        if self.next_digest().is_some_and(|due| due <= self.now) {
            self.state.digested = Some(self.now);
            let digest = self.digest(since);
            if digest.has_news() {
                self.log(None, EntryKind::Notice, digest.to_string().trim_end());
            }
        }
        let at_work = || self.records.values().filter(|record| record.stage.is_at_work());
        match (at_work().next().is_some(), self.state.idle_since) {
            (false, None) => self.state.idle_since = Some(self.now),
            (true, Some(since)) => {
                let fresh = text::list(at_work().filter(|record| record.attempts == 0).map(|record| &record.ticket.id));
                self.state.idle_since = None;
                if self.since(since) >= IDLE_SPELL && !fresh.is_empty() {
                    self.log(None, EntryKind::Notice, format!("work has begun on {fresh}"));
                }
            }
            _ => {}
        }
    }

    /// An issue is closed once its work is in the base.
    pub(super) fn close_issues(&mut self) {
        let closing = self.pending.values().any(|effect| matches!(effect.action, Action::CloseIssue { .. }));
        if self.commands().forge.is_none() || closing || self.state.outage.is_some() {
            return;
        }
        if let Some((ticket, number, sha)) = self.issue_to_close() {
            self.begin(Place::GitHub, Action::CloseIssue { ticket, number, sha });
        }
    }

    pub(super) fn issue_to_close(&self) -> Option<(TicketId, u64, Sha)> {
        self.records.values().find_map(|record| match (&record.stage, record.ticket.issue) {
            (Stage::Done(Landed { sha: Some(sha), reach, .. }), Some(number))
                if reach.includes(Target::Base) && !record.issue_closed =>
            {
                Some((record.ticket.id.clone(), number, sha.clone()))
            }
            _ => None,
        })
    }
}
