//! What each action does. Requests run on threads of their own, so the screen never waits for the daemon.

mod decide;
mod messages;
mod pages;
mod panes;
mod projects;
mod review;

use color_eyre::Result;
use serde::de::DeserializeOwned;

use super::{
    Message,
    actions::Action,
    app::{App, View},
    items::Item,
    layout::LEAST_PANEL,
    overlay::{Form, Menu, MenuEntry, Overlay},
};
use crate::{
    api::{Client, Request, Selector, TicketFiles},
    model::*,
    pane::login_shell,
};

impl App {
    pub fn perform(&mut self, action: Action) {
        if let Some(why) = self.obstacle(action) {
            return self.say(why);
        }
        // A decision stays under whatever is opened about it, and makes way for anything else.
        let is_about_it = matches!(
            action,
            Action::Choose(_)
                | Action::Diff
                | Action::OpenPull
                | Action::Details
                | Action::Redirect
                | Action::NextDecision
        );
        if !is_about_it
            && self.overlays.pop_if(|top| matches!(top, Overlay::Decision(..))).is_some()
            && action == Action::Back
        {
            return;
        }
        let selected = || self.selected_ticket().map(|ticket| ticket.id.clone()).into_iter().collect::<Vec<_>>();
        match action {
            Action::Back if self.filter.is_empty() && self.view != View::Agents => self.view = View::Agents,
            Action::Back => (self.zoomed, self.filter, self.marked) = Default::default(),
            Action::Step(right, down) => self.step(right.into(), down.into()),
            Action::Next => self.step_by(1, true),
            Action::Page(pages) => self.step_by(isize::from(pages) * self.layout.page_length as isize, false),
            Action::Pan(_, down) if self.layout.graph.is_empty() => {
                self.scroll = self.scroll.saturating_add_signed(3 * i16::from(down))
            }
            Action::Pan(right, down) => self.graph.pan(isize::from(right) * 16, isize::from(down) * 5),
            Action::Open => self.open(),
            Action::Mark => self.marked = &self.marked ^ &selected().into_iter().collect(),
            Action::Redirect | Action::Interrupt => self.redirect(selected(), "", action == Action::Interrupt),
            Action::RedirectAll => self.redirect(self.audience(), "", false),
            Action::Standing(at) => self.send(
                if self.marked.is_empty() { selected() } else { self.audience() },
                self.keymap.messages[at].text.clone(),
                false,
            ),
            Action::Show(view) => {
                (self.view, self.filter, self.scroll, self.sampled) =
                    (view, String::new(), 0, self.sampled.filter(|_| view != View::Projects))
            }
            Action::NextDecision => self.next_decision(),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Spotlight => {
                (self.prefs.spotlight, self.view, self.zoomed) = (!self.prefs.spotlight, View::Agents, false)
            }
            Action::Panels => self.prefs.hide_panels = !self.prefs.hide_panels,
            Action::Widen(by) => {
                self.prefs.panel_width =
                    Some(self.layout.memory.width.saturating_add_signed(4 * i16::from(by)).max(LEAST_PANEL))
            }
            Action::Sort => (self.prefs.sort, self.view) = (self.prefs.sort.next(), View::Tickets),
            Action::Fold => self.prefs.unfold = !self.prefs.unfold,
            Action::Scroll => self.scroll_output(),
            Action::Diff => self.review(),
            Action::Details => self.details(),
            Action::OpenPull => self.open_pull_request(),
            Action::Shell => self.open_pane(None, login_shell(None)),
            Action::NewTicket => self.new_ticket(Default::default()),
            Action::Edit => self.with_files(Self::edit),
            Action::Plan => self.plan(""),
            Action::Chat => self.chat(),
            Action::Start => self.start(None),
            Action::StartUntil => self.start_until(),
            Action::Pause => self.ask(Request::Pause, |app, ()| app.say("paused: no new agent starts")),
            Action::Choose(choice) => self.choose(choice),
            Action::AcceptAll => self.accept_all(),
            Action::Restore => self.overrule(Answer::Restore, "Bring back the last saved work of"),
            Action::Revert => self.overrule(Answer::Revert, "File a ticket that undoes"),
            Action::Import => self.import(),
            Action::Search => self.search(),
            Action::Stats => self.stats(),
            Action::Digest => self.ask(Request::Digest { since: None }, |app, digest: Digest| {
                app.page("The last day", &digest.to_string())
            }),
            Action::Doctor => self.doctor(),
            Action::Clean => self.ask(Request::Clean, |app, lines: Vec<String>| app.say(lines.join("; "))),
            Action::Demo => self.demo(),
            Action::Palette => self.menu("Commands"),
            Action::Help => self.menu("Keys"),
            Action::Filter => {
                Form::prompt("Filter", &self.filter, |app, text| app.filter = text.trim().into()).open(self)
            }
            Action::Suspend => drop(self.sender.send(Message::Suspend)),
            Action::Quit => self.quitting = true,
        }
    }

