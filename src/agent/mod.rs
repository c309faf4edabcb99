//! Agents: which program to run and how, and what its pane's journal says about its turns.

mod codex;
mod launch;
mod turns;

pub use launch::{Agent, Invocation};
pub use turns::Turns;
