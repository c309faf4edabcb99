//! A ticket's worktree, from its making to its removal.

use std::path::{Path, PathBuf};

use color_eyre::{
    Result,
    eyre::{OptionExt, WrapErr, bail},
};

use super::{Work, Workspace};
use crate::{
    git::Git,
    model::{text::list, *},
    system::Home,
};

pub(super) fn saved_prefix(id: &TicketId) -> String {
    format!("refs/swarmdeck/{id}/")
}

impl Workspace {
    pub(super) fn ticket_git(&self, id: &TicketId) -> Git {
        self.git(&Place::Ticket(id.clone()))
    }

    pub fn prepare(
        &self,
        ticket: &Ticket,
        known_branch: Option<&str>,
        target: Target,
        carry: Option<Sha>,
        undo: Option<(Sha, Sha)>,
    ) -> Result<Outcome> {
        let (git, tip) = (self.ticket_git(&ticket.id), self.tip(target)?);
        let (branch, fresh) = self.make_worktree(ticket, known_branch, &tip)?;
        // A worktree that is made anew has only what was committed, and the last save has the rest.
        if let Some(snapshot) = self.last_saved(&ticket.id)?.filter(|_| fresh && known_branch.is_some()) {
            let objects = git.objects()?;
            if objects.resolve(&format!("{snapshot}^"))? == objects.resolve("HEAD")? {
                git.restore(&snapshot, &branch)?;
            }
        }
        let base = ticket.resolves_conflict().then(|| self.tip(Target::Base)).transpose()?;
        let name = |target| self.commands.branch(target);
        let sources = [
            carry.map(|carry| (carry, "the pull request")),
            Some((tip.clone(), name(target))),
            base.map(|base| (base, name(Target::Base))),
        ];
        let mut conflicts = Vec::new();
        for (commit, source) in sources.into_iter().flatten() {
            if conflicts.is_empty() {
                // Git refuses if uncommitted work is in the way. The candidate is merged later in any case.
                conflicts = self.take_in(&ticket.id, &branch, &commit, source)?.unwrap_or_default();
            }
        }
        if let Some((before, after)) = undo {
            // No agent has been here yet, so all that this could drop is an earlier try at the same.
            git.reset_to(&tip)?;
            git.return_to_branch(&branch)?;
            conflicts = git.undo(&before, &after)?;
        }
        self.make_screenshot_folder(&ticket.id)?;
        self.furnish(git.folder())?;
        Ok(Outcome::Prepared { path: git.folder().to_string_lossy().into_owned(), branch, conflicts })
    }

    /// The inner result is git's: the files in conflict, or why it would not merge.
    fn take_in(&self, id: &TicketId, branch: &str, commit: &Sha, source: &str) -> Result<Result<Vec<String>>> {
        let git = self.ticket_git(id);
        let objects = git.objects()?;
        if objects.contains(&objects.resolve("HEAD")?, commit)? {
            return Ok(Ok(Vec::new()));
        }
        self.keep_on_branch(id, branch)?;
        Ok(git.merge(commit, &format!("Merge {source} into {branch}")))
    }

    /// Returns the branch, and whether the worktree is new. A branch that swarmdeck did not make is never touched.
    fn make_worktree(&self, ticket: &Ticket, known_branch: Option<&str>, start: &Sha) -> Result<(String, bool)> {
        let (main, git, _lock) = (self.main(), self.ticket_git(&ticket.id), self.lock());
        let path = git.folder();
        if git.is_half_made() || (known_branch.is_some() && !path.exists()) {
            let _ = main.remove_worktree(path);
        }
        if path.exists() {
            let branch = known_branch.map(str::to_owned).or(git.objects()?.current_branch());
            return Ok((branch.unwrap_or_else(|| ticket.branch()), false));
        }
        Home::make_private(path.parent().unwrap_or(path))?;
        let objects = main.objects()?;
        let failed = || format!("cannot make the worktree of {}", ticket.id);
        if let Some(branch) = known_branch.filter(|branch| objects.tip(branch).is_some()) {
            main.add_worktree(path, &[], branch).wrap_err_with(failed)?;
            return Ok((branch.to_owned(), true));
        }
        let mut names =
            std::iter::once(ticket.branch()).chain((2..).map(|number| format!("{}-{number}", ticket.branch())));
        let branch = names.find(|name| objects.tip(name).is_none() && name != INTEGRATION).unwrap_or_default();
        if self.take_spare(path, &branch, start) {
            return Ok((branch, true));
        }
        main.add_worktree(path, &["--no-track", "-b", &branch], &start.0).wrap_err_with(failed).inspect_err(|_| {
            if objects.tip(&branch).as_ref() == Some(start) {
                let _ = main.delete_branch(&branch);
            }
        })?;
        Ok((branch, true))
    }

