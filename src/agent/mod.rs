//! Agents: which program to run and how, and what its pane's journal says about its turns.

mod codex;
mod findings;
mod launch;
mod tools;
mod transcript;
mod trouble;
mod turns;

pub use findings::read_findings;
pub use launch::{Agent, Duty, Invocation};
pub use tools::Tools;
pub use transcript::Transcript;
pub use trouble::diagnose;
pub use turns::{Sign, Turns};
