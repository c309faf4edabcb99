//! The dependency graph as cells of text, phase by phase. No IO.
//!
//! Work flows from left to right. Each ticket's edges leave on a trunk that no other ticket's use, and lines that only
//! cross do not touch, so whatever can be followed from one ticket to another is a dependency.

mod layers;
mod relations;

use std::collections::{BTreeMap, HashMap};

use petgraph::unionfind::UnionFind;
pub use relations::{Relations, critical_path};
use unicode_width::UnicodeWidthStr;

use crate::model::{Phase, TicketId, TicketView};

/// Of one phase. The unfinished go first.
const MAX_NODES: usize = 1000;
/// Columns that a node takes besides its id: the glyph, a space, and one on each side.
const NODE_TRIM: usize = 4;

/// A column and a row.
pub type Spot = (usize, usize);

#[derive(Default)]
pub struct Diagram {
    pub headings: Vec<Heading>,
    pub nodes: Vec<Node>,
    /// Each from a dependency to its dependent, with the cells that it runs through.
    pub edges: Vec<(TicketId, TicketId, Vec<Spot>)>,
    /// By row and then column, in that order.
    pub lines: Vec<(Spot, char)>,
    pub size: Spot,
}

pub struct Heading {
    pub phase: Phase,
    pub row: usize,
    /// Tickets of it that are not drawn.
    pub left_out: usize,
}

pub struct Node {
    pub id: TicketId,
    pub at: Spot,
    pub width: usize,
}

impl Diagram {
    /// `tickets` are in the order of their phases. Parts that are not connected are packed into `width`.
    pub fn of(tickets: &[TicketView], is_folded: impl Fn(Phase) -> bool, width: usize) -> Self {
        let mut diagram = Self::default();
        for phase in tickets.chunk_by(|a, b| a.phase == b.phase) {
            let mut shown: Vec<_> = phase.iter().filter(|ticket| !is_folded(ticket.phase)).collect();
            if shown.len() > MAX_NODES {
                shown.sort_by_key(|ticket| ticket.is_finished());
                shown.truncate(MAX_NODES);
            }
            let after_drawing = diagram.headings.last().is_some_and(|last| last.row + 1 < diagram.size.1);
            let row = diagram.size.1 + usize::from(after_drawing);
            diagram.headings.push(Heading { phase: phase[0].phase, row, left_out: phase.len() - shown.len() });
            diagram.size.1 = row + 1;
            diagram.add_phase(&shown, width);
        }
        diagram.lines.sort_unstable();
        diagram
    }

    fn add_phase(&mut self, tickets: &[&TicketView], width: usize) {
        let (edges, mut sets) = (essential_edges(tickets), UnionFind::new(tickets.len()));
        edges.iter().for_each(|(from, to)| _ = sets.union(*from, *to));
        let mut parts = BTreeMap::<usize, (Vec<usize>, Vec<(usize, usize)>)>::new();
        (0..tickets.len()).for_each(|node| parts.entry(sets.find(node)).or_default().0.push(node));
        edges.iter().for_each(|edge| parts.entry(sets.find(edge.0)).or_default().1.push(*edge));
        let mut parts: Vec<_> = parts.into_values().collect();
        parts.sort_by_key(|(nodes, _)| (std::cmp::Reverse(nodes.len()), nodes[0]));
        let widths: Vec<_> = tickets.iter().map(|ticket| ticket.id.as_str().width() + NODE_TRIM).collect();
        let (mut x, mut y) = (0, self.size.1);
        for (nodes, edges) in parts {
            let part = layers::draw(&nodes, &edges, &widths);
            if x > 0 && x + part.size.0 > width {
                (x, y) = (0, self.size.1);
            }
            let (moved, id) = (|(column, row): Spot| (x + column, y + row), |node: usize| tickets[node].id.clone());
            self.nodes.extend(part.nodes.into_iter().map(|(node, at)| Node {
                id: id(node),
                at: moved(at),
                width: widths[node],
            }));
            self.edges.extend(
                part.paths
                    .into_iter()
                    .map(|(from, to, path)| (id(from), id(to), path.into_iter().map(moved).collect())),
            );
            self.lines.extend(part.lines.into_iter().map(|((column, row), c)| ((y + row, x + column), c)));
            self.size = (self.size.0.max(x + part.size.0), self.size.1.max(y + part.size.1));
            x += part.size.0 + usize::from(nodes.len() > 1);
        }
    }

