//! What worktrees are given, `clean`, `doctor` and `service install`.

use swarmdeck::model::*;

use crate::support::*;

fn with_stand_ins(config: &str, programs: &[(&str, &str)]) -> World {
    let world = crate::tmux::with_link(config);
    programs.iter().for_each(|(name, script)| world.write(format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n")));
    world.sh("for program in ../bin/*; do test -L $program || chmod +x $program; done");
    world
}

#[test]
fn shared_folders_are_clones_and_each_ticket_has_its_own_ports() {
    let world = World::new("share = ['**/node_modules']");
    world.sh(r#"mkdir -p app/node_modules/dep; touch app/kept; echo original > app/node_modules/dep/file; ln -s "$PWD/README" app/node_modules/link
                echo node_modules > .gitignore; git add -A; git commit -qm app"#);
    let script = "cd app; cat node_modules/dep/file > ../$SWARMDECK_TICKET; echo changed | tee node_modules/link > node_modules/dep/file; git checkout -q ../README; echo $PORT-$SWARMDECK_LAST_PORT $COMPOSE_PROJECT_NAME >> $OUT/ports; echo ready; read -r go";
    ["A", "B"].iter().for_each(|id| world.ticket(id, "", script));
    world.ok("start");
    for agent in ["A", "B"].map(|id| world.agent(id, "ready")) {
        agent.keys("\r");
    }
    world.exits(10, "run");
    assert_eq!(
        world.sh("cat README app/node_modules/dep/file; git show swarm/integration:B"),
        "hello\noriginal\noriginal"
    );
    assert_eq!(
        world.sh("cut -d' ' -f1 $OUT/ports | sort; cut -d' ' -f2 $OUT/ports | sort -u | grep -c swarm-"),
        "20000-20009\n20010-20019\n2"
    );
}

#[test]
fn an_install_runs_again_before_verify_only_when_a_manifest_changed_and_a_build_always() {
    for (setup, runs) in [("pnpm install", "2"), ("pnpm install && true", "3")] {
        let world = with_stand_ins(
            &format!("setup = '{setup}'\nverify = 'true'"),
            &[("pnpm", "echo ${PWD##*/} >> $OUT/installs")],
        );
        world.ticket("A", "", "touch a");
        world.ticket("B", "depends: A", "touch b");
        world.ticket("C", "depends: B", "mkdir app; echo {} > app/package.json");
        world.exits(10, "run");
        assert_eq!(world.sh("grep -c candidate $OUT/installs"), runs);
    }
}

#[test]
fn only_so_many_setups_run_at_once() {
    let world = World::new("setup = 'mkdir $OUT/busy && sleep 0.05 && rmdir $OUT/busy'");
    world.machine("max_checks = 1");
    ["A", "B", "C"].iter().for_each(|id| world.ticket(id, "", "touch $SWARMDECK_TICKET"));
    world.exits(10, "run");
}

#[test]
fn below_the_disk_floor_no_worktree_is_made_and_clean_saves_what_it_removes() {
    let world = World::new("");
    world.ticket("A", "", "touch a; exit 1");
    world.exits(11, "run");
    let orphan = world.view("A").worktree.unwrap().replace("tickets/A", "tickets/gone");
    world.sh(&format!("git worktree add -q --detach '{orphan}'; touch '{orphan}/forgotten'"));
    world.write(world.home.config().join("config.toml"), "min_free_disk = '900PiB'\nmin_free_memory = '1MiB'");
    world.ok("status");
    world.ticket("B", "", "touch b");
    assert_has(&world.view("B").reason.unwrap(), "of disk is free");
    assert_has(&world.ok("clean"), "removed the worktree of gone");
    assert_eq!(
        world.sh("git ls-tree --name-only refs/swarmdeck/gone/1; git worktree list | grep -c tickets/"),
        "README\nforgotten\n1"
    );
}

#[test]
fn a_preset_with_no_sandbox_is_refused_until_the_user_opts_out() {
    let world = with_stand_ins("agent = 'opencode'", &[("opencode", "echo --model --session --prompt")]);
    world.ticket("A", "", "touch a");
    assert_has(
        &world.exits(1, "start"),
        "has no sandbox that swarmdeck can use. Choose another `agent`, or set permissions = \"bypass\"",
    );
    world.config("agent = 'opencode'\npermissions = 'bypass'\nverify = 'echo two tests fail; false'");
    let said = world.exits(1, "doctor");
    for wanted in [
        "ok   project",
        "FAIL opencode flags: its --help does not list --auto",
        "FAIL verify",
        "two tests fail",
        "ok   memory",
    ] {
        assert_has(&said, wanted);
    }
    assert_eq!((world.status().signal, world.sh("git worktree list | grep -c .")), (Signal::Paused, "1".into()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_that_the_system_forbids_is_refused_at_start() {
    let world = with_stand_ins("agent = 'codex'", &[("codex", ""), ("bwrap", "echo no uid map >&2; exit 1")]);
    world.ticket("A", "", "touch a");
    assert_has(&world.exits(1, "start"), "no sandbox can be made here (no uid map)");
}

#[cfg(target_os = "linux")]
#[test]
fn the_service_gets_the_users_path_and_says_if_a_logout_would_end_it() {
    let world = with_stand_ins("", &[("systemctl", "echo \"$@\" >> $OUT/asked"), ("loginctl", "echo no")]);
    assert_has(&world.ok("service install"), "loginctl enable-linger");
    let unit = world.sh("cat ../.config/systemd/user/swarmdeck.service");
    [&format!("Environment=\"PATH={}\"", world.environment["PATH"]), "KillMode=process", "\" daemon run"]
        .iter()
        .for_each(|wanted| assert_has(&unit, wanted));
    assert_has(&world.sh("cat $OUT/asked"), "--user enable --now swarmdeck.service");
}

#[cfg(target_os = "linux")]
#[test]
fn the_machine_is_kept_awake_while_work_runs() {
    let world = with_stand_ins("", &[("systemd-inhibit", "echo held > $OUT/awake; cat; echo released > $OUT/asleep")]);
    world.sh("mkfifo $OUT/awake $OUT/asleep");
    world.ticket("A", "", "cat $OUT/awake > a");
    world.exits(10, "run");
    assert_eq!(world.sh("git show swarm/integration:a; cat $OUT/asleep"), "held\nreleased");
}

#[test]
fn doctor_gives_no_check_the_orchestrators_secrets_and_a_worker_cannot_ask_for_a_dry_run() {
    let mut world = World::new(
        "agent = 'plain'\nverify = 'test -z \"$SENTRY_TOKEN\"'\n[orchestrator]\nagent = 'plain'\nenv = ['SENTRY_TOKEN']",
    );
    world.environment.insert("SENTRY_TOKEN".into(), "secret".into());
    world.ticket("A", "", "$DECK run --dry-run 2> said || true");
    world.ok("doctor");
    world.exits(10, "run");
    assert_has(&world.sh("git show swarm/integration:said"), "only the human");
}

#[test]
fn the_next_ticket_takes_a_spare_worktree_that_is_caught_up() {
    let world = World::new("merge = 'auto'\nverify = 'true'");
    let ready =
        "until test -e \"$(git rev-parse --git-common-dir)\"/worktrees/spare/swarmdeck-spare; do sleep 0.02; done";
    world.ticket("A", "", &format!("{ready}; git mv README a"));
    world.ticket(
        "B",
        "depends: A",
        "basename \"$(git rev-parse --git-dir)\" > $OUT/seen; git branch --show-current >> $OUT/seen; ls > b",
    );
    world.ok("run");
    assert_eq!(world.sh("cat $OUT/seen b"), "spare\nswarm/B\na\nb");
}
