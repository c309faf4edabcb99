//! What a swarm meets when nobody watches, with a shell script for the agent.

use swarmdeck::{model::*, pane::live_panes, system::process};

use crate::support::*;

const TALKER: &str = "agent = 'talker'\nprovider_retry = '100ms'";

/// `talker`, but it can be resumed, and then has `$RESUMED` set.
fn resumable(config: &str) -> World {
    let world = World::new(&format!("{TALKER}\n{config}"));
    let config = world
        .sh("cat .swarm/config.toml")
        .replace("command = ['sh', '-c', '''hook", "command = ['env', 'sh', '-c', '''hook");
    world.write(".swarm/config.toml", config + "\nresume_args = ['RESUMED={conversation}']\n");
    world.write(
        world.home.config().join("prompts/resume.md"),
        "{{ cause }} {{ notes | join(' ') }}\n$ {{ prompt | split('$ ') | last }}\n",
    );
    world
}

#[test]
fn a_providers_error_is_one_alert_and_one_agent_at_a_time_tries_again() {
    let world = resumable("");
    let script = "if [ ! -e $OUT/mended ]; then hook StopFailure 'API Error: 401'; else echo $RESUMED > $SWARMDECK_TICKET; say 'SWARM: DONE'; fi";
    ["A", "B", "C"].iter().for_each(|id| world.ticket(id, "", script));
    world.ok("start");
    world.until(|status| status.tickets.iter().any(|ticket| ticket.stage == StageName::SignedOut));
    assert_has(&world.until(|status| !status.inbox.is_empty()).inbox[0].evidence, "talker is signed out");
    world.until(|status| status.agents == 0);
    world.until(|status| status.agents == 1);
    world.sh("touch $OUT/mended");
    world.until(|status| status.signal == Signal::PhaseGate);
    assert_eq!(world.entries(EntryKind::Alert).iter().filter(|alert| alert.contains("signed out")).count(), 1);
    assert!(world.status().tickets.iter().all(|ticket| ticket.attempts == 1));
    assert_eq!(world.sh("git show swarm/integration:A"), "first");
}

#[test]
fn a_limited_agents_ticket_moves_to_the_fallback() {
    let world = World::new("agent = 'talker'\nfallback = 'plain'");
    world.ticket(
        "A",
        "",
        "if type hook >/dev/null; then touch begun; hook StopFailure 'usage limit'; else cp begun a; fi",
    );
    world.exits(10, "run");
    assert_eq!((world.view("A").attempts, world.entries(EntryKind::Started).len()), (1, 2));
}

#[test]
fn a_reboot_costs_nothing_and_resumes_the_newest_conversation_with_its_waiting_message() {
    let world = resumable("");
    let first = r"SESSION=second; hook UserPromptSubmit; printf '\033]7501;state=blocked\007ready'; read -r never";
    world.ticket("A", "", &format!("if [ -z \"$RESUMED\" ]; then {first}; fi; {{ echo $RESUMED; head -1 \"$SWARMDECK_PROMPT_FILE\"; }} > a; say 'SWARM: DONE'"));
    world.exits(11, "run");
    assert_eq!(world.ok("send A 'use teal'"), "queued\n");
    world.kill_daemon();
    let pane = &live_panes(&world.home)[0];
    [pane.pid, pane.host_pid].into_iter().for_each(|pid| process::signal(pid, process::Signal::TERM));
    swarmdeck::pane::Pane::new(&world.home, &pane.label.key).follow(|_| {}).unwrap();
    world.until(|status| status.signal == Signal::PhaseGate);
    assert_eq!(
        world.sh("git show swarm/integration:a"),
        "second\nThe work was interrupted, through no fault of yours. use teal"
    );
    assert_eq!(world.view("A").attempts, 1);
}

#[test]
fn a_waiting_agent_is_parked_and_resumed_when_there_is_something_to_say() {
    let world = resumable("merge = 'ticket'\npark_after = '1ms'");
    world.ticket("A", "", "echo \"as $RESUMED\" >> a; say 'SWARM: DONE'");
    world.ok("start");
    world.until(|status| status.tickets[0].stage == StageName::Ready && status.tickets[0].pane.is_none());
    world.ok("reject A again");
    world.exits(11, "run");
    assert_eq!(world.sh("git show swarm/A:a"), "as \nas first");
}

#[test]
fn a_spinner_is_no_progress() {
    let world = World::new(&format!("{TALKER}\nstall_after = '1500ms'\nmax_attempts = 1"));
    world.ticket("A", "", "exec sh -c 'while :; do printf \"\\r.\"; done'");
    world.ok("start");
    assert_has(&world.until_stage("A", StageName::Halted).reason.unwrap(), "stalled");
    assert_eq!(world.entries(EntryKind::Nudged).len(), 1);
}

