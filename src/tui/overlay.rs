//! What lies over the main view and takes the keys first.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui_textarea::{TextArea, WrapMode};

use super::{App, actions::key_name, pager::Pager};
use crate::model::{Decision, text::printable};

type Deed = Box<dyn FnOnce(&mut App)>;
type Submit = Box<dyn FnOnce(&mut App, String)>;

pub enum Overlay {
    Prompt(Box<Prompt>),
    Confirm {
        question: String,
        deed: Deed,
    },
    Menu(Menu),
    /// A copy, so that an approval names the head that was on the screen.
    Decision(Box<Decision>),
    Pager(Box<Pager>),
}

pub struct Prompt {
    pub title: String,
    pub text: TextArea<'static>,
    submit: Submit,
}

pub struct Menu {
    pub title: &'static str,
    pub query: String,
    pub entries: Vec<(String, Deed)>,
    /// Among the entries that match.
    pub cursor: usize,
}

impl Overlay {
    pub fn prompt(title: String, initial: &str, submit: impl FnOnce(&mut App, String) + 'static) -> Self {
        let mut text = TextArea::default();
        text.set_cursor_line_style(Default::default());
        text.set_wrap_mode(WrapMode::WordOrGlyph);
        text.insert_str(initial);
        Self::Prompt(Box::new(Prompt { title, text, submit: Box::new(submit) }))
    }

    pub fn confirm(question: String, deed: impl FnOnce(&mut App) + 'static) -> Self {
        Self::Confirm { question, deed: Box::new(deed) }
    }

    pub fn menu(title: &'static str, entries: Vec<(String, Deed)>) -> Self {
        Self::Menu(Menu { title, query: String::new(), entries, cursor: 0 })
    }

    pub fn paste(&mut self, text: &str) {
        if let Self::Prompt(prompt) = self {
            prompt.text.insert_str(printable(&text.replace("\r\n", "\n").replace('\r', "\n")));
        }
    }

    /// Puts itself back unless the key ends it.
    pub fn key(mut self, app: &mut App, key: KeyEvent) {
        let name = key_name(key);
        let leaves = matches!(name.as_str(), "Esc" | "Ctrl+c");
        let enter = key.code == KeyCode::Enter && key.modifiers.is_empty();
        match self {
            Self::Pager(ref mut pager) => {
                if !pager.key(&name, key, app) {
                    return;
                }
            }
            _ if leaves => return,
            Self::Prompt(prompt) if enter => return (prompt.submit)(app, prompt.text.lines().join("\n")),
            Self::Prompt(ref mut prompt) if name == "Ctrl+j" => prompt.text.insert_newline(),
            Self::Prompt(ref mut prompt) => drop(prompt.text.input(key)),
            Self::Confirm { deed, .. } if enter || name == "y" => return deed(app),
            Self::Confirm { .. } => return,
            Self::Menu(mut menu) if enter => {
                return menu
                    .matching()
                    .get(menu.cursor)
                    .into_iter()
                    .for_each(|index| menu.entries.swap_remove(*index).1(app));
            }
            Self::Menu(ref mut menu) => menu.key(key),
            Self::Decision(_) => {}
        }
        app.overlay = Some(self);
    }
}

impl Menu {
    /// Entries that start with the query come before those that only hold it.
    pub fn matching(&self) -> Vec<usize> {
        let query = self.query.to_lowercase();
        let found = self
            .entries
            .iter()
            .enumerate()
            .filter_map(|(index, (label, _))| Some((label.to_lowercase().find(&query)? > 0, index)));
        let mut found: Vec<_> = found.collect();
        found.sort();
        found.into_iter().map(|(_, index)| index).collect()
    }

    fn key(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Up => self.cursor = self.cursor.saturating_sub(1),
            KeyCode::Down | KeyCode::Tab => self.cursor += 1,
            KeyCode::Backspace => drop(self.query.pop()),
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                self.query.push(c);
                self.cursor = 0;
            }
            _ => {}
        }
        self.cursor = self.cursor.min(self.matching().len().saturating_sub(1));
    }
}
