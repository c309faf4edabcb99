//! Where everything goes. Drawing and the mouse both read it.

use ratatui::layout::{Constraint, Layout as Split, Margin, Position, Rect};

use super::app::{App, Item, View};
use crate::terminal::Size;

/// A smaller tile shows a part of its pane, since the agents' own layouts break below this.
const LEAST_PANE: Size = Size { cols: 60, rows: 15 };
const LEAST_TILE: Size = Size { cols: 36, rows: 8 };
/// Below this width the side panels go under the tiles.
const NARROW: u16 = 100;

pub struct Tile {
    pub item: Item,
    pub frame: Rect,
    pub inside: Rect,
    pub pane_size: Size,
}

#[derive(Default)]
pub struct Layout {
    pub header: Rect,
    pub body: Rect,
    /// The body, less the side panels.
    pub main: Rect,
    pub graph: Rect,
    pub memory: Rect,
    pub checks: Rect,
    pub hints: Rect,
    pub tiles: Vec<Tile>,
    pub columns: usize,
    /// Tiles on other pages.
    pub hidden: usize,
}

impl Layout {
    pub fn of(app: &App, items: &[Item], area: Rect) -> Self {
        let header_rows = u16::from(app.solo.is_none());
        let [header, body, hints] =
            Split::vertical([Constraint::Length(header_rows), Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        let mut layout = Self { header, body, main: body, hints, columns: 1, ..Self::default() };
        let selected = items.iter().position(|item| Some(item) == app.selected.as_ref());
        match (app.view, selected) {
            (_, Some(index)) if app.solo.is_some() => {
                let pane_size = Size { cols: body.width, rows: body.height };
                layout.tiles.push(Tile { item: items[index].clone(), frame: body, inside: body, pane_size });
            }
            (View::Agents, Some(index)) if app.zoomed => layout.tiles.push(tile(&items[index], body)),
            (View::Agents, _) => {
                if app.status.is_some() {
                    layout.place_panels(app);
                }
                layout.place_tiles(items, selected.unwrap_or(0));
            }
            (View::Graph, _) => layout.graph = body,
            _ => {}
        }
        layout
    }

    fn place_panels(&mut self, app: &App) {
        let checks = app.status.as_ref().map_or(0, |status| status.checks.len()).clamp(1, 5) as u16 + 2;
        if self.body.width >= NARROW {
            let [main, side] =
                Split::horizontal([Constraint::Fill(1), Constraint::Length((self.body.width / 4).clamp(34, 60))])
                    .areas(self.body);
            [self.graph, self.memory, self.checks] =
                Split::vertical([Constraint::Fill(1), Constraint::Length(4), Constraint::Length(checks)]).areas(side);
            self.main = main;
        } else if self.body.height >= 20 {
            let [main, below] =
                Split::vertical([Constraint::Fill(1), Constraint::Length((self.body.height / 3).max(8))])
                    .areas(self.body);
            let [graph, side] = Split::horizontal([Constraint::Fill(1), Constraint::Length(28)]).areas(below);
            [self.memory, self.checks] = Split::vertical([Constraint::Length(4), Constraint::Fill(1)]).areas(side);
            (self.main, self.graph) = (main, graph);
        }
    }

    fn place_tiles(&mut self, items: &[Item], selected: usize) {
        let Rect { width, height, .. } = self.main;
        let (most_columns, most_rows) =
            (usize::from(width / LEAST_TILE.cols).max(1), usize::from(height / LEAST_TILE.rows).max(1));
        let Some(page) = items.chunks(most_columns * most_rows).nth(selected / (most_columns * most_rows)) else {
            return;
        };
        // The best grid is the one whose tiles come nearest to a whole pane in their worse direction.
        let fit = |columns: &usize| {
            let (cols, rows) = (usize::from(width) / columns, usize::from(height) / page.len().div_ceil(*columns));
            (cols * usize::from(LEAST_PANE.rows)).min(rows * usize::from(LEAST_PANE.cols))
        };
        self.columns = (page.len().div_ceil(most_rows)..=most_columns.min(page.len())).max_by_key(fit).unwrap_or(1);
        self.hidden = items.len() - page.len();
        let rows = Split::vertical(vec![Constraint::Fill(1); page.len().div_ceil(self.columns)]).split(self.main);
        for (row, items) in rows.iter().zip(page.chunks(self.columns)) {
            let cells = Split::horizontal(vec![Constraint::Fill(1); items.len()]).split(*row);
            self.tiles.extend(items.iter().zip(cells.iter()).map(|(item, cell)| tile(item, *cell)));
        }
    }

    pub fn tile_at(&self, position: Position) -> Option<&Tile> {
        self.tiles.iter().find(|tile| tile.frame.contains(position))
    }

    /// A pane's history is read in its tile, and anything else in the whole body.
    pub fn pager_area(&self, item: Option<&Item>) -> Rect {
        self.tiles.iter().find(|tile| Some(&tile.item) == item).map_or(self.body, |tile| tile.inside)
    }
}

fn tile(item: &Item, frame: Rect) -> Tile {
    let inside = frame.inner(Margin::new(1, 1));
    let pane_size = Size { cols: inside.width.max(LEAST_PANE.cols), rows: inside.height.max(LEAST_PANE.rows) };
    Tile { item: item.clone(), frame, inside, pane_size }
}
