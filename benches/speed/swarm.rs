//! Whole swarms: how long they wait on swarmdeck, and whether it grows.

use std::{cmp::Reverse, time::Duration};

use super::{median, meter::Processes, timed};
use crate::support::World;

const BUSY: &str = r#"n=0; while n=$((n + 1)); do seq -f "%g of round $n: a line from a busy agent, of about the usual length" 1000; echo $n > $SWARMDECK_TICKET; hook PostToolUse; sleep 2; done"#;

/// From an agent's last act to its dependent's first, by the times of the files that they touch.
pub fn handoff() {
    for files in [10, 1000] {
        let world = World::new("");
        world.sh(&format!("for n in $(seq {files}); do echo $n > file$n; done; git add -A; git commit -qm files"));
        for number in 0..=30 {
            let depends = if number == 0 { String::new() } else { format!("depends: [T{}]", number - 1) };
            world.ticket(
                &format!("T{number}"),
                &depends,
                &format!(": > $OUT/began{number}; : > T{number}; sleep 1.5; : > $OUT/ended{number}"),
            );
        }
        world.exits(10, "run");
        let at = |name: String| world.dir.join(name).metadata().unwrap().modified().unwrap();
        let gaps = (1..=30)
            .map(|number| at(format!("began{number}")).duration_since(at(format!("ended{}", number - 1))).unwrap());
        println!("hand-off, {files} files: {:.0?}", median(gaps.collect()));
    }
}

/// Seven tickets that finish together, with a check that takes five seconds.
pub fn queue() {
    let world = World::new("merge = 'auto'\nverify = 'sleep 5'");
    (0..7).for_each(|number| world.ticket(&format!("T{number}"), "", "touch $SWARMDECK_TICKET"));
    println!("seven tickets through a check of 5 s: {:.1?}", timed(1, || drop(world.ok("run"))));
}

/// Beside the same order of starts with no time between one agent and the next.
pub fn schedule() {
    let (world, mut random) = (World::new(""), fastrand::Rng::with_seed(1));
    let mut ticket = |number: usize| {
        let depends: Vec<_> = (0..random.usize(..3).min(number)).map(|_| random.usize(..number)).collect();
        let (names, time) = (depends.iter().map(|n| format!("T{n:03}")).collect::<Vec<_>>(), random.u64(2000..=6000));
        let script = format!("sleep {}; touch $SWARMDECK_TICKET", time as f64 / 1000.0);
        world.ticket(&format!("T{number:03}"), &format!("depends: [{}]", names.join(", ")), &script);
        (depends, Duration::from_millis(time))
    };
    let tickets: Vec<_> = (0..200).map(&mut ticket).collect();
    let mut chain = [0; 200];
    for (number, (depends, _)) in tickets.iter().enumerate().rev() {
        depends.iter().for_each(|earlier| chain[*earlier] = chain[*earlier].max(chain[number] + 1));
    }
    let (mut ends, mut now) = ([None; 200], Duration::ZERO);
    while ends.iter().any(|end| end.is_none_or(|end| end > now)) {
        let is_ready =
            |n: &usize| ends[*n].is_none() && tickets[*n].0.iter().all(|it| ends[*it].is_some_and(|end| end <= now));
        let running = || ends.iter().flatten().filter(|end| **end > now);
        match (0..200).filter(is_ready).min_by_key(|n| Reverse(chain[*n])).filter(|_| running().count() < 7) {
            Some(next) => ends[next] = Some(now + tickets[next].1),
            None => now = *running().min().unwrap(),
        }
    }
    println!("200 tickets on 7 slots: {:.1?}, simulated {now:.1?}", timed(1, || drop(world.exits(10, "run"))));
}

/// Fifty agents that print, edit and fire hooks for half an hour, while short tickets land beside them.
pub fn soak() {
    let world = World::new("merge = 'auto'\nverify = 'true'\nmax_agents = 51");
    world.take_your_time();
    (0..50).for_each(|number| world.ticket(&format!("busy{number}"), "agent: talker\npriority: 1", BUSY));
    for number in 0..600 {
        let depends = if number == 0 { String::new() } else { format!("depends: T{}", number - 1) };
        world.ticket(&format!("T{number}"), &depends, "sleep 5; touch $SWARMDECK_TICKET");
    }
    world.ok("start");
    // Logs are cut back in steps, so one look every few minutes could show a steady rise.
    let look = |_| {
        std::thread::sleep(Duration::from_secs(10));
        let ours = Processes::of(&world, "swarmdeck");
        let disk = world.sh("du -smc $SWARMDECK_HOME .git 2>/dev/null | tail -1 | cut -f1");
        [ours.pss() as usize, ours.descriptors(), disk.parse().unwrap()]
    };
    for minute in (5..=30).step_by(5) {
        let looks: Vec<_> = (0..30).map(look).collect();
        let [memory, descriptors, disk] = [0, 1, 2].map(|at| {
            let each = || looks.iter().map(|look| look[at]);
            format!("{} to {}", each().min().unwrap(), each().max().unwrap())
        });
        let headline = world.status().headline();
        println!("to minute {minute}: {memory} MiB PSS, {descriptors} descriptors, {disk} MiB of disk; {headline}");
    }
}
