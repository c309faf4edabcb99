//! One or more fields of text. The last takes several lines.

use crossterm::event::KeyEvent;
use ratatui::style::Style;
use ratatui_textarea::{TextArea, WrapMode};

use super::Overlay;
use crate::{model::text::printable, tui::App};

type Submit = Box<dyn FnOnce(&mut App, Vec<String>)>;

pub struct Form {
    pub title: String,
    pub fields: Vec<(&'static str, TextArea<'static>)>,
    pub focus: usize,
    /// For a message: how far back in the history it is, and what was typed before going there.
    pub recall: Option<(usize, String)>,
    submit: Submit,
}

fn field(hint: &str, text: &str) -> TextArea<'static> {
    let mut area = TextArea::default();
    area.set_cursor_line_style(Style::new());
    area.set_wrap_mode(WrapMode::WordOrGlyph);
    area.set_placeholder_text(hint);
    area.set_placeholder_style(Style::new().dim());
    area.insert_str(text);
    area
}

impl Form {
    /// Each field is a label, a hint and its text.
    pub fn of(
        title: String,
        fields: &[(&'static str, &str, &str)],
        submit: impl FnOnce(&mut App, Vec<String>) + 'static,
    ) -> Self {
        let fields: Vec<_> = fields.iter().map(|(label, hint, text)| (*label, field(hint, text))).collect();
        Self { title, focus: fields.len() - 1, fields, recall: None, submit: Box::new(submit) }
    }

    pub fn prompt(title: impl Into<String>, text: &str, submit: impl FnOnce(&mut App, String) + 'static) -> Self {
        Self::of(title.into(), &[("", "", text)], |app, texts| submit(app, texts.concat()))
    }

    pub fn with_history(self) -> Self {
        Self { recall: Some(Default::default()), ..self }
    }

    pub fn open(self, app: &mut App) {
        app.overlays.push(Overlay::Form(Box::new(self)));
    }

    pub fn paste(&mut self, text: &str) {
        let (text, last) =
            (printable(&text.replace("\r\n", "\n").replace('\r', "\n")), self.focus + 1 == self.fields.len());
        self.fields[self.focus].1.insert_str(if last { text } else { text.replace('\n', " ") });
    }

    pub fn submit(self, app: &mut App) {
        (self.submit)(app, self.fields.iter().map(|(_, area)| area.lines().join("\n")).collect());
    }

    pub fn key(&mut self, name: &str, key: KeyEvent, history: &[String]) {
        let (count, area) = (self.fields.len(), &mut self.fields[self.focus].1);
        let before = area.cursor();
        match name {
            "Tab" => self.focus = (self.focus + 1) % count,
            "BackTab" => self.focus = (self.focus + count - 1) % count,
            "Ctrl+j" | "Enter" | "Alt+Enter" => drop((self.focus + 1 == count).then(|| area.insert_newline())),
            "Ctrl+u" => drop(area.delete_line_by_head()),
            _ => drop(area.input(key)),
        }
        // An arrow that has nowhere to go in the text goes to the next field, or through the history.
        match (name, &mut self.recall) {
            _ if !["Up", "Down"].contains(&name) || self.fields[self.focus].1.cursor() != before => {}
            ("Up", None) => self.focus = self.focus.saturating_sub(1),
            (_, None) => self.focus = (self.focus + 1).min(count - 1),
            (_, Some((back, typed))) => {
                if *back == 0 {
                    *typed = self.fields[0].1.lines().join("\n");
                }
                *back = if name == "Up" { (*back + 1).min(history.len()) } else { back.saturating_sub(1) };
                self.fields[0].1 = field("", history.get(history.len() - *back).unwrap_or(typed));
            }
        }
    }
}
