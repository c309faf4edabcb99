//! The tracker JSON of tmux-and-cron swarms: a map of tickets by id, with prompts in files beside it.

mod active;
mod beads;
mod export;
mod foreign;
mod import;
mod prompts;
mod taskmaster;

use std::{fmt, marker::PhantomData};

pub use export::export;
pub use import::{Source, read};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, MapAccess, Visitor},
};

use crate::model::{Phase, TicketId};

#[derive(Deserialize, Serialize)]
pub struct Tracker {
    #[serde(default)]
    project: Option<String>,
    #[serde(default, rename = "maxConcurrent", deserialize_with = "foreign::whole")]
    max_concurrent: Option<u32>,
    #[serde(default, alias = "activePhase", deserialize_with = "foreign::whole")]
    unlocked_phase: Option<Phase>,
    tickets: Entries<TicketId, Tracked>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Tracked {
    status: TrackedStatus,
    #[serde(deserialize_with = "foreign::whole")]
    phase: Option<Phase>,
    depends: Option<Vec<TicketId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    desc: Option<String>,
    #[serde(skip_serializing)]
    label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha: Option<String>,
    #[serde(rename = "commitSha", skip_serializing)]
    commit_sha: Option<String>,
    #[serde(rename = "startedAt", skip_serializing_if = "Option::is_none")]
    started_at: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verify_cmd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<i64>,
    /// The format has no such status. A skipped ticket is `done` there, since that is what frees its dependents.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    skipped: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    draft: bool,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
enum TrackedStatus {
    #[default]
    Todo,
    Running,
    Done,
    Failed,
    Blocked,
}

impl TryFrom<String> for TrackedStatus {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        Ok(match word.trim().to_lowercase().as_str() {
            "todo" => Self::Todo,
            "running" => Self::Running,
            "done" => Self::Done,
            "failed" => Self::Failed,
            "blocked" => Self::Blocked,
            _ => return Err(format!("the status {word:?} is none of todo, running, done, failed and blocked")),
        })
    }
}

/// A JSON object in its own order. A map would silently keep only the last of two equal keys.
struct Entries<K, V>(Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Entries<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl<'de, K: Deserialize<'de> + fmt::Display, V: Deserialize<'de>> Deserialize<'de> for Entries<K, V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<K, V>(PhantomData<(K, V)>);

impl<'de, K: Deserialize<'de> + fmt::Display, V: Deserialize<'de>> Visitor<'de> for EntriesVisitor<K, V> {
    type Value = Entries<K, V>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with an entry for each name")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), std::collections::HashSet::new());
        while let Some(key) = map.next_key::<K>()? {
            if !seen.insert(key.to_string()) {
                return Err(de::Error::custom(format!("{key} stands here a second time")));
            }
            entries.push((key, map.next_value()?));
        }
        Ok(Entries(entries))
    }
}
