//! Prompts, menus, decisions and the pager.

use ratatui::{
    Frame,
    layout::{Constraint, Rect},
    style::Stylize,
    text::Line,
    widgets::{Clear, Padding, Paragraph, Wrap},
};

use super::{cells, one_line, panel};
use crate::{
    model::{Decision, text::printable},
    terminal::line,
    tui::{
        app::App,
        overlay::{Menu, Overlay},
        pager::Pager,
    },
};

const WIDTH: u16 = 96;

pub fn draw(frame: &mut Frame, app: &App) {
    match &app.overlay {
        None => {}
        Some(Overlay::Pager(pager)) => draw_pager(frame, pager),
        Some(Overlay::Menu(menu)) => draw_menu(frame, app, menu),
        Some(Overlay::Prompt(prompt)) => {
            let inside = window(frame, app, &prompt.title, prompt.text.lines().len().clamp(3, 12));
            frame.render_widget(&prompt.text, inside);
        }
        Some(Overlay::Confirm { question, .. }) => {
            let inside = window(frame, app, "Confirm", 2);
            frame.render_widget(Paragraph::new(one_line(question)).wrap(Wrap { trim: false }), inside);
        }
        Some(Overlay::Decision(decision)) => {
            let lines = evidence(decision, usize::from(app.layout.body.height).saturating_sub(4));
            let rows = lines
                .iter()
                .map(|line| line.width() / usize::from(WIDTH.min(app.layout.body.width).saturating_sub(8).max(1)) + 1)
                .sum();
            let inside = window(frame, app, &format!("{} {}", decision.id, decision.title), rows);
            frame.render_widget(Paragraph::new(lines).wrap(Wrap { trim: false }), inside);
        }
    }
}

/// The first line, which says what happened, and as many of the last as fit.
pub fn evidence(decision: &Decision, most: usize) -> Vec<Line<'static>> {
    let mut lines: Vec<_> =
        printable(&decision.evidence).lines().map(|text| Line::from(text.replace('\t', "    "))).collect();
    let excess = lines.len().saturating_sub(most.max(3));
    if excess > 0 {
        lines.splice(1..excess + 2, [Line::from(format!("… {} more lines in `swarmdeck inbox`", excess + 1)).dim()]);
    }
    lines
}

/// Draws a box in the middle, and returns its inside.
fn window(frame: &mut Frame, app: &App, title: &str, rows: usize) -> Rect {
    let area = app.layout.body.centered(Constraint::Max(WIDTH), Constraint::Max(rows.min(500) as u16 + 2));
    let block = panel(title).border_style(app.theme.accent).padding(Padding::horizontal(1));
    let inside = block.inner(area);
    frame.render_widget(Clear, area);
    frame.render_widget(block, area);
    inside
}

fn draw_menu(frame: &mut Frame, app: &App, menu: &Menu) {
    let inside = window(frame, app, menu.title, menu.entries.len().min(16) + 1);
    let skip = (menu.cursor + 2).saturating_sub(inside.height.into());
    let entries = menu.matching().into_iter().enumerate().skip(skip).map(|(position, index)| {
        let line = Line::from(one_line(&menu.entries[index].0));
        if position == menu.cursor { line.reversed() } else { line }
    });
    let query = Line::from(format!("› {}▏", one_line(&menu.query))).bold();
    frame.render_widget(Paragraph::new([query].into_iter().chain(entries).collect::<Vec<_>>()), inside);
}

fn draw_pager(frame: &mut Frame, pager: &Pager) {
    let (area, selection) = (pager.area, pager.selection());
    frame.render_widget(Clear, area);
    for (place, (row, text)) in area.rows().zip(pager.rows.iter().enumerate().skip(pager.top)) {
        cells::row(frame.buffer_mut(), place, &text.text, 0, |cell| {
            selection.is_some_and(|(first, last)| (first..=last).contains(&(row, cell)))
        });
        if row == pager.cursor.0 {
            let x: u16 = line::cells(&text.text).take(pager.cursor.1).map(|(_, _, width)| width).sum();
            frame.set_cursor_position((place.x + x, place.y));
        }
    }
}
