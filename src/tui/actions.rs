//! The one table of what can be done in control mode. It drives the keys, the hints, the help, the palette, the mouse
//! targets and the key reference.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::{
    app::{App, View},
    overlay::Overlay,
};
use crate::model::{Choice, Decision, Signal, StageName, Subject, TicketStatus};

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Step(i8, i8),
    Next,
    Open,
    Back,
    Redirect,
    RedirectAll,
    Interrupt,
    Doctor,
    Clean,
    Show(View),
    SwitchProject,
    NextDecision,
    Zoom,
    Scroll,
    Diff,
    Shell,
    NewTicket,
    Edit,
    Start,
    Pause,
    Choose(Choice),
    Palette,
    Filter,
    Help,
    Suspend,
    Quit,
}

pub struct Binding {
    pub action: Action,
    /// The first is shown in hints.
    pub keys: &'static [&'static str],
    pub name: &'static str,
    pub help: &'static str,
    /// It has a place in the hint bar while it works.
    pub hinted: bool,
}

const fn bind(
    action: Action,
    keys: &'static [&'static str],
    name: &'static str,
    help: &'static str,
    hinted: bool,
) -> Binding {
    Binding { action, keys, name, help, hinted }
}

#[rustfmt::skip]
pub const BINDINGS: [Binding; 38] = [
    bind(Action::Choose(Choice::Approve), &["a"], "approve", "Approve the selected ticket, or else the phase", true),
    bind(Action::Choose(Choice::Reject), &["R"], "reject", "Send the ticket back, or file a fix ticket in the phase", true),
    bind(Action::Start, &["s"], "start", "Start the project, under its config as it now is", true),
    bind(Action::NextDecision, &["Space"], "decide", "Open the next thing that needs you", true),
    bind(Action::Open, &["Enter"], "open", "Type into the pane, or show the ticket. Ctrl+Q or Ctrl+\\ stops typing", true),
    bind(Action::Redirect, &["m"], "redirect", "Send the selected agent a message", true),
    bind(Action::RedirectAll, &["M"], "redirect all", "Send every agent at work a message", false),
    bind(Action::Interrupt, &["I"], "interrupt", "Interrupt the selected agent's turn, and send it a message", false),
    bind(Action::Zoom, &["z"], "zoom", "Show the selected pane alone, or all again", true),
    bind(Action::Scroll, &["["], "scroll", "Scroll, search and copy the pane's output", false),
    bind(Action::Diff, &["d"], "diff", "Show the ticket's changes, or else the phase's", true),
    bind(Action::Shell, &["t"], "shell", "Open a shell in the ticket's worktree, or else in the project", false),
    bind(Action::NewTicket, &["n"], "new ticket", "Add a ticket to the open phase", false),
    bind(Action::Edit, &["e"], "edit", "Open the ticket's file in $VISUAL or $EDITOR", false),
    bind(Action::Pause, &["P"], "pause", "Start no new agent", false),
    bind(Action::Choose(Choice::Retry), &["r"], "retry", "Give the ticket a fresh attempt", false),
    bind(Action::Choose(Choice::Stop), &["x"], "stop", "End the agent and save its work, or close a free pane", false),
    bind(Action::Choose(Choice::Skip), &["S"], "skip", "Give the ticket up, and release its dependents", false),
    bind(Action::Choose(Choice::Done), &["D"], "done", "Mark the ticket done", false),
    bind(Action::Doctor, &["!"], "doctor", "Try everything that the swarm will need", false),
    bind(Action::Clean, &["C"], "clean", "Save and remove worktrees that nothing needs", false),
    bind(Action::Show(View::Agents), &["1"], "agents", "Show the panes", false),
    bind(Action::Show(View::Tickets), &["2"], "tickets", "Show every ticket", false),
    bind(Action::Show(View::Graph), &["3"], "graph", "Show the dependency graph", false),
    bind(Action::Show(View::Checks), &["4"], "checks", "Show the latest checks", false),
    bind(Action::Show(View::Events), &["5"], "events", "Show the record", false),
    bind(Action::SwitchProject, &["p"], "project", "Switch to another project", false),
    bind(Action::Step(-1, 0), &["h", "Left"], "left", "Move left", false),
    bind(Action::Step(0, 1), &["j", "Down"], "down", "Move down", false),
    bind(Action::Step(0, -1), &["k", "Up"], "up", "Move up", false),
    bind(Action::Step(1, 0), &["l", "Right"], "right", "Move right", false),
    bind(Action::Next, &["Tab"], "next", "Move to the next item", false),
    bind(Action::Back, &["Esc"], "back", "Close, unzoom or clear the filter", false),
    bind(Action::Filter, &["/"], "filter", "Show only what matches", false),
    bind(Action::Suspend, &["Ctrl+z"], "suspend", "Go back to the shell until `fg`", false),
    bind(Action::Palette, &[":"], "commands", "Run any of these by name", true),
    bind(Action::Help, &["?"], "help", "Show the keys", true),
    bind(Action::Quit, &["q", "Ctrl+c"], "leave", "Leave. Everything keeps running", true),
];

