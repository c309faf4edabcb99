//! A ticket's way from its file to a claim, with real agents in real panes.

use swarmdeck::model::*;

use crate::support::*;

const AUTO: &str = "merge = 'auto'\nverify = 'true'";

#[test]
fn the_headless_demo_lands_everything_and_cleans_up() {
    let world = World::new("");
    world.sh("mkdir ../tmp");
    let demo = ran(world.command(EXE).args(["demo", "--headless"]).env("TMPDIR", world.dir.join("tmp")));
    assert_eq!(demo.code, 0, "{demo:#?}");
    for wanted in
        ["scripted", "money: attempt 2", "tax: fix round 1", "redirected", "phase 3 landed on main", "ALL_DONE: 12"]
    {
        assert_has(&demo.out, wanted);
    }
    assert_eq!(world.sh("ls ../tmp"), "");
}

#[test]
fn a_dependent_starts_from_its_dependencys_landed_work() {
    let world = World::new("verify = 'test ! -e slow || sleep 0.3'");
    world.ticket("A", "", "touch a slow");
    world.ticket("B", "depends: [A]", "test -e a && rm slow");
    world.exits(10, "run");
    assert_eq!((world.view("A").attempts, world.view("B").attempts), (1, 1));
    assert_eq!(world.sh("git ls-tree --name-only swarm/integration"), "README\na");
}

#[test]
fn the_prompt_holds_the_scope_the_paths_and_the_checks() {
    let world = World::new(AUTO);
    world.ticket(
        "A",
        "title: Say {{ 1 + 1 }}\nowns: [src/]\nverify: test -e src",
        "mkdir src; cp \"$SWARMDECK_PROMPT_FILE\" src/$SWARMDECK_TICKET-$SWARMDECK_ATTEMPT",
    );
    world.ok("run");
    let prompt = world.sh("cat src/A-1");
    for wanted in [
        "A: Say {{ 1 + 1 }}",
        "Do this.",
        "paths: src/",
        "`true`",
        "`test -e src`",
        "swarmdeck commits, pushes and opens pull requests",
        "git stash",
    ] {
        assert_has(&prompt, wanted);
    }
    assert!(include_str!("../../prompts/work.md").lines().count() < 40);
}

#[test]
fn a_users_template_overrides_the_built_in_one() {
    let world = World::new(AUTO);
    world.write(world.home.config().join("prompts/commit.md"), "feat: {{ title }}");
    world.ticket("A", "title: add a", "touch a");
    world.ok("run");
    assert_eq!(world.sh("git log -1 --format=%s"), "feat: add a");
}

#[test]
fn the_first_crash_is_retried_silently_and_the_second_halts() {
    let world = World::new(AUTO);
    world.ticket("once", "", "test -e half || { touch half; echo out of cheese; exit 3; }; grep -c '^out of cheese' \"$SWARMDECK_PROMPT_FILE\" > told");
    world.ticket("always", "", "kill -9 $$");
    world.ticket("after", "depends: always", "touch after");
    world.exits(11, "run");
    assert_eq!(world.sh("cat half told"), "1");
    assert_eq!(world.entries(EntryKind::Alert), ["always: halted: The agent was ended by signal 9."]);
    assert_eq!((world.view("always").status, world.view("always").attempts), (TicketStatus::Failed, 2));
    assert_has(&world.ok("dispatch"), "waits for always");
    assert_has(&world.ok("logs once --attempt 1"), "out of cheese");

    assert_has(&world.ok("skip always"), "without its work: after");
    world.ok("run");
    assert_eq!(world.view("after").status, TicketStatus::Done);
}

#[test]
fn a_claim_with_no_change_spends_an_attempt_and_retry_gives_fresh_ones() {
    let world = World::new(AUTO);
    world.ticket("A", "", "git commit -q --allow-empty -m nothing");
    assert_has(&world.exits(11, "run"), "changed nothing");
    world.ticket("A", "", "touch a");
    world.ok("retry a");
    world.ok("run");
    assert_eq!(world.view("A").attempts, 3);
}

