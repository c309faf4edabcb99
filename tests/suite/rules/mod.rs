//! The rules as plain data: seeded random swarms in a pretended world, and a few tables.

mod simulation;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use simulation::Simulation;
use swarmdeck::{model::*, swarm::Swarm};

#[test]
fn random_swarms_keep_the_rules_and_end_in_a_signal() {
    let (mut all_done, mut landed, mut repairs, mut batches) = (0, 0, 0, 0);
    for seed in 0..400 {
        let end = Simulation::new(seed).run();
        all_done += u32::from(end.signal == Signal::AllDone);
        landed += end.landed;
        repairs += end.repairs;
        batches += end.batches;
    }
    // The properties would hold of a swarm that did nothing.
    assert!(all_done > 300 && landed > 2000 && repairs > 20 && batches > 5, "{all_done} {landed} {repairs} {batches}");
}

fn started(tickets: Vec<Ticket>, limits: Limits, available: u64) -> Swarm {
    let commands = Commands { base: "main".into(), merge: MergeMode::Ticket, ..Commands::default() };
    let mut swarm = Swarm::new(Stored::default(), Timestamp::UNIX_EPOCH);
    swarm.observe(Timestamp::UNIX_EPOCH, room(available));
    swarm.load_settings(&Settings { commands: commands.clone(), limits });
    swarm.load_tickets(&tickets.into_iter().map(Arc::new).collect::<Vec<_>>()).unwrap();
    swarm.start(Outset { commands, ..Outset::default() }).unwrap();
    swarm
}

fn room(available: u64) -> Room {
    Room { memory: Memory { available, total: 8 << 30 }, floor: 1 << 30, ..Room::default() }
}

fn ticket(id: &str, depends: &[&str]) -> Ticket {
    Ticket {
        depends: depends.iter().map(|id| id.parse().unwrap()).collect(),
        ..Ticket::new(id.parse().unwrap(), "work")
    }
}

#[test]
fn priority_goes_first_and_then_the_longest_chain() {
    let urgent = Ticket { priority: 1, ..ticket("z", &[]) };
    let tickets = vec![
        ticket("a", &[]),
        ticket("b", &[]),
        ticket("b1", &["b"]),
        ticket("c", &[]),
        ticket("c1", &["c"]),
        ticket("c2", &["c1"]),
        urgent,
    ];
    let ready = started(tickets, Limits::default(), 8 << 30).dispatch().ready;
    assert_eq!(text::list(ready), "z, c, b, a");
}

#[test]
fn below_the_memory_floor_nothing_starts_until_memory_comes_free() {
    let mut swarm = started(vec![ticket("a", &[])], Limits::default(), (1 << 30) - 1);
    swarm.advance();
    assert_eq!((swarm.pending().len(), swarm.signal()), (0, Signal::Running));
    assert_eq!(swarm.dispatch().waiting[0].scope, Scope::Machine);
    swarm.observe(swarm.next_wake().unwrap(), room(1 << 30));
    swarm.advance();
    assert_eq!(swarm.pending().len(), 1);
}

/// One interactive agent at work, and its run.
fn talking() -> (Swarm, RunId) {
    let mut swarm = started(vec![ticket("a", &[])], Limits::default(), 8 << 30);
    swarm.advance();
    finish_last(&mut swarm, Outcome::Prepared { path: "/w".into(), branch: "swarm/a".into(), conflicts: Vec::new() });
    let run = *swarm.pending().keys().next().unwrap();
    swarm.apply(Event::Opened(run, AgentLabel { name: "x".into(), interactive: true, resumable: true }));
    swarm.apply(Event::Reported { run, seq: 1, report: Report::Working });
    (swarm, run)
}

fn last_action(swarm: &Swarm) -> &Action {
    &swarm.pending().values().next_back().unwrap().action
}

fn finish_last(swarm: &mut Swarm, outcome: Outcome) {
    swarm.apply(Event::Finished(*swarm.pending().keys().next_back().unwrap(), outcome));
    swarm.advance();
}

