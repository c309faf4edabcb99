//! The screen model and the input encoder, as plain data.

use fastrand::Rng;
use swarmdeck::terminal::{Input, Notice, Palette, Size, Terminal, line};
use terminput::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind, ScrollDirection};

fn fed(cols: u16, rows: u16, bytes: &str) -> Terminal {
    let mut terminal = Terminal::new(Size { cols, rows }, 10_000);
    terminal.feed(bytes.as_bytes());
    terminal
}

/// The rows, with `|` between them.
fn shown(terminal: &Terminal) -> String {
    terminal.screen().iter().map(|row| line::plain(&row.text).into_owned()).collect::<Vec<_>>().join("|")
}

fn lines(terminal: &Terminal) -> Vec<String> {
    let lines = line::join([terminal.history(usize::MAX), terminal.screen()].concat());
    let mut lines: Vec<_> = lines.iter().map(|text| line::plain(text).into_owned()).collect();
    while lines.pop_if(|last| last.is_empty()).is_some() {}
    lines
}

#[test]
fn what_vt100_ignores_or_misreads_is_shown_right() {
    let cases = [
        ("line drawing", "\x1b(0lqk\x1b(Bq\x1b)0\x0ex\x0fx", "┌─┐q│x||"),
        ("autowrap off", "\x1b[?7l0123456789abc", "012345678c||"),
        ("insert mode", "abc\r\x1b[4hX\x1b[4lY", "XYbc||"),
        ("save and restore", "a\x1b[s\r\nb\x1b[uc", "ac|b|"),
        ("index and next line", "a\x1bDb\x1bEc", "a| b|c"),
        ("tab stops", "\x1b[3g\x1b[4G\x1bH\ra\tb\tc\x1b[Z\x1b[Cd", "a  bd    c||"),
        ("mode 1047", "a\x1b[?1047hb\x1b[?1047lc", "a c||"),
        ("the cursor on the alternate screen", "a\r\n\x1b[?1049hb", "|b|"),
        ("soft reset", "\x1b[4h\x1b(0\x1b[2;3r\x1b[!pab\rq", "qb||"),
        ("a region homes the cursor", "\x1b[2;3ra", "a||"),
        ("reverse index above a region", "\x1b[2;1Hb\x1b[2;3r\x1bMa", "a|b|"),
        ("the replacement character", "a\u{fffd}b", "a\u{fffd}b||"),
        ("a bounded repeat", "a\x1b[65535b", "aaaaaaaaaa||"),
        ("a selector in the last column", "012345678❤\u{fe0f}x", "012345678❤|x|"),
    ];
    for (what, bytes, expected) in cases {
        assert_eq!(shown(&fed(10, 3, bytes)), expected, "{what}");
    }
    assert_eq!(fed(10, 3, "\x1b]2;a;b\x07").title(), "a;b");
}

#[test]
fn a_character_split_between_reads_costs_nothing_after_it() {
    let (bytes, mut terminal) = ("· ←".as_bytes(), fed(10, 2, ""));
    terminal.feed(&bytes[..1]);
    terminal.feed(&bytes[1..]);
    assert_eq!(shown(&terminal), "· ←|");
}

#[test]
fn styles_are_read_in_every_form() {
    let cases = [
        ("\x1b[38:2::1:2:3mx", "\x1b[0;38;2;1;2;3mx"),
        ("\x1b[58;2;1;4;7mx", "x"),
        ("\x1b[31m\x1b[58:5:1mx", "\x1b[0;31mx"),
        ("\x1b[4:3mx\x1b[4:0my", "\x1b[0;4mx\x1b[0my"),
        ("\x1b[1;48;5;200;7mx", "\x1b[0;1;7;48;5;200mx"),
        ("\x1b[44m\x1b[L", "\x1b[0;44m    "),
    ];
    for (bytes, expected) in cases {
        assert_eq!(fed(4, 2, bytes).screen()[0].text, expected, "{bytes:?}");
    }
}

