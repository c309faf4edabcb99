//! Large projects, each beside one of a tenth of the size.

use std::time::{Duration, Instant};

use swarmdeck::model::*;

use super::{
    median,
    meter::{Processes, Viewer},
    timed,
};
use crate::support::World;

/// Ten phases, in which each ticket waits for the third before it and for this other one.
fn project(tickets: usize, other: fn(usize) -> usize) -> World {
    let world = World::new("");
    for number in 0..tickets {
        let depends = if number < 3 { String::new() } else { format!("T{}, T{}", other(number), number - 3) };
        let front_matter = format!("phase: {}\ndepends: [{depends}]", number * 10 / tickets + 1);
        world.ticket(&format!("T{number}"), &front_matter, "cat");
    }
    world
}

/// The peak is that of the daemon and the hosts so far.
fn report(world: &World, what: &str, time: Duration) {
    println!("{what}: {time:.1?}, peak {:.0} MiB", Processes::of(world, "swarmdeck").peak());
}

fn report_graph(world: &World, what: &str) {
    let what = format!("{what}, {} kB of text", world.ok("graph").len() / 1000);
    report(world, &what, timed(5, || drop(world.ok("graph"))));
}

pub fn commands() {
    for tickets in [1000, 10_000] {
        report_graph(
            &project(tickets, |number| number.saturating_sub(5)),
            &format!("graph of short edges, {tickets} tickets"),
        );
        let world = project(tickets, |number| number / 2);
        let load = |_| (world.deck("daemon stop"), timed(1, || drop(world.ok("dispatch")))).1;
        report(&world, &format!("load, {tickets} tickets"), median((0..5).map(load).collect()));
        for command in ["status --json", "dispatch", "run --dry-run"] {
            report(&world, &format!("{command}, {tickets} tickets"), timed(5, || drop(world.ok(command))));
        }
        report_graph(&world, &format!("graph of long edges, {tickets} tickets"));
        let other = World::new("");
        other.write("../tracker.json", world.ok("export"));
        report(&other, &format!("import, {tickets} tickets"), timed(1, || drop(other.ok("import ../tracker.json"))));
    }
}

pub fn events() {
    for count in [10_000, 100_000] {
        let world = project(50, |number| number / 2);
        world.ok("pause");
        let mut store =
            swarmdeck::store::Store::open(&(world.ok("daemon stop"), world.home.daemon().join("state.db")).1).unwrap();
        let row = store.projects().unwrap().remove(0);
        let state = ProjectState { last_entry: count, ..row.stored.state };
        let entry = |seq| {
            let ticket = format!("T{}", seq % 50).parse().ok();
            Entry { seq, at: jiff::Timestamp::now(), ticket, kind: EntryKind::Started, text: format!("attempt {seq}") }
        };
        let (entries, (records, effects)): (Vec<_>, _) = ((1..=count).map(entry).collect(), Default::default());
        let update = swarmdeck::store::Update {
            key: &row.key,
            root: &row.root,
            state: &state,
            records,
            effects,
            entries: &entries,
            channels: &[],
        };
        store.save(&update).unwrap();
        drop(store);
        for command in ["status", "events"] {
            report(&world, &format!("{command}, {count} events"), timed(5, || drop(world.ok(command))));
        }
    }
}

pub fn files() {
    for count in [10_000, 100_000] {
        let world = World::new("merge = 'auto'\nverify = 'true'");
        (0..count).for_each(|n| {
            let folder = world.repo.join((n / 100).to_string());
            std::fs::create_dir_all(&folder)
                .and_then(|()| std::fs::write(folder.join(n.to_string()), n.to_string()))
                .unwrap()
        });
        world.sh("git add -A; git -c gc.auto=0 commit -qm files; git gc -q");
        world.ticket("A", "", "touch a");
        report(&world, &format!("one ticket from start to landing, {count} files"), timed(1, || drop(world.ok("run"))));
        report(&world, &format!("status, {count} files"), timed(5, || drop(world.ok("status"))));
    }
}

/// Fifty agents that have printed a line and wait, among 500 tickets.
fn fifty_agents() -> World {
    let world = World::new("max_agents = 50");
    for number in 0..500 {
        let depends = if number < 50 { String::new() } else { format!("T{}, T{}", number / 2, number - 50) };
        world.ticket(&format!("T{number}"), &format!("depends: [{depends}]"), "echo listening; cat");
    }
    world.ok("start");
    world.until(|status| status.tickets.iter().filter(|ticket| ticket.stage == StageName::Working).count() == 50);
    world
}

pub fn room() {
    let world = fifty_agents();
    let open = || (Instant::now(), Viewer::open(&world, 200, 50, "$DECK"));
    let first = |_| {
        let (start, viewer) = open();
        viewer.shows("listening") - start
    };
    println!("first frame with the panes' text, 50 panes and 500 tickets: {:.1?}", median((0..9).map(first).collect()));
    let viewer = open().1;
    viewer.shows("listening");
    let frame = |key: &str| viewer.press(key, "\x1b[?2026l", Duration::from_millis(100));
    let rounds: Vec<_> = (0..11).map(|_| ["2", "3", "4", "5", "1"].map(frame)).collect();
    for (at, view) in ["tickets", "graph", "gates", "events", "agents"].into_iter().enumerate() {
        println!("from a key to the whole frame, {view}: {:.1?}", median(rounds.iter().map(|it| it[at]).collect()));
    }
}

/// It counts the git commands that the daemon runs too.
pub fn idle() {
    let world = fifty_agents();
    world.take_your_time();
    std::thread::sleep(Duration::from_secs(125));
    let ours = Processes::of(&world, "swarmdeck");
    let before = ours.cpu(true);
    std::thread::sleep(Duration::from_secs(120));
    println!("50 idle agents: {:.3}% of a core", (ours.cpu(true) - before) / 1.2);
}
