//! The graph, the memory gauge and the CI panel.

use ratatui::{
    Frame,
    layout::{Margin, Rect},
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Paragraph,
};

use super::{elapsed, one_line, panel};
use crate::{
    model::{Check, Memory, TicketId, Verdict, text::list},
    tui::app::{App, Item},
};

/// The part of the graph that is shown: the whole if it fits, or else what is around the selected ticket.
fn viewport(app: &App) -> (Rect, u16, u16) {
    let (area, (width, height)) = (app.layout.graph.inner(Margin::new(1, 1)), app.graph.size);
    let selected =
        app.graph.nodes.iter().find(|(id, _)| matches!(&app.selected, Some(Item::Ticket(selected)) if selected == id));
    let open =
        app.graph.headings.iter().find(|(phase, _)| app.status.as_ref().is_some_and(|status| status.phase == *phase));
    let focus =
        selected.map_or(Rect::new(0, open.map_or(0, |(_, row)| *row) + area.height / 2, 0, 0), |(_, node)| *node);
    let offset =
        |centre: u16, shown: u16, whole: u16| centre.saturating_sub(shown / 2).min(whole.saturating_sub(shown));
    (area, offset(focus.x + focus.width / 2, area.width, width), offset(focus.y, area.height, height))
}

/// The nodes that are on the screen, and where.
pub fn graph_nodes(app: &App) -> impl Iterator<Item = (&TicketId, Rect)> {
    let (area, left, top) = viewport(app);
    app.graph.nodes.iter().filter_map(move |(id, node)| {
        let placed = Rect { x: area.x + node.x.checked_sub(left)?, y: area.y + node.y.checked_sub(top)?, ..*node }
            .intersection(area);
        (!placed.is_empty()).then_some((id, placed))
    })
}

pub fn graph(frame: &mut Frame, app: &App) {
    if app.layout.graph.is_empty() {
        return;
    }
    let (graph, (area, left, top)) = (&app.graph, viewport(app));
    let unseen = graph.left_out + graph.nodes.len() - graph_nodes(app).count();
    let more = if unseen > 0 { format!(" {unseen} more ") } else { String::new() };
    // Edges that share a trunk cannot be told apart, so the selected ticket's are named too.
    let needs = app.selected_ticket().map_or(&[][..], |ticket| &ticket.depends);
    let named = if needs.is_empty() { String::new() } else { format!(" needs {} ", list(needs)) };
    frame.render_widget(panel("Tickets").title(Line::from(more).right_aligned()).title_bottom(named), app.layout.graph);
    for (phase, row) in graph.headings.iter().filter(|(_, row)| (top..top + area.height).contains(row)) {
        let place = Rect { y: area.y + row - top, height: 1, ..area };
        frame.render_widget(Line::from(format!(" phase {phase}")).dim().italic(), place);
    }
    for (x, y, text) in graph.edges.iter().filter(|(_, y, _)| (top..top + area.height).contains(y)) {
        let lines = (*x..).zip(text.chars()).filter(|(x, c)| !c.is_ascii() && (left..left + area.width).contains(x));
        for (x, c) in lines {
            let rounded =
                "┌┐└┘".chars().zip("╭╮╰╯".chars()).find(|(square, _)| *square == c).map_or(c, |(_, round)| round);
            frame.buffer_mut()[(area.x + x - left, area.y + y - top)].set_char(rounded).set_style(Style::new().dim());
        }
    }
    for (id, node) in graph_nodes(app) {
        let item = Item::Ticket(id.clone());
        let Some(ticket) = app.ticket(&item) else { continue };
        let label = Span::styled(format!(" {} {id} ", ticket.stage.glyph()), app.theme.of(ticket.stage));
        let label = if needs.contains(id) { label.bold().not_dim() } else { label };
        frame.render_widget(if app.selected == Some(item) { label.reversed() } else { label }, node);
    }
}

pub fn memory(frame: &mut Frame, app: &App) {
    let (area, Memory { available, total }) = (app.layout.memory, app.memory);
    let Some(status) = app.status.as_ref().filter(|_| !area.is_empty() && total > 0) else { return };
    let (floor, used) = (status.room.floor, total.saturating_sub(available));
    let gibibytes = |bytes: u64| bytes as f64 / f64::from(1 << 30);
    let figures = format!(" {:.1}/{:.0}G", gibibytes(used), gibibytes(total));
    let cells = usize::from(area.width).saturating_sub(figures.len() + 3).max(1);
    let cell_of = |bytes: u64| (bytes as f64 / total as f64 * cells as f64) as usize;
    let (ink, verdict) = match available.checked_sub(floor) {
        Some(_) => (app.theme.good, format!(" room for {} more agents", status.room_for.min(99))),
        None => (app.theme.bad, " below the floor: no starts".to_owned()),
    };
    let bar = (0..cells).map(|cell| match cell {
        _ if cell == cell_of(total.saturating_sub(floor)).min(cells - 1) => Span::raw("│"),
        _ if cell <= cell_of(used) => Span::styled("█", ink),
        _ => "░".dim(),
    });
    let gauge = Line::from_iter([Span::raw(" ")].into_iter().chain(bar).chain([figures.into()]));
    frame.render_widget(Paragraph::new(vec![gauge, Line::from(verdict)]).block(panel("Memory")), area);
}

pub fn checks(frame: &mut Frame, app: &App, area: Rect) {
    let Some(status) = app.status.as_ref().filter(|_| !area.is_empty()) else { return };
    let line = |Check { subject, gate, started, ended, .. }: &Check| {
        let (word, ink) = match gate.verdict {
            Verdict::Passed => ("✓ passed ", app.theme.good),
            Verdict::Failed => ("✗ failed ", app.theme.bad),
            _ => ("◐ running", app.theme.busy),
        };
        let rest = format!(" {} {}", elapsed(*started, *ended), one_line(&gate.name));
        Line::from(vec![Span::styled(format!(" {word}"), ink), format!(" {subject}").into(), rest.dim()])
    };
    let mut lines: Vec<_> = status.checks.iter().map(|view| line(&view.check)).collect();
    lines.extend(lines.is_empty().then(|| Line::from(" `verify` runs show here").dim()));
    frame.render_widget(Paragraph::new(lines).block(panel("CI")), area);
}
