//! Sends each key, paste and click to the overlay, the pane or the table of actions.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{
    actions::{self, key_name},
    app::{App, Item},
    draw,
    overlay::Overlay,
};
use crate::terminal::{Input, Size};

/// A terminal without the kitty protocol reports Ctrl+\ as Ctrl+4.
const STOP_TYPING: [&str; 3] = ["Ctrl+q", "Ctrl+\\", "Ctrl+4"];

impl App {
    pub fn input(&mut self, event: Event) {
        match (event, &mut self.overlay) {
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => self.key(key),
            (Event::Paste(text), Some(overlay)) => overlay.paste(&text),
            (Event::Paste(text), None) if self.typing.is_some() => self.type_in(Input::Paste(text)),
            (Event::Paste(_), None) => {
                self.say("a paste does nothing here. Press Enter to type into the pane, or m to redirect")
            }
            (Event::Mouse(mouse), _) => self.mouse(mouse),
            (Event::FocusGained, _) => self.type_in(Input::Focus(true)),
            (Event::FocusLost, _) => self.type_in(Input::Focus(false)),
            _ => {}
        }
    }

    pub fn type_in(&self, input: Input) {
        self.typing_link().into_iter().for_each(|link| link.type_in(input.clone()));
    }

    pub fn stop_typing(&mut self) {
        self.type_in(Input::Focus(false));
        self.typing = None;
    }

    fn key(&mut self, key: KeyEvent) {
        self.toast = None;
        if let Some(overlay) = self.overlay.take_if(|overlay| !matches!(overlay, Overlay::Decision(_))) {
            overlay.key(self, key);
        } else if self.typing.is_none() {
            actions::for_key(key).into_iter().for_each(|action| self.perform(action));
        } else if STOP_TYPING.contains(&key_name(key).as_str()) {
            self.stop_typing();
        } else if let Ok(key) = terminput_crossterm::to_terminput_key(key) {
            self.type_in(Input::Key(key));
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let pressed = mouse.kind == MouseEventKind::Down(MouseButton::Left);
        match self.overlay.take() {
            Some(Overlay::Pager(mut pager)) => self.overlay = pager.mouse(mouse, self).then_some(Overlay::Pager(pager)),
            overlay if pressed && self.layout.hints.contains(position) => {
                self.overlay = overlay;
                let button = draw::buttons(self).into_iter().find(|button| button.area.contains(position));
                button.into_iter().for_each(|button| self.perform(button.action));
            }
            Some(overlay) => self.overlay = Some(overlay),
            None if self.layout.tile_at(position).is_some() => self.mouse_on_tile(mouse, position),
            None if pressed && self.typing.is_none() => {
                let node = draw::graph_nodes(self).find(|(_, area)| area.contains(position));
                self.selected = node.map(|(id, _)| Item::Ticket(id.clone())).or(self.selected.take());
            }
            None => {}
        }
    }

    fn mouse_on_tile(&mut self, mouse: MouseEvent, position: Position) {
        let Some((item, inside)) = self.layout.tile_at(position).map(|tile| (tile.item.clone(), tile.inside)) else {
            return;
        };
        let is_wheel = matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown);
        if matches!(mouse.kind, MouseEventKind::Down(_)) && self.selected.as_ref() != Some(&item) {
            self.stop_typing();
            self.selected = Some(item.clone());
        }
        let Some((key, link)) =
            self.pane_of(&item).and_then(|key| self.links.get_key_value(&key)).filter(|_| inside.contains(position))
        else {
            return;
        };
        let for_program = if is_wheel {
            link.look.wants_mouse || link.look.alternate
        } else {
            link.look.wants_mouse && self.typing.as_ref() == Some(key)
        };
        if for_program {
            let (top, left) = link.origin(Size { cols: inside.width, rows: inside.height });
            let inner = MouseEvent { column: position.x - inside.x + left, row: position.y - inside.y + top, ..mouse };
            return link.type_in(Input::Mouse(terminput_crossterm::to_terminput_mouse(inner)));
        }
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.pressed_at = Some(position),
            MouseEventKind::Drag(MouseButton::Left) | MouseEventKind::ScrollUp => {
                let Some(mut pager) = self.history_of(&item) else { return };
                self.pressed_at.take().filter(|_| !is_wheel).into_iter().for_each(|start| pager.press(start));
                pager.fleeting = true;
                self.overlay = pager.mouse(mouse, self).then_some(Overlay::Pager(pager));
            }
            _ => {}
        }
    }
}
