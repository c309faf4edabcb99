//! A list that narrows as the user types.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::{App, actions::Action};

pub struct Entry {
    pub action: Action,
    pub keys: String,
    pub name: String,
    pub help: String,
    pub works: bool,
}

pub struct Menu {
    pub title: &'static str,
    pub query: String,
    pub entries: Vec<Entry>,
    /// Among the entries that match.
    pub cursor: usize,
}

impl Menu {
    /// A name that starts with the query goes first, then one that holds it, then an entry that has all its words.
    pub fn matching(&self) -> Vec<&Entry> {
        let query = self.query.to_lowercase();
        let rank = |entry: &Entry| {
            let all = format!("{} {} {}", entry.name, entry.keys, entry.help).to_lowercase();
            let has_all = query.split_whitespace().all(|word| all.contains(word));
            [entry.name.starts_with(&query), entry.name.contains(&query), has_all].iter().position(|fits| *fits)
        };
        let mut found: Vec<_> = self.entries.iter().filter(|entry| rank(entry).is_some()).collect();
        found.sort_by_cached_key(|entry| rank(entry));
        found
    }

    pub fn choose(self, at: usize, app: &mut App) {
        self.matching().get(at).into_iter().for_each(|entry| app.perform(entry.action));
    }

    pub fn step(&mut self, by: isize) {
        self.cursor = self.cursor.saturating_add_signed(by).min(self.matching().len().saturating_sub(1));
    }

    pub fn key(&mut self, key: KeyEvent) {
        match key.code {
            KeyCode::Up => self.step(-1),
            KeyCode::Down | KeyCode::Tab => self.step(1),
            KeyCode::PageUp => self.step(-10),
            KeyCode::PageDown => self.step(10),
            KeyCode::Backspace => (_, self.cursor) = (self.query.pop(), 0),
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                ((), self.cursor) = (self.query.push(c), 0)
            }
            _ => {}
        }
    }
}
