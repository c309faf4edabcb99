//! Control sequences: passed on, rewritten or answered.

use std::fmt::Write;

use vt100::{MouseProtocolEncoding as Encoding, MouseProtocolMode as Mouse};

use super::{Size, adapter::Adapter, modes::KITTY_SUPPORTED};

const MAX_KITTY_DEPTH: usize = 16;

impl Adapter {
    pub fn csi(&mut self, params: &vte::Params, intermediates: &[u8], action: char) {
        if intermediates.is_empty() && action == 'm' {
            return self.style(params);
        }
        let numbers = || params.iter().filter_map(|param| param.first().copied());
        let (first, second) = (numbers().next().unwrap_or(0), numbers().nth(1).unwrap_or(0));
        let (count, Size { cols, rows }) = (first.max(1), self.size());
        match (intermediates, action) {
            ([], 'H' | 'f') => {
                self.send(first.min(rows), ';');
                self.send_number(second.min(cols), 'H');
            }
            ([], '@' | 'C' | 'D' | 'G' | 'P' | 'X' | '`') => self.send(first.min(cols), action),
            ([], 'A' | 'B' | 'E' | 'F' | 'd') => self.send(first.min(rows), action),
            ([], 'a') => self.send(first.min(cols), 'C'),
            ([], 'e') => self.send(first.min(rows), 'B'),
            ([] | [b'?'], 'K') => self.send(first, action),
            ([] | [b'?'], 'J') => self.erase_display(first),
            ([], 'L' | 'M' | 'S' | 'T') => self.shift_rows(count, action),
            ([], 'I' | 'Z') => self.tab(count, action == 'I'),
            ([], 'b') => self.repeat(count),
            ([], 'g') => self.clear_tab_stops(first),
            ([], 'h' | 'l') if numbers().any(|mode| mode == 4) => self.modes.insert = action == 'h',
            ([], 'r') => self.set_region(count - 1, if second == 0 { rows } else { second.min(rows) } - 1),
            ([], 's') => self.save_cursor(),
            ([], 'u') => self.restore_cursor(),
            ([b'?'], 'h' | 'l') => numbers().for_each(|mode| self.set_mode(mode, action == 'h')),
            ([b' '], 'q') => self.modes.cursor_shape = first.min(6) as u8,
            ([b'!'], 'p') => self.soft_reset(),
            ([b'>'], 'm') if matches!(first, 0 | 4) => self.modes.modify_other_keys = second.min(2),
            ([b'>' | b'<' | b'='], 'u') => self.change_kitty(intermediates[0], first, second),
            _ => self.answer(intermediates, action, first),
        }
    }

    fn answer(&mut self, intermediates: &[u8], action: char, number: u16) {
        let Size { cols, rows } = self.size();
        let reply = match (intermediates, action, number) {
            // A VT220 with colour, and nothing that is not here: no sixel, no margins.
            ([], 'c', 0) => "\x1b[?62;22c".to_owned(),
            ([b'>'], 'c', 0) => "\x1b[>1;0;0c".to_owned(),
            ([b'>'], 'q', 0) => format!("\x1bP>|swarmdeck {}\x1b\\", env!("CARGO_PKG_VERSION")),
            ([], 'n', 5) => "\x1b[0n".to_owned(),
            ([] | [b'?'], 'n', 6) => {
                let (row, col) = self.cursor();
                let top = if self.modes.origin { self.region().0 } else { 0 };
                let private = if intermediates.is_empty() { "" } else { "?" };
                format!("\x1b[{private}{};{}R", row.saturating_sub(top) + 1, (col + 1).min(cols))
            }
            ([], 't', 18) => format!("\x1b[8;{rows};{cols}t"),
            ([b'?'], 'u', _) => format!("\x1b[?{}u", self.kitty_flags()),
            ([b'?'], 'm', 4) => format!("\x1b[>4;{}m", self.modes.modify_other_keys),
            ([b'$'], 'p', _) => format!("\x1b[{number};{}$y", report((number == 4).then_some(self.modes.insert))),
            ([b'?', b'$'], 'p', _) => format!("\x1b[?{number};{}$y", report(self.mode(number))),
            _ => return,
        };
        self.replies.push_str(&reply);
    }

    /// None for a mode that does not exist here.
    fn mode(&mut self, mode: u16) -> Option<bool> {
        self.flush();
        let (screen, modes) = (self.grid.screen(), &self.modes);
        Some(match mode {
            1 => screen.application_cursor(),
            6 => modes.origin,
            7 => !modes.no_autowrap,
            9 => screen.mouse_protocol_mode() == Mouse::Press,
            25 => !screen.hide_cursor(),
            47 | 1047 | 1049 => screen.alternate_screen(),
            1000 => screen.mouse_protocol_mode() == Mouse::PressRelease,
            1002 => screen.mouse_protocol_mode() == Mouse::ButtonMotion,
            1003 => screen.mouse_protocol_mode() == Mouse::AnyMotion,
            1004 => modes.focus_events,
            1005 => screen.mouse_protocol_encoding() == Encoding::Utf8,
            1006 => screen.mouse_protocol_encoding() == Encoding::Sgr,
            1007 => !modes.no_alternate_scroll,
            2004 => screen.bracketed_paste(),
            2026 => modes.synchronizing,
            _ => return None,
        })
    }

    fn set_mode(&mut self, mode: u16, on: bool) {
        match mode {
            7 => self.modes.no_autowrap = !on,
            47 | 1047 | 1049 => self.switch_screen(on, mode == 1049),
            1004 => self.modes.focus_events = on,
            1007 => self.modes.no_alternate_scroll = !on,
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            2026 => (self.modes.synchronizing, self.modes.has_synchronized, self.frame_ended) = (on, true, !on),
            _ => {
                self.modes.origin = if mode == 6 { on } else { self.modes.origin };
                let _ = write!(self.queued, "\x1b[?{mode}{}", if on { 'h' } else { 'l' });
            }
        }
    }

