//! Each stated limit is refused by name, by processes that may not take much memory.

use swarmdeck::model::*;

use crate::support::*;

/// Whatever it starts, the daemon too, may have this many KiB of data.
fn capped(world: &World, script: &str) -> String {
    world.sh(&format!("ulimit -d 400000; {{ {script}; }} 2>&1 || true"))
}

#[test]
fn input_past_a_limit_is_refused_under_a_cap_on_memory() {
    let world = World::new("");
    world.ticket("A", "", "true");
    let huge = |path: &str| format!("dd if=/dev/null of={path} bs=1048576 seek=8192 2>/dev/null");
    let nested = |open: &str| format!("yes '{open}' | head -n 100000 | tr -d '\\n'");
    let cases = [
        (
            format!("{}; $DECK status; rm .swarm/tickets/B.md", huge(".swarm/tickets/B.md")),
            "B.md is larger than the limit of 1.0 MiB",
        ),
        ("yes | $DECK add".into(), "is over 1.0 MiB"),
        (format!("{}; $DECK import ../big.json", huge("../big.json")), "larger than the limit of 32.0 MiB"),
        (format!("{} > ../deep.json; $DECK import ../deep.json", nested("{\"a\":")), "deep.json"),
        (
            format!(
                "{{ printf -- '---\\nowns: '; {}; printf '\\n---\\nx'; }} > .swarm/tickets/B.md; $DECK status; rm .swarm/tickets/B.md",
                nested("[")
            ),
            "B.md:2",
        ),
        (
            format!(
                "cp .swarm/config.toml ..; {{ printf 'copy = '; {}; }} > .swarm/config.toml; $DECK status; mv ../config.toml .swarm",
                nested("[")
            ),
            "config.toml:1",
        ),
        (
            "cd .swarm/tickets; seq -f T%g.md 10000 | xargs touch; $DECK status; rm T*".into(),
            "cannot hold over 10000 tickets",
        ),
    ];
    for (script, refusal) in cases {
        assert_has(&capped(&world, &script), refusal);
    }
    let send = swarmdeck::api::Request::Send { ticket: "A".into(), text: "x".repeat(300 << 10), now: false };
    assert_has(&world.client().call::<Delivery>(send).unwrap_err().to_string(), "over 256 KiB");
    let mut flood = swarmdeck::system::socket::connect(&world.home.daemon_socket()).unwrap();
    assert!((0..1024).any(|_| std::io::Write::write_all(&mut flood, &[b'x'; 1 << 20]).is_err()));
    assert_eq!(world.client().call::<Status>(swarmdeck::api::Request::Status).unwrap().tickets.len(), 1);
}

#[test]
fn a_log_keeps_its_newest_part_under_a_cap_on_memory() {
    let world = World::new("");
    world.ticket("A", "", "yes \"$(seq -s ' ' 30)\" | head -c 26000000; echo; echo the end; touch a");
    assert_has(&capped(&world, "$DECK run"), "PHASE_GATE");
    let log = capped(&world, "$DECK logs A");
    assert!(log.starts_with("[earlier output is over the size limit") && log.ends_with("the end"));
    assert!((8 << 20..=16 << 20).contains(&log.len()), "{}", log.len());
}
