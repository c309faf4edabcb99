//! Batches, reverts, `on_done` and the conflict radar.

use swarmdeck::model::*;

use crate::support::*;

/// The first check waits until it is let go, so that the other tickets gather behind it.
const HELD: &str = "if [ -p $OUT/go ]; then read -r go < $OUT/go; rm $OUT/go; fi";

fn gathered(config: &str, scripts: &[(&str, &str)]) -> World {
    let world = World::new(config);
    world.sh("mkfifo $OUT/go");
    scripts.iter().for_each(|(id, script)| world.ticket(id, "", script));
    world.ok("start");
    let in_queue = |ticket: &TicketView| matches!(ticket.stage, StageName::Queued | StageName::Verifying);
    world.until(|status| status.tickets.iter().all(in_queue));
    world.sh("echo > $OUT/go");
    world
}

#[test]
fn tickets_that_finish_together_are_checked_once_and_land_in_one_ref_update() {
    let tickets = ["A", "B", "C", "D", "E", "F", "G"].map(|id| (id, "touch $SWARMDECK_TICKET"));
    let world = gathered(&format!("merge = 'auto'\nverify = '{HELD}; echo >> $OUT/runs'"), &tickets);
    world.ok("run");
    assert_eq!(world.sh("ls | xargs"), "A B C D E F G README");
    assert_eq!(world.sh("wc -l < $OUT/runs; git reflog main | wc -l").replace(' ', ""), "2\n3");
}

#[test]
fn a_red_batch_is_split_and_the_base_is_green_at_every_tip() {
    let check = "! { [ -e left ] && [ -e right ]; } && [ ! -e broken ]";
    let tickets = [
        ("A", "touch a"),
        ("B", "touch left"),
        ("C", "touch c"),
        ("D", "touch right"),
        ("E", "touch broken"),
        ("F", "touch f"),
    ];
    let world = gathered(&format!("merge = 'auto'\nmax_fix_rounds = 0\nverify = '{HELD}; {check}'"), &tickets);
    world.exits(11, "run");
    let halted = text::list(world.status().tickets.iter().filter(|it| it.stage == StageName::Halted).map(|it| &it.id));
    assert!(["B, E", "D, E"].contains(&&*halted), "{halted}");
    world.sh(&format!("for tip in $(git reflog --format=%H main); do git checkout -q $tip; {check} || exit 1; done"));
}

#[test]
fn a_conflict_in_a_batch_goes_back_to_its_agent_with_the_markers() {
    let script = "if grep -q '^<<<<<<<' README; then echo both > README; else echo $SWARMDECK_TICKET > README; fi";
    let world =
        gathered(&format!("merge = 'auto'\nverify = '{HELD}'"), &[("A", "touch a"), ("B", script), ("C", script)]);
    world.ok("run");
    assert_eq!((world.sh("cat README"), world.entries(EntryKind::Red).len()), ("both".into(), 1));
}

#[test]
fn six_approvals_given_together_land_six_tickets() {
    let world = World::new("merge = 'ticket'\nverify = 'true'");
    let ids = ["A", "B", "C", "D", "E", "F"];
    ids.iter().for_each(|id| world.ticket(id, "verify: test -e $SWARMDECK_TICKET", "touch $SWARMDECK_TICKET"));
    world.exits(11, "run");
    std::thread::scope(|scope| {
        for Decision { id, commit, .. } in world.status().inbox {
            let world = &world;
            scope.spawn(move || world.ok(&format!("approve {id} --commit {}", commit.unwrap())));
        }
    });
    world.ok("run");
    assert_eq!((world.sh("ls | xargs"), world.entries(EntryKind::Alert).len()), ("A B C D E F README".into(), 6));
}

#[test]
fn revert_undoes_one_landing_through_the_gates_and_holds_its_dependents() {
    let world = World::new("merge = 'ticket'\nverify = 'ls >> $OUT/checked'");
    world.ticket("A", "", "touch a; git add a; git commit -qm one; echo changed > README");
    world.ticket("B", "", "touch b");
    world.ticket("C", "phase: 2\ndepends: A", "touch c");
    assert_has(&world.exits(1, "revert A"), "none to undo");
    world.exits(11, "run");
    ["approve A", "approve B"].iter().for_each(|line| drop(world.ok(line)));
    world.exits(10, "run");
    assert_has(&world.ok("revert A"), "revert-1-1: Revert A");
    assert_has(&world.exits(1, "revert A"), "revert-1-1 is undoing it already");
    assert_has(&world.exits(11, "run"), "revert-1-1 is ready to go into main");
    world.ok("approve revert-1-1");
    assert_has(&world.exits(11, "run"), "revert-1-1 has undone its work");
    assert_eq!(world.sh("ls | xargs; cat README; tail -2 $OUT/checked | xargs"), "README b\nhello\nREADME b");
    assert_eq!(world.entries(EntryKind::Started).len(), 2);
}

#[test]
fn on_done_runs_once_on_the_base_and_a_failure_is_a_decision() {
    let world = World::new("on_done = 'ls | xargs >> $OUT/deployed; test -e $OUT/fine'");
    world.ticket("A", "", "touch a");
    world.exits(10, "run");
    world.ok("approve");
    assert_has(&world.exits(11, "run"), "swarmdeck retry on_done");
    world.sh("touch $OUT/fine");
    world.ok("retry on_done");
    world.ok("run");
    world.kill_daemon();
    world.ok("run");
    assert_eq!(world.sh("cat $OUT/deployed"), "README a\nREADME a");
}

#[test]
fn the_radar_names_a_collision_before_either_has_finished() {
    let world = World::new("radar_every = '50ms'");
    world.sh("seq 30 > shared; git add -A; git commit -qm more");
    world.ticket("A", "", "echo a >> README; seq 2 30 > new; mv new shared; echo ready; cat");
    world.ticket("B", "", "echo b >> README; echo ready; cat");
    world.ticket("C", "", "echo 31 >> shared; echo ready; cat");
    world.ok("start");
    ["A", "B", "C"].iter().for_each(|id| drop(world.agent(id, "ready")));
    world.until(|status| !status.collisions.is_empty());
    assert_has(&world.ok("status"), "\nA and B will collide in README\n");
    assert_eq!(world.sh(&format!("git -C '{}' status --short", world.view("B").worktree.unwrap())), " M README");
    world.ok("stop B");
    assert_eq!((world.status().collisions, world.entries(EntryKind::Collision).len()), (Vec::new(), 1));
}

#[test]
fn revert_leaves_what_another_ticket_landed_first() {
    let world = World::new("merge = 'ticket'");
    world.ticket("A", "", "echo same > README; touch a");
    world.ticket("B", "", "echo same > README");
    world.exits(11, "run");
    ["approve B", "approve A", "revert A"].iter().for_each(|line| drop(world.ok(line)));
    world.exits(11, "run");
    world.ok("approve revert-1-1");
    assert_eq!(world.sh("ls; cat README"), "README\nsame");
}
