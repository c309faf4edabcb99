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

macro_rules! built_in {
    ($($root:literal: $($name:literal)+;)+) => { &[$($(($name, include_str!(concat!($root, $name))),)+)+] };
}

const BUILT_IN: &[(&str, &str)] = built_in! {
    "": "agents/claude.toml" "agents/codex.toml" "agents/gemini.toml" "agents/opencode.toml"
        "bots/claude.toml" "bots/codex.toml" "bots/copilot.toml" "bots/gemini.toml" "job.hcl";
    "../../": "prompts/commit.md" "prompts/conflicts.md" "prompts/fix.md" "prompts/merge.md" "prompts/nudge.md"
        "prompts/pull-request.md" "prompts/redirect.md" "prompts/repair.md" "prompts/resume.md" "prompts/review.md"
        "prompts/chat.md" "prompts/design.md" "prompts/message.md" "prompts/orchestrator.md" "prompts/plan.md"
        "prompts/rewrite.md" "prompts/schedule.md" "prompts/stalled.md" "prompts/work.md"
        "themes/default.toml" "themes/dark.toml" "themes/light.toml" "themes/high-contrast.toml"
        "themes/catppuccin.toml" "themes/gruvbox.toml";
};

fn load(home: &Home, name: &str) -> Result<Option<(PathBuf, String)>> {
    let path = home.config().join(name);
    if path.exists() {
        return files::read_text(&path, MAX_FILE).map(|text| Some((path, text)));
    }
    Ok(BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| (name.into(), (*text).to_owned())))
}

pub fn text(home: &Home, name: &str) -> Result<String> {
    load(home, name)?.map(|(_, text)| text).ok_or_else(|| eyre!("there is no {name}"))
}

/// Those that are built in, without their endings.
pub fn names_in(folder: &str) -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().filter_map(move |(name, _)| name.strip_prefix(folder)?.split('.').next())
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
