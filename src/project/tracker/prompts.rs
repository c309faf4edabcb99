//! Matches prompt files to tickets by the id at the start of their names, as in `p3-02-telegram.md`.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use color_eyre::Result;

use crate::{model::TicketId, project::ticket_file::MAX_FILE, system::files};

pub struct Ids<'a>(HashMap<String, &'a TicketId>);

impl<'a> Ids<'a> {
    pub fn new(ids: impl Iterator<Item = &'a TicketId>) -> Self {
        Self(ids.map(|id| (id.folded(), id)).collect())
    }

    /// The longest id that the name starts with and that ends at a separator: `kan-6a-ask` is not `kan-6`'s.
    pub fn owner(&self, file: &Path) -> Option<&'a TicketId> {
        let stem = stem(file);
        let ends = std::iter::once(stem.len()).chain(stem.rmatch_indices(['-', '_', '.', ' ']).map(|(end, _)| end));
        ends.into_iter().find_map(|end| self.0.get(&stem[..end]).copied())
    }
}

fn stem(file: &Path) -> String {
    file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The prompts by ticket, and the files that were not used. Of several files for one ticket, only an exact name is.
pub fn read<'a>(
    folder: &Path,
    ids: impl Iterator<Item = &'a TicketId>,
) -> Result<(HashMap<TicketId, String>, Vec<PathBuf>)> {
    let is_prompt = |file: &PathBuf| {
        let ending = file.extension().unwrap_or_default().to_ascii_lowercase();
        file.is_file() && !stem(file).starts_with('.') && (ending == "md" || ending == "txt")
    };
    let (ids, mut by_owner) = (Ids::new(ids), BTreeMap::<_, Vec<_>>::new());
    for file in std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_prompt) {
        by_owner.entry(ids.owner(&file)).or_default().push(file);
    }
    let (mut prompts, mut unused) = (HashMap::new(), Vec::new());
    for (owner, mut candidates) in by_owner {
        if let Some(id) = owner {
            let fitting: Vec<_> = (0..candidates.len())
                .filter(|at| candidates.len() == 1 || stem(&candidates[*at]) == id.folded())
                .collect();
            if let [only] = fitting[..] {
                prompts.insert(id.clone(), files::read_text(&candidates.remove(only), MAX_FILE)?.trim().to_owned());
            }
        }
        unused.extend(candidates);
    }
    unused.sort();
    Ok((prompts, unused))
}
