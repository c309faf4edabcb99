//! `[[reviewers]]` in the config.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{AnyCase, Span, distinct, unless_blank};
use crate::model::{Critic, Reviewer, Severity};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Table {
    /// An agent on this machine
    agent: Option<String>,
    /// A bot on GitHub
    bot: Option<String>,
    /// A login that must approve the pull request
    person: Option<String>,
    /// An agent's model
    model: Option<String>,
    /// What an agent should look at most
    focus: Option<String>,
    /// `false` for a bot that reviews each push by itself. Otherwise a comment asks it, once for each head
    ask: Option<bool>,
    /// The least severity that sends work back: `low`, `medium`, `high` (the default) or `critical`
    blocks_at: Option<AnyCase<Severity>>,
    /// After this, its silence goes to you: by default 20 minutes for an agent, 45 for a bot and 8 hours for a person
    timeout: Option<Span>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Table")]
struct One(Reviewer);

impl TryFrom<Table> for One {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, &'static str> {
        let name =
            |name: Option<String>| unless_blank(name).map(|name| name.trim().trim_start_matches('@').to_lowercase());
        let (model, focus) = (unless_blank(table.model), unless_blank(table.focus));
        let (critic, minutes) = match (name(table.agent), name(table.bot), name(table.person)) {
            (Some(agent), None, None) if table.ask.is_none() => (Critic::Agent { agent, model, focus }, 20),
            (Some(_), None, None) => return Err("`ask` is for a `bot`"),
            (None, ..) if model.is_some() || focus.is_some() => return Err("`model` and `focus` are for an `agent`"),
            (None, Some(bot), None) => (Critic::Bot { bot, ask: table.ask.unwrap_or(true) }, 45),
            (None, None, Some(login)) => (Critic::Person(login), 8 * 60),
            _ => return Err("a reviewer has exactly one of `agent`, `bot` and `person`"),
        };
        Ok(Self(Reviewer {
            critic,
            blocks_at: table.blocks_at.map_or(Reviewer::USUAL_BLOCKS_AT, |severity| severity.0),
            timeout: table.timeout.map_or(Duration::from_mins(minutes), |span| span.0),
        }))
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<One>")]
#[schemars(!try_from)]
pub(super) struct Reviewers(#[schemars(with = "Vec<Table>")] pub Vec<Reviewer>);

impl TryFrom<Vec<One>> for Reviewers {
    type Error = String;

    fn try_from(all: Vec<One>) -> Result<Self, String> {
        distinct("reviewer", all.iter().map(|one| one.0.name()))?;
        Ok(Self(all.into_iter().map(|one| one.0).collect()))
    }
}
