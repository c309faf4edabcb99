//! Records real programs, and plays each recording to swarmdeck's screen and to tmux's.

use fastrand::Rng;
use swarmdeck::terminal::{
    Size, Terminal,
    line::{self, Style},
};

use super::{
    agents::{trust_for_claude, world_with},
    isolated,
    model::Cue,
    tmux::AGENT_LINES,
};
use crate::support::*;

const SIZE: Size = Size { cols: 100, rows: 30 };
const POINTS: usize = 40;

const ANSWER: &str = "## Plan\n\nThe **first** step changes `fn main()`, and is long enough to wrap on a screen of a hundred columns, \
    with wide text: 日本語, é, ✅.\n\n```rust\nfn main() {\n    let x = \"text\"; // note\n}\n```\n\n| a | b |\n|---|---|\n| 1 | *2* |\n\n\
    1. one\n2. two\n3. three\n\n> A quotation.\n\n- a\n- b\n- c\n- d\n- e\n- f\n- g\n- h\n\nThat is all.";

/// Each waits for a text and then sends keys.
type Steps<'a> = &'a [(&'a str, &'a str)];

fn record(world: &World, name: &str, command: &str, steps: Steps) -> Vec<u8> {
    let screen = world.pane(
        name,
        SIZE.cols,
        SIZE.rows,
        &format!("script -qf -O $OUT/{name}.rec -c {}", shlex::try_quote(command).unwrap()),
    );
    for (awaited, keys) in steps {
        screen.shows(awaited);
        world.ok(&format!("tmux send-keys -t {name} {keys}"));
    }
    screen.ended();
    let recording = std::fs::read(world.dir.join(format!("{name}.rec"))).unwrap();
    // The benchmarks play it too.
    std::fs::write(format!("{}/{name}.rec", env!("CARGO_TARGET_TMPDIR")), &recording).unwrap();
    recording
}

/// Each cell's text and style. Of a blank cell only what can be seen counts, and a cell stores bold or dim, not both.
fn cells(rows: impl Iterator<Item = String>) -> Vec<Vec<(String, Style)>> {
    let visible = |(style, text, _): (Style, &str, u16)| match text {
        " " if !style.inverse && !style.underline => {
            (text.to_owned(), Style { background: style.background, ..Style::default() })
        }
        _ => (text.to_owned(), Style { bold: style.bold || style.dim, dim: false, ..style }),
    };
    let row = |text: String| {
        let mut cells: Vec<_> = line::cells(&text).map(visible).collect();
        // tmux does not report the colour of erased cells at the end of a row.
        while cells.pop_if(|(text, _)| text == " ").is_some() {}
        cells
    };
    rows.map(row).collect()
}

fn compare(world: &World, name: &str, recording: &[u8]) {
    let mut rng = Rng::with_seed(1);
    let tmux = |line: &str| world.sh(&format!("tmux -u -S $OUT/tmux.sock {line}"));
    // The player copies each piece to the screen, and says so once tmux has answered a query that follows it.
    let player = r#"stty raw -echo; while read -r _ < $OUT/next; do cat $OUT/piece; printf '\033[5n'; seen=
        until [ "${seen%\[0n}" != "$seen" ]; do seen=$seen$(dd bs=4096 count=1 2>/dev/null); done; echo > $OUT/played; done"#;
    world.sh("rm -f $OUT/next $OUT/played; mkfifo $OUT/next $OUT/played");
    tmux(&format!(
        "-f /dev/null new -d -s {name} -x {} -y {} {}",
        SIZE.cols,
        SIZE.rows,
        shlex::try_quote(player).unwrap()
    ));
    // The query must not cut a sequence in two, so every point lies just before an escape that starts one.
    let starts: Vec<_> = (1..recording.len() - 1).filter(|at| recording[*at..].starts_with(b"\x1b[")).collect();
    let points: std::collections::BTreeSet<_> =
        (1..=POINTS).map(|point| starts[point * (starts.len() - 1) / POINTS]).collect();
    let (mut terminals, mut from, mut screens) =
        ([(); 3].map(|()| Terminal::new(SIZE, 100)), 0, std::collections::BTreeSet::new());
    for point in points {
        let piece = &recording[std::mem::replace(&mut from, point)..point];
        world.write("../piece", piece);
        world.sh("echo > $OUT/next; cat $OUT/played");
        let rows = (0..SIZE.rows)
            .map(|row| format!("capture-pane -peN -t {name} -S {row} -E {row} \\;"))
            .collect::<Vec<_>>()
            .join(" ");
        let captured = tmux(&format!("{rows} display -p -t {name} '#{{cursor_x}} #{{cursor_y}}'"));
        let (rows, cursor) = captured.rsplit_once('\n').unwrap();
        let expected = cells(rows.split('\n').map(from_tmux));
        for (terminal, size) in terminals.iter_mut().zip([piece.len(), 1, rng.usize(2..200)]) {
            piece.chunks(size).for_each(|chunk| terminal.feed(chunk));
            let actual = cells(terminal.screen().into_iter().map(|row| row.text));
            for (row, (actual, expected)) in actual.iter().zip(&expected).enumerate() {
                let first = (0..actual.len().max(expected.len())).find(|cell| actual.get(*cell) != expected.get(*cell));
                let text = |cells: &[(String, Style)]| cells.iter().map(|(text, _)| text.as_str()).collect::<String>();
                let difference =
                    first.map(|cell| (cell, actual.get(cell), expected.get(cell), text(actual), text(expected)));
                assert_eq!(difference, None, "{name}, byte {point}, row {row}, in reads of {size}");
            }
            assert_eq!(
                format!("{} {}", terminal.look().cursor_col, terminal.look().cursor_row),
                cursor,
                "{name}, byte {point}"
            );
        }
        screens.insert(captured);
    }
    assert!(screens.len() >= 10, "{name} showed only {} different screens", screens.len());
    tmux(&format!("kill-session -t {name}"));
}

