//! Tickets as clients write them.

use color_eyre::{Result, eyre::eyre};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::*;

/// A ticket that may leave its id and its phase to the project.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
pub struct NewTicket {
    /// Its id and file name [default: the next free T-number]
    #[arg(long)]
    pub id: Option<TicketId>,
    #[arg(long)]
    pub title: Option<String>,
    #[arg(skip)]
    pub prompt: String,
    /// Tickets that must land first
    #[arg(long, value_delimiter = ',', value_name = "IDS")]
    pub depends: Vec<TicketId>,
    /// [default: the open phase]
    #[arg(long)]
    pub phase: Option<Phase>,
    /// Paths that no other ticket in flight may own
    #[arg(long, value_name = "PATHS")]
    pub owns: Vec<String>,
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub model: Option<String>,
    #[arg(long)]
    pub effort: Option<String>,
    #[arg(long)]
    pub kind: Option<String>,
    /// Higher goes first
    #[arg(long, default_value_t = 0, allow_negative_numbers = true)]
    pub priority: i64,
    #[arg(long)]
    pub branch: Option<String>,
    #[arg(long, ignore_case = true)]
    pub merge: Option<MergeMode>,
    /// A check to run as well as the project's
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// Keep it from starting
    #[arg(long)]
    pub draft: bool,
}

impl NewTicket {
    pub fn into_ticket(self, id: TicketId, open_phase: Phase) -> Ticket {
        let Self {
            title,
            prompt,
            depends,
            phase,
            owns,
            agent,
            model,
            effort,
            kind,
            priority,
            branch,
            merge,
            verify,
            draft,
            ..
        } = self;
        let (title, phase, powers) = (title.unwrap_or_default(), phase.unwrap_or(open_phase), Powers { merge, verify });
        Ticket {
            id,
            title,
            prompt,
            depends,
            phase,
            owns: owns.iter().flat_map(|list| text::items(list)).collect(),
            agent,
            model,
            effort,
            kind,
            priority,
            branch,
            draft,
            issue: None,
            powers,
        }
    }
}

/// A ticket's fields. Whatever is left out stays as it is, or takes its default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct Patch {
    /// Letters, digits and dashes, such as templates-api.
    pub id: Option<String>,
    pub title: Option<String>,
    /// All that the agent will know: the goal, the files, the behaviour, what not to build, how to check it.
    pub prompt: Option<String>,
    /// The ids of tickets that must land first.
    pub depends: Option<Vec<String>>,
    /// The user approves each phase before the next begins. The default is the open one.
    pub phase: Option<Phase>,
    /// Paths or globs. Tickets that share one never run together.
    pub owns: Option<Vec<String>>,
    /// It chooses the agent: backend, bug, refactor, frontend, git or design.
    pub kind: Option<String>,
    /// Overrides that choice: codex, claude or gemini.
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Higher starts first. The default is 0.
    pub priority: Option<i64>,
    /// A command that must pass, besides the project's own. The ticket then waits for the user's approval.
    pub verify: Option<String>,
    /// phase, ticket or auto. The ticket then waits for the user's approval.
    pub merge: Option<String>,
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
            owns: self.owns.unwrap_or(ticket.owns),
            kind: set(self.kind, ticket.kind),
            agent: set(self.agent, ticket.agent),
            model: set(self.model, ticket.model),
            effort: set(self.effort, ticket.effort),
            priority: self.priority.unwrap_or(ticket.priority),
            powers: Powers { merge: merge.transpose()?, verify: set(self.verify, ticket.powers.verify) },
            ..ticket
        })
    }

    pub fn into_new(self) -> Result<NewTicket> {
        let (id, phase) = (self.id.as_deref().map(str::parse).transpose()?, self.phase);
        let Ticket {
            title,
            prompt,
            depends,
            owns,
            agent,
            model,
            effort,
            kind,
            priority,
            powers: Powers { merge, verify },
            ..
        } = self.apply(Ticket::new("new".parse()?, ""))?;
        let (title, branch, draft) = (Some(title), None, false);
        Ok(NewTicket {
            id,
            title,
            prompt,
            depends,
            phase,
            owns,
            agent,
            model,
            effort,
            kind,
            priority,
            branch,
            merge,
            verify,
            draft,
        })
    }
}
