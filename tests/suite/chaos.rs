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
    echo $$ >> $OUT/agents; echo $SWARMDECK_TICKET > $SWARMDECK_TICKET.txt; sleep";

/// Returns false if there was nothing of the chosen kind to break.
fn break_something(world: &World, random: &mut fastrand::Rng) -> bool {
    let kill = |pid| process::signal(pid, process::Signal::KILL);
    let pane = random.choice(live_panes(&world.home)).filter(|pane| pane.folder.starts_with(world.home.state()));
    let run = |script: &str, folder: &std::path::Path| ran(world.command("sh").args(["-ec", script, "sh"]).arg(folder));
    match (random.u8(..10), pane) {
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

fn chaos(tickets: usize, faults: usize, seconds_of_work: f32) {
    let seed = std::env::var("CHAOS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    let world = World::new("merge = 'auto'\nverify = 'git rev-parse HEAD^{tree} >> $OUT/verified'\nmax_attempts = 5");
    for number in 0..tickets {
        let depends = if number > 10 { format!("depends: [T{}]", random.usize(..number - 10)) } else { String::new() };
        world.ticket(&format!("T{number}"), &depends, &format!("{WORK} {seconds_of_work}"));
    }
    world.sh("touch $OUT/twice $OUT/mine");
    world.ok("start");
    let (mut made, deadline) = (0, std::time::Instant::now() + PATIENCE - Duration::from_secs(5));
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
    }
    assert_eq!(made, faults, "the tickets landed too soon");

    let files = world.sh("git ls-tree --name-only main");
    let wanted = (0..tickets).map(|number| format!("T{number}.txt"));
    for file in wanted.chain(world.sh("cat $OUT/mine").lines().map(String::from)) {
        assert!(files.lines().any(|line| line == file), "{file} is lost");
    }
    assert_eq!(world.sh("cat $OUT/twice"), "", "had two agents at once");
    assert_eq!(world.entries(EntryKind::Landed).len(), tickets);
    let (verified, tips) = (world.sh("cat $OUT/verified"), world.sh("git log -g --format='%T %gs' main"));
    let verified: HashSet<_> = verified.lines().collect();
    for (tree, how) in tips.lines().filter_map(|line| line.split_once(' ')) {
        assert!(how.starts_with("commit") || verified.contains(tree), "{tree} landed unverified, by {how}");
    }
    // A worktree that was half deleted cannot be saved, so it is kept with an alert.
    world.ok("clean");
    world.until(|status| status.tickets.iter().all(|ticket| ticket.worktree.is_none()));
    assert_eq!(world.sh("git worktree list | grep /tickets/ || true"), "");
    assert_eq!(world.sh("cat $OUT/agents").lines().find(|pid| is_running(pid)), None);
    assert!(live_panes(&world.home).is_empty());
}

#[test]
fn a_short_run_of_faults_loses_nothing() {
    chaos(20, 20, 1.0);
}

#[test]
#[ignore = "takes two minutes"]
fn five_hundred_faults_lose_nothing() {
    chaos(200, 500, 1.5);
}
