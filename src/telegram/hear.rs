//! What comes from the phone: presses, replies and commands.

use std::{sync::atomic::Ordering, time::Duration};

use color_eyre::{
    Result,
    eyre::{OptionExt, bail, ensure, eyre},
};
use serde_json::{Value, json};

use super::{Line, Sent, bot::has_code};
use crate::{
    alert::TooSoon,
    api::{Client, DaemonInfo, ProjectInfo, Request, Stopped},
    model::{text::*, *},
};

/// Each try ends the other program's poll, so they are far apart.
const RIVAL_PATIENCE: Duration = Duration::from_mins(30);
const STALE: &str = "That has been answered, or has changed since. Nothing was done.";
const RIVAL: &str = "another program reads this bot's updates, or it has a webhook, so swarmdeck only sends. Give swarmdeck a bot of its own";
const HELP: &str = "Reply to an alert to redirect its agent. Other text goes to the orchestrator.\n\
    go: pass the phase gate\n/approve ID, /accept ID, /retry ID, /stop ID: as the buttons do\n/status, /digest\n/project NAME: choose where text goes";

impl Line {
    pub(super) fn listen(&self) {
        let mut failures = 0;
        while !self.replaced.load(Ordering::SeqCst) {
            let offset = self.ledger().offset;
            let polled = self.bot.updates(offset);
            let (trouble, wait) = match &polled {
                _ if self.replaced.load(Ordering::SeqCst) => return,
                Ok(_) => (None, Duration::ZERO),
                Err(error) if has_code(error, 409) => (Some(format!("Telegram: {RIVAL}")), RIVAL_PATIENCE),
                // A press waits for only 150 seconds, so the pause stays well below that.
                Err(error) => {
                    let backoff = Duration::from_millis(250 << failures.min(7));
                    (
                        Some(format!("Telegram is not heard: {error:#}")),
                        error.downcast_ref().map_or(backoff, |TooSoon(wait)| *wait),
                    )
                }
            };
            if !self.send_only.swap(wait == RIVAL_PATIENCE, Ordering::SeqCst) && wait == RIVAL_PATIENCE {
                let _ = self.bot.send(&format!("swarmdeck cannot hear you: {RIVAL}."), None);
            }
            if trouble.is_some() || failures > 0 {
                let _ = self.client.call::<()>(Request::ChannelTrouble {
                    channel: Channel::Telegram,
                    sending: false,
                    trouble,
                });
            }
            failures = if polled.is_ok() { 0 } else { failures + 1 };
            std::thread::sleep(wait);
            if polled.is_ok_and(|updates| self.act_on(updates).is_err()) {
                return;
            }
        }
    }

    /// An update that the daemon was not there for is left unconfirmed, for the next daemon.
    fn act_on(&self, updates: Vec<Value>) -> Result<(), Stopped> {
        let note = |offset| {
            let mut ledger = self.ledger();
            if std::mem::replace(&mut ledger.offset, offset) != offset {
                let _ = ledger.save();
            }
        };
        // After a quiet week the ids start anywhere, so an offset that has been confirmed is not kept.
        if updates.is_empty() {
            note(None);
        }
        for update in updates {
            let (press, message) = (&update["callback_query"], &update["message"]);
            let answer = if self.is_allowed(&press["from"], &press["message"]["chat"]) {
                let answer = self.pressed(press["data"].as_str().unwrap_or_default());
                let _ = self.bot.call("answerCallbackQuery", &json!({"callback_query_id": press["id"]}));
                answer
            } else if let (true, Some(text)) =
                (self.is_allowed(&message["from"], &message["chat"]), message["text"].as_str())
            {
                self.told(text.trim(), message)
            } else {
                Ok(String::new())
            };
            let text = match answer {
                Err(error) if error.is::<Stopped>() => return Err(Stopped),
                answer => answer.unwrap_or_else(|error| format!("{error:#}")),
            };
            note(update["update_id"].as_i64().map(|id| id + 1));
            if let Some(Err(error)) = (!text.is_empty()).then(|| self.bot.send(&printable(&text), None)) {
                std::thread::sleep(error.downcast_ref().map_or(Duration::ZERO, |TooSoon(wait)| *wait));
                let _ = self.bot.send(&printable(&text), None);
            }
        }
        Ok(())
    }