#[test]
fn a_stall_and_an_overrun_each_spend_an_attempt() {
    let world = World::new("stall_after = '400ms'\nmax_runtime = '3s'\nmax_attempts = 1");
    world.ticket("silent", "", "read -r never");
    world.ticket("chatty", "", "while :; do echo busy; sleep 0.02; done");
    world.exits(11, "run");
    assert_has(&world.view("silent").reason.unwrap(), "stalled");
    assert_has(&world.view("chatty").reason.unwrap(), "max_runtime");
}

#[test]
fn setup_runs_first_and_its_failure_costs_no_attempt() {
    let world = World::new("setup = 'test -e $OUT/fixed && touch .made'");
    world.sh("echo .made >> .git/info/exclude");
    world.ticket("A", "", "cp .made a");
    assert_has(&world.exits(11, "run"), "setup (`test -e");
    assert_eq!(world.view("A").attempts, 0);
    world.sh("touch $OUT/fixed");
    world.exits(10, "run");
    assert_eq!(world.view("A").attempts, 1);
}

#[test]
fn tickets_that_own_the_same_paths_take_turns_and_slots_are_shared_between_projects() {
    let world = World::new(AUTO);
    world.machine("max_agents = 2");
    for (id, owns) in [("A", "src/"), ("B", "src/*.rs"), ("C", "docs")] {
        world.ticket(id, &format!("owns: ['{owns}']"), "echo ready; read -r go; touch $SWARMDECK_TICKET");
    }
    world.ok("start");
    let first = world.agent("A", "ready");
    world.agent("C", "ready");
    assert_has(&world.view("B").reason.unwrap(), "A is in flight and owns src/");

    world.sh(
        "git clone -q . ../other; mkdir -p ../other/.swarm/tickets; cp .swarm/config.toml ../other/.swarm; cd ../other
              echo '$ touch x' > .swarm/tickets/X.md; $DECK start",
    );
    assert_has(&world.ok("-p other dispatch"), "no free slot on this machine");
    world.ok("pause");
    first.keys("\r");
    world.ok("-p other run");
    assert_has(&world.view("B").reason.unwrap(), "paused");
}

#[test]
fn nothing_runs_before_start_and_a_dry_run_changes_nothing() {
    let world = World::new("setup = 'touch $OUT/ran'\nmax_agents = 2");
    for (id, front) in [("A", ""), ("B", ""), ("C", ""), ("D", "phase: 2"), ("E", "draft: true")] {
        world.ticket(id, front, "touch $OUT/ran");
    }
    let before = world.sh("git for-each-ref; git worktree list; ls -R .swarm");
    let forecast = world.ok("run --dry-run");
    assert_has(
        &forecast,
        "start  A, B\n  start  C\n  wait   for your approval of phase 1\n  start  D\n  wait   for your approval of phase 2",
    );
    assert_has(&forecast, "E  it is a draft");
    assert_eq!(world.status().signal, Signal::Paused);
    assert_has(&world.ok("dispatch"), "C  no free slot (max_agents = 2)");
    assert_eq!(world.sh("test ! -e $OUT/ran; git for-each-ref; git worktree list; ls -R .swarm"), before);
    assert_eq!(world.ok("events"), "");
}

#[test]
fn files_are_reloaded_live_but_commands_wait_for_start() {
    let world = World::new(AUTO);
    world.ok("start");
    world.config("merge = 'auto'\nverify = 'touch $OUT/new-verify'");
    // Nothing but the watcher can start it: this wait sends the daemon no request.
    world.sh("mkfifo $OUT/started");
    world.ticket("A", "", "touch a; echo > $OUT/started");
    world.sh("cat $OUT/started");
    world.until_stage("A", StageName::Landed);
    world.ticket("B", "verify: touch $OUT/own-verify", "touch b");
    assert_has(&world.until_stage("B", StageName::Held).reason.unwrap(), "swarmdeck start");
    world.sh("test ! -e $OUT/new-verify; test ! -e $OUT/own-verify");
    assert_has(&world.ok("status"), "take effect at the next `swarmdeck start`");
    world.ok("run");
    world.sh("test -e $OUT/new-verify; test -e $OUT/own-verify");
}

