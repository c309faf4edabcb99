//! A project's files: its config, its tickets, and other tools' trackers.

mod config;
mod init;
mod orchestra;
mod reviewers;
pub mod ticket_file;
mod tickets;
pub mod tracker;
mod values;

use std::path::{Path, PathBuf};

pub use config::{Config, machine_settings};
pub use init::{init, suggest};
pub use tickets::{TicketFolder, respell_dependencies};

pub fn folder(root: &Path) -> PathBuf {
    root.join(".swarm")
}
