//! A pane's styled text, cell by cell.

use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Color, Modifier, Style},
};

use crate::terminal::line;

fn color(color: line::Color) -> Color {
    match color {
        line::Color::Default => Color::Reset,
        line::Color::Idx(index) => Color::Indexed(index),
        line::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
    }
}

fn style(style: line::Style) -> Style {
    let all = [
        (style.bold, Modifier::BOLD),
        (style.dim, Modifier::DIM),
        (style.italic, Modifier::ITALIC),
        (style.underline, Modifier::UNDERLINED),
        (style.inverse, Modifier::REVERSED),
    ];
    let modifiers = all.into_iter().filter_map(|(on, modifier)| on.then_some(modifier)).collect();
    Style::new().fg(color(style.foreground)).bg(color(style.background)).add_modifier(modifiers)
}

/// Draws a row from its column `left` on. `marked` says which of its cells are shown inverted.
pub fn row(buffer: &mut Buffer, area: Rect, text: &str, left: u16, marked: impl Fn(usize) -> bool) {
    let mut column = 0;
    for (index, (mut look, symbol, width)) in line::cells(text).enumerate() {
        if column + width > left + area.width {
            break;
        }
        if let Some(cell) = column.checked_sub(left).and_then(|x| buffer.cell_mut((area.x + x, area.y))) {
            look.inverse ^= marked(index);
            cell.set_symbol(if symbol.contains(char::is_control) { " " } else { symbol }).set_style(style(look));
        }
        column += width;
    }
}
