//! The effects that involve GitHub.

use std::time::Duration;

use color_eyre::{
    Result,
    eyre::{bail, ensure, eyre},
};
use serde_json::json;

use super::effects::Job;
use crate::{
    assets,
    github::{Bot, GitHub, Merged},
    model::{text::*, *},
    swarm::guards::Inspector,
    system::Home,
};

const NAMES_TRIED: u32 = 20;

/// The bots among the reviewers, each with whether it is to be asked.
pub fn bots(home: &Home, commands: &Commands) -> Result<Vec<(Bot, bool)>> {
    let load = |(name, ask): (&String, bool)| {
        let found: Option<Bot> =
            if name.contains('/') { None } else { assets::toml(home, &format!("bots/{name}.toml"))? };
        let file = home.config().join("bots").join(format!("{name}.toml"));
        let mut bot = found.ok_or_else(|| {
            eyre!("there is no bot `{name}`. Use codex, gemini, claude or copilot, or write {}", file.display())
        })?;
        bot.name.clone_from(name);
        Ok((bot, ask))
    };
    let named = commands.reviewers.iter().filter_map(|reviewer| match &reviewer.critic {
        Critic::Bot { bot, ask } => Some((bot, *ask)),
        _ => None,
    });
    named.map(load).collect()
}

impl Job {
    pub fn on_github(&self, action: Action) -> Result<Outcome> {
        let outcome = self.github.clone().map_err(Into::into).and_then(|github| {
            github.space_writes(Duration::from_secs(1).min(self.limits.github_poll / 10));
            match action {
                Action::Publish(proposal) => self.publish(&github, &proposal),
                Action::Watch(links) => self.watch(&github, &links),
                Action::Rerun { runs, .. } => {
                    runs.iter().try_for_each(|run| github.rerun(*run)).map(|()| Outcome::Done)
                }
                Action::MergePull { link, candidate, .. } => self.merge_pull(&github, &link, &candidate),
                Action::CloseIssue { number, sha, .. } => github.close_issue(number, &sha).map(|()| Outcome::Done),
                _ => bail!("that is not done on GitHub"),
            }
        });
        outcome.or_else(|error| error.downcast().map(Outcome::Unreachable))
    }

    fn watch(&self, github: &GitHub, links: &[PullLink]) -> Result<Outcome> {
        let (workspace, base) = (&self.workspace, &self.workspace.commands.base);
        let bots: Vec<_> = bots(&workspace.home, &workspace.commands)?.into_iter().map(|(bot, _)| bot).collect();
        let (tip, mut sight) = github.watch(base, links, &bots)?;
        if workspace.tip(Target::Base).ok().as_ref() != Some(&tip) {
            workspace.remote(&github.forge, &github.access.token).fetch(base)?;
        }
        // Dependents start from the base as it is here, so a merge counts only once that holds it.
        let (objects, fetched) = (workspace.objects()?, workspace.tip(Target::Base)?);
        let is_here = |sha: &Sha| objects.contains(&fetched, sha).unwrap_or(false);
        let lagging = |pull: &Sighting| matches!(&pull.state, PullState::Merged(sha) if !is_here(sha));
        let late: Vec<_> = sight.pulls.iter().filter(|pull| lagging(pull)).map(|pull| pull.number).collect();
        sight.pulls.retain(|pull| !late.contains(&pull.number));
        sight.gap = late.first().map(|number| format!("#{number} is merged, but {base} lacks it")).or(sight.gap);
        if sight.pulls.iter().any(|pull| matches!(pull.state, PullState::Merged(_))) {
            workspace.catch_up_base();
        }
        Ok(Outcome::Seen(Box::new(sight)))
    }

    fn merge_pull(&self, github: &GitHub, link: &PullLink, candidate: &Candidate) -> Result<Outcome> {
        let (workspace, commands) = (&self.workspace, &self.workspace.commands);
        let merged = github.merge(&commands.base, link, candidate, commands.github.merge_method)?;
        workspace.remote(&github.forge, &github.access.token).fetch(&commands.base)?;
        let is_here = |sha| workspace.tip(Target::Base).and_then(|tip| workspace.objects()?.contains(&tip, sha));
        Ok(match merged {
            Merged::As(ref sha) if is_here(sha).unwrap_or(false) => {
                workspace.catch_up_base();
                Outcome::Landed(sha.clone())
            }
            Merged::InQueue => Outcome::Done,
            Merged::As(_) | Merged::TooLate => Outcome::TipMoved,
        })
    }

