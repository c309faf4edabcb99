//! Stands between the tokeniser and vt100. This file has text, control characters and plain escapes.

use std::num::NonZeroU16;

use unicode_width::UnicodeWidthChar;

use super::{
    Notice, Palette, Size,
    history::History,
    line::{PADDING, REPLACEMENT},
    modes::Modes,
    osc::StatusRecords,
};

/// A few bytes can ask for a screenful of work, so a call stops after this many and lets its caller do other things.
const MAX_COSTLY: u32 = 16;

pub struct Adapter {
    pub grid: vt100::Parser<History>,
    /// What the grid has not been given yet. Whatever reads the grid flushes this first.
    pub queued: String,
    pub modes: Modes,
    pub last_printed: Option<char>,
    pub title: String,
    pub palette: Palette,
    pub status: StatusRecords,
    pub replies: String,
    pub notices: Vec<Notice>,
    pub frame_ended: bool,
    /// Sequences in this call that each cost a screenful of work.
    pub costly: u32,
    /// Whether the tokeniser has produced any text in this call, and anything else.
    pub printed: bool,
    pub dispatched: bool,
}

pub fn dimensions(size: Size) -> (NonZeroU16, NonZeroU16) {
    let Size { cols, rows } = size.bounded();
    (NonZeroU16::new(rows).unwrap_or(NonZeroU16::MIN), NonZeroU16::new(cols).unwrap_or(NonZeroU16::MIN))
}

impl Adapter {
    pub fn new(size: Size, history_lines: usize) -> Self {
        let (rows, cols) = dimensions(size);
        Self {
            grid: vt100::Parser::new_with_callbacks(rows, cols, 0, History::new(history_lines)),
            queued: String::new(),
            modes: Modes::default(),
            last_printed: None,
            title: String::new(),
            palette: Palette::default(),
            status: StatusRecords::default(),
            replies: String::new(),
            notices: Vec::new(),
            frame_ended: false,
            costly: 0,
            printed: false,
            dispatched: false,
        }
    }

    /// A blank screen in the default modes. The history stays.
    pub fn reset(&mut self) {
        let (rows, cols) = dimensions(self.size());
        self.grid = vt100::Parser::new_with_callbacks(rows, cols, 0, std::mem::take(self.grid.callbacks_mut()));
        (self.queued, self.modes, self.last_printed) = Default::default();
    }

    pub fn size(&self) -> Size {
        let (rows, cols) = self.grid.screen().size();
        Size { cols: cols.get(), rows: rows.get() }
    }

    pub fn flush(&mut self) -> &vt100::Screen {
        let queued = std::mem::take(&mut self.queued);
        self.feed_grid(&queued);
        self.queued = queued;
        self.queued.clear();
        self.grid.screen()
    }

    /// The column is one past the last while a wrap is pending.
    pub fn cursor(&mut self) -> (u16, u16) {
        self.flush().cursor_position()
    }

    /// Changes of screen are flushed at once, so this needs no flush.
    pub fn screen_index(&self) -> usize {
        usize::from(self.grid.screen().alternate_screen())
    }

    pub fn region(&self) -> (u16, u16) {
        self.modes.region[self.screen_index()].unwrap_or((0, self.size().rows - 1))
    }

    pub fn send(&mut self, number: u16, action: char) {
        self.queued.push_str("\x1b[");
        self.send_number(number, action);
    }

    pub fn send_number(&mut self, number: u16, after: char) {
        match u8::try_from(number) {
            Ok(digit @ 0..10) => self.queued.push((b'0' + digit).into()),
            Ok(pair @ 10..100) => self.queued.extend([pair / 10, pair % 10].map(|digit| char::from(b'0' + digit))),
            _ => self.queued.push_str(number.format_into(&mut core::fmt::NumBuffer::new())),
        }
        self.queued.push(after);
    }

    pub fn move_to(&mut self, (row, col): (u16, u16)) {
        self.send(row + 1, 'd');
        self.send(col + 1, 'G');
    }

    #[inline(never)]
    fn print_other(&mut self, c: char) {
        if !c.is_control() {
            let c = self.modes.charsets.translate(c);
            self.last_printed = Some(c);
            self.put(c);
        }
    }

