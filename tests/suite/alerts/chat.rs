//! A stand-in Telegram on loopback, which keeps the documented rules: offsets, one poller, and the limits on size.

use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard},
    time::Duration,
};

use serde_json::{Value, json};
use tiny_http::{Request, Response, Server};

use crate::support::{PATIENCE, World};

pub const TOKEN: &str = "12345:a-token-for-the-stand-in";
pub const FOUNDER: i64 = 7;

#[derive(Default)]
pub struct State {
    /// A message's id is its place here, from 1. That is its date too.
    pub sent: Vec<Value>,
    pub photos: usize,
    /// The next sends fail with these.
    pub faults: Vec<u16>,
    pub down: bool,
    pub has_rival: bool,
    /// Polls that a newer poll has ended.
    pub conflicts: usize,

    updates: Vec<Value>,
    last_update: i64,
    poll: u64,
}

pub struct Chat {
    shared: Arc<(Mutex<State>, Condvar)>,
    server: Arc<Server>,
}

impl Chat {
    pub fn of(world: &mut World) -> Self {
        let chat = Self { shared: Arc::default(), server: Arc::new(Server::http("127.0.0.1:0").unwrap()) };
        world.machine(&format!("[alerts.telegram]\nchat = {FOUNDER}\napi = 'http://{}'", chat.server.server_addr()));
        world.environment.insert("SWARMDECK_TELEGRAM_TOKEN".into(), TOKEN.into());
        let (shared, server) = (chat.shared.clone(), chat.server.clone());
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let shared = shared.clone();
                std::thread::spawn(move || serve(&shared, request));
            }
        });
        chat
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    #[track_caller]
    pub fn until(&self, holds: impl Fn(&State) -> bool) {
        let (state, wait) =
            self.shared.1.wait_timeout_while(self.state(), PATIENCE / 3, |state| !holds(state)).unwrap();
        assert!(!wait.timed_out(), "it never came about: {:#?}", state.sent);
    }

    /// The `nth` message that holds this text, from 1.
    #[track_caller]
    pub fn gets(&self, nth: usize, text: &str) -> Value {
        let find = |state: &State| {
            state.sent.iter().filter(|it| it["text"].as_str().unwrap().contains(text)).nth(nth - 1).cloned()
        };
        self.until(|state| find(state).is_some());
        find(&self.state()).unwrap()
    }

    /// Returns once the update has been confirmed, and so acted on.
    fn deliver(&self, mut update: Value) {
        let mut state = self.state();
        state.last_update += 1;
        update["update_id"] = json!(state.last_update);
        state.updates.push(update);
        drop(state);
        self.shared.1.notify_all();
        self.until(|state| state.updates.is_empty());
    }

    pub fn press(&self, from: i64, message: &Value, button: &str) {
        let buttons = message["reply_markup"]["inline_keyboard"][0].as_array().unwrap();
        let data = &buttons.iter().find(|it| it["text"] == button).unwrap()["callback_data"];
        self.deliver(json!({"callback_query": {"id": "1", "from": {"id": from}, "data": data, "message": {"chat": {"id": FOUNDER}}}}));
    }

    pub fn say(&self, from: i64, text: &str, answering: Option<&Value>) {
        let now = self.state().sent.len();
        self.say_at(now, from, text, answering);
    }

    pub fn say_at(&self, date: usize, from: i64, text: &str, answering: Option<&Value>) {
        self.deliver(json!({"message": {"from": {"id": from}, "chat": {"id": FOUNDER}, "date": date, "text": text, "reply_to_message": answering}}));
    }
}

impl Drop for Chat {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn send(state: &mut State, mut message: Value) -> Result<Value, u16> {
    let buttons = message["reply_markup"]["inline_keyboard"][0].as_array().into_iter().flatten();
    let fits =
        buttons.map(|button| button["callback_data"].as_str().unwrap().len()).all(|bytes| (1..=64).contains(&bytes));
    let length = message["text"].as_str().unwrap().encode_utf16().count();
    // With a `parse_mode`, this stand-in would have to parse.
    if !fits || !(1..=4096).contains(&length) || !message["parse_mode"].is_null() || message["chat_id"] != FOUNDER {
        return Err(400);
    }
    state.faults.pop().map_or(Ok(()), Err)?;
    (message["message_id"], message["date"]) = (json!(state.sent.len() + 1), json!(state.sent.len() + 1));
    state.sent.push(message.clone());
    Ok(message)
}

fn serve((state, changed): &(Mutex<State>, Condvar), mut request: Request) {
    let mut bytes = Vec::new();
    let _ = request.as_reader().read_to_end(&mut bytes);
    let (body, mut state): (Value, _) = (serde_json::from_slice(&bytes).unwrap_or_default(), state.lock().unwrap());
    let result = match request.url().strip_prefix(&format!("/bot{TOKEN}/")) {
        None => Err(401),
        _ if state.down => Err(502),
        Some("getUpdates") if state.has_rival => Err(409),
        Some("getUpdates") => {
            state.updates.retain(|update| update["update_id"].as_i64() >= body["offset"].as_i64());
            state.poll += 1;
            changed.notify_all();
            let (poll, longest) = (state.poll, Duration::from_secs(body["timeout"].as_u64().unwrap().min(50)));
            state = changed
                .wait_timeout_while(state, longest, |state| state.updates.is_empty() && state.poll == poll)
                .unwrap()
                .0;
            state.conflicts += usize::from(state.poll != poll);
            if state.poll == poll { Ok(json!(state.updates)) } else { Err(409) }
        }
        Some("sendMessage") => send(&mut state, body),
        Some("sendPhoto") => {
            state.photos += usize::from(bytes.windows(4).any(|four| four == b"\x89PNG"));
            Ok(json!({}))
        }
        Some("answerCallbackQuery" | "editMessageReplyMarkup") => Ok(json!(true)),
        Some(_) => Err(404),
    };

    drop(state);
    changed.notify_all();
    let reply = match &result {
        Ok(result) => json!({"ok": true, "result": result}),
        Err(code) => {
            json!({"ok": false, "error_code": code, "description": format!("no, {}", request.url()), "parameters": {"retry_after": (*code == 429).then_some(1)}})
        }
    };
    let _ = request.respond(Response::from_string(reply.to_string()).with_status_code(result.err().unwrap_or(200)));
}
