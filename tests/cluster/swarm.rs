//! Swarms on a real Nomad cluster, and what they survive.

use std::{collections::BTreeSet, time::Duration};

use swarmdeck::model::*;

use crate::{
    nomad::*,
    support::{
        model::{Cue, Model},
        *,
    },
};

const AWAY: &str = "runner = 'nomad'\nmerge = 'auto'\nverify = 'true'";

const CUES: [Cue; 2] = [
    Cue { when: "Paint the shed", command: Some("echo shed > shed"), answer: "SWARM: BLOCKED Which colour?" },
    Cue { when: "Use teal", command: Some("echo teal > colour"), answer: "SWARM: DONE" },
];

/// It notes its node in the file of its name, and waits for a word.
const WAITS: &str =
    "echo $NODE >> $SWARMDECK_TICKET; echo ready on $NODE; read -r word; echo \"$word\" >> $SWARMDECK_TICKET";

#[track_caller]
fn assert_landed_once_at_no_cost(world: &World, cluster: &Cluster) {
    let (status, landings) = (world.status(), world.entries(EntryKind::Landed));
    for ticket in &status.tickets {
        let landed = landings.iter().filter(|entry| entry.starts_with(&format!("{} landed", ticket.id))).count();
        assert_eq!((ticket.status, ticket.attempts, landed), (TicketStatus::Done, 1, 1), "{}", world.ok("events"));
    }
    assert_eq!(cluster.jobs().len(), 0);
}

fn until_fetched(world: &World, id: &str) {
    let file = std::path::Path::new(&world.view(id).worktree.unwrap()).join(id);
    eventually("work in progress here", || file.exists());
}

#[test]
#[ignore = "needs nomad and codex"]
fn twenty_tickets_land_across_both_nodes_one_of_them_by_codex() {
    isolated(|| {
        let model = Model::start(&CUES);
        let variables = [("DUMMY_KEY".into(), "dummy".into())].into();
        let cluster =
            Cluster::start(Plan { memory_mb: Some(4200), port: Some(model.port()), variables, ..Plan::default() });
        let mut donor = World::bare("home");
        model.serve(&mut donor);
        NODES.iter().for_each(|node| drop(cluster.sh(&format!("cp -r {}/.codex {node}/", donor.dir.display()))));
        let world = cluster.world(&format!("{AWAY}\ncopy = ['.env']\nsetup = 'git rev-parse main'"));
        world.sh("echo hunter2 > .env; echo '*.junk' > ../ignored; git config core.excludesFile $OUT/ignored");
        for number in 1..20 {
            let depends = if number > 12 { format!("depends: T{}", number - 12) } else { String::new() };
            let script = "test ! -e $OUT && grep -q hunter2 .env && ! env | grep NOMAD_ && sleep 1 && touch a.junk && echo $NODE > $SWARMDECK_TICKET";
            world.ticket(&format!("T{number}"), &depends, script);
        }
        world.write(".swarm/tickets/shed.md", "---\nagent: codex\npriority: 9\n---\nPaint the shed.");
        assert_has(&world.exits(11, "run"), "asks you\n    Which colour?");

        let (job, node) = (cluster.jobs()[0]["ID"].as_str().unwrap().to_owned(), world.view("shed").node.unwrap());
        let specification = cluster.sh(&format!("nomad job inspect {job}"));
        assert!(["hunter2", "Paint", &cluster.variables["NOMAD_TOKEN"]].iter().all(|it| !specification.contains(it)));
        let (_outer, room) = world.terminal(160, 45, "$DECK");
        room.until("the tile", |text| text.contains("Which colour?") && text.contains(&format!("on {node}")));
        room.keys("mUse teal\r").shows("shed: submitted");
        world.ok("run");

        assert_landed_once_at_no_cost(&world, &cluster);
        assert_eq!(world.sh("cat colour; cat T* | sort -u; git ls-files | wc -l"), "teal\nash\nbirch\n22");
        assert!(world.view("shed").usage[0].tokens.total() > 0);
        assert_has(&world.ok("logs shed"), "Which colour?");
        eventually("no worktree on a node", || cluster.sh("find ash birch -name .env").is_empty());
    });
}

#[test]
#[ignore = "needs nomad"]
fn a_killed_node_spends_no_attempt_and_its_work_goes_on_elsewhere() {
    isolated(|| {
        let mut cluster = Cluster::start(Plan::default());
        let world = cluster.world(&format!("{AWAY}\nnode_timeout = '2s'"));
        world.ticket("A", "", &format!("test -e A || {{ touch made; git add made; git commit -qm made; }}; {WAITS}"));
        world.ok("start");
        world.agent("A", "ready");
        until_fetched(&world, "A");
        let first = world.view("A").node.unwrap();
        let second = NODES.into_iter().find(|node| *node != first).unwrap();
        cluster.kill(&first);
        world.until(|status| status.tickets[0].node.as_deref() == Some(second));
        world.agent("A", &format!("ready on {second}"));
        world.ok("tmux send-keys -t A last Enter");
        world.ok("run");
        assert_landed_once_at_no_cost(&world, &cluster);
        assert_eq!(world.sh("cat A; git log --format=%s -- made"), format!("{first}\n{second}\nlast\nmade"));
    });
}

