//! What the user writes: redirects, tickets and requests for a plan. Text that cannot be sent comes back.

use color_eyre::Result;

use crate::{
    api::{Added, Patch, Request},
    model::*,
    system::environment,
    tui::{
        App,
        app::View,
        overlay::{Form, Overlay},
    },
};

impl App {
    pub(super) fn redirect(&mut self, ids: Vec<TicketId>, draft: &str, now: bool) {
        let title = format!("{} {}", if now { "Interrupt" } else { "Redirect" }, text::list(&ids));
        let form = Form::prompt(title, draft, move |app, text| {
            if !text.trim().is_empty() {
                app.overlays.retain(|overlay| !matches!(overlay, Overlay::Decision(..)));
                app.prefs.remember(&text);
                app.send(ids, text, now);
            }
        });
        form.with_history().open(self);
    }

    pub(super) fn send(&mut self, ids: Vec<TicketId>, text: String, now: bool) {
        for id in ids.clone() {
            self.receipts.insert(id.clone(), ("sending".into(), self.now));
            let (text, all) = (text.clone(), ids.clone());
            self.ask_or(
                Request::Send { ticket: id.to_string(), text: text.clone(), now },
                move |app, reply: Result<Delivery>| {
                    app.receipts
                        .insert(id.clone(), (reply.as_ref().map_or("not sent".into(), Delivery::to_string), app.now));
                    (reply.is_err() && app.is_free()).then(|| app.redirect(vec![id], &text, now));
                    app.or_say(reply, |app, _| {
                        app.say(text::list(
                            all.iter().filter_map(|id| Some(format!("{id}: {}", app.receipts.get(id)?.0))),
                        ))
                    });
                },
            );
        }
    }

    pub(super) fn new_ticket(&mut self, [title, depends, owns, kind, prompt]: [String; 5]) {
        let fields = [
            ("Title", "the prompt's first line", &*title),
            ("After", "tickets that must land first, such as T-1, T-2", &depends),
            ("Owns", "paths that no other ticket edits meanwhile", &owns),
            ("Kind", "backend, bug, frontend, design", &kind),
            ("Prompt", "What should be built, what should not, and how to check it", &prompt),
        ];
        let form = Form::of("New ticket".into(), &fields, |app, texts| {
            let texts: [String; 5] = texts.try_into().unwrap_or_default();
            let [title, depends, owns, kind, prompt] =
                texts.clone().map(|text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
            let words = |text: Option<String>| text.as_deref().map(crate::model::text::items);
            let patch = Patch {
                prompt: prompt.or(title.clone()),
                title,
                depends: words(depends),
                owns: words(owns),
                kind,
                ..Patch::default()
            };
            if patch.prompt.is_none() {
                app.new_ticket(texts);
                return app.say("the prompt is empty. Say what to build");
            }
            app.ask_or(Request::Draft(vec![patch]), move |app, reply: Result<[Added; 1]>| {
                reply.is_err().then(|| app.new_ticket(texts));
                app.or_say(reply, |app, [added]| app.say(format!("added {} to phase {}", added.id, added.phase)));
            });
        });
        form.open(self);
    }

    pub(super) fn plan(&mut self, draft: &str) {
        let form = Form::prompt("Plan: what do you want?", draft, |app, text| {
            app.prefs.remember(&text);
            app.view = View::Agents;
            app.say("the orchestrator is planning");
            app.ask(
                Request::Plan { text, accept: false, environment: environment() },
                |app, Conclusion { answer, drafts }| match answer {
                    Ok(answer) if app.is_free() && app.overlays.is_empty() => {
                        app.view = if drafts.is_empty() { app.view } else { View::Inbox };
                        app.page(&format!("The orchestrator filed {}", text::counted(drafts.len(), "draft")), &answer);
                    }
                    Ok(_) => app.say(format!("the orchestrator filed {}", text::counted(drafts.len(), "draft"))),
                    Err(why) => app.say(format!("the orchestrator failed: {why}")),
                },
            );
        });
        form.with_history().open(self);
    }
}
