//! The record of events that people read.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::TicketId;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Timestamp,
    pub ticket: Option<TicketId>,
    pub kind: EntryKind,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Project,
    Started,
    Claimed,
    Checked,
    Reviewed,
    Published,
    Collision,
    Red,
    Retried,
    Redirected,
    Nudged,
    Parked,
    Landed,
    Approved,
    Overruled,
    Saved,
    Filed,
    /// Something new needs the human.
    Alert,
    /// It is sent as an alert is, and needs nobody.
    Notice,
    Orchestrated,
    /// The orchestrator's answer to a message from the phone.
    Reply,
}

/// One line, without the time.
impl std::fmt::Display for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        match &self.ticket {
            Some(id) if !text.starts_with(&format!("{id} ")) => write!(f, "{id}: {text}"),
            _ => f.write_str(&text),
        }
    }
}

impl Entry {
    /// With the time and the kind in front.
    pub fn line(&self, zone: jiff::tz::TimeZone) -> String {
        let time = self.at.to_zoned_datetime(zone);
        format!("{}  {:<10}  {self}", time.strftime("%b %d %H:%M:%S"), self.kind)
    }
}
