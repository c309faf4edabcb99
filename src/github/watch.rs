//! One look at many pull requests and at their base.

use color_eyre::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Bot, GitHub, QUERIES,
    client::{complaint, parse},
    jobs::Listed,
};
use crate::model::*;

/// This many cost one point of the allowance, and are read well within GitHub's ten seconds.
const PULLS_AT_ONCE: usize = 25;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PullNode {
    number: u64,
    state: String,
    is_draft: bool,
    base_ref_name: String,
    head_ref_oid: Sha,
    merge_state_status: String,
    review_decision: Option<String>,
    pub is_merge_queue_enabled: bool,
    is_in_merge_queue: bool,
    merge_commit: Value,
    status_check_rollup: Value,
    updated_at: String,
    reviews: Value,
    comments: Value,
    reactions: Value,
}

impl PullNode {
    pub fn state(&self, base: &str) -> Result<PullState> {
        Ok(match self.state.as_str() {
            _ if self.base_ref_name != base => PullState::Closed,
            "MERGED" => PullState::Merged(parse(&self.merge_commit["oid"])?),
            "CLOSED" => PullState::Closed,
            "OPEN" if self.is_in_merge_queue => PullState::InQueue,
            "OPEN" => PullState::Open,
            other => return Err(Outage::passing(format!("a pull request is in the unknown state {other}")).into()),
        })
    }

    /// An owner's token could merge past the rules, so it is not even tried.
    fn obstacle(&self) -> Option<Obstacle> {
        let rules = |why: &str| Some(Obstacle::Rules(format!("{why}. It is merged once that is settled on GitHub")));
        match (self.merge_state_status.as_str(), self.review_decision.as_deref()) {
            _ if self.is_draft => rules("its pull request is a draft"),
            ("CLEAN" | "HAS_HOOKS" | "UNSTABLE", _) => None,
            ("BLOCKED", Some("REVIEW_REQUIRED" | "CHANGES_REQUESTED")) => {
                rules("the branch rules ask for an approving review")
            }
            ("BLOCKED", _) if self.is_merge_queue_enabled => None,
            ("BLOCKED", _) => rules("the branch rules block it"),
            _ => Some(Obstacle::Computing),
        }
    }
}

fn has_in_path(error: &Value, names: &[&str]) -> bool {
    error["path"].as_array().into_iter().flatten().any(|part| names.iter().any(|name| part == name))
}

impl GitHub {
    /// The repository, with its base as `ref`. A plan that has no branch rules refuses to list them.
    pub(super) fn repository(&self, base: &str) -> Result<Value> {
        let (mut data, errors) = self.run(QUERIES, "Base", json!({"base": format!("refs/heads/{base}")}))?;
        let has_no_rules =
            |error: &Value| error["type"] == "FORBIDDEN" && has_in_path(error, &["rules", "refUpdateRule"]);

        match errors.iter().find(|error| !has_no_rules(error)).map(|error| complaint(Some(error))) {
            Some(error) if error.is::<Outage>() => Err(error),
            Some(error) => {
                Err(Outage::lasting(format!("{error}. The token must be able to read {} and its checks", self.forge))
                    .into())
            }
            None if data["repository"].is_null() => Err(complaint(None)),
            None if data["repository"]["ref"].is_null() => {
                Err(Outage::lasting(format!("{} has no branch {base}. Push it, or set `base`", self.forge)).into())
            }
            None => Ok(data["repository"].take()),
        }
    }

    pub(super) fn pull_nodes(&self, links: &[PullLink]) -> Result<Vec<Result<PullNode>>> {
        let ids: Vec<_> = links.iter().map(|link| &link.id).collect();
        let (data, errors) = self.run(QUERIES, "Pulls", json!({"ids": ids}))?;
        let is_about = |error: &&Value, index: usize| error["path"][1].as_u64().is_none_or(|at| at == index as u64);
        let node = |index: usize| match errors.iter().find(|error| is_about(error, index)) {
            Some(error) => Err(complaint(Some(error))),
            None => parse(&data["nodes"][index]),
        };
        Ok((0..links.len()).map(node).collect())
    }

