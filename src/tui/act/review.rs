//! Opening a diff, and sending a comment on one of its lines.

use color_eyre::Result;

use crate::{
    api::{Client, Request},
    model::*,
    system::{desktop, process},
    terminal::Notice,
    tui::{
        App,
        actions::Action,
        overlay::{self, Form, LineKind, Overlay, Review},
    },
};

impl App {
    /// The selected ticket's work, or else the phase that waits for approval.
    pub fn diff_subject(&self) -> Option<Subject> {
        let approval =
            self.decision_for(Action::Choose(Choice::Approve)).map(|(it, _)| it).filter(|it| it.commit.is_some());
        let has_work = self.selected_ticket().filter(|ticket| ticket.worktree.is_some() || ticket.sha.is_some());
        let selected =
            self.selected_subject().filter(|subject| has_work.is_some() || matches!(subject, Subject::Phase(_)));
        let approval = approval.map(|decision| decision.subject.clone());
        if self.decision_shown().is_some() { approval.or(selected) } else { selected.or(approval) }
    }

    pub(super) fn review(&mut self) {
        let Some(subject) = self.diff_subject() else { return };
        let decision = self.inbox().iter().find(|it| it.subject == subject && it.commit.is_some()).cloned();
        let name = subject.to_string();
        let fetch = move |client: Client| {
            client.call::<String>(Request::Diff { subject: Some(name) }).map(|patch| overlay::parse(&patch))
        };
        self.aside(fetch, move |app, files: Result<Vec<_>>| {
            app.or_say(files, |app, files| match files.is_empty() {
                true => app.say(format!("{subject} has changed nothing yet")),
                false if app.is_free() => {
                    app.overlays.push(Overlay::Review(Box::new(Review::new(subject, decision, files))))
                }
                false => {}
            })
        });
    }

    /// Has the file that is open coloured, unless it has been.
    pub fn colour_diff(&mut self) {
        let Some(Overlay::Review(review)) = self
            .overlays
            .last_mut()
            .filter(|top| matches!(top, Overlay::Review(it) if !it.coloured.contains(&it.file)))
        else {
            return;
        };
        let (at, mut file) = (review.file, review.files[review.file].clone());
        review.coloured.push(at);
        self.aside(
            move |_| {
                overlay::colour(&mut file);
                file
            },
            move |app, coloured| {
                // Another diff may have been opened since.
                let is_same = |file: &&mut overlay::DiffFile| {
                    file.lines.iter().map(|it| &it.text).eq(coloured.lines.iter().map(|it| &it.text))
                };
                if let Some(file) = app.open_review().and_then(|review| review.files.get_mut(at)).filter(is_same) {
                    file.lines = coloured.lines;
                }
            },
        );
    }

    fn open_review(&mut self) -> Option<&mut Review> {
        self.overlays
            .iter_mut()
            .rev()
            .find_map(|overlay| if let Overlay::Review(review) = overlay { Some(&mut **review) } else { None })
    }

    /// A ticket's agent gets it as a redirect. For a phase, it begins a rejection, which files a fix.
    pub fn comment(&mut self, review: &Review) {
        let (file, spot) = (&review.files[review.file], (review.file, review.cursor));
        let place = match file.lines.get(review.cursor).filter(|line| line.kind != LineKind::Hunk) {
            Some(line) if line.kind == LineKind::Removed => {
                format!("{}, the removed line `{}`", file.path, text::head(line.text.trim(), 200))
            }
            Some(line) => format!("{}:{} (`{}`)", file.path, line.number, text::head(line.text.trim(), 200)),
            None => file.path.clone(),
        };
        let Some(id) = review
            .subject
            .ticket()
            .filter(|id| self.ticket(id).is_some_and(|it| it.status == TicketStatus::Running))
            .cloned()
        else {
            return match &review.subject {
                Subject::Ticket(_) => self.new_ticket(["", "", "", "", &format!("About {place}: ")].map(String::from)),
                phase => self.reject(phase.to_string(), &format!("About {place}: ")),
            };
        };
        let form = Form::prompt(format!("Tell {id} about {place}"), "", move |app, text| {
            if let Some(review) = app.open_review().filter(|_| !text.trim().is_empty()) {
                // The agent goes back to work, so this diff is no longer one that can be approved.
                review.decision = None;
                review.comments.push((spot.0, spot.1, text.clone()));
                app.send(vec![id], format!("About {place}: {text}"), false);
            }
        });
        form.with_history().open(self);
    }

    pub(super) fn open_pull_request(&mut self) {
        let Some(url) = self.decision_shown().and_then(|it| it.link.clone()).or(self.pull_request()) else { return };
        // The link is GitHub's word, and the opener would run whatever handles any other scheme.
        if url.starts_with("https://") && !self.seat.is_remote {
            let quiet = std::process::Stdio::null;
            let opened = std::process::Command::new(desktop::OPENER)
                .arg(&url)
                .stdin(quiet())
                .stdout(quiet())
                .stderr(quiet())
                .spawn();
            opened.into_iter().for_each(process::reap_later);
        }
        self.say(format!("copied {url}"));
        self.notices.push(Notice::Copy(url));
    }
}
