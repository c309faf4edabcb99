//! Alerts, and Telegram both ways.

mod chat;

use chat::{Chat, FOUNDER, TOKEN};
use swarmdeck::model::*;

use crate::support::*;

const STRANGER: i64 = 666;

#[test]
fn a_phase_is_approved_by_one_press_of_the_founders_for_one_commit() {
    let mut world = World::new("screenshots = ['a']");
    let chat = Chat::of(&mut world);
    let title = "<b>*bold*</b> [link](https://evil.invalid) & _more_";
    world.ticket(
        "A",
        &format!("title: \"{title}\""),
        r"env > $OUT/seen; touch a; printf '\211PNG\r\n\032\n' > .swarm-screenshots/a.png",
    );
    world.ticket("C", "phase: 2", "touch c");
    world.exits(10, "run");
    let stale = chat.gets(1, "phase 1 is ready to go into main");
    assert_has(stale["text"].as_str().unwrap(), &format!("A  {title}  1 file, +0 -0"));
    assert_eq!((chat.gets(1, "")["text"].as_str(), chat.state().photos), (Some("[the café] work has begun on A"), 1));

    world.ticket("B", "", "touch b");
    chat.press(FOUNDER, &stale, "approve");
    world.exits(10, "run");
    let current = chat.gets(2, "phase 1 is ready");
    chat.press(FOUNDER, &stale, "approve");
    chat.press(STRANGER, &current, "approve");
    chat.say(STRANGER, "go", None);
    chat.say_at(1, FOUNDER, "go", None);
    assert_eq!(world.entries(EntryKind::Approved).len(), 0);
    world.kill_daemon();
    world.ok("status");
    chat.press(FOUNDER, &current, "approve");
    chat.gets(1, "phase 1 landed on main");
    chat.gets(1, "phase 2 is ready");
    chat.press(FOUNDER, &current, "approve");
    assert_eq!(world.sh("ls | xargs"), "README a b");
    chat.say(FOUNDER, "Go", None);
    world.ok("run");
    chat.gets(3, "Nothing was done");
    assert_eq!(world.sh(&format!("grep -rl '{TOKEN}' \"$SWARMDECK_HOME\" $OUT/seen || true")), "");
}

#[test]
fn an_outage_and_a_restart_lose_no_alert_and_a_first_retry_is_silent() {
    let mut world = World::new("");
    let chat = Chat::of(&mut world);
    chat.state().down = true;
    world.ticket("A", "", "[ -e $OUT/mended ] && exec touch a; yes 🙂🙂🙂 | head -n 3000; exit 1");
    world.exits(11, "run");
    let problems = world.until(|status| status.problems.len() == 2).problems.join("\n");
    assert!(problems.contains("alerts by telegram wait") && !problems.contains(TOKEN), "{problems}");
    world.kill_daemon();
    chat.state().faults = vec![429, 500];
    chat.state().down = false;
    world.ok("status");
    let halted = chat.gets(1, "A has halted");
    assert_eq!(chat.state().sent.len(), 2);
    world.sh("touch $OUT/mended");
    chat.press(FOUNDER, &halted, "retry");
    chat.gets(1, "phase 1 is ready");
    assert_eq!(world.status().problems, [""; 0]);
}

#[test]
fn a_reply_redirects_or_rejects_and_other_text_goes_to_the_orchestrator() {
    let chief = "[[routes]]\n[orchestrator]\nagent = 'chief'\n[agents.chief]\ncommand = ['sh', '-c', 'grep -o \"How.*\"; $DECK add --id B Later >&2']";
    let mut world = World::new(&format!("merge = 'ticket'\n{chief}"));
    let chat = Chat::of(&mut world);
    let script =
        r#"say 'SWARM: BLOCKED Which colour?'; for turn in 1 2; do hear; echo "$heard" >> a; say 'SWARM: DONE'; done"#;
    world.ticket("A", "agent: talker", script);
    world.ok("start");
    chat.say(FOUNDER, "Teal; $(id)", Some(&chat.gets(1, "Which colour?")));
    chat.press(FOUNDER, &chat.gets(1, "A is ready"), "reject");
    chat.say(FOUNDER, "Darker", Some(&chat.gets(1, "What should change in A?")));
    chat.gets(2, "A is ready");
    assert_has(&world.ok("diff A"), "+Supervisor: Teal; $(id)");
    assert_has(&world.entries(EntryKind::Overruled).concat(), "rejected: Darker");
    chat.say(FOUNDER, "/status@our_bot", None);
    chat.gets(1, "BLOCKED, phase 1 of 1");
    chat.say(FOUNDER, "How is it going?", None);
    chat.gets(1, "[the café] How is it going?");
    chat.press(FOUNDER, &chat.gets(1, "B is proposed"), "discard");
    chat.say(FOUNDER, "/approve a", None);
    world.until(|status| status.signal == Signal::AllDone);
}

#[test]
fn there_is_one_poller_no_worker_can_start_another_and_a_rival_is_shown() {
    let mut world = World::new("");
    let chat = Chat::of(&mut world);
    world.environment.insert("TELEGRAM_BOT_TOKEN".into(), TOKEN.into());
    ["A", "B", "C"]
        .iter()
        .for_each(|id| world.ticket(id, "", "$DECK status; env | grep -c TELEGRAM > $SWARMDECK_TICKET; true"));
    world.exits(10, "run");
    chat.say(FOUNDER, "/status", None);
    assert_eq!((world.sh("git show swarm/integration:A"), chat.state().conflicts), ("0".into(), 0));
    chat.state().has_rival = true;
    world.kill_daemon();
    assert_has(&world.until(|status| !status.problems.is_empty()).problems[0], "swarmdeck only sends");
    chat.gets(1, "cannot hear you");
    world.ok("reject 'More'");
    assert_has(&world.exits(1, "doctor"), "FAIL alerts");
    assert_eq!(chat.gets(1, "fix-1-1 has halted")["reply_markup"], serde_json::Value::Null);
}

#[test]
fn a_command_and_the_desktop_get_the_text_as_text_and_are_tried_again() {
    let mut world = World::new("");
    world.write("../bin/notify-send", "#!/bin/sh\nshift 3; echo \"$1\" > $OUT/desktop");
    world.sh("chmod +x $OUT/bin/*; ln -s notify-send $OUT/bin/osascript; mkfifo $OUT/desktop $OUT/sent");
    world.environment.insert("PATH".into(), format!("{}/bin:{}", world.dir.display(), world.environment["PATH"]));
    world.machine("[alerts]\ncommand = ['sh', '-c', 'echo {text}']");
    assert_has(&world.exits(1, "doctor --alert"), "config.toml:4:11: {text} must be a whole argument");
    world.machine("[alerts]\ndesktop = true\ncommand = ['sh', '-c', 'mkdir $OUT/tried && exit 1; echo \"$0\" > $OUT/sent', '{text}']");
    world.write(".swarm/tickets/A.md", "---\nagent: plain\n---\n");
    world.exits(11, "run");
    assert_has(&world.sh("cat $OUT/sent"), "[the café] A cannot start\n\nits prompt is empty");
    assert_has(&world.sh("cat $OUT/desktop"), "A: cannot start");
}

#[test]
fn a_key_that_a_failure_printed_is_left_out_of_its_alert() {
    let mut world = World::new("max_attempts = 1");
    let chat = Chat::of(&mut world);
    world.ticket("A", "", "echo before; echo ghp_$(printf %040d 7); exit 1");
    world.exits(11, "run");
    assert_has(
        chat.gets(1, "has halted")["text"].as_str().unwrap(),
        "before\n[a line with a GitHub token is left out]",
    );
}
