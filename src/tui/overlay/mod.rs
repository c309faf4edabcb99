//! What lies over the main view. They are a stack, and the top one takes a key or passes it on to the table of actions.

mod form;
mod menu;
mod pager;
mod patch;
mod review;

use crossterm::event::{KeyCode, KeyEvent};
pub use form::Form;
pub use menu::{Entry as MenuEntry, Menu};
pub use pager::Pager;
pub use patch::{DiffFile, LineKind, Token, colour, parse};
pub use review::Review;

use super::{App, keymap::key_name, layout::Layout};
use crate::model::{Decision, Digest};

type Deed = Box<dyn FnOnce(&mut App)>;

pub enum Overlay {
    Form(Box<Form>),
    Confirm {
        question: String,
        deed: Deed,
    },
    Menu(Menu),
    /// A copy, so that an approval names the head that was on the screen. With how far it is scrolled.
    Decision(Box<Decision>, u16),
    Pager(Box<Pager>),
    Review(Box<Review>),
    /// What happened while the user was away.
    Meanwhile(Box<Digest>),
}

/// Something in an overlay that can be clicked.
#[derive(Clone, Copy)]
pub enum Row {
    Entry(usize),
    File(usize),
}

impl Overlay {
    pub fn confirm(question: String, deed: impl FnOnce(&mut App) + 'static) -> Self {
        Self::Confirm { question, deed: Box::new(deed) }
    }

    pub fn fit(&mut self, layout: &Layout) {
        match self {
            Self::Pager(pager) => pager.fit(layout.pager_area(pager.tile.as_ref())),
            Self::Review(review) => review.fit(layout.review_areas()[1].height.saturating_sub(2).into()),
            _ => {}
        }
    }

    pub fn paste(&mut self, text: &str) {
        if let Self::Form(form) = self {
            form.paste(text);
        }
    }

    pub fn wheel(&mut self, by: isize) {
        match self {
            Self::Menu(menu) => menu.step(by),
            Self::Review(review) => review.step(3 * by),
            Self::Decision(_, scroll) => *scroll = scroll.saturating_add_signed(3 * by as i16),
            _ => {}
        }
    }

    pub fn click(mut self, app: &mut App, row: Row) {
        match (&mut self, row) {
            (Self::Form(form), Row::Entry(at)) => form.focus = at,
            (Self::Review(review), Row::Entry(at)) => review.cursor = at,
            (Self::Review(review), Row::File(at)) => review.open_file(at),
            _ => {}
        }
        match (self, row) {
            (Self::Menu(menu), Row::Entry(at)) => menu.choose(at, app),
            (overlay, _) => app.overlays.push(overlay),
        }
    }

    /// Puts itself back unless the key ends it. Returns false for a key that is the table's.
    pub fn key(mut self, app: &mut App, key: KeyEvent) -> bool {
        let name = key_name(key);
        let (leaves, enter) =
            (matches!(name.as_str(), "Esc" | "Ctrl+c"), key.code == KeyCode::Enter && key.modifiers.is_empty());
        let (depth, mut taken) = (app.overlays.len(), true);
        match self {
            Self::Pager(ref mut pager) => {
                if !pager.key(&name, key, app) {
                    return true;
                }
            }
            Self::Meanwhile(_) => return leaves || enter,
            Self::Review(_) | Self::Decision(..) if name == "q" => return true,
            _ if leaves => return true,
            Self::Form(form) if enter => {
                form.submit(app);
                return true;
            }
            Self::Form(ref mut form) => form.key(&name, key, &app.prefs.history),
            Self::Confirm { deed, .. } => {
                (enter || name == "y").then(|| deed(app));
                return true;
            }
            Self::Menu(menu) if enter => {
                let at = menu.cursor;
                menu.choose(at, app);
                return true;
            }
            Self::Menu(ref mut menu) => menu.key(key),
            Self::Review(ref mut review) => taken = review.key(&name, app),
            Self::Decision(_, ref mut scroll) => match name.as_str() {
                "j" | "Down" => *scroll = scroll.saturating_add(1),
                "k" | "Up" => *scroll = scroll.saturating_sub(1),
                _ => taken = false,
            },
        }
        app.overlays.insert(depth, self);
        taken
    }
}
