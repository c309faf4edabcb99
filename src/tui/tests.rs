//! Drawing, with a fixed clock and no daemon, at sizes that a real terminal would take too long to go through.

use crossterm::event::{Event, KeyCode};
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer, layout::Rect, style::Color};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{
    App,
    actions::Action,
    draw,
    keymap::Keymap,
    overlay::{self, Overlay, Review},
    theme::{Depth, Theme},
};
use crate::{
    api::{Client, Selector},
    model::*,
    system::Home,
};

const PATCH: &str = "diff --git a/src/価格.rs b/src/価格.rs\n--- a/src/価格.rs\n+++ b/src/価格.rs\n@@ -1,3 +1,3 @@\n \
    fn price() -> u32 {\n-\t300\n+\t350 // \x1b]52;c;eA==\x07\n }\n";
/// Each with the keys that open it. The review is opened by its name, since its diff comes from the daemon.
const VIEWS: [(&str, &str); 13] = [
    ("agents", "1"),
    ("large_pane", "w"),
    ("tickets", "2"),
    ("graph", "3"),
    ("gates", "4"),
    ("events", "5"),
    ("inbox", "6"),
    ("projects", "7"),
    ("decision", " "),
    ("review", ""),
    ("help", "?"),
    ("form", "n幅広"),
    ("redirect", "Mhi"),
];

fn ticket(id: &str, stage: &str, phase: u32, depends: &[&str]) -> Value {
    let status = match stage {
        "landed" => "done",
        "waiting" => "todo",
        "halted" => "failed",
        _ => "running",
    };
    let mut ticket = json!({
        "id": id, "title": format!("幅広い題名 of {id}\x1b[2J"), "status": status, "stage": stage, "phase": phase,
        "depends": depends, "attempts": 1, "unchecked": false, "usage": [], "agent": "codex", "kind": "backend",
    });
    if status == "running" {
        (ticket["memory"], ticket["started"]) = (json!(400 << 20), json!("2027-01-01T08:48:00Z"));
    }
    ticket
}

fn status() -> Box<Status> {
    let decision = |id, kind, title, choices: &[&str], unblocks| json!({"id": id, "subject": {"ticket": id}, "kind": kind, "title": title, "evidence": "what \x1b[31mhappened", "choices": choices, "screenshots": [], "unblocks": unblocks});
    let gate = |kind, name, verdict, note| json!({"kind": kind, "name": name, "verdict": verdict, "note": note});
    let landing = json!({
        "id": "price", "subject": {"ticket": "price"}, "title": "幅広い題名", "stage": "ready", "head": "0123456789abcdef",
        "gates": [gate("verify", "cargo test", "passed", ""), gate("review", "claude", "passed", "1 finding"), gate("approval", "you", "needs_human", "")],
        "findings": [{"reviewer": "claude", "head": "0123456789abcdef", "sent": false, "severity": "low", "path": "src/価格.rs", "line": 2, "text": "Name this \x1b[5mnumber"}],
        "stat": {"files": 1, "added": 1, "removed": 1},
    });
    let spend = Spend::default();
    let status = json!({
        "project": "shop", "root": "/shop", "signal": "RUNNING", "phase": 2, "last_phase": 3, "agents": 2, "max_agents": 7,
        "room": {"memory": memory(), "floor": 2u64 << 30, "promised": 0, "day_ends": "2027-01-02T00:00:00Z"},
        "room_for": 4, "reserved": 1 << 30, "quotas": [], "spend": spend, "spend_today": spend, "checks": [], "errands": [],
        "landings": [landing], "collisions": [{"tickets": ["cart", "日本語"], "files": ["src/cart.rs"]}], "problems": [],
        "inbox": [decision("price", "approval", "is ready", &["approve", "reject"], 2), decision("tax", "failed", "has halted", &["retry", "skip"], 1)],
        "tickets": [
            ticket("money", "landed", 1, &[]), ticket("price", "ready", 2, &["money"]), ticket("cart", "working", 2, &["money"]),
            ticket("日本語", "asking", 2, &[]), ticket("tax", "halted", 2, &[]),
            ticket("total", "waiting", 2, &["price", "cart", "tax"]), ticket("receipt", "waiting", 3, &["total", "日本語"]),
        ],
    });
    serde_json::from_value(status).unwrap()
}

fn memory() -> Memory {
    Memory { available: 9 << 30, total: 16 << 30 }
}

