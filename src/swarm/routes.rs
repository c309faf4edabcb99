//! Which agent, model and effort a ticket gets.

use std::sync::Arc;

use super::Swarm;
use crate::model::*;

/// For a project that names no `agent`. `usable` says whether one can do the work, or draw a design.
pub fn usual_routes(usable: impl Fn(&str, Role) -> bool) -> Vec<Route> {
    let route = |kinds: &[&str], agent: &str, design: Option<&str>| Route {
        kinds: kinds.iter().map(|kind| (*kind).into()).collect(),
        agent: usable(agent, Role::Work).then(|| agent.into()),
        design: design.filter(|agent| usable(agent, Role::Design)).map(String::from),
        ..Route::default()
    };
    vec![
        route(&["backend", "bug", "refactor"], "codex", None),
        route(&["frontend", "git", CONFLICT_KIND], "claude", None),
        route(&["design"], "claude", Some("gemini")),
    ]
}

pub(super) fn compile(state: &ProjectState) -> Vec<(Route, PathSet)> {
    let all = state.settings.commands.routes.iter().chain(&state.usual_routes);
    all.filter_map(|route| Some((route.clone(), PathSet::new(route.paths.iter().map(String::as_str)).ok()?))).collect()
}

impl Swarm {
    /// A model's name means nothing to another agent, so a ticket that has chosen takes only a route that agrees.
    pub(super) fn route_of(&self, ticket: &Ticket) -> Option<&Route> {
        let is_kind = |kind: &String| ticket.kind.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(kind));
        let (route, _) = self.routes.iter().find(|(route, paths)| {
            (route.kinds.is_empty() || route.kinds.iter().any(is_kind))
                && (route.paths.is_empty()
                    || ticket.owns.iter().any(|path| paths.covers(path.trim_start_matches("./"))))
        })?;
        let agrees = match (&ticket.agent, &route.agent) {
            (Some(own), Some(routed)) => own.eq_ignore_ascii_case(routed),
            (Some(_), None) => route.model.is_none(),
            (None, routed) => ticket.model.is_none() || routed.is_none(),
        };
        agrees.then_some(route)
    }

    /// The ticket as its agent gets it.
    pub(super) fn as_assigned(&self, record: &Record) -> Arc<Ticket> {
        let (mut ticket, route) =
            (Ticket::clone(record.terms()), self.route_of(record.terms()).cloned().unwrap_or_default());
        (ticket.agent, ticket.model, ticket.effort) =
            (ticket.agent.or(route.agent), ticket.model.or(route.model), ticket.effort.or(route.effort));
        if let Some((_, prompt)) = record.guidance.rewritten.as_ref().filter(|(_, prompt)| !prompt.is_empty()) {
            ticket.prompt.clone_from(prompt);
        }
        Arc::new(ticket)
    }
}