#[test]
fn only_the_last_line_of_a_message_is_a_claim() {
    let cases = [
        ("All good.\nSWARM: DONE", StageName::Collecting),
        ("**SWARM: DONE**\n\n", StageName::Collecting),
        ("```\nSWARM: DONE\n```", StageName::Collecting),
        ("SWARM: BLOCKED Which key?", StageName::Asking),
        ("SWARM: DONE\nbut the tests fail", StageName::Idle),
        ("I will not say SWARM: DONE", StageName::Idle),
        ("SWARM: DONE with the first half", StageName::Idle),
    ];
    for (message, stage) in cases {
        let (mut swarm, run) = talking();
        swarm.apply(Event::Reported { run, seq: 2, report: Report::TurnEnded(message.into()) });
        assert_eq!(swarm.status("p").tickets[0].stage, stage, "{message}");
    }
}

#[test]
fn no_nudge_comes_within_a_minute_of_a_persons_key() {
    let (mut swarm, run) = talking();
    swarm.apply(Event::Reported { run, seq: 2, report: Report::TurnEnded("Sure.".into()) });
    swarm.advance();
    finish_last(&mut swarm, Outcome::Vitals(Vitals { typed_ago: Some(Duration::from_secs(20)), ..Vitals::default() }));
    std::assert_matches!(last_action(&swarm), Action::Work(_));
    assert_eq!(swarm.next_wake(), Some(Timestamp::UNIX_EPOCH + Duration::from_secs(40)));
    swarm.observe_time(swarm.next_wake().unwrap());
    swarm.advance();
    finish_last(&mut swarm, Outcome::Vitals(Vitals { typed_ago: Some(Duration::from_secs(60)), ..Vitals::default() }));
    assert_eq!(*last_action(&swarm), Action::Send { run, message: Message::Nudge, now: false });
}

fn probe(swarm: &mut Swarm, cpu_seconds: u64) {
    swarm.observe_time(swarm.next_wake().unwrap());
    swarm.advance();
    finish_last(
        swarm,
        Outcome::Vitals(Vitals {
            quiet_for: Duration::from_mins(15),
            cpu: Duration::from_secs(cpu_seconds),
            ..Vitals::default()
        }),
    );
}

fn failures(swarm: &Swarm) -> u32 {
    swarm.records().values().map(|record| record.spent.failures).sum()
}

#[test]
fn a_silent_build_is_no_stall_and_a_stall_gets_one_nudge() {
    let (mut swarm, run) = talking();
    probe(&mut swarm, 600);
    std::assert_matches!(last_action(&swarm), Action::Work(_));
    probe(&mut swarm, 601);
    assert_eq!(
        (last_action(&swarm), failures(&swarm)),
        (&Action::Send { run, message: Message::Stalled, now: true }, 0)
    );
    probe(&mut swarm, 602);
    assert_eq!(failures(&swarm), 1);
}

#[test]
fn a_failed_probe_ends_nothing() {
    let (mut swarm, run) = talking();
    swarm.observe_time(swarm.next_wake().unwrap());
    swarm.advance();
    finish_last(&mut swarm, Outcome::Error("no answer".into()));
    assert_eq!((swarm.pending().keys().collect::<Vec<_>>(), failures(&swarm)), (vec![&run], 0));
}

#[test]
fn time_asleep_counts_toward_no_limit() {
    let (mut swarm, run) = talking();
    swarm.observe_time(Timestamp::UNIX_EPOCH + Duration::from_hours(9));
    swarm.apply(Event::Slept(Duration::from_hours(9)));
    swarm.advance();
    assert_eq!(swarm.pending().keys().collect::<Vec<_>>(), [&run]);
}

