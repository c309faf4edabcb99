//! The panes, and what stands in their place when there are none.

use std::time::Duration;

use ratatui::{
    buffer::Buffer,
    layout::{Margin, Position, Rect},
    style::{Style, Stylize},
    text::{Line, Span, Text},
    widgets::BorderType,
};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, Target, cells, clip, cut, elapsed, gates, inbox, lines, panel, projects, size};
use crate::{
    model::{Signal, Spend, TicketView},
    tui::{
        actions::Action,
        app::{App, View},
        items::Item,
        layout::Tile,
    },
};

const RECEIPT_TIME: Duration = Duration::from_secs(30);

pub fn draw(canvas: &mut Canvas) {
    let app = canvas.app;
    if app.layout.tiles.is_empty() {
        canvas.empty(if app.survey.is_some() { "Welcome" } else { "Agents" }, next_step(canvas), app.layout.main);
    }
    for tile in &app.layout.tiles {
        if app.solo.is_none() {
            border(canvas, tile);
        }
        screen(canvas, tile);
    }
}

fn next_step(canvas: &Canvas) -> Text<'static> {
    let app = canvas.app;
    let Some(status) = &app.status else {
        let why = lines(app.trouble.as_deref().unwrap_or("Connecting…"));
        let advice = canvas.advice(
            "{} opens a shell here, and {} shows your projects.",
            &[Action::Shell, Action::Show(View::Projects)],
        );
        return app.survey.as_ref().map_or_else(
            || why.chain([Line::default(), advice]).collect(),
            |survey| projects::welcome(canvas, survey),
        );
    };
    if let Some(decision) = status.inbox.first().filter(|_| app.filter.is_empty()) {
        let top = [
            Line::from(inbox::heading(app, decision)).bold(),
            canvas.advice("Press {} to decide.", &[Action::NextDecision]),
            Line::default(),
        ];
        return top.into_iter().chain(inbox::evidence(app, decision)).collect();
    }
    let tickets = Action::Show(View::Tickets);
    Text::from(match status.signal {
        _ if status.tickets.is_empty() => canvas.advice(
            "There are no tickets yet. Press {} to write one, or {} to have the orchestrator plan some.",
            &[Action::NewTicket, Action::Plan],
        ),
        _ if !app.filter.is_empty() => canvas.advice("Nothing matches the filter. {} clears it.", &[Action::Back]),
        Signal::AllDone => canvas.advice("✓ All done. Press {} to add a ticket.", &[Action::NewTicket]),
        Signal::Paused => canvas.advice(
            "Nothing runs until you start the project. Press {} to start, or {} to read the tickets.",
            &[Action::Start, tickets],
        ),
        _ => canvas.advice("No agent is running at this moment. Press {} to see why each ticket waits.", &[tickets]),
    })
}

/// What goes on the lower edge, the most telling first, since a narrow tile drops the last.
fn notes(canvas: &Canvas, ticket: &TicketView) -> Vec<Span<'static>> {
    let app = canvas.app;
    let receipt = app.receipts.get(&ticket.id).filter(|(_, at)| app.now < *at + RECEIPT_TIME);
    let collisions =
        app.status.iter().flat_map(|status| &status.collisions).filter(|it| it.tickets.contains(&ticket.id));
    let rivals = crate::model::text::list(collisions.flat_map(|it| &it.tickets).filter(|other| **other != ticket.id));
    let model = ticket.usage.last().map(|usage| usage.model.clone()).or(ticket.model.clone());
    let all = [
        receipt.map(|(fate, _)| Span::styled(format!("✎ {fate}"), app.theme.accent)),
        (!rivals.is_empty()).then(|| Span::styled(format!("collides with {rivals}"), app.theme.attention)),
        ticket.agent.clone().map(Span::raw),
        ticket.node.as_ref().map(|node| format!("on {}", crate::model::text::printable(node)).into()),
        ticket.memory.map(|bytes| size(bytes).into()),
        Spend::of(&ticket.usage).short().map(Span::raw),
        (ticket.attempts > 1).then(|| format!("attempt {}", ticket.attempts).into()),
        model.map(Span::raw),
    ];
    all.into_iter().flatten().collect()
}

