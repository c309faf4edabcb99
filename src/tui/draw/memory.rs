//! The memory gauge: each agent's share, what is reserved, the floor, the recent past, and how many more fit.

use ratatui::{
    style::{Style, Stylize},
    text::{Line, Span},
};

use super::{Canvas, clip, panel, size};
use crate::model::{Memory, text::counted};

pub fn draw(canvas: &mut Canvas) {
    let (app, area) = (canvas.app, canvas.app.layout.memory);
    let Some((status, Memory { available, total })) =
        app.status.as_ref().zip(app.memory.back().copied()).filter(|(_, it)| !area.is_empty() && it.total > 0)
    else {
        return;
    };
    let (floor, used) = (status.room.floor, total.saturating_sub(available));
    let inside = canvas
        .boxed(panel("Memory").title(Line::from(format!(" {} of {} ", size(used), size(total))).right_aligned()), area);
    let cells = usize::from(inside.width).saturating_sub(2).max(1);
    let mut agents: Vec<_> = status.tickets.iter().filter_map(|ticket| Some((ticket.memory?, &ticket.id))).collect();
    agents.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
    let (ours, inks) =
        (agents.iter().map(|(bytes, _)| bytes).sum::<u64>(), [app.theme.accent, app.theme.busy, app.theme.typing]);
    // Neighbours differ in their glyph too, so the shares can be told apart with no colour.
    let shares =
        agents.iter().enumerate().map(|(at, (bytes, _))| (*bytes, Span::styled(["█", "▓"][at % 2], inks[at % 3])));
    let parts = [(used.saturating_sub(ours), "█".dim())]
        .into_iter()
        .chain(shares)
        .chain([(status.reserved, Span::styled("▒", app.theme.attention))]);
    let (cell_of, mut reached, mut bar) =
        (|bytes: u64| (bytes as f64 / total as f64 * cells as f64).ceil() as usize, 0, Vec::new());
    for (bytes, glyph) in parts {
        reached += bytes;
        bar.resize(cell_of(reached).max(bar.len()), glyph);
    }
    bar.resize(cells, "░".dim());
    bar[cell_of(total.saturating_sub(floor)).clamp(1, cells) - 1] = Span::styled("│", app.theme.bad);
    let verdict = match status.room_for {
        _ if available < floor => Span::styled("below the floor: no starts", app.theme.bad),
        0 => Span::styled("no room for another agent", app.theme.attention),
        100.. => "room for 100+ more agents".into(),
        count => format!("room for {}", counted(count as usize, "more agent")).into(),
    };
    let level = |sample: &Memory| {
        ["▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"]
            [(sample.total.saturating_sub(sample.available) * 8 / sample.total.max(1)).min(7) as usize]
    };
    let limits = format!("▒ {} held │ {} floor ", size(status.reserved), size(floor));
    let room = cells.saturating_sub(limits.chars().count());
    let history: String = app.memory.iter().skip(app.memory.len().saturating_sub(room)).map(level).collect();
    let named = agents
        .iter()
        .enumerate()
        .map(|(at, (bytes, id))| Span::styled(format!("{id} {} ", size(*bytes)), inks[at % 3]));
    let rows =
        [bar, vec![verdict], vec![limits.dim(), Span::styled(history, Style::from(app.theme.busy))], named.collect()];
    for (place, spans) in inside.rows().zip(rows) {
        canvas.put(clip([Span::raw(" ")].into_iter().chain(spans).collect(), place.width.into()), place);
    }
}
