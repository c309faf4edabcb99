//! All that the control room knows and shows.

use std::{
    collections::{HashMap, VecDeque},
    sync::mpsc::Sender,
    time::{Duration, Instant},
};

use color_eyre::Result;
use notify::Watcher;
use ratatui::layout::Rect;

use super::{
    Message,
    feed::{ENTRIES_KEPT, Feed},
    graph::Graph,
    layout::Layout,
    link::Link,
    overlay::Overlay,
    theme::Theme,
};
use crate::{
    api::{Client, Selector},
    model::*,
    pane::{self, Frame, Label, live_panes},
    project::machine_settings,
    system::{Home, memory},
    terminal::{Notice, Palette},
};

const TOAST_TIME: Duration = Duration::from_secs(6);
const MEMORY_INTERVAL: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq)]
pub enum View {
    Agents,
    Tickets,
    Graph,
    Checks,
    Events,
}

/// Something that can be selected.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Ticket(TicketId),
    Pane(Label),
}

pub struct App {
    pub client: Client,
    pub sender: Sender<Message>,
    pub machine: MachineSettings,
    pub theme: Theme,
    pub palette: Option<Palette>,
    /// The one pane that `attach` shows.
    pub solo: Option<Label>,
    pub status: Option<Box<Status>>,
    /// Why there is no status, or none that is current.
    pub trouble: Option<String>,
    pub entries: VecDeque<Entry>,
    pub free: Vec<Label>,
    pub memory: Memory,
    pub view: View,
    pub filter: String,
    pub selected: Option<Item>,
    /// The pane that gets the keys. It stays so when the pane ends, or the rest of a sentence would run as commands.
    pub typing: Option<PaneKey>,
    pub zoomed: bool,
    pub overlay: Option<Overlay>,
    pub toast: Option<(String, Instant)>,
    pub notices: Vec<Notice>,
    pub links: HashMap<PaneKey, Link>,
    pub layout: Layout,
    pub graph: Graph,
    /// Where a drag would begin.
    pub pressed_at: Option<ratatui::layout::Position>,
    pub quitting: bool,
    memory_read: Option<Instant>,
    feed: Option<Feed>,
    _pane_watcher: notify::RecommendedWatcher,
}

