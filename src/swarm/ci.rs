//! CI's verdict on the commit that was pushed. Empty is not green, and neither is unknown.

use std::time::Duration;

use super::{Swarm, opinions::overdue};
use crate::model::{text::list, *};

/// "Not started" and "there is none" look the same, so an empty list goes to the human after this long.
const START_PATIENCE: Duration = Duration::from_mins(10);
/// Jobs that were refused for billing are tried again after this many times `provider_retry`.
const BILLING_RETRIES: u32 = 30;

fn names<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> String {
    list(jobs.into_iter().map(Job::key))
}

fn evidence<'a>(jobs: impl IntoIterator<Item = &'a Job> + Clone) -> String {
    let logs = jobs.clone().into_iter().take(3).map(|job| format!("\n\n{}:\n{}", job.key(), job.evidence));
    format!("CI failed: {}.{}", names(jobs), logs.collect::<String>())
}

impl Swarm {
    /// Returns whether the landing is gone.
    pub(super) fn weigh_ci(&mut self, index: usize, pull: &Pull, sighting: &Sighting, sight: &Sight) -> bool {
        // A job that has been run again is still listed as it was, until the new one begins.
        let is_stale = |job: &Job| job.ids.is_some_and(|(id, _)| pull.reruns.iter().any(|(_, old)| *old == id));
        let at = |states: &[JobState]| -> Vec<_> {
            sighting.jobs.iter().filter(|job| states.contains(&job.state) && !is_stale(job)).collect()
        };
        let on_base = |job: &Job| sight.base_jobs.iter().find(|other| other.key() == job.key()).map(|it| it.state);
        let is_new = |job: &&Job| job.ids.is_some() && pull.reruns.iter().all(|(key, _)| *key != job.key());
        let (failed, refused) = (at(&[JobState::Failed]), at(&[JobState::Refused]));
        let may_excuse = self.may_excuse(index) && failed.iter().all(|job| on_base(job) == Some(JobState::Failed));
        let again: Vec<_> = at(&[JobState::Failed, JobState::Cancelled]).into_iter().filter(is_new).collect();
        let (waited, limit) = (self.since(pull.tip_since), self.limits().ci_timeout);
        let unpaid = !refused.is_empty() || (pull.unpaid && at(&[JobState::Passed, JobState::Failed]).is_empty());
        if unpaid != pull.unpaid {
            self.edit_dossier(&self.state.landings[index].subject.clone())
                .pull
                .iter_mut()
                .for_each(|pull| pull.unpaid = unpaid);
        }
        let was_excused = self.state.landings[index].excuse.take().is_some();
        let (verdict, note) = if !refused.is_empty() {
            self.refused_for_billing(index, &refused)
        } else if !failed.is_empty() && (may_excuse || (was_excused && !self.is_current(index))) {
            self.blame_base(index, &failed, sight)
        } else if !again.is_empty() {
            self.rerun(index, &again);
            (Verdict::Pending, format!("runs {} again", names(again)))
        } else if !failed.is_empty() && waited < limit && failed.iter().all(|it| on_base(it) == Some(JobState::Pending))
        {
            (Verdict::Pending, format!("{} failed, and the base has not finished it yet", names(failed)))
        } else if !failed.is_empty() {
            self.set_gate(index, GateKind::Ci, "CI", Verdict::Failed, names(failed.clone()));
            self.landing_red(index, evidence(failed));
            return true;
        } else if let stuck @ [_, ..] = &at(&[JobState::Cancelled, JobState::NeedsAction])[..] {
            (
                Verdict::NeedsHuman,
                format!("{} was cancelled, or needs an action of yours on GitHub", names(stuck.to_vec())),
            )
        } else {
            let running = sighting.jobs.iter().filter(|job| job.state == JobState::Pending || is_stale(job));
            self.read_rest(sighting, sight, running.collect(), waited)
        };
        self.set_gate(index, GateKind::Ci, "CI", verdict, note);
        false
    }

