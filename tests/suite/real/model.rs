//! A scripted model on loopback that speaks just enough of three APIs for the real CLIs.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use crate::support::{PATIENCE, World};

/// When the newest user message that any cue matches holds `when`, the model runs `command` and then says `answer`.
#[derive(Clone, Copy)]
pub struct Cue {
    pub when: &'static str,
    pub command: Option<&'static str>,
    pub answer: &'static str,
}

enum Turn {
    User(String),
    ToolResult,
}

#[derive(Clone)]
pub struct Model {
    url: String,
    /// The user's messages in the last request of the main conversation.
    heard: Arc<(Mutex<String>, Condvar)>,
}

impl Model {
    pub fn start(cues: &'static [Cue]) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", server.server_addr()), heard: Arc::default() };
        let serving = model.clone();
        std::thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
                let events = serving.reply(request.url(), &body, cues, number);
                let stream = events.iter().map(|event| {
                    format!(
                        "{}data: {event}\n\n",
                        event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default()
                    )
                });
                let response = tiny_http::Response::from_string(stream.collect::<String>())
                    .with_status_code(if events.is_empty() { 404 } else { 200 });
                let _ = request.respond(
                    response.with_header("Content-Type: text/event-stream".parse::<tiny_http::Header>().unwrap()),
                );
            }
        });
        model
    }

    #[track_caller]
    pub fn hears(&self, text: &str) -> String {
        let (heard, changed) = &*self.heard;
        let heard = changed
            .wait_timeout_while(heard.lock().unwrap(), PATIENCE / 3, |heard| !heard.contains(text))
            .unwrap()
            .0
            .clone();
        assert!(heard.contains(text), "the model never heard {text:?}");
        heard
    }

    fn reply(&self, path: &str, body: &Value, cues: &[Cue], number: usize) -> Vec<Value> {
        let mut turns = Vec::new();
        ["input", "messages", "contents"].iter().for_each(|key| read_turns(&body[key], false, &mut turns));
        // Titles and the like are asked for with no tools, or with a format.
        let is_main = body["text"]["format"].is_null()
            && ["exec", "Bash", "run_shell_command"]
                .iter()
                .any(|tool| body.to_string().contains(&format!("\"name\":\"{tool}\"")));
        let said = |turn: &Turn| if let Turn::User(text) = turn { format!("{text}\n") } else { String::new() };
        let cued = turns
            .iter()
            .enumerate()
            .rev()
            .find_map(|(at, turn)| Some((at, cues.iter().find(|cue| said(turn).contains(cue.when))?)));
        let (command, answer) = match cued.filter(|_| is_main) {
            Some((at, cue)) => {
                (cue.command.filter(|_| !turns[at..].iter().any(|turn| matches!(turn, Turn::ToolResult))), cue.answer)
            }
            None => (None, r#"{"title": "A test"}"#),
        };
        if is_main {
            *self.heard.0.lock().unwrap() = turns.iter().map(said).collect();
            self.heard.1.notify_all();
        }
        match path.split('?').next().unwrap().rsplit(['/', ':']).next().unwrap() {
            "responses" if !body.is_null() => openai(number, command, answer),
            "messages" => anthropic(number, command, answer),
            "streamGenerateContent" => gemini(command, answer),
            _ => Vec::new(),
        }
    }

    /// Points all three CLIs at this model, with a dummy key and nothing that would look for a network.
    pub fn serve(&self, world: &mut World) {
        let provider =
            format!("name = 'scripted'\nbase_url = '{}/v1'\nenv_key = 'DUMMY_KEY'\nwire_api = 'responses'", self.url);
        let offline = "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false";
        world.write("../.codex/config.toml", format!("model_provider = 'scripted'\ncheck_for_update_on_startup = false\n{offline}\n[model_providers.scripted]\n{provider}\n"));
        world.write("../.claude.json", json!({"hasCompletedOnboarding": true}).to_string());
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}});
        world.write("../.gemini/settings.json", settings.to_string());
        let keys = ["DUMMY_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"].map(|name| (name, "dummy"));
        let urls = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, &*self.url));
        let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"].map(|name| (name, "1"));
        world
            .environment
            .extend(keys.into_iter().chain(urls).chain(quiet).map(|(name, value)| (name.into(), value.into())));
    }
}

fn read_turns(value: &Value, from_user: bool, turns: &mut Vec<Turn>) {
    let kind = value["type"].as_str().unwrap_or_default();
    match value {
        Value::Array(items) => items.iter().for_each(|item| read_turns(item, from_user, turns)),
        Value::String(text) if from_user => turns.push(Turn::User(text.clone())),
        _ if kind == "tool_result" || kind.ends_with("_output") || value["functionResponse"].is_object() => {
            turns.push(Turn::ToolResult)
        }
        Value::Object(_) => {
            let from_user = from_user || ["user", "system"].contains(&value["role"].as_str().unwrap_or_default());
            ["content", "parts", "text"].iter().for_each(|key| read_turns(&value[key], from_user, turns));
        }
        _ => {}
    }
}

fn openai(number: usize, command: Option<&str>, answer: &str) -> Vec<Value> {
    let item = match command {
        Some(command) => {
            let script = format!("text(await tools.exec_command({}))", json!({"cmd": command}));
            json!({"type": "custom_tool_call", "call_id": format!("call{number}"), "name": "exec", "input": script})
        }
        None => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}),
    };
    let response = json!({"id": format!("response{number}")});
    vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ]
}

fn anthropic(number: usize, command: Option<&str>, answer: &str) -> Vec<Value> {
    let (block, delta, reason) = match command {
        Some(command) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": "Bash", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": answer}), "end_turn"),
    };
    let usage = json!({"input_tokens": 10, "output_tokens": 10});
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": "scripted", "content": [], "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn gemini(command: Option<&str>, answer: &str) -> Vec<Value> {
    let call = |command| json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}});
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [command.map_or(json!({"text": answer}), call)]}, "finishReason": "STOP"}]}),
    ]
}