#[test]
fn a_broken_edit_or_a_vanished_file_stops_nothing() {
    let world = World::new(AUTO);
    world.ticket("A", "", "echo ready; read -r go; touch a");
    world.ticket("B", "depends: [A]", "touch b");
    world.ok("start");
    let agent = world.agent("A", "ready");
    world.ticket("B", "dependz: [A]", "touch broken");
    assert_has(&world.status().problems.concat(), "B.md:2:1: unknown key `dependz`");
    world.sh("mv .swarm ../away");
    world.ok("daemon stop");
    assert_has(&world.status().problems.concat(), "is gone");
    agent.keys("\r");
    world.until(|status| status.signal == Signal::AllDone);
    assert_eq!(world.sh("ls"), "README\na\nb");
}

#[test]
fn an_agent_or_a_check_cannot_decide_anything() {
    let world = World::new("merge = 'ticket'\nverify = '$DECK skip B >> $OUT/said 2>&1; true'");
    world.ticket("A", "", "for verb in approve 'done B' 'skip B' start 'daemon stop'; do env -u SWARMDECK_PANE -u SWARMDECK_TICKET $DECK $verb >> $OUT/said 2>&1; done; $DECK status > a");
    world.ticket("B", "depends: [A]", "touch b");
    world.exits(11, "run");
    assert_eq!(world.sh("grep -c 'only the human' $OUT/said"), "6");
    assert_has(&world.sh("git show swarm/A:a"), "RUNNING");
    world.pane("shell", 80, 24, "$DECK approve A").shows("landed on main");
}

#[test]
fn init_suggests_commands_and_add_writes_the_open_phase() {
    let world = World::bare("home");
    world.first_commit();
    world.write("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    world.write("pnpm-lock.yaml", "");
    assert_has(&world.ok("init"), "setup      pnpm install\n  verify     pnpm test");
    assert_has(&world.ok("init"), "Kept");
    assert_has(&world.ok("add --phase 2 --title 'a: \"b\" #c' --owns 'src/*.rs,docs' 'First.'"), "T-1 to phase 2");
    assert_has(&world.sh("echo Second. | $DECK add --depends t-1"), "T-2 to phase 2");
    assert_eq!((world.view("T-1").title, text::list(world.view("T-2").depends)), ("a: \"b\" #c".into(), "T-1".into()));
    assert_has(&world.exits(1, "add --id t-2 again"), "T-2 already");
    assert_has(&world.exits(1, "add --depends T-9 x"), "no ticket");
    assert_eq!(world.sh("ls .swarm/tickets"), "T-1.md\nT-2.md");
}

#[test]
fn an_agent_that_is_changed_in_flight_takes_the_next_attempt_and_a_glob_keeps_its_commas() {
    let world = World::new("");
    world.ticket("A", "", "echo ready; cat");
    world.ok("start");
    world.agent("A", "ready");
    world.ticket("A", "agent: talker", "touch a; say 'SWARM: DONE'");
    world.ok("retry A");
    world.exits(10, "run");
    assert_eq!((world.view("A").agent.as_deref(), world.view("A").attempts), (Some("talker"), 2));
    world.ok("add --id B --draft --owns 'src/{a,b}/,docs/'");
    let files: swarmdeck::api::TicketFiles =
        world.client().call(swarmdeck::api::Request::Files { ticket: "B".into() }).unwrap();
    assert_eq!(files.ticket.owns, ["src/{a,b}/", "docs/"]);
}
