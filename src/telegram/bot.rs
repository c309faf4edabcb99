//! The few methods of the Bot API that are needed. The token is a part of each URL, so no URL goes into an error.

use std::time::Duration;

use color_eyre::{Result, eyre::eyre};
use serde_json::{Value, json};

use crate::{
    alert::TooSoon,
    model::{Secret, Telegram, text::head},
    system,
};

/// In bytes, of which a text has at least as many as Telegram counts characters.
pub const MAX_TEXT: usize = 4096;
const POLL_SECONDS: u64 = 30;

pub struct Bot {
    pub settings: Telegram,
    token: Secret,
    http: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

#[derive(Debug, thiserror::Error)]
#[error("Telegram says: {description}")]
pub struct Refused {
    code: u64,
    description: String,
}

pub fn has_code(error: &color_eyre::Report, code: u64) -> bool {
    error.downcast_ref::<Refused>().is_some_and(|refused| refused.code == code)
}

impl Bot {
    pub fn new(settings: &Telegram) -> Result<Self> {
        let token = settings.token.clone().or(std::env::var(Telegram::TOKEN_VARIABLE).ok().map(Secret));
        let token = token.ok_or_else(|| {
            eyre!("the bot has no token. Set `token` under [alerts.telegram] in your own config.toml")
        })?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self {
            settings: settings.clone(),
            token,
            http: system::http::client(Duration::from_secs(POLL_SECONDS + 15))?,
            runtime,
        })
    }

    fn post(
        &self,
        method: &str,
        body: impl FnOnce(reqwest::RequestBuilder) -> reqwest::RequestBuilder,
    ) -> Result<Value> {
        let (api, token) = (self.settings.api.as_deref().unwrap_or("https://api.telegram.org"), self.token.0.trim());
        let request = body(self.http.post(format!("{}/bot{token}/{method}", api.trim_end_matches('/'))));
        let exchange = async { request.send().await?.json::<Value>().await };
        let mut reply = self.runtime.block_on(exchange).map_err(|error| {
            eyre!("Telegram does not answer: {}", color_eyre::Report::new(error.without_url()).root_cause())
        })?;
        let mut description = reply["description"].as_str().unwrap_or_default().replace(token, "…");
        match (reply["parameters"]["retry_after"].as_u64(), reply["parameters"]["migrate_to_chat_id"].as_i64()) {
            _ if reply["ok"] == true => return Ok(reply["result"].take()),
            (Some(seconds), _) => return Err(TooSoon(Duration::from_secs(seconds.min(3600))).into()),
            (_, Some(chat)) => description += &format!(". Set `chat` to {chat}"),
            _ => {}
        }
        Err(Refused { code: reply["error_code"].as_u64().unwrap_or(0), description }.into())
    }

    pub fn call(&self, method: &str, body: &Value) -> Result<Value> {
        self.post(method, |request| request.json(body))
    }

    /// With no `parse_mode`, nothing in the text is markup. Returns the message's id and its date by Telegram's clock.
    pub fn send(&self, text: &str, markup: Option<Value>) -> Result<(i64, i64)> {
        let mut body = json!({"chat_id": self.settings.chat, "text": head(&crate::model::without_secrets(text), MAX_TEXT), "link_preview_options": {"is_disabled": true}});
        markup.into_iter().for_each(|markup| body["reply_markup"] = markup);
        let message = self.call("sendMessage", &body)?;
        Ok((message["message_id"].as_i64().unwrap_or(0), message["date"].as_i64().unwrap_or(0)))
    }

    pub fn send_photo(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        let form = reqwest::multipart::Form::new()
            .text("chat_id", self.settings.chat.to_string())
            .text("disable_notification", "true");
        let form = form.part("photo", reqwest::multipart::Part::bytes(bytes).file_name(name.to_owned()));
        self.post("sendPhoto", |request| request.multipart(form)).map(drop)
    }

    /// The offset confirms all before it.
    pub fn updates(&self, offset: Option<i64>) -> Result<Vec<Value>> {
        let body = json!({"offset": offset.unwrap_or(0), "timeout": POLL_SECONDS, "allowed_updates": ["message", "callback_query"]});
        Ok(serde_json::from_value(self.call("getUpdates", &body)?)?)
    }
}
