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
    Red,
    Retried,
    Redirected,
    Nudged,
    Landed,
    Approved,
    Overruled,
    Saved,
    Filed,
    /// Something new needs the human.
    Alert,
}
