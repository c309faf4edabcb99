//! `import` and `export`.

use serde_json::{Value, json};
use swarmdeck::model::*;

use crate::support::*;

fn with_tracker() -> World {
    let world = World::bare("home");
    world.first_commit();
    let sha = world.sh("git rev-parse --short HEAD");
    let tracker = json!({"project": "shop", "maxConcurrent": 3, "tickets": {
        "P2-01": {"status": "done", "phase": 2, "depends": [], "commitSha": sha},
        "P3-02": {"status": "todo", "phase": 3, "depends": ["P2-01"], "desc": "Link: Telegram", "verify_cmd": "true"},
        "KAN-6": {"status": "running", "phase": 3, "depends": null, "branch": "feat/kan-6", "startedAt": "2026-03-04T10:12:03Z"},
        "KAN-6a": {"status": "Failed", "phase": 3, "label": "Ask", "session_name": "x"},
    }});
    world.write("../old/shop.json", format!("{tracker:#}"));
    world.write(
        "../old/projects.json",
        json!({"shop": {"tracker": "shop.json", "repo": world.repo, "spawnScript": "x.sh"}}).to_string(),
    );
    for name in ["p3-02-telegram", "kan-6a-ask", "p3-020-other"] {
        world.write(format!("../old/prompts/{name}.md"), format!("---\nThe prompt of {name}.\n"));
    }
    world
}

#[test]
fn a_registry_brings_in_prompts_history_and_limits() {
    let world = with_tracker();
    let said = world.sh("cd ..; $DECK import old/projects.json");
    for wanted in ["shop: 4 tickets written", "each ticket's file: KAN-6\n", "p3-020-other.md", "inbox`: KAN-6, KAN-6a"]
    {
        assert_has(&said, wanted);
    }
    let status: Status = serde_json::from_str(&world.ok("-p shop status --json")).unwrap();
    assert_eq!((status.phase, status.max_agents, status.inbox.len()), (3, 3, 3));
    assert_eq!(world.view("P2-01").sha.unwrap().0, world.sh("git rev-parse --short HEAD"));
    assert_has(&world.sh("cat .swarm/tickets/KAN-6a.md"), "---\n---\nThe prompt of kan-6a-ask.");
    assert_has(&world.ok("dispatch"), "no human wrote its verify `true`");
    world.ok("approve P3-02");
    assert_has(&world.ok("dispatch"), "Can start on `swarmdeck start`: P3-02\n");
}

#[test]
fn importing_again_changes_nothing_and_overwrites_no_edit() {
    let world = with_tracker();
    world.ok("import ../old");
    world.ok("skip KAN-6a");
    world.sh("echo Mine. >> .swarm/tickets/P3-02.md; echo 'max_agents = 5' > .swarm/config.toml; echo 'name = \"shop\"' >> .swarm/config.toml");
    let state = || world.sh("cat .swarm/config.toml .swarm/tickets/*; $DECK export; $DECK events");
    let before = state();
    assert_has(
        &world.ok("import ../old/shop.json"),
        "0 tickets written, 3 unchanged\n  Edited here, and left as they are: P3-02",
    );
    assert_eq!(state(), before);
    world.write("../old/prompts/KAN-6.md", "Late.");
    assert_has(&world.ok("import ../old"), "1 tickets written");
}

#[test]
fn an_export_imports_as_the_same_project() {
    let world = with_tracker();
    world.ok("import ../old");
    world.ok("skip KAN-6a");
    let exported: Value = serde_json::from_str(&world.ok("export")).unwrap();
    assert_eq!(
        exported["tickets"]["KAN-6"],
        json!({"status": "running", "phase": 3, "depends": [], "branch": "feat/kan-6", "startedAt": "2026-03-04T10:12:03Z"})
    );
    world.write("../out.json", exported.to_string());
    let again = world.sh("git clone -q . ../copy; cd ../copy; $DECK import ../out.json > /dev/null; $DECK export");
    assert_eq!(serde_json::from_str::<Value>(&again).unwrap(), exported);
}

#[test]
fn a_bad_tracker_is_refused_whole() {
    let world = World::bare("home");
    let cases = [
        (r#"{"tickets": {"ok": {}, "../up": {}}}"#, "bad.json:1:30: \"../up\" cannot be a ticket id"),
        (
            r#"{"tickets": {"a": {"depends": ["b"]}, "b": {"depends": ["a"]}}}"#,
            "bad.json: the dependencies form a cycle: a -> b -> a",
        ),
        (r#"{"tickets": {"a": {}, "A": {}}}"#, "differ only in letter case"),
        (r#"{"tickets": {"a": {}, "a": {}}}"#, "a second time"),
        ("{\"tickets\": {\n\"a\": {\"status\": \"wip\"}}}", "bad.json:2:"),
        (r#"{"jobs": []}"#, "missing field `tickets`"),
        (r#"{"tasks": []}"#, "holds no tasks"),
        (r#"{"p": {"tracker": "gone.json", "repo": "."}}"#, "gone.json"),
    ];
    for (tracker, wanted) in cases {
        world.write("../bad.json", tracker);
        assert_has(&world.exits(1, "import ../bad.json"), wanted);
        assert!(!world.repo.join(".swarm").exists());
    }
}
