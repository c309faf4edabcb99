//! The lines above the body and the line below it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::{
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span},
    widgets::Clear,
};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, Target, clip, one_line};
use crate::{
    model::{Choice, Signal, Status},
    tui::{
        actions::Action,
        app::{App, View},
        overlay::Overlay,
    },
};

const PROGRESS_CELLS: usize = 12;
const VIEWS: [View; 7] =
    [View::Agents, View::Tickets, View::Graph, View::Gates, View::Events, View::Inbox, View::Projects];

pub fn header(canvas: &mut Canvas) {
    let (app, area) = (canvas.app, canvas.app.layout.header);
    tabs(canvas);
    let Some(status) = &app.status else { return canvas.put(Line::from(" swarmdeck").bold(), area) };
    let done = status.tickets.iter().filter(|ticket| ticket.is_finished()).count();
    let (cells, name) = (
        if area.width < 90 { 0 } else { PROGRESS_CELLS },
        format!(" {} ▾", super::cut(&status.project, usize::from(area.width / 5).max(8))),
    );
    let filled = done * cells / status.tickets.len().max(1);
    canvas.targets.push((Rect { width: name.width() as u16, ..area }, Target::Action(Action::Show(View::Projects))));
    let mut spans = vec![
        name.bold(),
        format!("  phase {} of {} ", status.phase, status.last_phase).into(),
        Span::styled("━".repeat(filled), app.theme.good),
        "─".repeat(cells - filled).dim(),
        format!(" {done}/{}  {} of {} agents", status.tickets.len(), status.agents, status.max_agents).into(),
    ];
    let signal = signal(app, status);
    let room = usize::from(area.width).saturating_sub(signal.width());
    let quotas =
        status.quotas.iter().map(|(agent, quota)| format!("  {} {:.0}%", one_line(agent), quota.used_percent).dim());
    for more in status.spend.short().map(|spend| Span::raw(format!("  {spend}"))).into_iter().chain(quotas) {
        if spans.iter().map(Span::width).sum::<usize>() + more.width() <= room {
            spans.push(more);
        }
    }
    canvas.put(clip(Line::from(spans), room), area);
    let place = Rect { x: area.x + room as u16, width: signal.width() as u16, ..area };
    canvas.targets.push((
        place,
        Target::Action(if status.signal == Signal::Paused && status.inbox.is_empty() {
            Action::Start
        } else {
            Action::Show(View::Inbox)
        }),
    ));
    canvas.put(signal, place);
}

fn signal(app: &App, status: &Status) -> Span<'static> {
    match (status.inbox.len(), status.signal) {
        _ if app.trouble.is_some() => Span::styled(" ✗ no daemon ", app.theme.bad).bold().reversed(),
        (1, _) => Span::styled(" ◆ 1 needs you ", app.theme.attention).bold().reversed(),
        (count @ 2.., _) => Span::styled(format!(" ◆ {count} need you "), app.theme.attention).bold().reversed(),
        (_, Signal::AllDone) if !status.tickets.is_empty() => Span::styled(" ✓ all done ", app.theme.good),
        (_, Signal::Paused) => Span::styled(" ‖ paused ", app.theme.attention),
        (_, Signal::AllDone) => Span::raw(" ○ idle ").dim(),
        _ => Span::styled(" ● running ", app.theme.accent),
    }
}

