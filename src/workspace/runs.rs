//! The programs that run in a checkout, each in a pane.

use std::{path::PathBuf, time::Duration};

use color_eyre::Result;

use super::Workspace;
use crate::{
    model::{PaneKey, Place, RunId},
    pane::{Label, Manner, Pane, Size, Spec},
    system::{Environment, Home, files},
};

pub struct Launch {
    pub name: String,
    pub project: String,
    pub argv: Vec<String>,
    /// Added to the project's environment.
    pub variables: Environment,
    pub manner: Manner,
    pub timeout: Option<Duration>,
    pub history_lines: usize,
}

impl Workspace {
    pub fn pane(&self, run: RunId) -> Pane {
        Pane::new(&self.home, &PaneKey::of_run(&self.project_key, run))
    }

    /// The prompt is kept beside the pane's log, so it is never in a commit.
    pub fn write_prompt(&self, run: RunId, prompt: &str) -> Result<PathBuf> {
        let pane = self.pane(run);
        Home::make_private(pane.folder())?;
        let path = pane.folder().join("prompt.md");
        files::write_whole(&path, prompt.as_bytes(), true)?;
        Ok(path)
    }

    pub fn open(&self, place: &Place, run: RunId, launch: Launch) -> Result<Pane> {
        let Launch { name, project, argv, variables, manner, timeout, history_lines } = launch;
        let label = Label { key: PaneKey::of_run(&self.project_key, run), name, project: Some(project), worker: true };
        let spec = Spec { label, argv, folder: self.path(place), size: Size::DEFAULT, history_lines, manner, timeout };
        let mut environment = Environment::clone(&self.environment);
        environment.extend(variables);
        Pane::open(&self.home, &spec, &environment)
    }
}