    /// If the agent has switched branches, a commit there could move a branch that is not the ticket's.
    fn keep_on_branch(&self, id: &TicketId, branch: &str) -> Result<()> {
        let git = self.ticket_git(id);
        let objects = git.objects()?;
        if objects.current_branch().as_deref() == Some(branch) {
            return Ok(());
        }
        let _lock = self.lock();
        if let Some(left) = objects.tip(branch) {
            git.keep(&format!("{}left-", saved_prefix(id)), &left)?;
        }
        git.return_to_branch(branch)
    }

    /// Commits what the agent left. The inner error is why there is no work to take.
    pub fn commit(
        &self,
        ticket: &Ticket,
        branch: &str,
        target: Target,
        carry: Option<&Sha>,
        message: &str,
    ) -> Result<Result<Work, Outcome>> {
        let git = self.ticket_git(&ticket.id);
        let objects = git.objects()?;
        let red = |why| Ok(Err(Outcome::Red(why)));
        if let Err(error) = self
            .keep_on_branch(&ticket.id, branch)
            .and_then(|()| git.commit_all(&self.private(), message, !self.was_set_up_elsewhere(&ticket.id)))
        {
            return red(format!("The work could not be committed.\n\n{error:#}"));
        }
        let conflicts = carry.map(|carry| self.take_in(&ticket.id, branch, carry, "the pull request")?).transpose()?;
        if let Some(files) = conflicts.filter(|files| !files.is_empty()) {
            let advice = "Keep what they did, and remove the markers";
            return red(format!(
                "Someone has pushed to the pull request, and that conflicts in {}. {advice}.",
                list(files)
            ));
        }
        let head = objects.resolve("HEAD")?;
        let began = objects.merge_base(&head, &self.tip(target)?)?;
        // A conflict may rightly be resolved by keeping one side whole. The merge itself is then the work.
        if head == began || (objects.tree(&head)? == objects.tree(&began)? && !ticket.resolves_conflict()) {
            return Ok(Err(Outcome::NoChange));
        }
        for path in &self.private() {
            if objects.touches(&began, &head, path)? {
                let undo = format!("git reset --mixed {}", began.short());
                return red(format!("{path} is private, and a commit holds it. Undo the commits with `{undo}`."));
            }
        }
        let base =
            ticket.resolves_conflict().then(|| objects.merge_base(&head, &self.tip(Target::Base)?)).transpose()?;
        Ok(Ok(Work { from: [began].into_iter().chain(base).collect(), head }))
    }

    /// Without its `.git` a folder can be neither saved nor worked in, and its missing files are nobody's change.
    /// Returns where it has gone, so that the worktree can be made again.
    fn set_aside(&self, id: &TicketId, folder: &Path) -> Result<PathBuf> {
        let remains = self.home.checkouts(&self.project_key).join("remains");
        Home::make_private(&remains)?;
        let place = tempfile::TempDir::with_prefix_in(format!("{id}-"), remains)?.keep();
        std::fs::rename(folder, &place).wrap_err_with(|| format!("cannot move {} aside", folder.display()))?;
        Ok(place)
    }

