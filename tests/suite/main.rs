//! Every integration test, in one binary because each is linked separately.

#![allow(clippy::unwrap_used)]

mod alerts;
mod bad_input;
mod chaos;
mod control_room;
mod gates;
mod github;
mod import;
mod journeys;
mod landing;
mod layers;
mod lifecycle;
mod limits;
mod manual;
mod mcp;
mod night;
mod orchestrator;
mod other_trackers;
mod panes;
mod queue;
mod real;
mod rules;
mod scripts;
mod support;
mod survival;
mod terminal;
mod tmux;
mod upkeep;
