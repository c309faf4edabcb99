//! `capture-pane`.

use color_eyre::Result;

use super::{Call, Tmux, buffers, print};
use crate::terminal::line::{self, Style};

pub fn capture_pane(tmux: &mut Tmux, call: &Call) -> Result<()> {
    // Row 0 is the screen's first, and the history's rows count down from -1.
    let row = |flag, dash: i64, default: i64| {
        call.value(flag).map_or(default, |row| if row == "-" { dash } else { row.parse().unwrap_or(default) })
    };
    let (start, end) = (row('S', i32::MIN.into(), 0), row('E', i32::MAX.into(), i32::MAX.into()));
    let pane = tmux.pane(call)?;
    let capture = pane.capture(start.min(end).min(0).unsigned_abs() as usize)?;
    let cols = if call.has('e') { pane.describe()?.size.cols } else { 0 };
    let above = capture.history.len() as i64;
    let rows = [capture.history, capture.screen].concat();
    let index = |row: i64| row.saturating_add(above).clamp(0, rows.len() as i64 - 1) as usize;
    let (mut text, mut style) = (String::new(), Style::default());
    for row in &rows[index(start.min(end))..=index(start.max(end))] {
        for (next, span) in line::spans(&row.text) {
            if call.has('e') {
                change_style(&mut text, &mut style, next);
            }
            text += span;
        }
        if !call.has('J') {
            if call.has('e') && !row.text.is_empty() && line::width(&row.text) < cols.into() {
                change_style(&mut text, &mut style, Style::default());
            }
            text.truncate(text.trim_end_matches(' ').len());
        }
        if !(call.has('J') && row.wraps) {
            text.push('\n');
        }
    }
    if call.has('p') {
        print(&if text.ends_with('\n') { text } else { text + "\n" })
    } else {
        buffers::store(tmux, call.value('b'), &text)
    }
}

/// As tmux writes it: the attributes in one sequence, then each colour in its own, and only what differs.
fn change_style(text: &mut String, current: &mut Style, next: Style) {
    let mut from = std::mem::replace(current, next);
    let resets = from.attributes().any(|code| next.attributes().all(|kept| kept != code));
    if resets {
        from = Style::default();
    }
    let added = next.attributes().filter(|code| from.attributes().all(|had| had != *code));
    let codes: Vec<_> = resets.then_some(0).into_iter().chain(added).map(|code| code.to_string()).collect();
    if !codes.is_empty() {
        *text += &format!("\x1b[{}m", codes.join(";"));
    }
    for (base, old, new) in [(30, from.foreground, next.foreground), (40, from.background, next.background)] {
        if old != new {
            text.push_str("\x1b[");
            line::write_color(text, base, new);
            text.push('m');
        }
    }
}
