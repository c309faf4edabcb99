//! The requests that reach the orchestrator and the context.

use std::sync::PoisonError;

use color_eyre::{Result, eyre::ensure};
use serde::Serialize;

use super::{
    Project, environment, errand, preflight,
    requests::{Response, later},
};
use crate::{
    context::Index,
    model::*,
    system::{Environment, files},
};

const MAX_REQUEST_BYTES: usize = 64 << 10;

impl Project {
    /// Before the first `start`, it runs in the caller's environment.
    pub(super) fn commission(&mut self, task: Task, environment: Option<Environment>) -> Result<ErrandId> {
        if let Task::Plan { text, .. } | Task::Message(text) = &task {
            ensure!(!text.trim().is_empty(), "say what you want");
            ensure!(
                text.len() <= MAX_REQUEST_BYTES,
                "that is over 64 KiB. Put it in a note under `context`, and name that"
            );
        }
        preflight::check_repository(self)?;
        if self.swarm.state().mode == Mode::NotStarted {
            // The daemon's own environment is whoever's happened to start it.
            let environment = environment
                .ok_or_else(|| color_eyre::eyre::eyre!("{} is not started. Run `swarmdeck start` there", self.name))?;
            self.set_environment(environment::cleaned(environment));
        }
        errand::orchestrator(&self.workspace())?;
        Ok(self.swarm.commission(task)?)
    }

    pub(super) fn open_pane_of(&self, errand: ErrandId) -> Option<PaneKey> {
        let run = self.swarm.errand(errand)?.run.filter(|run| self.workspace().pane(*run).connect().is_ok())?;
        Some(PaneKey::of_run(&self.key, run))
    }

    pub(super) fn consult<T: Serialize>(
        &self,
        ask: impl FnOnce(&Index) -> Result<T> + Send + 'static,
    ) -> Result<Response> {
        let named =
            self.swarm.state().settings.commands.context.iter().map(|path| files::resolve(path.as_ref(), &self.root));
        let roots: Vec<_> = named.map(|path| path.canonicalize().unwrap_or(path)).collect();
        let (shared, lessons, path) =
            (self.index.clone(), self.swarm.lessons(), self.workspace().home.context(&self.key));
        later(move || {
            let mut held = shared.lock().unwrap_or_else(PoisonError::into_inner);
            // One that fails is not put back, so it is opened anew.
            let mut index =
                held.take().filter(|index| index.roots == roots).map_or_else(|| Index::open(&path, roots), Ok)?;
            index.refresh(&lessons)?;
            ask(held.insert(index))
        })
    }
}
