//! The rules as plain data: seeded random swarms in a pretended world, and a few tables.

mod simulation;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use simulation::Simulation;
use swarmdeck::{model::*, swarm::Swarm};

#[test]
fn random_swarms_keep_the_rules_and_end_in_a_signal() {
    let (mut all_done, mut landed, mut repairs) = (0, 0, 0);
    for seed in 0..400 {
        let end = Simulation::new(seed).run();
        all_done += u32::from(end.signal == Signal::AllDone);
        landed += end.landed;
        repairs += end.repairs;
    }
    // The properties would hold of a swarm that did nothing.
    assert!(all_done > 300 && landed > 2000 && repairs > 20, "{all_done} {landed} {repairs}");
}

fn started(tickets: Vec<Ticket>, limits: Limits, available: u64) -> Swarm {
    let commands = Commands { base: "main".into(), merge: MergeMode::Ticket, ..Commands::default() };
    let mut swarm = Swarm::new(Stored::default(), Timestamp::UNIX_EPOCH);
    swarm.observe(Timestamp::UNIX_EPOCH, room(available));
    swarm.load_settings(&Settings { commands: commands.clone(), limits });
    swarm.load_tickets(&tickets.into_iter().map(Arc::new).collect::<Vec<_>>()).unwrap();
    swarm.start(&commands).unwrap();
    swarm
}

fn room(available: u64) -> Room {
    Room { memory: Memory { available, total: 8 << 30 }, floor: 1 << 30, slots: None }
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
    let ready = started(tickets, Limits::default(), 2 << 30).dispatch().ready;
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
    let mut swarm = started(vec![ticket("a", &[])], Limits::default(), 2 << 30);
    swarm.advance();
    finish_last(
        &mut swarm,
        Outcome::Prepared { path: "/w".into(), branch: "swarm/a".into(), fresh: true, conflicts: Vec::new() },
    );
    let run = *swarm.pending().keys().next().unwrap();
    swarm.apply(Event::Opened(run, AgentLabel { name: "x".into(), interactive: true }));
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
        swarm.apply(Event::Reported { run, seq: 1, report: Report::TurnEnded(message.into()) });
        assert_eq!(swarm.status("p").tickets[0].stage, stage, "{message}");
    }
}

#[test]
fn no_nudge_comes_within_a_minute_of_a_persons_key() {
    let (mut swarm, run) = talking();
    swarm.apply(Event::Reported { run, seq: 1, report: Report::TurnEnded("Sure.".into()) });
    swarm.advance();
    finish_last(&mut swarm, Outcome::Vitals(Vitals { typed_ago: Some(Duration::from_secs(20)), ..Vitals::default() }));
    assert!(matches!(last_action(&swarm), Action::Work(_)));
    assert_eq!(swarm.next_wake(), Some(Timestamp::UNIX_EPOCH + Duration::from_secs(40)));
    swarm.observe_time(swarm.next_wake().unwrap());
    swarm.advance();
    finish_last(&mut swarm, Outcome::Vitals(Vitals { typed_ago: Some(Duration::from_secs(60)), ..Vitals::default() }));
    assert_eq!(*last_action(&swarm), Action::Send { run, message: Message::Nudge });
}

#[test]
fn a_silent_build_is_no_stall() {
    let (mut swarm, _) = talking();
    for (cpu, failures) in [(600, 0), (601, 1)] {
        swarm.observe_time(swarm.next_wake().unwrap());
        swarm.advance();
        finish_last(
            &mut swarm,
            Outcome::Vitals(Vitals {
                quiet_for: Duration::from_mins(15),
                cpu: Duration::from_secs(cpu),
                ..Vitals::default()
            }),
        );
        assert_eq!(swarm.records().values().next().unwrap().spent.failures, failures);
    }
}
