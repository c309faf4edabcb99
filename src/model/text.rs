//! Keeps text from agents and users harmless and short.

use std::fmt::Display;

use unicode_width::UnicodeWidthStr;

/// Drops every control character but line feed and tab, so the text cannot drive a terminal.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| !c.is_control() || c == '\n' || c == '\t').collect()
}

/// The first line that says anything, without a Markdown heading's marks, and at most 100 characters of it.
pub fn headline(text: &str) -> &str {
    let line = text.lines().map(|line| line.trim_start_matches('#').trim()).find(|line| !line.is_empty()).unwrap_or("");
    line.char_indices().nth(100).map_or(line, |(end, _)| &line[..end])
}

/// The items of a list that a person typed. A comma inside braces belongs to a glob.
pub fn items(text: &str) -> Vec<String> {
    let mut depth = 0;
    let parts = text.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth <= 0
    });
    parts.map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
}

/// The start of a text: at most `bytes` of it.
pub fn head(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The end of a text: at most `bytes` of it, from the start of a line where there is one.
pub fn tail(text: &str, bytes: usize) -> &str {
    let text = text.trim_end();
    if text.len() <= bytes {
        return text;
    }
    let end = &text[text.ceil_char_boundary(text.len() - bytes)..];
    end.split_once('\n').map_or(end, |(_, whole)| whole)
}

/// Names up to eight items and counts the rest.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(8).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// ` (did you mean `x`?)` when one of `known` is close to `wrong`, or else nothing.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong = wrong.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.8 => format!(" (did you mean `{name}`?)"),
        _ => String::new(),
    }
}

/// Turns serde's list of every known key into a suggestion where one is close, and adds the next step.
pub fn explain_serde(message: &str) -> String {
    let message = message.trim_end().trim_end_matches('.');
    let message = message.replace("expected a sequence", "expected a list in square brackets");
    let unknown = message.strip_prefix("unknown field `").and_then(|rest| rest.split_once('`'));
    let Some((wrong, expected)) = unknown else { return format!("{message}. Correct it and save the file") };
    let known = expected.split(|c: char| !c.is_alphanumeric() && c != '_');
    let known: Vec<_> = known.filter(|word| !["", "expected", "one", "of", "or"].contains(word)).collect();
    match suggestion(wrong, known.iter().copied()) {
        near if near.is_empty() => format!("unknown key `{wrong}`. Use one of: {}", known.join(", ")),
        near => format!("unknown key `{wrong}`{near}"),
    }
}

/// Pads every column but the last to its widest cell.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| cell.replace('\n', " ") + &" ".repeat(width - cell.width() + 2));
        format!("  {}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}
