//! A landing's pull request: pushed, seen, and merged. Only a look at GitHub that has just come moves one on.

use super::Swarm;
use crate::model::*;

impl Swarm {
    /// What a pull request has stays in it, so a newer base is merged into that and not into the bare head.
    pub(super) fn head_to_merge(&self, landing: &Landing) -> Sha {
        let pull = self.dossier(&landing.subject).pull.as_ref().filter(|_| self.by_pull(landing));
        pull.filter(|pull| pull.head.as_ref() == Some(&landing.head)).map_or(&landing.head, |pull| &pull.tip).clone()
    }

    pub(super) fn is_published(&self, landing: &Landing) -> bool {
        let pull = self.dossier(&landing.subject).pull.as_ref().filter(|_| self.by_pull(landing));
        pull.is_some_and(|pull| pull.link.is_some() && pull.head.as_ref() == Some(&landing.head))
    }

    pub(super) fn is_current(&self, index: usize) -> bool {
        self.state.landings[index].candidate.as_ref().is_some_and(|candidate| candidate.tip == self.tips.base)
    }

    /// What the work in a ticket's worktree must build on.
    pub(super) fn carry(&self, record: &Record) -> Option<Sha> {
        let of_phase = self.state.dossier.pull.as_ref().filter(|_| record.ticket.resolves_conflict());
        record.dossier.pull.as_ref().or(of_phase).map(|pull| pull.tip.clone())
    }

    pub(super) fn publish(&mut self, index: usize) {
        let Landing { subject, head, candidate: Some(Candidate { sha, .. }), gates, .. } =
            self.state.landings[index].clone()
        else {
            return;
        };
        let (branch, title, parts) = match &subject {
            Subject::Ticket(id) => {
                let (record, reviews) = (&self.records[id], gates.iter().filter(|it| it.kind == GateKind::Review));
                let reviewed_by =
                    reviews.filter(|it| it.verdict == Verdict::Passed).map(|it| it.name.clone()).collect();
                let branch = record.branch.clone().unwrap_or_else(|| record.terms().branch());
                (branch, format!("{id}: {}", record.terms().label()), vec![Part { reviewed_by, ..part(record) }])
            }
            _ => {
                let parts: Vec<_> = self.unreleased().map(part).collect();
                let title = format!("Phase {}: {}", self.open_phase(), text::list(parts.iter().map(|part| &part.id)));
                (INTEGRATION.into(), title, parts)
            }
        };
        let Pull { link, retries, .. } = self.offer(&subject, Some(head.clone()), sha.clone()).clone();
        let proposal = Proposal { subject, head, sha, branch, link, retries, title, gates, parts };
        self.begin(Place::GitHub, Action::Publish(Box::new(proposal)));
        self.state.landings[index].step = Step::Publishing;
    }

    /// Notes a new tip of the pull request's branch. With no head, it is someone else's.
    fn offer(&mut self, subject: &Subject, head: Option<Sha>, tip: Sha) -> &mut Pull {
        let now = self.now;
        let pull = self.edit_dossier(subject).pull.get_or_insert_with(|| Pull {
            link: None,
            tip: tip.clone(),
            head: head.clone(),
            commits: Vec::new(),
            earlier: Vec::new(),
            head_since: now,
            tip_since: now,
            reruns: Vec::new(),
            unpaid: false,
            retries: 0,
        });
        if head.is_none() || pull.head != head {
            pull.earlier.append(&mut pull.commits);
            (pull.head, pull.head_since) = (head, now);
        }
        if !pull.commits.contains(&tip) {
            pull.commits.push(tip.clone());
            (pull.tip_since, pull.reruns) = (now, Vec::new());
        }
        pull.tip = tip;
        pull
    }

    pub(super) fn github_effect_finished(&mut self, action: Action, outcome: Outcome) {
        if let Outcome::Unreachable(outage) = &outcome {
            self.lost_github(outage.clone());
        }
        match (action, outcome) {
            (Action::Watch(_), outcome) => self.looked(outcome),
            (Action::Publish(proposal), outcome) => self.published(*proposal, outcome),
            (Action::MergePull { subject, .. }, outcome) => self.submitted(&subject, outcome),
            (Action::CloseIssue { .. }, Outcome::Unreachable(_)) => {}
            (Action::CloseIssue { ticket, number, .. }, outcome) => {
                self.edit(&ticket).issue_closed = true;
                let why = if let Outcome::Error(why) = outcome {
                    format!("could not be closed: {why}")
                } else {
                    "is closed".into()
                };
                self.log(Some(&ticket), EntryKind::Published, format!("issue #{number} {why}"));
            }
            (Action::Rerun { subject, .. }, outcome) if outcome != Outcome::Done => {
                let Some(pull) = &mut self.edit_dossier(&subject).pull else { return };
                // After an outage it is asked for again. After a refusal, the job's failure stands.
                pull.reruns.iter_mut().for_each(|(_, id)| *id = 0);
                pull.reruns.retain(|_| !matches!(outcome, Outcome::Unreachable(_)));
            }
            _ => {}
        }
    }

