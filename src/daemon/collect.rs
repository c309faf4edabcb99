//! Takes a claim's work out of its worktree, and puts it to the guards.

use color_eyre::Result;
use serde_json::json;

use super::effects::Job;
use crate::{
    assets,
    model::{text::*, *},
    swarm::guards::{Inspector, strays},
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
        let (files, stat) =
            objects.changes(&from, &head, &mut |path, number, line| inspector.read(path, number, line))?;
        if let Some(objection) = inspector.objection() {
            return Ok(Outcome::Red(objection));
        }
        let (known, mut buried): (Vec<_>, _) = (from.iter().cloned().chain(carry).collect(), false);
        objects.added_in_history(&known, &head, &mut |path, number, line| {
            buried |= inspector.secret_at(path, number, line).is_some();
        })?;
        // A sandboxed agent cannot rewrite its commits, and the one that had the secret may be swarmdeck's own.
        if buried {
            head = workspace.squash(&ticket.id, &known, &head, &message)?;
        }
        let screenshots = workspace.keep_screenshots(&ticket.id)?;
        if let Some(demand) = inspector.screenshot_demand(ticket, &files).filter(|_| screenshots.is_none()) {
            return Ok(Outcome::Red(demand));
        }
        let (alarms, strays, began) = (inspector.alarms(&files), strays(ticket, &files), from[0].clone());
        Ok(Outcome::Collected(Box::new(Change { began, head, stat, alarms, strays, screenshots })))
    }
}
