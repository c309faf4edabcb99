//! Operating system commands: the title, colours, the clipboard and program status.

use std::{collections::BTreeMap, fmt::Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::adapter::Adapter;
use crate::model::{ProgramState, text::printable};

const MAX_TITLE_CHARS: usize = 256;
const MAX_STATUS_RECORDS: usize = 64;

/// Something for the viewer's own terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Bell,
    Copy(String),
}

impl Notice {
    /// Only the newest of each kind is kept.
    pub fn add_to(self, notices: &mut Vec<Self>) {
        notices.retain(|older| std::mem::discriminant(older) != std::mem::discriminant(&self));
        notices.push(self);
    }
}

/// The viewer's default colours, at 16 bits a channel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Palette {
    pub foreground: [u16; 3],
    pub background: [u16; 3],
}

impl Default for Palette {
    fn default() -> Self {
        Self { foreground: [0xe5e5; 3], background: [0; 3] }
    }
}

/// The program's own record has the empty id; the others are its children.
#[derive(Default)]
pub struct StatusRecords(BTreeMap<String, ProgramState>);

impl StatusRecords {
    /// A blocked child blocks the whole, since its dialog takes the keys.
    pub fn state(&self) -> Option<ProgramState> {
        self.0.values().find(|state| state.is_blocked()).or(self.0.get("")).copied()
    }

    fn update(&mut self, report: &str) {
        let field = |key: &str| report.split(':').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='));
        let id: String = field("id").unwrap_or("").chars().take(128).collect();
        let state = match field("state") {
            Some("idle") => ProgramState::Idle,
            Some("working") => ProgramState::Working,
            Some("blocked") if field("kind") == Some("auth") => ProgramState::SignedOut,
            Some("blocked") => ProgramState::Blocked,
            Some("done") => ProgramState::Done,
            Some("error") => ProgramState::Error,
            Some("clear") => {
                let children = format!("{id}/");
                return self.0.retain(|known, _| !id.is_empty() && *known != id && !known.starts_with(&children));
            }
            _ => return,
        };
        if self.0.len() < MAX_STATUS_RECORDS || id.is_empty() || self.0.contains_key(&id) {
            self.0.insert(id, state);
        }
    }
}

impl Adapter {
    pub fn osc(&mut self, params: &[&[u8]], ended_by_bell: bool) {
        let end = if ended_by_bell { "\x07" } else { "\x1b\\" };
        match params {
            [b"0" | b"2", title @ ..] => {
                self.title =
                    printable(&String::from_utf8_lossy(&title.join(&b';'))).chars().take(MAX_TITLE_CHARS).collect();
            }
            [b"10", b"?"] => self.report_color(10, self.palette.foreground, end),
            [b"11", b"?"] => self.report_color(11, self.palette.background, end),
            [b"10", b"?", b"?"] => {
                self.report_color(10, self.palette.foreground, end);
                self.report_color(11, self.palette.background, end);
            }
            // A request to read the clipboard is no base64, so it is never answered. An empty write would clear it.
            [b"52", _, data] => {
                if let Some(text) = BASE64_STANDARD.decode(data).ok().filter(|text| !text.is_empty()) {
                    Notice::Copy(String::from_utf8_lossy_owned(text)).add_to(&mut self.notices);
                }
            }
            [b"7501", b"?"] => self.replies.push_str("\x1b]7501;?\x1b\\"),
            [b"7501", report, ..] => self.status.update(&String::from_utf8_lossy(report)),
            _ => {}
        }
    }

    fn report_color(&mut self, number: u8, [r, g, b]: [u16; 3], end: &str) {
        let _ = write!(self.replies, "\x1b]{number};rgb:{r:04x}/{g:04x}/{b:04x}{end}");
    }
}
