//! What the record adds up to.

use std::{fmt, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::*;

/// Of the tickets that one agent has finished or halted, of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub agent: String,
    pub kind: Option<String>,
    pub tickets: usize,
    pub landed: usize,
    /// They landed with no failed attempt and no red gate.
    pub first_try: usize,
    /// From the first start to the last claim, of those that landed.
    pub median_time: Option<Duration>,
    pub spend: Spend,
}

impl Stats {
    pub fn table(all: &[Self]) -> String {
        let headings = ["agent", "kind", "tickets", "landed", "first try", "median time", "spent"].map(String::from);
        if all.is_empty() {
            "No ticket has finished yet.".into()
        } else {
            text::table(&[headings].into_iter().chain(all.iter().map(Self::row)).collect::<Vec<_>>())
        }
    }

    fn row(&self) -> [String; 7] {
        let time =
            self.median_time.map(|time| humantime::format_duration(Duration::from_secs(time.as_secs())).to_string());
        let (kind, rate) =
            (self.kind.clone().unwrap_or("-".into()), format!("{}%", self.first_try * 100 / self.tickets.max(1)));
        [
            self.agent.clone(),
            kind,
            self.tickets.to_string(),
            self.landed.to_string(),
            rate,
            time.unwrap_or("-".into()),
            self.spend.to_string(),
        ]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    pub since: Timestamp,
    /// With their titles.
    pub landed: Vec<(TicketId, String)>,
    /// Of those.
    pub cost: Spend,
    pub running: usize,
    pub cost_of_running: Spend,
    pub to_do: usize,
    pub waits: Vec<String>,
}

impl Digest {
    pub fn has_news(&self) -> bool {
        !self.landed.is_empty() || !self.waits.is_empty() || self.running > 0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let section = |f: &mut fmt::Formatter<'_>, lines: Vec<String>| {
            lines.iter().take(20).try_for_each(|line| writeln!(f, "  {line}"))?;
            if lines.len() > 20 { writeln!(f, "  and {} more", lines.len() - 20) } else { Ok(()) }
        };
        let cost = |spend: Spend| if spend.tokens > 0 { format!(" ({spend})") } else { String::new() };
        writeln!(f, "{} landed{}", text::counted(self.landed.len(), "ticket"), cost(self.cost))?;
        section(f, self.landed.iter().map(|(id, title)| format!("✓ {id} {title}")).collect())?;
        writeln!(f, "{} in flight{}, {} to do", self.running, cost(self.cost_of_running), self.to_do)?;
        match self.waits.len() {
            0 => writeln!(f, "Nothing waits for you"),
            count => writeln!(f, "{} for you", text::counted(count, "decision")),
        }?;
        section(f, self.waits.iter().map(|wait| format!("◆ {wait}")).collect())
    }
}

/// A part of a note, or what an earlier ticket taught.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// A file's path, or `ticket ID`.
    pub source: String,
    pub text: String,
}

/// An issue on GitHub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    /// Only people with write access have written its text.
    pub trusted: bool,
    /// The open issues that block it or are part of it. None is one in another repository.
    pub needs: Vec<Option<u64>>,
    pub comments: u64,
}
