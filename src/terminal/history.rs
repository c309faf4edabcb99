//! What has scrolled off the screen, as whole lines in compressed blocks, so it can be wrapped to any width.

use std::{collections::VecDeque, fmt};

use vt100::capture::{BasicFormattedCaptureState, RowContents};

use super::{Row, line};

const BLOCK_BYTES: usize = 32 << 10;
/// A longer line is cut in two, so that output with no line ends is bounded like any other.
pub const MAX_LINE_BYTES: usize = 16 << 10;
/// With this many bytes for each line that is asked for, long lines push old ones out sooner.
const BYTES_PER_LINE: usize = 2 << 10;

struct Block {
    packed: Box<[u8]>,
    lines: usize,
    bytes: usize,
}

#[derive(Default)]
pub struct History {
    limit: usize,
    blocks: VecDeque<Block>,
    /// The newest lines, each with its line feed.
    recent: String,
    recent_lines: usize,
    /// The line that goes on in the screen's first row.
    pub open: String,
    state: BasicFormattedCaptureState,
    pub log: String,
    /// Lines that a resize brought back onto the screen, and that the log has already.
    pub returned: VecDeque<String>,
    pub rows_scrolled: usize,
}

impl History {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.close_open();
        (self.blocks, self.recent, self.recent_lines) = Default::default();
    }

    pub fn take_open(&mut self) -> String {
        self.state = BasicFormattedCaptureState::new();
        std::mem::take(&mut self.open)
    }

    pub fn close_open(&mut self) {
        if !self.open.is_empty() {
            self.end_line();
        }
    }

    pub fn end_line(&mut self) {
        let start = self.log.len();
        self.log.extend(line::pieces(&self.open).map(|(_, text)| text));
        self.log.truncate(start + self.log[start..].trim_end().len());
        if self.returned.pop_front_if(|logged| *logged == self.log[start..]).is_some() {
            self.log.truncate(start);
        } else {
            self.returned.clear();
            self.log.push('\n');
        }
        self.recent.push_str(&self.open);
        self.recent.push('\n');
        self.recent_lines += 1;
        self.open.clear();
        self.state = BasicFormattedCaptureState::new();
        if self.recent.len() >= BLOCK_BYTES {
            self.pack();
        }
    }

    fn pack(&mut self) {
        let packed = lz4_flex::block::compress_prepend_size(self.recent.as_bytes()).into();
        self.blocks.push_back(Block {
            packed,
            lines: std::mem::take(&mut self.recent_lines),
            bytes: self.recent.len(),
        });
        self.recent.clear();
        while self.blocks.len() > 1 {
            let rest = self.blocks.iter().skip(1);
            let (lines, bytes) = rest.fold((0, 0), |sum, block| (sum.0 + block.lines, sum.1 + block.bytes));
            if lines < self.limit && bytes < self.limit.saturating_mul(BYTES_PER_LINE) {
                break;
            }
            self.blocks.pop_front();
        }
    }

    /// Takes the newest whole line back, if it needs no more than `rows` rows.
    pub fn pop(&mut self, rows: usize, cols: u16) -> Option<(String, usize)> {
        if self.recent.is_empty() {
            let block = self.blocks.pop_back()?;
            (self.recent, self.recent_lines) = (unpack(&block), block.lines);
        }
        let line = self.recent.split_terminator('\n').next_back()?.to_owned();
        let needs = Some(line::wrap(&line, cols).len()).filter(|needs| *needs <= rows)?;
        self.recent.truncate(self.recent.len() - line.len() - 1);
        self.recent_lines -= 1;
        self.returned.push_front(line::plain(&line).trim_end().to_owned());
        Some((line, needs))
    }

    /// The last `count` rows at this width, oldest first.
    pub fn rows(&self, count: usize, cols: u16) -> Vec<Row> {
        let mut rows = Vec::new();
        if !self.open.is_empty() {
            rows.extend(line::wrap(&self.open, cols).into_iter().rev().map(|row| Row { wraps: true, ..row }));
        }
        let mut lines = 0;
        for text in std::iter::once(self.recent.clone()).chain(self.blocks.iter().rev().map(unpack)) {
            for line in text.split_terminator('\n').rev().take(self.limit - lines) {
                rows.extend(line::wrap(line, cols).into_iter().rev());
                lines += 1;
            }
            if rows.len() >= count {
                break;
            }
        }
        rows.truncate(count);
        rows.reverse();
        rows
    }
}

fn unpack(block: &Block) -> String {
    let bytes = lz4_flex::block::decompress_size_prepended(&block.packed).unwrap_or_default();
    String::from_utf8_lossy_owned(bytes)
}

impl vt100::Callbacks for History {
    fn on_scroll(&mut self, row: RowContents<'_>, alternate: bool) {
        if alternate {
            let mut text = String::new();
            let _ = row.write_formatted_basic(&mut text, &mut BasicFormattedCaptureState::new());
            line::drop_stand_ins(&mut text, 0);
            self.log.push_str(line::plain(&text).trim_end());
            self.log.push('\n');
            return;
        }
        let start = self.open.len();
        let _ = row.write_formatted_basic(&mut self.open, &mut self.state);
        line::drop_stand_ins(&mut self.open, start);
        self.rows_scrolled += 1;
        // vt100 tells whether a row ends its line only by writing a line feed ahead of the next row.
        let mut next = FirstCharacter(None);
        let _ = row.write_formatted_basic(&mut next, &mut self.state.clone());
        if next.0 == Some('\n') || self.open.len() > MAX_LINE_BYTES {
            self.end_line();
        }
    }
}

struct FirstCharacter(Option<char>);

impl fmt::Write for FirstCharacter {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text.chars().next();
        Err(fmt::Error)
    }
}