#[test]
fn a_screen_that_no_rule_knows_is_unknown_and_one_that_a_rule_knows_is_a_dialog() {
    let agent = |name, rules| {
        format!(
            "[agents.{name}]\ncommand = ['sh', '-c', 'echo Resume from summary?; cat > $OUT/typed']\ninteractive = true\nstatus = [{rules}]\n"
        )
    };
    let known = agent("known", "{ on = 'first_screen', text = 'Resume from', state = 'blocked' }");
    let world = World::new(&format!("stall_after = '2s'\n{}{known}", agent("odd", "")));
    for (id, agent) in [("A", "odd"), ("B", "known"), ("C", "known")] {
        world.ticket(id, &format!("agent: {agent}"), "true");
    }
    assert_eq!(world.exits(11, "run").matches("    Resume from summary?").count(), 2);
    assert_eq!([world.view("A").stage, world.view("B").stage], [StageName::Unknown, StageName::Asking]);
    assert_has(&world.view("C").reason.unwrap(), "past its opening dialogs");
    assert_eq!(world.sh("cat $OUT/typed"), "");
}

#[test]
fn a_lost_first_enter_is_pressed_again_without_the_text() {
    let world = World::new(
        "[agents.loading]\ncommand = ['sh', '-c', 'sh $OUT/agent']\ninteractive = true\nquirks = ['loses_early_enter']\n\
         status = [{ on = 'title', text = 'Ready', state = 'idle' }]",
    );
    let agent = r#"stty raw -echo; printf '\033]0;Ready\007'; dd bs=1 count=8 > $OUT/typed 2>/dev/null
        echo '{"hook_event_name": "UserPromptSubmit"}' | "$DECK" hook; printf taken; cat"#;
    world.write("../agent", agent);
    world.write(world.home.config().join("prompts/work.md"), "begin");
    world.ticket("A", "agent: loading", "true");
    world.ok("start");
    world.agent("A", "taken");
    assert_eq!(std::fs::read_to_string(world.dir.join("typed")).unwrap(), "begin \r\r");
}

#[test]
fn a_pause_stays_in_the_inbox_when_other_work_lands() {
    let world = World::new("max_attempts = 1");
    world.sh("mkfifo $OUT/go");
    world.ticket("slow", "priority: 1", "read -r go < $OUT/go; touch a");
    (0..3).for_each(|number| world.ticket(&format!("T{number}"), "", "exit 1"));
    world.ok("start");
    world.until(|status| status.inbox.iter().any(|it| it.title == "is paused"));
    world.sh("echo > $OUT/go");
    world.until_stage("slow", StageName::Landed);
    assert_has(&world.ok("inbox"), "failed alike");
}

#[test]
fn tickets_that_fail_alike_pause_the_project_once_and_keep_their_attempts() {
    let world = World::new("max_agents = 1\nmax_attempts = 1");
    (0..5).for_each(|number| {
        world.ticket(
            &format!("T{number}"),
            "",
            "test -e $OUT/mended || { echo disk is read-only; exit 1; }; touch $SWARMDECK_TICKET",
        )
    });
    assert_has(&world.exits(12, "run"), "T0, T1, T2 failed alike: The agent exited with code 1. disk is read-only");
    world.sh("touch $OUT/mended");
    world.exits(10, "run");
}

#[test]
fn budgets_are_enforced_and_a_price_that_is_not_known_is_said_to_be() {
    let usage = r#"echo '{"message":{"id":"'$$'","model":"m","usage":{"input_tokens":1000000}}}' | tee -a $OUT/A.jsonl >> $OUT/A.jsonl; hook PostToolUse"#;
    let cases = [
        ("ticket = '1M tokens'", "", 11, "budget of 1000000 tokens is used up (1000k tokens, cost unknown)"),
        ("ticket = '$5'", "", 11, "a model has no price"),
        (
            "day = '$5'",
            "[prices.m]\ninput = 6\noutput = 1",
            12,
            "the day's budget of $5 is used up (1000k tokens, est. $6.00)",
        ),
    ];
    for (budget, prices, code, said) in cases {
        let world = World::new(&format!("{TALKER}\nbudget = {{ {budget} }}"));
        world.machine(prices);
        world.ticket("A", "", &format!("touch a; {usage}"));
        assert_has(&world.exits(code, "run"), said);
        assert!(live_panes(&world.home).is_empty());
        assert_has(&world.ok("spend"), "A       1        m      1000000");
        assert_eq!(world.sh("git ls-tree --name-only refs/swarmdeck/A/1"), "README\na");
    }
}

