//! The command line as scripts and cron use it: side by side, again and again, and with little environment.

use swarmdeck::model::*;

use crate::support::*;

/// As `flock FILE swarmdeck start` would leave its lock with them.
#[test]
fn the_daemon_and_a_pane_keep_none_of_their_starters_files_open() {
    let world = World::new("");
    world.sh("$DECK status 9>&1 | cat; $DECK tmux new -d -s kept cat 9>&1 | cat");
    assert!(
        swarmdeck::system::files::is_locked(&world.home.daemon_lock())
            && swarmdeck::pane::live_panes(&world.home).len() == 1
    );
}

#[test]
fn the_daemon_answers_while_a_start_or_an_approval_waits_for_git_and_a_later_pause_wins() {
    let mut world = World::new("merge = 'ticket'");
    let git = which::which("git").unwrap();
    let held = r#"case "$*" in *"$(cat $OUT/held)"*) echo nothing > $OUT/held; echo > $OUT/there; cat $OUT/go;; esac"#;
    world.write("../bin/git", format!("#!/bin/sh\n{held}\nexec '{}' \"$@\"", git.display()));
    world.sh("chmod +x $OUT/bin/git; mkfifo $OUT/there $OUT/go");
    world.environment.insert("PATH".into(), format!("{}/bin:{}", world.dir.display(), world.environment["PATH"]));
    world.ticket("A", "", "touch a");
    let overtake = |first: &str, held: &str, second: &str| {
        world.write("../held", held);
        world.sh(&format!("$DECK {first} 2>&1 & cat $OUT/there; $DECK {second}; : > $OUT/go; wait"))
    };
    assert_has(&overtake("start", "GIT_AUTHOR_IDENT", "pause"), "paused meanwhile");
    assert_eq!(world.status().signal, Signal::Paused);
    overtake("start", "GIT_AUTHOR_IDENT", "status");
    world.until_stage("A", StageName::Ready);
    overtake("approve A", "write-tree", "status");
    world.until_stage("A", StageName::Landed);
}

#[test]
fn wait_starts_nothing_and_takes_up_neither_the_config_nor_the_environment() {
    let world = World::new("merge = 'ticket'\nverify = 'test $WHOSE = mine'");
    world.ticket("A", "", "echo ready; read -r word; touch a");
    world.exits(12, "wait");
    world.sh("WHOSE=mine $DECK start");
    world.agent("A", "ready");
    world.config("merge = 'auto'\nverify = 'true'");
    world.ok("send A go");
    assert_has(&world.exits(11, "wait"), "A is ready to go into main");
    assert_has(&world.deck("run").out, "the changes to its config are now in force");
}

#[test]
fn one_obstacle_to_several_landings_sends_one_alert() {
    let world = World::new("merge = 'auto'\nverify = 'true'");
    world.sh("git commit -q --allow-empty -m two; ! git rebase -q --keep-empty --exec false HEAD~1");
    ["A", "B", "C"].iter().for_each(|id| world.ticket(id, "", "touch $SWARMDECK_TICKET"));
    world.exits(11, "run");
    assert_eq!((world.status().inbox.len(), world.entries(EntryKind::Alert).len()), (3, 1));
}

#[test]
fn a_path_without_git_is_named() {
    let world = World::new("");
    world.ticket("A", "", "true");
    assert_has(
        &world.sh("mkdir ../bin; ln -s /bin/sh ../bin; ! PATH=$OUT/bin $DECK start 2>&1"),
        "git is not on the PATH",
    );
}