    fn is_allowed(&self, from: &Value, chat: &Value) -> bool {
        let Telegram { chat: ours, users, .. } = &self.bot.settings;
        chat["id"] == *ours
            && from["id"].as_i64().is_some_and(|id| if users.is_empty() { id == *ours } else { users.contains(&id) })
    }

    fn sent(&self, is_it: impl Fn(&Sent) -> bool) -> Option<Sent> {
        self.ledger().sent.iter().rfind(|sent| is_it(sent)).cloned()
    }

    fn pressed(&self, data: &str) -> Result<String> {
        let (token, choice) = data.split_once(':').ok_or_eyre(STALE)?;
        let choice = serde_json::from_value(json!(choice)).map_err(|_| eyre!(STALE))?;
        self.choose(self.sent(|sent| sent.token == token).ok_or_eyre(STALE)?, choice, None)
    }

    /// Acts only if the inbox still has the decision as that message showed it.
    fn choose(&self, sent: Sent, choice: Choice, why: Option<&str>) -> Result<String> {
        let (client, shown) = (self.project(&sent.root), sent.decision.clone().ok_or_eyre(STALE)?);
        let stands = |now: &Decision| {
            (&now.id, now.kind, &now.title, &now.commit) == (&shown.id, shown.kind, &shown.title, &shown.commit)
                && (now.commit.is_some() || now.evidence == shown.evidence)
                && now.choices.contains(&choice)
        };
        ensure!(client.call::<Status>(Request::Status)?.inbox.iter().any(stands), STALE);
        let answer = match (choice, why) {
            (Choice::Reject, None) => {
                let token = format!("{:016x}", fastrand::u64(..));
                let message = self
                    .bot
                    .send(&format!("What should change in {}?", shown.id), Some(json!({"force_reply": true})))?;
                return self
                    .ledger()
                    .add(Sent { token, message: Some(message), rejecting: true, ..sent })
                    .map(|()| String::new());
            }
            (Choice::Reject, Some(why)) => Some(Answer::Reject(why.into())),
            (choice, _) => choice.answer(shown.commit.as_ref()),
        };
        let ids = vec![shown.id.clone()];
        let done = match answer {
            Some(answer) => {
                client.call::<Vec<Entry>>(Request::Answer { subject: Some(shown.id), answer }).map(|entries| {
                    entries
                        .iter()
                        .filter(|entry| entry.kind != EntryKind::Saved)
                        .map(|entry| format!("{entry}\n"))
                        .collect()
                })
            }
            None if choice == Choice::Accept => {
                client.call::<Value>(Request::Accept { ids }).map(|_| format!("{} accepted", shown.id))
            }
            None => client.call::<Value>(Request::Discard { ids }).map(|_| format!("{} discarded", shown.id)),
        };
        if done.as_ref().is_err_and(|error| error.is::<Stopped>()) {
            return done;
        }
        self.ledger().spend(&sent.token)?;
        if let Some((message, _)) = sent.message.filter(|_| !sent.rejecting) {
            let _ = self
                .bot
                .call("editMessageReplyMarkup", &json!({"chat_id": self.bot.settings.chat, "message_id": message}));
        }
        done
    }

