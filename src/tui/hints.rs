//! What works where the user is, and why the rest does not.

use super::{
    actions::Action,
    app::{App, View},
    items::Item,
    overlay::Overlay,
};
use crate::model::{Choice, Decision, Signal, StageName, Subject, TicketStatus};

impl Choice {
    /// The action that makes this choice in the control room.
    pub(super) fn action(self) -> Action {
        match self {
            Self::Send => Action::Redirect,
            Self::Attach => Action::Open,
            Self::Start => Action::Start,
            Self::Accept => Action::Choose(Self::Approve),
            Self::Discard => Action::Choose(Self::Reject),
            choice => Action::Choose(choice),
        }
    }

    pub(super) fn label(self) -> String {
        match self {
            Self::Send => "answer".into(),
            Self::Attach => "type".into(),
            choice => choice.to_string(),
        }
    }
}

impl App {
    /// The decision that the user is looking at. Nothing else can then be meant.
    pub fn decision_shown(&self) -> Option<&Decision> {
        match (self.overlays.last(), &self.selected) {
            (Some(Overlay::Decision(shown, _)), _) => Some(shown),
            (Some(Overlay::Review(review)), _) => review.decision.as_ref(),
            (_, Some(item @ Item::Decision(..))) => self.inbox().iter().find(|decision| Item::of(decision) == *item),
            _ => None,
        }
    }

    /// The decision that an action would answer, and with which choice: the one shown, the selected ticket's, or one that is no ticket's.
    pub fn decision_for(&self, action: Action) -> Option<(&Decision, Choice)> {
        let choice = |decision: &Decision| decision.choices.iter().copied().find(|choice| choice.action() == action);
        let (selected, offering) =
            (self.selected_subject(), || self.inbox().iter().filter(|decision| choice(decision).is_some()));
        let decision = match self.decision_shown() {
            None if !matches!(self.overlays.last(), Some(Overlay::Review(_))) => {
                offering().find(|decision| Some(&decision.subject) == selected.as_ref()).or_else(|| {
                    offering().find(|decision| decision.subject.ticket().is_none() && self.selected_draft().is_none())
                })
            }
            shown => shown,
        }?;
        Some((decision, choice(decision)?))
    }

    pub fn pull_request(&self) -> Option<String> {
        let landings = self.status.iter().flat_map(|status| &status.landings);
        let of_phase = landings
            .filter(|it| matches!(it.subject, Subject::Phase(_)))
            .find_map(|it| Some(it.pull.as_ref()?.url.clone()));
        self.selected_ticket().and_then(|ticket| ticket.pull_request.clone()).or(of_phase)
    }