#[test]
fn queries_are_answered_with_no_false_claim() {
    let cases = [
        ("\r\nab\x1b[6n", "\x1b[2;3R"),
        ("\x1b[c", "\x1b[?62;22c"),
        ("\x1b[?2026$p\x1b[?2004h\x1b[?2004$p", "\x1b[?2026;2$y\x1b[?2004;1$y"),
        ("\x1b[?1016$p\x1b[8$p", "\x1b[?1016;0$y\x1b[8;0$y"),
        ("\x1b[>7u\x1b[?u\x1b[<u\x1b[?u", "\x1b[?1u\x1b[?0u"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:ffff/eeee/0001\x07"),
        ("\x1b]7501;?\x07", "\x1b]7501;?\x1b\\"),
        ("\x1b[18t", "\x1b[8;3;10t"),
        ("\x1b_Gi=1,a=q;\x1b\\\x1b[16t\x1b]52;c;?\x07\x1b[21t", ""),
    ];
    for (query, expected) in cases {
        let mut terminal = fed(10, 3, "");
        terminal.set_palette(Palette { foreground: [0; 3], background: [0xffff, 0xeeee, 1] });
        terminal.feed(query.as_bytes());
        assert_eq!(String::from_utf8(terminal.take_replies()).unwrap(), expected, "{query:?}");
    }
}

#[test]
fn keys_are_encoded_for_the_modes_that_were_asked_for() {
    use {KeyCode::*, KeyModifiers as With};
    let (kitty, other_keys, application) = ("\x1b[>7u", "\x1b[>4;2m", "\x1b[?1h");
    let cases = [
        ("", Enter, With::SHIFT, "\r"),
        (kitty, Enter, With::SHIFT, "\x1b[13;2u"),
        (other_keys, Enter, With::SHIFT, "\x1b[27;2;13~"),
        (kitty, Enter, With::NONE, "\r"),
        ("", Char('j'), With::CTRL, "\n"),
        (kitty, Char('j'), With::CTRL, "\n"),
        (kitty, Char('?'), With::SHIFT, "?"),
        (kitty, Char('Ж'), With::SHIFT, "Ж"),
        (kitty, Char('c'), With::CTRL, "\x1b[99;5u"),
        (kitty, Esc, With::NONE, "\x1b[27u"),
        (kitty, Tab, With::SHIFT, "\x1b[9;2u"),
        ("", Esc, With::NONE, "\x1b"),
        ("", Tab, With::SHIFT, "\x1b[Z"),
        ("", Char('é'), With::ALT, "\x1bé"),
        ("", Backspace, With::ALT, "\x1b\x7f"),
        ("", Char('5'), With::CTRL, "\x1d"),
        ("", Char(' '), With::CTRL, "\0"),
        ("", Up, With::NONE, "\x1b[A"),
        (application, Up, With::NONE, "\x1bOA"),
        (application, Up, With::CTRL, "\x1b[1;5A"),
        ("", F(1), With::NONE, "\x1bOP"),
        ("", F(5), With::SHIFT, "\x1b[15;2~"),
    ];
    for (modes, code, modifiers, expected) in cases {
        let bytes = fed(10, 3, modes).encode(&Input::Key(KeyEvent::new(code).modifiers(modifiers)));
        assert_eq!(String::from_utf8(bytes).unwrap(), expected, "{modifiers:?} {code:?} under {modes:?}");
    }
}

#[test]
fn pastes_focus_and_the_mouse_go_only_where_they_are_wanted() {
    let mouse = |kind| Input::Mouse(MouseEvent { kind, column: 1, row: 2, modifiers: KeyModifiers::NONE });
    let (wheel, release) =
        (mouse(MouseEventKind::Scroll(ScrollDirection::Up)), mouse(MouseEventKind::Up(MouseButton::Left)));
    let cases = [
        ("", Input::Paste("a\r\nb\n".into()), "a\rb\r"),
        ("\x1b[?2004h", Input::Paste("a\x1b[201~b".into()), "\x1b[200~a[201~b\x1b[201~"),
        ("", Input::Focus(true), ""),
        ("\x1b[?1004;2004h", Input::Focus(false), "\x1b[O"),
        ("", wheel.clone(), ""),
        ("\x1b[?1049h", wheel.clone(), "\x1b[A\x1b[A\x1b[A"),
        ("\x1b[?1000;1006h", wheel, "\x1b[<64;2;3M"),
        ("\x1b[?1000h", release, "\x1b[M#\"#"),
        ("\x1b[?1002;1006h", mouse(MouseEventKind::Moved), ""),
    ];
    for (modes, input, expected) in cases {
        assert_eq!(String::from_utf8(fed(10, 3, modes).encode(&input)).unwrap(), expected, "{input:?} under {modes:?}");
    }
}

#[test]
fn an_empty_clipboard_write_is_ignored() {
    assert_eq!(fed(10, 3, "\x1b]52;c;aGk=\x07\x1b]52;c;\x07").take_notices(), [Notice::Copy("hi".into())]);
}

#[test]
fn an_endless_osc_is_dropped_and_the_text_after_it_is_not() {
    let mut terminal = fed(10, 3, &format!("\x1b]2;{}\x07after", "x".repeat(5 << 20)));
    assert_eq!((terminal.take_log(), shown(&terminal), terminal.title()), (String::new(), "after||".into(), ""));
}

#[test]
fn one_call_does_a_bounded_amount_of_costly_work() {
    for costly in ["a\x1b[2J", "a\x1bc", "\x1b[44m\x1b[99L"] {
        let bytes = costly.repeat(1000);
        assert!(fed(10, 3, "").feed_frame(bytes.as_bytes()).len() > bytes.len() * 9 / 10, "{costly:?}");
    }
}

#[test]
fn history_keeps_ten_thousand_lines_and_the_log_gets_them_all() {
    let mut terminal =
        fed(20, 5, &(0..15_000).map(|number| format!("\x1b[32mline\x1b[m {number}\r\n")).collect::<String>());
    let history = terminal.history(usize::MAX);
    assert_eq!((history.len(), line::plain(&history[0].text)), (10_000, "line 4996".into()));
    terminal.feed(b"\x1b[H\x1b[2J\x1b[3J");
    assert!(terminal.history(usize::MAX).is_empty());
    assert!(terminal.take_log().lines().eq((0..15_000).map(|number| format!("line {number}"))));
}

#[test]
fn no_resize_loses_or_repeats_text_or_the_cursors_place() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut terminal, mut expected, mut log) = (fed(30, 8, ""), vec!["$".to_owned()], String::new());
        terminal.feed(b"$");
        for step in 0..20 {
            let text: String =
                (0..rng.usize(1..20)).map(|_| ["a", "b c", "日本", "é", "e\u{301}"][rng.usize(..5)]).collect();
            let new_line = rng.bool();
            terminal
                .feed(format!("{}\x1b[3{}m{step}{text}", if new_line { "\r\n" } else { "" }, rng.u8(..8)).as_bytes());
            expected.extend(new_line.then(String::new));
            expected.last_mut().unwrap().push_str(&format!("{step}{text}"));
            terminal.resize(Size { cols: rng.u16(1..40), rows: rng.u16(1..12) });
            log += &terminal.take_log();
            assert_eq!(lines(&terminal), expected, "seed {seed}");
        }
        assert_eq!((log + &terminal.unlogged(false)).lines().collect::<Vec<_>>(), expected, "seed {seed}");
    }
}

