//! Agents outlive everything else.

use swarmdeck::{
    model::*,
    pane::live_panes,
    system::process::{self, Signal},
};

use crate::support::*;

#[test]
fn killing_the_daemon_and_the_control_room_and_replacing_the_binary_ends_no_agent() {
    let mut world = World::new("max_attempts = 1");
    world.sh("cp $DECK $OUT/deck");
    world.environment.insert("DECK".into(), world.dir.join("deck").to_string_lossy().into_owned());
    let script = "i=0; while [ ! -e $OUT/stop-$SWARMDECK_TICKET ]; do i=$((i+1)); echo line $i; sleep 0.01; done; echo $i > count-$SWARMDECK_TICKET; test $SWARMDECK_TICKET != T0 || exit 42";
    let ids: Vec<_> = (0..7).map(|number| format!("T{number}")).collect();
    ids.iter().for_each(|id| world.ticket(id, "", script));
    world.sh("$DECK start");
    let agents: Vec<_> = ids.iter().map(|id| world.agent(id, "line")).collect();
    let (outer, room) = world.terminal(160, 40, "exec $DECK");
    room.shows("7 of 7 agents");
    let before = live_panes(&world.home);

    process::signal(live_panes(&outer.home)[0].pid, Signal::KILL);
    room.ended();
    world.kill_daemon();
    world.sh(&format!("rm $DECK; cp '{EXE}' $DECK; touch $OUT/stop-T0"));
    agents[0].ended();
    assert_eq!(live_panes(&world.home), before[1..]);

    world.sh("$DECK status");
    assert_has(&world.until_stage("T0", StageName::Halted).reason.unwrap(), "exited with code 42");
    ids.iter().for_each(|id| world.write(format!("../stop-{id}"), ""));
    world.exits(11, "run");
    for id in &ids[1..] {
        let count: u32 = world.sh(&format!("git show swarm/integration:count-{id}")).parse().unwrap();
        assert!(world.ok(&format!("logs {id}")).lines().eq((1..=count).map(|number| format!("line {number}"))));
        assert_eq!(world.view(id).attempts, 1);
    }
}

#[test]
fn killing_one_host_harms_no_other_pane_and_costs_no_attempt() {
    let world = World::new("");
    world.ticket("A", "", "test ! -e first || exit 0; touch first; (trap '' HUP; exec sleep 600) & echo $! > $OUT/orphan; echo ready; read -r go");
    world.ticket("B", "", "echo ready; read -r go; touch b");
    world.ok("start");
    world.agent("A", "ready");
    let other = world.agent("B", "ready");
    process::signal(live_panes(&world.home)[0].host_pid, Signal::KILL);
    assert_eq!(world.until_stage("A", StageName::Landed).attempts, 1);
    assert!(!is_running(&world.sh("cat $OUT/orphan")));
    other.keys("\r");
    world.exits(10, "run");
    assert_eq!(world.entries(EntryKind::Started).len(), 3);
}

#[test]
fn a_daemon_killed_again_and_again_lands_each_ticket_once() {
    let world = World::new("merge = 'auto'\nverify = 'true'\nmax_agents = 3");
    (0..12).for_each(|number| world.ticket(&format!("T{number}"), "", "echo once >> $SWARMDECK_TICKET"));
    world.ok("start");
    for landed in 1..10 {
        world.until(|status| status.tickets.iter().filter(|ticket| ticket.is_finished()).count() >= landed);
        world.kill_daemon();
    }
    world.ok("status");
    world.until(|status| status.signal == swarmdeck::model::Signal::AllDone);
    assert_eq!(world.sh("cat T*"), ["once"; 12].join("\n"));
    assert_eq!((world.entries(EntryKind::Landed).len(), world.entries(EntryKind::Started).len()), (12, 12));
}

#[test]
fn a_newer_or_damaged_database_is_refused_and_left_alone() {
    let world = World::new("");
    world.ok("start");
    world.ok("daemon stop");
    rusqlite::Connection::open(world.home.daemon().join("state.db"))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let (path, read) = (world.home.daemon().join("state.db"), |path: &_| std::fs::read(path).unwrap());
    let newer = read(&path);
    assert_has(&world.exits(1, "status"), "Upgrade swarmdeck");
    assert!(read(&path) == newer);
    for damaged in [&newer[..newer.len() / 2 + 7], &newer[50..]] {
        let mut damaged = damaged.to_vec();
        // Where SQLite keeps `user_version`.
        damaged[63] = 1;
        std::fs::write(&path, &damaged).unwrap();
        let said = world.exits(1, "status");
        ["state.db", "move it away"].iter().for_each(|part| assert_has(&said, part));
        assert!(read(&path) == damaged);
    }
}

#[test]
fn racing_commands_start_one_daemon_whose_folder_is_private() {
    let world = World::new("");
    world.ticket("A", "", "touch a");
    world.sh("umask 000; for n in $(seq 20); do ($DECK status > /dev/null && $DECK daemon status --json > $OUT/seen-$n) & done; wait");
    let pid = |number| {
        serde_json::from_str::<serde_json::Value>(&world.sh(&format!("cat $OUT/seen-{number}"))).unwrap()["pid"]
            .as_u64()
            .unwrap()
    };
    assert!((1..=20).all(|number| pid(number) == pid(1)));
    world.exits(10, "run");
    let mode = |path: &std::path::Path| std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap());
    for secret in [world.home.daemon_socket(), world.home.daemon_log(), world.home.live(), world.home.panes()] {
        let mut ours = secret.ancestors().take_while(|path| *path != world.dir && path.parent().is_some());
        assert!(ours.any(|path| mode(path) & 0o077 == 0), "{}", secret.display());
    }
}

#[test]
fn a_database_of_each_format_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("../formats/state-1.sql")).unwrap();
    let store = swarmdeck::store::Store::open(&path).unwrap();
    let project = store.projects().unwrap().remove(0);
    assert_eq!(store.entries(&project.key, 0, 1000).unwrap().len() as u64, project.stored.state.last_entry);
    let status = swarmdeck::swarm::Swarm::new(project.stored, jiff::Timestamp::now()).status(&project.key);
    let stages = status.tickets.iter().map(|ticket| format!("{} {}", ticket.id, ticket.stage));
    assert_eq!(text::list(stages), "halted halted, landed landed, ready ready, working working, later waiting");
}
