//! Importing beads, Task Master and active-tasks.json.

use serde_json::{Value, json};

use crate::support::*;

fn summary(world: &World) -> String {
    let line = |it: swarmdeck::model::TicketView| {
        format!("{} {} {}", it.id, it.stage, swarmdeck::model::text::list(&it.depends))
    };
    world.status().tickets.into_iter().map(|ticket| line(ticket).trim_end().to_owned()).collect::<Vec<_>>().join("; ")
}

#[test]
fn beads_keep_their_order_and_what_is_in_doubt_is_a_draft() {
    let world = World::new("");
    let bead = |id: &str, status: &str, kind: &str, links: &[(&str, &str)]| {
        let links: Vec<_> =
            links.iter().map(|(kind, to)| json!({"issue_id": id, "depends_on_id": to, "type": kind})).collect();
        json!({"id": id, "title": format!("Do {id}"), "status": status, "issue_type": kind, "priority": 0, "dependencies": links, "design": "Round"})
    };
    let lines = [
        json!({"_type": "memory", "key": "k"}),
        bead("base", "open", "bug", &[("related", "old")]),
        bead("epic", "open", "epic", &[("blocks", "base")]),
        bead("epic.1", "open", "task", &[("parent-child", "epic")]),
        bead("epic.2", "in_progress", "task", &[("parent-child", "epic")]),
        bead("after", "Open", "task", &[("blocks", "epic"), ("blocks", "gone")]),
        bead("plan-b", "open", "task", &[("conditional-blocks", "base")]),
        bead("old", "closed", "task", &[]),
        bead("later", "deferred", "task", &[]),
        bead("gone", "tombstone", "task", &[]),
    ];
    world.write(".beads/issues.jsonl", format!("\u{feff}{}\r\n\r\n", lines.map(|line| line.to_string()).join("\r\n")));
    let said = world.ok("import .");
    ["plan-b (it is to run only if base fails)", "for which their children stand: epic", "block nothing, of: base"]
        .iter()
        .for_each(|it| assert_has(&said, it));
    assert_eq!(
        summary(&world),
        "after waiting epic.1, epic.2; base waiting; epic.1 waiting base; epic.2 held base; later draft; old landed; plan-b draft"
    );
    assert_has(&world.sh("cat .swarm/tickets/base.md"), "kind: bug\npriority: 2\n---\n### Design\nRound");
    world.write("broken.jsonl", "{\"id\": \"a\"}\n\n{\"id\": 5}");
    assert_has(&world.exits(1, "import broken.jsonl"), "broken.jsonl:3:");
}

#[test]
fn task_master_is_read_a_tag_at_a_time_with_subtasks_as_steps() {
    let world = World::new("");
    let steps = json!([{"id": 1, "title": "First", "status": "done"}, {"id": 2, "title": "Second", "details": "How", "dependencies": [1, "3.1"]}]);
    let master = json!([
        {"id": 1, "title": "One", "description": "What", "status": "done", "dependencies": []},
        {"id": "2", "title": "Two", "testStrategy": "Run it", "status": "pending", "dependencies": ["1"], "subtasks": steps},
        {"id": 3, "title": "Three", "status": "cancelled", "dependencies": [1]},
    ]);
    let other = json!([{"id": 1, "title": "Elsewhere", "status": "review"}]);
    world.write(
        ".taskmaster/tasks/tasks.json",
        json!({"master": {"tasks": master}, "v2 ui": {"tasks": other}}).to_string(),
    );
    assert_has(&world.ok("import .taskmaster"), "the other tags, which --tag imports: v2 ui");
    assert_has(&world.exits(1, "import .taskmaster --tag v3"), "--tag: master, v2 ui");
    world.ok("import .taskmaster --tag 'V2 UI'");
    assert_eq!(summary(&world), "TM-1 landed; TM-2 waiting TM-1, TM-3; TM-3 skipped TM-1; v2-ui-1 held");
    assert_has(
        &world.sh("cat .swarm/tickets/TM-2.md"),
        "Run it\n\n## Step 1 (done already): First\n\n## Step 2: Second\n### Details\nHow",
    );
}

#[test]
fn active_tasks_is_read_in_each_of_its_three_shapes() {
    let task = |started: Value| json!({"id": "feat-x", "description": "Build x", "agent": "plain", "status": "running", "startedAt": started, "pr": 7});
    let times = [json!(1_772_323_200_000u64), json!(1_772_323_200), json!("2026-03-01T00:00:00Z")].map(task);
    for file in [times[0].clone(), json!([times[1]]), json!({"tasks": [times[2]], "config": {}})] {
        let world = World::new("");
        world.write("active-tasks.json", file.to_string());
        assert_has(&world.ok("import active-tasks.json"), "Not carried over: the fields: pr");
        let started = world.view("feat-x").started.unwrap().to_string();
        assert_eq!((summary(&world), &*started), ("feat-x held".into(), "2026-03-01T00:00:00Z"));
    }
}

#[test]
fn an_imported_verify_waits_for_approval_even_after_start() {
    let world = World::new("");
    world.write(
        "tracker.json",
        json!({"tickets": {"A": {"status": "todo", "verify_cmd": "touch $OUT/ran"}}}).to_string(),
    );
    world.write("prompts/A.md", "$ touch a");
    assert_has(&world.ok("import tracker.json"), "`swarmdeck approve` each: A");
    assert_has(&world.exits(11, "run"), "no human wrote its verify `touch $OUT/ran`");
    world.sh("test ! -e $OUT/ran");
    world.ok("approve A");
    world.exits(10, "run");
    world.sh("test -e $OUT/ran");
}

#[test]
fn numbers_and_blanks_as_scripts_write_them_are_read() {
    let world = World::new("");
    world.write("../tracker.json", r#"{"maxConcurrent": "7", "tickets": {"A": {"phase": 2.0, "desc": "Do it"}}}"#);
    let link = r#"{"depends_on_id": "b", "type": " blocks "}"#;
    let beads =
        format!(r#"{{"id": "c", "title": null, "description": "Do", "priority": "1", "dependencies": [{link}]}}"#);
    world.write("../issues.jsonl", format!("{{\"id\": \"b\", \"title\": \"First\"}}\n{beads}"));
    world.write("../active-tasks.json", format!("[{beads}]"));
    world.write(".swarm/tickets/D.md", "---\nphase:\u{a0}3\n---\nDo it");
    assert_has(&world.exits(1, "import ../active-tasks.json"), "they would be lost");
    world.sh("$DECK import ../tracker.json; $DECK import ../issues.jsonl");
    assert_eq!((world.view("A").phase, world.view("c").depends.len(), world.view("D").phase), (2, 1, 3));
}
