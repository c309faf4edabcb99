//! What commits change, and how they would merge. No index or work tree is touched.

use std::collections::HashSet;

use color_eyre::Result;
use git2::{Delta, DiffFindOptions, DiffOptions};

use super::Objects;
use crate::model::{FileChange, Sha, Stat};

/// A path, a line's number, and its text.
pub type EachLine<'a> = &'a mut dyn FnMut(&str, u32, &str);

fn name(file: git2::DiffFile) -> Option<String> {
    file.path().map(|path| path.to_string_lossy().into_owned())
}

impl Objects {
    fn compare(&self, from: Option<&Sha>, to: &Sha, each_added: EachLine) -> Result<(Vec<FileChange>, Stat)> {
        let from = from.map(|from| self.commit(&from.0).and_then(|commit| Ok(commit.tree()?))).transpose()?;
        // A diff looks for attributes in the index, and git2 cannot read a sparse or a split one.
        self.0.set_index(&mut git2::Index::new()?)?;
        // An attribute that calls a file binary must not hide its lines.
        let mut options = DiffOptions::new();
        options.context_lines(0).force_text(true).include_typechange(true);
        let mut diff =
            self.0.diff_tree_to_tree(from.as_ref(), Some(&self.commit(&to.0)?.tree()?), Some(&mut options))?;
        diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
        let (mut stat, mut path) = (Stat { files: diff.deltas().len(), ..Stat::default() }, (None, String::new()));
        let mut each_line = |delta: git2::DiffDelta, _: Option<git2::DiffHunk>, line: git2::DiffLine| {
            let is_text = !line.content().contains(&0);
            stat.removed += usize::from(is_text && line.origin() == '-');
            if is_text && line.origin() == '+' {
                stat.added += 1;
                if path.0.as_deref() != delta.new_file().path_bytes() {
                    path = (delta.new_file().path_bytes().map(Vec::from), name(delta.new_file()).unwrap_or_default());
                }
                each_added(&path.1, line.new_lineno().unwrap_or(0), &String::from_utf8_lossy(line.content()));
            }
            true
        };
        diff.foreach(&mut |_, _| true, None, None, Some(&mut each_line))?;
        let file = |delta: git2::DiffDelta| FileChange {
            old: name(delta.old_file()).filter(|_| delta.status() != Delta::Added),
            new: name(delta.new_file()).filter(|_| delta.status() != Delta::Deleted),
        };
        Ok((diff.deltas().map(file).collect(), stat))
    }

    pub(super) fn differing_paths(&self, from: &Sha, to: &Sha) -> Result<Vec<String>> {
        self.0.set_index(&mut git2::Index::new()?)?;
        let diff =
            self.0.diff_tree_to_tree(Some(&self.commit(&from.0)?.tree()?), Some(&self.commit(&to.0)?.tree()?), None)?;
        Ok(diff.deltas().filter_map(|delta| name(delta.new_file())).collect())
    }

    /// What `to` has that none of `from` has, which for a merge is what was done in merging.
    pub fn changes(&self, from: &[Sha], to: &Sha, each_added: EachLine) -> Result<(Vec<FileChange>, Stat)> {
        let [first, others @ ..] = from else { return self.compare(None, to, each_added) };
        if others.is_empty() {
            return self.compare(Some(first), to, each_added);
        }
        let mut lines = HashSet::new();
        let (theirs, _) =
            self.changes(others, to, &mut |path, number, _| _ = lines.insert((path.to_owned(), number)))?;
        let (mut files, stat) = self.compare(Some(first), to, &mut |path, number, text| {
            if lines.contains(&(path.to_owned(), number)) {
                each_added(path, number, text);
            }
        })?;
        let paths: HashSet<_> = theirs.iter().flat_map(FileChange::paths).collect();
        files.retain(|file| file.paths().any(|path| paths.contains(path)));
        Ok((files, stat))
    }

    /// Every line that any commit adds, or has in its message, on the way from `known` to `to`, even if a later one takes it out.
    pub fn added_in_history(&self, known: &[Sha], to: &Sha, each_added: EachLine) -> Result<()> {
        let mut walk = self.0.revwalk()?;
        walk.push(self.commit(&to.0)?.id())?;
        known.iter().try_for_each(|known| Ok::<_, color_eyre::Report>(walk.hide(self.commit(&known.0)?.id())?))?;
        for id in walk {
            let commit = self.0.find_commit(id?)?;
            (1..)
                .zip(String::from_utf8_lossy(commit.message_bytes()).lines())
                .for_each(|(number, line)| each_added("a commit's message", number, line));
            let parents: Vec<_> = commit.parent_ids().map(|id| Sha(id.to_string())).collect();
            self.changes(&parents, &Sha(commit.id().to_string()), each_added)?;
        }
        Ok(())
    }

    /// The files that would be in conflict.
    pub fn trial_merge(&self, ours: &Sha, theirs: &Sha) -> Result<Vec<String>> {
        let merged = self.0.merge_commits(&self.commit(&ours.0)?, &self.commit(&theirs.0)?, None)?;
        let sides = merged.conflicts()?.flatten().filter_map(|it| it.our.or(it.their).or(it.ancestor));
        Ok(sides.map(|entry| String::from_utf8_lossy(&entry.path).into_owned()).collect())
    }

    /// A commit of these files alone, with no parent. The same files give the same commit.
    pub fn bundle(&self, files: &[(String, Vec<u8>)]) -> Result<Sha> {
        let mut tree = self.0.treebuilder(None)?;
        for (name, bytes) in files {
            tree.insert(name, self.0.blob(bytes)?, git2::FileMode::Blob.into())?;
        }
        let author = git2::Signature::new("swarmdeck", "swarmdeck@invalid", &git2::Time::new(0, 0))?;
        let tree = self.0.find_tree(tree.write()?)?;
        Ok(Sha(self.0.commit(None, &author, &author, "Screenshots", &tree, &[])?.to_string()))
    }

    pub fn file(&self, commit: &Sha, path: &str) -> Result<Vec<u8>> {
        Ok(self.0.revparse_single(&format!("{commit}:{path}"))?.peel_to_blob()?.content().to_vec())
    }
}
