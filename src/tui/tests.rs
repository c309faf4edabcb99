//! Drawing at sizes that a real terminal would take too long to go through.

use crossterm::event::{Event, KeyCode};
use ratatui::{Terminal, backend::TestBackend, layout::Rect};
use serde_json::json;

use super::{App, draw};
use crate::{
    api::{Client, Selector},
    system::Home,
};

#[test]
fn every_view_and_overlay_draws_at_any_size() {
    let folder = tempfile::tempdir().unwrap();
    let client = Client::new(&Home::at(folder.path(), "unused".into()), Selector::Named("shop".into()), false);
    let ticket = |id: &str, depends: &[&str]| json!({"id": id, "title": "幅広\x1b[2J", "status": "running", "stage": "asking", "phase": 1, "depends": depends, "attempts": 2, "unchecked": false, "usage": []});
    let decision = json!({"id": "a", "subject": {"ticket": "a"}, "kind": "failed", "title": "has halted", "evidence": "why\n".repeat(99), "choices": ["retry"], "screenshots": []});
    let spend = crate::model::Spend::default();
    let status = json!({
        "project": "shop", "root": "/", "signal": "RUNNING", "phase": 1, "last_phase": 1, "agents": 3, "max_agents": 7,
        "room": {"memory": {"available": 1, "total": 2}, "floor": 1, "promised": 0, "day_ends": "2027-01-01T00:00:00Z"}, "room_for": 1, "quotas": [],
        "spend": spend, "spend_today": spend, "checks": [], "landings": [], "collisions": [], "errands": [], "problems": ["a problem"], "inbox": [decision],
        "tickets": [ticket("a", &[]), ticket("日本語", &["a"]), ticket("c", &["a"]), ticket("d", &["日本語", "c"])],
    });
    for (width, height) in [(0, 0), (1, 1), (3, 2), (9, 4), (40, 10), (64, 30), (100, 3), (250, 70)] {
        let mut app = App::new(client.clone(), None, std::sync::mpsc::channel().0).unwrap();
        app.status = serde_json::from_value(status.clone()).unwrap();
        let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        for key in "2j3l451zz?Gvkq r\x1bmhi\x1b:t\x1b/x\n\x1b".chars() {
            let named = [('\x1b', KeyCode::Esc), ('\n', KeyCode::Enter)].into_iter().find(|(c, _)| *c == key);
            app.input(Event::Key(named.map_or(KeyCode::Char(key), |(_, code)| code).into()));
            app.arrange(Rect::new(0, 0, width, height));
            let drawn = terminal.draw(|frame| draw::everything(frame, &app)).unwrap();
            assert!(drawn.buffer.content.iter().all(|cell| !cell.symbol().contains(char::is_control)));
        }
        assert!(app.overlay.is_none() && !app.quitting);
    }
}
