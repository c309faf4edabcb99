//! Requests, one at a time, within the rate limits.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use color_eyre::{Result, eyre::eyre};
use http::{HeaderMap, Method, StatusCode};
use http_body_util::BodyExt;
use jiff::Timestamp;
use octocrab::{Octocrab, OctocrabBuilder};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Access, QUERIES};
use crate::{model::*, system};

/// GitHub itself gives up on a query after ten seconds.
const PATIENCE: Duration = Duration::from_secs(20);
/// The user's own `gh` shares the allowance, so this part of it is left alone.
const RESERVE: f64 = 0.1;
const LIMIT_BACKOFF: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 100;
const MAX_REPLY_BYTES: usize = 16 << 20;

pub struct GitHub {
    pub forge: Forge,
    pub access: Access,
    /// What `/api/v3` is on Enterprise Server, and nothing elsewhere.
    prefix: String,
    crab: Octocrab,
    memory: Mutex<Memory>,
}

#[derive(Default)]
pub(super) struct Memory {
    /// Nothing is sent before its `until`.
    pause: Option<Outage>,
    wrote: Option<Instant>,
    pub write_gap: Duration,
    /// By pull request: what it looked like when its opinions were read, and those.
    pub opinions: HashMap<String, (Value, Vec<Opinion>)>,
    /// By check run. A finished one does not change.
    pub outputs: HashMap<String, String>,
    pub writers: HashMap<String, (bool, Instant)>,
}

