//! Lists of paths and globs, as the config and `owns` have them.

use globset::{GlobBuilder, GlobSet};

/// A pattern covers what it names and all under it, in any letter case. With a leading `!` it takes that back, and the
/// last pattern that covers a path decides. One with a wildcard and no slash applies in every folder.
#[derive(Clone, Debug)]
pub struct PathSet {
    globs: GlobSet,
    includes: Vec<bool>,
}

fn bare(pattern: &str) -> &str {
    let path = pattern.trim_start_matches('!').trim_start_matches("./").trim_matches('/');
    if path.is_empty() || path == "." { "*" } else { path }
}

pub fn as_glob(pattern: &str) -> String {
    let anywhere = if bare(pattern).contains('*') && !pattern.contains('/') { "**/" } else { "" };
    format!("{anywhere}{}", bare(pattern))
}

impl PathSet {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Self, globset::Error> {
        let (mut globs, mut includes) = (GlobSet::builder(), Vec::new());
        for pattern in patterns {
            // Brackets are as likely to be a folder's name, as in `app/[id]/`.
            for path in [as_glob(pattern), globset::escape(bare(pattern))] {
                for glob in [format!("{path}/**"), path] {
                    globs.add(GlobBuilder::new(&glob).literal_separator(true).case_insensitive(true).build()?);
                    includes.push(!pattern.starts_with('!'));
                }
            }
        }
        Ok(Self { globs: globs.build()?, includes })
    }

    pub fn covers(&self, path: &str) -> bool {
        self.globs.matches(path).into_iter().max().is_some_and(|last| self.includes[last])
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_covers_what_is_under_it_until_a_later_one_takes_it_back() {
        let patterns = [".swarm/", "*.tsx", "src/*.rs", "app/[id]", "!.swarm/tickets"];
        let set = super::PathSet::new(patterns).unwrap();
        let covered = [".swarm/config.toml", ".SWARM/x", "a/b/c.tsx", "src/a.rs", "app/[id]/page.js"];
        let left = [".swarm/tickets/A.md", ".swarms", "src/a/b.rs", "x/.swarm/y"];
        assert_eq!((covered.map(|path| set.covers(path)), left.map(|path| set.covers(path))), ([true; 5], [false; 4]));
    }
}