    fn published(&mut self, proposal: Proposal, outcome: Outcome) {
        let (subject, now) = (&proposal.subject, self.now);
        if let (Outcome::Published(link) | Outcome::Diverged(link, _), Some(pull)) =
            (&outcome, &mut self.edit_dossier(subject).pull)
            && pull.link.replace(link.clone()).is_none()
        {
            self.log(subject.ticket(), EntryKind::Published, format!("{subject} has the pull request {}", link.url));
        }
        let is_it = |landing: &Landing| landing.step == Step::Publishing && landing.head == proposal.head;
        let Some(index) = self.place_of(subject).filter(|index| is_it(&self.state.landings[*index])) else { return };
        match outcome {
            Outcome::Published(_) => {
                let landing = &mut self.state.landings[index];
                (landing.step, landing.refusal) = (Step::Watching, None);
                // The clocks of CI and the reviewers start when there is something for them to see.
                if let Some(pull) = &mut self.edit_dossier(subject).pull {
                    pull.tip_since = now;
                    pull.head_since = if pull.commits.len() == 1 { now } else { pull.head_since };
                }
                self.look_within(self.limits().github_poll);
            }
            Outcome::Diverged(_, theirs) => {
                let text =
                    format!("its pull request has {}, which is taken in and checked as new work", theirs.short());
                self.log(subject.ticket(), EntryKind::Published, text);
                self.offer(subject, None, theirs);
                self.withdraw(subject);
                subject.ticket().into_iter().for_each(|id| self.collect(id));
            }
            Outcome::Error(why) => self.refused(index, why),
            _ => self.state.landings[index].step = Step::Refused { retry_at: self.lookout.due.unwrap_or(now) },
        }
    }

    fn submitted(&mut self, subject: &Subject, outcome: Outcome) {
        let Some(index) = self.place_of(subject) else { return };
        match outcome {
            Outcome::Landed(sha) => self.pull_merged(subject, sha),
            Outcome::Done => {
                self.log(subject.ticket(), EntryKind::Published, format!("{subject} is in GitHub's queue"))
            }
            outcome => {
                // It may have been merged all the same, and the next look says so.
                self.state.landings[index].step = Step::Watching;
                if let Outcome::Error(why) = outcome {
                    self.note_refusal(index, why);
                }
            }
        }
    }

    fn pull_merged(&mut self, subject: &Subject, sha: Sha) {
        let whole =
            self.landing(subject).is_some_and(|landing| self.is_published(landing) && !landing.step.is_active());
        match subject {
            _ if whole => self.landed(subject, sha),
            Subject::Ticket(id) => {
                self.log(
                    Some(id),
                    EntryKind::Alert,
                    "was merged on GitHub with work still under way. That work is saved",
                );
                let landed = Landed { sha: Some(sha), reach: Reach::Only(Target::Base), unchecked: true };
                self.ticket_landed(id, landed, Target::Base);
            }
            _ => {
                self.log(None, EntryKind::Published, "the phase's pull request was merged; later work gets another");
                self.withdraw(subject);
                self.state.dossier.pull = None;
            }
        }
        self.look_soon();
    }

    fn pull_closed(&mut self, subject: &Subject, link: &PullLink) {
        let cause = format!("Its pull request {} was closed, or pointed at another branch.", link.url);
        self.edit_dossier(subject).pull = None;
        self.withdraw(subject);
        match subject {
            Subject::Ticket(id) => self.halt(id, cause),
            _ => self.get_stuck(cause),
        }
    }

