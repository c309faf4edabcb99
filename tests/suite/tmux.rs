//! The tmux commands, through a link named `tmux`.

use crate::support::*;

pub fn with_link(config: &str) -> World {
    let mut world = World::new(config);
    world.sh("mkdir ../bin; ln -s $DECK ../bin/tmux");
    world.environment.insert("PATH".into(), format!("{}/bin:{}", world.dir.display(), world.environment["PATH"]));
    world
}

fn screen(world: &World, name: &str) -> Screen {
    Screen::of(swarmdeck::pane::Pane::new(&world.home, &swarmdeck::pane::find_pane(&world.home, name).unwrap()))
}

#[test]
fn a_swarm_script_runs_unchanged_and_needs_no_daemon() {
    let world = with_link("");
    world.sh(r#"tmux -V; mkdir work; export KEY=secret; tmux new-session -d -s "codex-a.1" -c "$PWD/work" -e MORE=yes "echo \$KEY \$MORE \${PWD##*/}; cat""#);
    screen(&world, "codex-a_1").shows("secret yes work");
    world.sh(r#"tmux send-keys -t codex-a "Stop. Focus on the API; thanks" Enter"#);
    screen(&world, "codex-a_1").until("the echo and cat's copy", |text| text.matches("API; thanks").count() == 2);
    assert_has(&world.sh("tmux ls | grep codex-"), "codex-a_1: 1 windows (created ");
    assert_eq!(world.sh("tmux capture-pane -t codex-a_1 -p | grep -c ''"), "24");
    assert_eq!(world.sh("if ! tmux has-session -t other 2>/dev/null; then echo gone; fi"), "gone");
    world.exits(1, "daemon status");
}

#[test]
fn ticket_panes_are_listed_and_can_be_targeted() {
    let world = with_link("");
    world.ticket("P3-02", "", "echo ready; head -1 > typed");
    world.ok("start");
    world.agent("P3-02", "ready");
    assert_eq!(world.sh("tmux ls -F '#S #{pane_width}'"), "P3-02 120");
    world.sh("tmux set-buffer hello \\; paste-buffer -t P3-02 \\; send -t P3-02 C-m");
    world.exits(10, "run");
    assert_eq!(world.sh("git show swarm/integration:typed"), "hello");
}

#[test]
fn an_agent_gets_its_enter_apart_from_the_text() {
    let world = with_link("");
    let agent = world.pane("agent", 80, 24, r"stty raw -echo; printf '\033[?2004h\033[?2026hready\033[?2026l'; dd bs=100 count=1 of=$OUT/first; dd bs=100 count=1 of=$OUT/second");
    agent.shows("ready");
    world.sh("tmux send-keys -t agent 'do it' Enter");
    agent.ended();
    assert_eq!(world.sh("cat $OUT/first; echo '|'; cat $OUT/second; echo '|'"), "do it|\n\r|");
}

#[test]
fn anything_else_is_refused_by_name_before_anything_runs() {
    let world = with_link("");
    for (line, name) in [
        ("new -d \\; split-window", "split-window"),
        ("-L other ls", "-L"),
        ("new -d -n name", "-n"),
        ("kill-server", "kill-server"),
    ] {
        assert_has(&world.exits(1, &format!("tmux {line}")), name);
    }
    assert_has(&world.exits(1, "tmux ls"), "no server running");
}

#[test]
fn an_enter_waits_for_an_agent_that_is_slow_to_draw_the_text() {
    let world = with_link("");
    let slow = r#"stty raw -echo; printf '\033[?2004h\033[?2026hready\033[?2026l'; dd bs=1 count=2 > $OUT/text 2>&1; sleep 0.6
        printf drawn; stty min 0 time 0; dd bs=1 count=1 2>/dev/null > $OUT/early; stty min 1; dd bs=1 count=1 2>&1; cat"#;
    world.write("../slow", slow);
    world.sh("tmux new -d -s slow sh $OUT/slow");
    screen(&world, "slow").shows("ready");
    world.sh("tmux send-keys -t slow hi Enter x");
    screen(&world, "slow").shows("records out");
    assert_eq!(world.sh("wc -c < $OUT/early").trim(), "0");
}
