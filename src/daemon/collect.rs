//! Takes a claim's work out of its worktree, and puts it to the guards.

use color_eyre::Result;
use serde_json::json;

use super::effects::Job;
use crate::{
    assets,
    model::{text::*, *},
    swarm::guards::{Inspector, strays, without_secrets},
    workspace::Work,
};

impl Job {
    pub fn collect(&self, ticket: &Ticket, branch: &str, target: Target, carry: Option<Sha>) -> Result<Outcome> {
        let workspace = &self.workspace;
        let values = json!({"id": ticket.id, "title": without_secrets(ticket.label()), "kind": ticket.kind});
        let message = printable(&assets::render(&workspace.home, "commit.md", &values)?);
        let Work { from, mut head } = match workspace.commit(ticket, branch, target, carry.as_ref(), &message)? {
            Ok(work) => work,
            Err(outcome) => return Ok(outcome),
        };
        let (objects, mut inspector) = (workspace.objects()?, Inspector::new(&workspace.commands.guards)?);
        let mut markers = Vec::new();
        let (files, stat) = objects.changes(&from, &head, &mut |path, number, line| {
            let is_marker = ["<<<<<<< ", ">>>>>>> "].iter().any(|marker| line.starts_with(marker));
            markers.extend(is_marker.then(|| format!("{path}:{number}")));
            inspector.read(path, number, line);
        })?;
        if !markers.is_empty() {
            return Ok(Outcome::Red(format!("Conflict markers are left at {}.", list(markers))));
        }
        if !inspector.secrets.is_empty() {
            let advice =
                "Take it out, and read it from the environment. In a test, use a value that is plainly no real one";
            return Ok(Outcome::Red(format!(
                "The work adds what looks like a secret at {}.\n{advice}.",
                list(&inspector.secrets)
            )));
        }
        let (known, mut buried): (Vec<_>, _) = (from.iter().cloned().chain(carry).collect(), false);
        objects.added_in_history(&known, &head, &mut |path, number, line| {
            buried |= inspector.secret_at(path, number, line).is_some();
        })?;
        // A sandboxed agent cannot rewrite its commits, and the one that had the secret may be swarmdeck's own.
        if buried {
            head = workspace.squash(&ticket.id, &known, &head, &message)?;
        }
        let (screenshots, shown) = (workspace.keep_screenshots(&ticket.id)?, inspector.needing_screenshot(&files));
        if screenshots.is_none() && !shown.is_empty() && !ticket.resolves_conflict() && !ticket.is_revert() {
            let how = format!("Save a PNG or JPEG image of the result, of 10 MiB at most, in {SCREENSHOT_FOLDER}/.");
            return Ok(Outcome::Red(format!("A change to {} needs a screenshot.\n{how}", list(shown))));
        }
        let (alarms, strays, began) = (inspector.alarms(&files), strays(ticket, &files), from[0].clone());
        Ok(Outcome::Collected(Box::new(Change { began, head, stat, alarms, strays, screenshots })))
    }
}
