//! Side by side with tmux. These need Linux, and tmux on PATH.

use std::{
    io::{Read, Write},
    time::{Duration, Instant},
};

use super::{median, timed};
use crate::support::{EXE, World};

/// Each one's name, and the words that run its tmux commands.
fn both(world: &World) -> [(&'static str, Vec<String>); 2] {
    world.write("../tmux.conf", "set -g history-limit 10000");
    let path = |name| world.dir.join(name).display().to_string();
    let tmux = ["tmux".into(), "-u".into(), "-S".into(), path("tmux.sock"), "-f".into(), path("tmux.conf")];
    [("swarmdeck", vec![EXE.into(), "tmux".into()]), ("tmux", tmux.into())]
}

fn line(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap()
}

/// Of whatever hosts the sessions: seconds on a CPU, and PSS in MiB.
fn cost(world: &World, tmux: &str) -> (f64, f64) {
    let pids = world.sh(&format!("{tmux} list-sessions -F '#{{pid}}' | sort -u | xargs"));
    let sum = |program: &str, file: &str| {
        let script =
            format!("for pid in {pids}; do cat /proc/$pid/{file}; done | awk '{program} END {{ printf \"%f\", sum }}'");
        world.sh(&script).parse::<f64>().unwrap()
    };
    (sum("{ sum += $1 }", "task/*/schedstat") / 1e9, sum("/^Pss:/ { sum += $2 }", "smaps_rollup") / 1024.0)
}

/// A program for a pane. The reply to its query proves that all of the file before it has been parsed.
const PRINT: &str = r#"'stty -icanon -echo; cat $OUT/output; printf "\033[c"; head -c 1 > $OUT/done; exec cat'"#;

fn text(kind: &str, n: usize) -> String {
    match kind {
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
    }
}

fn open(world: &World, tmux: &str, name: &str) {
    world
        .sh(&format!("rm -f $OUT/done; mkfifo $OUT/done; {tmux} new -d -s {name} -x 120 -y 40 {PRINT}; cat $OUT/done"));
}

/// One detached pane that prints 50 MB.
pub fn output() {
    let world = World::new("");
    for kind in ["log", "colour", "redraw"] {
        let mut all = String::new();
        (0..).try_for_each(|n| (all.len() < 50_000_000).then(|| all += &text(kind, n)));
        world.write("../output", all);
        for (name, words) in (0..3).flat_map(|_| both(&world)) {
            let tmux = line(&words);
            open(&world, &tmux, "bench");
            println!("50 MB of {kind}, {name}: {:.2} s", cost(&world, &tmux).0);
            world.sh(&format!("{tmux} kill-session -t bench; sleep 0.1"));
        }
    }
}

/// Fifty panes with full histories: their memory, their CPU when idle, and calls to them.
pub fn panes() {
    let world = World::new("");
    for kind in ["log", "colour"] {
        world.write("../output", (0..10_000).map(|n| text(kind, n)).collect::<String>());
        for (name, words) in both(&world) {
            let tmux = line(&words);
            (0..50).for_each(|number| open(&world, &tmux, &format!("p{number}x")));
            std::thread::sleep(Duration::from_secs(2));
            let (before, _) = cost(&world, &tmux);
            std::thread::sleep(Duration::from_secs(5));
            let (after, memory) = cost(&world, &tmux);
            println!("50 panes of {kind}, {name}: {memory:.0} MiB, {:.3}% of a core", (after - before) * 20.0);
            for call in ["capture-pane -p -t p7x", "send-keys -t p7x a", "list-sessions"] {
                let run = || {
                    assert!(
                        world
                            .command(&words[0])
                            .args(&words[1..])
                            .args(call.split(' '))
                            .output()
                            .unwrap()
                            .status
                            .success()
                    )
                };
                println!("    {call}: {:.1?}", timed(41, run));
            }
            world.sh(&format!("for n in $(seq 0 49); do {tmux} kill-session -t p${{n}}x; done; sleep 0.1"));
        }
    }
}

/// From a key written to the viewer's PTY to its echo read there.
pub fn echo() {
    let world = World::new("");
    for (floods, (name, words)) in [0, 7].into_iter().flat_map(|floods| both(&world).map(|it| (floods, it))) {
        let tmux = line(&words);
        world.sh(&format!(
            "{tmux} new -d -s a 'stty -icanon; echo ready; exec cat > /dev/null'
            for n in $(seq {floods}); do {tmux} new -d -s flood$n 'yes a line of output'; done"
        ));
        let pair = portable_pty::native_pty_system()
            .openpty(portable_pty::PtySize { rows: 50, cols: 200, ..Default::default() })
            .unwrap();
        let mut viewer = portable_pty::CommandBuilder::new("sh");
        viewer.args([
            "-c",
            &if name == "tmux" { format!("exec {tmux} attach -t a") } else { "exec $DECK attach a".into() },
        ]);
        viewer.env_clear();
        world.environment.iter().for_each(|(name, value)| viewer.env(name, value));
        viewer.env("TERM", "xterm-256color");
        let mut child = pair.slave.spawn_command(viewer).unwrap();
        let (mut screen, mut keys) = (pair.master.try_clone_reader().unwrap(), pair.master.take_writer().unwrap());
        let mut until = |wanted: &str| {
            let (mut seen, mut bytes) = (Vec::new(), [0; 1 << 16]);
            while memchr::memmem::find(&seen, wanted.as_bytes()).is_none() {
                let count = screen.read(&mut bytes).unwrap();
                seen.extend(&bytes[..count]);
            }
        };
        until("ready");
        let press = |key: char| {
            std::thread::sleep(Duration::from_millis(20));
            let start = Instant::now();
            keys.write_all(key.to_string().as_bytes()).unwrap();
            until(&key.to_string());
            start.elapsed()
        };
        let mut times: Vec<_> = ('\u{410}'..'\u{474}').map(press).collect();
        times.sort();
        println!(
            "key to echo, {floods} panes flooding, {name}: p99 {:.2?}, median {:.2?}",
            times[98],
            median(times.clone())
        );
        world.sh(&format!(
            "for name in $({tmux} list-sessions -F '#{{session_name}}'); do {tmux} kill-session -t $name; done"
        ));
        child.wait().unwrap();
    }
}
