//! Decisions, each with its evidence.

use ratatui::{
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Padding,
};

use super::{Canvas, lines, one_line, panel};
use crate::{
    model::{Decision, DecisionKind},
    tui::{App, actions::Action, items::Item},
};

/// More than a screen can scroll through in reason. `swarmdeck inbox` prints it all.
const MAX_LINES: usize = 500;

pub fn heading(app: &App, decision: &Decision) -> Span<'static> {
    let (glyph, ink) =
        if decision.kind == DecisionKind::Failed { ('✗', app.theme.bad) } else { ('◆', app.theme.attention) };
    Span::styled(one_line(&format!("{glyph} {} {}", decision.id, decision.title)), ink)
}

/// A line that begins with a gate's glyph has that gate's colour.
pub fn evidence(app: &App, decision: &Decision) -> Vec<Line<'static>> {
    let colour = |line: Line<'static>| {
        let inks = [("✓ ", app.theme.good), ("✗ ", app.theme.bad), ("◆ ", app.theme.attention)];
        let ink =
            inks.into_iter().find(|(glyph, _)| line.spans.first().is_some_and(|span| span.content.starts_with(glyph)));
        line.style(ink.map_or(Style::new(), |(_, ink)| ink.into()))
    };
    let link = decision.link.iter().map(|url| Line::from(one_line(url)).underlined());
    lines(&decision.evidence).take(MAX_LINES).map(colour).chain(link).collect()
}

/// The evidence, with its keys on the last row.
pub fn card(canvas: &mut Canvas, decision: &Decision, inside: Rect, scroll: u16) {
    let keys = decision
        .choices
        .iter()
        .flat_map(|choice| [canvas.key(choice.action()), format!(" {}   ", choice.label()).into()]);
    let mut keys: Line = keys.collect();
    keys.extend(decision.commit.iter().map(|commit| format!("at {}   ", commit.short()).dim()));
    let above = Rect { height: inside.height.saturating_sub(2), ..inside };
    if canvas.prose(evidence(canvas.app, decision), above, scroll) {
        keys.push_span("↓ more".dim());
    }
    canvas.put(keys, Rect { y: inside.bottom().saturating_sub(1), height: inside.height.min(1), ..inside });
}

pub fn view(canvas: &mut Canvas) {
    let (app, layout) = (canvas.app, &canvas.app.layout);
    let find = |item: &Item| app.inbox().iter().find(|decision| Item::of(decision) == *item);
    let Some(selected) = app.selected.as_ref().and_then(find) else {
        return canvas.empty(
            "Inbox",
            canvas.advice("Nothing needs you. Press {} to add a ticket.", &[Action::NewTicket]),
            layout.body,
        );
    };
    let inside = canvas.boxed(panel("Inbox"), layout.main);
    canvas.list(inside, |item| {
        let Some(decision) = find(item) else { return Line::default() };
        let frees = if decision.unblocks > 0 { format!("  unblocks {}", decision.unblocks) } else { String::new() };
        let mut heading = heading(app, decision);
        heading.content =
            super::cell(&heading.content, usize::from(inside.width).saturating_sub(frees.len() + 2)).into();
        Line::from(vec![" ".into(), heading, frees.dim()])
    });
    let inside = canvas
        .boxed(panel(&format!("{} {}", selected.id, selected.title)).padding(Padding::horizontal(1)), layout.detail);
    card(canvas, selected, inside, app.scroll);
}
