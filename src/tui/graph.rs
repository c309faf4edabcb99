//! The dependency graph, laid out phase by phase. Each connected part is drawn alone, and the parts are packed in rows.

use std::collections::{BTreeMap, HashMap};

use ascii_dag::{Direction, LayoutConfig, RenderOptions};
use petgraph::{algo::has_path_connecting, graphmap::DiGraphMap, unionfind::UnionFind};
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use crate::model::{Phase, TicketId, TicketView};

/// A larger project is cut to this many tickets, the nearest to hand first, since no screen could show its edges.
const MAX_NODES: usize = 150;
/// Columns that a node takes besides its id: the glyph, a space, and one on each side.
const NODE_TRIM: usize = 4;

#[derive(Default)]
pub struct Graph {
    /// Each phase, and the row of its heading.
    pub headings: Vec<(Phase, u16)>,
    pub left_out: usize,
    /// Column, row and text.
    pub edges: Vec<(u16, u16, String)>,
    pub nodes: Vec<(TicketId, Rect)>,
    pub size: (u16, u16),
    laid_out: (Vec<(TicketId, Phase, Vec<TicketId>)>, u16),
}

struct Part {
    lines: Vec<String>,
    nodes: Vec<(usize, u16, u16)>,
    width: u16,
}

impl Graph {
    pub fn update(&mut self, tickets: &[TicketView], near: Phase, width: u16) {
        let mut shown: Vec<_> = tickets.iter().collect();
        self.left_out = shown.len().saturating_sub(MAX_NODES);
        if self.left_out > 0 {
            shown.sort_by_key(|ticket| (ticket.phase.abs_diff(near), ticket.is_finished(), ticket.attempts == 0));
            shown.truncate(MAX_NODES);
            shown.sort_by_key(|ticket| (ticket.phase, &ticket.id));
        }
        let wanted =
            (shown.iter().map(|ticket| (ticket.id.clone(), ticket.phase, ticket.depends.clone())).collect(), width);
        if width > 0 && self.laid_out != wanted {
            *self = Self { laid_out: wanted, left_out: self.left_out, ..Self::default() };
            shown.chunk_by(|a, b| a.phase == b.phase).for_each(|phase| self.add_phase(phase, width));
        }
    }

    fn add_phase(&mut self, tickets: &[&TicketView], width: u16) {
        let edges = essential_edges(tickets);
        let mut sets = UnionFind::new(tickets.len());
        for (from, to) in &edges {
            sets.union(*from, *to);
        }
        let mut members = BTreeMap::<usize, Vec<usize>>::new();
        (0..tickets.len()).for_each(|node| members.entry(sets.find(node)).or_default().push(node));
        let mut members: Vec<_> = members.into_values().collect();
        members.sort_by_key(|nodes| std::cmp::Reverse(nodes.len()));
        // ascii-dag counts characters, so it gets stand-ins as wide as the real labels.
        let labels: Vec<_> =
            tickets.iter().map(|ticket| "x".repeat(ticket.id.as_str().width() + NODE_TRIM - 2)).collect();
        let heading = self.size.1 + u16::from(self.size.1 > 0);
        self.headings.push((tickets[0].phase, heading));
        let (mut x, mut y) = (0, heading + 1);
        for nodes in members {
            let draw = |direction| draw_part(&nodes, &edges, &labels, direction);
            let part = Some(draw(Direction::LeftRight))
                .filter(|part| part.width <= width)
                .unwrap_or_else(|| draw(Direction::TopDown));
            if x > 0 && x + part.width > width {
                (x, y) = (0, self.size.1 + u16::from(self.size.1 > y + 1));
            }
            self.size = (self.size.0.max(x + part.width), self.size.1.max(y + part.lines.len() as u16));
            self.edges.extend((y..).zip(part.lines).map(|(row, text)| (x, row, text)));
            let place = |(node, left, top): (usize, u16, u16)| {
                (tickets[node].id.clone(), Rect::new(x + left, y + top, labels[node].len() as u16 + 2, 1))
            };
            self.nodes.extend(part.nodes.into_iter().map(place));
            x += part.width;
        }
    }
}

/// From each dependency to its dependent, leaving out an edge that a longer path implies.
fn essential_edges(tickets: &[&TicketView]) -> Vec<(usize, usize)> {
    let index: HashMap<_, _> = tickets.iter().enumerate().map(|(index, ticket)| (&ticket.id, index)).collect();
    let all = tickets
        .iter()
        .enumerate()
        .flat_map(|(to, ticket)| ticket.depends.iter().filter_map(|id| index.get(id)).map(move |from| (*from, to)));
    let mut graph: DiGraphMap<usize, ()> = all.clone().collect();
    for (from, to) in all {
        graph.remove_edge(from, to);
        if !has_path_connecting(&graph, from, to, None) {
            graph.add_edge(from, to, ());
        }
    }
    graph.all_edges().map(|(from, to, _)| (from, to)).collect()
}

fn draw_part(nodes: &[usize], edges: &[(usize, usize)], labels: &[String], direction: Direction) -> Part {
    let mut dag = ascii_dag::Graph::new();
    for node in nodes {
        dag.add_node(*node, labels[*node].as_str());
    }
    for (from, to) in edges.iter().filter(|(from, _)| nodes.contains(from)) {
        dag.add_edge(*from, *to, None);
    }
    let mut config = LayoutConfig::standard();
    (config.direction, config.node_spacing) = (direction, 1);
    let layout = dag.compute_layout_with_config(&config);
    let lines: Vec<_> = layout
        .render_string(&RenderOptions::plain())
        .trim_end()
        .lines()
        .map(|line| line.trim_end().to_owned())
        .collect();
    let placed = layout
        .nodes()
        .iter()
        .filter(|node| nodes.contains(&node.id))
        .map(|node| (node.id, node.x as u16, node.y as u16));
    Part { width: lines.iter().map(|line| line.width()).max().unwrap_or(0) as u16, nodes: placed.collect(), lines }
}