    /// The nearest node in a direction. A step to the side counts for more than a step ahead.
    pub fn neighbour(&self, id: &TicketId, (right, down): (isize, isize)) -> Option<&TicketId> {
        let here = self.nodes.iter().find(|node| node.id == *id)?.at;
        let distance = |node: &Node| {
            let (x, y) = (node.at.0 as isize - here.0 as isize, (node.at.1 as isize - here.1 as isize) * 3);
            let (ahead, aside) = if right == 0 { (y * down, x.abs()) } else { (x * right, y.abs()) };
            (ahead > 0).then_some(ahead + 3 * aside)
        };
        self.nodes.iter().filter_map(|node| Some((distance(node)?, &node.id))).min().map(|(_, id)| id)
    }

    /// With no colours, for the command line.
    pub fn text(&self, tickets: &[TicketView]) -> String {
        let glyphs: HashMap<_, _> = tickets.iter().map(|ticket| (&ticket.id, ticket.stage.glyph())).collect();
        let nodes =
            self.nodes.iter().map(|node| ((node.at.1, node.at.0), format!(" {} {} ", glyphs[&node.id], node.id)));
        let headings = self.headings.iter().map(|Heading { phase, row, left_out }| {
            let note = if *left_out > 0 { format!(", {left_out} not drawn") } else { String::new() };
            ((*row, 0), format!("phase {phase}{note}"))
        });
        let words: BTreeMap<Spot, String> = nodes.chain(headings).collect();
        let mut rows = vec![(String::new(), 0); self.size.1];
        let mut put = |(row, column): Spot, piece: &str| {
            let (text, reached) = &mut rows[row];
            if column >= *reached {
                text.extend(std::iter::repeat_n(' ', column - *reached).chain(piece.chars()));
                *reached = column + piece.width();
            }
        };
        let mut lines = self.lines.iter().peekable();
        for (at, word) in words.iter().map(|(at, word)| (*at, Some(word))).chain([((usize::MAX, 0), None)]) {
            while let Some((spot, glyph)) = lines.next_if(|(spot, _)| *spot < at) {
                put(*spot, glyph.encode_utf8(&mut [0; 4]));
            }
            word.into_iter().for_each(|word| put(at, word));
        }
        rows.iter().map(|(text, _)| format!("{}\n", text.trim_end())).collect()
    }
}

/// From each dependency to its dependent, leaving out an edge that a longer path implies.
fn essential_edges(tickets: &[&TicketView]) -> Vec<(usize, usize)> {
    use petgraph::{
        algo::{toposort, tred},
        graph::{DiGraph, NodeIndex},
        visit::{EdgeRef, IntoEdgeReferences},
    };
    let index: HashMap<_, _> = tickets.iter().enumerate().map(|(index, ticket)| (&ticket.id, index as u32)).collect();
    let all = tickets
        .iter()
        .flat_map(|ticket| ticket.depends.iter().filter_map(|id| Some((*index.get(id)?, index[&ticket.id]))));
    let graph = DiGraph::<(), ()>::from_edges(all);
    let Ok(order) = toposort(&graph, None) else { return Vec::new() };
    let (sorted, _) = tred::dag_to_toposorted_adjacency_list::<_, NodeIndex>(&graph, &order);
    let (reduced, _) = tred::dag_transitive_reduction_closure(&sorted);
    let original = |node: NodeIndex| order[node.index()].index();
    let mut edges: Vec<_> =
        reduced.edge_references().map(|edge| (original(edge.source()), original(edge.target()))).collect();
    edges.sort();
    edges
}
