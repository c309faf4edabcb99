//! A review bot as data. `docs/reviews.md` describes each key.

use regex::Regex;
use serde::Deserialize;

use crate::model::Severity;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bot {
    /// Its file's name.
    #[serde(skip)]
    pub name: String,
    /// Without `[bot]`.
    pub login: String,
    /// The comment that asks for a review.
    pub ask: Option<String>,
    /// The first that a line comment matches gives its severity.
    #[serde(default)]
    severities: Vec<(Pattern, Severity)>,
    /// A review that matches one of these is a notice, and no review.
    #[serde(default)]
    notices: Vec<Pattern>,
    /// A comment or the check's output that matches all of one list is a review with no findings.
    #[serde(default)]
    clean: Vec<Vec<Pattern>>,
    /// Its check run, which is no part of CI.
    pub check: Option<String>,
    #[serde(default)]
    pub thumbs_up: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

impl Bot {
    /// A comment with no mark that is known may be anything.
    pub(super) fn severity(&self, comment: &str) -> Severity {
        self.severities
            .iter()
            .find(|(mark, _)| mark.0.is_match(comment))
            .map_or(Severity::High, |(_, severity)| *severity)
    }

    pub(super) fn is_notice(&self, body: &str) -> bool {
        self.notices.iter().any(|notice| notice.0.is_match(body))
    }

    /// With the commit, if a pattern has a group named `commit`.
    pub(super) fn clean_result(&self, text: &str) -> Option<Option<String>> {
        let all = self.clean.iter().find(|all| all.iter().all(|pattern| pattern.0.is_match(text)))?;
        Some(all.iter().find_map(|pattern| Some(pattern.0.captures(text)?.name("commit")?.as_str().to_owned())))
    }
}
