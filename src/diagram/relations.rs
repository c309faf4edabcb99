//! What a ticket waits on and unblocks, and the chain that decides how long the rest takes.

use std::collections::{HashMap, HashSet};

use petgraph::{
    algo::toposort,
    graphmap::DiGraphMap,
    visit::{Dfs, Reversed, Walker},
};

use crate::model::{TicketId, TicketView};

/// Edges run from a dependency to its dependent.
fn graph<'a>(tickets: impl Iterator<Item = &'a TicketView> + Clone) -> DiGraphMap<&'a TicketId, ()> {
    let mut graph = DiGraphMap::new();
    tickets.clone().for_each(|ticket| _ = graph.add_node(&ticket.id));
    let edges: Vec<_> = tickets
        .flat_map(|to| to.depends.iter().map(move |from| (from, &to.id)))
        .filter(|(from, _)| graph.contains_node(from))
        .collect();
    graph.extend(edges);
    graph
}

/// Each through any number of steps, and with the ticket itself.
#[derive(Default)]
pub struct Relations {
    pub upstream: HashSet<TicketId>,
    pub downstream: HashSet<TicketId>,
}

impl Relations {
    pub fn of(id: &TicketId, tickets: &[TicketView]) -> Self {
        let graph = graph(tickets.iter());
        Self {
            upstream: Dfs::new(Reversed(&graph), id).iter(Reversed(&graph)).cloned().collect(),
            downstream: Dfs::new(&graph, id).iter(&graph).cloned().collect(),
        }
    }
}

/// The longest chain of unfinished tickets in each phase, one after the other, since a phase waits for the one before.
pub fn critical_path(tickets: &[TicketView]) -> Vec<TicketId> {
    let longest = |phase: &[TicketView]| {
        let graph = graph(phase.iter().filter(|ticket| !ticket.is_finished()));
        let mut ahead = HashMap::<&TicketId, (usize, Option<&TicketId>)>::new();
        let length =
            |ahead: &HashMap<&TicketId, (usize, _)>, id: &TicketId| (ahead[id].0, std::cmp::Reverse(id.clone()));
        for id in toposort(&graph, None).unwrap_or_default().into_iter().rev() {
            let next = graph.neighbors(id).max_by_key(|next| length(&ahead, next));
            ahead.insert(id, (next.map_or(1, |next| ahead[next].0 + 1), next));
        }
        let first = ahead.keys().copied().max_by_key(|id| length(&ahead, id));
        std::iter::successors(first, |id| ahead[id].1).cloned().collect::<Vec<_>>()
    };
    tickets.chunk_by(|a, b| a.phase == b.phase).flat_map(longest).collect()
}
