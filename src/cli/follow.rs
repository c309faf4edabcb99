//! `run`, `wait` and `events`.

use std::process::ExitCode;

use color_eyre::Result;

use super::{output::Output, report};
use crate::{
    api::{Client, Events, Request},
    model::{Signal, Status},
};

fn print(out: Output, events: &Events) -> Result<()> {
    events.entries.iter().try_for_each(|entry| out.print(entry, |entry| entry.line(jiff::tz::TimeZone::system())))
}

pub fn events(client: &Client, out: Output, follow: bool) -> Result<()> {
    client.follow(0, |events, current| print(out, events).map(|()| follow || !current))
}

pub fn until_rest(client: &Client, out: Output, first: Option<Request>) -> Result<ExitCode> {
    let before: Events = client.call(Request::Events { after: None })?;
    first.into_iter().try_for_each(|request| client.call::<()>(request))?;
    let mut signal = Signal::Running;
    client.follow(before.last, |events, current| {
        signal = events.signal;
        print(out, events).map(|()| signal == Signal::Running || !current)
    })?;
    let inbox = client.call::<Status>(Request::Status)?.inbox;
    out.print(&serde_json::json!({"signal": signal, "inbox": inbox}), |_| {
        format!(
            "{}\n{signal}",
            inbox.iter().map(|decision| format!("\n{}", report::decision(decision))).collect::<String>()
        )
    })?;
    Ok(ExitCode::from(match signal {
        Signal::AllDone | Signal::Running => 0,
        Signal::PhaseGate => 10,
        Signal::Blocked => 11,
        Signal::Paused => 12,
    }))
}