    /// Why an action does not work now.
    pub fn obstacle(&self, action: Action) -> Option<&'static str> {
        let (ticket, signal) = (self.selected_ticket(), self.status.as_ref().map(|status| status.signal));
        let (decidable, stage) = (|action| self.decision_for(action).is_some(), ticket.map(|ticket| ticket.stage));
        let (works, why) = match action {
            Action::Scroll | Action::Help | Action::Quit | Action::Suspend | Action::Open if self.solo.is_some() => {
                (true, "")
            }
            _ if self.solo.is_some() => (false, "that needs the whole control room: run `swarmdeck`"),
            Action::Choose(_) if self.decision_shown().is_some() => {
                (decidable(action), "that is not one of this decision's choices")
            }
            Action::Open => (self.selected.is_some() || self.survey.is_some(), "nothing is selected"),
            Action::Scroll => (ticket.is_some() || self.selected_pane().is_some(), "select a ticket or a pane first"),
            Action::Zoom => (self.view == View::Agents && self.selected.is_some(), "no pane is selected"),
            Action::Redirect | Action::Interrupt | Action::Mark => {
                (ticket.is_some_and(|it| it.status == TicketStatus::Running), "select a running ticket first")
            }
            Action::Standing(_) => (
                !self.marked.is_empty() || ticket.is_some_and(|it| it.takes_broadcast()),
                "select an agent that is at work first",
            ),
            Action::RedirectAll => (!self.audience().is_empty(), "no agent is at work"),
            Action::NextDecision => (!self.inbox().is_empty(), "nothing needs you"),
            Action::AcceptAll => {
                (self.inbox().iter().any(|it| it.choices.contains(&Choice::Accept)), "no draft has been proposed")
            }
            Action::Diff => (self.diff_subject().is_some(), "there is no work to show here"),
            Action::OpenPull => (self.pull_request().is_some(), "there is no pull request here"),
            Action::Edit | Action::Details | Action::Restore => (ticket.is_some(), "select a ticket first"),
            Action::Revert => (stage == Some(StageName::Landed), "select a ticket that has landed"),
            Action::Start | Action::StartUntil | Action::NewTicket | Action::Plan | Action::Chat | Action::Import => (
                signal.is_some(),
                if self.survey.is_some() { "set the project up first, with Enter" } else { "there is no project here" },
            ),
            Action::Pause => (signal.is_some_and(|signal| signal != Signal::Paused), "the project is not running"),
            Action::Choose(Choice::Approve) => {
                (decidable(action) || self.selected_draft().is_some(), "nothing selected is waiting for approval")
            }
            Action::Choose(Choice::Reject) => {
                use StageName::*;
                (
                    decidable(action) || matches!(stage, Some(Draft | Queued | Verifying | Reviewing | Published)),
                    "nothing selected is waiting to land",
                )
            }
            Action::Choose(Choice::Stop) => {
                (ticket.is_some() || matches!(self.selected, Some(Item::Pane(_))), "nothing is selected")
            }
            Action::Choose(_) => (decidable(action) || ticket.is_some(), "select a ticket first"),
            _ => (true, ""),
        };
        (!works).then_some(why)
    }

    /// The hint bar's buttons, the most useful first. The last two always fit.
    pub fn hints(&self) -> Vec<(Action, String)> {
        use {
            Action::*,
            Choice::{Approve, Reject, Retry},
        };
        let named = |action| (action, self.keymap.binding(action).map_or_default(|binding| binding.name.clone()));
        let works = |action: &Action| self.obstacle(*action).is_none();
        if let Some(shown) = self.decision_shown() {
            let choices = shown.choices.iter().map(|choice| (choice.action(), choice.label()));
            let about = [
                (Diff, shown.commit.is_some()),
                (OpenPull, shown.link.is_some()),
                (Edit, shown.choices.contains(&Choice::Accept)),
            ];
            let last = if self.overlays.is_empty() {
                [named(Help), named(Quit)]
            } else {
                [(NextDecision, "next".into()), named(Back)]
            };
            return choices
                .chain(about.into_iter().filter(|(_, fits)| *fits).map(|(action, _)| named(action)))
                .chain(last)
                .collect();
        }
        let paused =
            self.status.as_ref().is_some_and(|status| status.signal == Signal::Paused && !status.tickets.is_empty());
        let first = [
            (Start, paused),
            (NextDecision, true),
            (Choose(Approve), true),
            (Choose(Retry), self.decision_for(Choose(Retry)).is_some()),
        ];
        let own: &[Action] = match self.view {
            View::Agents if self.tickets().is_empty() => &[Open, NewTicket, Plan, Shell],
            View::Agents if !self.marked.is_empty() => &[RedirectAll, Mark, Back],
            View::Agents => &[Open, Redirect, Zoom, Diff, NewTicket, Spotlight, Panels],
            View::Tickets => &[Open, NewTicket, Edit, Diff, Filter, Sort, Plan],
            View::Graph => &[Open, Diff, Fold, Filter],
            View::Gates => &[Diff, OpenPull, Choose(Reject), Scroll],
            View::Events => &[Filter],
            View::Inbox => &[NewTicket],
            View::Projects => &[Open, Shell],
        };
        let first =
            first.into_iter().filter(|(_, fits)| *fits && self.view != View::Projects).map(|(action, _)| action);
        let label = |action| match action {
            Open if self.survey.is_some() && self.selected.is_none() => (action, "set up".into()),
            Open if self.selected_pane().is_some() && self.view == View::Agents => (action, "type".into()),
            Choose(Approve) if self.selected_draft().is_some() => (action, "accept".into()),
            RedirectAll => (action, "redirect marked".into()),
            _ => named(action),
        };
        first.chain(own.iter().copied()).chain([Palette, Help, Quit]).filter(works).map(label).collect()
    }
}
