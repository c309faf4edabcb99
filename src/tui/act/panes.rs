//! Opening panes, and reading their history.

use std::path::PathBuf;

use crate::{
    api::{Request, TicketFiles},
    model::PaneKey,
    pane::{FreePane, Pane, Size},
    system::environment,
    terminal::{Input, line},
    tui::{
        App,
        app::View,
        items::Item,
        overlay::{Overlay, Pager},
    },
};

impl App {
    pub(super) fn type_into(&mut self, item: Item, pane: PaneKey) {
        (self.view, self.selected, self.overlays) = (View::Agents, Some(item), Vec::new());
        self.items = self.list_items();
        self.typing = Some(pane);
        self.type_in(Input::Focus(true));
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
    pub(super) fn scroll_output(&mut self) {
        match self.selected.as_ref().and_then(|item| self.history_of(item)) {
            Some(pager) => self.overlays.push(Overlay::Pager(pager)),
            None => self.with_files(|app, files| {
                let home = app.client.home();
                let runs = files.runs.iter().map(|(run, key)| {
                    format!("── {}, attempt {} ──\n{}", run.role, run.attempt, Pane::new(home, key).text())
                });
                let text: String = runs.collect();
                app.page(
                    &format!("Output of {}", files.ticket.id),
                    if text.is_empty() { "It has not run yet." } else { &text },
                );
            }),
        }
    }

    pub(super) fn edit(&mut self, files: TicketFiles) {
        let script = r#"exec ${VISUAL:-${EDITOR:-vi}} "$1""#;
        self.open_pane(None, ["/bin/sh", "-c", script, "sh", &files.file.to_string_lossy()].map(String::from).into());
    }

    pub(super) fn demo(&mut self) {
        (self.quitting, self.wants_demo) = (true, true);
    }

    pub(super) fn open_pane(&mut self, name: Option<String>, argv: Vec<String>) {
        let folder = self
            .selected_ticket()
            .and_then(|ticket| ticket.worktree.clone())
            .or(self.status.as_ref().map(|status| status.root.clone()));
        let folder = folder.map(PathBuf::from).or(std::env::current_dir().ok()).unwrap_or("/".into());
        let size =
            Size { cols: self.layout.body.width.saturating_sub(2), rows: self.layout.body.height.saturating_sub(2) };
        let opened = FreePane { name, argv, folder, size, history_lines: self.machine.history_lines }
            .open(self.client.home(), &environment());
        self.or_say(opened, |app, label| app.enter(&label.key));
    }

    fn enter(&mut self, key: &PaneKey) {
        self.list_panes();
        if let Some(label) = self.panes.iter().find(|label| label.key == *key).cloned() {
            self.zoomed = true;
            self.type_into(Item::Pane(label), key.clone());
        }
    }

    pub(super) fn chat(&mut self) {
        self.say("opening the chat…");
        let open = |client: crate::api::Client| {
            let key: PaneKey = client.call(Request::Chat { environment: environment() })?;
            Ok((key, client.call(Request::Status)?))
        };
        self.aside(open, |app, opened| {
            app.or_say(opened, |app, (key, status)| {
                app.project_changed(&app.client.project().clone(), Ok(status), Vec::new());
                app.toast = None;
                app.is_free().then(|| app.enter(&key));
            })
        });
    }
}
