//! Prompts, themes and agent presets that are built in. A user's file of the same name overrides each.

use std::path::PathBuf;

use bytesize::ByteSize;
use color_eyre::{Result, eyre::eyre};
use minijinja::{ErrorKind, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde::{Serialize, de::DeserializeOwned};

use crate::system::{Home, files};

const MAX_FILE: ByteSize = ByteSize::mib(1);

/// The presets in the order in which they are looked for.
pub const PRESETS: [&str; 4] = ["codex", "claude", "gemini", "opencode"];

const BUILT_IN: [(&str, &str); 15] = [
    ("agents/gemini.toml", include_str!("agents/gemini.toml")),
    ("agents/opencode.toml", include_str!("agents/opencode.toml")),
    ("prompts/merge.md", include_str!("../../prompts/merge.md")),
    ("prompts/resume.md", include_str!("../../prompts/resume.md")),
    ("prompts/stalled.md", include_str!("../../prompts/stalled.md")),
    ("agents/claude.toml", include_str!("agents/claude.toml")),
    ("agents/codex.toml", include_str!("agents/codex.toml")),
    ("prompts/commit.md", include_str!("../../prompts/commit.md")),
    ("prompts/conflicts.md", include_str!("../../prompts/conflicts.md")),
    ("prompts/fix.md", include_str!("../../prompts/fix.md")),
    ("prompts/nudge.md", include_str!("../../prompts/nudge.md")),
    ("prompts/redirect.md", include_str!("../../prompts/redirect.md")),
    ("prompts/repair.md", include_str!("../../prompts/repair.md")),
    ("prompts/work.md", include_str!("../../prompts/work.md")),
    ("themes/default.toml", include_str!("../../themes/default.toml")),
];

fn load(home: &Home, name: &str) -> Result<Option<(PathBuf, String)>> {
    let path = home.config().join(name);
    if path.exists() {
        return files::read_text(&path, MAX_FILE).map(|text| Some((path, text)));
    }
    Ok(BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| (name.into(), (*text).to_owned())))
}

/// None if there is no file of that name.
pub fn toml<T: DeserializeOwned>(home: &Home, name: &str) -> Result<Option<T>> {
    load(home, name)?.map(|(path, text)| crate::system::toml::parse(&path, &text)).transpose()
}

/// The values are only ever inserted, so template syntax in a ticket stays text.
pub fn render(home: &Home, name: &str, values: &impl Serialize) -> Result<String> {
    let mut templates = minijinja::Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates
        .set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?);
    let loader_home = home.clone();
    templates.set_loader(move |name| match load(&loader_home, &format!("prompts/{name}")) {
        Ok(found) => Ok(found.map(|(_, text)| text)),
        Err(error) => Err(minijinja::Error::new(ErrorKind::InvalidOperation, format!("{error:#}"))),
    });
    let rendered = templates.get_template(name).and_then(|template| template.render(Serde(values)));
    rendered
        .map_err(|error| eyre!("{error}. Mend or remove the template in {}", home.config().join("prompts").display()))
}