    pub fn release(&self, id: &TicketId, clearing: &Clearing) -> Result<Outcome> {
        let (main, git) = (self.main(), self.ticket_git(id));
        let present = git.folder().exists();
        if present && !git.folder().join(".git").exists() {
            let place = self.set_aside(id, git.folder())?;
            bail!("its worktree had lost its .git, so it could not be saved. What was left is in {}", place.display());
        }
        let saved = present.then(|| git.save(&saved_prefix(id), &self.private())).transpose();
        let saved =
            saved.wrap_err_with(|| format!("its work could not be saved, so {} is kept", git.folder().display()))?;
        if *clearing == Clearing::Nothing {
            return Ok(Outcome::Released { saved, removal: Removal::NotAsked });
        }
        if present && let Some(why) = git.unsavable()? {
            return Ok(Outcome::Released {
                saved,
                removal: Removal::Kept(format!("{why}. See {}", git.folder().display())),
            });
        }
        let _lock = self.lock();
        main.remove_worktree(git.folder()).or_else(|error| if present { Err(error) } else { Ok(()) })?;
        if let Clearing::CheckoutAndBranch { branch, target, head } = clearing {
            let objects = main.objects()?;
            let left = objects.tip(branch);
            if left.is_some()
                && (left == *head || left.map_or(Ok(false), |left| objects.contains(&self.tip(*target)?, &left))?)
            {
                // It is refused if the user has the branch checked out, and then it is theirs.
                let _ = main.delete_branch(branch);
            }
            if let Some((saved, head)) = saved.as_ref().zip(head.as_ref())
                && objects.tree(&objects.resolve(saved)?)? != objects.tree(head)?
            {
                return Ok(Outcome::Released { saved: Some(saved.clone()), removal: Removal::RemovedWithMore });
            }
        }
        Ok(Outcome::Released { saved, removal: Removal::Removed })
    }

    fn last_saved(&self, id: &TicketId) -> Result<Option<String>> {
        let prefix = saved_prefix(id);
        Ok(self.objects()?.last_numbered(&prefix)?.map(|number| format!("{prefix}{number}")))
    }

    pub fn worktrees(&self) -> Vec<TicketId> {
        let folders =
            std::fs::read_dir(self.home.checkouts(&self.project_key).join("tickets")).into_iter().flatten().flatten();
        folders.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    /// Saves and removes the worktrees of tickets that the project no longer has. Returns a line about each.
    pub fn clean_orphans(&self, orphans: Vec<TicketId>) -> Vec<String> {
        let clean = |id: TicketId| match self.release(&id, &Clearing::Checkout) {
            Ok(Outcome::Released { removal: Removal::Kept(why), .. }) => format!("kept the worktree of {id}: {why}"),
            Ok(_) => format!("removed the worktree of {id}; its work is under {}", saved_prefix(&id)),
            Err(error) => format!("{id}: {error:#}"),
        };
        orphans.into_iter().map(clean).collect()
    }

    /// Whether a ticket's worktree holds more than this head, as it does when a person has worked there.
    pub fn differs_from(&self, id: &TicketId, head: &Sha) -> Result<bool> {
        let git = self.ticket_git(id);
        Ok(git.folder().exists()
            && git.objects()?.tree(&git.snapshot(&self.private())?)? != git.objects()?.tree(head)?)
    }

    /// Brings the last saved state back into the worktree. What was there is saved first.
    pub fn restore(&self, ticket: &Ticket, known_branch: Option<&str>) -> Result<Outcome> {
        let (git, objects, prefix) = (self.ticket_git(&ticket.id), self.objects()?, saved_prefix(&ticket.id));
        let snapshot = self.last_saved(&ticket.id)?.ok_or_eyre(format!("nothing is saved under {prefix}"))?;
        let (branch, _) = self.make_worktree(ticket, known_branch, &objects.resolve(&format!("{snapshot}^"))?)?;
        self.keep_on_branch(&ticket.id, &branch)?;
        git.save(&format!("{prefix}replaced-"), &self.private())?;
        git.restore(&snapshot, &branch)?;
        self.furnish(git.folder())?;
        Ok(Outcome::Prepared { path: git.folder().to_string_lossy().into_owned(), branch, conflicts: Vec::new() })
    }

    /// A ticket's work as it stands, committed or not.
    pub fn diff_of_ticket(&self, id: &TicketId, target: Target) -> Result<String> {
        let git = self.ticket_git(id);
        color_eyre::eyre::ensure!(
            git.folder().exists(),
            "the worktree of {id} is gone. `swarmdeck restore {id}` brings back what was saved"
        );
        git.diff(&self.tip(target)?, &git.snapshot(&self.private())?)
    }

    /// What approving the phase would put into the base.
    pub fn diff_of_phase(&self) -> Result<String> {
        self.main().diff(&self.tip(Target::Base)?, &self.tip(Target::Integration)?)
    }
}
