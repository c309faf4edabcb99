//! Drawing. It only reads the state, and says where things can be clicked.

mod bars;
mod cells;
mod gates;
mod graph;
mod inbox;
mod memory;
mod overlays;
mod projects;
mod review;
mod tables;
mod tiles;

use crossterm::event::KeyEvent;
use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span, Text},
    widgets::{Block, BorderType, Padding, Paragraph, Widget, Wrap},
};
pub use tiles::changed_rows;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{
    actions::Action,
    app::{App, View},
    items::Item,
    overlay::Row,
    prefs::Sort,
};
use crate::model::text::printable;

#[derive(Clone)]
pub enum Target {
    Action(Action),
    Key(KeyEvent),
    Select(Item),
    Sort(Sort),
    Row(Row),
    Divider,
}

struct Canvas<'a, 'f> {
    frame: &'a mut Frame<'f>,
    app: &'a App,
    targets: Vec<(Rect, Target)>,
}

pub fn everything(frame: &mut Frame, app: &App) -> Vec<(Rect, Target)> {
    let canvas = &mut Canvas { frame, app, targets: Vec::new() };
    match app.view {
        View::Agents => tiles::draw(canvas),
        View::Tickets => tables::tickets(canvas),
        View::Graph => graph::about_selected(canvas),
        View::Gates => gates::view(canvas),
        View::Events => tables::events(canvas),
        View::Inbox => inbox::view(canvas),
        View::Projects => projects::view(canvas),
    }
    graph::draw(canvas);
    memory::draw(canvas);
    gates::side_panel(canvas);
    canvas.targets.push((app.layout.divider, Target::Divider));
    bars::header(canvas);
    overlays::draw(canvas);
    bars::hints(canvas);
    app.theme.finish(canvas.frame.buffer_mut(), app.depth, app.machine.ascii, app.palette);
    std::mem::take(&mut canvas.targets)
}

impl Canvas<'_, '_> {
    fn put(&mut self, widget: impl Widget, area: Rect) {
        self.frame.render_widget(widget, area.intersection(self.frame.area()));
    }

    /// Returns the inside.
    fn boxed(&mut self, block: Block, area: Rect) -> Rect {
        let inside = block.inner(area);
        self.put(block, area);
        inside
    }

    /// Wrapped, and scrolled no further than its end. Returns whether there is more below.
    fn prose<'t>(&mut self, text: impl Into<Text<'t>>, area: Rect, scroll: u16) -> bool {
        let paragraph = Paragraph::new(text).wrap(Wrap { trim: false });
        let most = paragraph.line_count(area.width).saturating_sub(area.height.into()).min(u16::MAX.into()) as u16;
        self.put(paragraph.scroll((scroll.min(most), 0)), area);
        scroll < most
    }

    /// A panel with nothing to list names the next step.
    fn empty(&mut self, title: &str, text: impl Into<Text<'static>>, area: Rect) {
        let inside = self.boxed(panel(title).padding(Padding::new(2, 2, u16::from(area.height > 8), 0)), area);
        self.prose(text, inside, 0);
    }

    /// The view's items, a row each, with the selected one in sight.
    fn list<'t>(&mut self, area: Rect, row: impl Fn(&Item) -> Line<'t>) {
        let (app, height) = (self.app, usize::from(area.height));
        let selected = app.items.iter().position(|item| Some(item) == app.selected.as_ref());
        for (place, (at, item)) in area.rows().zip(app.items.iter().enumerate().skip(first_shown(
            selected.unwrap_or(0),
            app.items.len(),
            height,
        ))) {
            self.row(row(item), place, Some(at) == selected, Target::Select(item.clone()));
        }
    }

    fn row(&mut self, line: Line, place: Rect, selected: bool, target: Target) {
        let line = clip(line, place.width.into());
        // One even bar reads better than each span's colour turned into a background.
        self.put(
            if selected { Line::from(line.to_string()).style(self.app.theme.accent).reversed() } else { line },
            place,
        );
        self.targets.push((place, target));
    }

    fn key(&self, action: Action) -> Span<'static> {
        Span::styled(self.app.keymap.key(action), self.app.theme.accent).bold()
    }

    /// A sentence with a key in the place of each `{}`.
    fn advice(&self, sentence: &str, actions: &[Action]) -> Line<'static> {
        let keys = actions.iter().map(|action| self.key(*action)).chain([Span::raw("")]);
        sentence.split("{}").zip(keys).flat_map(|(words, key)| [Span::raw(words.to_owned()), key]).collect()
    }
}

/// The cursor stays near the middle.
fn first_shown(cursor: usize, count: usize, height: usize) -> usize {
    cursor.saturating_sub(height / 2).min(count.saturating_sub(height))
}

fn panel<'a>(title: &str) -> Block<'a> {
    let title = Line::from(format!(" {} ", one_line(title))).not_dim().bold();
    Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dim()).title(title)
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

fn lines(text: &str) -> impl Iterator<Item = Line<'static>> + use<> {
    printable(text)
        .replace('\t', "    ")
        .lines()
        .map(|line| Line::from(line.to_owned()))
        .collect::<Vec<_>>()
        .into_iter()
}

/// At most `width` columns of it, with a mark if anything is cut.
fn cut(text: &str, width: usize) -> String {
    let text = one_line(text);
    if text.width() <= width {
        return text;
    }
    let ends = text.chars().scan(0, |end, c| {
        *end += c.width().unwrap_or(0);
        Some((c, *end))
    });
    ends.take_while(|(_, end)| *end < width).map(|(c, _)| c).chain((width > 0).then_some('…')).collect()
}

/// Exactly `width` columns.
fn cell(text: &str, width: usize) -> String {
    let text = cut(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

fn clip(mut line: Line, mut width: usize) -> Line {
    for span in &mut line.spans {
        span.content = cut(&span.content, width).into();
        width = width.saturating_sub(span.width());
    }
    line
}

/// As short as `4s`, `12m` or `3h05`.
fn elapsed(from: jiff::Timestamp, to: jiff::Timestamp) -> String {
    match to.duration_since(from).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h{:02}", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

fn size(bytes: u64) -> String {
    if bytes < 1000 << 20 { format!("{}M", bytes >> 20) } else { format!("{:.1}G", bytes as f64 / f64::from(1 << 30)) }
}
