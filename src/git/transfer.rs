//! Carrying a worktree's state to another repository: its objects as a pack, and then its HEAD and files.

use std::{
    fs::File,
    io::{Seek, Write},
    path::Path,
};

use color_eyre::{Result, eyre::ensure};
use git2::{FileFavor, MergeOptions};
use serde::{Deserialize, Serialize};

use super::{Git, Objects};
use crate::{model::Sha, system::process};

/// A smaller pack is unpacked, or a night would leave thousands of them.
const KEPT_PACK_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub head: Sha,
    /// The other side of a merge that is under way.
    merging: Option<Sha>,
    /// All files that are not ignored or private.
    tree: Sha,
}

/// What a repository needs of its origin's settings to see and commit the same files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Customs {
    identity: Vec<(String, String)>,
    excludes: String,
    shallow: String,
}

impl State {
    pub fn objects(&self) -> impl Iterator<Item = &Sha> {
        [&self.head, &self.tree].into_iter().chain(&self.merging)
    }
}

impl Objects {
    pub fn has(&self, object: &Sha) -> bool {
        object.0.bytes().all(|byte| byte.is_ascii_hexdigit()) && self.0.revparse_single(&object.0).is_ok()
    }

    /// Both sides' changes since `base`, and whether all of ours are in it. Where lines conflict, theirs stay. If files
    /// conflict in another way, or both have committed, it is theirs alone.
    pub fn reconcile(&self, base: &State, ours: &State, theirs: &State) -> Result<(State, bool)> {
        let moved = |side: &State| (&side.head, &side.merging) != (&base.head, &base.merging);
        if ours == base || ours == theirs || (moved(ours) && moved(theirs)) {
            return Ok((theirs.clone(), ours == base || ours == theirs));
        }
        let tree = |state: &State| self.0.revparse_single(&state.tree.0)?.peel_to_tree();
        for (favor, is_whole) in [(FileFavor::Normal, true), (FileFavor::Theirs, false)] {
            let mut merged = self.0.merge_trees(
                &tree(base)?,
                &tree(ours)?,
                &tree(theirs)?,
                Some(MergeOptions::new().file_favor(favor)),
            )?;
            if !merged.has_conflicts() {
                let tree = Sha(merged.write_tree_to(&self.0)?.to_string());
                return Ok((State { tree, ..if moved(ours) { ours } else { theirs }.clone() }, is_whole));
            }
        }
        Ok((theirs.clone(), false))
    }
}

impl Git {
    /// An empty repository whose objects are named as `like` is. No branch of it counts as checked out.
    pub fn init(&self, like: &Sha) -> Result<()> {
        let format = if like.0.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        self.run(&["init", "--quiet", "--initial-branch=swarmdeck-cache", format]).map(drop)
    }

    pub fn state(&self, private: &[String]) -> Result<State> {
        self.check_pointer()?;
        let objects = self.objects()?;
        let (head, merging) = (objects.resolve("HEAD")?, objects.resolve("MERGE_HEAD").ok());
        Ok(State { head, merging, tree: Sha(self.tree_of_files(private)?) })
    }

    /// Returns false, and changes no file, if the worktree is no longer at `from`. Only files that differ are written. All
    /// ends up staged, so nothing outside a sparse checkout is dropped.
    pub fn adopt(&self, from: Option<&State>, state: &State, branch: &str, private: &[String]) -> Result<bool> {
        let (objects, reference) = (self.objects()?, format!("refs/heads/{branch}"));
        ensure!(state.objects().all(|object| objects.has(object)), "the work has not arrived whole");
        let is_unchanged = || {
            self.stage_all(private, None)?;
            let now = (objects.resolve("HEAD")?, Sha(self.run(&["write-tree"])?));
            Ok::<_, color_eyre::Report>(from.is_none_or(|from| (&from.head, &from.tree) == (&now.0, &now.1)))
        };
        if !is_unchanged()? {
            return Ok(false);
        }
        // The first way refuses to touch a file that was just edited, and also a private one that a commit now holds.
        if from.is_none_or(|from| self.run(&["read-tree", "-m", "-u", &from.tree.0, &state.tree.0]).is_err()) {
            if from.is_some() && !is_unchanged()? {
                return Ok(false);
            }
            self.run(&["read-tree", "--reset", "-u", &state.tree.0])?;
        }
        if objects.tip(branch).as_ref() != Some(&state.head) {
            self.point(&reference, &state.head)?;
        }
        if objects.current_branch().as_deref() != Some(branch) {
            self.run(&["symbolic-ref", "HEAD", &reference])?;
        }
        let note = objects.own_folder().join("MERGE_HEAD");
        match &state.merging {
            Some(other) => std::fs::write(note, format!("{other}\n"))?,
            None if note.exists() => drop(self.run(&["merge", "--quit"])?),
            None => {}
        }
        Ok(true)
    }

