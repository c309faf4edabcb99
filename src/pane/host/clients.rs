//! The host's connections. None is ever waited for: a viewer asks for each frame, and one that reads nothing is dropped.

use std::{
    collections::{BTreeMap, VecDeque},
    io::{self, Read, Write},
    time::{Duration, Instant},
};

use mio::{
    Interest, Registry, Token,
    net::{UnixListener, UnixStream},
};

use crate::{
    model::Delivery,
    pane::{Frame, Reply, Request, VERSION},
    system::wire,
    terminal::{Look, Notice, Seen, Size, Terminal},
};

const FIRST_TOKEN: usize = 16;
const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// The echo of a key does not wait for the next frame's turn.
const FRAMES_AFTER_KEY: u8 = 2;

pub struct Client {
    stream: UnixStream,
    received: Vec<u8>,
    unsent: VecDeque<u8>,
    closed: bool,
    pub follows: bool,
    /// The message whose fate it waits to hear.
    pub sent: Option<u64>,
    pub fit: Option<Size>,
    viewer: Option<Viewer>,
}

#[derive(Default)]
struct Viewer {
    seen: Seen,
    shown: Option<(Size, Look)>,
    notices: Vec<Notice>,
    ready: bool,
    current: bool,
    sent_at: Option<Instant>,
    prompt_frames: u8,
}

impl Viewer {
    fn due(&self) -> Option<Instant> {
        let turn = self.sent_at.filter(|_| self.prompt_frames == 0).map(|at| at + FRAME_INTERVAL);
        (self.ready && !self.current).then(|| turn.unwrap_or_else(Instant::now))
    }

    fn frame(&mut self, terminal: &Terminal) -> Option<Frame> {
        let (size, look) = (terminal.size(), terminal.look());
        let changed = terminal.changed_rows(&mut self.seen);
        (self.current, self.sent_at) = (true, Some(Instant::now()));
        self.prompt_frames = self.prompt_frames.saturating_sub(1);
        if self.shown.replace((size, look)) == Some((size, look)) && changed.is_empty() && self.notices.is_empty() {
            return None;
        }
        self.ready = false;
        Some(Frame { size, look, rows: changed, notices: std::mem::take(&mut self.notices) })
    }
}

impl Client {
    pub fn send(&mut self, reply: &Reply) {
        self.closed |= self.unsent.len() > wire::MAX_MESSAGE_BYTES;
        self.unsent.extend(wire::encode(reply).unwrap_or_default());
        self.flush();
    }

    fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match self.stream.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => self.unsent.clear(),
            }
        }
        self.unsent.shrink_to(4096);
    }

    fn receive(&mut self) -> Vec<serde_json::Result<Request>> {
        let known = self.received.len();
        let room = wire::MAX_MESSAGE_BYTES.saturating_sub(known) as u64;
        let result = (&self.stream).take(room).read_to_end(&mut self.received);
        self.closed |= !result.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
        let Some(end) = self.received[known..].iter().rposition(|byte| *byte == b'\n') else { return Vec::new() };
        let rest = self.received.split_off(known + end + 1);
        let whole = std::mem::replace(&mut self.received, rest);
        whole.split_inclusive(|byte| *byte == b'\n').map(serde_json::from_slice).collect()
    }

    pub fn want_frame(&mut self) {
        self.viewer.get_or_insert_default().ready = true;
    }

    pub fn expect_echo(&mut self) {
        if let Some(viewer) = &mut self.viewer {
            viewer.prompt_frames = FRAMES_AFTER_KEY;
        }
    }
}

#[derive(Default)]
pub struct Clients {
    all: BTreeMap<Token, Client>,
    count: usize,
    /// The viewer who typed last, or else the first that came.
    pub leader: Option<Token>,
}

impl Clients {
    pub fn accept(&mut self, listener: &UnixListener, registry: &Registry) {
        while let Ok((mut stream, _)) = listener.accept() {
            self.count += 1;
            let token = Token(FIRST_TOKEN + self.count);
            if registry.register(&mut stream, token, Interest::READABLE | Interest::WRITABLE).is_ok() {
                let (received, unsent) = Default::default();
                let mut client = Client {
                    stream,
                    received,
                    unsent,
                    closed: false,
                    follows: false,
                    sent: None,
                    fit: None,
                    viewer: None,
                };
                client.send(&Reply::Hello { version: VERSION });
                self.all.insert(token, client);
            }
        }
    }

    pub fn get(&mut self, token: Token) -> Option<&mut Client> {
        self.all.get_mut(&token)
    }

    pub fn requests(&mut self, token: Token) -> Vec<serde_json::Result<Request>> {
        let Some(client) = self.get(token) else { return Vec::new() };
        client.flush();
        client.receive()
    }

    /// Drops the connections that have closed, and returns the size that the leading viewer wants.
    pub fn wanted_size(&mut self) -> Option<Size> {
        self.all.retain(|_, client| !client.closed);
        let fit = |token: &Token| self.all.get(token)?.fit;
        self.leader = self
            .leader
            .filter(|token| fit(token).is_some())
            .or_else(|| self.all.keys().copied().find(|token| fit(token).is_some()));
        fit(&self.leader?)
    }

    pub fn viewer_count(&self) -> usize {
        self.all.values().filter(|client| client.fit.is_some()).count()
    }

    fn viewers(&mut self) -> impl Iterator<Item = &mut Viewer> {
        self.all.values_mut().filter_map(|client| client.viewer.as_mut())
    }

    pub fn mark_stale(&mut self) {
        self.viewers().for_each(|viewer| viewer.current = false);
    }

    /// Only the leading viewer hears the bell and gets the clipboard.
    pub fn notify(&mut self, notices: Vec<Notice>) {
        let leader = self.leader.and_then(|token| self.all.get_mut(&token)?.viewer.as_mut());
        if let Some(viewer) = leader.filter(|_| !notices.is_empty()) {
            notices.into_iter().for_each(|notice| notice.add_to(&mut viewer.notices));
            viewer.current = false;
        }
    }

    pub fn next_frame(&self) -> Option<Instant> {
        self.all.values().filter_map(|client| client.viewer.as_ref()?.due()).min()
    }

    pub fn send_frames(&mut self, terminal: &Terminal) {
        for client in self.all.values_mut() {
            let due = client.viewer.as_mut().filter(|viewer| viewer.due().is_some_and(|due| due <= Instant::now()));
            if let Some(frame) = due.and_then(|viewer| viewer.frame(terminal)) {
                client.send(&Reply::Frame(frame));
            }
        }
    }

    pub fn tell_followers(&mut self, reply: &Reply) {
        self.all.values_mut().filter(|client| client.follows).for_each(|client| client.send(reply));
    }

    /// Answers the sender of one message, or of any.
    pub fn answer_senders(&mut self, message: Option<u64>, delivery: Delivery) {
        for client in self.all.values_mut() {
            if client.sent.take_if(|sent| message.is_none_or(|message| message == *sent)).is_some() {
                client.send(&Reply::Delivery(delivery));
            }
        }
    }
}
