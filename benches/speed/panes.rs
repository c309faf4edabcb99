//! Panes, side by side with tmux and zellij. Those, top and vim must be on PATH.

use std::{path::Path, time::Duration};

use super::{
    median,
    meter::{Processes, Viewer},
    timed,
};
use crate::support::{EXE, World};

const PEERS: [&str; 3] = ["swarmdeck", "tmux", "zellij"];

fn world() -> World {
    let mut world = World::new("");
    world.write("../tmux.conf", "set -g history-limit 10000");
    let settings =
        "show_startup_tips false\nshow_release_notes false\nsession_serialization false\non_force_close \"quit\"";
    world.write("../.config/zellij/config.kdl", settings);
    world.environment.insert("ZELLIJ_SOCKET_DIR".into(), world.dir.join("zellij").display().to_string());
    world
}

/// The words that run its tmux commands.
fn words(world: &World, peer: &str) -> Vec<String> {
    let path = |name| world.dir.join(name).display().to_string();
    match peer {
        "tmux" => ["tmux", "-u", "-S", &path("tmux.sock"), "-f", &path("tmux.conf")].map(String::from).into(),
        _ => vec![EXE.into(), "tmux".into()],
    }
}

fn tmux(world: &World, peer: &str) -> String {
    shlex::try_join(words(world, peer).iter().map(String::as_str)).unwrap()
}

/// Each script of `$OUT` in a pane, all in view, with the keys going to the first.
fn view(world: &World, peer: &str, scripts: &[&str], cols: u16, rows: u16) -> Viewer {
    let (tmux, script) = (tmux(world, peer), |name: &&str| format!("bash {}/{name}", world.dir.display()));
    let viewer = match peer {
        "zellij" => {
            let pane = |name| format!("pane command=\"sh\" {{ args \"-c\" \"{}\"; }}\n", script(name));
            let rows = scripts.chunks(3).map(|row| {
                format!("pane split_direction=\"vertical\" {{\n{}}}\n", row.iter().map(pane).collect::<String>())
            });
            world.write("../layout.kdl", format!("layout {{\n{}}}", rows.collect::<String>()));
            "zellij --layout $OUT/layout.kdl".into()
        }
        "tmux" => {
            let split = |name| format!("\\; split-window -d {} \\; select-layout tiled ", script(name));
            let splits: String = scripts[1..].iter().map(split).collect();
            world.sh(&format!("{tmux} new -d -x {cols} -y {rows} {} {splits}", script(&scripts[0])));
            format!("{tmux} attach")
        }
        _ => {
            (0..).zip(scripts).for_each(|(n, name)| drop(world.sh(&format!("{tmux} new -d -s p{n} {}", script(name)))));
            "$DECK".into()
        }
    };
    let viewer = Viewer::open(world, cols, rows, &viewer);
    viewer.shows("ready");
    if peer == "swarmdeck" {
        viewer.press("\r", "typing", Duration::ZERO);
    }
    viewer
}

fn close(world: &World, peer: &str) {
    let tmux = tmux(world, peer);
    world.sh(&match peer {
        "zellij" => "zellij kill-all-sessions --yes || true; sleep 0.5".into(),
        _ => format!(
            "for name in $({tmux} ls -F '#{{session_name}}'); do {tmux} kill-session -t =$name; done; sleep 0.2"
        ),
    });
}

/// The reply to its last query proves that all before it has been parsed.
const PRINT: &str = r#"stty -icanon -echo; echo ready; cat $OUT/go; { cat $OUT/output; printf '\033[5n'; } &
    while IFS= read -r -d n reply && [[ $reply != *'[0' ]]; do :; done; echo > $OUT/done; exec cat"#;

fn prepare(world: &World, output: &[u8]) {
    world.write("../output", output);
    world.write("../print", PRINT);
    world.sh("rm -f $OUT/go $OUT/done; mkfifo $OUT/go $OUT/done");
}

fn detached(world: &World, peer: &str, name: &str) {
    world.sh(&format!("{} new -d -s {name} -x 120 -y 40 bash $OUT/print", tmux(world, peer)));
}

fn play(world: &World) {
    world.sh(": > $OUT/go; cat $OUT/done");
}

