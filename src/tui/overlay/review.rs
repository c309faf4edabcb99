//! A diff to read, comment on and approve.

use super::{DiffFile, LineKind};
use crate::{
    model::{Decision, Subject},
    tui::{App, actions::Action},
};

pub struct Review {
    pub subject: Subject,
    /// As it stood when the diff was made, so that an approval is for what was read.
    pub decision: Option<Decision>,
    pub files: Vec<DiffFile>,
    pub file: usize,
    pub cursor: usize,
    pub top: usize,
    pub left: u16,
    /// The file and the line of each comment that was sent.
    pub comments: Vec<(usize, usize, String)>,
    /// The files that have been given their colours, or are being.
    pub coloured: Vec<usize>,
    height: usize,
}

impl Review {
    /// There is at least one file.
    pub fn new(subject: Subject, decision: Option<Decision>, files: Vec<DiffFile>) -> Self {
        let (comments, coloured) = Default::default();
        let mut review =
            Self { subject, decision, files, file: 0, cursor: 0, top: 0, left: 0, comments, coloured, height: 1 };
        review.open_file(0);
        review
    }

    /// The cursor starts on its first change.
    pub fn open_file(&mut self, file: usize) {
        let changed =
            self.files[file].lines.iter().position(|line| matches!(line.kind, LineKind::Added | LineKind::Removed));
        (self.file, self.cursor, self.top, self.left) = (file, changed.unwrap_or(0), 0, 0);
    }

    pub fn fit(&mut self, height: usize) {
        self.height = height.max(1);
        let margin = (self.height / 4).min(4);
        let last = self.files[self.file].lines.len().saturating_sub(self.height);
        self.top = self
            .top
            .min(self.cursor.saturating_sub(margin))
            .max((self.cursor + margin + 1).saturating_sub(self.height))
            .min(last);
    }

    pub fn step(&mut self, by: isize) {
        self.cursor = self.cursor.saturating_add_signed(by).min(self.files[self.file].lines.len().saturating_sub(1));
    }

    /// Returns false for a key that is the table's.
    pub fn key(&mut self, name: &str, app: &mut App) -> bool {
        let (count, page) = (self.files.len(), self.height as isize);
        let hunks = || {
            self.files[self.file]
                .lines
                .iter()
                .enumerate()
                .filter(|(_, line)| line.kind == LineKind::Hunk)
                .map(|(at, _)| at)
        };
        match name {
            "j" | "Down" => self.step(1),
            "k" | "Up" => self.step(-1),
            "h" | "Left" => self.left = self.left.saturating_sub(20),
            "l" | "Right" => self.left = self.left.saturating_add(20),
            "Ctrl+d" | "PageDown" | "Space" => self.step(page),
            "Ctrl+u" | "PageUp" => self.step(-page),
            "g" | "Home" => self.cursor = 0,
            "G" | "End" => self.step(isize::MAX),
            "n" => match hunks().find(|at| *at > self.cursor) {
                Some(next) => self.cursor = next,
                None => self.open_file((self.file + 1) % count),
            },
            "N" => self.cursor = hunks().rfind(|at| *at < self.cursor).unwrap_or(self.cursor),
            "Tab" | "]" => self.open_file((self.file + 1) % count),
            "BackTab" | "[" => self.open_file((self.file + count - 1) % count),
            "c" | "Enter" => app.comment(self),
            _ => {
                let passes = |action| {
                    app.keymap.binding(action).is_some_and(|binding| binding.keys.iter().any(|key| key == name))
                };
                return !Self::ACTIONS.into_iter().any(passes);
            }
        }
        true
    }

    /// Those of the table that work here.
    const ACTIONS: [Action; 3] =
        [Action::Choose(crate::model::Choice::Approve), Action::Choose(crate::model::Choice::Reject), Action::OpenPull];
}
