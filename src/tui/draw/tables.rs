//! The tickets and the events.

use ratatui::{
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, Target, cell, elapsed, one_line, panel};
use crate::{
    model::{EntryKind, Spend},
    tui::{actions::Action, items::Item, prefs::Sort},
};

pub fn tickets(canvas: &mut Canvas) {
    let (app, area) = (canvas.app, canvas.app.layout.main);
    if app.items.is_empty() {
        let advice = match app.tickets() {
            [] => canvas.advice("No tickets. Press {} to add one.", &[Action::NewTicket]),
            _ => canvas.advice("Nothing matches the filter. {} clears it.", &[Action::Back]),
        };
        return canvas.empty("Tickets", advice, area);
    }
    let inside =
        canvas.boxed(panel("Tickets").title(Line::from(format!(" {} ", app.items.len())).right_aligned()), area);
    let (width, wide) = (usize::from(inside.width), usize::from(inside.width >= 100));
    let id =
        app.tickets().iter().map(|ticket| ticket.id.as_str().width()).max().unwrap_or(0).clamp(7, (width / 4).max(7));
    let rest = width.saturating_sub(14 + id + 8 + wide * 26);
    let longest = app.tickets().iter().map(|ticket| ticket.title.width()).max().unwrap_or(0);
    let title = (longest.max(5) + 2).min(rest * 2 / 3);
    let columns = [
        ("stage", 13, Some(Sort::Stage)),
        ("ticket", id + 1, Some(Sort::Ticket)),
        ("phase", 7, Some(Sort::Phase)),
        ("title", title, None),
        ("agent", wide * 9, None),
        ("age", wide * 6, Some(Sort::Age)),
        ("spend", wide * 11, Some(Sort::Spend)),
        ("", rest - title, None),
    ];
    let fit = |text: &str, width: usize| cell(text, width.saturating_sub(1)) + if width > 0 { " " } else { "" };
    let mut x = inside.x + 1;
    for (name, width, sort) in columns {
        let place = Rect { x, width: width as u16, height: 1, ..inside }.intersection(inside);
        let is_chosen = sort == Some(app.prefs.sort);
        canvas.put(if is_chosen { fit(&format!("{name}▾"), width).bold() } else { fit(name, width).dim() }, place);
        canvas.targets.extend(sort.map(|sort| (place, Target::Sort(sort))));
        x = x.saturating_add(width as u16);
    }
    canvas.list(Rect { y: inside.y + 1, height: inside.height.saturating_sub(1), ..inside }, |item| {
        let Some(ticket) = item.ticket().and_then(|id| app.ticket(id)) else { return Line::default() };
        let cells = [
            (format!("{} {}", ticket.stage.glyph(), ticket.stage), app.theme.of(ticket.stage)),
            (ticket.id.to_string(), Style::new().bold()),
            (ticket.phase.to_string(), Style::new()),
            (ticket.title.clone(), Style::new()),
            (ticket.agent.clone().unwrap_or_default(), Style::new()),
            (ticket.started.map_or_default(|started| elapsed(started, app.now)), Style::new()),
            (Spend::of(&ticket.usage).short().unwrap_or_default(), Style::new()),
            (ticket.detail(), Style::new().dim()),
        ];
        let cells =
            cells.into_iter().zip(columns).map(|((text, style), (_, width, _))| Span::styled(fit(&text, width), style));
        [Span::raw(if app.marked.contains(&ticket.id) { "x" } else { " " })].into_iter().chain(cells).collect()
    });
}

pub fn events(canvas: &mut Canvas) {
    let (app, area) = (canvas.app, canvas.app.layout.main);
    if app.items.is_empty() {
        return canvas.empty(
            "Events",
            canvas.advice("Nothing has happened yet. {} starts the project.", &[Action::Start]),
            area,
        );
    }
    let inside = canvas.boxed(panel("Events, newest first"), area);
    canvas.list(inside, |item| {
        let Some(entry) = app.entries.iter().rfind(|entry| matches!(item, Item::Event(seq, _) if *seq == entry.seq))
        else {
            return Line::default();
        };
        let style = match entry.kind {
            EntryKind::Alert | EntryKind::Collision => app.theme.attention.into(),
            EntryKind::Red | EntryKind::Retried => app.theme.bad.into(),
            EntryKind::Landed | EntryKind::Approved => app.theme.good.into(),
            _ => Style::new().dim(),
        };
        let time = entry
            .at
            .to_zoned_datetime(app.zone.clone())
            .strftime(if area.width >= 100 { " %b %d %H:%M:%S " } else { " %H:%M " })
            .to_string();
        Line::from(vec![
            time.dim(),
            Span::styled(cell(&entry.kind.to_string(), 13), style),
            one_line(&entry.to_string()).into(),
        ])
    });
}