    /// vt100 gives each screen a cursor of its own, where a terminal has one.
    fn switch_screen(&mut self, alternate: bool, restores_cursor: bool) {
        let cursor = self.cursor();
        match (self.screen_index() == 1, alternate) {
            (false, true) => {
                self.queued.push_str("\x1b[?1049h");
                self.move_to(cursor);
                (self.modes.region[1], self.modes.kitty[1], self.modes.has_switched_screen) = (None, Vec::new(), true);
            }
            (true, false) => {
                self.keep_screen();
                self.modes.may_have_background = true;
                self.queued.push_str(if restores_cursor { "\x1b[?1049l" } else { "\x1b[?47l" });
                if !restores_cursor {
                    self.move_to(cursor);
                }
            }
            (false, false) if restores_cursor && self.modes.has_switched_screen => self.restore_cursor(),
            _ => {}
        }
        self.flush();
    }

    fn erase_display(&mut self, part: u16) {
        if part == 3 {
            self.flush();
            return self.grid.callbacks_mut().clear();
        }
        if self.screen_index() == 0 && (part == 2 || (part == 0 && self.cursor() == (0, 0))) {
            self.keep_screen();
        }
        self.send(part, 'J');
    }

    fn shift_rows(&mut self, count: u16, action: char) {
        let (mut top, bottom) = self.region();
        if matches!(action, 'L' | 'M') {
            let (row, _) = self.cursor();
            if !(top..=bottom).contains(&row) {
                return;
            }
            top = row;
        }
        let count = count.min(bottom - top + 1);
        self.send(count, action);
        self.paint(if matches!(action, 'L' | 'T') { top..top + count } else { bottom + 1 - count..bottom + 1 });
    }

    /// It stops at the end of the row, so a few bytes cannot cost a screenful of work.
    fn repeat(&mut self, count: u16) {
        if let Some(c) = self.last_printed {
            let room = self.size().cols.saturating_sub(self.cursor().1);
            (0..count.min(room)).for_each(|_| self.put(c));
        }
    }

    fn clear_tab_stops(&mut self, which: u16) {
        let (_, col) = self.cursor();
        self.tab_stops().retain(|stop| which != 3 && (which != 0 || *stop != col));
    }

    pub fn set_region(&mut self, top: u16, bottom: u16) {
        if top < bottom {
            // What is queued was printed under the old region.
            self.flush();
            self.modes.region[self.screen_index()] = Some((top, bottom));
            let _ = write!(self.queued, "\x1b[{};{}r\x1b[H", top + 1, bottom + 1);
        }
    }

    fn soft_reset(&mut self) {
        let cursor = self.cursor();
        self.queued.push_str("\x1b[?1;6l\x1b[?25h\x1b>\x1b[m");
        self.set_region(0, self.size().rows - 1);
        self.move_to(cursor);
        let modes = &mut self.modes;
        (modes.insert, modes.origin, modes.no_autowrap, modes.charsets) = Default::default();
    }

    pub fn kitty_flags(&self) -> u16 {
        self.modes.kitty[self.screen_index()].last().map_or(0, |flags| flags & KITTY_SUPPORTED)
    }

    fn change_kitty(&mut self, verb: u8, number: u16, how: u16) {
        let stack = &mut self.modes.kitty[self.grid.screen().alternate_screen() as usize];
        match verb {
            b'<' => stack.truncate(stack.len().saturating_sub(number.max(1).into())),
            b'>' => stack.push(number),
            _ => {
                let flags = stack.pop().unwrap_or(0);
                stack.push(match how {
                    2 => flags | number,
                    3 => flags & !number,
                    _ => number,
                });
            }
        }
        if stack.len() > MAX_KITTY_DEPTH {
            stack.remove(0);
        }
    }

    /// Rewrites SGR in the forms that vt100 reads, and leaves out underline colours, whose arguments it would misread.
    fn style(&mut self, params: &vte::Params) {
        let start = self.queued.len();
        self.queued.push_str("\x1b[");
        let mut params = params.iter();
        while let Some(param) = params.next() {
            let mut next = || params.next().and_then(|param| param.first().copied()).unwrap_or(0);
            let codes: &[u16] = match *param {
                [code @ (38 | 48 | 58)] => match next() {
                    5 => &[code, 5, next()],
                    2 => &[code, 2, next(), next(), next()],
                    _ => continue,
                },
                [code, 2, _, r, g, b, ..] => &[code, 2, r, g, b],
                [4, 0] => &[24],
                [4, _] | [21] => &[4],
                [_] | [38 | 48, 5, _] | [38 | 48, 2, _, _, _] => param,
                _ => continue,
            };
            if codes[0] == 58
                || codes.iter().any(|code| *code > 255)
                || (codes.len() > 1 && !matches!(codes[0], 38 | 48))
            {
                continue;
            }
            match codes[0] {
                0 | 49 => self.modes.may_have_background = false,
                40..=48 | 100..=107 => self.modes.may_have_background = true,
                _ => {}
            }
            for code in codes {
                self.send_number(*code, ';');
            }
        }
        match self.queued.pop() {
            Some(';') => self.queued.push('m'),
            _ => self.queued.truncate(start),
        }
    }
}

/// DECRPM's word for a mode.
fn report(mode: Option<bool>) -> u8 {
    match mode {
        None => 0,
        Some(true) => 1,
        Some(false) => 2,
    }
}
