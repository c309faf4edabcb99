//! Opening, describing and merging a pull request. Each call looks before it writes, so it can be repeated.

use color_eyre::{
    Result,
    eyre::{OptionExt, bail},
};
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GitHub, client::parse};
use crate::model::*;

/// Starts each hidden mark that swarmdeck leaves.
pub(super) const MARK: &str = "<!-- swarmdeck";
const BEGIN: &str = "<!-- swarmdeck: begin -->";
const END: &str = "<!-- swarmdeck: end -->";
const MAX_BODY_CHARS: usize = 55_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenPull {
    id: String,
    number: u64,
    url: String,
    #[serde(default)]
    body: String,
    #[serde(default)]
    is_cross_repository: bool,
}

impl OpenPull {
    pub fn link(&self, branch: &str) -> PullLink {
        PullLink { number: self.number, id: self.id.clone(), url: self.url.clone(), branch: branch.into() }
    }
}

pub enum Merged {
    As(Sha),
    InQueue,
    /// The head or the base has moved.
    TooLate,
}

/// What people have written around swarmdeck's part stays.
fn with_our_part(body: &str, ours: &str) -> String {
    let ours: String = ours.replace(MARK, "").chars().take(MAX_BODY_CHARS).collect();
    let (before, rest) = body.split_once(BEGIN).unwrap_or((body, END));
    let after = rest.split_once(END).map_or(rest, |(_, after)| after);
    format!("{}\n\n{BEGIN}\n{}\n{END}{after}", before.trim_end(), ours.trim()).trim_start().to_owned()
}

impl GitHub {
    /// A fork may have a branch of the same name, and its pull request is a stranger's.
    pub fn find(&self, base: &str, branch: &str) -> Result<Option<OpenPull>> {
        let found: Vec<OpenPull> = Self::all(None, |after| {
            Ok(self.ask("Find", json!({"base": base, "branch": branch, "after": after}))?["repository"]["pullRequests"]
                .take())
        })?;
        Ok(found.into_iter().find(|pull| !pull.is_cross_repository))
    }

    pub fn open(&self, base: &str, branch: &str, title: &str, body: &str) -> Result<OpenPull> {
        let (repository, title) = (self.repository(base)?["id"].take(), title.chars().take(200).collect::<String>());
        let input = json!({
            "repositoryId": repository, "baseRefName": base, "headRefName": branch,
            "title": title, "body": with_our_part("", body),
        });
        match self.ask("Open", json!({"input": input})) {
            Ok(opened) => parse(&opened["createPullRequest"]["pullRequest"]),
            Err(error) if error.to_string().contains("already exists") => self.find(base, branch)?.ok_or(error),
            Err(error) => Err(error),
        }
    }

    pub fn describe(&self, pull: &OpenPull, ours: &str) -> Result<()> {
        let body = with_our_part(&pull.body, ours);
        if body != pull.body {
            self.ask("Describe", json!({"id": pull.id, "body": body}))?;
        }
        Ok(())
    }

    /// A review can cost real money, so each is asked for once in a round.
    pub fn ask_for_reviews(&self, link: &PullLink, round: &str, asks: &[&String]) -> Result<()> {
        let comments = if asks.is_empty() { Vec::new() } else { self.comments(&link.id)? };
        for body in asks.iter().map(|ask| format!("{ask}\n\n{MARK}: {round} -->")) {
            if comments.iter().all(|comment| comment.body != body) {
                self.ask("Comment", json!({"id": link.id, "body": body}))?;
            }
        }
        Ok(())
    }

    /// Only if the pull request is still at the candidate, and the base at its tip.
    pub fn merge(
        &self,
        base: &str,
        link: &PullLink,
        candidate: &Candidate,
        method: Option<MergeMethod>,
    ) -> Result<Merged> {
        let node =
            self.pull_nodes(std::slice::from_ref(link))?.pop().ok_or_eyre("GitHub has no such pull request")??;
        match node.state(base)? {
            PullState::Open => {}
            PullState::InQueue => return Ok(Merged::InQueue),
            PullState::Merged(sha) => return Ok(Merged::As(sha)),
            PullState::Closed => return Ok(Merged::TooLate),
        }
        let repository = self.repository(base)?;
        if repository["ref"]["target"]["oid"].as_str() != candidate.tip.as_ref().map(|tip| &*tip.0) {
            return Ok(Merged::TooLate);
        }
        if node.is_merge_queue_enabled {
            return self.ask("Enqueue", json!({"id": link.id, "head": candidate.sha})).map(|_| Merged::InQueue);
        }
        let request =
            json!({"sha": candidate.sha, "merge_method": method.unwrap_or_else(|| usual_method(&repository))});
        let reply = self.rest(Method::PUT, &format!("pulls/{}/merge", link.number), Some(&request))?;
        match reply.status.as_u16() {
            200 => Ok(Merged::As(parse(&reply.json()["sha"])?)),
            409 => Ok(Merged::TooLate),
            405 if reply.refusal().contains("was modified") => Ok(Merged::TooLate),
            _ => bail!(reply.refusal()),
        }
    }
}

/// A merge commit keeps the very commit that passed, so it goes first where it is allowed.
fn usual_method(repository: &Value) -> MergeMethod {
    let rules = || repository["ref"]["rules"]["nodes"].as_array().into_iter().flatten();
    let linear = repository["ref"]["refUpdateRule"]["requiresLinearHistory"] == true
        || rules().any(|rule| rule["type"] == "REQUIRED_LINEAR_HISTORY");
    let ruled_in = |method: MergeMethod| {
        let mut lists = rules().filter_map(|rule| rule["parameters"]["allowedMergeMethods"].as_array());
        lists.all(|allowed| allowed.contains(&json!(method.to_string().to_uppercase())))
    };
    let methods = [
        (MergeMethod::Merge, repository["mergeCommitAllowed"] == true && !linear),
        (MergeMethod::Squash, repository["squashMergeAllowed"] == true),
        (MergeMethod::Rebase, repository["rebaseMergeAllowed"] == true),
    ];
    methods.into_iter().find(|(method, allowed)| *allowed && ruled_in(*method)).map_or(MergeMethod::Merge, |it| it.0)
}