#[test]
fn lines_that_bypass_the_grid_end_up_as_if_they_had_not() {
    const PIECES: [&str; 9] =
        ["text ", "", "0123456789abcdef", "é", "\x1b[1;31m", "\x1b[m", "\x1b[38;5;99m", "\x1b[22;4m", "\x1b[39;7m"];
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut bytes, kinds) = (Vec::new(), if rng.bool() { 3 } else { PIECES.len() });
        for _ in 0..rng.usize(20..200) {
            (0..rng.usize(..5)).for_each(|_| bytes.extend(PIECES[rng.usize(..kinds)].bytes()));
            bytes.extend(if rng.u8(..40) == 0 {
                [random_stream(&mut rng), b"\x18".into()].concat()
            } else {
                b"\r\n".into()
            });
        }
        let after_reads_of = |size| {
            let mut terminal = fed(12, 4, "");
            bytes.chunks(size).for_each(|chunk| terminal.feed(chunk));
            let lines = line::join([terminal.history(usize::MAX), terminal.screen()].concat());
            let cells: Vec<Vec<_>> = lines
                .iter()
                .map(|text| line::cells(text).map(|(style, cell, _)| (style, cell.to_owned())).collect())
                .collect();
            (cells, terminal.look(), terminal.take_log())
        };
        let whole = after_reads_of(bytes.len());
        [1, rng.usize(2..300)]
            .into_iter()
            .for_each(|size| assert_eq!(after_reads_of(size), whole, "seed {seed}, {size}"));
    }
}