fn line(kind: &str, n: usize) -> String {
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

/// Made-up lines, this project's history in colour, two full-screen programs, and the recordings that the `real::screens` tests leave.
fn inputs(bytes: usize) -> Vec<(String, Vec<u8>)> {
    let made = |kind: &str| (kind.to_owned(), (0..).flat_map(|n| line(kind, n).into_bytes()).take(bytes).collect());
    let mut inputs: Vec<(String, Vec<u8>)> = ["log", "colour", "redraw"].map(made).into();
    let history = std::process::Command::new("git").args(["log", "--patch", "--color", "-40", "--", "src"]).output();
    inputs.push(("git log -p".into(), history.unwrap().stdout));
    let pager = concat!("vim -u NONE -i NONE -n -c 'syntax on' -R ", env!("CARGO_MANIFEST_DIR"), "/src/tui/app.rs");
    for (name, command, keys) in [("top", "top", " "), ("vim", pager, "\x06")] {
        let world = World::new("");
        inputs.push((name.into(), Viewer::open(&world, 120, 40, command).record(&keys.repeat(10))));
    }
    for agent in ["codex", "claude", "gemini"] {
        match std::fs::read(Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{agent}.rec"))) {
            Ok(recording) => inputs.push((agent.into(), recording)),
            Err(_) => println!("{agent} is left out, since .ci/run has not recorded it"),
        }
    }
    let whole = |(name, once): (String, Vec<u8>)| (name, [once.repeat(bytes / once.len()), b"\x18".into()].concat());
    inputs.into_iter().filter(|(_, once)| !once.is_empty()).map(whole).collect()
}

/// One pane that prints 20 MB. It counts the viewer and the daemon too.
pub fn output() {
    for (kind, bytes) in inputs(20_000_000) {
        let world = world();
        prepare(&world, &bytes);
        world.take_your_time();
        for (attached, peers) in [(false, &PEERS[..2]), (true, &PEERS[..])] {
            let once = |peer: &str| {
                let _viewer = attached.then(|| view(&world, peer, &["print"], 122, 45));
                (!attached).then(|| detached(&world, peer, "bench"));
                let before = Processes::of(&world, peer).cpu(false);
                play(&world);
                let after = Processes::of(&world, peer).cpu(false);
                close(&world, peer);
                Duration::from_secs_f64(after - before)
            };
            // zellij takes many times as long, and runs once.
            let round = |n| peers.iter().map(move |peer| (n == 0 || *peer != "zellij").then(|| once(peer))).collect();
            let rounds: Vec<Vec<_>> = (0..3).map(round).collect();
            let figures = (0..)
                .zip(peers)
                .map(|(at, peer)| format!("{peer} {:.2?}", median(rounds.iter().filter_map(|it| it[at]).collect())));
            println!(
                "{kind}, {}: {}",
                if attached { "attached" } else { "detached" },
                figures.collect::<Vec<_>>().join(", ")
            );
        }
    }
}

/// Fifty panes with full histories: their memory, and calls to them.
pub fn memory() {
    for kind in ["log", "colour"] {
        let world = world();
        prepare(&world, (0..10_000).map(|n| line(kind, n)).collect::<String>().as_bytes());
        for peer in &PEERS[..2] {
            (0..50).for_each(|number| (detached(&world, peer, &format!("p{number}x")), play(&world)).1);
            std::thread::sleep(Duration::from_secs(2));
            println!("50 panes of {kind}, {peer}: {:.0} MiB", Processes::of(&world, peer).pss());
        }
        world.ok("status");
        for call in ["capture-pane -p -t p7x", "send-keys -t p7x a", "list-sessions", "status"] {
            let once = |peer: &str| {
                let mut words = words(&world, peer);
                words.truncate(if (peer, call) == ("swarmdeck", "status") { 1 } else { words.len() });
                let call = if (peer, call) == ("tmux", "status") { "list-sessions" } else { call };
                timed(1, || {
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
                })
            };
            let (ours, theirs) = (0..101).map(|_| (once("swarmdeck"), once("tmux"))).unzip();
            println!("    {call}: swarmdeck {:.1?}, tmux {:.1?}", median(ours), median(theirs));
        }
        PEERS[..2].iter().for_each(|peer| close(&world, peer));
    }
}

/// From a key written to the viewer's PTY to its echo read there, with all the panes in view.
pub fn echo() {
    for (floods, peer) in [0, 7].into_iter().flat_map(|floods| PEERS.map(|peer| (floods, peer))) {
        let world = world();
        world.write("../listen", "stty -icanon; echo ready; exec cat > /dev/null");
        world.write("../flood", "while :; do seq -f 'line %g of the output' 1000000; done");
        let viewer = view(&world, peer, &[vec!["listen"], vec!["flood"; floods]].concat(), 200, 50);
        let keys = ('\u{410}'..='\u{481}').chain('\u{48a}'..'\u{4e0}').map(String::from);
        let mut times: Vec<_> = keys.map(|key| viewer.press(&key, &key, Duration::from_millis(25))).collect();
        times.sort();
        println!("key to echo, {floods} panes flooding, {peer}: median {:.2?}, p99 {:.2?}", times[100], times[197]);
        close(&world, peer);
    }
}
