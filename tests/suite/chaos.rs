//! A swarm that is broken at random moments, with a person who commits to the base and retries what halts.

use std::{collections::HashSet, time::Duration};

use swarmdeck::{
    api::{DaemonInfo, Request},
    model::*,
    pane::live_panes,
    system::process,
};

use crate::support::*;

/// The lock is held for as long as any process of the attempt lives.
const WORK: &str = "exec 9> $OUT/busy-$SWARMDECK_TICKET; flock -n 9 || echo $SWARMDECK_TICKET >> $OUT/twice; \
    echo $$ >> $OUT/agents; mine=$SWARMDECK_TICKET-$$; \
    { echo $mine > $mine && git add $mine && git commit -qm $mine && git rev-parse HEAD >> $OUT/committed; } 2>/dev/null; \
    echo $SWARMDECK_TICKET > $SWARMDECK_TICKET.txt && sleep";

/// The repository and the state folder go onto a small disk, and every program gets a clock that a file sets.
fn with_machine_faults(world: &mut World) {
    world.sh(r#"mkdir $OUT/disk; mount -t tmpfs -o size=400m none $OUT/disk; echo +0 > $OUT/clock
        for it in "$PWD" $SWARMDECK_HOME; do cp -a "$it" $OUT/disk/; mount --bind "$OUT/disk/${it##*/}" "$it"; done"#);
    // libfaketime leaves semaphores here, named by process id, and fails when an id comes again. It can do without them.
    world.sh("mount -t tmpfs -o ro none /dev/shm");
    let variables = [
        ("LD_PRELOAD", world.sh("ls /usr/lib/*/faketime/libfaketimeMT.so.1")),
        ("FAKETIME_TIMESTAMP_FILE", world.sh("echo $OUT/clock")),
        ("FAKETIME_CACHE_DURATION", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
        ("NO_FAKE_STAT", "1".into()),
    ];
    world.environment.extend(variables.map(|(name, value)| (name.into(), value)));
}

/// Returns false if there was nothing of the chosen kind to break.
fn break_something(world: &World, random: &mut fastrand::Rng) -> bool {
    let kill = |pid| process::signal(pid, process::Signal::KILL);
    let pane = random.choice(live_panes(&world.home)).filter(|pane| pane.folder.starts_with(world.home.state()));
    let run = |script: &str, folder: &std::path::Path| ran(world.command("sh").args(["-ec", script, "sh"]).arg(folder));
    match (random.u8(..if world.dir.join("disk").exists() { 12 } else { 10 }), pane) {
        (10, _) => {
            world.sh("cat /dev/zero > $OUT/disk/filler 2>/dev/null || true");
            std::thread::sleep(Duration::from_millis(random.u64(..600)));
            std::fs::remove_file(world.dir.join("disk/filler")).is_ok()
        }
        (11, _) => (world.write("../clock", format!("{:+}h\n", random.i32(-9..=9))), true).1,
        (0..3, _) => world.client().call::<DaemonInfo>(Request::Info).map(|daemon| kill(daemon.pid)).is_ok(),
        (3, _) => {
            let commit = "name=mine-$$; echo $name > $name; git add $name; git commit -qm mine -- $name; echo $name >> $OUT/mine";
            run(commit, &world.repo).code == 0
        }
        (4 | 5, Some(pane)) => (kill(pane.host_pid), true).1,
        (6 | 7, Some(pane)) => (kill(pane.pid), true).1,
        (8, Some(pane)) => run(r#"rm -r "$1""#, &pane.folder).code == 0,
        (_, Some(pane)) => {
            run(r#"cd "$1"; touch -t 202001010000 "$(git rev-parse --git-path index.lock)""#, &pane.folder).code == 0
        }
        _ => false,
    }
}

/// What the morning's human does. Returns whether all is done.
fn tend(world: &World) -> bool {
    let status = world.status();
    for decision in &status.inbox {
        if decision.choices.contains(&Choice::Retry) {
            world.deck(&format!("retry {}", decision.id));
        } else if decision.choices.contains(&Choice::Start) {
            world.deck("start");
        }
    }
    status.signal == Signal::AllDone
}

fn chaos(tickets: usize, faults: usize, seconds_of_work: f32, of_machine: bool) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let mut world =
        World::new("merge = 'auto'\nverify = 'git rev-parse HEAD^{tree} >> $OUT/verified'\nmax_attempts = 5");
    for number in 0..tickets {
        let depends = if number > 10 { format!("depends: [T{}]", random.usize(..number - 10)) } else { String::new() };
        // The last one keeps the swarm going until all the faults have been made.
        let stay = if number + 1 == tickets { " && until test -e $OUT/enough; do sleep 0.1; done" } else { "" };
        world.ticket(&format!("T{number}"), &depends, &format!("{WORK} {seconds_of_work}{stay}"));
    }
    world.sh("touch $OUT/twice $OUT/mine");
    world.take_your_time();
    if of_machine {
        with_machine_faults(&mut world);
    }
    world.ok("start");
    let (mut made, deadline) = (0, std::time::Instant::now() + PATIENCE + Duration::from_secs(faults as u64 / 2));
    while !tend(&world) {
        assert!(
            std::time::Instant::now() < deadline,
            "stuck after {made} faults:\n{}{}",
            world.sh("$DECK status | grep -v -e landed -e waiting; $DECK inbox"),
            world.sh("$DECK events | tail -30")
        );
        std::thread::sleep(Duration::from_millis(random.u64(..300)));
        for _ in 0..random.usize(1..5) {
            made += usize::from(made < faults && break_something(&world, &mut random));
        }
        (made == faults).then(|| world.write("../enough", ""));
    }

    world.give_up_in(PATIENCE);
    let times = world.ok("events --json");
    let times = || times.lines().map(|line| serde_json::from_str::<Entry>(line).unwrap().at.as_second());
    assert_eq!(times().max().unwrap() - times().min().unwrap() > 3000, of_machine, "the daemon's clock");
    let files = world.sh("git ls-tree --name-only main");
    let wanted = (0..tickets).map(|number| format!("T{number}.txt"));
    for file in wanted.chain(world.sh("cat $OUT/mine").lines().map(String::from)) {
        assert!(files.lines().any(|line| line == file), "{file} is lost");
    }
    let reachable = world.sh("git fsck --no-dangling >&2; git rev-list --all");
    for commit in world.sh("cat $OUT/committed").lines() {
        assert!(
            reachable.contains(commit),
            "an agent's commit is lost: {}",
            world.sh(&format!("git log -1 --oneline {commit}"))
        );
    }
    for entry in world.entries(EntryKind::Saved) {
        world.sh(&format!("git rev-parse --verify {}^{{tree}}", entry.rsplit(' ').next().unwrap()));
    }
    assert_eq!(world.sh("cat $OUT/twice"), "", "had two agents at once");
    assert_eq!(world.entries(EntryKind::Landed).len(), tickets);
    let (verified, tips) = (world.sh("cat $OUT/verified"), world.sh("git log -g --format='%T %gs' main"));
    let verified: HashSet<_> = verified.lines().collect();
    for (tree, how) in tips.lines().filter_map(|line| line.split_once(' ')) {
        assert!(how.starts_with("commit") || verified.contains(tree), "{tree} landed unverified, by {how}");
    }
    // A worktree that was half deleted cannot be saved, so it stays on record until `clean`.
    world.ok("clean");
    world.until(|status| status.tickets.iter().all(|ticket| ticket.worktree.is_none()));
    assert_eq!(world.sh("git worktree list | grep /tickets/ || true"), "");
    assert_eq!(world.sh("cat $OUT/agents").lines().find(|pid| is_running(pid)), None);
    assert!(live_panes(&world.home).is_empty());
    if of_machine {
        world.sh(r#"$DECK daemon stop; umount -l "$PWD" $SWARMDECK_HOME $OUT/disk"#);
    }
}

#[test]
fn a_short_run_of_faults_loses_nothing() {
    chaos(20, 20, 1.0, false);
}

mod real {
    use super::*;

    #[test]
    #[ignore = "needs root"]
    fn a_landing_that_fills_the_users_disk_leaves_their_checkout_as_it_was() {
        isolated(|| {
            let world = World::new("merge = 'auto'\nverify = 'true'");
            world.sh(r#"cp -a . ../copy; mount -t tmpfs -o size=16m none "$PWD"; cp -a ../copy/. "$PWD""#);
            world.sh("echo mine > notes");
            world.ticket("A", "", "echo new | tee README a; yes | head -c 20000000 > big");
            assert_has(&world.exits(11, "run"), "unable to write file big");
            world.ok("daemon stop");
            assert_eq!(world.sh("git status --short; cat README"), "?? notes\nhello");
            world.sh(r#"mount -o remount,size=64m "$PWD""#);
            world.ok("run");
            world.sh(r#"test -s big; $DECK daemon stop; umount -l "$PWD""#);
        });
    }

    #[test]
    #[ignore = "needs root"]
    fn a_disk_that_fills_between_a_landings_files_and_its_index_leaves_none_of_them() {
        isolated(|| {
            let world = World::new("merge = 'auto'\nverify = 'true'");
            world.sh(r#"cp -a . ../copy; mount -t tmpfs -o size=16m none "$PWD"; cp -a ../copy/. "$PWD""#);
            // Git writes z last, and it takes no room.
            world.sh("echo 'z filter=fill' > .git/info/attributes
                git config filter.fill.smudge 'cat /dev/zero 2>/dev/null > .git/filler; true'");
            world.ticket("A", "", "echo new | tee README a; touch z");
            assert_has(&world.exits(11, "run"), "index.lock");
            world.ok("daemon stop");
            assert_eq!(world.sh("git --no-optional-locks status --short; cat README"), "hello");
            world.sh("rm .git/filler .git/info/attributes");
            world.ok("run");
            world.sh(r#"test -s a; $DECK daemon stop; umount -l "$PWD""#);
        });
    }

    #[test]
    #[ignore = "needs root and libfaketime"]
    fn a_short_run_with_a_full_disk_and_a_jumping_clock_loses_nothing() {
        isolated(|| chaos(40, 70, 1.5, true));
    }
}

#[test]
#[ignore = "takes minutes, and needs root and libfaketime"]
fn five_hundred_faults_lose_nothing() {
    isolated(|| chaos(200, 500, 3.0, true));
}