/// A key as the table names it.
pub fn key_name(key: KeyEvent) -> String {
    let prefixes = [(KeyModifiers::CONTROL, "Ctrl+"), (KeyModifiers::ALT, "Alt+"), (KeyModifiers::SUPER, "Super+")];
    let prefix: String =
        prefixes.into_iter().filter(|(modifier, _)| key.modifiers.contains(*modifier)).map(|(_, name)| name).collect();
    match key.code {
        KeyCode::Char(' ') => format!("{prefix}Space"),
        KeyCode::Char(c) => format!("{prefix}{c}"),
        code => format!("{prefix}{code:?}"),
    }
}

pub fn for_key(key: KeyEvent) -> Option<Action> {
    let name = key_name(key);
    BINDINGS.iter().find(|binding| binding.keys.contains(&name.as_str())).map(|binding| binding.action)
}

/// The table of keys in the manual.
pub fn key_reference() -> String {
    let row =
        |binding: &Binding| format!("| `{}` | {} | {} |\n", binding.keys.join("`, `"), binding.name, binding.help);
    format!("| Key | Name | Does |\n|---|---|---|\n{}", BINDINGS.iter().map(row).collect::<String>())
}

impl Choice {
    /// The action that makes this choice in the control room.
    pub(super) fn action(self) -> Action {
        match self {
            Self::Send => Action::Redirect,
            Self::Attach => Action::Open,
            Self::Start => Action::Start,
            choice => Action::Choose(choice),
        }
    }
}

impl App {
    /// The decision that a choice would answer: the one on screen, the selected ticket's, or one that is no ticket's.
    pub fn decision_for(&self, choice: Choice) -> Option<&Decision> {
        if let Some(Overlay::Decision(shown)) = &self.overlay {
            return Some(&**shown).filter(|shown| shown.choices.contains(&choice));
        }
        let selected = self.selected_ticket().map(|ticket| Subject::Ticket(ticket.id.clone()));
        let offering = || self.inbox().iter().filter(move |decision| decision.choices.contains(&choice));
        offering()
            .find(|decision| Some(&decision.subject) == selected.as_ref())
            .or_else(|| offering().find(|decision| decision.subject.ticket().is_none()))
    }

    /// Why an action does not work now.
    pub fn obstacle(&self, action: Action) -> Option<&'static str> {
        let (ticket, signal) = (self.selected_ticket(), self.status.as_ref().map(|status| status.signal));
        let decidable = |choice| self.decision_for(choice).is_some();
        let (works, why) = match action {
            Action::Scroll | Action::Help | Action::Quit | Action::Suspend | Action::Open if self.solo.is_some() => {
                (true, "")
            }
            _ if self.solo.is_some() => (false, "that needs the whole control room: run `swarmdeck`"),
            Action::Open | Action::Scroll => (self.selected.is_some(), "nothing is selected"),
            Action::Zoom => (self.view == View::Agents && self.selected.is_some(), "no pane is selected"),
            Action::Redirect | Action::Interrupt => {
                (ticket.is_some_and(|ticket| ticket.status == TicketStatus::Running), "select a running ticket first")
            }
            Action::RedirectAll => (self.tickets().iter().any(|ticket| ticket.takes_broadcast()), "no agent is open"),
            Action::NextDecision => (!self.inbox().is_empty(), "nothing needs you"),
            Action::Diff => (
                ticket.is_some_and(|ticket| ticket.worktree.is_some()) || decidable(Choice::Approve),
                "there is no work to show here",
            ),
            Action::Edit => (ticket.is_some(), "select a ticket first"),
            Action::Start | Action::NewTicket => (signal.is_some(), "there is no project here: run `swarmdeck init`"),
            Action::Pause => (signal.is_some_and(|signal| signal != Signal::Paused), "the project is not running"),
            Action::Choose(Choice::Approve) => (decidable(Choice::Approve), "nothing selected is waiting for approval"),
            Action::Choose(Choice::Reject) => {
                let landing =
                    ticket.is_some_and(|ticket| matches!(ticket.stage, StageName::Queued | StageName::Verifying));
                (landing || decidable(Choice::Reject), "nothing selected is waiting to land")
            }
            Action::Choose(Choice::Stop) => (self.selected.is_some(), "nothing is selected"),
            Action::Choose(choice) => (decidable(choice) || ticket.is_some(), "select a ticket first"),
            _ => (true, ""),
        };
        (!works).then_some(why)
    }

    /// The hint bar's buttons, left to right.
    pub fn hints(&self) -> Vec<(&'static str, &'static str, Action)> {
        let paused = self.status.as_ref().is_some_and(|status| status.signal == Signal::Paused);
        let offered = |binding: &&Binding| match &self.overlay {
            Some(Overlay::Decision(shown)) => {
                let around =
                    [Action::NextDecision, Action::Back].into_iter().chain(shown.commit.as_ref().map(|_| Action::Diff));
                shown.choices.iter().map(|choice| choice.action()).chain(around).any(|action| action == binding.action)
            }
            _ => {
                binding.hinted && self.obstacle(binding.action).is_none() && (paused || binding.action != Action::Start)
            }
        };
        let name = |binding: &Binding| {
            if binding.action == Action::Open && self.selected_pane().is_some() { "type" } else { binding.name }
        };
        BINDINGS.iter().filter(offered).map(|binding| (binding.keys[0], name(binding), binding.action)).collect()
    }
}