    fn publish(&self, github: &GitHub, proposal: &Proposal) -> Result<Outcome> {
        let (workspace, Proposal { sha, link, .. }) = (&self.workspace, proposal);
        let (base, remote) = (&workspace.commands.base, workspace.remote(&github.forge, &github.access.token));
        let first = link.as_ref().map_or(&proposal.branch, |link| &link.branch);
        let names = [first.clone()].into_iter().chain((2..NAMES_TRIED).map(|number| format!("{first}-{number}")));
        for branch in names.filter(|name| name != base) {
            let (open, mut theirs) = (github.find(base, &branch)?, remote.tip(&branch)?);
            if theirs.as_ref().is_some_and(|theirs| workspace.objects().and_then(|it| it.resolve(&theirs.0)).is_err()) {
                remote.fetch(&branch)?;
                theirs = workspace.objects()?.reference(&format!("refs/remotes/{}/{branch}", github.forge.remote));
            }
            let known = link.clone().or(open.as_ref().map(|open| open.link(&branch)));
            let within = theirs.as_ref().map_or(Ok(true), |theirs| workspace.objects()?.contains(sha, theirs))?;
            match (known.clone(), &theirs) {
                (Some(link), Some(theirs)) if !within => return Ok(Outcome::Diverged(link, theirs.clone())),
                // A branch with no pull request is left to whoever made it.
                (None, Some(theirs)) if theirs != sha && !(within && branch.starts_with("swarm/")) => continue,
                // It has been merged or closed, and the next look says which.
                (Some(link), _) if open.is_none() && theirs.as_ref() == Some(sha) => {
                    return Ok(Outcome::Published(link));
                }
                _ => {}
            }
            self.refuse_secrets(sha, theirs)?;
            let images =
                proposal.parts.iter().filter_map(|part| Some(&part.change.as_ref()?.screenshots.as_ref()?.commit));
            let images = images.map(|commit| (commit, format!("refs/swarmdeck/screenshots/{commit}")));
            remote.push(&images.chain([(sha, format!("refs/heads/{branch}"))]).collect::<Vec<_>>())?;
            let body = self.describe(&github.forge, proposal)?;
            open.iter().try_for_each(|open| github.describe(open, &body))?;
            let title = printable(&without_secrets(&proposal.title));
            let link =
                known.map_or_else(|| github.open(base, &branch, &title, &body).map(|it| it.link(&branch)), Ok)?;
            let bots = bots(&workspace.home, &workspace.commands)?;
            let asks: Vec<_> = bots.iter().filter(|(_, ask)| *ask).filter_map(|(bot, _)| bot.ask.as_ref()).collect();
            github.ask_for_reviews(&link, &format!("{} {}", proposal.head, proposal.retries), &asks)?;
            return Ok(Outcome::Published(link));
        }
        bail!("{} has {NAMES_TRIED} other branches named like {first}. Delete some", github.forge)
    }

    /// Each ticket has been searched already. This is for what people have committed since.
    fn refuse_secrets(&self, sha: &Sha, pushed: Option<Sha>) -> Result<()> {
        let (inspector, mut found) = (Inspector::new(&self.workspace.commands.guards)?, Vec::new());
        let known: Vec<_> = pushed.into_iter().chain([self.workspace.tip(Target::Base)?]).collect();
        let mut search = |path: &str, number, line: &str| found.extend(inspector.secret_at(path, number, line));
        self.workspace.objects()?.added_in_history(&known, sha, &mut search)?;
        ensure!(
            found.is_empty(),
            "a commit adds what looks like a secret at {}, so nothing is pushed. Take it out of the history, or list the file in `allow_secrets`",
            list(found)
        );
        Ok(())
    }

    fn describe(&self, forge: &Forge, proposal: &Proposal) -> Result<String> {
        let part = |part: &Part| {
            let change = part.change.as_ref();
            let images = change.and_then(|change| change.screenshots.as_ref()).into_iter().flat_map(|images| {
                images.names.iter().map(|name| format!("https://{forge}/blob/{}/{name}?raw=true", images.commit))
            });
            json!({
                "id": part.id, "title": as_code(&part.title), "summary": as_block(&without_secrets(&part.summary)),
                "stat": change.map(|change| change.stat.to_string()), "reviewed_by": as_code(&list(&part.reviewed_by)),
                "strays": as_code(&list(change.iter().flat_map(|change| &change.strays))),
                "screenshots": images.collect::<Vec<_>>(),
            })
        };
        // A check's command may have a password in it.
        let gates = proposal
            .gates
            .iter()
            .filter(|gate| gate.is_open() && gate.kind != GateKind::Setup && !gate.kind.is_on_github());
        let gates = gates.filter(|gate| gate.kind != GateKind::Approval).map(|gate| match gate.kind {
            GateKind::Verify => as_code("✓ verify"),
            _ => as_code(&gate.to_string()),
        });
        let values =
            json!({"parts": proposal.parts.iter().map(part).collect::<Vec<_>>(), "gates": gates.collect::<Vec<_>>()});
        Ok(printable(&without_secrets(&assets::render(&self.workspace.home, "pull-request.md", &values)?)))
    }
}

/// As code, text mentions nobody, closes no issue and loads no image.
fn as_code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{}`", text.replace('`', "'").replace('\n', " ")) }
}

fn as_block(text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    if text.trim().is_empty() { String::new() } else { format!("{fence}text\n{}\n{fence}", text.trim()) }
}
