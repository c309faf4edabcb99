//! swarmdeck's tmux commands beside the real tmux's, and aimed at the real agents.

use super::{
    agents::{trust_for_claude, world_with},
    isolated,
    model::Cue,
};
use crate::support::*;

/// Pane `a` prints this, and then copies its input.
const PRINT: &str = r#"seq 30; printf 'trailing   \n\033[1;31mred\033[0m plain \033[4;48;5;200mon\033[24m \033[38;2;1;2;3m日本\033[m.\n%050d\nready\n' 7; exec cat"#;

/// Each line is run by `sh` with both, and must print and exit alike. `shows NAME TEXT` waits for a pane to show it.
const LINES: &str = r#"
tmux -V
tmux has-session -t a 2>/dev/null
tmux ls 2>/dev/null
tmux new-session -d -s a -x 40 -y 10 -c /usr -e ONE=1 "$PRINT"; shows a ready
tmux new -ds a cat
tmux new -d -s 'ab.c:d' -x40 -y10 sh -c 'echo "$ONE|$0"; exec cat' 'two words'; shows ab_ words
tmux new -d -P cat; tmux new -dP -F '#S #{pane_width}x#{pane_height}' cat
tmux new -d -x nine cat
tmux new -d -s '' cat
tmux new -s attached cat
tmux new -A -d -s a cat
tmux attach -t a
tmux attach-session -t nothing
tmux has -t a; tmux has -t ab; tmux has -t =a; tmux has -t a:0; tmux has -t a:0.0; tmux has -t a:
tmux has -t =ab
tmux has -t nothing
tmux has -t a:3
tmux has -t a:0.2
tmux has -t nothing:0
tmux has -t
tmux has -z
tmux ls extra
tmux ls | sed 's/created [A-Z][a-z][a-z] [A-Z][a-z][a-z] [ 0-9][0-9] ..:..:.. ....)/created)/'
tmux list-sessions -F '#{session_name} #{session_windows} #{session_attached} #{?session_attached,yes,no} ## #{nothing}.'
tmux list-panes -t a | sed 's/\/[0-9]*, [0-9]* bytes] %[0-9]*/]/'
tmux lsp -a -F '#S:#I.#P #{pane_width} #{pane_height} #{pane_dead} #{pane_active}'
tmux list-panes -t nothing
tmux display-message -p -t a '#{pane_current_path} #{pane_current_command} #{cursor_x},#{cursor_y} #{history_size} #{alternate_on}'
tmux display -p -t a -F '#{session_name}'
tmux display -p -t nothing 'x#{session_name}'
tmux display -pt "$(tmux display -pt ab '#{pane_id}')" '#S'
tmux capture-pane -p -t a
tmux capture-pane -p -t ab | tail -20
tmux capturep -pJ -t a
tmux capture-pane -pe -t a
tmux capture-pane -p -t a -S -3 -E 1
tmux capture-pane -p -t a -S - -E -
tmux capture-pane -p -t a -S -999 -E -20
tmux capture-pane -p -t a -S 5 -E 2
tmux capture-pane -p -t nothing
tmux send-keys -t ab one Space 'two;' send -t ab 'three\;' Enter; shows ab_ 'three;.one'; tmux capture-pane -p -t ab
tmux send-keys -t nothing x
tmux new -d -s keys -x 200 'stty raw -echo; echo ready; exec cat -t'; shows keys ready
tmux send -t keys Enter Escape Tab BTab BSpace Up PPage NPage DC IC F1 F5 C-a C-C ^b M-x C-Up S-Left C-m 'C-[' enter Entre é; shows keys 'M-)'
tmux send -t keys -l Enter -x; tmux send -t keys -- -x OVER; shows keys OVER; tmux capture-pane -p -t keys
printf 'a\nb' | tmux load-buffer -; tmux set-buffer -b n 'c'; tmux setb -ab n d; tmux paste-buffer -t keys; tmux pasteb -rd -b n -t keys; tmux pasteb -p -t keys \; send -t keys FIN; shows keys FIN; tmux capturep -pt keys
tmux paste-buffer -b n -t keys
tmux load-buffer /no/such/file
tmux set-buffer
tmux kill-session -t a; tmux has -t =a
tmux kill-session -t nothing
tmux has -t nothing \; kill-session -t keys; tmux ls -F '#S'
"#;

const SHOWS: &str = r#"shows() { for _ in $(seq 500); do tmux capture-pane -p -t "$1" | tr '\n' . | grep -q "$2" && return; sleep 0.02; done; echo "never $2"; }"#;

#[test]
#[ignore = "needs tmux"]
fn output_and_exit_codes_match_tmuxs() {
    isolated(|| {
        let (ours, theirs) = (crate::tmux::with_link(""), World::new(""));
        let run = |world: &World, line: &str| {
            ran(world
                .command("sh")
                .args(["-c", &format!("{SHOWS}; {line}")])
                .env("PRINT", PRINT)
                .env("TMUX_TMPDIR", &world.dir))
        };
        let results = LINES.lines().skip(1).map(|line| (line, run(&ours, line), run(&theirs, line)));
        let differing: Vec<_> =
            results.filter(|(_, ours, theirs)| ours != theirs || ours.out.contains("never")).collect();
        let report =
            differing.iter().map(|(line, ours, theirs)| format!("{line}\n  ours: {ours:?}\n  tmux: {theirs:?}\n"));
        assert!(differing.is_empty(), "{}", report.collect::<String>());
    });
}

pub const AGENT_LINES: [(&str, &str); 4] = [
    ("codex", r#"codex --no-daemon -c "projects={\"$PWD\"={trust_level=\"trusted\"}}" first"#),
    ("inline", r#"codex --no-daemon --no-alt-screen -c "projects={\"$PWD\"={trust_level=\"trusted\"}}" first"#),
    ("claude", "claude --permission-mode acceptEdits first"),
    ("gemini", "gemini -m gemini-2.5-flash --skip-trust -i first"),
];

#[test]
#[ignore = "needs codex, claude and gemini"]
fn send_keys_with_enter_submits_to_every_agent() {
    isolated(|| {
        let (world, model) = world_with(&[
            Cue { when: "Message 2", command: None, answer: "Noted 2." },
            Cue { when: "Message 1", command: None, answer: "Noted 1." },
            Cue { when: "first", command: None, answer: "Noted 0." },
        ]);
        trust_for_claude(&world);
        for (name, line) in AGENT_LINES {
            let agent = world.pane(name, 120, 40, line);
            agent.shows("Noted 0.");
            for (number, length) in [(1, 1), (2, 12)] {
                let text = format!("Message {number} for {name}:{}", " look at the API first.".repeat(length));
                world.ok(&format!("tmux send-keys -t {name} '{text}' Enter"));
                model.hears(&text);
                agent.shows(&format!("Noted {number}."));
            }
            agent.0.end();
        }
    });
}
