//! One batch job for each berth, and what becomes of it.

use std::time::Duration;

use color_eyre::{Result, eyre::OptionExt};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Nomad;
use crate::model::{Node, Seat, text::list};

/// swarmdeck decides when a silent node is lost. Until then Nomad is to leave its work alone.
const LOST_AFTER: Duration = Duration::from_hours(7 * 24);

pub struct Wish<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub memory: u64,
    pub near: Option<&'a Node>,
    /// No node but `near` will do.
    pub pinned: bool,
}

pub enum Placing {
    Pending,
    /// No node has room, for this reason.
    Full(String),
    Running(Seat),
    NodeLost(String),
    Failed(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Running,
    /// Its node has missed its heartbeats.
    Silent,
    Over,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Allocation {
    #[serde(rename = "ID")]
    id: String,
    #[serde(rename = "NodeID")]
    node_id: String,
    node_name: String,
    client_status: String,
    desired_status: String,
    task_states: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Machine {
    #[serde(rename = "ID")]
    id: String,
    name: String,
    status: String,
    scheduling_eligibility: String,
}

fn push(list: &mut Value, item: Value) {
    *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect();
}

impl Nomad {
    /// The template's job, with all that swarmdeck relies on set. Its first task is to run `swarmdeck node`.
    pub fn job(&self, template: &str, wish: &Wish) -> Result<Value> {
        let mut job = self.post("jobs/parse", &json!({"JobHCL": template}))?;
        let one_group = job["TaskGroups"].as_array().is_some_and(|groups| groups.len() == 1);
        let group = job.pointer_mut("/TaskGroups/0").filter(|group| one_group && group["Tasks"][0].is_object());
        let group = group.ok_or_eyre("the job template needs one group, whose first task runs `swarmdeck node`")?;
        group["Count"] = json!(1);
        group["RestartPolicy"] = json!({"Attempts": 0, "Mode": "fail"});
        group["ReschedulePolicy"] = json!({"Attempts": 0, "Unlimited": false});
        group["Disconnect"] =
            json!({"LostAfter": LOST_AFTER.as_nanos() as u64, "Replace": false, "Reconcile": "keep_original"});
        let memory = &mut group["Tasks"][0]["Resources"]["MemoryMB"];
        *memory = json!(memory.as_u64().unwrap_or(0).max(wish.memory >> 20));
        (job["ID"], job["Name"], job["Type"]) = (json!(wish.id), json!(wish.name), json!("batch"));
        if let Some(node) = wish.near {
            let mut rule = json!({"LTarget": "${node.unique.id}", "Operand": "=", "RTarget": node.id});
            if !wish.pinned {
                rule["Weight"] = json!(100);
            }
            push(&mut job[if wish.pinned { "Constraints" } else { "Affinities" }], rule);
        }
        Ok(job)
    }

    /// A job that is there already is left as it is, so this may be repeated.
    pub fn submit(&self, id: &str, job: &Value) -> Result<()> {
        if self.get::<Value>(&format!("job/{id}"))?.is_none() {
            self.post("jobs", &json!({"Job": job}))?;
        }
        Ok(())
    }

    pub fn placing(&self, id: &str, job: &Value) -> Result<Placing> {
        let allocations: Vec<Allocation> = self.get(&format!("job/{id}/allocations"))?.unwrap_or_default();
        let Some(allocation) = allocations.into_iter().next() else {
            let evaluations: Vec<Value> = self.get(&format!("job/{id}/evaluations"))?.unwrap_or_default();
            let failed = evaluations.iter().find_map(|it| it["FailedTGAllocs"].as_object()?.values().next());
            return Ok(failed.map_or(Placing::Pending, |metrics| Placing::Full(why_full(metrics))));
        };
        let task = job["TaskGroups"][0]["Tasks"][0]["Name"].as_str().unwrap_or_default().to_owned();
        let (state, node) = (&allocation.task_states.unwrap_or_default()[&task], allocation.node_name);
        Ok(match &*allocation.client_status {
            "running" if state["State"] == "running" => {
                let node = Node { id: allocation.node_id, name: node };
                Placing::Running(Seat { allocation: allocation.id, task, node })
            }
            "pending" | "running" => Placing::Pending,
            "unknown" | "lost" => Placing::NodeLost(node),
            _ => {
                let events = state["Events"].as_array().into_iter().flatten();
                let causes = events.filter(|event| {
                    !["Received", "Task Setup", "Started", "Not Restarting"].iter().any(|kind| event["Type"] == *kind)
                });
                Placing::Failed(format!("on {node}: {}", list(causes.filter_map(|it| it["DisplayMessage"].as_str()))))
            }
        })
    }

    pub fn life(&self, seat: &Seat) -> Result<Life> {
        let allocation: Option<Allocation> = self.get(&format!("allocation/{}", seat.allocation))?;
        let wanted = allocation.filter(|allocation| allocation.desired_status == "run");
        Ok(match wanted.as_ref().map(|allocation| &*allocation.client_status) {
            Some("running" | "pending") => Life::Running,
            Some("unknown") => Life::Silent,
            _ => Life::Over,
        })
    }

    pub fn purge(&self, id: &str) -> Result<()> {
        self.call::<Value>(self.request(Method::DELETE, &format!("job/{id}"), &[("purge", "true")])).map(drop)
    }

    /// Each with what keeps it from taking jobs, if anything does.
    pub fn nodes(&self) -> Result<Vec<(Node, Option<String>)>> {
        let machines: Vec<Machine> = self.get("nodes")?.unwrap_or_default();
        let read = |Machine { id, name, status, scheduling_eligibility }| {
            let fault = [status, scheduling_eligibility].into_iter().find(|it| it != "ready" && it != "eligible");
            (Node { id, name }, fault)
        };
        Ok(machines.into_iter().map(read).collect())
    }
}

fn why_full(metrics: &Value) -> String {
    let counted = |key: &str, words: fn(&str) -> String| {
        let entries = metrics[key].as_object().into_iter().flatten();
        entries.map(|(name, nodes)| format!("{} on {nodes} of its nodes", words(name))).collect::<Vec<_>>()
    };
    let quotas = metrics["QuotaExhausted"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let reasons = [
        counted("DimensionExhausted", |name| format!("{name} is exhausted")),
        counted("ConstraintFiltered", |name| format!("\"{name}\" rules it out")),
        quotas.map(|quota| format!("quota: {quota}")).collect(),
    ]
    .concat();
    if reasons.is_empty() { "no node is ready in its datacenters".into() } else { list(reasons) }
}