/// The screen after each key is drawn, and the last is returned.
fn screen((name, keys): (&str, &str), (width, height): (u16, u16), prepare: impl Fn(&mut App)) -> Buffer {
    let folder = tempfile::tempdir().unwrap();
    let client = Client::new(&Home::at(folder.path(), "unused".into()), Selector::Named("shop".into()), false);
    let mut app = App::new(client.clone(), None, std::sync::mpsc::channel().0).unwrap();
    (app.now, app.zone) = ("2027-01-01T09:00:00Z".parse().unwrap(), jiff::tz::TimeZone::UTC);
    (app.depth, app.memory, app.overview) = (Depth::Full, [memory()].into(), vec![*status()]);
    let entry = json!([{"seq": 1, "at": "2027-01-01T08:48:00Z", "ticket": "日本語", "kind": "started", "text": "幅広い\x1b[2J log"}]);
    app.project_changed(client.project(), Ok(status()), serde_json::from_value(entry).unwrap());
    if name == "review" {
        let decision = app.inbox()[0].clone();
        let review = Review::new(decision.subject.clone(), Some(decision), overlay::parse(PATCH));
        app.overlays.push(Overlay::Review(Box::new(review)));
    }
    prepare(&mut app);
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let mut show = |app: &mut App| {
        app.arrange(Rect::new(0, 0, width, height));
        let drawn = terminal.draw(|frame| drop(draw::everything(frame, app))).unwrap().buffer.clone();
        assert!(drawn.content.iter().all(|cell| !cell.symbol().contains(char::is_control)), "{name}");
        drawn
    };
    keys.chars().fold(show(&mut app), |_, key| {
        app.input(Event::Key(KeyCode::Char(key).into()));
        show(&mut app)
    })
}

/// Without the cells that wide characters cover.
fn text(buffer: &Buffer) -> String {
    let row = |cells: &[ratatui::buffer::Cell]| {
        let mut row = String::new();
        for (column, cell) in cells.iter().enumerate() {
            if row.width() <= column {
                row += cell.symbol();
            }
        }
        format!("{}\n", row.trim_end())
    };
    buffer.content.chunks(buffer.area.width.into()).map(row).collect()
}

#[test]
fn every_view_looks_as_it_did() {
    for view in VIEWS {
        let sizes = [(64, 20), (80, 24), (120, 40), (240, 70)];
        insta::assert_snapshot!(view.0, sizes.map(|size| text(&screen(view, size, |_| {}))).join("\n"));
    }
}

#[test]
fn every_view_draws_at_any_size_with_no_control_character() {
    for (name, keys) in VIEWS {
        for size in [(0, 0), (1, 1), (2, 3), (3, 2), (9, 4), (20, 6), (40, 10), (100, 3), (5, 60)] {
            screen((name, &format!("{keys}jlJLzb<f")), size, |_| {});
        }
    }
}

#[test]
fn ascii_and_no_colour_leave_neither() {
    for view in VIEWS {
        let plain = screen(view, (120, 40), |app| {
            app.theme = Theme::load(app.client.home(), "dark").unwrap();
            (app.depth, app.machine.ascii) = (Depth::None, true);
        });
        assert!(plain.content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset)), "{}", view.0);
        assert_eq!(text(&plain).chars().find(|c| !c.is_ascii() && !c.is_alphabetic()), None, "{}", view.0);
    }
}

#[test]
fn each_theme_fits_256_colours() {
    for name in ["default", "dark", "light", "high-contrast", "catppuccin", "gruvbox"] {
        let drawn = screen(("review", ""), (80, 24), |app| {
            (app.theme, app.depth) = (Theme::load(app.client.home(), name).unwrap(), Depth::Indexed);
        });
        assert!(drawn.content.iter().flat_map(|cell| [cell.fg, cell.bg]).all(|it| !matches!(it, Color::Rgb(..))));
    }
}

#[test]
fn keys_are_remapped_and_conflicts_reported() {
    let keymap =
        |keys| Keymap::new(&MachineSettings { keys: serde_json::from_value(keys).unwrap(), ..Default::default() });
    let swapped = keymap(json!({"zoom": "d", "diff": ["z", "CTRL-G"]}));
    assert!(swapped.problems.is_empty() && swapped.action(KeyCode::Char('d').into()) == Some(Action::Zoom));
    assert_eq!(swapped.binding(Action::Diff).unwrap().keys, ["z", "Ctrl+g"]);
    assert!(keymap(json!({"zoom": "d"})).problems[0].contains("leaves diff with no key"));
    assert!(keymap(json!({"zoom": "g", "diff": "g"})).problems[0].contains("g is set for both"));
    assert!(keymap(json!({"zom": "g"})).problems[0].contains("did you mean `zoom`"));
}

#[test]
fn text_drawn_for_a_dark_terminal_can_be_read_on_a_light_one() {
    let folder = tempfile::tempdir().unwrap();
    let theme = Theme::load(&Home::at(folder.path(), "unused".into()), "light").unwrap();
    let mut buffer = Buffer::with_lines(["ab"]);
    (buffer[(0, 0)].bg, buffer[(1, 0)].fg) = (Color::Indexed(235), Color::Rgb(250, 240, 200));
    theme.finish(&mut buffer, Depth::Full, false, None);
    std::assert_matches!([buffer[(0, 0)].fg, buffer[(1, 0)].fg], [Color::Rgb(192.., ..), Color::Rgb(125, 120, 100)]);
}
