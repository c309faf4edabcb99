//! What each action does. Requests run on threads of their own, so the screen never waits for the daemon.

use std::path::PathBuf;

use color_eyre::Result;
use serde::de::DeserializeOwned;

use super::{
    Message,
    actions::{Action, BINDINGS, Binding},
    app::{App, Item, View},
    overlay::Overlay,
    pager::Pager,
};
use crate::{
    api::{Added, DaemonInfo, Diagnosis, NewTicket, Request, Selector, TicketFiles},
    model::{text::printable, *},
    pane::{FreePane, Pane, Size, login_shell},
    system::environment,
    terminal::{Input, line},
};

impl App {
    pub fn perform(&mut self, action: Action) {
        if let Some(why) = self.obstacle(action) {
            return self.say(why);
        }
        let decision = match action {
            Action::Choose(choice) => self.decision_for(choice).cloned(),
            Action::Diff => self.decision_for(Choice::Approve).cloned(),
            _ => None,
        };
        let shown = match self.overlay.take() {
            Some(Overlay::Decision(shown)) => Some(shown),
            _ => None,
        };
        match action {
            // The selection may be some other ticket than the one on the screen.
            Action::Choose(_) | Action::Redirect | Action::Open
                if shown.as_ref().is_some_and(|shown| shown.choices.iter().all(|choice| choice.action() != action)) =>
            {
                self.overlay = shown.map(Overlay::Decision);
            }
            Action::Back if shown.is_some() => {}
            Action::Back => (self.zoomed, self.filter) = Default::default(),
            Action::Step(right, down) => {
                self.step(isize::from(right) + isize::from(down) * self.layout.columns as isize, false)
            }
            Action::Next => self.step(1, true),
            Action::Open => self.open(),
            Action::Redirect | Action::Interrupt => self.redirect(
                self.selected_ticket().map(|ticket| ticket.id.clone()).into_iter().collect(),
                "",
                action == Action::Interrupt,
            ),
            Action::RedirectAll => self.redirect(
                self.tickets()
                    .iter()
                    .filter(|ticket| ticket.takes_broadcast())
                    .map(|ticket| ticket.id.clone())
                    .collect(),
                "",
                false,
            ),
            Action::Doctor => {
                self.say("running the checks…");
                self.ask(Request::Doctor { environment: environment() }, |app, findings: Vec<Diagnosis>| {
                    let text: String = findings.iter().map(Diagnosis::to_string).collect();
                    app.page("Doctor".into(), printable(&text).lines().map(str::to_owned));
                });
            }
            Action::Clean => self.ask(Request::Clean, |app, lines: Vec<String>| app.say(lines.join("; "))),
            Action::Show(view) => self.view = view,
            Action::SwitchProject => self.ask(Request::Info, Self::choose_project),
            Action::NextDecision => self.next_decision(shown.map(|shown| shown.id)),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Scroll => self.scroll(),
            Action::Diff => self.diff(decision),
            Action::Shell => self.open_pane(login_shell(None)),
            Action::NewTicket => self.new_ticket(""),
            Action::Edit => self.with_files(Self::edit),
            Action::Start => {
                self.ask(Request::Start { environment: environment(), until: None }, |app, ()| app.say("started"))
            }
            Action::Pause => self.ask(Request::Pause, |app, ()| app.say("paused: no new agent starts")),
            Action::Choose(choice) => self.choose(choice, decision),
            Action::Palette => self.palette(),
            Action::Filter => {
                self.overlay = Some(Overlay::prompt("Filter".into(), &self.filter, |app, text| app.filter = text))
            }
            Action::Help => self.page(
                "Keys".into(),
                BINDINGS
                    .iter()
                    .map(|binding| format!(" {:<10} {:<13} {}", binding.keys.join(" "), binding.name, binding.help)),
            ),
            Action::Suspend => drop(self.sender.send(Message::Suspend)),
            Action::Quit => self.quitting = true,
        }
    }

