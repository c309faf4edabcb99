//! The one table of what can be done in control mode. It drives the keys, the hints, the help, the palette, the mouse
//! targets and the key reference.

use super::app::View;
use crate::model::Choice;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Step(i8, i8),
    Pan(i8, i8),
    Page(i8),
    Next,
    Open,
    Back,
    Mark,
    Redirect,
    RedirectAll,
    Interrupt,
    /// By its place among the standing messages.
    Standing(usize),
    Show(View),
    NextDecision,
    Zoom,
    Spotlight,
    Panels,
    Widen(i8),
    Sort,
    Fold,
    Scroll,
    Diff,
    Details,
    OpenPull,
    Shell,
    NewTicket,
    Edit,
    Plan,
    Chat,
    Start,
    StartUntil,
    Pause,
    Choose(Choice),
    AcceptAll,
    Restore,
    Revert,
    Import,
    Search,
    Stats,
    Digest,
    Doctor,
    Clean,
    Demo,
    Palette,
    Filter,
    Help,
    Suspend,
    Quit,
}

/// The action, its keys, its name in the config and the palette, and what it does. The first key is shown in hints.
pub type Row = (Action, &'static [&'static str], &'static str, &'static str);

#[rustfmt::skip]
pub const TABLE: &[Row] = &[
    (Action::Open, &["Enter"], "open", "Type into the pane, or open what is selected. Ctrl+Q or Ctrl+\\ stops typing"),
    (Action::NextDecision, &["Space"], "decide", "Open the next thing that needs you"),
    (Action::Choose(Choice::Approve), &["a"], "approve", "Approve the selected ticket, or else the phase. Accept a draft"),
    (Action::Choose(Choice::Reject), &["R"], "reject", "Send the ticket back, or file a fix ticket in the phase. Discard a draft"),
    (Action::Choose(Choice::Retry), &["r"], "retry", "Give the ticket a fresh attempt, or ask its reviewer again"),
    (Action::Choose(Choice::Stop), &["x"], "stop", "End the agent and save its work, or close a free pane"),
    (Action::Choose(Choice::Skip), &["S"], "skip", "Give the ticket up, and release its dependents"),
    (Action::Choose(Choice::Done), &["D"], "done", "Mark the ticket done"),
    (Action::AcceptAll, &["A"], "accept all", "Let every draft that was proposed run"),
    (Action::Redirect, &["m"], "redirect", "Send the selected agent a message"),
    (Action::RedirectAll, &["M"], "redirect all", "Send the marked agents a message, or else every agent at work"),
    (Action::Interrupt, &["I"], "interrupt", "Interrupt the selected agent's turn, and send it a message"),
    (Action::Mark, &["v"], "mark", "Mark the selected agent, or unmark it"),
    (Action::Diff, &["d"], "diff", "Review the ticket's changes, or else the phase's"),
    (Action::Details, &["i"], "details", "Show the ticket's prompt, attempts, timeline and cost"),
    (Action::OpenPull, &["o"], "pull request", "Open the pull request in the browser, and copy its link"),
    (Action::Scroll, &["["], "scroll", "Scroll, search and copy the pane's output"),
    (Action::Shell, &["t"], "shell", "Open a shell in the ticket's worktree, or else in the project"),
    (Action::NewTicket, &["n"], "new ticket", "Write a ticket"),
    (Action::Edit, &["e"], "edit", "Open the ticket's file in $VISUAL or $EDITOR"),
    (Action::Plan, &["N"], "plan", "Have the orchestrator turn a request into drafts"),
    (Action::Chat, &["c"], "chat", "Talk with the orchestrator"),
    (Action::Start, &["s"], "start", "Start the project, under its config as it now is"),
    (Action::Pause, &["P"], "pause", "Start no new agent"),
    (Action::Show(View::Agents), &["1"], "agents", "Show the panes"),
    (Action::Show(View::Tickets), &["2"], "tickets", "Show every ticket"),
    (Action::Show(View::Graph), &["3"], "graph", "Show the dependency graph"),
    (Action::Show(View::Gates), &["4"], "gates", "Show the pull requests, and every gate of the work on its way to landing"),
    (Action::Show(View::Events), &["5"], "events", "Show the record"),
    (Action::Show(View::Inbox), &["6"], "inbox", "Show every decision, first the one that unblocks most"),
    (Action::Show(View::Projects), &["p", "7"], "projects", "Show all projects, and switch to one"),
    (Action::Zoom, &["z"], "zoom", "Show the selected pane alone, or all again"),
    (Action::Spotlight, &["w"], "layout", "Switch between the grid and one large pane beside the rest"),
    (Action::Panels, &["b"], "panels", "Hide or show the side panels"),
    (Action::Widen(1), &["<"], "wider panels", "Widen the side panels. Their edge can be dragged too"),
    (Action::Widen(-1), &[">"], "narrower panels", "Narrow the side panels"),
    (Action::Sort, &["O"], "sort", "Sort the tickets by the next column"),
    (Action::Fold, &["f"], "fold", "Unfold the graph's finished phases, or fold them"),
    (Action::Step(-1, 0), &["h", "Left"], "left", "Move left"),
    (Action::Step(0, 1), &["j", "Down"], "down", "Move down"),
    (Action::Step(0, -1), &["k", "Up"], "up", "Move up"),
    (Action::Step(1, 0), &["l", "Right"], "right", "Move right"),
    (Action::Next, &["Tab"], "next", "Move to the next item"),
    (Action::Page(1), &["PageDown", "Ctrl+f"], "page down", "Move a page on"),
    (Action::Page(-1), &["PageUp", "Ctrl+b"], "page up", "Move a page back"),
    (Action::Pan(-1, 0), &["H"], "pan left", "Pan the graph left. It can be dragged too"),
    (Action::Pan(0, 1), &["J"], "pan down", "Pan the graph down, or scroll the evidence"),
    (Action::Pan(0, -1), &["K"], "pan up", "Pan the graph up, or scroll the evidence back"),
    (Action::Pan(1, 0), &["L"], "pan right", "Pan the graph right"),
    (Action::Filter, &["/"], "filter", "Show only what matches"),
    (Action::Back, &["Esc"], "back", "Close, unzoom, or clear the filter and the marks"),
    (Action::StartUntil, &[], "start until", "Start the project, and pause it at a time of day"),
    (Action::Restore, &[], "restore", "Bring the ticket's last saved work back"),
    (Action::Revert, &[], "revert", "Undo the ticket's landing, through the same gates"),
    (Action::Import, &[], "import", "Bring in a tracker's tickets"),
    (Action::Search, &[], "search", "Search your notes, and what earlier tickets taught"),
    (Action::Stats, &[], "stats", "Show the first-try rate, time and cost by agent and kind"),
    (Action::Digest, &[], "digest", "Show what landed in the last day, what it cost and what waits"),
    (Action::Doctor, &["!"], "doctor", "Try everything that the swarm will need"),
    (Action::Clean, &["C"], "clean", "Save and remove worktrees that nothing needs"),
    (Action::Demo, &[], "demo", "Leave, and run the demo"),
    (Action::Suspend, &["Ctrl+z"], "suspend", "Go back to the shell until `fg`"),
    (Action::Palette, &[":"], "commands", "Run any of these by name"),
    (Action::Help, &["?"], "help", "Show and search the keys"),
    (Action::Quit, &["q", "Ctrl+c"], "leave", "Leave. Everything keeps running"),
];

/// A key, a name and a text. A message of the user's with the same name replaces one.
#[rustfmt::skip]
pub const MESSAGES: [(&str, &str, &str); 3] = [
    ("F2", "stay in scope", "Stop. Reread the ticket, undo whatever it does not ask for, and do only what it does."),
    ("F3", "report", "Say in three lines what is done, what is left and what is in your way. Then carry on."),
    ("F4", "wrap up", "Start nothing new. Make what you have pass its checks, say what is left out, and finish."),
];

/// The table of keys in the manual.
pub fn key_reference() -> String {
    let row = |keys: &[&str], name, help| {
        format!("| {} | {name} | {help} |\n", keys.iter().map(|key| format!("`{key}`")).collect::<Vec<_>>().join(", "))
    };
    let messages = MESSAGES.iter().map(|(key, name, text)| row(&[key], name, format!("Send \"{text}\"")));
    let rows = TABLE.iter().map(|(_, keys, name, help)| row(keys, name, help.to_string())).chain(messages);
    format!("| Key | Name | Does |\n|---|---|---|\n{}", rows.collect::<String>())
}
