//! Texts to read: a ticket's details, and the reports.

use color_eyre::Result;

use crate::{
    api::{Diagnosis, Request, TicketFiles},
    model::{text::printable, *},
    system::environment,
    tui::{
        App,
        overlay::{Form, Overlay, Pager},
    },
};

impl App {
    pub(super) fn page(&mut self, title: &str, text: &str) {
        self.page_of(title, &[("", text.to_owned())]);
    }

    /// A section with no text is left out.
    fn page_of(&mut self, title: &str, sections: &[(&str, String)]) {
        let (area, mut lines) = (self.layout.pager_area(None), Vec::new());
        for (heading, text) in sections.iter().filter(|(_, text)| !text.trim().is_empty()) {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.extend((!heading.is_empty()).then(|| format!("\x1b[1m{}", printable(heading))));
            lines.extend(printable(text).replace('\t', "    ").lines().map(String::from));
        }
        if self.is_free() {
            self.overlays.push(Overlay::Pager(Box::new(Pager::new(title.into(), lines, None, area, false))));
        }
    }

    pub(super) fn details(&mut self) {
        let Some(view) = self.selected_ticket().cloned() else { return };
        let ticket = view.id.to_string();
        let fetch = move |client: crate::api::Client| -> Result<_> {
            Ok((client.call(Request::Files { ticket: ticket.clone() })?, client.call(Request::Timeline { ticket })?))
        };
        self.aside(fetch, move |app, fetched| {
            app.or_say(fetched, |app, (files, timeline)| app.show_details(&view, files, timeline))
        });
    }

    pub fn show_details(&mut self, view: &TicketView, files: TicketFiles, timeline: Vec<Entry>) {
        let TicketFiles { ticket, file, setbacks, guidance, runs } = files;
        let facts = [
            ("state", format!("{} {}  {}", view.stage.glyph(), view.stage, view.detail())),
            ("phase", view.phase.to_string()),
            ("after", text::list(&view.depends)),
            ("owns", ticket.owns.join(", ")),
            ("agent", text::list(view.agent.iter().chain(&ticket.model).chain(&ticket.effort))),
            ("node", text::list(&view.node)),
            ("kind", text::list(&ticket.kind)),
            ("verify", text::list(&ticket.powers.verify)),
            ("branch", text::list(view.branch.iter().chain(&view.pull_request))),
            ("worktree", text::list(&view.worktree)),
            ("file", file.display().to_string()),
        ];
        let facts =
            facts.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name:<9} {value}\n"));
        let attempt = |runs: &[(PastRun, PaneKey)]| {
            let (number, roles) = (runs[0].0.attempt, text::list(runs.iter().map(|(run, _)| run.role)));
            let spend = Some(Spend::of(view.usage.iter().filter(|usage| usage.attempt == number)))
                .filter(|spend| spend.tokens > 0);
            format!("{number}. {roles}{}\n", spend.map_or_default(|spend| format!("; {spend}")))
        };
        let sections = [
            ("", facts.collect()),
            ("Prompt", ticket.prompt),
            ("Prompt as the orchestrator rewrote it", guidance.rewritten.map_or_default(|(_, prompt)| prompt)),
            ("Attempts", runs.chunk_by(|a, b| a.0.attempt == b.0.attempt).map(attempt).collect()),
            ("Setbacks", setbacks.iter().map(|setback| format!("- {}\n", setback.replace('\n', "\n  "))).collect()),
            (
                "Timeline",
                timeline
                    .into_iter()
                    .map(|entry| Entry { ticket: None, ..entry }.line(self.zone.clone()) + "\n")
                    .collect(),
            ),
            ("Cost", view.usage.iter().map(|usage| format!("{}: {}\n", usage.model, Spend::of([usage]))).collect()),
        ];
        self.page_of(&format!("{} {}", view.id, view.title), &sections);
    }

    pub(super) fn doctor(&mut self) {
        self.say("running the checks…");
        self.ask(Request::Doctor { environment: environment() }, |app, findings: Vec<Diagnosis>| {
            app.page("Doctor", &findings.iter().map(Diagnosis::to_string).collect::<String>())
        });
    }

    pub(super) fn stats(&mut self) {
        self.ask(Request::Stats, |app, stats: Vec<Stats>| app.page("Stats", &Stats::table(&stats)));
    }

    pub(super) fn search(&mut self) {
        let form = Form::prompt("Search your notes", "", |app, query| {
            app.ask(Request::Search { query: query.clone(), limit: 20 }, move |app, found: Vec<Passage>| {
                match &found[..] {
                    [] => app.say("nothing matches. `context` in .swarm/config.toml names the notes"),
                    found => app.page_of(
                        &query,
                        &found.iter().map(|it| (&*it.source, it.text.trim().to_owned())).collect::<Vec<_>>(),
                    ),
                }
            })
        });
        form.open(self);
    }
}
