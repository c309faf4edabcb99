//! What bots and people have said on a pull request, as gates. None of the bots approves, so a finished review with
//! nothing that blocks is their pass.

use std::{collections::BTreeSet, time::Duration};

use super::Swarm;
use crate::model::*;

impl Swarm {
    pub(super) fn weigh_opinions(&mut self, index: usize, pull: &Pull, opinions: &[Opinion]) {
        let listed: Vec<_> = self.commands().reviewers.iter().filter(|it| it.agent().is_none()).cloned().collect();
        let landing = &self.state.landings[index];
        let heard = opinions.iter().map(|opinion| opinion.author.clone());
        let names: BTreeSet<_> =
            heard.chain(landing.gates_of(GateKind::PullReview).map(|it| it.name.clone())).collect();
        let (subject, head) = (landing.subject.clone(), landing.head.clone());
        let waited = self.since(pull.head_since);
        for name in names {
            let reviewer = listed.iter().find(|reviewer| reviewer.name() == name);
            let said: Vec<_> = opinions.iter().filter(|opinion| opinion.author == name).collect();
            let is_bot = reviewer.is_some_and(|reviewer| matches!(reviewer.critic, Critic::Bot { .. }));
            let blocks_at = reviewer.map_or(Reviewer::USUAL_BLOCKS_AT, |reviewer| reviewer.blocks_at);
            let told = |finding: &Finding| {
                let known = &self.dossier(&subject).findings;
                known.iter().any(|raised| raised.sent && raised.reviewer == name && raised.finding.is_same(finding))
            };
            // A bot is asked again for each head. A person says a thing once, and it counts whenever they said it.
            let findings = said.iter().filter(|opinion| !is_bot || is_of_head(opinion, pull));
            let findings = findings.flat_map(|opinion| &opinion.findings).filter(|finding| is_bot || !told(finding));
            let findings = findings.cloned().collect();
            let judged = self.judge(&subject, &head, &name, blocks_at, findings);
            let gate = match (judged, awaited(is_bot, reviewer.is_some(), &said, pull), reviewer) {
                ((Verdict::Passed, _), Some(what), Some(reviewer)) => Some(overdue(what, waited, reviewer.timeout)),
                ((Verdict::Passed, _), Some(what), None) => Some((Verdict::NeedsHuman, what.into())),
                // A passing remark is no review.
                ((Verdict::Passed, _), None, None) if !approves(&said, pull) => None,
                (judged, ..) => Some(judged),
            };
            match gate {
                Some((verdict, note)) => self.set_gate(index, GateKind::PullReview, &name, verdict, note),
                None => {
                    self.state.landings[index].gates.retain(|it| it.kind != GateKind::PullReview || it.name != name)
                }
            }
        }
    }
}

fn is_of_head(opinion: &Opinion, pull: &Pull) -> bool {
    match &opinion.commit {
        Some(commit) => commit.len() >= 7 && pull.commits.iter().any(|ours| ours.0.starts_with(commit)),
        None => opinion.stance == Stance::Nods && pull.earlier.is_empty(),
    }
}

/// A request for changes stands until its author approves, whatever else they say.
fn standing<'a>(said: &[&'a Opinion]) -> Option<&'a Opinion> {
    said.iter().rfind(|opinion| matches!(opinion.stance, Stance::Approves | Stance::RequestsChanges)).copied()
}

fn approves(said: &[&Opinion], pull: &Pull) -> bool {
    standing(said).is_some_and(|opinion| opinion.stance == Stance::Approves && is_of_head(opinion, pull))
}

fn awaited(is_bot: bool, is_listed: bool, said: &[&Opinion], pull: &Pull) -> Option<&'static str> {
    if is_bot {
        let finished = said.iter().any(|opinion| opinion.stance != Stance::Remarks && is_of_head(opinion, pull));
        (!finished).then_some("has not reviewed this commit")
    } else if standing(said).is_some_and(|opinion| opinion.stance == Stance::RequestsChanges) {
        Some("has requested changes, and not approved since")
    } else {
        (is_listed && !approves(said, pull)).then_some("has not approved this commit")
    }
}

pub(super) fn overdue(what: &str, waited: Duration, limit: Duration) -> (Verdict, String) {
    match waited < limit {
        true => (Verdict::Pending, what.into()),
        false => (Verdict::NeedsHuman, format!("{what}, after {}", humantime::format_duration(limit))),
    }
}
