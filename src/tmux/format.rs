//! tmux's formats: `#{variable}`, the one-letter aliases, `#{t:time}` and `#{?condition,then,else}`.

use std::cell::OnceCell;

use color_eyre::{
    Result,
    eyre::{bail, ensure},
};
use jiff::{Timestamp, tz::TimeZone};

use crate::{
    model::text::printable,
    pane::{Description, Info, Pane},
    system::{Home, process},
};

const MAX_NESTING: usize = 32;
const ALIASES: [(char, &str); 6] = [
    ('S', "session_name"),
    ('I', "window_index"),
    ('P', "pane_index"),
    ('D', "pane_id"),
    ('W', "window_name"),
    ('T', "pane_title"),
];

struct Variables<'a> {
    home: &'a Home,
    info: Option<&'a Info>,
    /// The host is asked only if the format needs it.
    described: OnceCell<Option<Description>>,
}

pub fn expand(home: &Home, info: Option<&Info>, template: &str) -> Result<String> {
    Variables { home, info, described: OnceCell::new() }.expand(template, 0)
}

/// Splits at the first `separator` that is outside any `#{…}` and not escaped by `#`.
fn split_outside(text: &str, separator: char) -> Option<(&str, &str)> {
    let (mut depth, mut chars) = (0, text.char_indices());
    while let Some((at, c)) = chars.next() {
        match c {
            '#' => depth += i32::from(chars.next()?.1 == '{'),
            _ if c == separator && depth == 0 => return Some((&text[..at], &text[at + 1..])),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

impl Variables<'_> {
    fn expand(&self, mut template: &str, depth: usize) -> Result<String> {
        ensure!(depth < MAX_NESTING, "the format is nested over {MAX_NESTING} deep");
        let mut text = String::new();
        while let Some((before, after)) = template.split_once('#') {
            text += before;
            let mut rest = after.chars();
            let next = rest.next();
            template = rest.as_str();
            match next {
                Some('{') => {
                    let Some((inside, rest)) = split_outside(template, '}') else { return Ok(text) };
                    text += &self.evaluate(inside, depth)?;
                    template = rest;
                }
                Some('(') => bail!("swarmdeck does not have tmux's #(command) in formats"),
                Some(c @ ('#' | ',' | '}')) => text.push(c),
                _ => match ALIASES.iter().find(|(alias, _)| Some(*alias) == next) {
                    Some((_, name)) => text += &self.get(name),
                    None => text.extend(std::iter::once('#').chain(next)),
                },
            }
        }
        Ok(text + template)
    }

    fn evaluate(&self, inside: &str, depth: usize) -> Result<String> {
        if let Some((condition, branches)) = inside.strip_prefix('?').and_then(|rest| split_outside(rest, ',')) {
            let (then, otherwise) = split_outside(branches, ',').unwrap_or((branches, ""));
            let value = if condition.contains('#') { self.expand(condition, depth + 1)? } else { self.get(condition) };
            return self.expand(if value.is_empty() || value == "0" { otherwise } else { then }, depth + 1);
        }
        match inside.split_once(':') {
            None => Ok(self.get(inside)),
            Some(("t", name)) => {
                let time = self.get(name).parse().ok().and_then(|second| Timestamp::from_second(second).ok());
                Ok(time.map_or_default(|time| {
                    time.to_zoned_datetime(TimeZone::system()).strftime("%a %b %e %H:%M:%S %Y").to_string()
                }))
            }
            Some((modifier, _)) => bail!("swarmdeck does not have tmux's format modifier {modifier}:"),
        }
    }

    /// As in tmux, a variable that does not exist is empty.
    fn get(&self, name: &str) -> String {
        let value = self
            .info
            .and_then(|info| listed(info, name).or_else(|| self.asked(&Pane::new(self.home, &info.label.key), name)));
        printable(&value.or((name == "version").then(|| super::VERSION.into())).unwrap_or_default())
    }

    fn asked(&self, pane: &Pane, name: &str) -> Option<String> {
        let described = self.described.get_or_init(|| pane.describe().ok()).as_ref()?;
        let history = || pane.capture(usize::MAX).map_or_default(|capture| capture.history);
        Some(match name {
            "pane_width" | "window_width" => described.size.cols.to_string(),
            "pane_height" | "window_height" => described.size.rows.to_string(),
            "cursor_x" => described.look.cursor_col.to_string(),
            "cursor_y" => described.look.cursor_row.to_string(),
            "cursor_flag" => u8::from(!described.look.cursor_hidden).to_string(),
            "alternate_on" => u8::from(described.look.alternate).to_string(),
            "pane_title" => described.title.clone(),
            "pane_tty" => described.tty.display().to_string(),
            "session_attached" => described.viewers.to_string(),
            "session_activity" | "window_activity" => described.last_output.as_second().to_string(),
            "pane_current_command" | "window_name" => process::name(described.foreground_pid)?,
            "pane_current_path" => process::working_folder(described.foreground_pid)?.display().to_string(),
            "history_limit" => described.history_limit.to_string(),
            "history_size" => history().len().to_string(),
            "history_bytes" => history().iter().map(|row| row.text.len()).sum::<usize>().to_string(),
            _ => return None,
        })
    }
}

fn listed(info: &Info, name: &str) -> Option<String> {
    Some(match name {
        "session_name" => info.label.name.clone(),
        "session_id" => format!("${}", info.host_pid),
        "window_id" => format!("@{}", info.host_pid),
        "pane_id" => format!("%{}", info.host_pid),
        "session_created" => info.created.as_second().to_string(),
        "session_path" | "pane_start_path" => info.folder.display().to_string(),
        "pane_pid" => info.pid.to_string(),
        "pid" => info.host_pid.to_string(),
        "session_windows" | "window_panes" | "window_active" | "pane_active" => "1".into(),
        "window_index" | "pane_index" | "pane_dead" | "pane_in_mode" => "0".into(),
        _ => return None,
    })
}