#[test]
fn admission_reserves_the_expected_peak_and_ramps_up_for_small_agents() {
    let tickets = (0..9).map(|number| ticket(&format!("t{number}"), &[])).collect();
    let mut swarm = started(tickets, Limits::default(), 3 << 30);
    swarm.advance();
    assert_eq!(swarm.slots_used(), 3);
    finish_last(&mut swarm, Outcome::Prepared { path: "/w".into(), branch: "b".into(), conflicts: Vec::new() });
    let (run, later) = (*swarm.pending().keys().next_back().unwrap(), Timestamp::UNIX_EPOCH + Duration::from_secs(6));
    for (uses, admitted) in [(5 << 20, 7), (600 << 20, 3)] {
        let mut swarm = swarm.clone();
        swarm.observe(later, room((3 << 30) - uses));
        swarm.apply(Event::Measured(vec![(run, uses)]));
        swarm.advance();
        assert_eq!(swarm.slots_used(), admitted);
    }
}

#[test]
fn below_the_floor_the_idle_are_parked_first_and_then_the_least_critical_is_stopped_for_free() {
    let tickets =
        [("urgent", 9), ("idle", 5), ("minor", 0)].map(|(id, priority)| Ticket { priority, ..ticket(id, &[]) });
    let mut swarm = started(tickets.into(), Limits::default(), 8 << 30);
    swarm.advance();
    for id in swarm.pending().keys().copied().collect::<Vec<_>>() {
        swarm.apply(Event::Finished(
            id,
            Outcome::Prepared { path: "/w".into(), branch: "b".into(), conflicts: Vec::new() },
        ));
    }
    let run = *swarm.pending().keys().nth(1).unwrap();
    swarm.apply(Event::Reported { run, seq: 1, report: Report::TurnEnded("SWARM: BLOCKED why?".into()) });
    for (second, open) in [(1, "minor, urgent"), (3, "urgent"), (5, "urgent")] {
        swarm.observe(Timestamp::UNIX_EPOCH + Duration::from_secs(second), room(900 << 20));
        swarm.advance();
        let chores = swarm.pending().iter().filter(|(_, effect)| !effect.action.is_run()).map(|(id, _)| *id);
        chores.collect::<Vec<_>>().into_iter().for_each(|id| swarm.apply(Event::Finished(id, Outcome::Done)));
        assert_eq!(
            text::list(swarm.records().values().filter(|record| record.run.is_some()).map(|record| &record.ticket.id)),
            open
        );
    }
    assert_eq!(failures(&swarm), 0);
}

#[test]
fn nothing_starts_past_max_usage_and_a_deadline_saves_and_pauses() {
    let (mut swarm, _) = talking();
    let (agents, hour) = (
        vec![AgentLabel { name: "x".into(), ..AgentLabel::default() }],
        Timestamp::UNIX_EPOCH + Duration::from_hours(1),
    );
    let commands = swarm.state().settings.commands.clone();
    swarm.start(Outset { commands, agents, until: Some(hour), ..Outset::default() }).unwrap();
    swarm.apply(Event::Used {
        ticket: Some("a".parse().unwrap()),
        run: EffectId(0),
        usage: Vec::new(),
        quota: Some(Quota { used_percent: 96.0, resets: hour }),
    });
    swarm.load_tickets(&[ticket("a", &[]), ticket("b", &[])].map(Arc::new)).unwrap();
    assert!(swarm.dispatch().waiting[0].reason.contains("96% of its plan"));
    swarm.observe_time(hour);
    swarm.advance();
    std::assert_matches!(last_action(&swarm), Action::Release { .. });
    assert_eq!((swarm.signal(), failures(&swarm)), (Signal::Paused, 0));
}