#[test]
#[ignore = "needs nomad"]
fn a_line_that_is_cut_for_thirty_seconds_ends_no_agent() {
    isolated(|| {
        let mut cluster = Cluster::start(Plan { shared_disk: true, ..Plan::default() });
        let world = cluster.world(AWAY);
        world.ticket("A", "", WAITS);
        world.ticket("B", "", "echo ready; until test -e $OUT/go; do sleep 0.1; done; touch B; echo said meanwhile");
        world.ok("start");
        world.agent("A", "ready");
        world.agent("B", "ready");
        let (_outer, room) = world.terminal(160, 30, "$DECK");
        room.shows("ready on");
        NODES.iter().for_each(|node| cluster.cut(node, true));
        let cut_for = std::thread::spawn(|| std::thread::sleep(Duration::from_secs(30)));
        world.write("../go", "");
        assert_eq!(world.ok("send A hello"), "queued\n");
        room.shows("out of reach");
        cut_for.join().unwrap();
        NODES.iter().for_each(|node| cluster.cut(node, false));
        world.ok("run");
        assert_landed_once_at_no_cost(&world, &cluster);
        assert_eq!((world.sh("sed 1d A"), world.entries(EntryKind::Started).len()), ("Supervisor: hello".into(), 2));
        assert_has(&world.ok("logs B"), "said meanwhile");
    });
}

#[test]
#[ignore = "needs nomad"]
fn a_node_that_returns_lands_nothing_stale_and_keeps_what_it_had() {
    isolated(|| {
        let mut cluster = Cluster::start(Plan { shared_disk: true, ..Plan::default() });
        let world = cluster.world(&format!("{AWAY}\nnode_timeout = '2s'"));
        world.ticket("A", "", "echo ready on $NODE; until test -e $OUT/$NODE; do sleep 0.1; done; echo $NODE > A");
        world.ok("start");
        world.agent("A", "ready");
        let first = world.view("A").node.unwrap();
        let second = NODES.into_iter().find(|node| *node != first).unwrap();
        cluster.cut(&first, true);
        world.write(format!("../{first}"), "");
        world.until(|status| status.tickets[0].node.as_deref() == Some(second));
        cluster.cut(&first, false);
        let saved = format!("git -C {first}/.local/state/swarmdeck/cache/* show refs/swarmdeck/A/1:A || true");
        eventually("its work saved on the node", || cluster.sh(&saved) == first);
        world.write(format!("../{second}"), "");
        world.ok("run");
        assert_landed_once_at_no_cost(&world, &cluster);
        assert_eq!(world.sh("git log --format= -p -- A | grep '^+[a-z]'"), format!("+{second}"));
    });
}

#[test]
#[ignore = "needs nomad"]
fn a_killed_daemon_or_proxy_loses_nothing() {
    isolated(|| {
        let cluster = Cluster::start(Plan::default());
        let world = cluster.world(&format!("{AWAY}\nmax_agents = 4"));
        world.ticket("A", "priority: 9", WAITS);
        world.ticket("B", "priority: 9", "test -e B || { touch B; echo ready; read -r never; }");
        (1..9).for_each(|number| world.ticket(&format!("T{number}"), "", "touch $SWARMDECK_TICKET"));
        world.ok("start");
        for landed in 0..6 {
            world.until(|status| status.tickets.iter().filter(|ticket| ticket.is_finished()).count() >= landed);
            world.kill_daemon();
        }
        world.agent("B", "ready");
        let proxy = swarmdeck::pane::live_panes(&world.home).into_iter().find(|pane| pane.label.name == "B").unwrap();
        swarmdeck::system::process::signal(proxy.host_pid, swarmdeck::system::process::Signal::KILL);
        world.agent("A", "ready");
        world.ok("send A hello");
        world.ok("run");
        assert_landed_once_at_no_cost(&world, &cluster);
        assert_eq!((world.sh("sed 1d A"), world.entries(EntryKind::Started).len()), ("Supervisor: hello".into(), 11));
    });
}

#[test]
#[ignore = "needs nomad"]
fn overflow_takes_what_the_machine_cannot_and_a_full_cluster_says_why() {
    isolated(|| {
        let cluster = Cluster::start(Plan { memory_mb: Some(1500), ..Plan::default() });
        let world = cluster.world("runner = 'overflow'\nmerge = 'auto'\nverify = '! env | grep NOMAD_'");
        world.machine("max_agents = 1");
        let ids = ["A", "B", "C", "D"];
        ids.iter().for_each(|id| world.ticket(id, "", WAITS));
        world.ok("start");
        let is_full =
            |ticket: &&TicketView| ticket.reason.as_ref().is_some_and(|it| it.contains("memory is exhausted on 2"));
        let status = world.until(|status| status.tickets.iter().any(|it| is_full(&it)) && status.agents == 3);
        let waiting = status.tickets.iter().find(is_full).unwrap();
        let places: BTreeSet<_> =
            status.tickets.iter().filter(|it| it.id != waiting.id).map(|it| it.node.as_deref()).collect();
        assert_eq!((places, status.signal), ([None, Some("ash"), Some("birch")].into(), Signal::Running));
        for id in ids.into_iter().filter(|id| *id != waiting.id.as_str()).chain([waiting.id.as_str()]) {
            world.agent(id, "ready");
            world.ok(&format!("send {id} go"));
        }
        world.ok("run");
        assert_landed_once_at_no_cost(&world, &cluster);
    });
}

