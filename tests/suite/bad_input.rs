//! Each mistake is named with its place, spends no attempt and leaves no debris.

use crate::support::*;

#[track_caller]
fn refused(world: &World, wanted: &[&str]) {
    let before = world.sh("git for-each-ref; git worktree list");
    let said = world.exits(1, "run");
    wanted.iter().for_each(|wanted| assert_has(&said, wanted));
    assert_eq!(world.sh("git for-each-ref; git worktree list"), before);
    assert!(!world.home.panes().exists());
}

#[test]
fn broken_tickets() {
    type Files = &'static [(&'static str, &'static str)];
    let cases: [(Files, &[&str]); 12] = [
        (
            &[("A", "depends: [B]"), ("B", "depends: [C]"), ("C", "title: x\ndepends: [A]")],
            &["A.md:2", "A -> B -> C -> A"],
        ),
        (&[("A", "depends: [A]")], &["A -> A"]),
        (&[("login", ""), ("B", "title: x\ndepends: [logn]")], &["B.md:3", "logn", "did you mean `login`"]),
        (&[("A", "depends: [B]"), ("B", "phase: 2")], &["A.md:2", "later phase 2"]),
        (&[("A", "title: x\ndepend: [B]")], &["A.md:3:1", "did you mean `depends`"]),
        (&[("A", "phase: soon")], &["A.md:2:8"]),
        (&[("A", "merge: always")], &["A.md:2", "\"phase\", \"ticket\", \"auto\""]),
        (&[("my ticket", "")], &["my ticket.md", "cannot be a ticket id"]),
        (&[("a..b", "")], &["a..b.md", "branch name"]),
        (&[("Integration", "")], &["Integration.md", "own branch"]),
        (&[("A", "branch: a b")], &["A.md:2", "branch name"]),
        (&[("A", "agent: plane")], &["A.md:2", "did you mean `plain`"]),
    ];
    let world = World::new("");
    for (tickets, wanted) in cases {
        world.sh("rm -f .swarm/tickets/*");
        tickets.iter().for_each(|(id, front)| world.ticket(id, front, "touch x"));
        refused(&world, wanted);
    }
}

/// Other systems' disks cannot hold both files.
#[cfg(target_os = "linux")]
#[test]
fn ids_that_differ_only_in_case() {
    let world = World::new("");
    world.ticket("p1", "", "touch x");
    world.ticket("P1", "", "touch x");
    refused(&world, &["p1.md", "P1 and p1 differ only in letter case"]);
}

#[test]
fn broken_configs() {
    let cases: [(&str, &[&str]); 8] = [
        ("verfy = 'x'", &["config.toml:2:1", "did you mean `verify`"]),
        ("max_agents = 0", &["config.toml:2:14", "between 1 and 256"]),
        ("stall_after = 'soon'", &["config.toml:2", "\"15m\""]),
        ("copy = ['../x']", &["config.toml:2", "inside the repository"]),
        ("base = 'trunk'", &["config.toml", "trunk"]),
        ("verify = ", &["config.toml:2"]),
        (
            "agent = 'gone'\n[agents.gone]\ncommand = ['no-such-program']",
            &["config.toml", "no-such-program", "not on PATH"],
        ),
        ("[agents.x]\ncomand = []", &["config.toml:3:1", "did you mean `command`"]),
    ];
    let world = World::new("");
    world.ticket("A", "", "touch x");
    for (config, wanted) in cases {
        world.config(config);
        refused(&world, wanted);
    }
}

#[test]
fn files_that_are_not_what_they_seem() {
    let world = World::new("");
    let cases: [(&[u8], &str); 4] = [
        (b"---\ntitle: x\nwork", "A.md:1: the front matter"),
        (b"ok\ncaf\xe9", "A.md:2: this is not UTF-8"),
        (b"w\0o\0", "UTF-16"),
        (&[b'x'; 2 << 20], "larger than"),
    ];
    for (bytes, wanted) in cases {
        world.write(".swarm/tickets/A.md", bytes);
        refused(&world, &[wanted]);
    }
}

#[test]
fn a_repository_with_no_commits_or_no_identity() {
    let world = World::bare("home");
    assert_has(&world.exits(1, "init"), "no commits");
    assert_has(&world.exits(1, "status"), "swarmdeck init");
    world.config("");
    world.ticket("A", "", "touch x");
    refused(&world, &["no commits", "the café"]);
    world.first_commit();
    world.sh("git config --global --unset user.email");
    refused(&world, &["no identity", "user.email"]);
}

#[test]
fn an_agent_that_cannot_be_started_spends_no_attempt() {
    let world = World::new("agent = 'odd'\n[agents.odd]\ncommand = ['./odd']");
    world.sh("echo '#!/no/such/shell' > odd; chmod +x odd");
    world.ticket("A", "", "touch x");
    assert_has(&world.exits(11, "run"), "its first line");
    assert_eq!(world.view("A").attempts, 0);
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let world = World::new("");
    world.write(".swarm/config.toml", "\u{feff}\r\nMax_Agents = 3\r\nMERGE = \"Ticket\"\r\n");
    world.write(".swarm/tickets/01.md", "No front matter.");
    world.write(".swarm/tickets/empty.md", "---\n---\n\n");
    world.write(
        ".swarm/tickets/Übung.MD",
        "\u{feff}\r\n--- \r\nTitle: Größe\r\n\r\nDepends: [01, EMPTY]\r\nowns:\r\n---\r\n\r\nWork.\r\n",
    );
    world.write(".swarm/tickets/.#01.md", "---");
    let (status, view) = (world.status(), world.view("Übung"));
    assert_eq!(
        (status.max_agents, view.title.as_str(), swarmdeck::model::text::list(view.depends)),
        (3, "Größe", "01, empty".into())
    );
    assert_has(&world.ok("inbox"), "empty cannot start\n    its prompt is empty");
}

#[test]
fn a_long_state_path_with_spaces_works() {
    let world = World::bare(&"très long/".repeat(20));
    world.first_commit();
    world.config("agent = 'talker'");
    world.ticket("Übung", "", "touch ü; say 'SWARM: DONE'");
    world.exits(10, "run");
    assert_eq!(world.sh("git ls-tree -z --name-only swarm/integration"), "README\0ü\0");
}

#[test]
fn text_from_agents_cannot_drive_the_terminal() {
    let world = World::new("max_attempts = 1");
    world.ticket("A", r#"title: "a\e]0;owned\a""#, r"printf '\033]0;owned\007\033[31mred'; exit 1");
    for command in ["run", "status", "inbox", "events", "logs A", "dispatch"] {
        let said = world.deck(command).out;
        assert!(!said.is_empty() && !said.contains(['\x1b', '\x07']), "{command}: {said:?}");
    }
}

#[test]
fn usage_errors_exit_2_and_others_1() {
    let world = World::new("");
    world.ticket("login", "", "touch x");
    world.exits(2, "statsu");
    assert_has(&world.exits(1, "retry logn"), "did you mean `login`");
    assert_has(&world.exits(1, "-p nothing status"), "no project is named");
    assert_has(&world.exits(1, "send login hello"), "no agent running");
    assert_has(&world.exits(1, "approve"), "not waiting for approval");
    assert_has(&world.exits(1, ""), "needs a terminal");
}

#[test]
fn waiting_for_a_draft_is_put_to_the_human() {
    let world = World::new("");
    world.ticket("A", "draft: true", "touch a");
    world.ticket("B", "depends: [A]", "touch b");
    assert_has(&world.exits(11, "run"), "waits for A, which is a draft");
}
