//! The line above the body and the line below it.

use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::{Clear, Paragraph, Wrap},
};
use unicode_width::UnicodeWidthStr;

use super::one_line;
use crate::{
    model::{Signal, Status},
    tui::{actions::Action, app::App, overlay::Overlay},
};

const PROGRESS_CELLS: usize = 12;

pub struct Button {
    pub area: Rect,
    pub action: Action,
    key: &'static str,
    name: &'static str,
}

pub fn header(frame: &mut Frame, app: &App) {
    let area = app.layout.header;
    let Some(status) = &app.status else { return frame.render_widget(Line::from(" swarmdeck").bold(), area) };
    let done = status.tickets.iter().filter(|ticket| ticket.is_finished()).count();
    let cells = if area.width < 80 { 0 } else { PROGRESS_CELLS };
    let filled = done * cells / status.tickets.len().max(1);
    let mut spans = vec![
        format!(" {}", one_line(&status.project)).bold(),
        format!("  phase {} of {} ", status.phase, status.last_phase).into(),
        Span::styled("━".repeat(filled), app.theme.good),
        "─".repeat(cells - filled).dim(),
        format!(" {done}/{}  {} of {} agents", status.tickets.len(), status.agents, status.max_agents).into(),
    ];
    spans.extend((status.spend.tokens > 0).then(|| format!("  {}", status.spend).into()));
    spans.extend(
        status.quotas.iter().map(|(agent, quota)| format!("  {} {:.0}%", one_line(agent), quota.used_percent).dim()),
    );
    spans.extend((app.layout.hidden > 0).then(|| format!("  +{} off screen", app.layout.hidden).dim()));
    spans.extend(
        (!app.filter.is_empty()).then(|| Span::styled(format!("  /{}", one_line(&app.filter)), app.theme.accent)),
    );
    frame.render_widget(Line::from(spans), area);
    frame.render_widget(Line::from(signal(app, status)).right_aligned(), area);
}

fn signal(app: &App, status: &Status) -> Span<'static> {
    match (status.inbox.len(), status.signal) {
        (1, _) => Span::styled(" ◆ 1 needs you ", app.theme.attention).bold(),
        (count @ 2.., _) => Span::styled(format!(" ◆ {count} need you "), app.theme.attention).bold(),
        (_, Signal::AllDone) => Span::styled(" ✓ all done ", app.theme.good),
        (_, Signal::Paused) => Span::styled(" ‖ paused ", app.theme.attention),
        _ => Span::styled(" ● running ", app.theme.accent),
    }
}

/// The hints that fit. Help and leave, which come last, always do.
pub fn buttons(app: &App) -> Vec<Button> {
    if app.typing.is_some() || app.overlay.as_ref().is_some_and(|overlay| !matches!(overlay, Overlay::Decision(_))) {
        return Vec::new();
    }
    let (bar, mut hints) = (app.layout.hints, app.hints());
    let width = |(key, name, _): &(&str, &str, Action)| (key.width() + name.width() + 3) as u16;
    while hints.len() > 3 && hints.iter().map(width).sum::<u16>() > bar.width {
        hints.remove(hints.len() - 3);
    }
    let mut x = bar.x;
    let place = |hint| {
        let area = Rect { x, width: width(&hint), ..bar }.intersection(bar);
        x += area.width;
        Button { area, key: hint.0, name: hint.1, action: hint.2 }
    };
    hints.into_iter().map(place).collect()
}

pub fn hints(frame: &mut Frame, app: &App) {
    let bar = app.layout.hints;
    let mode = |word: &str, style: Style, rest: &str| {
        Line::from(vec![Span::styled(format!(" {word} "), style).reversed(), format!(" {rest}").into()])
    };
    let accent = app.theme.accent.into();
    let line = match &app.overlay {
        Some(Overlay::Pager(pager)) => match pager.asking {
            Some(forward) => Line::from(format!("{}{}▏", if forward { '/' } else { '?' }, one_line(&pager.query))),
            None => mode(
                &one_line(&pager.title),
                accent,
                &format!("{}/{}  v select  y copy  / ? search  q close", pager.cursor.0 + 1, pager.rows.len()),
            ),
        },
        Some(Overlay::Prompt(_)) => Line::from(" Enter send  Ctrl+J new line  Esc cancel"),
        Some(Overlay::Menu(_)) => Line::from(" Type to narrow  Enter choose  Esc cancel"),
        Some(Overlay::Confirm { .. }) => Line::from(" y yes  n no"),
        None if app.typing_link().is_some_and(|link| link.ended) => {
            mode("ended", app.theme.attention.into(), "This pane has ended. Ctrl+Q goes back.")
        }
        None if app.typing.is_some() => {
            let name = app.solo.as_ref().map(|pane| format!("{}   ", one_line(&pane.name))).unwrap_or_default();
            mode("typing", app.theme.typing.into(), &format!("{name}Ctrl+Q stops typing"))
        }
        _ => Line::default(),
    };
    frame.render_widget(line, bar);
    for Button { area, key, name, .. } in buttons(app) {
        frame.render_widget(
            Line::from(vec![Span::styled(format!(" {key}"), app.theme.accent).bold(), format!(" {name}").into()]),
            area,
        );
    }
    notice(frame, app);
}

/// A passing message, or else a lasting problem, just above the hints.
fn notice(frame: &mut Frame, app: &App) {
    let problem = app.status.as_ref().and_then(|status| app.trouble.as_ref().or(status.problems.first()));
    let (text, style) = match (&app.toast, problem) {
        (Some((text, _)), _) => (text, Style::new()),
        (None, Some(problem)) if app.typing.is_none() => (problem, app.theme.attention.into()),
        _ => return,
    };
    let (text, body) = (format!(" {} ", one_line(text)), app.layout.body);
    let height =
        (text.width().div_ceil(usize::from(body.width.saturating_sub(8).max(1))) as u16).min(4).min(body.height);
    let area = Rect {
        y: body.bottom() - height,
        height,
        width: body.width.min(text.width().try_into().unwrap_or(u16::MAX)),
        ..body
    };
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: false }).style(style.reversed()), area);
}
