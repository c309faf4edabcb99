//! What has been said on a pull request. A stranger's words end here.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use color_eyre::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use super::{Bot, GitHub, client::Page, pulls::MARK};
use crate::model::{text::printable, *};

const ACCESS_KEPT: Duration = Duration::from_mins(10);

#[derive(Clone, Deserialize, PartialEq)]
pub(super) struct Author {
    #[serde(rename = "__typename")]
    kind: String,
    pub login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Comment {
    pub body: String,
    /// None for an account that was deleted.
    author: Option<Author>,
    path: Option<String>,
    line: Option<u32>,
    reply_to: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct Review {
    id: String,
    state: String,
    body: String,
    commit: serde_json::Value,
    author: Option<Author>,
    comments: Page<Comment>,
}

enum Speaker<'a> {
    Bot(&'a Bot),
    Writer(String),
}

/// Drops what a reader on GitHub would not have seen.
pub(super) fn without_hidden(text: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        let marks = r"[\u{ad}\u{200b}-\u{200f}\u{202a}-\u{202e}\u{2060}-\u{2069}\u{feff}\u{e0000}-\u{e007f}]";
        Regex::new(&format!(r"(?s)<!--.*?(-->|$)|!\[[^\]]*\]\([^)]*\)|</?sub>|{marks}")).expect("the pattern is fixed")
    });
    printable(HIDDEN.replace_all(text, "").trim())
}

fn finding(severity: Severity, text: &str, place: Option<&Comment>) -> Option<Finding> {
    let text: String = without_hidden(text).chars().take(Finding::MAX_CHARS).collect();
    let (path, line) = place.map_or((None, None), |comment| (comment.path.as_deref().map(printable), comment.line));
    (!text.is_empty()).then_some(Finding { severity, path, line, text, review: None })
}

impl GitHub {
    pub(super) fn comments(&self, pull: &str) -> Result<Vec<Comment>> {
        Self::all(None, |after| {
            Ok(self.ask("Comments", json!({"id": pull, "after": after}))?["node"]["comments"].take())
        })
    }

    /// An author's association with a repository is no permission, so the permission itself is asked for.
    pub(super) fn may_write(&self, author: &Author) -> Result<bool> {
        let known = self.memory().writers.get(&author.login).copied().filter(|(_, at)| at.elapsed() < ACCESS_KEPT);
        if author.kind != "User" || known.is_some() {
            return Ok(author.kind == "User" && known.is_some_and(|(may, _)| may));
        }
        let access = self.ask("Access", json!({"login": author.login}))?;
        let permission = access["repository"]["collaborators"]["edges"][0]["permission"].as_str();
        let may = matches!(permission, Some("ADMIN" | "MAINTAIN" | "WRITE"));
        self.memory().writers.insert(author.login.clone(), (may, Instant::now()));
        Ok(may)
    }

    fn speaker<'a>(&self, author: Option<&Author>, bots: &'a [Bot]) -> Result<Option<Speaker<'a>>> {
        let Some(author) = author else { return Ok(None) };
        // A person can take a bot's login, less the ending that GraphQL leaves out, but cannot be of its type.
        let is_it = |bot: &&Bot| author.kind == "Bot" && author.login.trim_end_matches("[bot]") == bot.login;
        let writer = self.may_write(author)?.then(|| Speaker::Writer(Reviewer::person_name(&author.login)));
        Ok(bots.iter().find(is_it).map(Speaker::Bot).or(writer))
    }

    pub(super) fn opinions(&self, pull: &str, bots: &[Bot]) -> Result<Vec<Opinion>> {
        let reviews: Vec<Review> = Self::all(None, |after| {
            Ok(self.ask("Reviews", json!({"id": pull, "after": after}))?["node"]["reviews"].take())
        })?;
        let mut opinions = Vec::new();
        for review in reviews.into_iter().filter(|review| !["PENDING", "DISMISSED"].contains(&&*review.state)) {
            if let Some(speaker) = self.speaker(review.author.as_ref(), bots)? {
                opinions.extend(self.read_review(review, speaker)?);
            }
        }
        for comment in self.comments(pull)?.into_iter().filter(|comment| !comment.body.contains(MARK)) {
            opinions.extend(match self.speaker(comment.author.as_ref(), bots)? {
                Some(Speaker::Bot(bot)) => {
                    bot.clean_result(&comment.body).map(|commit| bot.says(Stance::Reviewed, commit))
                }
                Some(Speaker::Writer(author)) => {
                    let findings = finding(Severity::Low, &comment.body, None).into_iter().collect();
                    Some(Opinion { author, stance: Stance::Remarks, commit: None, findings })
                }
                None => None,
            });
        }
        Ok(opinions)
    }

    fn read_review(&self, review: Review, speaker: Speaker) -> Result<Option<Opinion>> {
        let mut comments = Self::all(Some(review.comments), |after| {
            Ok(self.ask("MoreLineComments", json!({"id": review.id, "after": after}))?["node"]["comments"].take())
        })?;
        comments.retain(|comment| comment.author == review.author);
        let (commit, state) = (review.commit["oid"].as_str().map(String::from), review.state.as_str());
        let demand = (state == "CHANGES_REQUESTED").then(|| finding(Severity::Critical, &review.body, None)).flatten();
        Ok(match speaker {
            // A bot's answer in a thread comes as a review of its own, and may repeat what a stranger asked for.
            Speaker::Bot(_) if comments.iter().any(|comment| comment.reply_to.is_some()) => None,
            Speaker::Bot(bot) if comments.is_empty() && bot.is_notice(&review.body) => None,
            Speaker::Bot(bot) => {
                let findings = comments.iter().filter_map(|it| finding(bot.severity(&it.body), &it.body, Some(it)));
                Some(Opinion {
                    findings: demand.into_iter().chain(findings).collect(),
                    ..bot.says(Stance::Reviewed, commit)
                })
            }
            Speaker::Writer(author) => {
                let (stance, severity) = match state {
                    "APPROVED" => (Stance::Approves, Severity::Low),
                    "CHANGES_REQUESTED" => (Stance::RequestsChanges, Severity::Critical),
                    _ => (Stance::Remarks, Severity::High),
                };
                let summary = demand.or_else(|| finding(Severity::Low, &review.body, None));
                let findings = comments.iter().filter_map(|comment| finding(severity, &comment.body, Some(comment)));
                Some(Opinion {
                    author,
                    stance,
                    commit,
                    findings: summary
                        .into_iter()
                        .chain(findings)
                        .map(|it| Finding { review: Some(review.id.clone()), ..it })
                        .collect(),
                })
            }
        })
    }
}

impl Bot {
    pub(super) fn says(&self, stance: Stance, commit: Option<String>) -> Opinion {
        Opinion { author: Reviewer::bot_name(&self.name), stance, commit, findings: Vec::new() }
    }
}
