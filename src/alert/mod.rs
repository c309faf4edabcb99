//! Delivers the daemon's outbox, a thread for each channel. An alert leaves the outbox only once it has been taken.

use std::time::Duration;

use color_eyre::{Result, eyre::ensure};

use crate::{
    api::{Client, Outgoing, Request, Stopped},
    model::{text::*, *},
    project::machine_settings,
    system::{desktop, process},
};

const LONGEST_BACKOFF: Duration = Duration::from_mins(5);
const COMMAND_PATIENCE: Duration = Duration::from_mins(1);
const MAX_TEXT_BYTES: usize = 16 << 10;

/// The other side has said when to come back.
#[derive(Debug, thiserror::Error)]
#[error("it is sent too much")]
pub struct TooSoon(pub Duration);

/// `send` is called with no alert at the start, and whenever the settings have changed.
pub fn deliver(client: &Client, channel: Channel, mut send: impl FnMut(&Alerts, Option<&Outgoing>) -> Result<()>) {
    let (mut next, mut failures) = (None::<Outgoing>, 0);
    loop {
        let sent = machine_settings(client.home()).and_then(|machine| send(&machine.alerts, next.as_ref()));
        let report = |trouble| client.call::<()>(Request::ChannelTrouble { channel, sending: true, trouble });
        let noted = match (sent, &next) {
            (Err(error), Some(_)) => {
                failures += 1;
                let noted = report(Some(format!("alerts by {channel} wait, and are tried again: {error:#}")));
                let backoff = Duration::from_millis(250 << failures.min(12)).min(LONGEST_BACKOFF);
                std::thread::sleep(error.downcast_ref().map_or(backoff, |TooSoon(wait)| *wait));
                noted
            }
            (_, None) => Ok(()),
            (Ok(()), Some(alert)) => {
                let mended = if std::mem::take(&mut failures) > 0 { report(None) } else { Ok(()) };
                mended.and_then(|()| client.call(Request::Delivered { alert: alert.id }))
            }
        };
        match noted.and_then(|()| client.call(Request::NextAlert { channel })) {
            Ok(alert) => next = alert,
            Err(error) if error.is::<Stopped>() => return,
            Err(_) => std::thread::sleep(Duration::from_secs(1)),
        }
    }
}

pub fn to_desktop(_: &Alerts, alert: Option<&Outgoing>) -> Result<()> {
    let Some(Outgoing { project, entry, .. }) = alert else { return Ok(()) };
    run(&desktop::notification(&printable(project), &printable(head(&entry.to_string(), 300))), "")
}

pub fn to_command(settings: &Alerts, alert: Option<&Outgoing>) -> Result<()> {
    let Some((command, alert)) = settings.command.as_ref().zip(alert) else { return Ok(()) };
    let text = alert.text(MAX_TEXT_BYTES);
    run(&command.with(&text), &text)
}

fn run(words: &[String], text: &str) -> Result<()> {
    let mut command = std::process::Command::new(&words[0]);
    command.args(&words[1..]).env_remove(Telegram::TOKEN_VARIABLE).env("SWARMDECK_ALERT", text);
    let output = process::output_within(&mut command, COMMAND_PATIENCE)
        .map_err(|error| color_eyre::eyre::eyre!("`{}`: {error}", words[0]))?;
    ensure!(
        output.status.success(),
        "`{}` ended with {}: {}",
        words[0],
        output.status,
        tail(&String::from_utf8_lossy(&output.stderr), 200)
    );
    Ok(())
}
