//! Copy mode: a frozen text to scroll, search and copy from, with vi's keys and the mouse.

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use crate::{
    terminal::{Notice, Row, line},
    tui::{App, items::Item},
};

const WHEEL_ROWS: isize = 3;

/// A row, and a cell in it.
pub type Spot = (usize, usize);

#[derive(Default)]
pub struct Pager {
    pub title: String,
    /// The tile whose history this is.
    pub tile: Option<Item>,
    pub area: Rect,
    pub rows: Vec<Row>,
    pub top: usize,
    pub cursor: Spot,
    pub query: String,
    /// The query is being typed, for a search in this direction.
    pub asking: Option<bool>,
    /// The mouse opened it, so it closes when the mouse is done.
    pub fleeting: bool,
    lines: Vec<String>,
    /// Where the selection began, and whether it takes whole rows.
    anchor: Option<(Spot, bool)>,
    forward: bool,
}

impl Pager {
    pub fn new(title: String, lines: Vec<String>, tile: Option<Item>, area: Rect, at_end: bool) -> Self {
        let mut pager =
            Self { title, tile, lines: if lines.is_empty() { vec![String::new()] } else { lines }, ..Self::default() };
        pager.fit(area);
        if at_end {
            pager.go((usize::MAX, 0));
        }
        pager
    }

    pub fn fit(&mut self, area: Rect) {
        if std::mem::replace(&mut self.area, area).width != area.width || self.rows.is_empty() {
            let line = self.rows.iter().take(self.cursor.0).filter(|row| !row.wraps).count();
            self.rows = self.lines.iter().flat_map(|text| line::wrap(text, area.width.max(2))).collect();
            let starts = (0..self.rows.len()).filter(|row| *row == 0 || !self.rows[row - 1].wraps);
            (self.cursor, self.anchor) = ((starts.into_iter().nth(line).unwrap_or(0), 0), None);
        }
        self.go(self.cursor);
    }

    fn cells(&self, row: usize) -> Vec<&str> {
        line::cells(&self.rows[row].text).map(|(_, text, _)| text).collect()
    }

    fn height(&self) -> usize {
        self.area.height.max(1).into()
    }

    fn go(&mut self, (row, cell): Spot) {
        let row = row.min(self.rows.len() - 1);
        self.cursor = (row, cell.min(self.cells(row).len().saturating_sub(1)));
        self.top = self.top.clamp((row + 1).saturating_sub(self.height()), row).min(self.last_top());
    }