fn tabs(canvas: &mut Canvas) {
    let (app, mut area) = (canvas.app, canvas.app.layout.tabs);
    let gap = if area.width >= 80 { " " } else { "" };
    for view in VIEWS {
        let action = Action::Show(view);
        let name = app.keymap.binding(action).map_or("", |binding| &binding.name);
        let key = Span::styled(format!(" {} ", app.keymap.key(action)), Style::new().dim());
        let tab = Line::from(vec![
            key,
            if view == app.view { Span::styled(name, app.theme.accent).bold().underlined() } else { name.dim() },
            gap.into(),
        ]);
        let place = Rect { width: (tab.width() as u16).min(area.width), ..area };
        (area.x, area.width) = (place.right(), area.width - place.width);
        canvas.targets.push((place, Target::Action(action)));
        canvas.put(tab, place);
    }
    let (layout, mut notes) = (&app.layout, Vec::new());
    notes.extend(
        (!app.filter.is_empty()).then(|| Span::styled(format!("/{} ", one_line(&app.filter)), app.theme.accent)),
    );
    if app.view == View::Agents && layout.tiles.len() < app.items.len() {
        let unseen = || app.items.iter().filter(|item| layout.tiles.iter().all(|tile| tile.item != **item));
        let waiting = unseen().filter(|item| app.needs_human(item)).count();
        notes.push(format!(" +{} more ", unseen().count()).dim());
        notes.extend((waiting > 0).then(|| Span::styled(format!("◆{waiting} "), app.theme.attention)));
        canvas.targets.push((
            area,
            Target::Action(Action::Page(if (layout.page + 1) * layout.page_length < app.items.len() {
                1
            } else {
                i8::MIN
            })),
        ));
    }
    let notes = Line::from(notes);
    // Where there is no room beside the tabs, it goes on the body's lower edge.
    let below = Rect {
        y: layout.main.bottom().saturating_sub(1),
        height: 1,
        width: layout.main.width.saturating_sub(1),
        ..layout.main
    };
    canvas.put(
        notes.clone().right_aligned(),
        if notes.width() <= area.width.into() && area.height > 0 { area } else { below },
    );
}

/// A key as it is shown, what it does, and what a click on it sends.
type Button = (String, String, Target);

fn buttons(app: &App) -> (Option<Span<'static>>, Vec<Button>) {
    let own = |key: &str, name: &str, code: KeyCode| (key.to_owned(), name.to_owned(), Target::Key(code.into()));
    let control = |key: &str, name: &str, c| {
        (key.to_owned(), name.to_owned(), Target::Key(KeyEvent::new(KeyCode::Char(c), KeyModifiers::CONTROL)))
    };
    let letter = |c: char, name: &str| own(&c.to_string(), name, KeyCode::Char(c));
    let of_table = |(action, name): (Action, String)| (app.keymap.key(action), name, Target::Action(action));
    let mode = |word: &str, style: Style| Some(Span::styled(format!(" {word} "), style).reversed());
    let cancel = own("Esc", "cancel", KeyCode::Esc);
    match app.overlays.last() {
        Some(Overlay::Pager(pager)) => match pager.asking {
            Some(forward) => {
                (Some(format!("{}{}▏", if forward { '/' } else { '?' }, one_line(&pager.query)).into()), Vec::new())
            }
            None => {
                let place = mode(&format!("{}/{}", pager.cursor.0 + 1, pager.rows.len()), app.theme.accent.into());
                (
                    place,
                    vec![
                        letter('j', "down"),
                        letter('/', "search"),
                        letter('v', "select"),
                        letter('y', "copy"),
                        letter('q', "close"),
                    ],
                )
            }
        },
        Some(Overlay::Form(form)) => {
            let more = [
                (form.fields.len() > 1).then(|| own("Tab", "next field", KeyCode::Tab)),
                form.recall.as_ref().map(|_| own("↑", "history", KeyCode::Up)),
            ];
            let first = [own("Enter", if form.fields.len() > 1 { "add" } else { "send" }, KeyCode::Enter)];
            (
                None,
                first
                    .into_iter()
                    .chain(more.into_iter().flatten())
                    .chain([control("Ctrl+J", "new line", 'j'), cancel])
                    .collect(),
            )
        }
        Some(Overlay::Menu(_)) => (Some(" Type to search ".dim()), vec![own("Enter", "run", KeyCode::Enter), cancel]),
        Some(Overlay::Confirm { .. }) => (None, vec![letter('y', "yes"), letter('n', "no")]),
        Some(Overlay::Meanwhile(_)) => {
            let decide = app
                .obstacle(Action::NextDecision)
                .is_none()
                .then(|| (app.keymap.key(Action::NextDecision), "decide".into(), Target::Action(Action::NextDecision)));
            (None, decide.into_iter().chain([own("Esc", "close", KeyCode::Esc)]).collect())
        }
        Some(Overlay::Review(review)) => {
            let choices = [Choice::Approve, Choice::Reject].into_iter().filter(|_| review.decision.is_some());
            let choices = choices.map(|choice| of_table((choice.action(), choice.label())));
            (
                None,
                choices
                    .chain([
                        letter('c', if review.subject.ticket().is_some() { "comment" } else { "ask for a fix" }),
                        own("Tab", "next file", KeyCode::Tab),
                        letter('n', "next hunk"),
                        letter('j', "down"),
                        letter('q', "close"),
                    ])
                    .collect(),
            )
        }
        None if app.typing_link().is_some_and(|link| link.ended) => {
            (mode("ended", app.theme.attention.into()), vec![control("Ctrl+Q", "goes back", 'q')])
        }
        None if app.typing.is_some() => {
            let word = app.solo.as_ref().map_or("typing".into(), |pane| format!("typing in {}", one_line(&pane.name)));
            (mode(&word, app.theme.typing.into()), vec![control("Ctrl+Q", "stops typing", 'q')])
        }
        Some(Overlay::Decision(..)) | None => (None, app.hints().into_iter().map(of_table).collect()),
    }
}

