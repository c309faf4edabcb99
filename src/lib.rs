//! swarmdeck runs a swarm of coding agents from tickets to merged code. `docs/architecture.md` is the map.

pub mod agent;
pub mod alert;
pub mod api;
pub mod assets;
pub mod cli;
pub mod context;
pub mod daemon;
pub mod demo;
pub mod diagram;
pub mod git;
pub mod github;
pub mod mcp;
pub mod model;
pub mod nomad;
pub mod pane;
pub mod project;
pub mod remote;
pub mod store;
pub mod swarm;
pub mod system;
pub mod telegram;
pub mod terminal;
pub mod tmux;
pub mod tui;
pub mod workspace;
