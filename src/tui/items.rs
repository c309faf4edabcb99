//! What each view lists, and what is selected.

use std::{cmp::Reverse, path::PathBuf};

use super::{
    app::{App, View},
    prefs::Sort,
};
use crate::{model::*, pane::Label};

/// Something that can be selected.
#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Ticket(TicketId),
    Pane(Label),
    /// A landing that is no ticket's.
    Landing(Subject),
    /// With its title, since a project may have several.
    Decision(Subject, String),
    Event(u64, Option<TicketId>),
    Project(PathBuf),
    Demo,
}

impl Item {
    pub fn of(decision: &Decision) -> Self {
        Self::Decision(decision.subject.clone(), decision.title.clone())
    }

    pub fn of_landing(landing: &LandingView) -> Self {
        landing.subject.ticket().cloned().map_or_else(|| Self::Landing(landing.subject.clone()), Self::Ticket)
    }

    pub fn ticket(&self) -> Option<&TicketId> {
        match self {
            Self::Ticket(id) | Self::Decision(Subject::Ticket(id), _) | Self::Event(_, Some(id)) => Some(id),
            _ => None,
        }
    }
}

impl App {
    pub fn tickets(&self) -> &[TicketView] {
        self.status.as_ref().map_or(&[], |status| &status.tickets)
    }

    pub fn inbox(&self) -> &[Decision] {
        self.status.as_ref().map_or(&[], |status| &status.inbox)
    }

    pub fn landings(&self) -> &[LandingView] {
        self.status.as_ref().map_or(&[], |status| &status.landings)
    }

    pub fn ticket(&self, id: &TicketId) -> Option<&TicketView> {
        self.tickets().get(*self.places.get(id)?)
    }

    pub fn selected_ticket(&self) -> Option<&TicketView> {
        self.ticket(self.selected.as_ref()?.ticket()?)
    }

    pub fn selected_draft(&self) -> Option<&TicketView> {
        self.selected_ticket().filter(|ticket| ticket.stage == StageName::Draft)
    }

    pub fn selected_subject(&self) -> Option<Subject> {
        match self.selected.as_ref()? {
            Item::Landing(subject) | Item::Decision(subject, _) => Some(subject.clone()),
            item => item.ticket().cloned().map(Subject::Ticket),
        }
    }

    pub fn pane_of(&self, item: &Item) -> Option<PaneKey> {
        match item {
            _ if self.typing.is_some() && self.selected.as_ref() == Some(item) => self.typing.clone(),
            Item::Pane(label) => Some(label.key.clone()),
            item => self.ticket(item.ticket()?)?.pane.clone(),
        }
    }

    pub fn selected_pane(&self) -> Option<PaneKey> {
        self.pane_of(self.selected.as_ref()?)
    }

    /// The marked agents, or else all that are at work.
    pub fn audience(&self) -> Vec<TicketId> {
        let is_meant =
            |it: &&TicketView| if self.marked.is_empty() { it.takes_broadcast() } else { self.marked.contains(&it.id) };
        self.tickets().iter().filter(is_meant).map(|ticket| ticket.id.clone()).collect()
    }

    pub fn needs_human(&self, item: &Item) -> bool {
        item.ticket().is_some_and(|id| self.inbox().iter().any(|decision| decision.subject.ticket() == Some(id)))
    }

    /// What the current view lists, in its order.
    pub(super) fn list_items(&self) -> Vec<Item> {
        let filter = self.filter.to_lowercase();
        let passes = |text: &dyn Fn() -> String| filter.is_empty() || text().to_lowercase().contains(&filter);
        let mut tickets: Vec<_> = self.tickets().iter().filter(|ticket| ticket.matches(&filter)).collect();
        let of_tickets = |tickets: Vec<&TicketView>| {
            tickets.into_iter().map(|ticket| Item::Ticket(ticket.id.clone())).collect::<Vec<_>>()
        };
        match self.view {
            View::Agents => {
                tickets.retain(|ticket| ticket.status == TicketStatus::Running);
                // A new tile comes last, so the others keep their order.
                tickets.sort_by_key(|ticket| {
                    self.items.iter().position(|item| item.ticket() == Some(&ticket.id)).unwrap_or(usize::MAX)
                });
                let panes = self.panes.iter().filter(|pane| passes(&|| pane.name.clone())).cloned().map(Item::Pane);
                of_tickets(tickets).into_iter().chain(panes).collect()
            }
            View::Tickets => {
                match self.prefs.sort {
                    Sort::Phase => {}
                    Sort::Stage => tickets.sort_by_key(|it| {
                        ("◆✗●◐○–✓".chars().position(|glyph| glyph == it.stage.glyph()), it.stage as u8)
                    }),
                    Sort::Ticket => tickets.sort_by_key(|it| &it.id),
                    Sort::Age => tickets.sort_by_key(|it| Reverse(it.started)),
                    Sort::Spend => tickets.sort_by_cached_key(|it| Reverse(Spend::of(&it.usage).tokens)),
                }
                of_tickets(tickets)
            }
            View::Graph => of_tickets(tickets.into_iter().filter(|ticket| !self.is_folded(ticket.phase)).collect()),
            View::Gates => self
                .landings()
                .iter()
                .filter(|it| passes(&|| format!("{} {}", it.id, it.title)))
                .map(Item::of_landing)
                .collect(),
            View::Inbox => {
                self.inbox().iter().filter(|it| passes(&|| format!("{} {}", it.id, it.title))).map(Item::of).collect()
            }
            View::Events => {
                let entries = self.entries.iter().rev().filter(|entry| passes(&|| format!("{} {entry}", entry.kind)));
                entries.map(|entry| Item::Event(entry.seq, entry.ticket.clone())).collect()
            }
            View::Projects => {
                let projects = self.overview.iter().filter(|status| passes(&|| status.project.clone()));
                projects.map(|status| Item::Project(status.root.clone().into())).chain([Item::Demo]).collect()
            }
        }
    }

    /// A phase is finished once a later one is open and nothing in it is left to do.
    pub fn is_folded(&self, phase: Phase) -> bool {
        !self.prefs.unfold
            && self.status.as_ref().is_some_and(|status| phase < status.phase)
            && self.graph.progress.get(&phase).is_some_and(|(done, all)| done == all)
    }
}
