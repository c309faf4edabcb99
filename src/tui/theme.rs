//! Colours by what they mean. The default theme takes them from the terminal, so it suits light and dark.

use color_eyre::{Result, eyre::eyre};
use ratatui::style::{Color, Style};
use serde::Deserialize;

use crate::{assets, model::StageName, system::Home};

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Theme {
    pub accent: Ink,
    pub typing: Ink,
    pub good: Ink,
    pub busy: Ink,
    pub attention: Ink,
    pub bad: Ink,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Ink(Color);

impl TryFrom<String> for Ink {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse().map(Self).map_err(|_| format!("{name:?} is no colour such as \"cyan\", \"208\" or \"#ff8800\""))
    }
}

impl From<Ink> for Style {
    fn from(ink: Ink) -> Self {
        Self::new().fg(ink.0)
    }
}

impl Theme {
    pub fn load(home: &Home, name: &str) -> Result<Self> {
        let file = format!("themes/{name}.toml");
        assets::toml(home, &file)?.ok_or_else(|| {
            eyre!("there is no theme {name}. Write {}, or remove `theme`", home.config().join(file).display())
        })
    }

    pub fn of(&self, stage: StageName) -> Style {
        use StageName::*;
        match stage {
            Draft | Waiting | Skipped => Style::new().dim(),
            Starting | Working | Idle => self.accent.into(),
            Preparing | Setup | Collecting | Queued | Verifying | Reviewing | Published | Landing => self.busy.into(),
            Held | Asking | Unknown | Limited | SignedOut | Ready => self.attention.into(),
            Landed => self.good.into(),
            Stopped | Halted => self.bad.into(),
        }
    }
}
