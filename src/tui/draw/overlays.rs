//! Forms, menus, decisions, the card and the pager.

use ratatui::{
    layout::{Constraint, Layout as Split, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Clear, Padding, Paragraph, Wrap},
};

use super::{Canvas, Target, cell, cells, cut, elapsed, first_shown, inbox, lines, one_line, panel, review};
use crate::{
    terminal::line,
    tui::overlay::{Form, Menu, Overlay, Pager, Row},
};

const WIDTH: u16 = 104;

pub fn draw(canvas: &mut Canvas) {
    let app = canvas.app;
    for overlay in &app.overlays {
        // Nothing under an overlay can be clicked.
        canvas.targets.clear();
        match overlay {
            Overlay::Pager(pager) => draw_pager(canvas, pager),
            Overlay::Menu(menu) => draw_menu(canvas, menu),
            Overlay::Form(form) => draw_form(canvas, form),
            Overlay::Review(it) => review::draw(canvas, it),
            Overlay::Confirm { question, .. } => {
                let text = vec![Line::from(one_line(question)).bold()];
                let inside = window(canvas, "Confirm", rows_of(canvas, &text));
                canvas.prose(text, inside, 0);
            }
            Overlay::Decision(decision, scroll) => {
                let rows = rows_of(canvas, &inbox::evidence(app, decision)) + 2;
                let inside = window(canvas, &format!("{} {}", decision.id, decision.title), rows);
                inbox::card(canvas, decision, inside, *scroll);
            }
            Overlay::Meanwhile(digest) => {
                let colour = |line: Line<'static>| match line.to_string().trim_start().chars().next() {
                    Some('✓') => line.style(app.theme.good),
                    Some('◆') => line.style(app.theme.attention),
                    _ => line.bold(),
                };
                let text: Vec<_> = lines(&digest.to_string()).map(colour).collect();
                let inside = window(
                    canvas,
                    &format!("In the {} since you looked", elapsed(digest.since, app.now)),
                    rows_of(canvas, &text),
                );
                canvas.prose(text, inside, 0);
            }
        }
    }
}

fn width(canvas: &Canvas) -> u16 {
    WIDTH.min(canvas.app.layout.body.width.saturating_sub(2))
}

fn rows_of(canvas: &Canvas, text: &[Line]) -> usize {
    Paragraph::new(text.to_vec()).wrap(Wrap { trim: false }).line_count(width(canvas).saturating_sub(4))
}

/// Draws a box in the middle, and returns its inside.
fn window(canvas: &mut Canvas, title: &str, rows: usize) -> Rect {
    let area =
        canvas.app.layout.body.centered(Constraint::Length(width(canvas)), Constraint::Max(rows.min(500) as u16 + 2));
    // A wide character that the box cuts in half would be drawn over its edge.
    canvas.put(Clear, area.outer(ratatui::layout::Margin::new(1, 0)).intersection(canvas.app.layout.body));
    canvas.boxed(
        panel(&cut(title, area.width.saturating_sub(4).into()))
            .border_style(canvas.app.theme.accent)
            .padding(Padding::horizontal(1)),
        area,
    )
}

fn draw_form(canvas: &mut Canvas, form: &Form) {
    let (last, single) = (form.fields.len() - 1, form.fields.len() == 1);
    let typed: Vec<_> = form.fields[last].1.lines().iter().map(|text| Line::from(text.as_str())).collect();
    let inside =
        window(canvas, &form.title, last + (rows_of(canvas, &typed) + 1).clamp(if single { 3 } else { 6 }, 14));
    for (at, (label, text)) in form.fields.iter().enumerate() {
        let row = Rect { y: inside.y + at as u16, height: if at == last { inside.height } else { 1 }, ..inside }
            .intersection(inside);
        let [name, place] =
            Split::horizontal([Constraint::Length(if single { 0 } else { 9 }), Constraint::Fill(1)]).areas(row);
        canvas.put(
            if at == form.focus {
                Span::styled(format!("› {label}"), canvas.app.theme.accent).bold()
            } else {
                format!("  {label}").dim()
            },
            name,
        );
        let mut text = text.clone();
        text.set_cursor_style(if at == form.focus { Style::new().reversed() } else { Style::new() });
        canvas.put(&text, place);
        canvas.targets.push((row, Target::Row(Row::Entry(at))));
    }
}

fn draw_menu(canvas: &mut Canvas, menu: &Menu) {
    let (inside, matching) = (window(canvas, menu.title, menu.entries.len().min(28) + 3), menu.matching());
    canvas.put(Line::from(format!("› {}▏", one_line(&menu.query))).bold(), inside);
    let below = Rect { y: inside.bottom().saturating_sub(2), height: inside.height.min(2), ..inside };
    let about = matching
        .get(menu.cursor)
        .map(|entry| format!("{}/{}  {}", menu.cursor + 1, matching.len(), one_line(&entry.help)));
    canvas.prose(about.unwrap_or("Nothing matches.".into()).dim(), below, 0);
    let inside = Rect { height: inside.height - below.height, ..inside };
    let skip = first_shown(menu.cursor, matching.len(), inside.height.saturating_sub(1).into());
    for (place, (at, entry)) in inside.rows().skip(1).zip(matching.into_iter().enumerate().skip(skip)) {
        let keys = Span::styled(cell(&entry.keys, if inside.width > 70 { 16 } else { 9 }), canvas.app.theme.accent);
        let line = Line::from(vec![keys, cell(&entry.name, 16).bold(), one_line(&entry.help).into()]);
        canvas.row(
            if entry.works { line } else { Line::from(line.to_string()).dim() },
            place,
            at == menu.cursor,
            Target::Row(Row::Entry(at)),
        );
    }
}

fn draw_pager(canvas: &mut Canvas, pager: &Pager) {
    let (area, selection, body) = (pager.area, pager.selection(), canvas.app.layout.body);
    if canvas.app.layout.tiles.iter().all(|tile| Some(&tile.item) != pager.tile.as_ref()) {
        canvas.put(Clear, body);
        canvas.put(
            panel(&cut(&pager.title, body.width.saturating_sub(4).into())).border_style(canvas.app.theme.accent),
            body,
        );
    }
    canvas.put(Clear, area);
    for (place, (row, text)) in area.rows().zip(pager.rows.iter().enumerate().skip(pager.top)) {
        cells::row(canvas.frame.buffer_mut(), place, &text.text, 0, |cell| {
            selection.is_some_and(|(first, last)| (first..=last).contains(&(row, cell)))
        });
        if row == pager.cursor.0 {
            let x: u16 = line::cells(&text.text).take(pager.cursor.1).map(|(_, _, width)| width).sum();
            canvas.frame.set_cursor_position((place.x + x, place.y));
        }
    }
}
