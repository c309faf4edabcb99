//! Issues, to import and to close. Their queries are a document of their own, since an older server lacks their fields.

use color_eyre::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    GitHub,
    opinions::{Author, without_hidden},
};
use crate::model::{Issue, Sha};

const QUERIES: &str = include_str!("issues.graphql");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    number: u64,
    title: String,
    body: Option<String>,
    author: Option<Author>,
    editor: Option<Author>,
    comments: Value,
    blocked_by: Needed,
    sub_issues: Needed,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Needed {
    total_count: usize,
    nodes: Vec<Value>,
}

impl GitHub {
    /// The open ones with this label.
    pub fn issues(&self, label: &str) -> Result<Vec<Issue>> {
        let nodes: Vec<Node> = Self::all(None, |after| {
            Ok(self.ask_in(QUERIES, "Issues", json!({"label": label, "after": after}))?["repository"]["issues"].take())
        })?;
        let ours = format!("{}/{}", self.forge.owner, self.forge.name);
        let needs = |needed: &Needed| {
            let is_ours = |node: &Value| {
                node["repository"]["nameWithOwner"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(&ours))
            };
            let open = needed.nodes.iter().filter(|node| node["state"] != "CLOSED");
            let unseen = (needed.total_count > needed.nodes.len()).then_some(None);
            open.map(|node| node["number"].as_u64().filter(|_| is_ours(node))).chain(unseen).collect::<Vec<_>>()
        };
        let issue = |node: Node| {
            let writers =
                node.author.iter().chain(&node.editor).map(|who| self.may_write(who)).collect::<Result<Vec<_>>>()?;
            Ok(Issue {
                number: node.number,
                title: without_hidden(&node.title),
                body: without_hidden(&node.body.unwrap_or_default()),
                trusted: node.author.is_some() && !writers.contains(&false),
                needs: [needs(&node.blocked_by), needs(&node.sub_issues)].concat(),
                comments: node.comments["totalCount"].as_u64().unwrap_or(0),
            })
        };
        nodes.into_iter().map(issue).collect()
    }

    pub fn close_issue(&self, number: u64, landed: &Sha) -> Result<()> {
        let issue = &self.ask_in(QUERIES, "IssueState", json!({"number": number}))?["repository"]["issue"];
        if issue["state"] == "OPEN" {
            self.ask_in(QUERIES, "CloseIssue", json!({"id": issue["id"], "body": format!("Landed as {landed}.")}))?;
        }
        Ok(())
    }
}
