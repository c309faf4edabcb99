//! swarmdeck runs a swarm of coding agents from tickets to merged code. `docs/architecture.md` is the map.

pub mod model;
pub mod swarm;
