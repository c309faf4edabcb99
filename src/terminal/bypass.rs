//! Two short cuts for a flood. Plain text skips the tokeniser, and lines that would scroll straight off the screen go into
//! the history without passing through the grid.

use super::{
    adapter::Adapter,
    history::MAX_LINE_BYTES,
    line::{self, Style},
};

/// Text and styles, ended by CR LF, with nothing that moves the cursor.
fn is_simple(text: &str) -> bool {
    let Some(text) = text.strip_suffix("\r\n").filter(|text| text.len() < MAX_LINE_BYTES) else { return false };
    let bytes = text.as_bytes();
    let is_style = |at: usize| {
        bytes[at..].starts_with(b"\x1b[")
            && bytes[at + 2..].iter().find(|byte| !matches!(byte, b'0'..=b'9' | b';')) == Some(&b'm')
    };
    // The grid's stand-in characters begin with the last of these bytes.
    memchr::memchr3(b'\r', 0x08, 0xef, bytes).is_none() && memchr::memchr_iter(0x1b, bytes).all(is_style)
}

impl Adapter {
    /// Takes bytes that come between sequences, if they are all printable ASCII and line ends.
    pub fn take_plain(&mut self, bytes: &[u8]) -> bool {
        // With no early exit inside a block, the compiler checks many bytes at once.
        let is_plain =
            |block: &[u8]| block.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\r' | b'\n'));
        let takes = self.modes.prints_as_is() && !self.modes.may_have_background && bytes.chunks(256).all(is_plain);
        if takes {
            let text = str::from_utf8(bytes).unwrap_or_default();
            self.last_printed = text.chars().rfind(|c| !c.is_control()).or(self.last_printed);
            self.feed_grid(text);
        }
        takes
    }

    /// Gives the grid this text, or what is left of it.
    pub fn feed_grid(&mut self, text: &str) {
        let rows = usize::from(self.size().rows);
        let mut fed = 0;
        if text.len() > 4 * rows && self.screen_index() == 0 && self.region() == (0, self.size().rows - 1) {
            let mut end = 0;
            let lines =
                memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| &text[std::mem::replace(&mut end, at + 1)..=at]);
            let lines: Vec<_> = lines.map(|text| (text, is_simple(text))).collect();
            let mut start = 0;
            for run in lines.chunk_by(|a, b| a.1 == b.1) {
                let bytes = |lines: &[(&str, bool)]| lines.iter().map(|(text, _)| text.len()).sum::<usize>();
                // The first lines leave the cursor on a fresh bottom row, and the last screenful is what stays in view.
                if run[0].1 && run.len() > 2 * rows {
                    self.grid.process(&text.as_bytes()[fed..start]);
                    let (cursor_row, _) = self.grid.screen().cursor_position();
                    let (lead, passing) = run[..run.len() - rows].split_at(rows - usize::from(cursor_row));
                    self.grid.process(&text.as_bytes()[start..start + bytes(lead)]);
                    self.pass_by(passing.iter().map(|(text, _)| &text[..text.len() - 2]));
                    fed = start + bytes(lead) + bytes(passing);
                }
                start += bytes(run);
            }
        }
        self.grid.process(&text.as_bytes()[fed..]);
    }

    fn pass_by<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        let mut style = Style::default();
        line::follow_styles(&self.grid.screen().attributes_formatted(), &mut style);
        self.grid.process(format!("\x1b[{}S\x1b[H", self.size().rows - 1).as_bytes());
        let history = self.grid.callbacks_mut();
        for text in lines {
            if style != Style::default() {
                style.write(&mut history.open);
            }
            history.open.push_str(text);
            history.end_line();
            line::follow_styles(text, &mut style);
        }
        let mut sequence = String::new();
        style.write(&mut sequence);
        self.grid.process(sequence.as_bytes());
    }
}