    /// Git refuses if a worktree has it checked out, and then it stays.
    pub fn mirror_branch(&self, branch: &str, tip: &Sha) {
        let _ = self.run(&["branch", "--quiet", "--force", "--no-track", "--", branch, &tip.0]);
    }

    /// An unnamed file on the repository's disk.
    pub fn scratch_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(self.objects()?.common_folder())?)
    }

    /// All that `wanted` needs beyond `known`. What is not here says nothing, and is left out of that.
    pub fn pack<'a>(
        &self,
        wanted: impl Iterator<Item = &'a Sha>,
        known: impl Iterator<Item = &'a Sha>,
    ) -> Result<File> {
        let (objects, mut list, mut pack) = (self.objects()?, self.scratch_file()?, self.scratch_file()?);
        let known = known.filter(|object| objects.has(object)).map(|object| format!("^{object}\n"));
        list.write_all(wanted.map(|object| format!("{object}\n")).chain(known).collect::<String>().as_bytes())?;
        self.filter(&["pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout"], list, &pack)?;
        pack.rewind()?;
        Ok(pack)
    }

    /// With `strict`, an object that is malformed, or that refers to a missing one, is refused.
    pub fn unpack(&self, pack: File, strict: bool) -> Result<()> {
        let is_small = pack.metadata()?.len() < KEPT_PACK_BYTES;
        let mut arguments =
            if is_small { vec!["unpack-objects", "-q"] } else { vec!["index-pack", "--stdin", "--fix-thin"] };
        arguments.extend(strict.then_some("--strict"));
        self.filter(&arguments, pack, &self.scratch_file()?)
    }

    fn filter(&self, arguments: &[&str], mut input: File, output: &File) -> Result<()> {
        let (mut command, mut errors) = (self.command(arguments), self.scratch_file()?);
        input.rewind()?;
        command.stdin(input).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let status = process::status_within(&mut command, self.patience)?;
        errors.rewind()?;
        ensure!(status.success(), "git says: {}", std::io::read_to_string(errors)?.trim());
        Ok(())
    }

    pub fn customs(&self) -> Result<Customs> {
        let (common, author) = (self.objects()?.common_folder(), self.run(&["var", "GIT_AUTHOR_IDENT"])?);
        let (name, rest) = author.split_once(" <").unwrap_or_default();
        let identity = [("user.name", name), ("user.email", rest.split('>').next().unwrap_or_default())];
        let variable = |name: &str| self.environment.get(name).map(Path::new);
        let usual = variable("XDG_CONFIG_HOME").map(Into::into).or(variable("HOME").map(|home| home.join(".config")));
        let global = self.run(&["config", "--type=path", "core.excludesFile"]).ok().map(|path| self.folder.join(path));
        let global = global.or(usual.map(|config| config.join("git/ignore"))).unwrap_or_default();
        let read = |path: &Path| String::from_utf8_lossy_owned(std::fs::read(path).unwrap_or_default());
        Ok(Customs {
            identity: identity.map(|(key, value)| (key.into(), value.into())).into(),
            excludes: [read(&global), read(&common.join("info/exclude"))].join("\n"),
            shallow: read(&common.join("shallow")),
        })
    }

    pub fn follow_customs(&self, customs: &Customs) -> Result<()> {
        let objects = self.objects()?;
        let mut config = objects.0.config()?.open_level(git2::ConfigLevel::Local)?;
        customs.identity.iter().try_for_each(|(key, value)| config.set_str(key, value))?;
        let write = |name, text: &str| {
            crate::system::files::write_whole(&objects.common_folder().join(name), text.as_bytes(), true)
        };
        write("info/exclude", &customs.excludes)?;
        if !customs.shallow.is_empty() {
            write("shallow", &customs.shallow)?;
        }
        Ok(())
    }
}
