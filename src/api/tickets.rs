//! Tickets as clients write them.

use color_eyre::{Result, eyre::eyre};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::*;

/// A ticket that may leave its id and its phase to the project.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct NewTicket {
    #[command(flatten)]
    pub fields: Patch,
    #[arg(long)]
    pub branch: Option<String>,
    /// Keep it from starting
    #[arg(long)]
    pub draft: bool,
}

/// A ticket's fields. Whatever is left out stays as it is, or takes its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Patch {
    /// Letters, digits and dashes, such as templates-api.
    #[arg(long, help = "Its id and file name [default: the next free T-number]")]
    pub id: Option<String>,
    #[arg(long)]
    pub title: Option<String>,
    /// All that the agent will know: the goal, the files, the behaviour, what not to build, how to check it.
    #[arg(skip)]
    pub prompt: Option<String>,
    /// The ids of tickets that must land first.
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    pub depends: Option<Vec<String>>,
    /// The user approves each phase before the next begins. The default is the open one.
    #[arg(long, help = "[default: the open phase]")]
    pub phase: Option<Phase>,
    /// Paths or globs. Tickets that share one never run together.
    #[arg(long, value_name = "PATHS")]
    pub owns: Option<Vec<String>>,
    /// It chooses the agent: backend, bug, refactor, frontend, git or design.
    #[arg(long)]
    pub kind: Option<String>,
    /// Overrides that choice: codex, claude or gemini.
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub model: Option<String>,
    #[arg(long)]
    pub effort: Option<String>,
    /// Higher starts first. The default is 0.
    #[arg(long, allow_negative_numbers = true)]
    pub priority: Option<i64>,
    /// A command that must pass, besides the project's own. The ticket then waits for the user's approval.
    #[arg(long, value_name = "COMMAND", help = "A check to run as well as the project's")]
    pub verify: Option<String>,
    /// phase, ticket or auto. The ticket then waits for the user's approval.
    #[arg(long, help = "phase, ticket or auto")]
    pub merge: Option<String>,
}

impl From<Patch> for NewTicket {
    fn from(fields: Patch) -> Self {
        Self { fields, ..Self::default() }
    }
}

impl Patch {
    /// An empty text takes a setting away.
    pub fn apply(self, ticket: Ticket) -> Result<Ticket> {
        let set = |new: Option<String>, old: Option<String>| {
            new.map_or(old, |new| Some(new).filter(|new| !new.trim().is_empty()))
        };
        let merge = set(self.merge, ticket.powers.merge.map(|merge| merge.to_string())).map(|word| {
            clap::ValueEnum::from_str(&word, true).map_err(|_| eyre!("`merge` is {word:?}. Use phase, ticket or auto"))
        });
        let depends = self.depends.map(|ids| ids.iter().map(|id| id.parse()).collect()).transpose()?;
        Ok(Ticket {
            title: self.title.unwrap_or(ticket.title),
            prompt: self.prompt.unwrap_or(ticket.prompt),
            depends: depends.unwrap_or(ticket.depends),
            phase: self.phase.unwrap_or(ticket.phase),
            owns: self.owns.map_or(ticket.owns, |lists| lists.iter().flat_map(|list| text::items(list)).collect()),
            kind: set(self.kind, ticket.kind),
            agent: set(self.agent, ticket.agent),
            model: set(self.model, ticket.model),
            effort: set(self.effort, ticket.effort),
            priority: self.priority.unwrap_or(ticket.priority),
            powers: Powers { merge: merge.transpose()?, verify: set(self.verify, ticket.powers.verify) },
            ..ticket
        })
    }
}