    /// Returns whether its gates now stand as GitHub has them.
    pub(super) fn sighted(&mut self, subject: &Subject, sighting: &Sighting, sight: &Sight) -> bool {
        let Some(pull @ Pull { link: Some(link), .. }) = &self.dossier(subject).pull.clone() else { return false };
        let busy = self.pending.values().any(|effect| match &effect.action {
            Action::Publish(proposal) => proposal.subject == *subject,
            Action::Rerun { subject: other, .. } | Action::MergePull { subject: other, .. } => other == subject,
            _ => false,
        });
        let watched = |landing: &Landing| {
            self.is_published(landing)
                && matches!(landing.step, Step::Watching | Step::AwaitingApproval | Step::Submitted)
        };
        let index = self.place_of(subject).filter(|index| watched(&self.state.landings[*index]));
        match (&sighting.state, index) {
            _ if busy => {}
            (PullState::Merged(sha), _) => {
                // An older head was merged just before the newer one was pushed.
                if pull.earlier.contains(&sighting.head) {
                    self.offer(subject, None, sighting.head.clone());
                }
                self.pull_merged(subject, sha.clone());
            }
            (PullState::Closed, _) => self.pull_closed(subject, link),
            (_, None) => {}
            (PullState::InQueue, Some(index)) => self.state.landings[index].step = Step::Submitted,
            (PullState::Open, Some(index)) if self.state.landings[index].step == Step::Submitted => {
                let why = "GitHub's merge queue dropped it. Approval puts it back".into();
                self.state.landings[index].gates.retain(|gate| gate.name != "merge queue");
                self.set_gate(index, GateKind::Guard, "merge queue", Verdict::NeedsHuman, why);
                self.ask_approval(index);
            }
            // GitHub shows a push a moment after it has taken it.
            (PullState::Open, Some(index)) if sighting.head != pull.tip => {
                if !pull.has_pushed(&sighting.head) || self.since(pull.tip_since) > self.limits().github_poll * 4 {
                    self.publish(index);
                }
            }
            (PullState::Open, Some(index)) => {
                self.weigh_opinions(index, pull, &sighting.opinions);
                return !self.send_back_if_blocked(index) && !self.weigh_ci(index, pull, sighting, sight);
            }
        }
        false
    }

    /// Of the pull requests just seen, asks about those that are ready, and merges one or brings one up to date.
    pub(super) fn take_turns(&mut self, seen: Vec<(Subject, Option<Obstacle>)>) {
        let mut seen: Vec<_> =
            seen.into_iter().filter_map(|(it, obstacle)| Some((self.place_of(&it)?, obstacle))).collect();
        seen.sort_by_key(|(index, _)| *index);
        let (mut green, mut behind) = (Vec::new(), Vec::new());
        for (index, obstacle) in seen {
            let (current, landing) = (self.is_current(index), &mut self.state.landings[index]);
            if landing.step == Step::AwaitingApproval && !landing.needs_human() {
                landing.step = Step::Watching;
            }
            let waits = |kind| landing.gates_of(kind).any(|gate| gate.verdict == Verdict::Pending);
            let all_open = landing.gates.iter().all(Gate::is_open);
            match (landing.step, current, waits(GateKind::PullReview), waits(GateKind::Ci)) {
                (Step::Watching, false, false, ci_runs) => behind.push((!landing.is_cleared(), ci_runs, index)),
                (Step::Watching, true, false, false) if !all_open => self.ask_approval(index),
                (Step::Watching, true, false, false) => match obstacle {
                    Some(Obstacle::Rules(why)) => self.note_refusal(index, why),
                    Some(Obstacle::Computing) => landing.has_turn = true,
                    None => green.push(index),
                },
                _ => {}
            }
        }
        let landings = &self.state.landings;
        if landings.iter().any(|landing| landing.step == Step::Submitted) {
            return;
        }
        // One that only awaits an answer from the human gives way to one that will land.
        let in_way = |index: usize| {
            let outranks = |other: &Landing| other.is_cleared() || !landings[index].is_cleared();
            landings.iter().enumerate().any(|(at, other)| at != index && other.has_turn && outranks(other))
        };
        behind.sort_by_key(|(uncleared, ci_runs, index)| (*uncleared, !landings[*index].has_turn, *ci_runs, *index));
        let lands_sooner = |index: usize| {
            let is_running = |at: usize| self.is_current(at) && landings[at].step == Step::Watching;
            (0..index)
                .any(|at| is_running(at) && landings[at].is_cleared() && !super::queue::waits_on_human(&landings[at]))
        };
        if let Some(index) = green.iter().find(|index| landings[**index].has_turn || !in_way(**index)) {
            self.submit(*index);
        } else if let Some((.., index)) =
            behind.into_iter().next().filter(|(.., at)| landings[*at].has_turn || !(in_way(*at) || lands_sooner(*at)))
        {
            self.state.landings.iter_mut().enumerate().for_each(|(at, landing)| landing.has_turn = at == index);
            self.state.landings[index].step = Step::Queued;
        }
    }

    fn submit(&mut self, index: usize) {
        let Landing { subject, candidate: Some(candidate), .. } = self.state.landings[index].clone() else { return };
        let Some(link) = self.dossier(&subject).pull.as_ref().and_then(|pull| pull.link.clone()) else { return };
        self.begin(Place::GitHub, Action::MergePull { subject, link, candidate });
        self.state.landings[index].step = Step::Submitted;
    }
}

fn part(record: &Record) -> Part {
    let Dossier { change, summary, reviewed_by, .. } = record.dossier.clone();
    Part { id: record.ticket.id.clone(), title: record.terms().label().to_owned(), summary, change, reviewed_by }
}
