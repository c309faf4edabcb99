//! Where everything goes.

use ratatui::layout::{Constraint::*, Layout as Split, Margin, Position, Rect};

use super::{
    app::{App, View},
    items::Item,
};
use crate::terminal::Size;

/// A smaller tile shows a part of its pane, since the agents' own layouts break below this.
const LEAST_PANE: Size = Size { cols: 60, rows: 15 };
const LEAST_TILE: Size = Size { cols: 36, rows: 8 };
/// Below this width, what would stand side by side is stacked.
pub const NARROW: u16 = 100;
pub const LEAST_PANEL: u16 = 24;
const MEMORY_ROWS: u16 = 6;

pub struct Tile {
    pub item: Item,
    pub frame: Rect,
    pub inside: Rect,
    pub pane_size: Size,
}

impl Tile {
    pub fn view(&self) -> Size {
        Size { cols: self.inside.width, rows: self.inside.height }
    }
}

#[derive(Default)]
pub struct Layout {
    pub header: Rect,
    pub tabs: Rect,
    pub body: Rect,
    /// The tiles, or a view's list.
    pub main: Rect,
    /// What there is to say of the selected item.
    pub detail: Rect,
    pub graph: Rect,
    pub memory: Rect,
    pub gates: Rect,
    /// The side panels' left edge.
    pub divider: Rect,
    pub hints: Rect,
    pub tiles: Vec<Tile>,
    pub columns: usize,
    /// Items that one page holds, and the page that is shown, from 0.
    pub page_length: usize,
    pub page: usize,
}

impl Layout {
    pub fn of(app: &App, area: Rect) -> Self {
        let chrome = u16::from(app.solo.is_none());
        let [header, tabs, body, hints] =
            Split::vertical([Length(chrome), Length(chrome * u16::from(area.height >= 16)), Fill(1), Length(1)])
                .areas(area);
        let page_length = usize::from(body.height.saturating_sub(3)).max(1);
        let mut layout = Self { header, tabs, body, main: body, hints, columns: 1, page_length, ..Self::default() };
        let selected = app.items.iter().position(|item| Some(item) == app.selected.as_ref());
        match (app.view, selected) {
            (_, Some(index)) if app.solo.is_some() => {
                let pane_size = Size { cols: body.width, rows: body.height };
                layout.tiles.push(Tile { item: app.items[index].clone(), frame: body, inside: body, pane_size });
            }
            (View::Agents, Some(index)) if app.zoomed => {
                (layout.page_length, layout.page) = (1, index);
                layout.tiles.push(tile(&app.items[index], body));
            }
            (View::Agents, _) => {
                if !app.tickets().is_empty() && !app.prefs.hide_panels {
                    layout.place_panels(app);
                }
                match selected.filter(|_| app.prefs.spotlight && app.items.len() > 1) {
                    Some(index) => layout.place_spotlight(&app.items, index),
                    None => layout.place_grid(layout.main, &app.items, selected.unwrap_or(0)),
                }
            }
            (View::Graph, _) => {
                [layout.graph, layout.detail] =
                    Split::vertical([Fill(1), Length(if body.height >= 12 { 6 } else { 0 })]).areas(body)
            }
            (View::Inbox, Some(_)) if body.width >= NARROW => {
                [layout.main, layout.detail] =
                    Split::horizontal([Length((body.width * 2 / 5).min(64)), Fill(1)]).areas(body)
            }
            (View::Inbox | View::Gates, Some(_)) => {
                let rows = (app.items.len().min(1000) as u16 + 2).min(body.height * 2 / 5).max(3);
                [layout.main, layout.detail] = Split::vertical([Length(rows), Fill(1)]).areas(body);
            }
            _ => {}
        }
        layout
    }