/// tmux marks line drawing with shift-out and shift-in, and writes links, which a cell here does not store.
fn from_tmux(row: &str) -> String {
    let mut drawing = false;
    let unlinked: String = row
        .split("\x1b]8;")
        .enumerate()
        .map(|(index, part)| if index == 0 { part } else { part.split_once("\x1b\\").unwrap().1 })
        .collect();
    let mut in_sequence = false;
    let translate = |c: char| {
        let was_in_sequence = in_sequence;
        in_sequence = c == '\x1b' || (was_in_sequence && c != 'm');
        drawing = c == '\x0e' || (drawing && c != '\x0f');
        let drawn = "jklmnqtuvwxa"
            .chars()
            .zip("┘┐┌└┼─├┤┴┬│▒".chars())
            .find(|(letter, _)| drawing && !was_in_sequence && *letter == c);
        (c != '\x0e' && c != '\x0f').then_some(drawn.map_or(c, |(_, line)| line))
    };
    unlinked.chars().filter_map(translate).collect()
}

#[test]
#[ignore = "needs tmux, vim, less, top and dialog"]
fn full_screen_programs_look_as_they_do_in_tmux() {
    isolated(|| {
        let world = World::new("");
        world.write("code.rs", format!("// 日本語\twide and tabbed\n{}", include_str!("screens.rs")));
        let programs: [(&str, &str, Steps); 4] = [
            (
                "vim",
                "vim -u DEFAULTS -c 'set nu | colo desert' code.rs",
                &[
                    ("Records", "C-f C-e C-e C-y :vsp Enter dd p o 'added é' Escape"),
                    ("added", ":sp Enter G"),
                    ("Bot", ":qa! Enter"),
                ],
            ),
            ("less", "less -N code.rs", &[("Records", "Space k k k j j /let Enter n n b G"), ("(END)", "u y y g q")]),
            ("top", "top -d 0.1 -n 12", &[("PID", "z x 1")]),
            (
                "dialog",
                "NCURSES_NO_UTF8_ACS=1 dialog --checklist Pick 12 50 4 $(for n in $(seq 9); do echo tag$n item$n off; done)",
                &[("item4", "Down Space Down Down Down Down Space Down Down Down"), ("item9", "Up Up Enter")],
            ),
        ];
        for (name, command, steps) in programs {
            compare(&world, name, &record(&world, name, command, steps));
        }
    });
}

#[test]
#[ignore = "needs tmux, codex, claude and gemini"]
fn the_agents_look_as_they_do_in_tmux() {
    isolated(|| {
        let (world, _model) = world_with(&[
            Cue { when: "again", command: None, answer: "Second answer." },
            Cue { when: "first", command: Some("ls"), answer: ANSWER },
        ]);
        trust_for_claude(&world);
        for (name, command) in AGENT_LINES {
            let steps = [("That is all.", "'Once again, 日本語' Enter"), ("Second answer.", "/quit Enter")];
            compare(&world, name, &record(&world, name, command, &steps));
        }
    });
}