    fn ask_or<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Request,
        then: impl FnOnce(&mut Self, Result<T>) + Send + 'static,
    ) {
        let (client, sender) = (self.client.clone(), self.sender.clone());
        std::thread::spawn(move || {
            let reply = client.call(request);
            sender.send(Message::Then(Box::new(move |app| then(app, reply)))).is_ok()
        });
    }

    fn ask<T: DeserializeOwned + Send + 'static>(
        &self,
        request: Request,
        then: impl FnOnce(&mut Self, T) + Send + 'static,
    ) {
        self.ask_or(request, |app, reply| match reply {
            Ok(value) => then(app, value),
            Err(error) => app.say(format!("{error:#}")),
        });
    }

    fn with_files(&self, then: impl FnOnce(&mut Self, TicketFiles) + Send + 'static) {
        if let Some(ticket) = self.selected_ticket() {
            self.ask(Request::Files { ticket: ticket.id.to_string() }, then);
        }
    }

    fn step(&mut self, by: isize, around: bool) {
        let items = self.items();
        let Some(here) = items.iter().position(|item| Some(item) == self.selected.as_ref()) else { return };
        let there = if around {
            (here + 1) % items.len()
        } else {
            here.checked_add_signed(by).unwrap_or(here).min(items.len() - 1)
        };
        self.selected = Some(items[there].clone());
    }

    fn open(&mut self) {
        if let Some(pane) = self.selected_pane() {
            (self.view, self.typing) = (View::Agents, Some(pane));
            return self.type_in(Input::Focus(true));
        }
        let Some(ticket) = self.selected_ticket().cloned() else { return };
        self.with_files(move |app, files| {
            let text = format!(
                "{} {}: {}\n{}\n{}\n\n{}",
                ticket.stage.glyph(),
                ticket.stage,
                ticket.detail(),
                ticket.title,
                files.file.display(),
                files.ticket.prompt
            );
            app.page(ticket.id.to_string(), printable(&text).lines().map(str::to_owned));
        });
    }

    /// What was typed comes back if it cannot be sent.
    fn redirect(&mut self, ids: Vec<TicketId>, draft: &str, now: bool) {
        let title = format!("{} {}", if now { "Interrupt" } else { "Redirect" }, text::list(&ids));
        self.overlay = Some(Overlay::prompt(title, draft, move |app, text| {
            for id in ids.into_iter().filter(|_| !text.trim().is_empty()) {
                let text = text.clone();
                app.ask_or(
                    Request::Send { ticket: id.to_string(), text: text.clone(), now },
                    move |app, reply: Result<Delivery>| {
                        if reply.is_err() && app.overlay.is_none() && app.typing.is_none() {
                            app.redirect(vec![id.clone()], &text, now);
                        }
                        app.say(
                            reply.map_or_else(|error| format!("{error:#}"), |delivery| format!("{id}: {delivery}")),
                        );
                    },
                );
            }
        }));
    }

    fn new_ticket(&mut self, draft: &str) {
        self.overlay = Some(Overlay::prompt("New ticket: what should be built?".into(), draft, |app, prompt| {
            if !prompt.trim().is_empty() {
                let request = Request::Add(Box::new(NewTicket { prompt: prompt.clone(), ..NewTicket::default() }));
                app.ask_or(request, move |app, reply: Result<[Added; 1]>| {
                    if reply.is_err() {
                        app.new_ticket(&prompt);
                    }
                    app.say(reply.map_or_else(|error| format!("{error:#}"), |[added]| format!("added {}", added.id)));
                });
            }
        }));
    }

    fn next_decision(&mut self, after: Option<String>) {
        let inbox = self.inbox();
        let next = inbox
            .iter()
            .position(|decision| Some(&decision.id) == after.as_ref())
            .map_or(0, |last| (last + 1) % inbox.len());
        let decision = inbox[next].clone();
        self.selected = decision.subject.ticket().cloned().map(Item::Ticket).or(self.selected.take());
        self.overlay = Some(Overlay::Decision(Box::new(decision)));
    }

    fn choose(&mut self, choice: Choice, decision: Option<Decision>) {
        if let (Choice::Stop, Some(Item::Pane(label)), None) = (choice, self.selected.clone(), &decision) {
            let pane = Pane::new(self.client.home(), &label.key);
            let close = move |_: &mut Self| drop(std::thread::spawn(move || pane.end()));
            return self.overlay =
                Some(Overlay::confirm(format!("Close {} and end all that runs in it?", label.name), close));
        }
        let Some(subject) = decision
            .as_ref()
            .map(|decision| decision.id.clone())
            .or(self.selected_ticket().map(|ticket| ticket.id.to_string()))
        else {
            return;
        };
        let commit = decision.and_then(|decision| decision.commit);
        let at = commit.as_ref().map(|commit| format!(" at {}", commit.short())).unwrap_or_default();
        let (question, answer) = match choice {
            Choice::Approve => {
                (format!("Approve {subject}{at}?"), Answer::Approve { commit: commit.map(|commit| commit.0) })
            }
            Choice::Retry => (format!("Retry {subject}?"), Answer::Retry),
            Choice::Stop => (format!("Stop {subject}? Its work is saved."), Answer::Stop),
            Choice::Skip => (format!("Skip {subject}? Its dependents go ahead without it."), Answer::Skip),
            Choice::Done => (format!("Mark {subject} done? Nothing is merged."), Answer::Done { commit: None }),
            _ => {
                let title = format!("Reject {subject}: what should change?");
                return self.overlay =
                    Some(Overlay::prompt(title, "", |app, text| app.answer(subject, Answer::Reject(text))));
            }
        };
        self.overlay = Some(Overlay::confirm(question, |app| app.answer(subject, answer)));
    }

    fn answer(&mut self, subject: String, answer: Answer) {
        self.ask(Request::Answer { subject: Some(subject), answer }, |app, entries: Vec<Entry>| {
            entries.last().into_iter().for_each(|entry| app.say(entry.to_string()));
        });
    }

    fn page(&mut self, title: String, lines: impl Iterator<Item = String>) {
        let lines = lines.map(|text| text.replace('\t', "    ")).collect();
        self.overlay = Some(Overlay::Pager(Box::new(Pager::new(title, lines, None, self.layout.body, false))));
    }

    pub fn history_of(&self, item: &Item) -> Option<Box<Pager>> {
        let capture = Pane::new(self.client.home(), &self.pane_of(item)?).capture(usize::MAX).ok()?;
        let area = self.layout.pager_area(Some(item));
        let mut rows = [capture.history, capture.screen].concat();
        // The blank rows that a small tile does not show would put the text out of line with what was on the screen.
        let unseen = self.links.get(&self.pane_of(item)?).map_or(0, |link| {
            link.size.rows.saturating_sub(link.origin(Size { cols: area.width, rows: area.height }).0 + area.height)
        });
        (0..unseen).for_each(|_| drop(rows.pop_if(|row| row.text.is_empty())));
        Some(Box::new(Pager::new("History".into(), line::join(rows), Some(item.clone()), area, true)))
    }

    /// A ticket with no pane open has the output of its last ones.
    fn scroll(&mut self) {
        match self.selected.as_ref().and_then(|item| self.history_of(item)) {
            Some(pager) => self.overlay = Some(Overlay::Pager(pager)),
            None => self.with_files(|app, files| {
                let home = app.client.home();
                let runs = files.runs.iter().map(|(run, key)| {
                    format!("── {}, attempt {} ──\n{}", run.role, run.attempt, Pane::new(home, key).text())
                });
                let text: String = runs.collect();
                app.page(format!("Output of {}", files.ticket.id), text.lines().map(str::to_owned));
            }),
        }
    }

    fn diff(&mut self, decision: Option<Decision>) {
        let Some(subject) =
            decision.map(|decision| decision.id).or(self.selected_ticket().map(|ticket| ticket.id.to_string()))
        else {
            return;
        };
        self.ask(Request::Diff { subject: Some(subject.clone()) }, move |app, diff: String| {
            let colour = |text: &str| match text.as_bytes() {
                [b'd', b'i', b'f', b'f', ..] => format!("\x1b[1m{text}"),
                [b'+', ..] => format!("\x1b[32m{text}"),
                [b'-', ..] => format!("\x1b[31m{text}"),
                [b'@', ..] => format!("\x1b[36m{text}"),
                _ => text.to_owned(),
            };
            app.page(
                format!("Diff of {subject}"),
                if diff.is_empty() { "Nothing has changed yet." } else { &diff }.lines().map(colour),
            );
        });
    }

    fn edit(&mut self, files: TicketFiles) {
        let script = r#"exec ${VISUAL:-${EDITOR:-vi}} "$1""#;
        self.open_pane(["/bin/sh", "-c", script, "sh", &files.file.to_string_lossy()].map(String::from).into());
    }

    fn open_pane(&mut self, argv: Vec<String>) {
        let folder = self
            .selected_ticket()
            .and_then(|ticket| ticket.worktree.clone())
            .or(self.status.as_ref().map(|status| status.root.clone()));
        let folder = folder.map(PathBuf::from).or(std::env::current_dir().ok()).unwrap_or("/".into());
        let size =
            Size { cols: self.layout.body.width.saturating_sub(2), rows: self.layout.body.height.saturating_sub(2) };
        match (FreePane { name: None, argv, folder, size, history_lines: self.machine.history_lines })
            .open(self.client.home(), &environment())
        {
            Ok(label) => {
                (self.typing, self.selected, self.view, self.zoomed) =
                    (Some(label.key.clone()), Some(Item::Pane(label)), View::Agents, true)
            }
            Err(error) => self.say(format!("{error:#}")),
        }
    }

    fn palette(&mut self) {
        let entry = |binding: &Binding| {
            let action = binding.action;
            (
                format!("{:<13} {:<7} {}", binding.name, binding.keys[0], binding.help),
                Box::new(move |app: &mut Self| app.perform(action)) as _,
            )
        };
        let named = BINDINGS.iter().filter(|binding| {
            !matches!(binding.action, Action::Step(..) | Action::Next | Action::Back | Action::Palette)
        });
        self.overlay = Some(Overlay::menu("Commands", named.map(entry).collect()));
    }

    fn choose_project(&mut self, info: DaemonInfo) {
        let entries = info.projects.into_iter().map(|project| {
            let label = format!("{:<20} {:<11} {}", project.name, project.signal, project.root.display());
            (label, Box::new(move |app: &mut Self| app.switch_project(Selector::Around(project.root))) as _)
        });
        self.overlay = Some(Overlay::menu("Projects", entries.collect()));
    }
}
