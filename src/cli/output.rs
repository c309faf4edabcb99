//! Standard output. All text passes through here, so none from an agent can drive the user's terminal.

use std::{
    io::{IsTerminal, Write},
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use color_eyre::Result;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::model::text::printable;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print<T: Serialize>(self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        self.print_in(by_glyph, value, for_people)
    }

    /// `colour` is given each line, if a person is reading.
    pub fn print_in<T: Serialize>(
        self,
        colour: fn(&str) -> String,
        value: &T,
        for_people: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        let text = printable(&if self.json { serde_json::to_string(value)? } else { for_people(value) });
        let wanted = !self.json && std::io::stdout().is_terminal() && crate::system::wants_colour();
        let line = |line| if wanted { colour(line) + "\n" } else { format!("{line}\n") };
        Ok(std::io::stdout()
            .lock()
            .write_all(text.trim_end_matches('\n').lines().map(line).collect::<String>().as_bytes())?)
    }
}

pub fn write(text: &str) -> Result<()> {
    Ok(std::io::stdout().lock().write_all(printable(text).as_bytes())?)
}

fn paint(colour: Option<AnsiColor>, text: &str) -> String {
    let style = Style::new().fg_color(colour.map(Into::into));
    format!("{style}{text}{style:#}")
}

/// A glyph and the word after it.
fn by_glyph(line: &str) -> String {
    let mut carried = None;
    let word = |word: &str| {
        let own = match word.trim_end() {
            "✓" | "ok" if line.starts_with("ok  ") || word.starts_with('✓') => Some(AnsiColor::Green),
            "✗" | "FAIL" => Some(AnsiColor::Red),
            "◆" | "warning:" => Some(AnsiColor::Yellow),
            "●" => Some(AnsiColor::Cyan),
            "◐" => Some(AnsiColor::Blue),
            _ => None,
        };
        paint(std::mem::replace(&mut carried, own.filter(|_| !word.is_ascii())).or(own), word)
    };
    line.split_inclusive(' ').map(word).collect()
}

pub fn as_diff(line: &str) -> String {
    let marks = [("+", AnsiColor::Green), ("-", AnsiColor::Red), ("@@", AnsiColor::Cyan), ("diff ", AnsiColor::Yellow)];
    paint(marks.into_iter().find(|(mark, _)| line.starts_with(mark)).map(|(_, colour)| colour), line)
}

/// Shows on a terminal that it is under way, and for how long it has been.
pub fn slowly<T>(what: &'static str, work: impl FnOnce() -> T) -> T {
    let style =
        ProgressStyle::with_template("{spinner} {msg} {elapsed}").unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(what)
        .with_finish(indicatif::ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(120));
    work()
}
