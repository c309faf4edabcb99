//! The panes, and what stands in their place when there are none.

use ratatui::{
    Frame,
    layout::Rect,
    style::{Style, Stylize},
    text::{Line, Span, Text},
    widgets::{BorderType, Padding, Paragraph, Wrap},
};

use super::{cells, elapsed, one_line, overlays, panel};
use crate::{
    model::{Signal, Spend, text::printable},
    terminal::Size,
    tui::{
        app::{App, Item},
        layout::Tile,
    },
};

pub fn draw(frame: &mut Frame, app: &App) {
    if app.layout.tiles.is_empty() {
        let text = Paragraph::new(next_step(app)).wrap(Wrap { trim: false });
        frame.render_widget(text.block(panel("Agents").padding(Padding::new(2, 2, 1, 0))), app.layout.main);
    }
    for tile in &app.layout.tiles {
        if app.solo.is_none() {
            border(frame, app, tile);
        }
        screen(frame, app, tile);
    }
}

fn next_step(app: &App) -> Text<'static> {
    let Some(status) = &app.status else {
        let why = app.trouble.as_deref().map_or("Connecting…".into(), printable);
        return Text::from(format!("{why}\n\nt opens a shell here, and p switches to a project."));
    };
    if let Some(decision) = status.inbox.first().filter(|_| app.filter.is_empty()) {
        let mut text =
            Text::from(Line::styled(format!("◆ {} {}", decision.id, decision.title), app.theme.attention).bold());
        text.extend([Line::default()].into_iter().chain(overlays::evidence(decision, 12)));
        text.extend([Line::default(), Line::from("Press Space to decide.")]);
        return text;
    }
    Text::from(match status.signal {
        _ if status.tickets.is_empty() => "There are no tickets yet. Press n to add one.",
        _ if !app.filter.is_empty() => "Nothing matches the filter. Esc clears it.",
        Signal::AllDone => "✓ All done. Press n to add a ticket.",
        Signal::Paused => "Nothing runs until you start the project. Press s to start, or 2 to read the tickets.",
        _ => "No agent is running at this moment. Press 2 to see why each ticket waits.",
    })
}

fn border(frame: &mut Frame, app: &App, tile: &Tile) {
    let selected = app.selected.as_ref() == Some(&tile.item);
    let ticket = app.ticket(&tile.item);
    let state = ticket.map_or(Span::raw(""), |ticket| {
        let time = ticket.started.map(|started| format!(" {}", elapsed(started, None))).unwrap_or_default();
        Span::styled(format!(" {} {}{time} ", ticket.stage.glyph(), ticket.stage), app.theme.of(ticket.stage)).not_dim()
    });
    let name = match &tile.item {
        Item::Ticket(id) => format!("{id} {}", ticket.map_or("", |ticket| &ticket.title)),
        Item::Pane(label) => label.name.clone(),
    };
    let room = usize::from(tile.frame.width).saturating_sub(state.width() + 5);
    let mut block =
        panel(name.chars().take(room).collect::<String>().trim_end()).title(Line::from(state).right_aligned());
    let notes = ticket.map(|ticket| {
        [
            ticket.agent.clone(),
            ticket.memory.map(|bytes| bytesize::ByteSize(bytes).to_string()),
            Some(Spend::of(&ticket.usage)).filter(|spend| spend.tokens > 0).map(|spend| spend.to_string()),
            (ticket.attempts > 1).then(|| format!("attempt {}", ticket.attempts)),
        ]
    });
    let notes: Vec<_> = notes.into_iter().flatten().flatten().collect();
    if !notes.is_empty() {
        block = block.title_bottom(format!(" {} ", one_line(&notes.join(" · "))));
    }
    if selected && app.typing.is_some() {
        block = block
            .border_type(BorderType::Double)
            .border_style(app.theme.typing)
            .title_bottom(Line::from(" typing ").bold().right_aligned());
    } else if selected {
        block = block.border_type(BorderType::Thick).border_style(app.theme.accent);
    }
    frame.render_widget(block, tile.frame);
}

fn screen(frame: &mut Frame, app: &App, tile: &Tile) {
    let (inside, key) = (tile.inside, app.pane_of(&tile.item));
    let Some(link) = key.as_ref().and_then(|key| app.links.get(key)) else {
        let about = app.ticket(&tile.item).map(|ticket| printable(&format!("{}\n\n{}", ticket.title, ticket.detail())));
        let text = Paragraph::new(about.unwrap_or_default()).style(Style::new().dim()).wrap(Wrap { trim: false });
        return frame.render_widget(text, inside);
    };
    let (top, left) = link.origin(Size { cols: inside.width, rows: inside.height });
    for (area, text) in inside.rows().zip(link.rows.iter().skip(top.into())) {
        cells::row(frame.buffer_mut(), area, text, left, |_| false);
    }
    if app.typing == key && app.overlay.is_none() && !link.look.cursor_hidden {
        let (x, y) = (
            link.look.cursor_col.min(link.size.cols - 1).saturating_sub(left),
            link.look.cursor_row.saturating_sub(top),
        );
        frame.set_cursor_position(Rect::new(inside.x + x, inside.y + y, 1, 1).clamp(inside).as_position());
    }
}
