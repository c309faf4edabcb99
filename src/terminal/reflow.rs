//! Moves text between the screen and the history: before the screen is cleared, and when its size changes.

use super::{
    Row, Size,
    adapter::{Adapter, dimensions},
    line,
    modes::Modes,
};

impl Adapter {
    /// The screen's rows down to the last that holds text, without their styles.
    fn used_rows(&self) -> Vec<Row> {
        let screen = self.grid.screen();
        let mut rows: Vec<_> = (0..)
            .zip(screen.rows(0, self.size().cols))
            .map(|(row, text)| Row { text, wraps: screen.row_wrapped(row) })
            .collect();
        rows.truncate(rows.iter().rposition(|row| !row.text.is_empty()).map_or(0, |last| last + 1));
        rows.iter_mut().for_each(|row| line::drop_stand_ins(&mut row.text, 0));
        rows
    }

    fn used_count(&self) -> u16 {
        self.used_rows().len() as u16
    }

    /// The lines on the screen, the first with the part of it that has scrolled off.
    fn lines(&self, rows: Vec<Row>) -> Vec<String> {
        let open = Some(&self.grid.callbacks().open).filter(|open| !open.is_empty() && self.screen_index() == 0);
        line::join(open.map(|open| Row { text: open.clone(), wraps: true }).into_iter().chain(rows))
    }

    pub fn unlogged(&self, settled: bool) -> String {
        if settled && self.screen_index() == 1 {
            return String::new();
        }
        let mut rows = self.used_rows();
        if settled {
            rows.resize(usize::from(self.grid.screen().cursor_position().0) + 1, Row::default());
        }
        let mut lines = self.lines(rows);
        lines.truncate(lines.len().saturating_sub(settled.into()));
        let plain: Vec<_> = lines.iter().map(|text| line::plain(text).trim_end().to_owned()).collect();
        let logged =
            plain.iter().zip(&self.grid.callbacks().returned).take_while(|(shown, logged)| shown == logged).count();
        plain[logged..].iter().flat_map(|text| [text, "\n"]).collect()
    }

    /// The main screen goes into the history, and the alternate one into the log alone.
    pub fn keep_screen(&mut self) {
        self.costly += 1;
        let cursor = self.cursor();
        if self.screen_index() == 1 {
            let text = self.unlogged(false);
            return self.grid.callbacks_mut().log.push_str(&text);
        }
        let (used, (top, bottom)) = (self.used_count(), self.region());
        if used > 0 {
            self.set_region(0, self.size().rows - 1);
            self.send(used, 'S');
            self.set_region(top, bottom);
            self.move_to(cursor);
            self.flush();
        }
        self.grid.callbacks_mut().close_open();
    }

    pub fn resize(&mut self, size: Size) {
        if size == self.size() {
            return;
        }
        let alternate = self.screen_index() == 1;
        let style = self.flush().attributes_formatted();
        let modes = std::mem::take(&mut self.modes);
        if alternate {
            // The main screen's cursor and style wait in its saved cursor.
            self.queued.push_str("\x1b[?1049l");
        }
        let main_style = self.flush().attributes_formatted();
        self.reflow(size);
        if alternate {
            self.queued.extend([&main_style, "\x1b7\x1b[?47h"]);
        }
        self.queued.push_str(&style);
        self.flush();
        self.modes = Modes { region: Default::default(), tab_stops: None, ..modes };
    }

    /// Prints the main screen's lines again at the new size, and lets what no longer fits scroll off.
    fn reflow(&mut self, size: Size) {
        let (cursor_row, cursor_col) = self.cursor();
        let rows: Vec<_> =
            (0..self.used_count().max(cursor_row + 1)).map(|row| line::of_screen(self.grid.screen(), row)).collect();
        let was_full = rows.len() == usize::from(self.size().rows);
        let mut before_cursor = rows[..=usize::from(cursor_row)].to_vec();
        before_cursor[usize::from(cursor_row)] = Row::default();
        let before_cursor = self.lines(before_cursor);
        let cursor_offset = before_cursor.last().map_or(0, |text| line::width(text)) + usize::from(cursor_col);
        let mut cursor_line = before_cursor.len() - 1;
        let mut lines = self.lines(rows);

        self.grid.callbacks_mut().take_open();
        let needed: usize = lines.iter().map(|text| line::wrap(text, size.cols).len()).sum();
        let mut spare = if was_full { usize::from(size.rows).saturating_sub(needed) } else { 0 };
        while let Some((text, rows)) = self.grid.callbacks_mut().pop(spare, size.cols) {
            lines.insert(0, text);
            (cursor_line, spare) = (cursor_line + 1, spare - rows);
        }

        self.queued.push_str("\x1b[m\x1b[r\x1b[H\x1b[2J");
        self.flush();
        self.grid.screen_mut().clear_scrollback();
        let (rows, cols) = dimensions(size);
        self.grid.set_size(rows, cols);
        self.print_lines(&lines, cursor_line, cursor_offset);
    }

    fn print_lines(&mut self, lines: &[String], cursor_line: usize, cursor_offset: usize) {
        let mut mark = None;
        for (index, text) in lines.iter().enumerate() {
            if index > 0 {
                self.queued.push_str("\x1b[m\r\n");
            }
            let mut offset = 0;
            for (style, cell, width) in line::cells(text) {
                style.write(&mut self.queued);
                cell.chars().for_each(|c| self.put(c));
                offset += usize::from(width);
                if index == cursor_line && offset > cursor_offset && mark.is_none() {
                    let (row, col) = self.absolute_cursor();
                    mark = Some((row, col.saturating_sub(width.into())));
                }
            }
            if index == cursor_line && mark.is_none() {
                let (row, col) = self.absolute_cursor();
                mark = Some((row, col + cursor_offset - offset));
            }
        }
        // Moving the cursor would lose a pending wrap, so it stays if it is in place.
        if let Some((row, col)) = mark.filter(|mark| *mark != self.absolute_cursor()) {
            let row = row.saturating_sub(self.grid.callbacks().rows_scrolled);
            self.move_to((row as u16, col.min(self.size().cols.into()) as u16));
        }
    }

    /// With rows counted from the first that was ever shown.
    fn absolute_cursor(&mut self) -> (usize, usize) {
        let (row, col) = self.cursor();
        (self.grid.callbacks().rows_scrolled + usize::from(row), col.into())
    }
}
