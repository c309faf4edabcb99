//! A scripted model on loopback that speaks just enough of three APIs for the real CLIs.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};
use swarmdeck::model::Tokens;

use crate::support::{PATIENCE, World};

/// When the newest user message that any cue matches holds `when`, the model runs `command` and then says `answer`.
/// A blank line parts several commands. `@tool {…}` calls one of swarmdeck's MCP tools.
#[derive(Clone, Copy)]
pub struct Cue {
    pub when: &'static str,
    pub command: Option<&'static str>,
    pub answer: &'static str,
}

/// What every answer says that it used.
pub const EACH: Tokens = Tokens { input: 70, cache_read: 30, cache_write: 0, output: 11 };

enum Turn {
    User(String),
    ToolResult,
}

#[derive(Clone)]
pub struct Model {
    url: String,
    /// The user's messages in the last request of the main conversation.
    heard: Arc<(Mutex<String>, Condvar)>,
    /// While this is set, every request is refused with this status.
    pub refusing: Arc<Mutex<Option<u16>>>,
    /// Requests of the main conversation that were answered.
    pub answered: Arc<Mutex<u64>>,
    /// Each of those whole.
    pub bodies: Arc<Mutex<Vec<String>>>,
}

impl Model {
    pub fn start(cues: &'static [Cue]) -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let model = Self {
            url: format!("http://{}", server.server_addr()),
            heard: Arc::default(),
            refusing: Arc::default(),
            answered: Arc::default(),
            bodies: Arc::default(),
        };
        let serving = model.clone();
        std::thread::spawn(move || {
            for (number, mut request) in server.incoming_requests().enumerate() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
                if let Some(status) = *serving.refusing.lock().unwrap() {
                    let _ = request.respond(refusal(status));
                    continue;
                }
                let events = serving.reply(request.url(), &body, cues, number);
                let stream = events.iter().map(|event| {
                    format!(
                        "{}data: {event}\n\n",
                        event["type"].as_str().map_or_default(|name| format!("event: {name}\n"))
                    )
                });
                let response = tiny_http::Response::from_string(stream.collect::<String>())
                    .with_status_code(if events.is_empty() { 404 } else { 200 });
                let headers = [
                    "Content-Type: text/event-stream",
                    "x-codex-primary-used-percent: 42",
                    "x-codex-primary-reset-at: 4000000000",
                ];
                let _ = request.respond(headers.iter().fold(response, |response, header| {
                    response.with_header(header.parse::<tiny_http::Header>().unwrap())
                }));
            }
        });
        model
    }

    #[allow(dead_code, reason = "the other test binary uses it")]
    pub fn port(&self) -> u16 {
        self.url.rsplit(':').next().unwrap().parse().unwrap()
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
            && ["exec", "Bash", "bash", "run_shell_command", "Read", "read", "read_file"]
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
                let done = turns[at..].iter().filter(|turn| matches!(turn, Turn::ToolResult)).count();
                (cue.command.and_then(|commands| commands.split("\n\n").nth(done)), cue.answer)
            }
            None => (None, r#"{"title": "A test"}"#),
        };
        if is_main {
            *self.heard.0.lock().unwrap() = turns.iter().map(said).collect();
            *self.answered.lock().unwrap() += 1;
            self.bodies.lock().unwrap().push(body.to_string());
            self.heard.1.notify_all();
        }
        match path.split('?').next().unwrap().rsplit(['/', ':']).next().unwrap() {
            "responses" if !body.is_null() => openai(number, command, answer),
            "messages" => anthropic(
                number,
                if body.to_string().contains(r#""name":"bash""#) { "bash" } else { "Bash" },
                command,
                answer,
            ),
            "streamGenerateContent" => gemini(command, answer),
            _ => Vec::new(),
        }
    }

    /// Points all four CLIs at this model, with a dummy key and nothing that would look for a network.
    pub fn serve(&self, world: &mut World) {
        let provider =
            format!("name = 'scripted'\nbase_url = '{}/v1'\nenv_key = 'DUMMY_KEY'\nwire_api = 'responses'", self.url);
        let offline = "[analytics]\nenabled = false\n[features]\nplugins = false\napps = false";
        world.write("../.codex/config.toml", format!("model_provider = 'scripted'\ncheck_for_update_on_startup = false\n{offline}\n[model_providers.scripted]\n{provider}\n"));
        world.write("../.claude.json", json!({"hasCompletedOnboarding": true}).to_string());
        let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"enableAutoUpdate": false}, "privacy": {"usageStatisticsEnabled": false}});
        world.write("../.gemini/settings.json", settings.to_string());
        let opencode = json!({"model": "anthropic/claude-sonnet-5-5", "provider": {"anthropic": {"options": {"baseURL": format!("{}/v1", self.url), "apiKey": "dummy"}}}});
        world.write("../.config/opencode/opencode.json", opencode.to_string());
        let offline = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
            .map(|name| (format!("OPENCODE_DISABLE_{name}"), "1".into()));
        world.environment.extend(offline.into_iter().chain([("npm_config_offline".into(), "true".into())]));
        let keys = ["DUMMY_KEY", "ANTHROPIC_AUTH_TOKEN", "GEMINI_API_KEY"].map(|name| (name, "dummy"));
        let urls = ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"].map(|name| (name, &*self.url));
        let quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER"].map(|name| (name, "1"));
        world
            .environment
            .extend(keys.into_iter().chain(urls).chain(quiet).map(|(name, value)| (name.into(), value.into())));
    }
}

