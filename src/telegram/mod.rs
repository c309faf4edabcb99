//! Telegram, both ways. It is a client of the daemon like any other, and runs in the daemon's process so that there is one.

mod bot;
mod hear;
mod ledger;

use std::sync::{
    Arc, Mutex, MutexGuard, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use base64::Engine;
use bot::Bot;
use color_eyre::Result;
use ledger::{Ledger, Sent};
use serde_json::json;

use crate::{
    alert,
    api::{Client, Outgoing, Request, Selector},
    model::*,
};

const BUTTONS: [Choice; 7] =
    [Choice::Approve, Choice::Reject, Choice::Accept, Choice::Discard, Choice::Retry, Choice::Stop, Choice::Skip];
const MAX_PHOTOS: usize = 10;

/// One bot under one version of the settings.
struct Line {
    bot: Bot,
    client: Client,
    ledger: Arc<Mutex<Ledger>>,
    /// Another program reads this bot's updates, so a button would reach that.
    send_only: AtomicBool,
    replaced: AtomicBool,
    /// It is held until a message's id is on record, since a reply to it may come first.
    sending: Mutex<()>,
}

pub fn run(client: &Client) {
    let ledger = Arc::new(Mutex::new(Ledger::load(client.home())));
    let (mut current, mut pictured) = (None::<Arc<Line>>, None);
    alert::deliver(client, Channel::Telegram, |settings, alert| {
        if current.as_ref().map(|line| &line.bot.settings) != settings.telegram.as_ref() {
            current.take().into_iter().for_each(|old| old.replaced.store(true, Ordering::SeqCst));
            let Some(settings) = &settings.telegram else { return Ok(()) };
            let (client, ledger, (send_only, replaced, sending)) = (client.clone(), ledger.clone(), Default::default());
            let line = Arc::new(Line { bot: Bot::new(settings)?, client, ledger, send_only, replaced, sending });
            current = Some(line.clone());
            std::thread::spawn(move || line.listen());
        }
        let Some((line, alert)) = current.as_ref().zip(alert) else { return Ok(()) };
        if pictured != Some(alert.id) {
            line.send_pictures(alert)?;
            pictured = Some(alert.id);
        }
        line.send(alert)
    });
}

impl Line {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn project(&self, root: &std::path::Path) -> Client {
        Client::new(self.client.home(), Selector::Around(root.to_owned()), false)
    }

    /// One that Telegram will not take must not keep the decision back.
    fn send_pictures(&self, alert: &Outgoing) -> Result<()> {
        let sets = alert.decision.iter().flat_map(|decision| &decision.screenshots);
        for (commit, name) in sets.flat_map(|set| set.names.iter().map(|name| (&set.commit, name))).take(MAX_PHOTOS) {
            let image = self
                .project(&alert.root)
                .call::<String>(Request::Screenshot { commit: commit.clone(), name: name.clone() });
            let Ok(bytes) = image.and_then(|image| Ok(base64::prelude::BASE64_STANDARD.decode(image)?)) else {
                continue;
            };
            match self.bot.send_photo(name, bytes) {
                Err(error) if !bot::has_code(&error, 400) && !bot::has_code(&error, 413) => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn send(&self, alert: &Outgoing) -> Result<()> {
        let token = format!("{:016x}", fastrand::u64(..));
        let choices =
            alert.decision.iter().flat_map(|decision| &decision.choices).filter(|choice| BUTTONS.contains(choice));
        let buttons = choices.map(|choice| json!({"text": choice, "callback_data": format!("{token}:{choice}")}));
        let buttons: Vec<_> = buttons.filter(|_| !self.send_only.load(Ordering::SeqCst)).collect();
        // It is on record first, since a press may come before the answer does.
        let (root, ticket, decision) = (alert.root.clone(), alert.entry.ticket.clone(), alert.decision.clone());
        self.ledger().add(Sent { token: token.clone(), message: None, root, ticket, decision, rejecting: false })?;
        let markup = (!buttons.is_empty()).then(|| json!({"inline_keyboard": [buttons]}));
        let _sending = self.sending.lock();
        let message = self.bot.send(&alert.text(bot::MAX_TEXT), markup)?;
        self.ledger().note_message(&token, message)
    }
}
