//! Check runs and commit statuses as one list of jobs, with the useful part of each failure's log.

use std::{collections::BTreeMap, sync::LazyLock};

use color_eyre::Result;
use http::Method;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GitHub, client::parse};
use crate::model::{text::*, *};

const EVIDENCE_BYTES: usize = 4000;
const OUTPUTS_KEPT: usize = 1000;
/// With more failures than this, the first few say what is wrong.
const LOGS_READ: usize = 5;
const BILLING: [&str; 4] = ["payments have failed", "spending limit", "billing issue", "Actions budget"];

#[derive(Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
enum Context {
    CheckRun {
        id: String,
        database_id: u64,
        name: String,
        status: String,
        conclusion: Option<String>,
        check_suite: Suite,
    },
    StatusContext {
        context: String,
        state: String,
        description: Option<String>,
        target_url: Option<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Suite {
    status: String,
    app: Value,
    workflow_run: Value,
}

/// A job, and the id under which its output can be read.
pub(super) struct Listed {
    pub job: Job,
    pub node: Option<String>,
}

fn state_of(word: &str) -> JobState {
    match word {
        "SUCCESS" => JobState::Passed,
        "NEUTRAL" | "SKIPPED" => JobState::Skipped,
        "FAILURE" | "ERROR" | "TIMED_OUT" | "STARTUP_FAILURE" => JobState::Failed,
        "CANCELLED" | "STALE" => JobState::Cancelled,
        "ACTION_REQUIRED" => JobState::NeedsAction,
        _ => JobState::Pending,
    }
}

impl GitHub {
    /// `rollup` is null where nothing has reported.
    pub(super) fn jobs(&self, commit: &Sha, rollup: &Value) -> Result<Vec<Listed>> {
        if rollup.is_null() {
            return Ok(Vec::new());
        }
        let contexts: Vec<Context> = Self::all(Some(parse(&rollup["contexts"])?), |after| {
            let mut more = self.ask("MoreJobs", json!({"commit": commit, "after": after}))?;
            Ok(more["repository"]["object"]["statusCheckRollup"]["contexts"].take())
        })?;
        // One name may stand for a status, for several apps' checks, and for one workflow under several events.
        let mut newest = BTreeMap::new();
        for (key, number, listed) in contexts.into_iter().map(list_one) {
            if newest.get(&key).is_none_or(|(known, _)| *known <= number) {
                newest.insert(key, (number, listed));
            }
        }
        Ok(newest.into_values().map(|(_, listed)| listed).collect())
    }

    pub(super) fn with_evidence(&self, listed: Vec<Listed>) -> Result<Vec<Job>> {
        let mut read = 0;
        let explain = |Listed { mut job, node }| {
            if let Some(node) = node.filter(|_| job.state == JobState::Failed && read < LOGS_READ) {
                read += 1;
                job.evidence = self.output(&node, job.ids.map(|(id, _)| id))?;
                let refused =
                    job.evidence.contains("not started") && BILLING.iter().any(|it| job.evidence.contains(it));
                job.state = if refused && job.ids.is_some() { JobState::Refused } else { job.state };
            }
            Ok(job)
        };
        listed.into_iter().map(explain).collect()
    }

    /// The log of an Actions job or, where there is none, what the check says of itself.
    pub(super) fn output(&self, node: &str, actions_job: Option<u64>) -> Result<String> {
        if let Some(known) = self.memory().outputs.get(node) {
            return Ok(known.clone());
        }
        let log = actions_job.map(|id| self.rest(Method::GET, &format!("actions/jobs/{id}/logs"), None)).transpose()?;
        let output = match log.filter(|log| log.status.is_success() && !log.body.is_empty()) {
            Some(log) => useful_part(&String::from_utf8_lossy(&log.body)),
            None => {
                let check = &self.ask("JobOutput", json!({"id": node}))?["node"];
                let notes = check["annotations"]["nodes"].as_array().into_iter().flatten().map(|it| &it["message"]);
                let parts = [&check["title"], &check["summary"], &check["text"]].into_iter().chain(notes);
                parts.filter_map(Value::as_str).collect::<Vec<_>>().join("\n")
            }
        };
        let (output, mut memory) = (printable(tail(&output, EVIDENCE_BYTES)), self.memory());
        if memory.outputs.len() >= OUTPUTS_KEPT {
            memory.outputs.clear();
        }
        memory.outputs.insert(node.to_owned(), output.clone());
        Ok(output)
    }

    pub fn rerun(&self, run: u64) -> Result<()> {
        let reply = self.rest(Method::POST, &format!("actions/runs/{run}/rerun-failed-jobs"), None)?;
        color_eyre::eyre::ensure!(reply.status.is_success(), reply.refusal());
        Ok(())
    }
}

/// Returns what it is a run of, and a number that is higher for a later run.
fn list_one(context: Context) -> (String, u64, Listed) {
    match context {
        Context::StatusContext { context, state, description, target_url } => {
            let evidence = printable(&description.into_iter().chain(target_url).collect::<Vec<_>>().join(" "));
            let job =
                Job { name: context, workflow: String::new(), app: None, state: state_of(&state), ids: None, evidence };
            (json!([job.name]).to_string(), 0, Listed { job, node: None })
        }
        Context::CheckRun { id, database_id, name, status, conclusion, check_suite: suite } => {
            let (run, app) = (&suite.workflow_run, suite.app["databaseId"].as_u64());
            // A job that needs another is not listed before that one ends, and none can be run again while any runs.
            let ended = status == "COMPLETED" && (run.is_null() || suite.status == "COMPLETED");
            let job = Job {
                workflow: run["workflow"]["name"].as_str().unwrap_or_default().into(),
                state: conclusion.as_deref().filter(|_| ended).map_or(JobState::Pending, state_of),
                ids: run["databaseId"].as_u64().map(|run| (database_id, run)),
                evidence: String::new(),
                name,
                app,
            };
            (json!([job.key(), app, run["event"]]).to_string(), database_id, Listed { job, node: Some(id) })
        }
    }
}

/// The step that failed ends at the runner's last error line. What follows is cleaning up.
fn useful_part(log: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]").expect("the pattern is fixed")
    });
    let end = log.rfind("##[error]").map_or(log.len(), |at| log[at..].find('\n').map_or(log.len(), |end| at + end));
    let start = log[..end].rfind("##[group]Run ").unwrap_or(0);
    NOISE.replace_all(tail(&log[start..end], 4 * EVIDENCE_BYTES), "").into_owned()
}