    /// Returns the base's tip too. It is read last, so it holds every merge that was seen.
    pub fn watch(&self, base: &str, links: &[PullLink], bots: &[Bot]) -> Result<(Sha, Sight)> {
        let mut sight = Sight::default();
        self.memory().opinions.retain(|id, _| links.iter().any(|link| link.id == *id));
        for chunk in links.chunks(PULLS_AT_ONCE) {
            for (link, node) in chunk.iter().zip(self.pull_nodes(chunk)?) {
                match node.and_then(|node| self.sighting(link, node, base, bots)) {
                    Ok(sighting) => sight.pulls.push(sighting),
                    Err(error) => sight.gap = Some(format!("{} cannot be read: {error:#}", link.url)),
                }
            }
        }
        let branch = &self.repository(base)?["ref"];
        let tip: Sha = parse(&branch["target"]["oid"])?;
        let mut jobs = self.jobs(&tip, &branch["target"]["statusCheckRollup"])?;
        // The base's own failures matter only where a pull request shares them.
        jobs.retain(|listed| {
            let mut theirs = sight.pulls.iter().flat_map(|pull| &pull.jobs);
            theirs.any(|job| job.state == JobState::Failed && job.key() == listed.job.key())
        });
        sight.base_jobs = self.with_evidence(jobs)?;
        let classic = branch["refUpdateRule"]["requiredStatusCheckContexts"].as_array().into_iter().flatten();
        let rules = branch["rules"]["nodes"].as_array().into_iter().flatten();
        let ruled = rules.filter_map(|rule| rule["parameters"]["requiredStatusChecks"].as_array()).flatten();
        let named =
            classic.map(|name| (name, None)).chain(ruled.map(|it| (&it["context"], it["integrationId"].as_u64())));
        let is_a_bots = |name: &str| bots.iter().any(|bot| bot.check.as_deref() == Some(name));
        sight.required = named
            .filter_map(|(name, app)| Some((name.as_str().filter(|it| !is_a_bots(it))?.to_owned(), app)))
            .collect();
        Ok((tip, sight))
    }

    fn sighting(&self, link: &PullLink, node: PullNode, base: &str, bots: &[Bot]) -> Result<Sighting> {
        let (number, head, state) = (node.number, node.head_ref_oid.clone(), node.state(base)?);
        let mut sighting = Sighting { number, head, state, obstacle: node.obstacle(), jobs: vec![], opinions: vec![] };
        if sighting.state != PullState::Open {
            return Ok(sighting);
        }
        let rollup = Some(&node.status_check_rollup).filter(|rollup| rollup["commit"]["oid"] == sighting.head.0);
        let mut jobs = self.jobs(&sighting.head, rollup.unwrap_or(&Value::Null))?;
        let looks =
            json!([node.updated_at, node.reviews, node.comments, bots.iter().map(|it| &it.name).collect::<Vec<_>>()]);
        let known = self.memory().opinions.get(&link.id).filter(|(known, _)| *known == looks).cloned();
        sighting.opinions = match known {
            Some((_, opinions)) => opinions,
            None if node.reviews["totalCount"] == 0 && node.comments["totalCount"] == 0 => Vec::new(),
            None => self.opinions(&link.id, bots)?,
        };
        self.memory().opinions.insert(link.id.clone(), (looks, sighting.opinions.clone()));
        for bot in bots {
            for Listed { job, node } in jobs.extract_if(.., |listed| bot.check.as_ref() == Some(&listed.job.name)) {
                let output = node
                    .filter(|_| job.state != JobState::Pending && job.ids.is_none())
                    .map(|it| self.output(&it, None));
                let clean = output.transpose()?.and_then(|output| bot.clean_result(&output));
                sighting.opinions.extend(clean.map(|_| bot.says(Stance::Reviewed, Some(sighting.head.0.clone()))));
            }
            let mut thumbs = node.reactions["nodes"].as_array().into_iter().flatten();
            let nods = bot.thumbs_up && thumbs.any(|it| it["user"]["login"] == Reviewer::bot_name(&bot.login));
            sighting.opinions.extend(nods.then(|| bot.says(Stance::Nods, None)));
        }
        sighting.jobs = self.with_evidence(jobs)?;
        Ok(sighting)
    }
}
