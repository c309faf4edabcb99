//! All that the control room knows and shows.

use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    sync::mpsc::Sender,
    time::{Duration, Instant},
};

use color_eyre::Result;
use jiff::{Timestamp, tz::TimeZone};
use notify::{RecursiveMode, Watcher};
use ratatui::layout::{Margin, Rect};

use super::{
    Message, Seat,
    draw::Target,
    feed::{ENTRIES_KEPT, Feed},
    graph::Graph,
    input::Drag,
    items::Item,
    keymap::Keymap,
    layout::Layout,
    link::Link,
    overlay::Overlay,
    prefs::Prefs,
    theme::{Depth, Theme},
};
use crate::{
    api::{Client, Selector, Survey},
    model::*,
    pane::{self, Frame, Label, live_panes},
    project::machine_settings,
    system::{Home, memory},
    terminal::{Notice, Palette},
};

const TOAST_TIME: Duration = Duration::from_secs(6);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(1500);
const SAMPLES_KEPT: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Agents,
    Tickets,
    Graph,
    Gates,
    Events,
    Inbox,
    Projects,
}

pub struct App {
    pub client: Client,
    pub sender: Sender<Message>,
    pub seat: Seat,
    pub machine: MachineSettings,
    /// Why the user's own config is not in force as it stands.
    pub settings_problem: Option<String>,
    pub theme: Theme,
    pub depth: Depth,
    pub keymap: Keymap,
    pub prefs: Prefs,
    /// The terminal's own.
    pub palette: Option<Palette>,
    /// The one pane that `attach` shows.
    pub solo: Option<Label>,
    pub status: Option<Box<Status>>,
    /// Where each ticket is in the status.
    pub places: HashMap<TicketId, usize>,
    /// Why there is no status, or none that is current.
    pub trouble: Option<String>,
    /// Of a repository that is no project yet.
    pub survey: Option<Survey>,
    pub overview: Vec<Status>,
    pub entries: VecDeque<Entry>,
    /// The free panes and the orchestrator's.
    pub panes: Vec<Label>,
    /// Oldest first.
    pub memory: VecDeque<Memory>,
    pub now: Timestamp,
    pub zone: TimeZone,
    pub view: View,
    pub filter: String,
    pub items: Vec<Item>,
    pub selected: Option<Item>,
    /// How far the evidence beside a list is scrolled.
    pub scroll: u16,
    pub marked: BTreeSet<TicketId>,
    /// The pane that gets the keys. It stays so when the pane ends, or the rest of a sentence would run as commands.
    pub typing: Option<PaneKey>,
    pub zoomed: bool,
    /// The last is on top, and takes the keys.
    pub overlays: Vec<Overlay>,
    pub toast: Option<(String, Instant)>,
    /// What became of the last message to each agent.
    pub receipts: HashMap<TicketId, (String, Timestamp)>,
    pub notices: Vec<Notice>,
    pub links: HashMap<PaneKey, Link>,
    pub layout: Layout,
    /// What was drawn that can be clicked. The last is on top.
    pub targets: Vec<(Rect, Target)>,
    pub graph: Graph,
    pub drag: Option<Drag>,
    pub quitting: bool,
    /// The demo takes the terminal over once the control room has closed.
    pub wants_demo: bool,
    pub sampled: Option<Instant>,
    feed: Option<Feed>,
    _watcher: notify::RecommendedWatcher,
}

fn watch(home: &Home, sender: Sender<Message>) -> Result<notify::RecommendedWatcher> {
    let (live, themes) = (home.live(), home.config().join("themes"));
    [&live, &themes].into_iter().try_for_each(|folder| {
        Home::make_private(folder).or_else(|error| if folder == &live { Err(error) } else { Ok(()) })
    })?;
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| match event {
        Ok(event) if event.kind.is_access() => {}
        Ok(event) if event.paths.iter().any(|path| path.extension().is_some_and(|ending| ending == "toml")) => {
            drop(sender.send(Message::Then(Box::new(App::reload_settings))))
        }
        _ => drop(sender.send(Message::Then(Box::new(App::list_panes)))),
    })?;
    for folder in [&live, &themes, home.config()].into_iter().filter(|folder| folder.is_dir()) {
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}

