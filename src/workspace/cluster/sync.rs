//! Keeps a ticket's worktree and its twin on a node in step, in both directions.
//!
//! Only the allocation that holds the worktree's lease may change it, so a node that comes back brings in nothing stale.

use std::{
    fs::File,
    io::{Seek, Write},
    path::PathBuf,
};

use color_eyre::{Result, eyre::WrapErr};
use serde::{Deserialize, Serialize};

use super::{
    link::{Line, Link, answer, cut},
    protocol::*,
};
use crate::{
    git::{Git, State},
    model::*,
    workspace::{Workspace, checkout::saved_prefix},
};

#[derive(Default, Serialize, Deserialize)]
struct Lease {
    allocation: String,
    /// The last state that both sides had.
    shared: Option<State>,
}

impl Lease {
    fn read(mut file: &File) -> Self {
        file.rewind()
            .ok()
            .and_then(|()| serde_json::from_reader(std::io::BufReader::new(file)).ok())
            .unwrap_or_default()
    }

    /// It is padded and written in one piece, so neither a kill nor a full disk leaves half of it.
    fn write(&self, mut file: &File) -> Result<()> {
        file.rewind()?;
        Ok(file.write_all(format!("{:<512}", serde_json::to_string(self)?).as_bytes())?)
    }
}

impl Workspace {
    pub(in crate::workspace) fn lease_file(&self, id: &TicketId) -> Result<PathBuf> {
        Ok(self.ticket_git(id).objects()?.own_folder().join("swarmdeck-lease"))
    }

    /// While this is held, no node's work comes in. None for a worktree that never had a node.
    pub fn hold_still(&self, id: &TicketId) -> Option<File> {
        let file = File::options().read(true).write(true).open(self.lease_file(id).ok()?).ok()?;
        file.lock().ok().map(|()| file)
    }
}

impl Link {
    fn git(&self) -> Git {
        self.workspace.ticket_git(&self.away.ticket)
    }

    pub(super) fn take_lease(&self) -> Result<()> {
        File::options().create(true).append(true).open(self.workspace.lease_file(&self.away.ticket)?)?;
        let stale = |file: &File| Lease::read(file).allocation != self.away.seat.allocation;
        let lease = Lease { allocation: self.away.seat.allocation.clone(), shared: None };
        self.workspace.hold_still(&self.away.ticket).filter(stale).map_or(Ok(()), |file| lease.write(&file))
    }

    fn lease(&self) -> Option<(File, Lease)> {
        let file = self.workspace.hold_still(&self.away.ticket)?;
        let lease = Some(Lease::read(&file)).filter(|lease| lease.allocation == self.away.seat.allocation)?;
        Some((file, lease))
    }

    /// Writing over bytes that are there does not fail for want of room.
    pub(super) fn end_lease(&self) {
        let _ = self.lease().map(|(file, _)| Lease::default().write(&file));
    }

    pub(super) fn has_lease(&self) -> bool {
        self.lease().is_some()
    }

    /// Where both sides have changed the same lines, the agent's version stays and the one here is saved.
    pub(super) fn sync(&self, screenshots: bool) -> Result<()> {
        let (file, mut lease) =
            self.lease().ok_or_else(|| Outage::passing("the worktree is gone, or another node has it"))?;
        let (git, private) = (self.git(), self.workspace.private());
        let mut line = self.send(Call::Look { since: lease.shared.clone(), screenshots })?;
        let looked: Looked = answer(&mut line).wrap_err_with(|| self.about("read"))?;
        let agreed = match lease.shared.as_ref().zip(looked.state.as_ref()) {
            Some((shared, theirs)) if shared != theirs => {
                let agreed = self.take(&mut line, shared, theirs).wrap_err_with(|| self.about("fetched"))?;
                lease.shared = Some(theirs.clone());
                lease.write(&file)?;
                agreed
            }
            _ => git.state(&private)?,
        };
        if screenshots && !self.workspace.commands.guards.screenshots.is_empty() {
            let images =
                looked.screenshots.iter().map(|image| Ok((image.path.rsplit('/').take(1).collect(), image.bytes()?)));
            self.workspace.replace_screenshots(&self.away.ticket, &images.collect::<Result<Vec<_>>>()?)?;
        }
        if looked.state.as_ref() != Some(&agreed) {
            self.give(looked, &agreed).wrap_err_with(|| self.about("updated"))?;
        }
        Lease { shared: Some(agreed), ..lease }.write(&file)
    }

    fn about(&self, done: &str) -> String {
        format!("the work on {} could not be {done}", self.away.seat.node.name)
    }

    fn take(&self, line: &mut Line, shared: &State, theirs: &State) -> Result<State> {
        let (git, private, prefix) = (self.git(), self.workspace.private(), saved_prefix(&self.away.ticket));
        git.unpack(receive_pack(line, git.scratch_file()).map_err(cut)?, true)?;
        let (objects, ours) = (git.objects()?, git.state(&private)?);
        let (agreed, is_whole) = objects.reconcile(shared, &ours, theirs)?;
        if !is_whole {
            git.save(&format!("{prefix}replaced-"), &private)?;
        }
        if !objects.contains(&agreed.head, &ours.head)? {
            git.keep(&format!("{prefix}left-"), &ours.head)?;
        }
        if agreed != ours && !git.adopt(Some(&ours), &agreed, &self.away.branch, &private)? {
            return Err(Outage::passing("someone has changed the worktree meanwhile").into());
        }
        Ok(agreed)
    }

    /// The base and the integration branch go along, so an agent can compare with them as it does here.
    fn give(&self, Looked { state: from, cached, .. }: Looked, to: &State) -> Result<()> {
        let (git, workspace) = (self.git(), &self.workspace);
        let named = |target| Some((workspace.commands.branch(target).to_owned(), workspace.tip(target).ok()?));
        let branches: Vec<_> = [Target::Base, Target::Integration].into_iter().filter_map(named).collect();
        let wanted = to.objects().chain(branches.iter().map(|(_, tip)| tip));
        let pack = git.pack(wanted, from.iter().flat_map(State::objects).chain(&cached))?;
        let mut line = self.send(Call::Put { from, to: to.clone(), branches, customs: git.customs()? })?;
        send_pack(line.get_ref(), pack).map_err(cut)?;
        if answer(&mut line)? { Ok(()) } else { Err(Outage::passing("the agent has changed it meanwhile").into()) }
    }
}
