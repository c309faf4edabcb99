//! A ticket as Markdown: optional YAML front matter, then the prompt.

use std::path::Path;

use bytesize::ByteSize;
use color_eyre::{Result, eyre::eyre};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::{AnyCase, one_or_many, unless_blank};
use crate::model::{MergeMode, Phase, Powers, Ticket, TicketId, text::explain_serde};

pub const MAX_FILE: ByteSize = ByteSize::mib(1);

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FrontMatter {
    /// Shown in lists and used in the commit. The default is the prompt's first line
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// Tickets that must land first, in this phase or an earlier one
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    depends: Vec<TicketId>,
    /// 1 by default. `add` writes the open phase
    phase: Option<Phase>,
    /// Paths or globs. Tickets whose entries could name the same file never run together
    #[serde(deserialize_with = "one_or_many", skip_serializing_if = "Vec::is_empty")]
    owns: Vec<String>,
    /// For this ticket only
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    /// Its agent's model
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    /// A word that [routes](orchestrator.md#routes) and prompt templates can use. `conflict`, `repair` and `revert` are
    /// swarmdeck's own
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<String>,
    /// Higher starts first. The default is 0
    #[serde(skip_serializing_if = "Option::is_none")]
    priority: Option<i64>,
    /// `swarm/ID` by default. If that branch exists already it is left alone, and `-2` is added to the name
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    /// Overrides the project's, so a hotfix need not wait for its phase
    #[serde(skip_serializing_if = "Option::is_none")]
    merge: Option<AnyCase<MergeMode>>,
    /// Its agent's effort
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<String>,
    /// `true` keeps it from starting until `swarmdeck accept`. It holds up only the tickets that depend on it
    #[serde(skip_serializing_if = "Option::is_none")]
    draft: Option<bool>,
    /// Runs as well as the project's
    #[serde(skip_serializing_if = "Option::is_none")]
    verify: Option<String>,
    /// The number of the issue on GitHub to close when it reaches `base`
    #[serde(skip_serializing_if = "Option::is_none")]
    issue: Option<u64>,
}

pub fn parse(path: &Path, id: TicketId, text: &str) -> Result<Ticket> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let first = lines.iter().position(|line| !line.trim().is_empty()).filter(|first| is_fence(&lines[*first]));
    let Some(first) = first else { return Ok(Ticket::new(id, text.trim())) };
    let length = lines[first + 1..].iter().position(is_fence).ok_or_else(|| {
        eyre!(
            "{}:{}: the front matter that opens here never closes. Add a line of `---` after it",
            path.display(),
            first + 1
        )
    })?;
    let yaml: String = lines[first + 1..][..length].iter().map(|line| fold_key(&line.replace('\u{a0}', " "))).collect();
    let front: Option<FrontMatter> = serde_saphyr::from_str(&yaml).map_err(|error| {
        let (line, column) = error.location().map_or((1, 1), |at| (at.line() as usize, at.column()));
        let message = error.without_snippet().to_string();
        let message = message.split(" at line ").next().unwrap_or_default();
        eyre!("{}:{}:{column}: {}", path.display(), first + 1 + line, explain_serde(message))
    })?;
    let front = front.unwrap_or_default();
    Ok(Ticket {
        title: front.title.unwrap_or_default().trim().to_owned(),
        depends: front.depends,
        phase: front.phase.unwrap_or(1),
        owns: front.owns,
        agent: unless_blank(front.agent),
        model: unless_blank(front.model),
        effort: unless_blank(front.effort),
        kind: unless_blank(front.kind),
        priority: front.priority.unwrap_or(0),
        branch: unless_blank(front.branch),
        draft: front.draft.unwrap_or(false),
        issue: front.issue,
        powers: Powers { merge: front.merge.map(|merge| merge.0), verify: unless_blank(front.verify) },
        ..Ticket::new(id, lines[first + length + 2..].concat().trim())
    })
}

/// Keys may be in any letter case. A title is typed as a sentence, in which YAML would take ` #` for a comment.
fn fold_key(line: &str) -> String {
    match line.split_once(':') {
        Some((key, value))
            if key.eq_ignore_ascii_case("title")
                && (value.contains(" #") || value.trim().contains(": "))
                && !value.trim().starts_with(['"', '\'', '|', '>']) =>
        {
            format!("title: {}\n", serde_json::Value::from(value.trim()))
        }
        Some((key, value)) if key.chars().all(|c| c.is_ascii_alphabetic()) => {
            format!("{}:{value}", key.to_ascii_lowercase())
        }
        _ => line.to_owned(),
    }
}

pub fn render(ticket: &Ticket) -> Result<String> {
    let Ticket {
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
        draft,
        issue,
        powers,
        ..
    } = ticket.clone();
    let front = FrontMatter {
        title: unless_blank(Some(title)),
        depends,
        phase: Some(phase),
        owns,
        agent,
        model,
        effort,
        kind,
        priority: Some(priority).filter(|priority| *priority != 0),
        branch,
        merge: powers.merge.map(AnyCase),
        draft: draft.then_some(true),
        verify: powers.verify,
        issue,
    };
    Ok(format!("---\n{}---\n{}\n", serde_saphyr::to_string(&front)?, prompt.trim()))
}