#[test]
#[ignore = "needs nomad"]
fn edits_on_both_sides_are_kept_and_conflicts_and_screenshots_travel() {
    isolated(|| {
        let cluster = Cluster::start(Plan { shared_disk: true, ..Plan::default() });
        let world = cluster.world(
            "agent = 'talker'\nmerge = 'auto'\nverify = 'true'\nscreenshots = ['A']\n[[routes]]\nrunner = 'nomad'",
        );
        let turns = r"echo agent | tee README both > A; echo ready; hear; cat mine > seen; printf GIF8 > .swarm-screenshots/a.gif; say 'SWARM: DONE'; hear; git rev-parse -q --verify MERGE_HEAD && grep -q '<<<<' README && echo resolved > README; git commit -qam resolved; say 'SWARM: DONE'";
        world.ticket("A", "", turns);
        world.ok("start");
        world.agent("A", "ready");
        let worktree = world.view("A").worktree.unwrap();
        world.sh(&format!("echo person > '{worktree}/mine'; echo base > README; git commit -qam base"));
        assert_eq!(world.ok("send A go"), "submitted\n");
        world.ok("run");
        assert_eq!(
            world.sh("cat README both seen mine; git show refs/swarmdeck/A/screenshots:a.gif"),
            "resolved\nagent\nperson\nperson\nGIF8"
        );
        assert_eq!(world.sh("git log -1 --format=%p main | wc -w"), "2");

        world.ticket("B", "", "echo agent > B; echo ready; hear; say 'SWARM: DONE'");
        world.agent("B", "ready");
        world.sh(&format!("echo person > '{}/B'", world.view("B").worktree.unwrap()));
        world.ok("send B go");
        world.ok("run");
        assert_eq!(world.sh("cat B; git show refs/swarmdeck/B/replaced-1:B"), "agent\nperson");
    });
}

#[test]
#[ignore = "needs nomad"]
fn doctor_asks_each_node_and_a_bad_token_or_template_reaches_the_inbox() {
    isolated(|| {
        let cluster = Cluster::start(Plan::default());
        let mut world = cluster.world(AWAY);
        world.ticket("A", "", "echo $FROM_TEMPLATE > A");
        let said = world.ok("doctor");
        NODES.iter().for_each(|node| assert_has(&said, &format!("node {node} git")));
        assert_has(&said, concat!("swarmdeck ", env!("CARGO_PKG_VERSION")));

        let usual = include_str!("../../src/assets/job.hcl");
        for (template, cause) in
            [(usual.replace("\"swarmdeck\"\n", "\"absent\"\n"), "absent"), ("job {".into(), "input.hcl:1")]
        {
            world.write(".swarm/job.hcl", template);
            assert_has(&world.exits(1, "doctor"), cause);
            assert_has(&world.exits(11, "run"), cause);
        }
        world.write(".swarm/job.hcl", usual.replace("kill_timeout", "env { FROM_TEMPLATE = \"yes\" }\nkill_timeout"));
        world.environment.remove("NOMAD_TOKEN");
        assert_has(&world.exits(11, "run"), "Check NOMAD_TOKEN");
        world.environment.extend(cluster.variables.clone());
        world.ok("run");
        assert_landed_once_at_no_cost(&world, &cluster);
        assert_eq!(world.sh("cat A"), "yes");
    });
}

#[test]
#[ignore = "needs nomad"]
fn the_suites_of_the_workspace_and_of_conversations_pass_on_the_cluster() {
    isolated(|| {
        let cluster = Cluster::start(Plan { shared_disk: true, ..Plan::default() });
        let settings = "[user]\nname = Node\nemail = node@example.invalid\n[protocol \"file\"]\nallow = always";
        NODES.iter().for_each(|node| std::fs::write(cluster.path(node).join(".gitconfig"), settings).unwrap());
        let mut suite = std::process::Command::new(std::env::current_exe().unwrap());
        let ran = ran(suite
            .args(["workspace::", "conversation::", "--test-threads", "4"])
            .envs(&cluster.variables)
            .env(ON_CLUSTER, "1"));
        assert!(ran.code == 0 && !ran.out.contains(" 0 passed"), "{}{}", ran.out, ran.err);
        assert!(cluster.sh("ls -d */.local/state/swarmdeck/cache/* | wc -l").parse::<u32>().unwrap() > 20);
    });
}
