//! Panes. Each has a host process that owns its PTY, screen, history, log and descendants, and knows nothing of tickets.

mod client;
mod free;
pub mod host;
mod journal;
mod log;
mod protocol;
pub mod proxy;
mod registry;

pub use client::{Pane, Session};
pub use free::{FreePane, find_pane, login_shell};
pub use protocol::*;
pub use registry::{caller_of, live_panes, remember_palette};

pub use crate::terminal::Size;

/// Set in every pane to its key. Hooks find their host by it.
pub const KEY_VARIABLE: &str = "SWARMDECK_PANE";
/// Set in every pane to its host's socket.
pub const SOCKET_VARIABLE: &str = "SWARMDECK_PANE_SOCKET";
