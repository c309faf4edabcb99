//! A local reviewer: one read-only run in a copy of the head, which prints its findings.

use color_eyre::{Result, eyre::bail};
use serde_json::json;

use super::effects::Job;
use crate::{
    agent::{diagnose, read_findings},
    assets,
    model::{text::*, *},
    workspace::Opening,
};

/// A longer diff is left in a file beside the code, for the reviewer to read in parts.
const MAX_INLINE_DIFF: usize = 200 << 10;
const DIFF_FILE: &str = ".swarm-review.diff";

impl Job {
    pub fn review(&mut self, examination: &Examination) -> Result<Outcome> {
        let Examination { ticket, attempt, reviewer, change, earlier } = examination;
        let Critic::Agent { agent, model, focus } = &reviewer.critic else { bail!("it is no agent") };
        let prompt = |job: &Self| {
            job.workspace.check_out_for_reading(&job.place, &change.head)?;
            let diff = job.workspace.diff_of(change)?;
            let inline = diff.len() <= MAX_INLINE_DIFF;
            if !inline {
                job.workspace.write_for_agent(&job.place, DIFF_FILE, &diff)?;
            }
            let values = json!({
                "id": ticket.id, "title": ticket.title, "prompt": ticket.prompt, "owns": ticket.owns, "focus": focus,
                "earlier": earlier.iter().map(Finding::to_string).collect::<Vec<_>>(),
                "diff": inline.then_some(diff), "diff_file": DIFF_FILE,
            });
            assets::render(&job.workspace.home, "review.md", &values)
        };
        let opening = Opening {
            effort: None,
            conversation: None,
            name: format!("{}-review-{agent}", ticket.id),
            agent: self.reader(Some(agent))?,
            model: model.clone(),
            answer_within: Some(reviewer.timeout),
            tools: None,
            ticket: Some((ticket.id.clone(), *attempt)),
        };
        let (exit, answer, output) = self.ask(opening, prompt)?;
        match (exit, read_findings(&answer), diagnose(tail(&output, 600), None)) {
            (Exit::Code(0), Ok(findings), _) => Ok(Outcome::Reviewed(findings)),
            (Exit::Code(0), Err(why), _) => bail!("{why}. `swarmdeck logs {}` has its answer", ticket.id),
            (Exit::Lost, ..) => Ok(Outcome::Exited { exit, tail: output }),
            (Exit::TimedOut, ..) => bail!("it said nothing for {}", humantime::format_duration(reviewer.timeout)),
            (.., Report::Trouble { trouble: Trouble::Limited, evidence, resets }) => {
                Ok(Outcome::Limited(evidence, resets))
            }
            _ => bail!("it {exit}: {}", tail(&output, 300)),
        }
    }
}
