//! What a user sets out to do in the control room, by keys alone.

use swarmdeck::model::*;

use crate::support::*;

#[test]
fn a_first_run_reaches_a_landed_ticket() {
    let world = World::bare("home");
    world.first_commit();
    world.write("../agent", r#"echo hello > greeting; echo '{"findings": []}'"#);
    let preset = format!("command = ['sh', {:?}]\n[read_only]\nargs = []", world.dir.join("agent"));
    world.write(world.home.config().join("agents/codex.toml"), preset);
    world.deck("status");
    let (_outer, room) = world.terminal(120, 30, "$DECK");
    assert_has(&room.shows("Enter set up"), "codex");
    room.keys("\r").shows("New ticket");
    room.keys("Greet the world\r").shows("added T-1");
    room.keys("s").shows("ready to go into main");
    room.keys("a").shows("Approve phase 1");
    room.keys("y").shows("All done");
    assert_eq!(world.sh("cat greeting"), "hello");
}

#[test]
fn a_bound_key_sends_a_standing_message() {
    let world = World::new("agent = 'talker'");
    world.machine("[[messages]]\nkey = 'F5'\nname = 'tests'\ntext = 'Write the tests first'");
    world.ticket("A", "", "echo ready; say 'SWARM: BLOCKED Shall I?'; hear; echo \"heard <$heard>\"");
    world.ok("start");
    let (_outer, room) = world.terminal(120, 30, "$DECK");
    room.shows("ready");
    room.keys("\x1b[15~").shows("heard <Supervisor: Write the tests first>");
    room.shows("A: ");
}

#[test]
fn a_diff_is_read_commented_on_and_approved() {
    let world = World::new("agent = 'talker'\nmerge = 'ticket'\nverify = 'true'");
    world.ticket(
        "A",
        "",
        "echo 'price = 300' > a.py; say 'SWARM: DONE'; hear; echo \"$heard\" > note; say 'SWARM: DONE'",
    );
    world.ok("start");
    world.until_stage("A", StageName::Ready);
    let (_outer, room) = world.terminal(120, 30, "$DECK");
    room.shows("a approve");
    room.keys("d").shows("price = 300");
    room.keys("c").shows("Tell A about a.py:1");
    let first = world.status().inbox[0].commit.clone();
    room.keys("Too cheap\r").shows("Too cheap");
    let again = world.until(|status| status.inbox.iter().any(|it| it.commit.is_some() && it.commit != first));
    room.keys("q6").shows(again.inbox[0].commit.as_ref().unwrap().short());
    room.keys("d").shows("price = 300");
    room.keys("a").shows("Approve A");
    room.keys("y").shows("all done");
    assert_has(&world.sh("cat note"), "About a.py:1 (`price = 300`): Too cheap");
}

#[test]
fn a_failed_ticket_is_retried() {
    let world = World::new("max_attempts = 1\nmerge = 'auto'\nverify = 'true'");
    world.ticket("A", "", "[ -e $OUT/tried ] && touch a || { touch $OUT/tried; echo no such table; exit 1; }");
    world.ok("start");
    let (_outer, room) = world.terminal(80, 24, "$DECK");
    room.shows("Press Space to decide");
    assert_has(&room.keys(" ").shows("A has halted"), "no such table");
    room.keys("ry").shows("All done");
    assert_eq!(world.view("A").stage, StageName::Landed);
}

#[test]
fn the_graph_completions_and_manual_are_printed_without_colour() {
    let world = World::new("");
    world.ticket("a", "title: 'Say \"hi\"'", "true");
    world.ticket("b", "depends: [a]", "true");
    let graph = world.ok("graph");
    assert!(graph.contains("→") && !graph.contains('\x1b'), "{graph}");
    assert_has(&world.ok("graph --format mermaid"), "-->");
    assert_has(&world.ok("graph --format dot"), r#"Say \"hi\""#);
    assert_has(&world.ok("completions bash"), "complete -F _swarmdeck");
    assert_has(&world.ok("man"), ".TH swarmdeck 1");
}