    /// Nothing has failed.
    fn read_rest(&mut self, seen: &Sighting, sight: &Sight, running: Vec<&Job>, waited: Duration) -> (Verdict, String) {
        let (limit, settings) = (self.limits().ci_timeout, &self.commands().github);
        let configured = settings.required_checks.iter().map(|name| (name, None));
        let required = sight.required.iter().map(|(name, app)| (name, *app)).chain(configured);
        let is_there = |(name, app): &(&String, Option<u64>)| {
            seen.jobs.iter().any(|job| job.name == **name && (app.is_none() || job.app.is_none() || job.app == *app))
        };
        let missing = list(required.filter(|check| !is_there(check)).map(|(name, _)| name));
        let passed = seen.jobs.iter().filter(|job| job.state == JobState::Passed).count();
        if !running.is_empty() {
            let what = format!("{passed}/{}, waits for {}", seen.jobs.len(), names(running));
            return overdue(&what, waited, limit);
        }
        if !missing.is_empty() {
            return overdue(&format!("the required {missing} has not reported"), waited, limit);
        }
        if passed == 0 && settings.require_ci {
            let what = "no job has run (with no CI, set `require_ci = false`)";
            return overdue(what, waited, limit.min(START_PATIENCE));
        }

        // A workflow that starts late would be missed, so the list must read the same twice.
        let (now, reading) = (self.now, (seen.head.clone(), seen.jobs.clone()));
        let (known, since) = self.lookout.settling.entry(seen.number).or_insert_with(|| (reading.clone(), now));
        if *known != reading {
            (*known, *since) = (reading, now);
        }
        let since = *since;
        let verdict = if self.since(since) >= self.limits().github_poll { Verdict::Passed } else { Verdict::Pending };
        (verdict, if seen.jobs.is_empty() { "none is set up".into() } else { format!("{passed}/{}", seen.jobs.len()) })
    }

    fn rerun(&mut self, index: usize, jobs: &[&Job]) {
        let (subject, now) = (self.state.landings[index].subject.clone(), self.now);
        let Some(pull) = &mut self.edit_dossier(&subject).pull else { return };
        pull.reruns.extend(jobs.iter().filter_map(|job| Some((job.key(), job.ids?.0))));
        pull.tip_since = now;
        let runs: std::collections::BTreeSet<_> = jobs.iter().filter_map(|job| Some(job.ids?.1)).collect();
        self.log(subject.ticket(), EntryKind::Checked, format!("{} runs again for {subject}", names(jobs.to_vec())));
        self.begin(Place::GitHub, Action::Rerun { subject, runs: runs.into_iter().collect() });
    }

    fn refused_for_billing(&mut self, index: usize, jobs: &[&Job]) -> (Verdict, String) {
        let (next, known) = (self.now + self.limits().provider_retry * BILLING_RETRIES, self.state.ci_refused);
        if known.is_none() {
            let text =
                "GitHub starts no jobs, for billing. Work waits at no cost, and resumes by itself once that is mended";
            self.log(None, EntryKind::Alert, text);
            self.state.ci_refused = Some(next);
        }
        // Refused jobs use no minutes, so every pull request tries in the same look.
        if known.is_some_and(|due| due <= self.now) {
            self.rerun(index, jobs);
            let subject = self.state.landings[index].subject.clone();
            // It has not had its one run again yet.
            let reruns = self.edit_dossier(&subject).pull.iter_mut().flat_map(|pull| &mut pull.reruns);
            reruns.for_each(|(key, _)| key.clear());
        }
        (Verdict::Pending, "GitHub refused to start it, for billing".into())
    }

    /// After every pull request has been weighed.
    pub(super) fn put_off_billing(&mut self) {
        let next = self.now + self.limits().provider_retry * BILLING_RETRIES;
        let is_unpaid =
            |landing: &Landing| self.dossier(&landing.subject).pull.as_ref().is_some_and(|pull| pull.unpaid);
        self.state.ci_refused = self.state.ci_refused.filter(|_| self.state.landings.iter().any(is_unpaid));
        self.state.ci_refused.iter_mut().filter(|due| **due <= self.now).for_each(|due| *due = next);
    }

    /// The repair itself is not excused, and neither is anything once the repair has been given up.
    fn may_excuse(&self, index: usize) -> bool {
        let is_repair =
            self.state.landings[index].subject.ticket().is_some_and(|id| self.records[id].ticket.is_repair());
        !is_repair && (self.state.red != self.tips.base || self.is_repairing())
    }

    fn blame_base(&mut self, index: usize, failed: &[&Job], sight: &Sight) -> (Verdict, String) {
        let red = sight.base_jobs.iter().filter(|job| job.state == JobState::Failed);
        if self.state.red != self.tips.base && red.clone().next().is_some() {
            self.tip_is_red(Target::Base, self.tips.base.clone(), evidence(red));
        }
        let landing = &mut self.state.landings[index];
        (landing.excuse, landing.has_turn) = (Some(evidence(failed.to_vec())), false);
        (Verdict::Pending, format!("{} fails on the base too", names(failed.to_vec())))
    }
}
