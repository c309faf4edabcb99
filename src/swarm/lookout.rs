//! When to look at GitHub: one look for all pull requests, and patience when it does not answer.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;

use super::Swarm;
use crate::model::*;

/// A look that took this long, as one does across the machine's sleep, is too old to act on.
const STALE: Duration = Duration::from_mins(5);
const LONGEST_BACKOFF: Duration = Duration::from_mins(15);
/// Fewer failures in a row are not worth an alert.
const TRIES_BEFORE_ALERT: u32 = 3;

/// None of this is stored, so after a restart nothing counts as seen.
#[derive(Clone, Debug, Default)]
pub(super) struct Lookout {
    /// None is at once.
    pub due: Option<Timestamp>,
    began: Option<Timestamp>,
    pub has_looked: bool,
    /// By pull request: the jobs when they last changed, and when that was.
    pub settling: BTreeMap<u64, ((Sha, Vec<Job>), Timestamp)>,
}

impl Swarm {
    fn open_pulls(&self) -> impl Iterator<Item = (Subject, &PullLink)> {
        let open = self.records.values().filter(|record| !record.stage.is_finished() && record.dossier.pull.is_some());
        let tickets = open.map(|record| (Subject::Ticket(record.ticket.id.clone()), &record.dossier));
        let phase = self.state.dossier.pull.is_some().then(|| (Subject::Phase(self.open_phase()), &self.state.dossier));
        tickets.chain(phase).filter_map(|(subject, dossier)| Some((subject, dossier.pull.as_ref()?.link.as_ref()?)))
    }

    pub(super) fn next_look_at_github(&self) -> Option<Timestamp> {
        let looking = || self.pending.values().any(|effect| matches!(effect.action, Action::Watch(_)));
        let wanted = || {
            (self.state.mode == Mode::Started && self.has_open_work())
                || self.open_pulls().next().is_some()
                || self.issue_to_close().is_some()
        };
        (self.commands().forge.is_some() && !looking() && wanted()).then(|| self.lookout.due.unwrap_or(self.now))
    }

    pub(super) fn look_at_github(&mut self) {
        if self.next_look_at_github().is_some_and(|due| due <= self.now) {
            (self.lookout.began, self.lookout.due) = (Some(self.now), Some(Timestamp::MAX));
            self.begin(Place::GitHub, Action::Watch(self.open_pulls().map(|(_, link)| link.clone()).collect()));
        }
    }

    /// It never shortens a wait that GitHub has asked for.
    pub(super) fn look_within(&mut self, time: Duration) {
        let asked = self.state.outage.as_ref().and_then(|(outage, _)| outage.until);
        let soonest = (self.now + time).max(asked.unwrap_or(self.now));
        self.lookout.due = self.lookout.due.map(|due| due.min(soonest));
    }

    pub(super) fn look_soon(&mut self) {
        self.look_within(Duration::ZERO);
    }

    pub(super) fn looked(&mut self, outcome: Outcome) {
        self.lookout.has_looked = true;
        let sight = match outcome {
            Outcome::Seen(sight) => sight,
            Outcome::Error(why) => return self.lost_github(Outage::passing(why)),
            _ => return,
        };
        if self.lookout.began.take().is_some_and(|began| self.since(began) > STALE) {
            return self.lookout.due = None;
        }
        match sight.gap.clone() {
            Some(why) => self.count_failure(Outage::passing(why)),
            None => self.found_github(),
        }
        self.lookout.due.get_or_insert(Timestamp::MAX);
        self.look_within(self.limits().github_poll);
        self.lookout.settling.retain(|number, _| sight.pulls.iter().any(|pull| pull.number == *number));
        let subjects: BTreeMap<_, _> = self.open_pulls().map(|(subject, link)| (link.number, subject)).collect();
        let mut seen = Vec::new();
        for sighting in &sight.pulls {
            if let Some(subject) = subjects.get(&sighting.number).filter(|it| self.sighted(it, sighting, &sight)) {
                seen.push((subject.clone(), sighting.obstacle.clone()));
            }
        }
        self.put_off_billing();
        self.take_turns(seen);
    }

    fn found_github(&mut self) {
        if self.state.outage.take().is_some_and(|(outage, tries)| is_worth_telling(&outage, tries)) {
            self.log(None, EntryKind::Project, "GitHub answers again");
        }
    }

    pub(super) fn lost_github(&mut self, outage: Outage) {
        let (poll, until) = (self.limits().github_poll, outage.until);
        self.count_failure(outage);
        let tries = self.state.outage.as_ref().map_or(1, |(_, tries)| *tries);
        let backoff = poll.saturating_mul(1 << (tries - 1).min(5)).min(LONGEST_BACKOFF.max(poll));
        self.lookout.due = Some(until.unwrap_or(self.now).max(self.now + backoff));
    }

    fn count_failure(&mut self, outage: Outage) {
        let (told, tries) =
            self.state.outage.take().map_or((false, 0), |(old, tries)| (is_worth_telling(&old, tries), tries));
        if !told && is_worth_telling(&outage, tries + 1) {
            self.log(
                None,
                EntryKind::Alert,
                format!("pull requests wait at no cost, and resume by themselves: {outage}"),
            );
        }
        self.state.outage = Some((outage, tries + 1));
    }
}

fn is_worth_telling(outage: &Outage, tries: u32) -> bool {
    outage.needs_human || tries >= TRIES_BEFORE_ALERT
}
