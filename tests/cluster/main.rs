//! Past one machine. `workspace` and `conversation` run on this machine in `cargo test`, and again on a real Nomad
//! cluster among the ignored tests.

#![allow(clippy::unwrap_used)]

mod conversation;
mod nomad;
mod server;
#[allow(dead_code, reason = "the other test binary uses the rest")]
#[path = "../suite/support/mod.rs"]
mod support;
mod swarm;
mod workspace;
