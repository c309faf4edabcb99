//! Runs on a cluster. A ticket's worktree here stays the one that counts, and its node has a twin of it. The two are
//! kept in step as git objects, so commits, guards, saves and diffs need no node.

mod booking;
mod link;
pub mod node;
mod protocol;
mod sync;

use serde::{Deserialize, Serialize};

pub(super) use self::link::Link;
pub use self::link::run_proxy;
use super::Workspace;
use crate::model::{SCREENSHOT_FOLDER, Seat, TicketId};

/// The ticket whose runs a workspace starts on a node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Away {
    pub ticket: TicketId,
    pub branch: String,
    pub seat: Seat,
}

impl Workspace {
    fn screenshot_parcels(&self, id: &TicketId) -> Vec<protocol::Parcel> {
        let parcel = |(name, bytes): (String, Vec<u8>)| {
            protocol::Parcel::new(format!("{SCREENSHOT_FOLDER}/{name}"), 0o644, &bytes)
        };
        self.screenshots(id).into_iter().map(parcel).collect()
    }

    pub(super) fn link(&self) -> Option<Link> {
        self.away.clone().map(|away| Link::new(self.clone(), away))
    }
}
