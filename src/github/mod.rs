//! GitHub. octocrab is the transport; its retries are off, since a repeated write could open a second pull request.
//!
//! Every call blocks, on a thread of the daemon's runtime.

mod access;
mod bots;
mod client;
mod issues;
mod jobs;
mod opinions;
mod pulls;
mod watch;

pub use access::{Access, discover};
pub use bots::Bot;
pub use client::GitHub;
pub use pulls::{Merged, OpenPull};

/// Every query and mutation on pull requests. A request names the one to run.
pub const QUERIES: &str = include_str!("queries.graphql");
