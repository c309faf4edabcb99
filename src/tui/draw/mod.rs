//! Drawing. It only reads the state.

mod bars;
mod cells;
mod lists;
mod overlays;
mod panels;
mod tiles;

pub use bars::buttons;
pub use panels::graph_nodes;
use ratatui::{
    Frame,
    style::{Style, Stylize},
    text::Line,
    widgets::{Block, BorderType},
};

use super::app::{App, View};
use crate::model::text::printable;

pub fn everything(frame: &mut Frame, app: &App) {
    bars::header(frame, app);
    match app.view {
        View::Agents => tiles::draw(frame, app),
        View::Tickets => lists::tickets(frame, app),
        View::Graph => {}
        View::Checks => panels::checks(frame, app, app.layout.body),
        View::Events => lists::events(frame, app),
    }
    panels::graph(frame, app);
    panels::memory(frame, app);
    panels::checks(frame, app, app.layout.checks);
    overlays::draw(frame, app);
    bars::hints(frame, app);
}

fn panel<'a>(title: &str) -> Block<'a> {
    let title = Line::from(format!(" {} ", one_line(title))).not_dim().bold();
    Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim()).title(title)
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// As short as `4s`, `12m` or `3h`.
fn elapsed(from: jiff::Timestamp, to: Option<jiff::Timestamp>) -> String {
    match to.unwrap_or_else(jiff::Timestamp::now).duration_since(from).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds => format!("{}h{:02}", seconds / 3600, seconds / 60 % 60),
    }
}
