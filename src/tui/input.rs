//! Sends each key, paste and click to the top overlay, the pane or the table of actions.

use crossterm::event::{Event, KeyEvent, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{
    actions::Action,
    app::{App, View},
    draw::Target,
    keymap::key_name,
    overlay::Overlay,
};
use crate::terminal::{Input, Size};

/// A terminal without the kitty protocol reports Ctrl+\ as Ctrl+4.
const STOP_TYPING: [&str; 3] = ["Ctrl+q", "Ctrl+\\", "Ctrl+4"];

/// What the button went down on.
pub enum Drag {
    Text(Position),
    Graph(Position),
    Divider,
}

impl App {
    /// Whether it only goes to a pane, so that there is nothing new to draw until the pane answers.
    pub fn only_passes_on(&self, event: &Event) -> bool {
        let is_typed = event.as_key_event().is_some_and(|key| !STOP_TYPING.contains(&key_name(key).as_str()));
        is_typed && self.typing.is_some() && self.overlays.is_empty() && self.toast.is_none()
    }

    pub fn input(&mut self, event: Event) {
        match (event, self.overlays.last_mut()) {
            (Event::Key(key), _) if key.kind != KeyEventKind::Release => self.key(key),
            (Event::Paste(text), Some(overlay)) => overlay.paste(&text),
            (Event::Paste(text), None) if self.typing.is_some() => self.type_in(Input::Paste(text)),
            (Event::Paste(_), None) => self.say("a paste does nothing here. Type into a pane, or redirect it, first"),
            (Event::Mouse(mouse), _) => self.mouse(mouse),
            (Event::FocusGained, _) => {
                self.type_in(Input::Focus(true));
                self.welcome_back();
            }
            (Event::FocusLost, _) => {
                self.type_in(Input::Focus(false));
                self.note_seen();
            }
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
        self.note_seen();
        if self.overlays.pop().is_some_and(|overlay| overlay.key(self, key)) {
            return;
        }
        if self.typing.is_none() {
            self.keymap.action(key).into_iter().for_each(|action| self.perform(action));
        } else if STOP_TYPING.contains(&key_name(key).as_str()) {
            self.stop_typing();
        } else if let Ok(key) = terminput_crossterm::to_terminput_key(key) {
            self.type_in(Input::Key(key));
        }
    }

    fn mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        let target = self.targets.iter().rfind(|(area, _)| area.contains(position)).map(|(_, target)| target.clone());
        let wheel = match mouse.kind {
            MouseEventKind::ScrollUp => -1,
            MouseEventKind::ScrollDown => 1,
            _ => 0,
        };
        let pressed = mouse.kind == MouseEventKind::Down(MouseButton::Left);
        if let (true, Some(target)) = (pressed, target) {
            return self.click(target, position);
        }
        match (self.overlays.pop(), mouse.kind, self.drag.take()) {
            (Some(Overlay::Pager(mut pager)), ..) => {
                let stays = pager.mouse(mouse, self);
                self.overlays.extend(stays.then_some(Overlay::Pager(pager)));
            }
            (Some(mut overlay), ..) => {
                overlay.wheel(wheel);
                self.overlays.push(overlay);
            }
            (None, MouseEventKind::Drag(_), Some(Drag::Divider)) => {
                (self.prefs.panel_width, self.drag) =
                    (Some(self.layout.body.right().saturating_sub(position.x)), Some(Drag::Divider))
            }
            (None, MouseEventKind::Drag(_), Some(Drag::Graph(last))) => {
                self.graph.pan(last.x as isize - position.x as isize, last.y as isize - position.y as isize);
                self.drag = Some(Drag::Graph(position));
            }
            (None, _, drag) if self.layout.tile_at(position).is_some() => self.mouse_on_tile(mouse, position, drag),
            (None, ..) if self.layout.graph.contains(position) => {
                self.graph.pan(0, 3 * wheel);
                self.drag = pressed.then_some(Drag::Graph(position));
            }
            (None, ..) if self.layout.detail.contains(position) => {
                self.scroll = self.scroll.saturating_add_signed(3 * wheel as i16)
            }
            (None, ..) if wheel != 0 && self.view != View::Agents => self.perform(Action::Step(0, wheel as i8)),
            _ => {}
        }
    }

    fn click(&mut self, target: Target, position: Position) {
        match target {
            Target::Key(key) => self.key(key),
            Target::Row(row) => self.overlays.pop().into_iter().for_each(|overlay| overlay.click(self, row)),
            Target::Divider => self.drag = Some(Drag::Divider),
            Target::Action(action) => {
                self.stop_typing();
                self.perform(action);
            }
            Target::Sort(sort) => self.prefs.sort = sort,
            Target::Select(item) if self.selected.as_ref() == Some(&item) && self.typing.is_none() => {
                self.perform(Action::Open)
            }
            Target::Select(item) => {
                self.stop_typing();
                if self.view == View::Agents && !self.items.contains(&item) {
                    self.view = if self.layout.graph.contains(position) { View::Graph } else { View::Gates };
                }
                self.select(item);
            }
        }
    }

    fn mouse_on_tile(&mut self, mouse: MouseEvent, position: Position, drag: Option<Drag>) {
        let Some((item, inside)) = self.layout.tile_at(position).map(|tile| (tile.item.clone(), tile.inside)) else {
            return;
        };
        let is_wheel = matches!(mouse.kind, MouseEventKind::ScrollUp | MouseEventKind::ScrollDown);
        if matches!(mouse.kind, MouseEventKind::Down(_)) && self.selected.as_ref() != Some(&item) {
            self.stop_typing();
            self.select(item.clone());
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
            MouseEventKind::Down(MouseButton::Left) => self.drag = Some(Drag::Text(position)),
            MouseEventKind::Drag(MouseButton::Left) | MouseEventKind::ScrollUp => {
                let Some(mut pager) = self.history_of(&item) else { return };
                if let (Some(Drag::Text(start)), false) = (drag, is_wheel) {
                    pager.press(start);
                }
                pager.fleeting = true;
                let stays = pager.mouse(mouse, self);
                self.overlays.extend(stays.then_some(Overlay::Pager(pager)));
            }
            _ => {}
        }
    }
}
