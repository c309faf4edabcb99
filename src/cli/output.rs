//! Standard output. All text passes through here, so none from an agent can drive the user's terminal.

use std::io::Write;

use color_eyre::Result;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::model::text::printable;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print<T: Serialize>(self, value: &T, for_people: impl FnOnce(&T) -> String) -> Result<()> {
        let text = if self.json { serde_json::to_string(value)? } else { for_people(value) };
        if text.is_empty() { Ok(()) } else { write(&format!("{}\n", text.trim_end_matches('\n'))) }
    }
}

pub fn write(text: &str) -> Result<()> {
    Ok(std::io::stdout().lock().write_all(printable(text).as_bytes())?)
}

/// Pads every column but the last to its widest cell.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| cell.replace('\n', " ") + &" ".repeat(width - cell.width() + 2));
        format!("  {}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
