//! Colours by what they mean, and what is left of them on a terminal that can show less.

use color_eyre::{Result, eyre::eyre};
use ratatui::{
    buffer::Buffer,
    style::{Color, Modifier, Style},
};
use serde::Deserialize;

use crate::{
    assets,
    model::{StageName, Verdict},
    system::Home,
    terminal::Palette,
};

/// Between the brightness of text and of its ground, each from 0 to 255.
const LEAST_CONTRAST: u32 = 56;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Theme {
    pub accent: Ink,
    pub typing: Ink,
    pub good: Ink,
    pub busy: Ink,
    pub attention: Ink,
    pub bad: Ink,
    background: Option<Ink>,
    foreground: Option<Ink>,
    muted: Option<Ink>,
    pub added: Option<Ink>,
    pub removed: Option<Ink>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Ink(pub Color);

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    None,
    Indexed,
    Full,
}

impl Depth {
    pub fn of_terminal() -> Self {
        match std::env::var("COLORTERM").as_deref() {
            _ if !crate::system::wants_colour() => Self::None,
            Ok("truecolor" | "24bit") => Self::Full,
            _ => Self::Indexed,
        }
    }

    fn show(self, colour: Color) -> Color {
        match (self, colour) {
            (Self::None, _) => Color::Reset,
            (Self::Indexed, Color::Rgb(r, g, b)) => {
                Color::Indexed(anstyle_lossy::rgb_to_xterm(anstyle::RgbColor(r, g, b)).0)
            }
            _ => colour,
        }
    }
}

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
        let file = format!("themes/{}.toml", name.to_lowercase());
        assets::toml(home, &file)?.ok_or_else(|| {
            let known = assets::names_in("themes/").collect::<Vec<_>>().join(", ");
            eyre!("there is no theme {name}. Use one of {known}, or write {}", home.config().join(file).display())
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

    pub fn of_verdict(&self, verdict: Verdict) -> Style {
        match verdict {
            Verdict::Pending | Verdict::Waived => Style::new().dim(),
            Verdict::Passed => self.good.into(),
            Verdict::Failed => self.bad.into(),
            Verdict::NeedsHuman => self.attention.into(),
        }
    }

    /// What an agent that asks is told, so that it draws for the background that it is on.
    pub fn palette(&self) -> Option<Palette> {
        let channels = |ink: Option<Ink>| {
            if let Color::Rgb(r, g, b) = ink?.0 { Some([r, g, b].map(|it| u16::from(it) * 257)) } else { None }
        };
        Some(Palette { foreground: channels(self.foreground)?, background: channels(self.background)? })
    }

    /// The last pass over a frame, and so over the panes' own cells too.
    pub fn finish(&self, buffer: &mut Buffer, depth: Depth, ascii: bool, terminal: Option<Palette>) {
        let palette = self.palette().or(terminal);
        for cell in &mut buffer.content {
            if let (Color::Reset, true, Some(muted)) =
                (cell.fg, cell.modifier.contains(Modifier::DIM) && depth != Depth::None, self.muted)
            {
                (cell.fg, cell.modifier) = (muted.0, cell.modifier - Modifier::DIM);
            }
            if let Some(palette) =
                palette.filter(|_| cell.symbol().starts_with(|c: char| c.is_alphanumeric() || c.is_ascii_graphic()))
            {
                cell.fg = legible(cell.fg, cell.bg, palette).unwrap_or(cell.fg);
            }
            let or = |colour: Color, usual: Option<Ink>| {
                depth.show(usual.filter(|_| colour == Color::Reset).map_or(colour, |ink| ink.0))
            };
            (cell.fg, cell.bg) = (or(cell.fg, self.foreground), or(cell.bg, self.background));
            if let Some(plain) = cell.symbol().chars().next().filter(|_| ascii).and_then(in_ascii) {
                cell.set_char(plain);
            }
        }
    }
}

/// An agent that started with nobody watching has drawn for a dark terminal, which on a light one can hide its text.
fn legible(text: Color, ground: Color, palette: Palette) -> Option<Color> {
    let channels = |colour, usual: [u16; 3]| match colour {
        Color::Reset => Some(usual.map(|it| (it >> 8) as u8)),
        Color::Rgb(r, g, b) => Some([r, g, b]),
        Color::Indexed(index @ 16..) => {
            let anstyle::RgbColor(r, g, b) = anstyle_lossy::xterm_to_rgb(index.into(), Default::default());
            Some([r, g, b])
        }
        _ => None,
    };
    let light = |[r, g, b]: [u8; 3]| (3 * u32::from(r) + 6 * u32::from(g) + u32::from(b)) / 10;
    let (text, ground) = (channels(text, palette.foreground)?, light(channels(ground, palette.background)?));
    let [r, g, b] = text.map(|it| if ground > 128 { it / 2 } else { 192 + it / 4 });
    (light(text).abs_diff(ground) < LEAST_CONTRAST).then_some(Color::Rgb(r, g, b))
}

/// Letters stay as they are.
fn in_ascii(c: char) -> Option<char> {
    let table = [
        ("─–▁", '-'),
        ("━═", '='),
        ("│┃║▏‖", '|'),
        ("→›▸", '>'),
        ("←", '<'),
        ("▾↓", 'v'),
        ("↑", '^'),
        ("✓", '+'),
        ("✗", 'x'),
        ("●•✎", '*'),
        ("○", 'o'),
        ("◐▓", '%'),
        ("◆⚡", '!'),
        ("█▇▆▅", '#'),
        ("▒▄▃▂", ':'),
        ("░·…", '.'),
    ];
    let known = table.into_iter().find(|(all, _)| all.contains(c)).map(|(_, plain)| plain);
    known.or(('\u{2500}'..='\u{257f}').contains(&c).then_some('+'))
}
