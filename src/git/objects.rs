//! Reading refs, ancestry and trees, with no process started.

use std::path::{Path, PathBuf};

use color_eyre::{
    Result,
    eyre::{WrapErr, eyre},
};
use git2::{Commit, Repository};

use crate::model::Sha;

pub struct Objects(pub(super) Repository);

fn sha(commit: &Commit) -> Sha {
    Sha(commit.id().to_string())
}

impl Objects {
    pub fn open(folder: &Path) -> Result<Self> {
        Repository::open(folder)
            .map(Self)
            .map_err(|error| eyre!("cannot open the repository at {}: {}", folder.display(), error.message()))
    }

    /// The user's main checkout, from anywhere in it or in one of its linked worktrees.
    pub fn main_checkout(inside: &Path) -> Result<PathBuf> {
        let outside = || {
            eyre!(
                "{} is not in a git repository. Go to one, run `git init`, or name a project with -p",
                inside.display()
            )
        };
        let found = Repository::discover(inside).map_err(|error| match error.code() {
            git2::ErrorCode::NotFound => outside(),
            _ => eyre!("cannot open the repository around {}: {}", inside.display(), error.message()),
        })?;
        let main = found.is_worktree().then(|| Repository::open(found.commondir()).ok()).flatten();
        let root = main.as_ref().and_then(Repository::workdir).or(found.workdir()).ok_or_else(outside)?;
        Ok(root.canonicalize()?)
    }

    /// The folder that all worktrees share.
    pub fn common_folder(&self) -> PathBuf {
        self.0.commondir().components().collect()
    }

    /// This worktree's own git folder.
    pub fn own_folder(&self) -> &Path {
        self.0.path()
    }

    pub(super) fn commit(&self, revision: &str) -> Result<Commit<'_>> {
        let found = self.0.revparse_single(revision).and_then(|object| object.peel_to_commit());
        found.map_err(|error| eyre!("{revision} is no commit here: {}", error.message()))
    }

    pub fn resolve(&self, revision: &str) -> Result<Sha> {
        self.commit(revision).map(|commit| sha(&commit))
    }

    pub fn tip(&self, branch: &str) -> Option<Sha> {
        self.reference(&format!("refs/heads/{branch}"))
    }

    pub fn reference(&self, name: &str) -> Option<Sha> {
        self.0.refname_to_id(name).ok().map(|id| Sha(id.to_string()))
    }

    /// As it is written, and as `insteadOf` rewrites it.
    pub fn remote_urls(&self, remote: &str) -> Vec<String> {
        let written = self.0.config().and_then(|config| config.get_string(&format!("remote.{remote}.url")));
        let rewritten =
            self.0.find_remote(remote).map(|remote| String::from_utf8_lossy(remote.url_bytes()).into_owned());
        written.into_iter().chain(rewritten).collect()
    }

    pub(super) fn signs_commits(&self) -> bool {
        self.0.config().and_then(|config| config.get_bool("commit.gpgsign")).unwrap_or(false)
    }

    pub fn has_commits(&self) -> bool {
        self.0.head().is_ok()
            || self.0.references_glob("refs/heads/*").is_ok_and(|mut branches| branches.next().is_some())
    }

    fn points_to(&self, reference: &str, prefix: &str) -> Option<String> {
        let reference = self.0.find_reference(reference).ok()?;
        Some(str::from_utf8(reference.symbolic_target_bytes()?).ok()?.strip_prefix(prefix)?.to_owned())
    }

    pub fn current_branch(&self) -> Option<String> {
        self.points_to("HEAD", "refs/heads/")
    }

    /// The remote's default branch, or else the usual name that exists, or else the current branch.
    pub fn default_branch(&self) -> String {
        let remote = self.points_to("refs/remotes/origin/HEAD", "refs/remotes/origin/");
        let mut usual = remote.into_iter().chain(["main", "master", "trunk"].map(String::from));
        usual.find(|branch| self.tip(branch).is_some()).or_else(|| self.current_branch()).unwrap_or("main".into())
    }

    /// `core.hooksPath`, if it is relative.
    pub fn hooks_path(&self) -> Option<PathBuf> {
        self.0.config().ok()?.get_path("core.hooksPath").ok().filter(|path| path.is_relative())
    }

    pub fn has_hook(&self, name: &str) -> bool {
        let named = self.0.config().and_then(|config| config.get_path("core.hooksPath")).ok();
        let folder = named.map(|path| self.0.workdir().unwrap_or(self.0.path()).join(path));
        folder.unwrap_or(self.common_folder().join("hooks")).join(name).exists()
    }

    pub fn is_branch_name(name: &str) -> bool {
        git2::Branch::name_is_valid(name).unwrap_or(false)
    }

    /// Whether `commit` is `tip` or in its history.
    pub fn contains(&self, tip: &Sha, commit: &Sha) -> Result<bool> {
        let (tip, commit) = (self.commit(&tip.0)?.id(), self.commit(&commit.0)?.id());
        Ok(tip == commit || self.0.graph_descendant_of(tip, commit)?)
    }

    pub fn merge_base(&self, a: &Sha, b: &Sha) -> Result<Sha> {
        let base = self.0.merge_base(self.commit(&a.0)?.id(), self.commit(&b.0)?.id());
        Ok(Sha(base.wrap_err_with(|| format!("{} and {} share no history", a.short(), b.short()))?.to_string()))
    }

    pub fn tree(&self, commit: &Sha) -> Result<String> {
        Ok(self.commit(&commit.0)?.tree_id().to_string())
    }

    /// Whether any commit after `from`, up to `to`, has something else at this path than `from` has.
    pub fn touches(&self, from: &Sha, to: &Sha, path: &str) -> Result<bool> {
        let entry =
            |commit: &Commit| commit.tree().map(|tree| tree.get_path(Path::new(path)).ok().map(|entry| entry.id()));
        let (from, mut walk) = (self.commit(&from.0)?, self.0.revwalk()?);
        walk.push(self.commit(&to.0)?.id())?;
        walk.hide(from.id())?;
        for id in walk {
            let found = entry(&self.0.find_commit(id?)?)?;
            if found.is_some() && found != entry(&from)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The highest `N` for which the ref `{prefix}N` exists.
    pub fn last_numbered(&self, prefix: &str) -> Result<Option<u32>> {
        let references = self.0.references_glob(&format!("{prefix}*"))?.flatten();
        Ok(references.filter_map(|reference| reference.name().ok()?.strip_prefix(prefix)?.parse().ok()).max())
    }
}
