//! The graph as the control room holds it: laid out only when its shape changes, with a window onto it.

use std::collections::{BTreeMap, HashSet};

use ratatui::layout::Rect;

use crate::{
    diagram::{Diagram, Relations, Spot, critical_path},
    model::{Phase, TicketId, TicketView},
};

/// The folded phases and the width.
type Fit = (Vec<Phase>, u16);

#[derive(Default)]
pub struct Graph {
    pub diagram: Diagram,
    /// By phase: how many are finished, and of how many.
    pub progress: BTreeMap<Phase, (usize, usize)>,
    pub critical: Vec<TicketId>,
    pub on_critical: HashSet<TicketId>,
    pub relations: Relations,
    /// The top left of what is shown.
    pub origin: Spot,
    /// What `relations` and `origin` were last made for.
    focus: Option<TicketId>,
    shape: Vec<(TicketId, Phase, Vec<TicketId>, bool)>,

    laid_out: Option<Fit>,
    /// The layout before this one, since the panel and the view take turns.
    former: (Option<Fit>, Diagram),
}

impl Graph {
    pub fn take_in(&mut self, tickets: &[TicketView]) {
        let is_same = |(ticket, old): (&TicketView, &(TicketId, Phase, Vec<TicketId>, bool))| {
            (&ticket.id, ticket.phase, &ticket.depends) == (&old.0, old.1, &old.2)
        };
        let reshaped = tickets.len() != self.shape.len() || !tickets.iter().zip(&self.shape).all(is_same);
        if reshaped || tickets.iter().zip(&self.shape).any(|(ticket, old)| ticket.is_finished() != old.3) {
            self.shape =
                tickets.iter().map(|it| (it.id.clone(), it.phase, it.depends.clone(), it.is_finished())).collect();
            let count =
                |all: &[TicketView]| (all[0].phase, (all.iter().filter(|it| it.is_finished()).count(), all.len()));
            self.progress = tickets.chunk_by(|a, b| a.phase == b.phase).map(count).collect();
            self.critical = critical_path(tickets);
            self.on_critical = self.critical.iter().cloned().collect();
        }
        self.laid_out.take_if(|_| reshaped);
        self.former.0.take_if(|_| reshaped);
    }

    /// The window follows the selection, and otherwise stays where it has been panned to.
    pub fn fit(&mut self, tickets: &[TicketView], folded: Vec<Phase>, selected: Option<&TicketId>, window: Rect) {
        let wanted = Some((folded, window.width));
        let is_new = self.laid_out != wanted;
        if is_new {
            let current = (self.laid_out.take(), std::mem::take(&mut self.diagram));
            let is_folded = |phase| wanted.as_ref().is_some_and(|(folded, _)| folded.contains(&phase));
            self.diagram = match std::mem::replace(&mut self.former, current) {
                (fit, diagram) if fit == wanted => diagram,
                _ => Diagram::of(tickets, is_folded, window.width.into()),
            };
            (self.laid_out, self.origin) = (wanted, (0, 0));
        }
        let (width, height) = (usize::from(window.width), usize::from(window.height));
        if is_new || self.focus.as_ref() != selected {
            self.focus = selected.cloned();
            self.relations = selected.map_or_default(|id| Relations::of(id, tickets));
            if let Some(node) = self.diagram.nodes.iter().find(|node| Some(&node.id) == selected) {
                let follow = |origin: usize, at: usize, length: usize, shown: usize| {
                    if at >= origin && at + length <= origin + shown {
                        origin
                    } else {
                        (at + length / 2).saturating_sub(shown / 2)
                    }
                };
                self.origin =
                    (follow(self.origin.0, node.at.0, node.width, width), follow(self.origin.1, node.at.1, 1, height));
            }
        }
        self.origin = (
            self.origin.0.min(self.diagram.size.0.saturating_sub(width)),
            self.origin.1.min(self.diagram.size.1.saturating_sub(height)),
        );
    }

    pub fn pan(&mut self, right: isize, down: isize) {
        self.origin = (self.origin.0.saturating_add_signed(right), self.origin.1.saturating_add_signed(down));
    }
}
