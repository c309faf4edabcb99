//! The tickets and the events.

use ratatui::{
    Frame,
    layout::Constraint,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Paragraph, Row, Table, TableState},
};
use unicode_width::UnicodeWidthStr;

use super::{one_line, panel};
use crate::{
    model::{EntryKind, TicketView},
    tui::app::App,
};

pub fn tickets(frame: &mut Frame, app: &App) {
    let (area, items) = (app.layout.body, app.items());
    if items.is_empty() {
        return frame.render_widget(Paragraph::new(" No tickets. Press n to add one.").block(panel("Tickets")), area);
    }
    let height = usize::from(area.height.saturating_sub(3)).max(1);
    let selected = items.iter().position(|item| Some(item) == app.selected.as_ref()).unwrap_or(0);
    let top = selected.saturating_sub(height / 2).min(items.len().saturating_sub(height));
    let shown: Vec<_> = items[top..].iter().take(height).filter_map(|item| app.ticket(item)).collect();
    let row = |ticket: &&TicketView| {
        let stage = Span::styled(format!(" {} {}", ticket.stage.glyph(), ticket.stage), app.theme.of(ticket.stage));
        Row::new([
            stage,
            ticket.id.to_string().bold(),
            ticket.phase.to_string().into(),
            one_line(&ticket.title).into(),
            one_line(&ticket.detail()).dim(),
        ])
    };
    let id_width = app.tickets().iter().map(|ticket| ticket.id.as_str().width()).max().unwrap_or(0).max(6) as u16;
    let widths = [
        Constraint::Length(13),
        Constraint::Length(id_width),
        Constraint::Length(5),
        Constraint::Fill(2),
        Constraint::Fill(3),
    ];
    let table =
        Table::new(shown.iter().map(row), widths).header(Row::new([" stage", "ticket", "phase", "title", ""]).dim());
    let mut state = TableState::new().with_selected(selected - top);
    frame.render_stateful_widget(
        table.row_highlight_style(Style::new().reversed()).block(panel("Tickets")),
        area,
        &mut state,
    );
}

pub fn events(frame: &mut Frame, app: &App) {
    let (area, filter) = (app.layout.body, app.filter.to_lowercase());
    let lines = app
        .entries
        .iter()
        .rev()
        .map(|entry| (entry.kind, one_line(&entry.line(jiff::tz::TimeZone::system()))))
        .filter(|(_, text)| text.to_lowercase().contains(&filter));
    let styled = lines.take(area.height.saturating_sub(2).into()).map(|(kind, text)| {
        let style = match kind {
            EntryKind::Alert => app.theme.attention.into(),
            EntryKind::Red => app.theme.bad.into(),
            EntryKind::Landed => app.theme.good.into(),
            _ => Style::new(),
        };
        Line::styled(format!(" {text}"), style)
    });
    frame.render_widget(Paragraph::new(styled.collect::<Vec<_>>()).block(panel("Events, newest first")), area);
}
