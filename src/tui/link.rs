//! The control room's connection to one visible pane.

use std::{net::Shutdown, os::unix::net::UnixStream, sync::mpsc::Sender, time::Duration};

use super::Message;
use crate::{
    model::PaneKey,
    pane::{Frame, Pane, Reply, Request},
    system::{Home, wire},
    terminal::{Input, Look, Palette, Size},
};

/// A host that takes no input for this long is given up on, so it cannot freeze the control room.
const WRITE_PATIENCE: Duration = Duration::from_secs(2);

pub struct Link {
    writer: UnixStream,
    pub rows: Vec<String>,
    pub size: Size,
    pub look: Look,
    pub ended: bool,
    fitted: Option<(Size, Option<Palette>)>,
    wants_frame: bool,
    /// The rows that have changed since it was last shown, and the part of it that was in view then.
    pub damage: Vec<u16>,
    pub shown_from: Option<(Size, (u16, u16))>,
}

impl Link {
    pub fn open(home: &Home, key: &PaneKey, sender: Sender<Message>) -> std::io::Result<Self> {
        let mut session = Pane::new(home, key).connect()?;
        let (writer, key) = (session.writer()?, key.clone());
        writer.set_write_timeout(Some(WRITE_PATIENCE))?;
        std::thread::spawn(move || {
            while let Ok(Reply::Frame(frame)) = session.receive() {
                let _ = sender.send(Message::Frame(key.clone(), Some(frame)));
            }
            sender.send(Message::Frame(key, None)).is_ok()
        });
        Ok(Self {
            writer,
            rows: Vec::new(),
            size: Size::DEFAULT,
            look: Look::default(),
            ended: false,
            fitted: None,
            wants_frame: true,
            damage: Vec::new(),
            shown_from: None,
        })
    }

    fn send(&self, request: &Request) {
        if wire::write(&self.writer, request).is_err() {
            let _ = self.writer.shutdown(Shutdown::Both);
        }
    }

    pub fn fit(&mut self, size: Size, palette: Option<Palette>) {
        if self.fitted.replace((size, palette)) != Some((size, palette)) {
            self.send(&Request::Fit { size, palette });
        }
    }

    pub fn type_in(&self, input: Input) {
        self.send(&Request::Type(input));
    }

    pub fn apply(&mut self, frame: Frame) {
        (self.size, self.look, self.wants_frame) = (frame.size, frame.look, true);
        self.rows.resize(frame.size.rows.into(), String::new());
        for (index, text) in frame.rows {
            if let Some(row) = self.rows.get_mut(usize::from(index)) {
                *row = text;
                self.damage.push(index);
            }
        }
    }

    /// The next frame is asked for only when the last is on the screen.
    pub fn shown(&mut self, tile: Size) {
        self.shown_from = Some((self.size, self.origin(tile)));
        self.damage.clear();
        if std::mem::take(&mut self.wants_frame) {
            self.send(&Request::NextFrame);
        }
    }

    /// The first row and column to show in a smaller tile: as much text as fits, with the cursor among it.
    pub fn origin(&self, tile: Size) -> (u16, u16) {
        let last_text = self.rows.iter().rposition(|row| !row.is_empty()).unwrap_or(0) as u16;
        let Look { cursor_row, cursor_col, cursor_hidden, .. } = self.look;
        let top = (last_text.max(cursor_row) + 1).saturating_sub(tile.rows);
        match cursor_hidden {
            true => (top, 0),
            false => (top.min(cursor_row), (cursor_col + 1).min(self.size.cols).saturating_sub(tile.cols)),
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        let _ = self.writer.shutdown(Shutdown::Both);
    }
}
