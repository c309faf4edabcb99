//! Gates, the merge queue and the three `merge` modes.

use swarmdeck::model::*;

use crate::support::*;

#[test]
fn phase_mode_asks_at_every_phases_end_and_only_then_moves_the_base() {
    let world = World::new("verify = 'git rev-parse HEAD >> $OUT/verified'");
    for (id, phase) in [("A", 1), ("B", 1), ("C", 2)] {
        world.ticket(id, &format!("phase: {phase}"), "touch $SWARMDECK_TICKET");
    }
    world.exits(10, "run");
    assert_eq!((world.sh("ls"), world.view("C").attempts), ("README".into(), 0));
    assert_has(&world.ok("diff"), "diff --git a/A b/A");
    assert_has(&world.exits(1, "approve --commit 0000000"), "is now at");
    assert_has(&world.ok("approve"), "phase 1 landed on main");
    assert_eq!(world.sh("ls"), "A\nB\nREADME");
    world.exits(10, "run");
    world.ok("approve");
    world.ok("run");
    let verified = world.sh("cat $OUT/verified");
    world.status().tickets.iter().for_each(|ticket| assert_has(&verified, &ticket.sha.as_ref().unwrap().0));
    assert_has(&verified, &world.sh("git rev-parse main"));
    assert_eq!(
        world.sh("git branch --format='%(refname:short)'; git worktree list | wc -l | tr -d ' '"),
        "main\nswarm/integration\n2"
    );
}

#[test]
fn ticket_mode_asks_for_each_head_and_a_rejection_goes_to_the_agent() {
    let world = World::new("merge = 'ticket'\nmax_agents = 1");
    world.ticket("A", "", "grep -c 'Use [t]abs' \"$SWARMDECK_PROMPT_FILE\" > a; true");
    world.ticket("B", "", "touch b");
    assert_has(&world.exits(11, "run"), "Unchecked");
    let first = world.status().inbox[0].commit.clone().unwrap();
    assert_eq!(world.view("B").stage, StageName::Ready);
    world.ok("approve B");
    world.ok("reject A 'Use tabs'");
    world.exits(11, "run");
    world.exits(1, &format!("approve A --commit {first}"));
    world.ok("approve A");
    world.ok("run");
    assert_eq!((world.sh("cat a b"), world.view("A").unchecked), ("1".into(), true));
}

#[test]
fn auto_mode_asks_only_between_phases_and_needs_a_check() {
    let world = World::new("merge = 'auto'");
    world.ticket("A", "", "touch a");
    world.ticket("B", "phase: 2", "touch b");
    assert_has(&world.exits(1, "run"), "would land it unchecked");
    world.config("merge = 'auto'\nverify = 'true'");
    world.exits(10, "run");
    assert_eq!(world.sh("ls"), "README\na");
    world.ok("approve");
    world.ok("run");
    assert_eq!(world.sh("ls"), "README\na\nb");
}

#[test]
fn a_red_check_is_fed_back_until_the_rounds_run_out() {
    let world = World::new("max_fix_rounds = 2\ncheck_timeout = '2s'");
    world.ticket(
        "mends",
        "verify: test -e good || { echo missing piece; exit 1; }",
        "touch first; ! grep -q '^missing piece' \"$SWARMDECK_PROMPT_FILE\" || touch good",
    );
    world.ticket("never", "verify: read -r nothing", "echo run >> $OUT/runs; touch bad");
    world.exits(11, "run");
    assert_eq!((world.view("mends").status, world.view("mends").attempts), (TicketStatus::Done, 1));
    assert_eq!((world.view("never").status, world.sh("cat $OUT/runs")), (TicketStatus::Failed, "run\nrun\nrun".into()));
    assert_eq!(world.sh("git ls-tree --name-only swarm/integration"), "README\nfirst\ngood");
}

#[test]
fn a_check_ends_at_its_timeout() {
    let world = World::new("max_fix_rounds = 0\ncheck_timeout = '2s'\nverify = 'test ! -e a || sleep 600'");
    world.ticket("A", "", "touch a");
    assert_has(&world.exits(11, "run"), "ran past check_timeout");
}

