//! The dependency graph: whether it is sound, and which tickets matter most.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
};

use petgraph::{
    algo::{kosaraju_scc, toposort},
    graphmap::DiGraphMap,
};

use crate::model::{Record, Ticket, TicketId, text::suggestion};

/// A fault, and the ticket in whose file it can be mended.
#[derive(Debug, PartialEq)]
pub struct GraphFault {
    pub ticket: TicketId,
    pub message: String,
}

/// Edges run from a ticket to what it depends on.
pub(super) fn graph<'a>(tickets: impl Iterator<Item = &'a Ticket>) -> DiGraphMap<&'a TicketId, ()> {
    let mut graph = DiGraphMap::new();
    for ticket in tickets {
        graph.add_node(&ticket.id);
        graph.extend(ticket.depends.iter().map(|dependency| (&ticket.id, dependency)));
    }
    graph
}

pub fn check_graph(tickets: &[&Ticket]) -> Result<(), GraphFault> {
    let fault = |ticket: &TicketId, message| Err(GraphFault { ticket: ticket.clone(), message });
    let mut by_folded = HashMap::new();
    for ticket in tickets {
        if let Some(twin) = by_folded.insert(ticket.id.folded(), *ticket) {
            return fault(&ticket.id, format!("{} and {} differ only in letter case. Rename one", twin.id, ticket.id));
        }
    }
    for ticket in tickets {
        for id in &ticket.depends {
            let Some(dependency) = by_folded.get(&id.folded()).filter(|found| found.id == *id) else {
                let near = suggestion(id.as_str(), tickets.iter().map(|other| other.id.as_str()));
                let message =
                    format!("{} depends on {id}, which is no ticket{near}. Add it, or correct `depends`", ticket.id);
                return fault(&ticket.id, message);
            };
            if dependency.phase > ticket.phase {
                let message = format!(
                    "{} in phase {} depends on {id} in the later phase {}, so it could never start. Change a `phase`",
                    ticket.id, ticket.phase, dependency.phase
                );
                return fault(&ticket.id, message);
            }
        }
    }
    match cycle(&graph(tickets.iter().copied())) {
        Some(ring) => {
            let names: Vec<_> = ring.iter().map(|id| id.as_str()).collect();
            fault(ring[0], format!("the dependencies form a cycle: {}. Remove one from `depends`", names.join(" -> ")))
        }
        None => Ok(()),
    }
}

/// One cycle, with its first ticket repeated at the end.
fn cycle<'a>(graph: &DiGraphMap<&'a TicketId, ()>) -> Option<Vec<&'a TicketId>> {
    let mut knot =
        kosaraju_scc(graph).into_iter().find(|part| part.len() > 1 || graph.contains_edge(part[0], part[0]))?;
    knot.sort();
    let (mut path, mut position, mut at) = (Vec::new(), HashMap::new(), knot[0]);
    while !position.contains_key(at) {
        position.insert(at, path.len());
        path.push(at);
        at = graph.neighbors(at).find(|next| knot.binary_search(next).is_ok())?;
    }
    path.push(at);
    Some(path.split_off(position[at]))
}

/// Higher priority first, then the longest chain of work that waits on the ticket, then by id.
pub fn rank(records: &BTreeMap<TicketId, Record>) -> Vec<TicketId> {
    let graph = graph(records.values().map(|record| &*record.ticket));
    let mut chain: HashMap<&TicketId, u32> = HashMap::new();
    for id in toposort(&graph, None).unwrap_or_default() {
        let through = chain.get(id).copied().unwrap_or(0) + 1;
        for dependency in graph.neighbors(id) {
            let longest = chain.entry(dependency).or_default();
            *longest = through.max(*longest);
        }
    }
    let mut ids: Vec<_> = records.keys().cloned().collect();
    ids.sort_by_cached_key(|id| Reverse((records[id].ticket.priority, chain.get(id).copied())));
    ids
}
