//! The control room in a real terminal: keys in, the screen out.

use swarmdeck::{
    model::*,
    pane::{Reply, Request, live_panes},
    system::process,
    terminal::{Notice, Size},
};

use crate::support::*;

#[test]
fn a_swarm_is_started_typed_into_redirected_left_and_approved() {
    let world = World::new("agent = 'talker'\nverify = 'true'");
    world.ticket(
        "ask",
        "title: Ask the user",
        "echo first?; read -r typed; echo \"got $typed\"; hear; echo \"$typed/$heard\" > a; say 'SWARM: DONE'",
    );
    world.ticket("then", "depends: [ask]", "touch b; say 'SWARM: DONE'");
    // A daemon that started inside the terminal would end with it, since that terminal is a pane of another home.
    world.ok("status");
    let (_first, room) = world.terminal(120, 30, "$DECK");
    assert_has(&room.shows("Press s to start"), "○ ask ─→ ○ then");
    assert_has(&room.keys("s").shows("first?"), "Memory");
    room.keys("\r").shows("Ctrl+Q stops typing");
    room.keys("qx héllo\r").shows("got qx héllo");
    room.keys("\x11").shows("m redirect");
    assert_eq!(room.keys("q").ended(), Exit::Code(0));

    let (_second, room) = world.terminal(120, 30, "$DECK");
    room.shows("got qx héllo");
    room.keys("\x1b[200~xyq\x1b[201~").shows("a paste does nothing here");
    assert_has(&room.keys("mgo on\r").shows("phase 1 is ready to go into main"), "✓ passed  then");
    room.keys("d").shows("+qx héllo/Supervisor: go on");
    room.keys("qa").shows("Approve phase 1 at");
    room.keys("y").shows("All done");
    assert_eq!(world.sh("ls"), "README\na\nb");
}

#[test]
fn a_narrow_terminal_lists_tickets_and_takes_decisions() {
    let world = World::new("max_attempts = 1");
    world.ticket("日本語", "", "echo ready; cat");
    world.ticket("broken", "", "exit 1");
    world.ticket("later", "depends: [日本語, broken]", "touch b");
    world.ok("start");
    world.until_stage("broken", StageName::Halted);
    let (_outer, room) = world.terminal(64, 30, "$DECK");
    room.shows("ready");
    room.keys(":tick\r").shows("waits for");
    room.keys(" ").shows("broken has halted");
    room.keys("Sy").shows("skipped");
    room.keys("nA new one\r").shows("A new one");
}

#[test]
fn keys_reach_the_program_as_in_a_bare_terminal() {
    let world = World::new("");
    let sent = "\x1b[13;2u\n?Ж\x1b[97;3u\x1b[27u\x1b[200~a\rb\x1b[201~\x1b[<64;5;3M";
    let pane = world.pane(
        "keys",
        80,
        24,
        &format!(r"stty raw -echo; printf '\033[>1u\033[?2004;1000;1006hready'; head -c {} > $OUT/got", sent.len()),
    );
    let (_outer, room) = world.terminal(80, 25, "$DECK attach keys");
    room.shows("ready");
    room.keys(&sent.replace('?', "\x1b[47:63;2u").replace("\x1b[97;3u", "\x1ba"));
    pane.ended();
    assert_eq!(world.sh("cat $OUT/got"), sent);
    assert_eq!(room.ended(), Exit::Code(0));
}

#[test]
fn a_megabyte_paste_arrives_whole() {
    let world = World::new("");
    let pane = world.pane("paste", 80, 24, r"stty raw -echo; printf '\033[?2004hready'; head -c 1000012 > $OUT/got");
    let (_outer, room) = world.terminal(80, 25, "$DECK attach paste");
    room.shows("ready");
    let paste = format!("\x1b[200~{}\x1b[201~", "012345é7\r".repeat(100_000));
    room.keys(&paste);
    pane.ended();
    assert!(world.sh("cat $OUT/got") == paste);
}

#[test]
fn the_wheel_scrolls_history_and_copies_go_to_the_viewers_terminal() {
    let world = World::new("");
    world.pane("log", 80, 24, r"seq -f 'row %g' 100; read -r go; printf '\033]52;c;\007\033]52;c;b3du\007'; cat");
    let (_outer, room) = world.terminal(80, 25, "$DECK attach log");
    let mut window = room.0.connect().unwrap();
    window.send(&Request::Fit { size: Size { cols: 80, rows: 25 }, palette: None }).unwrap();
    // Only a viewer gets a copy, and asking for a frame makes it one.
    window.ask(&Request::NextFrame).unwrap();
    let mut copied = || loop {
        let Reply::Frame(frame) = window.ask(&Request::NextFrame).unwrap() else { panic!("no frame") };
        if let [Notice::Copy(text)] = &frame.notices[..] {
            break text.clone();
        }
    };
    assert!(room.shows("row 100").starts_with("row 78\n"));
    room.keys("\x1b[<64;5;5M").until("older rows", |text| text.starts_with("row 75\n"));
    room.keys("\x1b[<65;5;5M").shows("Ctrl+Q stops typing");
    room.keys("\x1b[<0;5;1M\x1b[<32;3;2M\x1b[<0;3;2m");
    assert_eq!(copied(), "78\nrow");
    room.keys("\r");
    assert_eq!(copied(), "own");
    room.keys("\x11[?ROW\r").shows("no match for ROW");
    room.keys("?row 12\rwvj$y");
    assert_eq!(copied(), "12\nrow 13");
}

#[test]
fn the_terminal_is_restored_on_suspend_and_on_sigterm() {
    let world = World::new("");
    let check = r#"test "$(stty -g)" = "$before" && echo restored"#;
    let script = format!(
        "set -m; before=$(stty -g); sh -c 'echo $$ > $OUT/pid; exec $DECK'; {check} once; read -r go; fg; {check} twice; cat"
    );
    let (outer, room) = world.terminal(100, 25, &script);
    room.shows("no tickets yet");
    room.keys("\x1a").shows("restored once");
    assert!(!room.0.describe().unwrap().look.wants_mouse);
    room.keys("\r").shows("no tickets yet");
    process::signal(world.sh("cat $OUT/pid").parse().unwrap(), process::Signal::TERM);
    room.shows("restored twice");
    let look = room.0.describe().unwrap().look;
    assert!(!look.alternate && !look.wants_mouse && !look.cursor_hidden && live_panes(&outer.home).len() == 1);
}

#[test]
fn a_shell_opens_with_no_project_and_closes_with_its_program() {
    let world = World::new("");
    let (_outer, room) = world.terminal(100, 25, "cd ..; $DECK");
    room.shows("This folder is no project");
    room.keys("t").shows("typing");
    room.keys("echo $((6 * 7))\r").shows("42");
    room.keys("exit\r").shows("t opens a shell");
}

#[test]
fn rows_that_were_painted_alone_leave_nothing_behind() {
    let world = World::new("");
    world.ticket(
        "A",
        "",
        r"echo ready; read -r _; echo '  日本語 wide and long'; read -r _; printf '\033[2A\033[Ja語\n'; cat",
    );
    world.ok("start");
    let (_outer, room) = world.terminal(120, 30, "$DECK");
    room.shows("ready");
    world.ok("tmux send-keys -t A Enter");
    room.shows("  日本語 wide and long");
    world.ok("tmux send-keys -t A Enter");
    room.until("the row drawn over", |text| text.contains("a語") && !text.contains("long"));
    room.keys("5").until("no trace of the pane", |text| text.contains("attempt 1") && !text.contains('語'));
}