    fn told(&self, text: &str, message: &Value) -> Result<String> {
        drop(self.sending.lock());
        let replied = message["reply_to_message"]["message_id"].as_i64();
        let about = replied.and_then(|id| self.sent(|sent| sent.message.is_some_and(|(ours, _)| ours == id)));
        let (word, rest) = text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()));
        let word = word.split('@').next().unwrap_or(word).trim_end_matches(['.', '!']).to_lowercase();
        let projects = self.client.call::<DaemonInfo>(Request::Info)?.projects;
        let named = projects.iter().find(|project| project.name.eq_ignore_ascii_case(rest));
        let date = message["date"].as_i64().unwrap_or(0);
        let each = |report: &dyn Fn(&ProjectInfo, Client) -> Result<String>| {
            let reports = projects.iter().map(|project| report(project, self.project(&project.root)));
            reports
                .collect::<Result<Vec<_>>>()
                .map(|all| if all.is_empty() { "There is no project.".into() } else { all.join("\n") })
        };
        let is_gate = |sent: &Sent| sent.decision.as_ref().is_some_and(|it| it.kind == DecisionKind::PhaseGate);
        match (word.as_str(), about) {
            (_, Some(sent)) if sent.rejecting && !word.starts_with('/') => {
                self.choose(sent, Choice::Reject, Some(text))
            }
            ("go" | "/go", about) if (rest.is_empty() || named.is_some()) && about.as_ref().is_none_or(is_gate) => {
                let root = named.map(|project| project.root.clone()).or(about.map(|sent| sent.root));
                let is_it =
                    |sent: &Sent, _: &Decision| is_gate(sent) && root.as_ref().is_none_or(|root| *root == sent.root);
                self.typed(Choice::Approve, date, is_it)
            }
            ("/approve" | "/accept" | "/retry" | "/stop" | "/skip", about) => {
                self.typed(serde_json::from_value(json!(word[1..]))?, date, |sent, decision| {
                    decision.id.eq_ignore_ascii_case(rest) && about.as_ref().is_none_or(|about| about.root == sent.root)
                })
            }
            ("/status", _) => each(&|_, client| Ok(summary(&client.call(Request::Status)?))),
            ("/digest", _) => each(&|project, client| {
                Ok(format!("{}: {}", project.name, client.call::<Digest>(Request::Digest { since: None })?))
            }),
            ("/project", _) => {
                let project =
                    named.ok_or_else(|| eyre!("Name one of: {}", list(projects.iter().map(|it| &it.name))))?;
                self.ledger().project = Some(project.root.clone());
                Ok(format!("Text now goes to the orchestrator of {}.", project.name))
            }
            _ if word.starts_with('/') => Ok(HELP.into()),
            (_, Some(Sent { root, ticket: Some(id), decision, .. }))
                if decision.as_ref().is_none_or(|it| it.kind != DecisionKind::Draft) =>
            {
                let request = Request::Send { ticket: id.to_string(), text: text.into(), now: false };
                Ok(format!("{id}: {}", self.project(&root).call::<Delivery>(request)?))
            }
            (_, about) => {
                let only = projects.first().filter(|_| projects.len() == 1).map(|project| project.root.clone());
                let root = about.as_ref().map(|sent| sent.root.clone()).or(only).or(self.ledger().project.clone());
                let lead = about.and_then(|sent| sent.ticket).map_or_default(|id| format!("About {id}: "));
                let root = root.ok_or_else(|| {
                    eyre!("Say which project first: /project {}", list(projects.iter().map(|it| &it.name)))
                })?;
                self.project(&root)
                    .call::<()>(Request::Tell { text: lead + text })
                    .map(|()| "The orchestrator has it.".into())
            }
        }
    }

    /// A message can wait a day before it is read, so it answers only what had been shown when it was typed.
    fn typed(&self, choice: Choice, date: i64, is_it: impl Fn(&Sent, &Decision) -> bool) -> Result<String> {
        let shown = |sent: &&Sent| {
            !sent.rejecting
                && sent.message.is_some_and(|(_, at)| at <= date)
                && sent.decision.as_ref().is_some_and(|it| is_it(sent, it))
        };
        let mut open: Vec<_> = self.ledger().sent.iter().filter(shown).cloned().collect();
        open.retain(|sent| {
            let inbox = self.project(&sent.root).call::<Status>(Request::Status).map_or_default(|status| status.inbox);
            inbox.iter().any(|now| sent.decision.as_ref().is_some_and(|then| then.id == now.id))
        });
        match (open.pop(), open.is_empty()) {
            (Some(only), true) => self.choose(only, choice, None),
            (Some(_), false) => {
                bail!("Several projects wait for that. Press the button, or say it in reply to the alert")
            }
            (None, _) => bail!("Nothing that you have been shown waits for that."),
        }
    }
}

fn summary(status: &Status) -> String {
    let running = status.tickets.iter().filter(|ticket| ticket.status == TicketStatus::Running);
    let running = running
        .take(20)
        .map(|ticket| format!("{} {} {}: {}\n", ticket.stage.glyph(), ticket.id, ticket.stage, ticket.title));
    let waiting = status.inbox.iter().take(20).map(|decision| format!("◆ {} {}\n", decision.id, decision.title));
    format!("{}\n{}", status.headline(), running.chain(waiting).collect::<String>())
}
