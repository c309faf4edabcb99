//! The figures in `docs/speed.md`. `cargo bench` runs them all, and `cargo bench -- NAME` one.

#![allow(clippy::unwrap_used)]

#[allow(dead_code, unused_imports)]
#[path = "../tests/suite/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::{EXE, World};

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let benches: [(&str, fn()); 6] = [
        ("notes", notes),
        ("handoff", handoff),
        ("queue", queue),
        ("commands", commands),
        ("room", room),
        ("output", output),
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
    for tickets in [50, 1000, 5000] {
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

/// The CPU time and memory of whatever hosts a detached 120×40 pane that prints 50 MB. It needs Linux, and tmux on PATH.
fn output() {
    let world = World::new("");
    let line = |kind: &str, n: usize| match kind {
        "log" => {
            format!("   Compiling crate-number-{n} v0.{}.{} (/work/build/crates/crate-number-{n})\n", n % 90, n % 7)
        }
        "colour" => format!(
            "\x1b[1;32m   Compiling\x1b[0m crate-{n} \x1b[38;5;{}mv0.{}\x1b[0m \x1b[2m(/work/crates/{n})\x1b[0m\n",
            n % 256,
            n % 90
        ),
        _ => format!(
            "\x1b[{};1H\x1b[3{}m{n:>12} │ a row of a screen that is drawn again and again, in place\x1b[K",
            n % 40 + 1,
            n % 8
        ),
    };
    for kind in ["log", "colour", "redraw"] {
        let mut text = String::new();
        (0..).map(|n| line(kind, n)).try_for_each(|line| (text.len() < 50_000_000).then(|| text += &line));
        world.write("../output", text);
        for (name, tmux) in
            [("swarmdeck", format!("'{EXE}' tmux")), ("tmux", "tmux -u -S $OUT/tmux.sock -f $OUT/tmux.conf".into())]
        {
            // The reply to the query proves that everything before it has been parsed.
            let figures = world.sh(&format!(
                r#"echo 'set -g history-limit 10000' > $OUT/tmux.conf; rm -f $OUT/done; mkfifo $OUT/done
                {tmux} new -d -s bench -x 120 -y 40 'stty -icanon -echo; cat $OUT/output; printf "\033[c"; head -c 1 > $OUT/done; cat'
                cat $OUT/done > /dev/null; pid=$({tmux} display -p -t bench '#{{pid}}')
                awk '{{ printf "%.2f s, ", ($14 + $15) / 100 }}' /proc/$pid/stat; awk '/^Pss:/ {{ printf "%.1f MiB", $2 / 1024 }}' /proc/$pid/smaps_rollup
                {tmux} kill-session -t bench"#
            ));
            println!("50 MB of {kind}, {name}: {figures}");
        }
    }
}
