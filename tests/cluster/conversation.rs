//! Interactive agents, played by a shell script with the real hooks.

use swarmdeck::{model::*, pane::Request, terminal::Input};
use terminput::KeyCode;

use crate::support::*;

const TALKER: &str = "agent = 'talker'\nmerge = 'auto'\nverify = 'true'";

#[test]
fn a_question_reaches_the_inbox_frees_the_slot_and_its_answer_resumes_the_work() {
    let world = World::new(&format!("{TALKER}\nmax_agents = 1"));
    world.ticket("A", "", "say 'SWARM: BLOCKED Which colour?'; hear; echo \"$heard\" > a; say 'SWARM: DONE'");
    world.ticket("B", "", "touch b; say 'SWARM: DONE'");
    assert_has(&world.exits(11, "run"), "A asks you\n    Which colour?");
    assert_eq!(world.view("B").status, TicketStatus::Done);
    assert_eq!(world.ok("send A '!teal $(id) \x1b[2J'"), "submitted\n");
    world.ok("run");
    assert_eq!(world.sh("cat a"), "Supervisor: !teal $(id) [2J");
}

#[test]
fn a_turn_with_no_claim_gets_one_nudge_and_then_the_human() {
    let world = World::new(TALKER);
    world.ticket("A", "", "echo SWARM: DONE; say Hm.; hear; say 'Still thinking.'");
    assert_has(&world.exits(11, "run"), "Still thinking.");
    assert_eq!((world.entries(EntryKind::Nudged).len(), world.view("A").attempts), (1, 1));
}

#[test]
fn a_red_gate_goes_to_the_same_conversation() {
    let world = World::new(TALKER);
    world.ticket(
        "A",
        "verify: test -e told",
        "touch a; say 'SWARM: DONE'; hear; echo \"$heard\" > told; say 'SWARM: DONE'",
    );
    world.ok("run");
    assert_has(&world.sh("cat told"), "verify (`test -e told`) exited with code 1");
    assert_eq!(world.entries(EntryKind::Started).len(), 1);
}

#[test]
fn new_work_voids_a_head_that_waits_for_approval() {
    let world = World::new("agent = 'talker'\nmerge = 'ticket'");
    world.ticket("A", "", "touch a; say 'SWARM: DONE'; hear; touch more; say 'SWARM: DONE'");
    world.exits(11, "run");
    let first = world.status().inbox[0].commit.clone();
    world.ok("send A '- more'");
    world.exits(11, "run");
    assert_ne!(world.status().inbox[0].commit, first);
}

#[test]
fn leaving_without_a_claim_is_not_finishing() {
    let world = World::new(TALKER);
    world.ticket("A", "", "touch a; exit 0");
    assert_has(&world.exits(11, "run"), "exited without a claim");
}

#[test]
fn a_message_waits_for_a_dialog_and_for_a_persons_draft() {
    let world = World::new(TALKER);
    let state = |state: &str| format!(r"printf '\033]7501;state={state}\007'");
    let script = format!(
        "echo Allow it?; {}; read -r answer; {}; hear; echo \"$answer/$heard\" > a; echo next; hear; echo \"$heard\" >> a; hear; echo \"$heard\" >> a; say 'SWARM: DONE'",
        state("blocked:kind=permission"),
        state("clear")
    );
    world.ticket("A", "", &script);
    assert_has(&world.exits(11, "run"), "has a dialog open\n    Allow it?");
    assert_eq!(world.ok("send A one"), "queued\n");
    world.ok("tmux send-keys -t A no Enter");
    let agent = world.agent("A", "next");
    let mut person = agent.0.connect().unwrap();
    person.send(&Request::Type(Input::Key(KeyCode::Char('x').into()))).unwrap();
    person.ask(&Request::Describe).unwrap();
    assert_eq!(world.ok("send A two"), "queued\n");
    person.send(&Request::Type(Input::Key(KeyCode::Enter.into()))).unwrap();
    world.ok("run");
    assert_eq!(world.sh("cat a"), "no/Supervisor: one\nx\nSupervisor: two");
}

#[test]
fn a_plain_command_gets_a_redirect_on_its_input() {
    let world = World::new("");
    world.ticket("A", "", "echo ready; head -1 > a");
    world.ok("start");
    world.agent("A", "ready");
    assert_eq!(world.ok("send A hello"), "unconfirmed\n");
    world.exits(10, "run");
    assert_eq!(world.sh("git show swarm/integration:a"), "Supervisor: hello");
}
