//! What the control room remembers between one opening and the next. None of it is work, so a file that cannot be read is begun anew.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::system::{Home, files};

const HISTORY_KEPT: usize = 50;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Phase,
    Stage,
    Ticket,
    Age,
    Spend,
}

impl Sort {
    pub fn next(self) -> Self {
        [Self::Stage, Self::Ticket, Self::Age, Self::Spend, Self::Phase][self as usize]
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prefs {
    /// One large pane beside the rest, in place of the grid.
    pub spotlight: bool,
    pub hide_panels: bool,
    pub panel_width: Option<u16>,
    pub sort: Sort,
    pub unfold: bool,
    /// Messages that were sent, oldest first.
    pub history: Vec<String>,
    /// By a project's root: when the user last looked.
    pub seen: BTreeMap<String, Timestamp>,
}

impl Prefs {
    pub fn load(home: &Home) -> Self {
        std::fs::read(home.client().join("room.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn save(&self, home: &Home) -> color_eyre::Result<()> {
        Home::make_private(&home.client())?;
        files::write_whole(&home.client().join("room.json"), &serde_json::to_vec(self)?, true)
    }

    pub fn remember(&mut self, message: &str) {
        self.history.retain(|old| old != message);
        self.history.push(message.into());
        self.history.drain(..self.history.len().saturating_sub(HISTORY_KEPT));
    }
}