    /// `work` runs on a thread of its own, and `then` back on the screen's.
    fn aside<T: Send + 'static>(
        &self,
        work: impl FnOnce(Client) -> T + Send + 'static,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        let (client, sender) = (self.client.clone(), self.sender.clone());
        std::thread::spawn(move || {
            let (project, result) = (client.project().clone(), work(client));
            // What was asked of one project must not be shown, or acted on, in another.
            let finish = move |app: &mut Self| {
                if *app.client.project() == project {
                    then(app, result)
                }
            };
            sender.send(Message::Then(Box::new(finish))).is_ok()
        });
    }

    fn ask_or<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Request,
        then: impl FnOnce(&mut Self, Result<T>) + Send + 'static,
    ) {
        self.aside(move |client| client.call(request), then);
    }

    fn ask<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Request,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.ask_or(request, |app, reply| app.or_say(reply, then));
    }

    fn or_say<T>(&mut self, result: Result<T>, then: impl FnOnce(&mut Self, T)) {
        match result {
            Ok(value) => then(self, value),
            Err(error) => self.say(format!("{error:#}")),
        }
    }

    fn with_files(&self, then: impl FnOnce(&mut Self, TicketFiles) + Send + 'static) {
        if let Some(ticket) = self.selected_ticket() {
            self.ask(Request::Files { ticket: ticket.id.to_string() }, then);
        }
    }

    /// An answer that comes late must not take the keys from a pane or a form.
    fn is_free(&self) -> bool {
        self.typing.is_none()
            && !matches!(self.overlays.last(), Some(Overlay::Form(_) | Overlay::Menu(_) | Overlay::Confirm { .. }))
    }

    fn step(&mut self, right: isize, down: isize) {
        let here = self
            .selected
            .as_ref()
            .and_then(Item::ticket)
            .filter(|_| self.view == View::Graph && self.filter.is_empty());
        match here.map(|id| self.graph.diagram.neighbour(id, (right, down)).cloned()) {
            Some(next) => next.into_iter().for_each(|id| self.select(Item::Ticket(id))),
            None => self.step_by(right + down * self.layout.columns as isize, false),
        }
    }

    fn step_by(&mut self, by: isize, around: bool) {
        let Some(here) = self.items.iter().position(|item| Some(item) == self.selected.as_ref()) else { return };
        let there = if around {
            (here + 1) % self.items.len()
        } else {
            here.saturating_add_signed(by).min(self.items.len() - 1)
        };
        self.select(self.items[there].clone());
    }

    fn open(&mut self) {
        let wants_pane = matches!(self.view, View::Agents | View::Inbox) || self.decision_shown().is_some();
        match (self.selected.clone(), self.selected_pane().filter(|_| wants_pane)) {
            (Some(item), Some(pane)) => self.type_into(item.ticket().cloned().map_or(item, Item::Ticket), pane),
            (Some(Item::Project(root)), _) => self.switch_project(Selector::Around(root)),
            (Some(Item::Demo), _) => self.demo(),
            (Some(Item::Landing(_)), _) => self.perform(Action::Diff),
            (Some(Item::Event(seq, _)), _) => {
                let text = self.entries.iter().find(|entry| entry.seq == seq).map(|entry| entry.text.clone());
                self.page("Event", &text.unwrap_or_default());
            }
            (Some(_), _) => self.details(),
            (None, _) => self.set_up(),
        }
    }

    fn menu(&mut self, title: &'static str) {
        let is_motion = |action| {
            matches!(
                action,
                Action::Step(..) | Action::Pan(..) | Action::Page(_) | Action::Next | Action::Back | Action::Palette
            )
        };
        let entries =
            self.keymap.bindings.iter().filter(|binding| title == "Keys" || !is_motion(binding.action)).map(|it| {
                MenuEntry {
                    action: it.action,
                    keys: it.keys.join(" "),
                    name: it.name.clone(),
                    help: it.help.clone(),
                    works: self.obstacle(it.action).is_none(),
                }
            });
        self.overlays.push(Overlay::Menu(Menu { title, query: String::new(), entries: entries.collect(), cursor: 0 }));
    }
}