impl App {
    pub fn new(client: Client, solo: Option<Label>, sender: Sender<Message>) -> Result<Self> {
        let (home, machine) = (client.home(), MachineSettings::default());
        let mut app = Self {
            _watcher: watch(home, sender.clone())?,
            theme: Theme::load(home, &machine.theme)?,
            depth: Depth::of_terminal(),
            keymap: Keymap::new(&machine),
            prefs: Prefs::load(home),
            feed: solo.is_none().then(|| Feed::start(client.clone(), sender.clone())),
            items: solo.clone().map(Item::Pane).into_iter().collect(),
            selected: solo.clone().map(Item::Pane),
            typing: solo.as_ref().map(|pane| pane.key.clone()),
            client,
            sender,
            machine,
            solo,
            settings_problem: None,
            seat: Seat::default(),
            palette: None,
            status: None,
            places: HashMap::new(),
            trouble: None,
            survey: None,
            overview: Vec::new(),
            entries: VecDeque::new(),
            panes: Vec::new(),
            memory: VecDeque::new(),
            now: Timestamp::now(),
            zone: TimeZone::system(),
            view: View::Agents,
            filter: String::new(),
            scroll: 0,
            marked: BTreeSet::new(),
            zoomed: false,
            overlays: Vec::new(),
            toast: None,
            receipts: HashMap::new(),
            notices: Vec::new(),
            links: HashMap::new(),
            layout: Layout::default(),
            targets: Vec::new(),
            graph: Graph::default(),
            drag: None,
            quitting: false,
            wants_demo: false,
            sampled: None,
        };
        app.reload_settings();
        app.list_panes();
        Ok(app)
    }

    /// What is broken is reported, and its last good version stays.
    fn reload_settings(&mut self) {
        let home = self.client.home();
        let loaded = machine_settings(home).and_then(|machine| {
            (self.keymap, self.machine) = (Keymap::new(&machine), machine);
            Theme::load(home, &self.machine.theme).map(|theme| self.theme = theme)
        });
        let conflicts = self
            .keymap
            .problems
            .first()
            .map(|problem| format!("{}: {problem}", home.config().join("config.toml").display()));
        self.settings_problem = loaded.err().map(|error| format!("{error:#}")).or(conflicts);
    }

    pub fn switch_project(&mut self, selector: Selector) {
        self.note_seen();
        self.client = Client::new(self.client.home(), selector, true);
        self.feed = Some(Feed::start(self.client.clone(), self.sender.clone()));
        (
            self.status,
            self.trouble,
            self.survey,
            self.selected,
            self.entries,
            self.marked,
            self.receipts,
            self.filter,
        ) = Default::default();
        self.view = View::Agents;
    }

    pub fn project_changed(&mut self, selector: &Selector, status: Result<Box<Status>, String>, entries: Vec<Entry>) {
        if selector != self.client.project() {
            return;
        }
        let is_first = self.status.is_none();
        match status {
            Ok(status) => {
                self.places = status.tickets.iter().enumerate().map(|(at, ticket)| (ticket.id.clone(), at)).collect();
                self.graph.take_in(&status.tickets);
                let has_other_errands = self.status.as_ref().map_or(&[][..], |old| &old.errands) != status.errands;
                (self.status, self.trouble, self.survey) = (Some(status), None, None);
                has_other_errands.then(|| self.list_panes());
                is_first.then(|| self.welcome_back());
            }
            Err(why) if self.trouble.replace(why.clone()).is_none() && is_first => self.look_around(),
            Err(_) => {}
        }
        self.entries.extend(entries);
        self.entries.drain(..self.entries.len().saturating_sub(ENTRIES_KEPT));
    }

    /// A control room that runs in a pane does not show that pane.
    pub fn list_panes(&mut self) {
        let (own, errands) =
            (std::env::var(pane::KEY_VARIABLE).unwrap_or_default(), self.status.as_ref().map(|status| &status.errands));
        let shown = |label: Label| match errands
            .into_iter()
            .flatten()
            .find(|(_, key)| *key == label.key)
            .filter(|_| label.orchestrator)
        {
            Some((task, _)) => Some(Label { name: format!("orchestrator: {task}"), ..label }),
            None => (label.project.is_none() && label.key.0 != own).then_some(label),
        };
        self.panes = live_panes(self.client.home()).into_iter().filter_map(|pane| shown(pane.label)).collect();
    }

    pub fn frame(&mut self, key: &PaneKey, frame: Option<Frame>) {
        let Some(link) = self.links.get_mut(key) else { return };
        match frame {
            Some(mut frame) => {
                // A pane that is merely in view may not ring, or write to the clipboard.
                self.notices.extend(frame.notices.drain(..).filter(|_| self.typing.as_ref() == Some(key)));
                link.apply(frame);
            }
            // It may be an earlier connection to the same pane that has closed, so a live pane is linked anew.
            None if pane::Pane::new(self.client.home(), key).connect().is_ok() => drop(self.links.remove(key)),
            None => {
                link.ended = true;
                self.list_panes();
            }
        }
    }