    fn place_panels(&mut self, app: &App) {
        let gates =
            app.landings().len().max(app.status.as_ref().map_or(0, |status| status.checks.len().min(3))).clamp(1, 8)
                as u16
                + 2;
        if self.body.width >= NARROW {
            let width = app
                .prefs
                .panel_width
                .unwrap_or((self.body.width / 4).clamp(34, 60))
                .clamp(LEAST_PANEL, self.body.width - LEAST_TILE.cols);
            let [main, side] = Split::horizontal([Fill(1), Length(width)]).areas(self.body);
            [self.graph, self.memory, self.gates] =
                Split::vertical([Fill(1), Length(MEMORY_ROWS), Length(gates)]).areas(side);
            (self.main, self.divider) = (main, Rect { width: 1, ..side });
        } else if self.body.height >= 20 {
            let [main, below] = Split::vertical([Fill(1), Length((self.body.height / 3).max(7))]).areas(self.body);
            let [graph, side] = Split::horizontal([Fill(1), Length(30)]).areas(below);
            [self.memory, self.gates] = Split::vertical([Length(4), Fill(1)]).areas(side);
            (self.main, self.graph) = (main, graph);
        }
    }

    /// The selected pane is the large one, and the rest keep their order.
    fn place_spotlight(&mut self, items: &[Item], selected: usize) {
        let [large, rest] = match self.main.width >= LEAST_PANE.cols + LEAST_TILE.cols / 2 {
            true => {
                Split::horizontal([Fill(1), Length((self.main.width / 3).max(LEAST_TILE.cols - 8))]).areas(self.main)
            }
            false => Split::vertical([Fill(1), Length((self.main.height / 3).max(4))]).areas(self.main),
        };
        let others: Vec<_> = items.iter().filter(|item| **item != items[selected]).cloned().collect();
        self.place_grid(rest, &others, selected.min(others.len() - 1));
        self.tiles.push(tile(&items[selected], large));
        self.columns = 1;
    }

    fn place_grid(&mut self, area: Rect, items: &[Item], selected: usize) {
        let Rect { width, height, .. } = area;
        let (most_columns, most_rows) =
            (usize::from(width / LEAST_TILE.cols).max(1), usize::from(height / LEAST_TILE.rows).max(1));
        self.page_length = most_columns * most_rows;
        self.page = selected / self.page_length;
        let Some(page) = items.chunks(self.page_length).nth(self.page) else { return };
        // The best grid is the one whose tiles come nearest to a whole pane in their worse direction.
        let fit = |columns: &usize| {
            let (cols, rows) = (usize::from(width) / columns, usize::from(height) / page.len().div_ceil(*columns));
            (cols * usize::from(LEAST_PANE.rows)).min(rows * usize::from(LEAST_PANE.cols))
        };
        self.columns = (page.len().div_ceil(most_rows)..=most_columns.min(page.len())).max_by_key(fit).unwrap_or(1);
        let rows = Split::vertical(vec![Fill(1); page.len().div_ceil(self.columns)]).split(area);
        for (row, items) in rows.iter().zip(page.chunks(self.columns)) {
            let cells = Split::horizontal(vec![Fill(1); items.len()]).split(*row);
            self.tiles.extend(items.iter().zip(cells.iter()).map(|(item, cell)| tile(item, *cell)));
        }
    }

    pub fn tile_at(&self, position: Position) -> Option<&Tile> {
        self.tiles.iter().find(|tile| tile.frame.contains(position))
    }

    /// A pane's history is read in its tile, and anything else in the whole body, within a frame.
    pub fn pager_area(&self, item: Option<&Item>) -> Rect {
        self.tiles
            .iter()
            .find(|tile| Some(&tile.item) == item)
            .map_or(self.body.inner(Margin::new(2, 1)), |tile| tile.inside)
    }

    /// The files and gates, and the diff.
    pub fn review_areas(&self) -> [Rect; 2] {
        match self.body.width >= NARROW {
            true => Split::horizontal([Length((self.body.width / 4).clamp(32, 56)), Fill(1)]).areas(self.body),
            false => Split::vertical([Length((self.body.height / 3).min(7)), Fill(1)]).areas(self.body),
        }
    }
}

fn tile(item: &Item, frame: Rect) -> Tile {
    let inside = frame.inner(Margin::new(1, 1));
    let pane_size = Size { cols: inside.width.max(LEAST_PANE.cols), rows: inside.height.max(LEAST_PANE.rows) };
    Tile { item: item.clone(), frame, inside, pane_size }
}
