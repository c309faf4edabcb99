//! TOML files that people write, with errors that name the place.

use std::path::Path;

use color_eyre::{Result, eyre::eyre};
use serde::de::DeserializeOwned;

use crate::model::text::explain_serde;

/// Top-level keys may be in any letter case.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    let located = |error: toml::de::Error| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or(text);
        let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count()) + 1;
        let number = before.split('\n').count();
        let cause = match text.lines().nth(number - 1).is_some_and(|line| line.contains('\u{a0}')) {
            true => ". This line has a no-break space, which TOML does not take for a space",
            false => "",
        };
        eyre!("{}:{number}:{column}: {}{cause}", path.display(), explain_serde(error.message()))
    };
    let mut folded = text.to_owned();
    for key in toml::de::DeTable::parse(text).map_err(located)?.get_ref().keys() {
        folded[key.span()].make_ascii_lowercase();
    }
    toml::from_str(&folded).map_err(located)
}