fn random_stream(rng: &mut Rng) -> Vec<u8> {
    const PIECES: [&str; 34] = [
        "a",
        "xyz",
        " ",
        "日",
        "❤",
        "\u{fe0f}",
        "\u{fe0e}",
        "\u{200d}",
        "\u{301}",
        "👩",
        "🏽",
        "1\u{fe0f}\u{20e3}",
        "\u{fffd}",
        "\u{17d8}",
        "\r",
        "\n",
        "\t",
        "\x08",
        "\x0e",
        "\x1b7",
        "\x1b8",
        "\x1bM",
        "\x1bD",
        "\x1bH",
        "\x1bc",
        "\x1b(0",
        "\x1b[!p",
        "\x1b]2;",
        "\x1bP",
        "\x07",
        "\x1b[4h",
        "\x1b[44m",
        "\x1b",
        "\x1b[>1u",
    ];
    let mut bytes = Vec::new();
    for _ in 0..rng.usize(1..16) {
        let mut number = || [0, 1, 2, 3, 5, 9, 40, 65_535][rng.usize(..8)];
        let (first, second) = (number(), number());
        match rng.u8(..10) {
            0 => bytes.push(rng.u8(..)),
            1 => bytes.extend(
                format!("\x1b[?{}{}", [6, 7, 47, 1047, 1048, 1049, 2026][rng.usize(..7)], ["h", "l"][rng.usize(..2)])
                    .bytes(),
            ),
            2..=4 => bytes.extend(format!("\x1b[{first};{second}{}", char::from(rng.u8(b'@'..=b'u'))).bytes()),
            _ => bytes.extend(PIECES[rng.usize(..PIECES.len())].bytes()),
        }
    }
    bytes
}

fn survives(seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let mut rng = Rng::with_seed(seed);
        let size = |rng: &mut Rng| {
            if rng.bool() {
                Size { cols: rng.u16(1..5), rows: rng.u16(1..4) }
            } else {
                Size { cols: rng.u16(1..26), rows: rng.u16(1..9) }
            }
        };
        let (mut terminal, mut seen, mut viewed) = (Terminal::new(size(&mut rng), 20), Default::default(), Vec::new());
        for _ in 0..4 {
            for _ in 0..2 {
                terminal.feed(&random_stream(&mut rng));
                viewed.resize(terminal.size().rows.into(), String::new());
                terminal.changed_rows(&mut seen).into_iter().for_each(|(index, row)| viewed[usize::from(index)] = row);
                assert!(
                    terminal.screen().iter().map(|row| &row.text).eq(&viewed),
                    "seed {seed}: {viewed:?} {:?}",
                    terminal.screen()
                );
            }
            let Size { cols, rows } = terminal.size();
            assert!(terminal.look().cursor_row < rows && terminal.look().cursor_col <= cols, "seed {seed}");
            assert_eq!(terminal.screen().len(), usize::from(rows));
            drop((terminal.history(50), terminal.unlogged(rng.bool())));
            terminal.resize(size(&mut rng));
        }
        assert_eq!(terminal.recoveries(), 0, "seed {seed}");
    }
}

#[test]
fn random_streams_and_resizes_cause_no_panic() {
    survives(0..5_000);
}

#[test]
#[ignore = "takes minutes"]
fn a_million_random_streams_cause_no_panic() {
    survives(0..1_000_000);
}
