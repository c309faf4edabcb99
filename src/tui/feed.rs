//! Keeps the control room's picture of a project current.

use std::{
    sync::{
        Arc, Weak,
        mpsc::{SendError, Sender},
    },
    time::Duration,
};

use color_eyre::Result;

use super::Message;
use crate::api::{Client, Events, Request};

pub const ENTRIES_KEPT: usize = 500;
/// Changes that come faster than this are shown together.
const INTERVAL: Duration = Duration::from_millis(40);
const RETRY: Duration = Duration::from_secs(1);

/// Dropping it ends the thread at its next message.
pub struct Feed {
    _wanted: Arc<()>,
}

impl Feed {
    pub fn start(client: Client, sender: Sender<Message>) -> Self {
        let wanted = Arc::new(());
        let weak = Arc::downgrade(&wanted);
        std::thread::spawn(move || run(client, &sender, &weak).is_ok());
        Self { _wanted: wanted }
    }
}

fn run(mut client: Client, sender: &Sender<Message>, wanted: &Weak<()>) -> Result<(), SendError<Message>> {
    let mut after = None;
    while wanted.strong_count() > 0 {
        if let Err(error) = relay(&client, &mut after, sender, wanted) {
            sender.send(Message::Project(client.project().clone(), Err(format!("{error:#}")), Vec::new()))?;
            // A daemon that died is started again, and one that the user stopped is not.
            client = Client::new(client.home(), client.project().clone(), !error.is::<crate::api::Stopped>());
            std::thread::sleep(RETRY);
        }
    }
    Ok(())
}

fn relay(client: &Client, after: &mut Option<u64>, sender: &Sender<Message>, wanted: &Weak<()>) -> Result<()> {
    let last = client.call::<Events>(Request::Events { after: None })?.last;
    client.follow(after.unwrap_or(last.saturating_sub(ENTRIES_KEPT as u64)), |events, _| {
        let status = client.call(Request::Status)?;
        *after = events.entries.last().map(|entry| entry.seq).or(*after);
        let going = wanted.strong_count() > 0
            && sender.send(Message::Project(client.project().clone(), Ok(status), events.entries.clone())).is_ok();
        std::thread::sleep(INTERVAL);
        Ok(going)
    })
}