pub fn hints(canvas: &mut Canvas) {
    let (app, mut bar) = (canvas.app, canvas.app.layout.hints);
    let (lead, mut buttons) = buttons(app);
    let (lead, width) = (lead.unwrap_or_default(), |(key, name, _): &Button| key.width() + name.width() + 3);
    while buttons.len() > 3 && lead.width() + buttons.iter().map(width).sum::<usize>() > bar.width.into() {
        buttons.remove(buttons.len() - 3);
    }
    let buttons = buttons.into_iter().map(|(key, name, target)| {
        (
            Line::from(vec![
                Span::styled(format!(" {key}"), app.theme.accent).bold(),
                format!(" {} ", one_line(&name)).into(),
            ]),
            Some(target),
        )
    });
    for (line, target) in [(Line::from(lead), None)].into_iter().chain(buttons) {
        let place = Rect { width: line.width().min(bar.width.into()) as u16, ..bar };
        (bar.x, bar.width) = (place.right(), bar.width - place.width);
        canvas.targets.extend(target.map(|target| (place, target)));
        canvas.put(line, place);
    }
    notice(canvas);
}

/// A passing message, or else a lasting problem, just above the hints.
fn notice(canvas: &mut Canvas) {
    let app = canvas.app;
    let lost =
        app.trouble.as_ref().filter(|_| app.status.is_some()).map(|why| format!("{why}. This reconnects by itself"));
    let problem = lost
        .or(app.settings_problem.clone())
        .or(app.status.as_ref().and_then(|status| status.problems.first().cloned()));
    let (text, style) = match (&app.toast, problem) {
        _ if app.seat.resumed => ("Reconnected. Press Enter to go on".into(), app.theme.attention.into()),
        (Some((text, _)), _) => (text.clone(), Style::new()),
        (None, Some(problem)) if app.typing.is_none() && app.overlays.is_empty() => {
            (problem, app.theme.attention.into())
        }
        _ => return,
    };
    let (text, body) = (format!(" {} ", one_line(&text)), app.layout.body);
    let width = body.width.min(text.width().try_into().unwrap_or(u16::MAX));
    let paragraph = ratatui::widgets::Paragraph::new(text).wrap(ratatui::widgets::Wrap { trim: false });
    let height = (paragraph.line_count(width).min(5) as u16).min(body.height);
    let area = Rect { y: body.bottom() - height, height, width, ..body };
    canvas.put(Clear, area);
    canvas.put(paragraph.style(style.reversed()), area);
}