fn border(canvas: &mut Canvas, tile: &Tile) {
    let (app, width) = (canvas.app, usize::from(tile.frame.width));
    let (selected, ticket) =
        (app.selected.as_ref() == Some(&tile.item), tile.item.ticket().and_then(|id| app.ticket(id)));
    let (typing, waits) = (selected && app.typing.is_some(), app.needs_human(&tile.item));
    let state = ticket.map_or(Span::raw(""), |ticket| {
        let time = ticket.started.map_or_default(|started| format!(" {}", elapsed(started, app.now)));
        let state =
            Span::styled(format!(" {} {}{time} ", ticket.stage.glyph(), ticket.stage), app.theme.of(ticket.stage))
                .not_dim();
        if waits { state.reversed().bold() } else { state }
    });
    let name = match (&tile.item, ticket) {
        (Item::Pane(label), _) => label.name.clone(),
        (_, Some(ticket)) => {
            format!("{}{} {}", if app.marked.contains(&ticket.id) { "[x] " } else { "" }, ticket.id, ticket.title)
        }
        _ => String::new(),
    };
    let mut block =
        panel(&cut(&name, width.saturating_sub(state.width() + 5))).title(Line::from(state).right_aligned());
    let (mut shown, mut room) = (Line::default(), width.saturating_sub(if typing { 12 } else { 3 }));
    for note in ticket.map_or_default(|ticket| notes(canvas, ticket)) {
        let gap = if shown.spans.is_empty() { " " } else { " · " };
        if let Some(left) = room.checked_sub(gap.width() + note.width()) {
            shown.extend([gap.into(), note]);
            room = left;
        }
    }
    shown.extend((!shown.spans.is_empty()).then(|| Span::raw(" ")));
    block = block.title_bottom(clip(shown, width));
    block = match (typing, selected, waits) {
        (true, ..) => block
            .border_type(BorderType::Double)
            .border_style(app.theme.typing)
            .title_bottom(Line::from(" typing ").bold().right_aligned()),
        (_, true, _) => block.border_type(BorderType::Thick).border_style(if waits {
            app.theme.attention
        } else {
            app.theme.accent
        }),
        (.., true) => block.border_style(app.theme.attention),
        _ => block,
    };
    canvas.put(block, tile.frame);
    canvas.targets.push((Rect { height: 1, ..tile.frame }, Target::Select(tile.item.clone())));
}

fn screen(canvas: &mut Canvas, tile: &Tile) {
    let (app, inside, key) = (canvas.app, tile.inside, canvas.app.pane_of(&tile.item));
    let Some(link) = key.as_ref().and_then(|key| app.links.get(key)) else {
        let Some(ticket) = tile.item.ticket().and_then(|id| app.ticket(id)) else { return };
        let decision = app.inbox().iter().find(|decision| decision.subject.ticket() == Some(&ticket.id));
        let about: Vec<_> = match (decision, app.landings().iter().find(|it| it.subject.ticket() == Some(&ticket.id))) {
            (Some(decision), _) => inbox::evidence(app, decision),
            (_, Some(landing)) => gates::about(app, landing),
            _ => lines(&ticket.detail()).map(|line| line.style(Style::new().dim())).collect(),
        };
        canvas.prose(about, inside.inner(Margin::new(1, 0)), 0);
        return;
    };
    let (top, left) = link.origin(tile.view());
    for (area, text) in inside.rows().zip(link.rows.iter().skip(top.into())) {
        cells::row(canvas.frame.buffer_mut(), area, text, left, |_| false);
    }
    cursor(app, tile).into_iter().for_each(|cursor| canvas.frame.set_cursor_position(cursor));
}

fn cursor(app: &App, tile: &Tile) -> Option<Position> {
    let is_typed_into = app.typing == app.pane_of(&tile.item) && app.overlays.is_empty();
    let link = app.typing_link().filter(|link| is_typed_into && !link.look.cursor_hidden)?;
    let ((top, left), inside) = (link.origin(tile.view()), tile.inside);
    let (x, y) =
        (link.look.cursor_col.min(link.size.cols - 1).saturating_sub(left), link.look.cursor_row.saturating_sub(top));
    Some(Rect::new(inside.x + x, inside.y + y, 1, 1).clamp(inside).as_position())
}

/// The rows of the panes that have changed, each as a buffer of its own, and the cursor. It is for when nothing else has
/// changed, and costs far less than a whole frame.
pub fn changed_rows(app: &App) -> (Vec<Buffer>, Option<Position>) {
    let mut rows = Vec::new();
    for tile in &app.layout.tiles {
        let Some(link) = app.pane_of(&tile.item).and_then(|key| app.links.get(&key)) else { continue };
        let (top, left) = link.origin(tile.view());
        let has_moved = link.shown_from != Some((link.size, (top, left)));
        for (area, index) in tile.inside.rows().zip(top..).filter(|(_, index)| has_moved || link.damage.contains(index))
        {
            let mut row = Buffer::empty(area);
            cells::row(&mut row, area, link.rows.get(usize::from(index)).map_or("", String::as_str), left, |_| false);
            app.theme.finish(&mut row, app.depth, app.machine.ascii, app.palette);
            rows.push(row);
        }
    }
    (rows, app.layout.tiles.iter().find_map(|tile| cursor(app, tile)))
}