#[test]
fn work_that_passes_alone_is_checked_merged_with_what_landed_meanwhile() {
    let world = World::new("merge = 'auto'\nverify = '! (test -e a && test -e b)'\nmax_fix_rounds = 0");
    world.ticket("A", "", "touch a");
    world.ticket("B", "", "touch b");
    world.exits(11, "run");
    assert_eq!(world.sh("ls | wc -l").trim(), "2");
}

#[test]
fn a_tip_that_moves_during_the_check_makes_a_new_candidate() {
    let world = World::new("merge = 'auto'\nverify = 'ls | xargs >> $OUT/saw; test -e mine || cat $OUT/gate'");
    world.sh("mkfifo $OUT/gate");
    world.ticket("A", "", "touch a");
    world.ok("start");
    world.until_stage("A", StageName::Verifying);
    world.sh("touch mine; git add mine; git commit -qm mine; echo > $OUT/gate");
    world.ok("run");
    assert_eq!(world.sh("cat $OUT/saw"), "README a\nREADME a mine");
}

#[test]
fn a_conflict_comes_back_as_markers_and_markers_never_land() {
    let world = World::new("merge = 'auto'\nverify = 'true'");
    world.ticket("A", "", "echo a > README");
    let rounds = "echo x >> $OUT/rounds; case $(grep -c x $OUT/rounds) in 1) echo ready; read -r go; echo b > README;; 2) cp README $OUT/seen;; 3) echo ab > README;; esac";
    world.ticket("B", "", rounds);
    world.ok("start");
    world.until_stage("A", StageName::Landed);
    world.agent("B", "ready").keys("\r");
    let events = world.ok("run") + &world.ok("events");
    assert_has(&events, "conflicts with main in README");
    assert_has(&events, "Conflict markers are left at README:1");
    assert_has(&world.sh("cat $OUT/seen"), "<<<<<<<");
    assert_eq!(world.sh("cat README"), "ab");
}

#[test]
fn a_hotfix_goes_straight_to_the_base_unless_it_builds_on_unapproved_work() {
    let world = World::new("verify = 'true'");
    world.ticket("hotfix", "merge: auto", "touch hot");
    world.ticket("A", "depends: [hotfix]", "cp hot a");
    world.ticket("late", "merge: auto\ndepends: [A]", "cp a late");
    world.exits(10, "run");
    assert_eq!(world.sh("ls"), "README\nhot");
    world.ok("approve");
    assert_eq!(world.sh("ls"), "README\na\nhot\nlate");
}

fn at_the_gate(config: &str, repair: &str) -> World {
    let world = World::new(config);
    world.write(
        world.home.config().join("prompts/repair.md"),
        format!("{{{{ cause }}}}: {{{{ evidence }}}}\n$ {repair}\n"),
    );
    world.ticket("A", "", "echo ticket > README");
    world.exits(10, "run");
    world
}

#[test]
fn a_clean_move_of_the_base_keeps_the_gate_open_and_is_checked_again() {
    let world = at_the_gate("verify = 'git rev-parse HEAD >> $OUT/verified'", "");
    world.sh("touch mine; git add mine; git commit -qm mine");
    world.ok("approve");
    world.ok("run");
    assert_eq!(world.sh("cat README mine"), "ticket");
    assert_has(&world.sh("cat $OUT/verified"), &world.sh("git rev-parse main"));
}

#[test]
fn a_conflict_with_the_base_becomes_a_repair_ticket() {
    let world = at_the_gate("", "grep -q '<<<<<<<' README && echo both > README");
    world.sh("echo mine > README; git commit -qam mine");
    world.exits(10, "run");
    assert_eq!(world.view("repair-1-1").status, TicketStatus::Done);
    world.ok("approve");
    assert_eq!(world.sh("cat README"), "both");
}

