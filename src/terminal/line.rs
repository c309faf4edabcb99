//! A line of styled text: characters, and SGR sequences between them. It starts in the default style.
//!
//! The history, the frames that viewers get and `capture-pane -e` all use this one form.

use std::{borrow::Cow, fmt::Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
pub use vt100::Color;

use super::Row;

/// Stands for U+FFFD in the grid, which drops that character.
pub(super) const REPLACEMENT: char = '\u{fdd0}';
/// Fills the last column when a wide character wraps, so that the grid marks the row as wrapped.
pub(super) const PADDING: char = '\u{fdd1}';

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Style {
    pub foreground: Color,
    pub background: Color,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underline: bool,
    pub inverse: bool,
}

impl Style {
    fn of(cell: &vt100::Cell) -> Self {
        Self {
            foreground: cell.fgcolor(),
            background: cell.bgcolor(),
            bold: cell.bold(),
            dim: cell.dim(),
            italic: cell.italic(),
            underline: cell.underline(),
            inverse: cell.inverse(),
        }
    }

    /// The SGR codes of the attributes that are on.
    pub fn attributes(self) -> impl Iterator<Item = u8> {
        let all = [(self.bold, 1), (self.dim, 2), (self.italic, 3), (self.underline, 4), (self.inverse, 7)];
        all.into_iter().filter_map(|(on, code)| on.then_some(code))
    }

    /// Writes the sequence that sets this style, whatever the style before it.
    pub fn write(self, out: &mut String) {
        out.push_str("\x1b[0");
        out.extend(self.attributes().flat_map(|code| [';', char::from(b'0' + code)]));
        for (base, color) in [(30, self.foreground), (40, self.background)] {
            if color != Color::Default {
                out.push(';');
                write_color(out, base, color);
            }
        }
        out.push('m');
    }

    fn apply(&mut self, parameters: &str) {
        let number =
            |digits: &[u8]| digits.iter().fold(0u8, |sum, digit| sum.wrapping_mul(10).wrapping_add(digit & 0xf));
        let mut codes = parameters.as_bytes().split(|byte| *byte == b';').map(number);
        while let Some(code) = codes.next() {
            let mut next = || codes.next().unwrap_or(0);
            let mut extended = || if next() == 5 { Color::Idx(next()) } else { Color::Rgb(next(), next(), next()) };
            match code {
                0 => *self = Self::default(),
                1 | 2 | 22 => (self.bold, self.dim) = (code == 1, code == 2),
                3 | 23 => self.italic = code == 3,
                4 | 24 => self.underline = code == 4,
                7 | 27 => self.inverse = code == 7,
                30..=37 => self.foreground = Color::Idx(code - 30),
                40..=47 => self.background = Color::Idx(code - 40),
                90..=97 => self.foreground = Color::Idx(code - 82),
                100..=107 => self.background = Color::Idx(code - 92),
                38 => self.foreground = extended(),
                48 => self.background = extended(),
                39 => self.foreground = Color::Default,
                49 => self.background = Color::Default,
                _ => {}
            }
        }
    }
}

/// A colour's SGR parameters. `base` is 30 for the foreground and 40 for the background.
pub fn write_color(out: &mut String, base: u8, color: Color) {
    let _ = match color {
        Color::Default => write!(out, "{}", base + 9),
        Color::Idx(index @ 0..8) => write!(out, "{}", base + index),
        Color::Idx(index @ 8..16) => write!(out, "{}", base + 52 + index),
        Color::Idx(index) => write!(out, "{};5;{index}", base + 8),
        Color::Rgb(r, g, b) => write!(out, "{};2;{r};{g};{b}", base + 8),
    };
}

/// Each run of text, with the parameters of the SGR sequence before it.
pub(super) fn pieces(mut line: &str) -> impl Iterator<Item = (Option<&str>, &str)> {
    std::iter::from_fn(move || {
        let mut parameters = None;
        if let Some(sequence) = line.strip_prefix("\x1b[") {
            let end = sequence.bytes().position(|byte| byte == b'm')?;
            (parameters, line) = (Some(&sequence[..end]), &sequence[end + 1..]);
        }
        let (text, rest) = line.split_at(memchr::memchr(0x1b, line.as_bytes()).unwrap_or(line.len()));
        line = rest;
        (parameters.is_some() || !text.is_empty()).then_some((parameters, text))
    })
}

/// Leaves `style` as it is at the end of the line.
pub(super) fn follow_styles(line: &str, style: &mut Style) {
    pieces(line).filter_map(|(parameters, _)| parameters).for_each(|parameters| style.apply(parameters));
}

/// The runs of text in a line, each with its style.
pub fn spans(line: &str) -> impl Iterator<Item = (Style, &str)> {
    let mut style = Style::default();
    pieces(line).filter_map(move |(parameters, text)| {
        parameters.into_iter().for_each(|parameters| style.apply(parameters));
        (!text.is_empty()).then_some((style, text))
    })
}

pub fn plain(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') { pieces(line).map(|(_, text)| text).collect() } else { line.into() }
}

/// What goes into one cell or two: a character and the marks that join it, with its style and width.
pub fn cells(line: &str) -> impl Iterator<Item = (Style, &str, u16)> {
    spans(line).flat_map(|(style, mut text)| {
        std::iter::from_fn(move || {
            let end =
                text.char_indices().skip(1).find(|(_, c)| c.width() != Some(0)).map_or(text.len(), |(end, _)| end);
            let cell = text.split_at(end);
            text = cell.1;
            (end > 0).then(|| (style, cell.0, cell.0.width().clamp(1, 2) as u16))
        })
    })
}

pub fn width(line: &str) -> usize {
    cells(line).map(|(_, _, width)| usize::from(width)).sum()
}

#[derive(Default)]
struct Writer {
    text: String,
    style: Style,
}

impl Writer {
    fn push(&mut self, style: Style, text: &str) {
        if std::mem::replace(&mut self.style, style) != style {
            style.write(&mut self.text);
        }
        self.text.push_str(text);
    }
}

/// Cuts a line into rows that each start in the default style.
pub fn wrap(line: &str, cols: u16) -> Vec<Row> {
    if line.len() <= usize::from(cols) {
        return vec![Row { text: line.to_owned(), wraps: false }];
    }
    let (mut rows, mut row, mut used) = (Vec::new(), Writer::default(), 0);
    for (style, text, width) in cells(line) {
        if used + width > cols && used > 0 {
            rows.push(Row { text: std::mem::take(&mut row).text, wraps: true });
            used = 0;
        }
        row.push(style, text);
        used += width;
    }
    rows.push(Row { text: row.text, wraps: false });
    rows
}

/// Adds a row to the line that it continues.
pub fn append(line: &mut String, row: &str) {
    if line.contains('\x1b') {
        line.push_str("\x1b[0m");
    }
    line.push_str(row);
}

/// Puts wrapped rows together again.
pub fn join(rows: impl IntoIterator<Item = Row>) -> Vec<String> {
    let (mut lines, mut continues) = (Vec::<String>::new(), false);
    for row in rows {
        match lines.last_mut().filter(|_| continues) {
            Some(line) => append(line, &row.text),
            None => lines.push(row.text),
        }
        continues = row.wraps;
    }
    lines
}

pub(super) fn of_screen(screen: &vt100::Screen, row: u16) -> Row {
    let (mut writer, mut blanks) = (Writer::default(), 0);
    let cells = (0..).map_while(|col| screen.cell(row, col)).filter(|cell| !cell.is_wide_continuation());
    for cell in cells {
        let style = Style::of(cell);
        if !cell.has_contents() && style == Style::default() {
            blanks += 1;
            continue;
        }
        for _ in 0..std::mem::take(&mut blanks) {
            writer.push(Style::default(), " ");
        }
        writer.push(style, if cell.has_contents() { cell.contents() } else { " " });
    }
    drop_stand_ins(&mut writer.text, 0);
    Row { text: writer.text, wraps: screen.row_wrapped(row) }
}

/// Mends the row that starts at byte `start`.
pub(super) fn drop_stand_ins(text: &mut String, start: usize) {
    // Both begin with this byte, which most text lacks.
    if text.as_bytes()[start..].contains(&0xef) {
        let row = text.split_off(start);
        text.push_str(&row.trim_end_matches(PADDING).replace(PADDING, " ").replace(REPLACEMENT, "\u{fffd}"));
    }
}
