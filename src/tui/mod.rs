//! The control room. It reads screens straight from the hosts, and asks the daemon for everything else.
//!
//! Threads turn keys, frames, status and signals into [`Message`]s. One loop applies them to the [`App`] and draws it.

mod act;
mod actions;
mod app;
mod draw;
mod feed;
mod graph;
mod hints;
mod input;
mod items;
mod keymap;
mod layout;
mod link;
mod overlay;
mod prefs;
mod screen;
#[cfg(test)]
mod tests;
mod theme;

use std::{
    io::IsTerminal,
    os::unix::process::CommandExt,
    sync::mpsc::{self, Receiver},
    time::{Duration, Instant},
};

pub use actions::key_reference;
use app::App;
use color_eyre::{Result, eyre::ensure};
use crossterm::event::KeyCode;
use screen::Screen;
pub use screen::leave_modes;
use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGTERM, SIGTSTP},
    iterator::Signals,
};

use crate::{
    api::{Client, Selector},
    model::{Entry, PaneKey, Status},
    pane::{self, Frame, Label},
    system::Home,
};

const FRAME_INTERVAL: Duration = Duration::from_millis(16);
/// For the clocks and the memory gauge.
const TICK: Duration = Duration::from_secs(2);

enum Message {
    Terminal(crossterm::event::Event),
    /// None when the pane has ended.
    Frame(PaneKey, Option<Frame>),
    Project(Selector, Result<Box<Status>, String>, Vec<Entry>),

    /// What is left to do once slow work has finished on another thread.
    Then(Box<dyn FnOnce(&mut App) + Send>),
    Suspend,
    Quit,
}

/// Where the user sits.
#[derive(Clone, Copy, Default)]
pub struct Seat {
    pub is_remote: bool,
    /// The line has dropped and come back, perhaps in the middle of a sentence.
    pub resumed: bool,
}

pub fn control_room(client: Client, seat: Seat) -> Result<()> {
    run(client, None, seat)
}

pub fn attach(home: &Home, pane: Label, seat: Seat) -> Result<()> {
    let inside = std::env::var(pane::KEY_VARIABLE).is_ok_and(|key| key == pane.key.0);
    ensure!(!inside, "this is that pane, and it cannot show itself");
    run(Client::new(home, Selector::Around("/".into()), false), Some(pane), seat)
}

fn run(client: Client, solo: Option<Label>, seat: Seat) -> Result<()> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "the control room needs a terminal. In a script, use `swarmdeck status`"
    );
    let (sender, messages) = mpsc::channel();
    let mut app = App::new(client, solo, sender.clone())?;
    let (mut signals, signal_sender) = (Signals::new([SIGTERM, SIGHUP, SIGINT, SIGTSTP])?, sender.clone());
    let mut screen = Screen::enter()?;
    (app.palette, app.seat) = (screen.palette, seat);
    app.theme.palette().or(screen.palette).map(|palette| pane::remember_palette(app.client.home(), palette));
    std::thread::spawn(move || {
        signals.forever().try_for_each(|signal| {
            signal_sender.send(if signal == SIGTSTP { Message::Suspend } else { Message::Quit }).ok()
        })
    });
    std::thread::spawn(move || {
        while crossterm::event::read().is_ok_and(|event| sender.send(Message::Terminal(event)).is_ok()) {}
        sender.send(Message::Quit).is_ok()
    });
    let ended = event_loop(&mut app, &mut screen, &messages);
    // A layout that cannot be saved is no reason to fail.
    let _ = app.solo.is_none().then(|| app.prefs.save(app.client.home()));
    drop(screen);
    if app.wants_demo { Err(app.client.home().command().arg("demo").exec().into()) } else { ended }
}

fn event_loop(app: &mut App, screen: &mut Screen, messages: &Receiver<Message>) -> Result<()> {
    let (mut typed_at, mut drawn_at, mut whole) = (Instant::now(), Instant::now(), true);
    loop {
        if whole || !app.overlays.is_empty() || drawn_at.elapsed() >= TICK / 2 {
            (whole, drawn_at) = (true, Instant::now());
            app.tick();
            app.colour_diff();
            app.arrange(screen.area()?);
        }
        if app.quitting {
            return Ok(());
        }
        screen.draw(app, std::mem::take(&mut whole))?;
        app.mark_shown();
        // The echo of a key is drawn at once. Output alone waits its turn, so many busy panes share one frame.
        let turn = Instant::now() + FRAME_INTERVAL;
        let mut next = if app.solo.is_some() && app.toast.is_none() {
            messages.recv().ok()
        } else {
            messages.recv_timeout(TICK).ok()
        };
        let mut is_stale = false;
        while let Some(message) = next {
            let passes_on =
                !app.seat.resumed && matches!(&message, Message::Terminal(event) if app.only_passes_on(event));
            // While someone types, only that pane's frames are urgent.
            let is_echo =
                matches!(&message, Message::Frame(key, _) if app.typing.as_ref().is_none_or(|typing| typing == key));
            let is_frame = matches!(&message, Message::Frame(_, Some(_)));
            (is_stale, whole) = (is_stale || !passes_on, whole || !(passes_on || is_frame));
            match message {
                Message::Terminal(event) if app.seat.resumed => {
                    app.seat.resumed =
                        !event.as_key_event().is_some_and(|key| matches!(key.code, KeyCode::Enter | KeyCode::Esc));
                }
                Message::Terminal(event) => {
                    typed_at = Instant::now();
                    app.input(event);
                    // Keys that come together must each find what the one before has left.
                    if app.typing.is_none() {
                        app.arrange(screen.area()?);
                    }
                }
                Message::Frame(key, frame) => app.frame(&key, frame),
                Message::Project(selector, status, entries) => app.project_changed(&selector, status, entries),

                Message::Then(finish) => finish(app),
                Message::Suspend => screen.suspend()?,
                Message::Quit => return Ok(()),
            }
            let wait = if !is_stale {
                TICK
            } else if (whole || is_echo) && typed_at.elapsed() < 3 * FRAME_INTERVAL {
                Duration::ZERO
            } else {
                turn.saturating_duration_since(Instant::now())
            };
            next = messages.recv_timeout(wait).ok();
        }
    }
}