#[test]
fn runs_get_the_starters_environment_without_our_tokens_and_it_is_recovered_or_missed_by_name() {
    let world = World::new("max_agents = 1");
    let script = "echo ready; read -r go; echo \"$SHOP_KEY/$GH_TOKEN\" > $SWARMDECK_TICKET";
    ["A", "B", "C", "D"].iter().for_each(|id| world.ticket(id, "", script));
    world.sh("$DECK status; SHOP_KEY=hunter2 GH_TOKEN=ours $DECK start");
    let finish_unattended = |id| {
        let agent = world.agent(id, "ready");
        world.kill_daemon();
        agent.keys("\r").ended();
    };
    let first = world.agent("A", "ready");
    world.kill_daemon();
    world.ok("status");
    first.keys("\r");
    world.write("../.profile", "echo Welcome; export SHOP_KEY=from-profile\n");
    finish_unattended("B");
    world.agent("C", "ready");
    world.sh("rm ../.profile; ! grep -rq hunter2 $SWARMDECK_HOME/daemon $SWARMDECK_HOME/live");
    finish_unattended("C");
    assert_has(&world.until(|status| status.signal == Signal::Blocked).inbox[0].evidence, "SHOP_KEY was lost");
    assert_eq!(
        world.sh("for id in A B C; do git show swarm/integration:$id; done"),
        "hunter2/\nhunter2/\nfrom-profile/"
    );
}

#[test]
fn a_broadcast_reaches_every_agent() {
    let world = World::new(TALKER);
    ["A", "B"].iter().for_each(|id| {
        world.ticket(id, "", "echo ready; hear; echo \"$heard\" > $SWARMDECK_TICKET; say 'SWARM: DONE'")
    });
    world.ok("start");
    ["A", "B"].iter().for_each(|id| drop(world.agent(id, "ready")));
    assert_eq!(world.ok("send --all /stop"), "A: submitted\nB: submitted\n");
    world.exits(10, "run");
    assert_eq!(world.sh("git show swarm/integration:B"), "Supervisor: /stop");
}

#[test]
fn a_conversation_that_cannot_be_resumed_is_begun_anew_at_no_cost() {
    let world = resumable("merge = 'ticket'\npark_after = '1ms'");
    world.write(
        ".swarm/config.toml",
        world.sh("cat .swarm/config.toml").replace("['RESUMED={conversation}']", "['false']"),
    );
    world.ticket("A", "", "grep -c 'Use [t]abs' \"$SWARMDECK_PROMPT_FILE\" >> a; say 'SWARM: DONE'");
    world.ok("start");
    world.until(|status| status.tickets[0].stage == StageName::Ready && status.tickets[0].pane.is_none());
    world.ok("reject A 'Use tabs'");
    world.exits(11, "run");
    assert_eq!((world.sh("git show swarm/A:a"), world.view("A").attempts), ("0\n1".into(), 1));
}

#[test]
fn a_one_shot_command_is_working_until_it_exits_whatever_it_says() {
    let world = World::new("");
    world.ticket("A", "", r"touch a; printf '\033]7501;state=done\007SWARM: DONE\n'; read -r go");
    world.ok("start");
    world.agent("A", "SWARM: DONE");
    assert_eq!(world.view("A").stage, StageName::Working);
}

#[cfg(target_os = "linux")]
#[test]
fn the_kernel_is_told_to_kill_an_agent_before_its_host() {
    let world = World::new("");
    world.ticket("A", "", "echo ready; read -r go");
    world.ok("start");
    world.agent("A", "ready");
    let score = |pid| world.sh(&format!("cat /proc/{pid}/oom_score_adj")).parse::<i32>().unwrap();
    let pane = &live_panes(&world.home)[0];
    assert!(score(pane.pid) > score(pane.host_pid));
}

#[test]
fn one_ticket_that_the_provider_always_refuses_holds_up_no_other() {
    let world = resumable("max_agents = 1");
    world.ticket("A", "", "hook StopFailure '400 bad request'");
    world.ticket("B", "", "touch b; say 'SWARM: DONE'");
    assert_has(&world.exits(11, "run"), "an error that other tickets do not get (400 bad request)");
    assert_eq!(
        (world.view("B").status, world.view("A").attempts, world.entries(EntryKind::Alert).len()),
        (TicketStatus::Done, 1, 2)
    );
}

#[test]
fn a_new_conversation_is_told_all_that_the_old_one_was() {
    let world = World::new("agent = 'talker'\nfallback = 'plain'\nmerge = 'ticket'");
    let talk = "touch a; say 'SWARM: BLOCKED Colour?'; hear; say 'SWARM: DONE'; hear; hook StopFailure 'usage limit'";
    world.ticket(
        "A",
        "",
        &format!("if type hook >/dev/null; then {talk}; else cp \"$SWARMDECK_PROMPT_FILE\" told; fi"),
    );
    for command in ["send A teal", "reject A 'Use tabs'"] {
        world.exits(11, "run");
        world.ok(command);
    }
    world.exits(11, "run");
    ["The user adds: teal", "Use tabs"].iter().for_each(|told| assert_has(&world.sh("git show swarm/A:told"), told));
}
