//! A terminal: vt100's screen and what it lacks. No IO.
//!
//! A program's bytes are tokenised here first. [`adapter`] passes on what vt100 gets right, rewrites what it gets wrong
//! and answers queries, so vt100 only ever sees whole, bounded sequences. Rows leave as [`line`]s.

mod adapter;
mod bypass;
mod csi;
mod history;
mod input;
pub mod line;
mod modes;
mod osc;
mod reflow;

use std::panic::{AssertUnwindSafe, catch_unwind};

use adapter::Adapter;
pub use input::Input;
pub use osc::{Notice, Palette};
use serde::{Deserialize, Serialize};

use crate::model::ProgramState;

/// An OSC string longer than this is dropped. It is above what a clipboard copy brings.
const MAX_OSC_BYTES: usize = 2 << 20;
const CHUNK_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

impl Size {
    pub const DEFAULT: Self = Self { cols: 120, rows: 40 };

    /// Below 2×2, vt100 drops wide characters and forgets where lines wrap.
    pub fn bounded(self) -> Self {
        Self { cols: self.cols.clamp(2, 1000), rows: self.rows.clamp(2, 500) }
    }
}

/// What a viewer needs besides the rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub cursor_row: u16,
    pub cursor_col: u16,
    pub cursor_hidden: bool,
    /// As in DECSCUSR.
    pub cursor_shape: u8,
    pub alternate: bool,
    pub wants_mouse: bool,
}

/// One row of the screen or the history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub text: String,
    /// The line goes on in the next row.
    pub wraps: bool,
}

/// A screen as one viewer last had it, in the form that vt100 writes fastest.
#[derive(Default)]
pub struct Seen {
    cols: u16,
    rows: Vec<String>,
}

pub struct Terminal {
    tokens: vte::Parser,
    adapter: Adapter,
    /// Bytes taken since the tokeniser last produced anything.
    swallowed: usize,
    /// True only when the tokeniser is surely not inside a sequence or a character.
    between_sequences: bool,
    recoveries: u32,
}

impl Terminal {
    pub fn new(size: Size, history_rows: usize) -> Self {
        Self {
            tokens: vte::Parser::new(),
            adapter: Adapter::new(size, history_rows),
            swallowed: 0,
            between_sequences: true,
            recoveries: 0,
        }
    }

    pub fn feed(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            bytes = self.feed_frame(bytes);
        }
    }

    /// Returns what is left. It stops at the end of a synchronized update, where the screen is whole, and
    /// after a bounded amount of work.
    pub fn feed_frame<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        // vte drops what follows the end of a split character in the same call, so that end goes in alone.
        let splits_character = bytes.first().is_some_and(|byte| byte & 0xc0 == 0x80);
        let chunk = &bytes[..bytes.len().min(if splits_character { 1 } else { CHUNK_BYTES })];
        let mut taken = chunk.len();
        let adapter = &mut self.adapter;
        (adapter.frame_ended, adapter.printed, adapter.dispatched, adapter.costly) = Default::default();
        self.guarded(|terminal| {
            if !(terminal.between_sequences && terminal.adapter.take_plain(chunk)) {
                taken = terminal.tokens.advance_until_terminated(&mut terminal.adapter, chunk);
                terminal.adapter.flush();
                terminal.between_sequences =
                    terminal.adapter.printed && !chunk.contains(&0x1b) && chunk[..taken].is_ascii();
            }
        });
        let produced = self.between_sequences || self.adapter.printed || self.adapter.dispatched;
        self.swallowed = if produced { 0 } else { self.swallowed + taken };
        if self.swallowed > MAX_OSC_BYTES {
            // The rest goes into an OSC that means nothing, so it still ends where the program ends it.
            (self.tokens, self.swallowed) = (vte::Parser::new(), 0);
            self.tokens.advance(&mut self.adapter, b"\x1b]-;");
        }
        &bytes[taken..]
    }

    pub fn resize(&mut self, size: Size) {
        self.guarded(|terminal| terminal.adapter.resize(size.bounded()));
    }

    /// A panic in the screen model costs the screen's contents, and not the program in the pane.
    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            (self.tokens, self.recoveries) = (vte::Parser::new(), self.recoveries + 1);
            self.adapter.reset();
        }
    }

    /// How many panics have been caught. No input is known to cause one.
    pub fn recoveries(&self) -> u32 {
        self.recoveries
    }

    pub fn size(&self) -> Size {
        self.adapter.size()
    }

    pub fn look(&self) -> Look {
        let screen = self.adapter.grid.screen();
        let (cursor_row, cursor_col) = screen.cursor_position();
        Look {
            cursor_row,
            cursor_col,
            cursor_hidden: screen.hide_cursor(),
            cursor_shape: self.adapter.modes.cursor_shape,
            alternate: screen.alternate_screen(),
            wants_mouse: screen.mouse_protocol_mode() != vt100::MouseProtocolMode::None,
        }
    }

    pub fn screen(&self) -> Vec<Row> {
        (0..self.size().rows).map(|row| line::of_screen(self.adapter.grid.screen(), row)).collect()
    }

    /// The rows that differ from those that this viewer has seen. Only those are read cell by cell.
    pub fn changed_rows(&self, seen: &mut Seen) -> Vec<(u16, String)> {
        let (screen, cols) = (self.adapter.grid.screen(), self.size().cols);
        let before = std::mem::replace(seen, Seen { cols, rows: screen.rows_formatted(0, cols).collect() });
        let changed = (0..)
            .zip(&seen.rows)
            .filter(|(index, row)| before.cols != cols || before.rows.get(usize::from(*index)) != Some(row));
        changed.map(|(index, _)| (index, line::of_screen(screen, index).text)).collect()
    }

    /// The last `count` rows above the screen, wrapped to its width.
    pub fn history(&self, count: usize) -> Vec<Row> {
        self.adapter.grid.callbacks().rows(count, self.size().cols)
    }

    pub fn title(&self) -> &str {
        &self.adapter.title
    }

    /// The program is halfway through drawing a frame.
    pub fn is_synchronizing(&self) -> bool {
        self.adapter.modes.synchronizing
    }

    /// The last call of [`Terminal::feed_frame`] stopped at the end of an update.
    pub fn ended_frame(&self) -> bool {
        self.adapter.frame_ended
    }

    /// For a program that never ends its update.
    pub fn stop_synchronizing(&mut self) {
        self.adapter.modes.synchronizing = false;
    }

    /// It draws as the agent CLIs do, which take a quick Enter for a part of a paste.
    pub fn looks_like_agent(&self) -> bool {
        self.adapter.grid.screen().bracketed_paste() && self.adapter.modes.has_synchronized
    }

    /// What the program last said of itself through OSC 7501.
    pub fn program_state(&self) -> Option<ProgramState> {
        self.adapter.status.state()
    }

    pub fn set_palette(&mut self, palette: Palette) {
        self.adapter.palette = palette;
    }

    /// Answers to the program's queries, to be written to it.
    pub fn take_replies(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.adapter.replies).into_bytes()
    }

    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.adapter.notices)
    }

    /// Whole lines that have left the screen since the last call, as plain text.
    pub fn take_log(&mut self) -> String {
        std::mem::take(&mut self.adapter.grid.callbacks_mut().log)
    }

    /// The plain text that is not in the log yet. With `settled`, only the lines above the cursor's.
    pub fn unlogged(&self, settled: bool) -> String {
        self.adapter.unlogged(settled)
    }
}