/// One body that each of the three APIs can read. The real services' may differ.
fn refusal(status: u16) -> tiny_http::Response<std::io::Cursor<Vec<u8>>> {
    let (kind, word) = if status == 429 {
        ("usage_limit_reached", "RESOURCE_EXHAUSTED")
    } else {
        ("authentication_error", "UNAUTHENTICATED")
    };
    let details = (status == 429).then(
        || json!([{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": "PerDay"}]}]),
    );
    let body = json!({"type": "error", "error": {"type": kind, "code": status, "status": word, "message": kind.replace('_', " "), "details": details}});
    let headers = ["Content-Type: application/json", "x-should-retry: false"]
        .map(|header| header.parse::<tiny_http::Header>().unwrap());
    headers
        .into_iter()
        .fold(tiny_http::Response::from_string(body.to_string()).with_status_code(status), |response, header| {
            response.with_header(header)
        })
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

fn mcp_call(command: &str) -> Option<(&str, Value)> {
    let (tool, input) = command.strip_prefix('@')?.split_once(' ')?;
    Some((tool, serde_json::from_str(input).unwrap()))
}

fn openai(number: usize, command: Option<&str>, answer: &str) -> Vec<Value> {
    let item = match command {
        Some(command) => {
            let script = match mcp_call(command) {
                Some((tool, input)) => format!("text(await tools.mcp__swarmdeck__{tool}({input}))"),
                None => format!("text(await tools.exec_command({}))", json!({"cmd": command})),
            };
            json!({"type": "custom_tool_call", "call_id": format!("call{number}"), "name": "exec", "input": script})
        }
        None => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]}),
    };
    let details = json!({"cached_tokens": EACH.cache_read});
    let usage = json!({"input_tokens": EACH.input + EACH.cache_read, "input_tokens_details": details, "output_tokens": EACH.output, "total_tokens": EACH.total()});
    let response = json!({"id": format!("response{number}"), "usage": usage});
    vec![
        json!({"type": "response.created", "response": response}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": response}),
    ]
}

fn anthropic(number: usize, shell: &str, command: Option<&str>, answer: &str) -> Vec<Value> {
    let call = |command| {
        mcp_call(command)
            .map_or((shell.to_owned(), json!({"command": command, "description": "scripted"})), |(tool, input)| {
                (format!("mcp__swarmdeck__{tool}"), input)
            })
    };
    let (block, delta, reason) = match command.map(call) {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{number}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": answer}), "end_turn"),
    };
    let usage =
        json!({"input_tokens": EACH.input, "cache_read_input_tokens": EACH.cache_read, "output_tokens": EACH.output});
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
    let usage = json!({"promptTokenCount": EACH.input + EACH.cache_read, "cachedContentTokenCount": EACH.cache_read, "candidatesTokenCount": EACH.output});
    let call = |command| match mcp_call(command) {
        Some((tool, input)) => json!({"functionCall": {"name": format!("mcp_swarmdeck_{tool}"), "args": input}}),
        None => json!({"functionCall": {"name": "run_shell_command", "args": {"command": command}}}),
    };
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": [command.map_or(json!({"text": answer}), call)]}, "finishReason": "STOP"}], "usageMetadata": usage}),
    ]
}