    pub fn mark_shown(&mut self) {
        for tile in &self.layout.tiles {
            if let Some(link) = self.pane_of(&tile.item).and_then(|key| self.links.get_mut(&key)) {
                link.shown(tile.view());
            }
        }
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.toast = Some((text.into(), Instant::now()));
    }

    pub fn typing_link(&self) -> Option<&Link> {
        self.links.get(self.typing.as_ref()?)
    }

    pub fn select(&mut self, item: Item) {
        (self.selected, self.scroll) = (Some(item), 0);
    }

    /// Reads the clock and the machine.
    pub fn tick(&mut self) {
        self.now = Timestamp::now();
        self.toast.take_if(|(_, since)| since.elapsed() > TOAST_TIME);
        if self.solo.is_none() && self.sampled.is_none_or(|at| at.elapsed() > SAMPLE_INTERVAL) {
            self.memory.extend(memory::read());
            self.memory.drain(..self.memory.len().saturating_sub(SAMPLES_KEPT));
            self.sampled = Some(Instant::now());
            (self.view == View::Projects).then(|| self.refresh_overview());
        }
    }

    /// Brings everything that drawing reads up to date, so that drawing changes nothing.
    pub fn arrange(&mut self, area: Rect) {
        let ended = self.typing_link().is_some_and(|link| link.ended);
        if ended && matches!(self.selected, Some(Item::Pane(_))) && self.overlays.is_empty() {
            // The person has closed their own shell, so no sentence is under way.
            (self.typing, self.zoomed, self.quitting) = (None, false, self.solo.is_some());
        }
        // While someone types, no tile comes, goes or moves.
        if self.solo.is_none()
            && (self.typing.is_none() || self.selected.as_ref().is_some_and(|it| !self.items.contains(it)))
        {
            self.keep_selection(self.list_items());
        }
        let running = |id: &TicketId| self.ticket(id).is_some_and(|ticket| ticket.status == TicketStatus::Running);
        self.marked = self.marked.iter().filter(|id| running(id)).cloned().collect();
        self.layout = Layout::of(self, area);
        self.link_visible_panes();
        if let Some(status) = self.status.as_ref().filter(|_| !self.layout.graph.is_empty()) {
            let folded = self.graph.progress.keys().copied().filter(|phase| self.is_folded(*phase)).collect();
            self.graph.fit(
                &status.tickets,
                folded,
                self.selected.as_ref().and_then(Item::ticket),
                self.layout.graph.inner(Margin::new(1, 1)),
            );
        }
        self.overlays.iter_mut().for_each(|overlay| overlay.fit(&self.layout));
    }

    /// The selection follows its ticket from view to view. If that has gone, it stays where it was in the list.
    fn keep_selection(&mut self, mut items: Vec<Item>) {
        items.extend(self.selected.clone().filter(|selected| self.typing.is_some() && !items.contains(selected)));
        let was_at = self.items.iter().position(|item| Some(item) == self.selected.as_ref());
        let at_newest =
            self.view == View::Events && was_at.is_none_or(|at| at == 0 || !items.contains(&self.items[at]));
        if self.overlays.is_empty()
            && (at_newest || self.selected.as_ref().is_none_or(|selected| !items.contains(selected)))
        {
            let ticket = self.selected.as_ref().and_then(Item::ticket).filter(|_| self.view != View::Inbox);
            let same = items.iter().find(|item| !at_newest && ticket.is_some() && item.ticket() == ticket);
            let stays = was_at.filter(|_| {
                !at_newest && self.items.iter().any(|old| items.contains(old)) && self.view != View::Tickets
            });
            (self.selected, self.scroll) = (same.or(items.get(stays.unwrap_or(0))).or(items.last()).cloned(), 0);
        }
        self.items = items;
    }

    fn link_visible_panes(&mut self) {
        let visible: Vec<_> =
            self.layout.tiles.iter().filter_map(|tile| Some((self.pane_of(&tile.item)?, tile.pane_size))).collect();
        // Behind another view they ask for no frames, and the tiles are not blank on the way back.
        self.links.retain(|key, _| self.view != View::Agents || visible.iter().any(|(shown, _)| shown == key));
        for (key, size) in visible {
            // A pane that is not open yet is tried again when the list of live panes changes.
            if !self.links.contains_key(&key) {
                self.links
                    .extend(Link::open(self.client.home(), &key, self.sender.clone()).map(|link| (key.clone(), link)));
            }
            match self.links.get_mut(&key) {
                Some(link) => link.fit(size, self.theme.palette().or(self.palette)),
                None => self.quitting |= self.solo.is_some(),
            }
        }
    }
}