#[test]
fn schedules_run_two_at_once_within_the_budget_and_catch_up_once() {
    let schedule = |name: &str| Schedule {
        name: name.into(),
        when: Recurrence::Cron("0 * * * *".into()),
        prompt: "Look".into(),
        accept: false,
    };
    let budget = Budget { day: Some(Amount::Tokens(10)), ticket: None };
    let mut swarm = started(Vec::new(), Limits { budget, ..Limits::default() }, 8 << 30);
    let commands =
        Commands { schedules: ["a", "b", "c"].map(schedule).into(), ..swarm.state().settings.commands.clone() };
    swarm.start(Outset { commands, ..Outset::default() }).unwrap();
    let hour = |count| Timestamp::UNIX_EPOCH + Duration::from_hours(count);
    let runs = |swarm: &mut Swarm, at| {
        swarm.observe(hour(at), Room { day_ends: hour(24), ..room(8 << 30) });
        swarm.advance();
        swarm.pending().iter().filter(|(_, effect)| effect.action.is_run()).map(|(id, _)| *id).collect::<Vec<_>>()
    };
    assert_eq!((runs(&mut swarm, 0).len(), swarm.next_wake()), (0, Some(hour(1))));
    for expected in [2, 1, 0] {
        let running = runs(&mut swarm, 9);
        assert_eq!(running.len(), expected);
        running.into_iter().for_each(|run| swarm.apply(Event::Finished(run, Outcome::Answered(String::new()))));
    }
    let (run, tokens) = (runs(&mut swarm, 10)[0], Tokens { output: 11, ..Tokens::default() });
    let usage = vec![Usage { attempt: 1, conversation: "c".into(), model: "m".into(), tokens, dollars: None }];
    swarm.apply(Event::Used { ticket: None, run, usage, quota: None });
    assert_eq!([runs(&mut swarm, 10).len(), runs(&mut swarm, 23).len(), runs(&mut swarm, 24).len()], [0, 0, 2]);
    assert_eq!(swarm.status("p").spend.tokens, 11);
}

#[test]
fn the_digest_goes_out_each_morning_and_work_after_an_idle_spell_sends_one_line() {
    let mut swarm = started(vec![ticket("a", &[]), ticket("b", &[])], Limits::default(), 8 << 30);
    swarm.set_calendar(jiff::tz::TimeZone::UTC, "7am".to_owned().try_into().ok());
    for hours in [1, 2, 8, 9, 32] {
        swarm.observe_time(Timestamp::UNIX_EPOCH + Duration::from_hours(hours));
        swarm.advance();
    }
    let notices = swarm.take_changes().entries.into_iter().filter(|entry| entry.kind == EntryKind::Notice);
    let digest = "0 tickets landed 2 in flight, 0 to do Nothing waits for you";
    assert_eq!(notices.map(|entry| entry.to_string()).collect::<Vec<_>>(), ["work has begun on a, b", digest, digest]);
}

#[test]
fn the_usual_routes_name_only_agents_that_are_there() {
    let routes =
        swarmdeck::swarm::usual_routes(|agent, role| agent == "claude" || (agent, role) == ("gemini", Role::Design));
    let chosen = routes.iter().map(|route| (&*route.kinds[0], route.agent.as_deref(), route.design.as_deref()));
    let expected =
        [("backend", None, None), ("frontend", Some("claude"), None), ("design", Some("claude"), Some("gemini"))];
    assert_eq!(chosen.collect::<Vec<_>>(), expected);
}

#[test]
fn after_the_clock_is_set_back_an_agent_is_watched_on_time() {
    let (mut swarm, late) =
        (started(vec![ticket("a", &[])], Limits::default(), 8 << 30), Timestamp::UNIX_EPOCH + Duration::from_hours(9));
    swarm.observe(late, room(8 << 30));
    swarm.advance();
    let prepared = Outcome::Prepared { path: String::new(), branch: String::new(), conflicts: Vec::new() };
    swarm.apply(Event::Finished(*swarm.pending().keys().next().unwrap(), prepared));
    assert!(swarm.next_wake() > Some(late));
    swarm.observe_time(Timestamp::UNIX_EPOCH);
    swarm.apply(Event::ClockSetBack);
    assert_eq!(swarm.next_wake(), Some(Timestamp::UNIX_EPOCH + Limits::default().stall_after));
}
