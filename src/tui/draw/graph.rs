//! The dependency graph, and what there is to say of the ticket that is selected in it.

use ratatui::{
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
};

use super::{Canvas, Target, clip, one_line, panel};
use crate::{
    diagram::{Heading, Spot},
    model::{Signal, TicketId, text::list},
    tui::{App, actions::Action, app::View, items::Item},
};

fn heading(app: &App, Heading { phase, left_out, .. }: &Heading) -> Line<'static> {
    let (done, all) = app.graph.progress.get(phase).copied().unwrap_or_default();
    let (open, signal) = app.status.as_ref().map_or((0, Signal::Running), |status| (status.phase, status.signal));
    let gate = match phase.cmp(&open) {
        std::cmp::Ordering::Equal if signal == Signal::PhaseGate => {
            Span::styled("◆ gate waits for you", app.theme.attention)
        }
        std::cmp::Ordering::Equal if signal != Signal::AllDone => Span::styled("open", app.theme.accent),
        std::cmp::Ordering::Greater => "behind a gate".dim(),
        _ => Span::styled("✓ approved", app.theme.good),
    };
    let (folded, more) = (app.is_folded(*phase), format!(" · {left_out} not drawn"));
    let name = format!(" {} phase {phase} ", if folded { '▸' } else { '▾' }).bold();
    Line::from(vec![
        name,
        format!("{done}/{all} ").dim(),
        gate,
        if folded || *left_out == 0 { String::new() } else { more }.dim(),
    ])
}

pub fn draw(canvas: &mut Canvas) {
    let (app, graph) = (canvas.app, &canvas.app.graph);
    if app.layout.graph.is_empty() {
        return;
    }
    if app.tickets().is_empty() {
        return canvas.empty(
            "Graph",
            canvas.advice("No tickets. Press {} to add one.", &[Action::NewTicket]),
            app.layout.graph,
        );
    }
    let (area, (left, top)) = (panel("").inner(app.layout.graph), graph.origin);
    let (right, bottom) = (left + usize::from(area.width), top + usize::from(area.height));
    let sides =
        [(left > 0, "←"), (top > 0, "↑"), (bottom < graph.diagram.size.1, "↓"), (right < graph.diagram.size.0, "→")];
    let more: String = sides.into_iter().filter(|(more, _)| *more).map(|(_, arrow)| arrow).collect();
    canvas.put(
        panel("Graph").title(Line::from(if more.is_empty() { more } else { format!(" more {more} ") }).right_aligned()),
        app.layout.graph,
    );
    let place = |(x, y): Spot| {
        ((left..right).contains(&x) && (top..bottom).contains(&y))
            .then(|| (area.x + (x - left) as u16, area.y + (y - top) as u16))
    };
    let above = graph.diagram.lines.partition_point(|((row, _), _)| *row < top);
    for ((row, column), glyph) in graph.diagram.lines[above..].iter().take_while(|((row, _), _)| *row < bottom) {
        place((*column, *row))
            .into_iter()
            .for_each(|at| _ = canvas.frame.buffer_mut()[at].set_char(*glyph).set_style(Style::new().dim()));
    }
    let light = |ids: &[&TicketId]| {
        let sets = [
            (&graph.relations.upstream, Style::from(app.theme.attention)),
            (&graph.relations.downstream, app.theme.accent.into()),
        ];
        sets.into_iter().find(|(set, _)| ids.iter().all(|id| set.contains(id))).map(|(_, style)| style)
    };
    for (from, to, path) in &graph.diagram.edges {
        let critical = (graph.on_critical.contains(from) && graph.on_critical.contains(to)).then_some(Style::new());
        let Some(style) = light(&[from, to]).or(critical) else { continue };
        path.iter()
            .filter_map(|spot| place(*spot))
            .for_each(|at| _ = canvas.frame.buffer_mut()[at].set_style(style.not_dim().bold()));
    }
    for it in &graph.diagram.headings {
        if let Some((_, y)) = place((left, it.row)) {
            canvas.row(heading(app, it), Rect { y, height: 1, ..area }, false, Target::Action(Action::Fold));
        }
    }
    for node in graph.diagram.nodes.iter().filter(|node| node.at.0 < right && node.at.0 + node.width > left) {
        let Some(((x, y), ticket)) = place((node.at.0.max(left), node.at.1)).zip(app.ticket(&node.id)) else {
            continue;
        };
        let (own, is_selected) =
            (app.theme.of(ticket.stage), app.selected.as_ref().and_then(Item::ticket) == Some(&node.id));
        let mut name = light(&[&node.id]).map_or(own, |lit| lit.bold());
        name = if graph.on_critical.contains(&node.id) { name.not_dim().underlined() } else { name };
        let label = match is_selected {
            true => Line::styled(format!(" {} {} ", ticket.stage.glyph(), node.id), own.not_dim().bold().reversed()),
            false if !ticket.matches(&app.filter) => {
                Line::from(format!(" {} {} ", ticket.stage.glyph(), node.id)).dim().italic()
            }
            false => Line::from(vec![
                Span::styled(format!(" {} ", ticket.stage.glyph()), own),
                Span::styled(node.id.to_string(), name),
            ]),
        };
        let hidden = left.saturating_sub(node.at.0) as u16;
        let shown = Rect::new(x, y, node.width as u16 - hidden, 1).intersection(area);
        canvas.put(ratatui::widgets::Paragraph::new(label).scroll((0, hidden)), shown);
        canvas.targets.push((shown, Target::Select(Item::Ticket(node.id.clone()))));
    }
}

pub fn about_selected(canvas: &mut Canvas) {
    let app = canvas.app;
    let Some(ticket) = app.selected_ticket().filter(|_| app.view == View::Graph) else { return };
    let inside = canvas.boxed(panel(&format!("{} {}", ticket.id, ticket.title)), app.layout.detail);
    let dependents = app.tickets().iter().filter(|other| other.depends.contains(&ticket.id)).map(|other| &other.id);
    let fact = |name: &str, style: Style, value: String| {
        Line::from(vec![
            Span::styled(format!(" {name:<12} "), style),
            if value.is_empty() { "nothing".dim() } else { value.into() },
        ])
    };
    let further =
        Some(app.graph.relations.downstream.len().saturating_sub(1)).filter(|all| *all > dependents.clone().count());
    let rows = [
        Line::from(vec![
            Span::styled(format!(" {} {:<10} ", ticket.stage.glyph(), ticket.stage), app.theme.of(ticket.stage)),
            one_line(&ticket.detail()).into(),
        ]),
        fact(
            "waits on",
            app.theme.attention.into(),
            list(ticket.depends.iter().map(|id| format!("{} {id}", app.ticket(id).map_or('?', |it| it.stage.glyph())))),
        ),
        fact(
            "unblocks",
            app.theme.accent.into(),
            list(dependents) + &further.map_or_default(|all| format!("; {all} in all")),
        ),
        fact(
            "critical",
            Style::new().bold(),
            app.graph.critical.iter().take(60).map(TicketId::as_str).collect::<Vec<_>>().join(" → "),
        ),
    ];
    inside.rows().zip(rows).for_each(|(place, line)| canvas.put(clip(line, place.width.into()), place));
}
