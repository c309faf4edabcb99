//! The figures in `docs/performance.md`. `cargo bench` runs all but the soak, and `cargo bench -- NAME` one.

#![allow(clippy::unwrap_used)]

mod meter;
mod panes;
mod scale;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/suite/support/mod.rs"]
mod support;
mod swarm;

use std::time::{Duration, Instant};

use support::World;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let benches: [(&str, fn()); 13] = [
        ("output", panes::output),
        ("memory", panes::memory),
        ("echo", panes::echo),
        ("idle", scale::idle),
        ("room", scale::room),
        ("handoff", swarm::handoff),
        ("schedule", swarm::schedule),
        ("queue", swarm::queue),
        ("commands", scale::commands),
        ("events", scale::events),
        ("files", scale::files),
        ("notes", notes),
        ("soak", swarm::soak),
    ];
    let is_wanted = |name: &str| (wanted.is_empty() && name != "soak") || wanted.iter().any(|word| word == name);
    benches.iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, bench)| bench());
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