impl App {
    pub fn new(client: Client, solo: Option<Label>, sender: Sender<Message>) -> Result<Self> {
        let (home, changes) = (client.home(), sender.clone());
        let machine = machine_settings(home)?;
        Home::make_private(&home.live())?;
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                let _ = changes.send(Message::PanesChanged);
            }
        })?;
        watcher.watch(&home.live(), notify::RecursiveMode::NonRecursive)?;
        let mut app = Self {
            theme: Theme::load(home, &machine.theme)?,
            feed: solo.is_none().then(|| Feed::start(client.clone(), sender.clone())),
            selected: solo.clone().map(Item::Pane),
            typing: solo.as_ref().map(|pane| pane.key.clone()),
            client,
            sender,
            machine,
            solo,
            palette: None,
            status: None,
            trouble: None,
            entries: VecDeque::new(),
            free: Vec::new(),
            memory: Memory::default(),
            view: View::Agents,
            filter: String::new(),
            zoomed: false,
            overlay: None,
            toast: None,
            notices: Vec::new(),
            links: HashMap::new(),
            layout: Layout::default(),
            graph: Graph::default(),
            pressed_at: None,
            quitting: false,
            memory_read: None,
            _pane_watcher: watcher,
        };
        app.list_free_panes();
        Ok(app)
    }

    pub fn switch_project(&mut self, selector: Selector) {
        self.client = Client::new(self.client.home(), selector, true);
        self.feed = Some(Feed::start(self.client.clone(), self.sender.clone()));
        (self.status, self.trouble, self.selected, self.entries) = Default::default();
    }

    pub fn project_changed(&mut self, selector: &Selector, status: Result<Box<Status>, String>, entries: Vec<Entry>) {
        if selector != self.client.project() {
            return;
        }
        match status {
            Ok(status) => (self.status, self.trouble) = (Some(status), None),
            Err(why) => self.trouble = Some(why),
        }
        self.entries.extend(entries);
        self.entries.drain(..self.entries.len().saturating_sub(ENTRIES_KEPT));
    }

    /// A control room that runs in a pane does not show that pane.
    pub fn list_free_panes(&mut self) {
        let own = std::env::var(pane::KEY_VARIABLE).unwrap_or_default();
        let panes = live_panes(self.client.home()).into_iter().map(|pane| pane.label);
        self.free = panes.filter(|label| label.project.is_none() && label.key.0 != own).collect();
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
                self.list_free_panes();
            }
        }
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.toast = Some((text.into(), Instant::now()));
    }

    pub fn tickets(&self) -> &[TicketView] {
        self.status.as_ref().map_or(&[], |status| &status.tickets)
    }

    pub fn inbox(&self) -> &[Decision] {
        self.status.as_ref().map_or(&[], |status| &status.inbox)
    }

    pub fn ticket(&self, item: &Item) -> Option<&TicketView> {
        self.tickets().iter().find(|ticket| matches!(item, Item::Ticket(id) if *id == ticket.id))
    }

    pub fn selected_ticket(&self) -> Option<&TicketView> {
        self.ticket(self.selected.as_ref()?)
    }

    pub fn pane_of(&self, item: &Item) -> Option<PaneKey> {
        match item {
            _ if self.typing.is_some() && self.selected.as_ref() == Some(item) => self.typing.clone(),
            Item::Ticket(_) => self.ticket(item)?.pane.clone(),
            Item::Pane(label) => Some(label.key.clone()),
        }
    }

    pub fn selected_pane(&self) -> Option<PaneKey> {
        self.pane_of(self.selected.as_ref()?)
    }

    pub fn typing_link(&self) -> Option<&Link> {
        self.links.get(self.typing.as_ref()?)
    }

    /// What the current view lists, in its order.
    pub fn items(&self) -> Vec<Item> {
        if let Some(pane) = &self.solo {
            return vec![Item::Pane(pane.clone())];
        }
        let filter = self.filter.to_lowercase();
        let passes = |text: String| text.to_lowercase().contains(&filter);
        let tickets = self
            .tickets()
            .iter()
            .filter(|ticket| filter.is_empty() || passes(format!("{} {} {}", ticket.id, ticket.title, ticket.stage)));
        let tickets = tickets.filter(|ticket| self.view != View::Agents || ticket.status == TicketStatus::Running);
        let free = self.free.iter().filter(|pane| self.view == View::Agents && passes(pane.name.clone()));
        let mut items: Vec<_> =
            tickets.map(|ticket| Item::Ticket(ticket.id.clone())).chain(free.cloned().map(Item::Pane)).collect();
        items.extend(self.selected.clone().filter(|selected| self.typing.is_some() && !items.contains(selected)));
        items
    }

    /// Brings everything that drawing reads up to date, so that drawing changes nothing.
    pub fn arrange(&mut self, area: Rect) {
        self.toast.take_if(|(_, since)| since.elapsed() > TOAST_TIME);
        if self.solo.is_none() && self.memory_read.is_none_or(|at| at.elapsed() > MEMORY_INTERVAL) {
            (self.memory, self.memory_read) = (memory::read().unwrap_or_default(), Some(Instant::now()));
        }
        let ended = self.typing.is_some() && self.typing_link().is_some_and(|link| link.ended);
        if ended && matches!(self.selected, Some(Item::Pane(_))) && self.overlay.is_none() {
            // The person has closed their own shell, so no sentence is under way.
            (self.typing, self.zoomed, self.quitting) = (None, false, self.solo.is_some());
        }
        let items = self.items();
        if self.overlay.is_none() && self.selected.as_ref().is_none_or(|selected| !items.contains(selected)) {
            self.selected = items.first().cloned();
        }
        self.layout = Layout::of(self, &items, area);
        self.link_visible_panes();
        let phase = self.selected_ticket().filter(|_| self.view == View::Graph).map(|ticket| ticket.phase);
        if let Some(status) = &self.status {
            self.graph.update(
                &status.tickets,
                phase.unwrap_or(status.phase),
                self.layout.graph.width.saturating_sub(2),
            );
        }
        if let Some(Overlay::Pager(pager)) = &mut self.overlay {
            pager.fit(self.layout.pager_area(pager.tile.as_ref()));
        }
    }

    fn link_visible_panes(&mut self) {
        let visible: Vec<_> =
            self.layout.tiles.iter().filter_map(|tile| Some((self.pane_of(&tile.item)?, tile.pane_size))).collect();
        self.links.retain(|key, _| visible.iter().any(|(shown, _)| shown == key));
        for (key, size) in visible {
            // A pane that is not open yet is tried again when the list of live panes changes.
            if !self.links.contains_key(&key) {
                self.links
                    .extend(Link::open(self.client.home(), &key, self.sender.clone()).map(|link| (key.clone(), link)));
            }
            match self.links.get_mut(&key) {
                Some(link) => link.fit(size, self.palette),
                None => self.quitting |= self.solo.is_some(),
            }
        }
    }
}
