//! The figures in `docs/performance.md`. `cargo bench` runs them all, and `cargo bench -- NAME` one.

#![allow(clippy::unwrap_used)]

mod peer;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::World;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let benches: [(&str, fn()); 8] = [
        ("notes", notes),
        ("handoff", handoff),
        ("queue", queue),
        ("commands", commands),
        ("room", room),
        ("output", peer::output),
        ("panes", peer::panes),
        ("echo", peer::echo),
    ];
    benches
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
        .for_each(|(_, bench)| bench());
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn timed(runs: usize, mut work: impl FnMut()) -> Duration {
    let once = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    median((0..runs).map(once).collect())
}

/// From an agent's last act to its dependent's first, by the times of the files that they touch.
fn handoff() {
    for files in [10, 1000] {
        let world = World::new("");
        world.sh(&format!("for n in $(seq {files}); do echo $n > file$n; done; git add -A; git commit -qm files"));
        for number in 0..=30 {
            let depends = if number == 0 { String::new() } else { format!("depends: [T{}]", number - 1) };
            world.ticket(
                &format!("T{number}"),
                &depends,
                &format!(": > $OUT/began{number}; : > T{number}; : > $OUT/ended{number}"),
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
fn queue() {
    let world = World::new("merge = 'auto'\nverify = 'sleep 5'");
    (0..7).for_each(|number| world.ticket(&format!("T{number}"), "", "touch $SWARMDECK_TICKET"));
    println!("seven tickets through a check of 5 s: {:.1?}", timed(1, || drop(world.ok("run"))));
}

/// Notes of 300 words, drawn from 20,000 with the frequencies of real text. Each figure is a whole run of the command.
fn notes() {
    for count in [100, 10_000] {
        let (world, mut random) = (World::new("context = ['../vault']"), fastrand::Rng::with_seed(1));
        for note in 0..count {
            let text: String = (0..300).map(|_| format!("w{} ", 20_000f64.powf(random.f64()) as u32)).collect();
            world.write(format!("../vault/{}/{note}.md", note % 40), text);
        }
        let search = |words: &str| drop(world.ok(&format!("search {words}")));
        println!("{count} notes, indexing: {:.0?}", timed(1, || search("w500")));
        for (what, words) in [
            ("rare words", "w900 w4000"),
            ("the commonest words", "w1 w2 w3"),
            ("a sentence", "w1 w7 w60 w333 w4000 nothing"),
        ] {
            println!("{count} notes, {what}: {:.1?}", timed(9, || search(words)));
        }
        let edited = || {
            world.write("../vault/0/0.md", random.u64(..).to_string());
            search("w500")
        };
        println!("{count} notes, after an edit: {:.1?}", timed(9, edited));
    }
}

/// Ten phases, in which each ticket waits for two earlier ones.
fn project(tickets: usize) -> World {
    let world = World::new("");
    for number in 0..tickets {
        let depends = if number < 3 { String::new() } else { format!("T{}, T{}", number / 2, number - 3) };
        world.ticket(
            &format!("T{number}"),
            &format!("phase: {}\ndepends: [{depends}]", number * 10 / tickets + 1),
            "cat",
        );
    }
    world
}

fn commands() {
    for tickets in [50, 1000, 10_000] {
        let world = project(tickets);
        world.ok("start");
        for command in ["status --json", "dispatch", "run --dry-run"] {
            println!("{command}, {tickets} tickets: {:.1?}", timed(9, || drop(world.ok(command))));
        }
    }
}

/// From a key sent to the control room's terminal to the change on that terminal's screen.
fn room() {
    for tickets in [50, 5000] {
        let world = project(tickets);
        world.ok("start");
        let (_outer, room) = world.terminal(200, 50, "$DECK");
        room.shows("3 of 7 agents");
        let views = [("2", "title"), ("1", "Memory")].iter().cycle();
        // Frames are 16 ms apart at the least, so each key comes after a pause.
        let switch = |(key, text): &(&str, &str)| {
            std::thread::sleep(Duration::from_millis(40));
            timed(1, || drop(room.keys(key).shows(text)))
        };
        let switch = median(views.take(21).map(switch).collect());
        println!("a change of view, {tickets} tickets: {:.1?}", switch);
    }
}
