//! `graph`, as text, Mermaid or DOT.

use color_eyre::Result;

use super::output::Output;
use crate::{
    api::{Client, Request},
    diagram::{Diagram, critical_path},
    model::*,
};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Mermaid,
    Dot,
}

pub fn graph(client: &Client, out: Output, format: Format) -> Result<()> {
    let tickets = client.call::<Status>(Request::Status)?.tickets;
    let path = critical_path(&tickets);
    let edges: Vec<_> = tickets.iter().flat_map(|to| to.depends.iter().map(move |from| (from, &to.id))).collect();
    let phases = || tickets.chunk_by(|a, b| a.phase == b.phase);
    let label =
        |ticket: &TicketView| format!("{} {} {}", ticket.stage.glyph(), ticket.id, text::headline(&ticket.title));
    out.print(&serde_json::json!({"edges": edges, "critical_path": path}), |_| match format {
        Format::Text if tickets.is_empty() => "No tickets yet. Add one with `swarmdeck add \"what to build\"`.".into(),
        Format::Text => {
            let width = crossterm::terminal::size().map_or(100, |(columns, _)| columns.into());
            let critical = path.iter().map(TicketId::as_str).collect::<Vec<_>>().join(" → ");
            Diagram::of(&tickets, |_| false, width).text(&tickets)
                + &if path.is_empty() { String::new() } else { format!("\ncritical path: {critical}") }
        }
        Format::Mermaid => {
            // An id may be one of Mermaid's own words, and in a label only an entity is sure to be text.
            let names: std::collections::HashMap<_, _> =
                tickets.iter().zip(0..).map(|(ticket, number)| (&ticket.id, number)).collect();
            let safe = |c: char| {
                if c.is_ascii_punctuation() && !"-.,".contains(c) { format!("#{};", c as u32) } else { c.into() }
            };
            let node = |it: &TicketView| {
                format!("    t{}[\"{}\"]\n", names[&it.id], label(it).chars().map(safe).collect::<String>())
            };
            let phase = |all: &[TicketView]| {
                format!(
                    "  subgraph p{0}[\"phase {0}\"]\n{1}  end\n",
                    all[0].phase,
                    all.iter().map(node).collect::<String>()
                )
            };
            let edges = edges.iter().map(|(from, to)| format!("  t{} --> t{}\n", names[from], names[to]));
            format!("flowchart LR\n{}", phases().map(phase).chain(edges).collect::<String>())
        }
        Format::Dot => {
            let node = |it: &TicketView| {
                format!("    \"{}\" [label=\"{}\"]\n", it.id, label(it).replace('\\', "\\\\").replace('"', "\\\""))
            };
            let phase = |all: &[TicketView]| {
                format!(
                    "  subgraph cluster_{0} {{\n    label=\"phase {0}\"\n{1}  }}\n",
                    all[0].phase,
                    all.iter().map(node).collect::<String>()
                )
            };
            let edges = edges.iter().map(|(from, to)| format!("  \"{from}\" -> \"{to}\"\n"));
            format!(
                "digraph tickets {{\n  rankdir=LR\n  node [shape=box]\n{}}}",
                phases().map(phase).chain(edges).collect::<String>()
            )
        }
    })
}