    pub fn put(&mut self, c: char) {
        if c.is_ascii() && !self.modes.no_autowrap && !self.modes.insert {
            return self.queued.push(c);
        }
        let (width, cols) = (c.width().unwrap_or(1).min(2) as u16, self.size().cols);
        if width != 1 || self.modes.no_autowrap {
            let (row, col) = self.cursor();
            // vt100 panics when this widens a character in the last column.
            if c == '\u{fe0f}' && col >= cols {
                return;
            }
            if col + width > cols && self.modes.no_autowrap {
                self.send(cols - width + 1, 'G');
            } else if col + width > cols && self.grid.screen().cell(row, col).is_some_and(|cell| !cell.has_contents()) {
                self.queued.push(PADDING);
            }
        }
        if self.modes.insert && width > 0 {
            self.send(width, '@');
        }
        self.queued.push(if c == '\u{fffd}' { REPLACEMENT } else { c });
    }

    /// Gives rows that a scroll has just opened the current background, as `bce` promises.
    pub fn paint(&mut self, rows: std::ops::Range<u16>) {
        if self.modes.may_have_background && self.flush().bgcolor() != vt100::Color::Default {
            self.costly += u32::from(rows.len() > 1);
            let (here, _) = self.cursor();
            for row in rows {
                self.send(row + 1, 'd');
                self.send(2, 'K');
            }
            self.send(here + 1, 'd');
        }
    }

    fn line_feed(&mut self) {
        let scrolls = self.modes.may_have_background.then(|| self.cursor().0).filter(|row| *row == self.region().1);
        self.queued.push('\n');
        if let Some(row) = scrolls {
            self.paint(row..row + 1);
        }
    }

    fn reverse_index(&mut self) {
        let (row, _) = self.cursor();
        if row == self.region().0 {
            self.queued.push_str("\x1bM");
            self.paint(row..row + 1);
        } else {
            self.send(1, 'A');
        }
    }

    pub fn tab_stops(&mut self) -> &mut std::collections::BTreeSet<u16> {
        let cols = self.size().cols;
        self.modes.tab_stops.get_or_insert_with(|| (8..cols).step_by(8).collect())
    }

    pub fn tab(&mut self, count: u16, forward: bool) {
        let ((_, col), last, skip) = (self.cursor(), self.size().cols - 1, usize::from(count) - 1);
        if forward && col >= last {
            return;
        }
        let stop = match (forward, &self.modes.tab_stops) {
            (true, None) => (col / 8).saturating_add(count).saturating_mul(8),
            (true, Some(stops)) => stops.range(col + 1..).nth(skip).copied().unwrap_or(last),
            (false, _) => self.tab_stops().range(..col.min(last)).nth_back(skip).copied().unwrap_or(0),
        };
        self.send(stop.min(last) + 1, 'G');
    }

    pub fn save_cursor(&mut self) {
        self.modes.saved_charsets = self.modes.charsets;
        self.queued.push_str("\x1b7");
    }

    pub fn restore_cursor(&mut self) {
        (self.modes.charsets, self.modes.may_have_background) = (self.modes.saved_charsets, true);
        self.queued.push_str("\x1b8");
    }
}

impl vte::Perform for Adapter {
    #[inline(always)]
    fn print(&mut self, c: char) {
        self.printed = true;
        if (' '..='~').contains(&c) && self.modes.prints_as_is() {
            self.last_printed = Some(c);
            self.queued.push(c);
        } else {
            self.print_other(c);
        }
    }

    fn execute(&mut self, byte: u8) {
        self.dispatched = true;
        match byte {
            0x07 => Notice::Bell.add_to(&mut self.notices),
            0x08 | b'\r' => self.queued.push(byte.into()),
            b'\t' => self.tab(1, true),
            b'\n' | 0x0b | 0x0c => self.line_feed(),
            0x0e | 0x0f => self.modes.charsets.shifted = byte == 0x0e,
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        self.dispatched = true;
        match (intermediates, byte) {
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'=' | b'>') => self.queued.extend(['\x1b', byte.into()]),
            ([], b'D') => self.line_feed(),
            ([], b'E') => {
                self.queued.push('\r');
                self.line_feed();
            }
            ([], b'H') => {
                let (_, col) = self.cursor();
                self.tab_stops().insert(col);
            }
            ([], b'M') => self.reverse_index(),
            ([], b'c') => {
                self.keep_screen();
                self.reset();
            }
            ([set @ (b'(' | b')')], _) => self.modes.charsets.drawing[usize::from(*set == b')')] = byte == b'0',
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], overlong: bool, action: char) {
        self.dispatched = true;
        if !overlong {
            self.csi(params, intermediates, action);
        }
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], ended_by_bell: bool) {
        self.dispatched = true;
        self.osc(params, ended_by_bell);
    }

    fn terminated(&self) -> bool {
        self.frame_ended || self.costly >= MAX_COSTLY
    }
}