    fn last_top(&self) -> usize {
        self.rows.len().saturating_sub(self.height())
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.last_top());
        self.go((
            self.cursor.0.saturating_add_signed(rows).clamp(self.top, self.top + self.height() - 1),
            self.cursor.1,
        ));
    }

    /// The first and the last cell.
    pub fn selection(&self) -> Option<(Spot, Spot)> {
        let (anchor, whole_rows) = self.anchor?;
        let (first, last) = (anchor.min(self.cursor), anchor.max(self.cursor));
        Some(if whole_rows { ((first.0, 0), (last.0, usize::MAX)) } else { (first, last) })
    }

    fn copy(&self, app: &mut App) {
        let Some((first, last)) = self.selection() else { return };
        let mut text = String::new();
        for row in first.0..=last.0 {
            text.extend(
                self.cells(row)
                    .into_iter()
                    .enumerate()
                    .filter(|(cell, _)| (first..=last).contains(&(row, *cell)))
                    .map(|(_, cell)| cell),
            );
            if row < last.0 && !self.rows[row].wraps {
                text.truncate(text.trim_end_matches(' ').len());
                text.push('\n');
            }
        }
        // An empty copy would wipe the clipboard.
        if !text.trim().is_empty() {
            app.say(format!("copied {} characters", text.chars().count()));
            app.notices.push(Notice::Copy(text));
        }
    }

    /// Returns false when the key closes it.
    pub fn key(&mut self, name: &str, key: KeyEvent, app: &mut App) -> bool {
        if let Some(forward) = self.asking {
            match key.code {
                KeyCode::Enter => {
                    (self.asking, self.forward) = (None, forward);
                    self.search(forward, app);
                }
                KeyCode::Esc => self.asking = None,
                KeyCode::Backspace => drop(self.query.pop()),
                KeyCode::Char(c) => self.query.push(c),
                _ => {}
            }
            return true;
        }
        let ((row, cell), page) = (self.cursor, self.height() as isize);
        self.fleeting = false;
        match name {
            "Esc" if self.anchor.is_some() => self.anchor = None,
            "Esc" | "q" | "Ctrl+c" | "Ctrl+q" => return false,
            "y" | "Enter" => {
                self.copy(app);
                return false;
            }
            "v" | "Space" | "V" => self.anchor = Some((self.cursor, name == "V")),
            "h" | "Left" => self.go((row, cell.saturating_sub(1))),
            "l" | "Right" => self.go((row, cell + 1)),
            "k" | "Up" => self.go((row.saturating_sub(1), cell)),
            "j" | "Down" => self.go((row + 1, cell)),
            "0" | "Home" => self.go((row, 0)),
            "^" => self.go((row, self.cells(row).iter().take_while(|cell| **cell == " ").count())),
            "$" | "End" => self.go((row, usize::MAX)),
            "g" => self.go((0, 0)),
            "G" => self.go((usize::MAX, 0)),
            "w" | "b" | "e" => self.go(self.word(name != "b", name == "e")),
            "Ctrl+u" => self.scroll(-page / 2),
            "Ctrl+d" => self.scroll(page / 2),
            "Ctrl+b" | "PageUp" => self.scroll(-page),
            "Ctrl+f" | "PageDown" => self.scroll(page),
            "/" | "?" => (self.asking, self.query) = (Some(name == "/"), String::new()),
            "n" | "N" => self.search(self.forward == (name == "n"), app),
            _ => {}
        }
        true
    }

    /// The nearest of the cells that `marks` finds in each row, going round at the end if `around` is set.
    fn nearest(&self, forward: bool, around: bool, marks: impl Fn(usize) -> Vec<usize>) -> Option<Spot> {
        let (count, here) = (self.rows.len(), self.cursor);
        let steps = if around {
            count
        } else if forward {
            count - 1 - here.0
        } else {
            here.0
        };
        (0..=steps).find_map(|step| {
            let row = if forward { here.0 + step } else { here.0 + count - step } % count;
            let mut cells =
                marks(row).into_iter().filter(|cell| step > 0 || if forward { *cell > here.1 } else { *cell < here.1 });
            Some((row, if forward { cells.next() } else { cells.next_back() }?))
        })
    }

    fn word(&self, forward: bool, end: bool) -> Spot {
        let edges = |row| {
            let cells = self.cells(row);
            let blank = |cell: Option<usize>| cell.and_then(|cell| cells.get(cell)).is_none_or(|text| *text == " ");
            (0..cells.len())
                .filter(|cell| !blank(Some(*cell)) && blank(if end { Some(cell + 1) } else { cell.checked_sub(1) }))
                .collect()
        };
        self.nearest(forward, false, edges).unwrap_or(self.cursor)
    }

    /// A query in lower case matches any case. A match may run on into the next row of its line.
    fn search(&mut self, forward: bool, app: &mut App) {
        let fold =
            |text: &str| if self.query.chars().any(char::is_uppercase) { text.to_owned() } else { text.to_lowercase() };
        let matches = |row: usize| {
            let next =
                self.rows.get(row + 1).filter(|_| self.rows[row].wraps).map_or_default(|next| line::plain(&next.text));
            let text = fold(&(line::plain(&self.rows[row].text) + next));
            let cells = text.match_indices(&self.query).map(|(at, _)| line::cells(&text[..at]).count());
            cells.filter(|cell| *cell < self.cells(row).len()).collect()
        };
        match self.nearest(forward, true, matches).filter(|_| !self.query.is_empty()) {
            Some(spot) => self.go(spot),
            None => app.say(format!("no match for {}", self.query)),
        }
    }

    fn point_at(&mut self, position: Position) {
        let column = position.x.saturating_sub(self.area.x);
        let row = (self.top + usize::from(position.y)).saturating_sub(self.area.y.into()).min(self.rows.len() - 1);
        let ends = line::cells(&self.rows[row].text).scan(0, |end, (_, _, width)| {
            *end += width;
            Some(*end)
        });
        self.go((row, ends.take_while(|end| *end <= column).count()));
    }

    pub fn press(&mut self, position: Position) {
        self.point_at(position);
        self.anchor = Some((self.cursor, false));
    }

    /// Returns false when the mouse closes it.
    pub fn mouse(&mut self, mouse: MouseEvent, app: &mut App) -> bool {
        let position = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::ScrollUp => self.scroll(-WHEEL_ROWS),
            MouseEventKind::ScrollDown => self.scroll(WHEEL_ROWS),
            MouseEventKind::Down(MouseButton::Left) => self.press(position),
            MouseEventKind::Drag(MouseButton::Left) => self.point_at(position),
            MouseEventKind::Up(MouseButton::Left) => {
                if self.anchor.is_some_and(|(anchor, _)| anchor != self.cursor) {
                    self.copy(app);
                }
                self.anchor = None;
            }
            _ => return true,
        }
        !(self.fleeting && self.anchor.is_none() && self.top == self.last_top())
    }
}