pub(super) struct Reply {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn refusal(&self) -> String {
        format!("GitHub says: {}", self.json()["message"].as_str().unwrap_or(self.status.as_str()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Page<T> {
    page_info: PageInfo,
    nodes: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

pub(super) fn parse<T: DeserializeOwned>(value: &Value) -> Result<T> {
    Ok(T::deserialize(value).map_err(|error| Outage::passing(format!("GitHub's reply is not whole: {error}")))?)
}

impl GitHub {
    pub fn new(forge: Forge, access: Access) -> Result<Self> {
        let api = url::Url::parse(&access.api).map_err(|error| eyre!("`api` for {} is no URL: {error}", forge.host))?;
        let crab = OctocrabBuilder::default()
            .base_uri(api.origin().ascii_serialization())?
            .personal_token(access.token.0.clone())
            .build_with_reqwest(system::http::client(PATIENCE)?)?;
        Ok(Self { forge, access, prefix: api.path().trim_end_matches('/').into(), crab, memory: Mutex::default() })
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// GitHub asks for a second between writes.
    pub fn space_writes(&self, gap: Duration) {
        self.memory().write_gap = gap;
    }

    /// Whatever is not the request's own fault is an [`Outage`].
    fn send(&self, method: Method, path: String, body: Option<&Value>, writes: bool) -> Result<Reply> {
        if let Some(pause) = self.memory().pause.clone().filter(|pause| pause.until > Some(Timestamp::now())) {
            return Err(pause.into());
        }
        if writes {
            let wrote = self.memory().wrote.take();
            let gap = self.memory().write_gap;
            std::thread::sleep(wrote.map_or(Duration::ZERO, |wrote| gap.saturating_sub(wrote.elapsed())));
            self.memory().wrote = Some(Instant::now());
        }
        let request = self.crab.build_request(http::Request::builder().method(method).uri(path), body)?;
        let exchange = async {
            let (parts, mut stream) = self.crab.execute(request).await?.into_parts();
            let mut body = Vec::new();
            while let Some(frame) = stream.frame().await {
                body.extend(frame?.into_data().unwrap_or_default());
                // Only a log is this long, and its end is what counts.
                body.drain(..if body.len() > MAX_REPLY_BYTES { body.len() / 2 } else { 0 });
            }
            Ok::<_, octocrab::Error>((parts, body))
        };
        let (parts, body) = tokio::runtime::Handle::current().block_on(exchange).map_err(|error| {
            let cause = color_eyre::Report::new(error).root_cause().to_string();
            Outage::passing(format!(
                "{} does not answer: {}",
                self.forge.host,
                cause.lines().next().unwrap_or_default()
            ))
        })?;
        let reply = Reply { status: parts.status, body };
        self.mind_limits(&parts.headers, &reply)?;
        match reply.status.as_u16() {
            401 => {
                let why = format!("{} refuses the token. Run `gh auth login`, then `swarmdeck start`", self.forge.host);
                Err(Outage::lasting(why).into())
            }
            500.. => Err(Outage::passing(format!("{} answers {}", self.forge.host, reply.status)).into()),
            _ => Ok(reply),
        }
    }

    fn mind_limits(&self, headers: &HeaderMap, reply: &Reply) -> Result<(), Outage> {
        let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
        let (now, remaining) = (Timestamp::now(), number("x-ratelimit-remaining"));
        let reset = number("x-ratelimit-reset").and_then(|second| Timestamp::from_second(second as i64).ok());
        let low =
            remaining.zip(number("x-ratelimit-limit")).is_some_and(|(left, all)| (left as f64) < all as f64 * RESERVE);
        // GraphQL reports an exhausted limit with status 200.
        let says = |words: &str| reply.body.len() < 2000 && String::from_utf8_lossy(&reply.body).contains(words);
        let refused = match reply.status.as_u16() {
            429 => true,
            403 => remaining == Some(0) || number("retry-after").is_some() || says("rate limit"),
            _ => says("\"RATE_LIMITED\"") || says("\"RATE_LIMIT\""),
        };
        if refused || low {
            let asked = number("retry-after").map(|seconds| now + Duration::from_secs(seconds.min(86_400)));
            let until = asked.or(reset.filter(|_| low)).unwrap_or(now + LIMIT_BACKOFF);
            let why = format!("the rate limit of {} is near or reached, until {until:.0}", self.forge.host);
            let pause = self.memory().pause.insert(Outage { until: Some(until), ..Outage::passing(why) }).clone();
            return if refused { Err(pause) } else { Ok(()) };
        }
        Ok(())
    }

    /// `path` is under the repository's.
    pub(super) fn rest(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let (Forge { owner, name, .. }, writes) = (&self.forge, method != Method::GET);
        self.send(method, format!("{}/repos/{owner}/{name}/{path}", self.prefix), body, writes)
    }

    /// Returns the data and the errors, of which a reply may have both.
    pub(super) fn run(&self, document: &str, operation: &str, mut variables: Value) -> Result<(Value, Vec<Value>)> {
        if document.contains(&format!("query {operation}($owner")) {
            (variables["owner"], variables["name"]) = (json!(self.forge.owner), json!(self.forge.name));
        }
        let (path, writes) =
            (self.prefix.trim_end_matches("/v3"), document.contains(&format!("mutation {operation}(")));
        let request = json!({"query": document, "operationName": operation, "variables": variables});
        let reply = self.send(Method::POST, format!("{path}/graphql"), Some(&request), writes)?;
        if !reply.status.is_success() {
            return Err(Outage::passing(reply.refusal()).into());
        }
        let mut whole = reply.json();
        Ok((whole["data"].take(), serde_json::from_value(whole["errors"].take()).unwrap_or_default()))
    }

    /// A part of an answer is none.
    pub(super) fn ask_in(&self, document: &str, operation: &str, variables: Value) -> Result<Value> {
        match self.run(document, operation, variables)? {
            (data, errors) if errors.is_empty() && data.is_object() => Ok(data),
            (_, errors) => Err(complaint(errors.first())),
        }
    }

    pub(super) fn ask(&self, operation: &str, variables: Value) -> Result<Value> {
        self.ask_in(QUERIES, operation, variables)
    }

    /// All of a list. `next` fetches the page after a cursor.
    pub(super) fn all<T: DeserializeOwned>(
        mut page: Option<Page<T>>,
        mut next: impl FnMut(Option<String>) -> Result<Value>,
    ) -> Result<Vec<T>> {
        let (mut all, mut after) = (Vec::new(), None);
        for _ in 0..MAX_PAGES {
            let Page { page_info, nodes } = page.take().map_or_else(|| parse(&next(after.take())?), Ok)?;
            all.extend(nodes);
            if !page_info.has_next_page {
                return Ok(all);
            }
            after = page_info.end_cursor;
        }
        Err(eyre!("a list on GitHub has over {MAX_PAGES} pages"))
    }
}

/// An error with a type is about the request. One without is GitHub's own.
pub(super) fn complaint(error: Option<&Value>) -> color_eyre::Report {
    let why =
        format!("GitHub says: {}", error.and_then(|it| it["message"].as_str()).unwrap_or("nothing that can be read"));
    match error.and_then(|error| error["type"].as_str()) {
        Some("UNPROCESSABLE" | "FORBIDDEN" | "NOT_FOUND" | "INSUFFICIENT_SCOPES") => eyre!(why),
        _ => Outage::passing(why).into(),
    }
}
