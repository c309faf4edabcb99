//! Reads usage and errors out of the transcript that an agent keeps, a little more of it each time.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Quota, Tokens, TranscriptFormat};

pub struct Transcript {
    format: TranscriptFormat,
    /// By request. Claude Code and Gemini write one request's usage several times.
    requests: HashMap<String, (String, Tokens)>,
    model: String,
    pub quota: Option<Quota>,
    /// What the last turn failed with.
    pub error: Option<String>,
}

impl Transcript {
    pub fn new(format: TranscriptFormat) -> Self {
        Self { format, requests: HashMap::new(), model: "unknown".into(), quota: None, error: None }
    }

    pub fn read(&mut self, lines: &str) {
        for line in lines.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            match self.format {
                TranscriptFormat::Codex => self.read_codex(&line),
                TranscriptFormat::Claude => self.read_claude(&line["message"]),
                TranscriptFormat::Gemini => self.read_gemini(&line),
            }
        }
    }

    pub fn by_model(&self) -> BTreeMap<String, Tokens> {
        let mut sums = BTreeMap::<_, Tokens>::new();
        for (model, tokens) in self.requests.values().filter(|(_, tokens)| tokens.total() > 0) {
            let sum = sums.entry(model.clone()).or_default();
            *sum = sum.plus(*tokens);
        }
        sums
    }

    fn count(&mut self, request: &Value, model: &Value, tokens: Tokens) {
        let request = request.as_str().map_or_else(|| self.requests.len().to_string(), str::to_owned);
        self.requests.insert(request, (model.as_str().unwrap_or(&self.model).to_owned(), tokens));
    }

    fn read_codex(&mut self, line: &Value) {
        let payload = &line["payload"];
        match (line["type"].as_str(), payload["type"].as_str()) {
            (Some("turn_context"), _) => self.model = payload["model"].as_str().unwrap_or("unknown").to_owned(),
            (Some("token_usage_record"), _) => {
                let [input, cache_read, output] =
                    numbers(&payload["usage"], ["input_tokens", "cached_input_tokens", "output_tokens"]);
                self.count(
                    &Value::Null,
                    &Value::Null,
                    Tokens { input: input.saturating_sub(cache_read), cache_read, cache_write: 0, output },
                );
            }
            (_, Some("token_count")) => {
                let window = |name| {
                    let window = &payload["rate_limits"][name];
                    Some(Quota {
                        used_percent: window["used_percent"].as_f64()?,
                        resets: Timestamp::from_second(window["resets_at"].as_i64()?).ok()?,
                    })
                };
                self.quota = ["primary", "secondary"]
                    .into_iter()
                    .filter_map(window)
                    .max_by(|a, b| a.used_percent.total_cmp(&b.used_percent))
                    .or(self.quota);
            }
            (_, Some("task_started" | "task_complete")) => {
                let error = &payload["error"];
                self.error =
                    error["message"].as_str().map(|message| format!("{message} ({})", error["codex_error_info"]));
            }
            _ => {}
        }
    }

    fn read_claude(&mut self, message: &Value) {
        if message["usage"].is_object() {
            let keys = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
            let [input, cache_read, cache_write, output] = numbers(&message["usage"], keys);
            self.count(&message["id"], &message["model"], Tokens { input, cache_read, cache_write, output });
        }
    }

    fn read_gemini(&mut self, line: &Value) {
        if line["tokens"].is_object() {
            let [input, cache_read, output, thoughts, tool] =
                numbers(&line["tokens"], ["input", "cached", "output", "thoughts", "tool"]);
            let (input, output) =
                (input.saturating_sub(cache_read).saturating_add(tool), output.saturating_add(thoughts));
            self.count(&line["id"], &line["model"], Tokens { input, cache_read, cache_write: 0, output });
        }
        match line["type"].as_str() {
            Some("error") => self.error = line["content"].as_str().map(str::to_owned),
            Some("user" | "gemini") => self.error = None,
            _ => {}
        }
    }
}

fn numbers<const N: usize>(object: &Value, keys: [&str; N]) -> [u64; N] {
    keys.map(|key| object[key].as_u64().unwrap_or(0))
}