#[test]
fn a_red_phase_becomes_a_repair_ticket() {
    let world = at_the_gate("verify = 'test ! -e poison'", "rm poison");
    world.sh("touch poison; git add poison; git commit -qm mine");
    world.ok("approve");
    world.exits(10, "run");
    assert_eq!(world.sh("cat README"), "hello");
    world.ok("approve");
    world.ok("run");
    assert_eq!(world.sh("ls; cat README"), "README\nticket");
}

#[test]
fn rejecting_a_phase_files_a_fix_ticket_in_it() {
    let world = at_the_gate("", "touch fixed");
    assert_has(&world.ok("reject 'The title is wrong'"), "fix-1-1");
    assert_has(&world.sh("cat .swarm/tickets/fix-1-1.md"), "The title is wrong");
    world.exits(10, "run");
    world.ok("approve");
    assert_eq!(world.sh("ls"), "README\nfixed");
}

#[test]
fn the_integration_branch_keeps_the_users_commit_and_survives_deletion() {
    let world = at_the_gate("", "");
    world.sh("git switch -q swarm/integration; touch tweak; git add tweak; git commit -qm tweak; git switch -q main");
    world.exits(10, "run");
    world.sh("git branch -qD swarm/integration");
    world.exits(10, "run");
    world.ok("approve");
    assert_eq!(world.sh("cat README tweak"), "ticket");
}

#[test]
fn done_takes_only_a_commit_that_later_tickets_will_have() {
    let world = World::new("");
    world.ticket("A", "", "exit 1");
    world.ticket("B", "depends: [A]", "cp by-hand b");
    world.exits(11, "run");
    world.sh("git switch -qc side; touch by-hand; git add -A; git commit -qm a; git switch -q main");
    assert_has(&world.exits(1, "done A side"), "Merge it first");
    world.sh("git merge -q side");
    world.ok("done A side");
    world.exits(10, "run");
    assert_eq!((world.view("A").sha.unwrap().0, world.view("B").attempts), (world.sh("git rev-parse side"), 1));
}

#[test]
fn a_ticket_that_the_integration_branch_has_dropped_is_done_no_longer() {
    let world = at_the_gate("", "");
    world.sh("git branch -qf swarm/integration main");
    assert_has(&world.exits(11, "run"), "no longer holds this ticket's commit");
}

#[test]
fn what_a_person_adds_in_a_ready_tickets_worktree_is_checked_before_it_is_approved() {
    let world = World::new("merge = 'ticket'");
    world.ticket("A", "", "touch a");
    world.exits(11, "run");
    world.write(format!("{}/mine", world.view("A").worktree.unwrap()), "");
    assert_has(&world.exits(1, "reject A"), "reject A TEXT");
    assert_has(&world.exits(1, "approve A"), "has changed since");
    world.exits(11, "run");
    world.ok("approve A");
    assert_eq!(world.sh("ls"), "README\na\nmine");
}

#[test]
fn a_hook_that_demands_a_message_format_lets_merges_through() {
    let world = World::new("");
    world.write(world.home.config().join("prompts/commit.md"), "feat: work");
    world.sh("mkdir -p .git/hooks; printf '#!/bin/sh\\ngrep -q ^feat \"$1\"' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg");
    ["A", "B"].iter().for_each(|id| world.ticket(id, "", "touch $SWARMDECK_TICKET"));
    world.exits(10, "run");
}

#[test]
fn a_base_that_was_red_already_gets_one_repair_ticket_and_costs_nothing() {
    let world = World::new("merge = 'auto'\nverify = 'test ! -e poison'\nmax_fix_rounds = 1");
    world.write(world.home.config().join("prompts/repair.md"), "$ rm poison\n");
    world.sh("touch poison; git add poison; git commit -qm poison");
    ["A", "B", "C"].iter().for_each(|id| world.ticket(id, "", "echo once >> $SWARMDECK_TICKET"));
    world.ok("run");
    assert_eq!(
        (world.sh("cat A B C"), world.entries(EntryKind::Filed).len(), world.entries(EntryKind::Alert).len()),
        ("once\nonce\nonce".into(), 1, 1)
    );
}
