//! Hosts: their input, their viewers, their logs and their end.

use std::io::{BufRead, BufReader};

use swarmdeck::{
    model::Exit,
    pane::{Reply, Request, Session},
    terminal::{Input, Palette, Size},
};
use terminput::KeyCode;

use crate::support::*;

fn viewer(screen: &Screen, cols: u16, palette: Option<Palette>) -> Session {
    let mut session = screen.0.connect().unwrap();
    session.send(&Request::Fit { size: Size { cols, rows: 20 }, palette }).unwrap();
    session.ask(&Request::Describe).unwrap();
    session
}

fn press(session: &mut Session, code: KeyCode) {
    session.send(&Request::Type(Input::Key(code.into()))).unwrap();
    session.ask(&Request::Describe).unwrap();
}

#[test]
fn ending_a_pane_ends_descendants_that_left_its_group_or_ignore_signals() {
    let world = World::new("");
    let script = r#"set -m; (sleep 600 & echo $! >> $OUT/pids); (trap '' HUP TERM; env -i sleep 600 & echo $! >> $OUT/pids); echo ready; read -r go"#;
    let (killed, exited) = (world.pane("killed", 80, 24, script), world.pane("exited", 80, 24, script));
    killed.shows("ready");
    exited.shows("ready");
    let pids = world.sh("cat $OUT/pids");
    assert_eq!(pids.lines().filter(|pid| is_running(pid)).count(), 4);
    world.ok("tmux kill-session -t killed");
    assert_eq!(exited.keys("\r").ended(), Exit::Code(0));
    assert_eq!(pids.lines().filter(|pid| is_running(pid)).count(), 0);
}

#[test]
fn a_daemon_and_panes_started_from_a_pane_outlive_it() {
    let world = World::new("");
    world.ticket("A", "", "echo ready; read -r go; touch a");
    world.pane("shell", 80, 24, "$DECK start; $DECK tmux new -d -s child cat").ended();
    world.ok("daemon status");
    world.ok("tmux has -t child");
    world.agent("A", "ready").keys("\r");
    world.exits(10, "run");
}

#[test]
fn a_program_that_reads_nothing_blocks_nothing_and_gets_it_all_later() {
    let world = World::new("");
    world.sh("mkfifo $OUT/gate");
    let screen = world.pane(
        "deaf",
        80,
        24,
        r"stty raw -echo; printf '\033[?2004hready'; cat $OUT/gate; head -c 1000012 > $OUT/got",
    );
    screen.shows("ready");
    screen.0.script(vec![Input::Paste("0123456789".repeat(100_000))]).unwrap();
    screen.shows("ready");
    world.sh("echo > $OUT/gate");
    screen.ended();
    assert_eq!(world.sh("cat $OUT/got"), format!("\x1b[200~{}\x1b[201~", "0123456789".repeat(100_000)));
}

#[test]
fn the_viewer_who_typed_last_sets_the_size() {
    let world = World::new("");
    let screen = world.pane("shared", 80, 24, "while read -r line; do stty size; done");
    let (mut first, mut second) = (viewer(&screen, 70, None), viewer(&screen, 90, None));
    assert_eq!(screen.0.describe().unwrap().size.cols, 70);
    press(&mut second, KeyCode::Enter);
    screen.shows("20 90");
    press(&mut first, KeyCode::Enter);
    screen.shows("20 70");
}

#[test]
fn colour_queries_get_the_viewers_colours() {
    let world = World::new("");
    let screen = world.pane(
        "asks",
        80,
        24,
        r"read -r go; stty raw -echo; printf '\033]11;?\007'; head -c 24 | tr -d '\033\007'",
    );
    press(
        &mut viewer(&screen, 80, Some(Palette { foreground: [0; 3], background: [0x1111, 0x2222, 0x3333] })),
        KeyCode::Enter,
    );
    screen.shows("rgb:1111/2222/3333");
}

#[test]
fn no_frame_is_torn_and_a_viewer_that_reads_nothing_slows_nothing() {
    let world = World::new("");
    let frames = r"read -r go; i=0; while [ $i -lt 20000 ]; do i=$((i+1)); printf '\033[?2026h\033[H%s' $i; printf '\r\n%s\033[?2026l' $i; done; printf '\r\nend'; cat";
    let screen = world.pane("frames", 80, 24, frames);
    let (stuck, mut watcher) = (viewer(&screen, 80, None), viewer(&screen, 80, None));
    (0..100).for_each(|_| stuck.send(&Request::NextFrame).unwrap());
    screen.keys("\r");
    let (mut rows, mut seen) = (vec![String::new(); 24], 0);
    while rows[2] != "end" {
        let Reply::Frame(frame) = watcher.ask(&Request::NextFrame).unwrap() else { panic!("no frame") };
        frame.rows.into_iter().for_each(|(row, text)| rows[usize::from(row)] = text);
        assert_eq!(rows[0], rows[1]);
        seen += 1;
    }
    assert!(rows[0] == "20000" && seen < 20_000);
}

#[test]
fn logs_follows_a_pane_line_by_line_and_outlives_it() {
    let world = World::new("");
    let screen = world.pane(
        "job",
        20,
        5,
        r"stty -echo; printf '50%%\r\033[1mdone\033[m\n'; read -r go; seq 30; printf '%050d' 0",
    );
    let mut follower =
        world.command(EXE).args(["logs", "job", "--follow"]).stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "done");
    screen.keys("\r");
    let rest: Vec<_> = (1..=30).map(|number| number.to_string()).chain(["0".repeat(50)]).collect();
    assert_eq!(lines.collect::<Vec<_>>(), rest);
    assert!(follower.wait().unwrap().success());
    assert_eq!(world.ok("logs job"), format!("done\n{}\n", rest.join("\n")));
}

#[test]
fn a_log_is_capped_on_disk() {
    let world = World::new("");
    let screen = world.pane("flood", 1000, 5, "yes $(printf '%0999d' 0) | head -n 17500; echo last");
    screen.ended();
    let on_disk: u64 =
        std::fs::read_dir(screen.0.folder()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    let log = world.ok("logs flood");
    assert!(on_disk < 16 << 20 && log.starts_with("[earlier output") && log.ends_with("0\nlast\n"), "{on_disk}");
}

#[test]
fn a_host_answers_a_request_from_a_later_version_and_carries_on() {
    let world = World::new("");
    let screen = world.pane("old", 80, 24, "cat");
    let mut session = screen.0.connect().unwrap();
    std::io::Write::write_all(&mut session.writer().unwrap(), b"{\"from_the_future\":1}\n").unwrap();
    assert_has(&session.receive().unwrap_err().to_string(), "older");
    std::assert_matches!(session.ask(&Request::Describe), Ok(Reply::Description(_)));
}
