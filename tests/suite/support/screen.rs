//! Reads a pane's screen and types into it.

use std::time::{Duration, Instant};

use swarmdeck::{
    pane::{Pane, Request},
    terminal::Input,
};

pub struct Screen(pub Pane);

impl Screen {
    /// A run is on record a moment before its host listens, and nothing announces that.
    pub fn of(pane: Pane) -> Self {
        let start = Instant::now();
        while !pane.was_opened() || (pane.is_alive() && pane.connect().is_err()) {
            assert!(start.elapsed() < super::PATIENCE, "the pane never opened");
            std::thread::sleep(Duration::from_millis(2));
        }
        Self(pane)
    }

    /// Of an ended pane, its whole log.
    pub fn text(&self) -> String {
        self.0.capture(0).map_or_else(|_| self.0.text(), |capture| capture.plain().collect::<Vec<_>>().join("\n"))
    }

    /// Looks again at each frame.
    #[track_caller]
    pub fn until(&self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let mut frames = self.0.connect().ok();
        loop {
            let more = frames.as_mut().is_some_and(|frames| frames.ask(&Request::NextFrame).is_ok());
            let text = self.text();
            if holds(&text) {
                return text;
            }
            assert!(more, "the screen never showed {what}:\n{text}");
        }
    }

    #[track_caller]
    pub fn shows(&self, wanted: &str) -> String {
        self.until(wanted, |text| text.contains(wanted))
    }

    /// The bytes go in as a terminal would send them.
    pub fn keys(&self, bytes: &str) -> &Self {
        self.0.script(vec![Input::Text(bytes.into())]).unwrap();
        self
    }

    pub fn ended(&self) -> swarmdeck::model::Exit {
        self.0.follow(|_| {}).unwrap()
    }
}
