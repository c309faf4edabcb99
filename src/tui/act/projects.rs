//! Setting a project up, starting it, and coming back to it.

use std::time::Duration;

use color_eyre::Result;

use crate::{
    api::{Client, DaemonInfo, Imported, Initialised, Request, Selector, Survey},
    model::*,
    system::{environment, files},
    tui::{
        App,
        app::View,
        overlay::{Form, Overlay},
    },
};

/// After this long with no key, the user has been away.
const ABSENCE: Duration = Duration::from_mins(10);

impl App {
    /// There is no status. A repository can be set up, and anywhere else the known projects are shown.
    pub fn look_around(&mut self) {
        self.ask_or(
            Request::Survey { environment: environment() },
            |app, survey: Result<Option<Survey>>| match survey {
                _ if app.status.is_some() => {}
                Ok(survey) => app.survey = survey,
                Err(_) if app.panes.is_empty() && app.typing.is_none() => {
                    (app.view, app.sampled) = (View::Projects, None)
                }
                Err(_) => {}
            },
        );
    }

    pub fn refresh_overview(&mut self) {
        let fetch = |client: Client| -> Result<Vec<Status>> {
            // Only a command of the user's starts a daemon that they have stopped.
            let client = Client::new(client.home(), client.project().clone(), false);
            let projects = client.call::<DaemonInfo>(Request::Info)?.projects;
            Ok(projects
                .into_iter()
                .flat_map(|it| client.for_project(Selector::Around(it.root)).call(Request::Status))
                .collect())
        };
        self.aside(fetch, |app, overview| {
            app.selected.take_if(|_| app.overview.is_empty() && app.view == View::Projects);
            app.overview = overview.unwrap_or_default();
        });
    }

    pub(super) fn set_up(&mut self) {
        self.ask(Request::Init { network: false, environment: environment() }, |app, done: Initialised| {
            app.switch_project(app.client.project().clone());
            app.new_ticket(Default::default());
            app.say(format!("wrote {}", done.config.display()));
        });
    }

    pub(super) fn start(&mut self, until: Option<jiff::Timestamp>) {
        self.ask(Request::Start { environment: environment(), until }, |app, ()| app.say("started"));
    }

    pub(super) fn start_until(&mut self) {
        let form = Form::prompt("Start, and pause at what time of day?", "07:00", |app, text| {
            let time = TimeOfDay::try_from(text).map_err(|why| color_eyre::eyre::eyre!(why));
            app.or_say(time, |app, time| app.start(time.after(app.now, &app.zone)));
        });
        form.open(self);
    }

    pub(super) fn import(&mut self) {
        let form = Form::prompt("Import which file or folder?", "", |app, text| {
            let root = app.status.as_ref().map_or_default(|status| status.root.clone());
            let request = Request::Import { path: files::resolve(text.trim().as_ref(), root.as_ref()), tag: None };
            app.ask(request, |app, all: Vec<Imported>| {
                app.page("Imported", &all.iter().map(Imported::to_string).collect::<String>())
            });
        });
        form.open(self);
    }

    pub fn note_seen(&mut self) {
        if let Some(status) = &self.status {
            self.prefs.seen.insert(status.root.clone(), jiff::Timestamp::now());
        }
    }

    pub fn welcome_back(&mut self) {
        let seen = self.status.as_ref().and_then(|status| self.prefs.seen.get(&status.root)).copied();
        self.note_seen();
        if let Some(since) = seen.filter(|since| *since + ABSENCE < jiff::Timestamp::now()) {
            self.ask(Request::Digest { since: Some(since) }, |app, digest: Digest| {
                if app.is_free() && app.overlays.is_empty() && !(digest.landed.is_empty() && digest.waits.is_empty()) {
                    app.overlays.push(Overlay::Meanwhile(Box::new(digest)));
                }
            });
        }
    }
}
