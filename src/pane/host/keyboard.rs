//! Input on its way to the program. It waits here, so a program that has stopped reading blocks nothing.

use std::{
    collections::VecDeque,
    io::Write,
    time::{Duration, Instant},
};

use super::program::Program;

/// Agents take an Enter that follows text more quickly than this for a part of a paste.
const SETTLE: Duration = Duration::from_millis(300);
/// How often, and for how long at most, to look whether the program has read its input.
const UNREAD_POLL: Duration = Duration::from_millis(20);
const UNREAD_PATIENCE: Duration = Duration::from_secs(10);
/// An agent that is short of CPU leaves its paste mode only some frames after it has drawn the text. So it is given this
/// many times as long as that drawing took, up to a limit.
const FRAMES_AFTER_TEXT: u32 = 3;
const DRAWING_PATIENCE: Duration = Duration::from_secs(5);
const MAX_QUEUED_BYTES: usize = 16 << 20;
/// Answers to queries are dropped past this, since a program that asks without reading could ask for ever.
const MAX_QUEUED_FOR_ANSWERS: usize = 64 << 10;

#[derive(Default)]
struct Stretch {
    bytes: VecDeque<u8>,
    is_drawn: bool,
}

/// Of the text that was written last.
#[derive(Clone, Copy)]
enum Drawing {
    Awaited,
    Took(Duration),
}

#[derive(Default)]
pub struct Keyboard {
    /// Each after the first waits until the one before it has settled.
    queue: VecDeque<Stretch>,
    drawing: Option<Drawing>,
    written_at: Option<Instant>,
    /// When the program was last known to have text unread.
    unread_at: Option<Instant>,
    wake: Option<Instant>,
}

impl Keyboard {
    fn queued(&self) -> usize {
        self.queue.iter().map(|stretch| stretch.bytes.len()).sum()
    }

    /// Returns false, and takes none of it, if too much is waiting already.
    pub fn push(&mut self, bytes: Vec<u8>) -> bool {
        let fits = self.queued() + bytes.len() <= MAX_QUEUED_BYTES;
        match self.queue.back_mut() {
            _ if !fits => {}
            Some(last) => last.bytes.extend(bytes),
            None => self.queue.push_back(Stretch { bytes: bytes.into(), is_drawn: false }),
        }
        fits
    }

    /// Whatever is pushed next waits until the program has read what came before, and a moment more.
    pub fn pause(&mut self) {
        self.queue.resize_with(self.queue.len().max(1) + 1, Stretch::default);
    }

    /// What was just pushed is text that the program will draw.
    pub fn expect_drawing(&mut self) {
        self.queue.back_mut().into_iter().for_each(|last| last.is_drawn = true);
    }

    pub fn program_drew(&mut self) {
        if let (Some(Drawing::Awaited), Some(read_at)) = (self.drawing, self.unread_at) {
            self.drawing = Some(Drawing::Took(read_at.elapsed()));
        }
    }

    pub fn answer(&mut self, bytes: Vec<u8>) {
        if !bytes.is_empty() && self.queued() < MAX_QUEUED_FOR_ANSWERS {
            self.push(bytes);
        }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn wake(&self) -> Option<Instant> {
        self.wake
    }

    pub fn write(&mut self, program: &Program) {
        self.wake = None;
        while let Some(Stretch { bytes: stretch, is_drawn }) = self.queue.front_mut() {
            while !stretch.is_empty() {
                let Ok(count @ 1..) = program.pty().write(stretch.as_slices().0) else { return };
                stretch.drain(..count);
                self.drawing = is_drawn.then_some(Drawing::Awaited);
                (self.written_at, self.unread_at) = (Some(Instant::now()), Some(Instant::now()));
            }
            if self.queue.len() > 1 && !self.has_settled(program) {
                return;
            }
            self.queue.pop_front();
        }
    }

    fn has_settled(&mut self, program: &Program) -> bool {
        let now = Instant::now();
        if program.has_unread_input() && self.written_at.is_some_and(|at| now < at + UNREAD_PATIENCE) {
            (self.unread_at, self.drawing) = (Some(now), self.drawing.map(|_| Drawing::Awaited));
        }
        let wait = match self.drawing {
            None => SETTLE,
            Some(Drawing::Awaited) => DRAWING_PATIENCE,
            Some(Drawing::Took(time)) => (time + (time * FRAMES_AFTER_TEXT).min(DRAWING_PATIENCE)).max(SETTLE),
        };
        let settled = self.unread_at.is_none_or(|at| at + wait <= now);
        self.wake = (!settled).then(|| now + UNREAD_POLL);
        settled
    }
}
