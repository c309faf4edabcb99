//! The guards, and reviewers on this machine.

use swarmdeck::model::*;

use crate::support::*;

/// Each reviewer is a script in `$OUT` with its name.
fn reviewed_by(config: &str, reviewers: &[(&str, &str, &str)]) -> World {
    let table = |(name, keys, _): &(&str, &str, &str)| {
        format!("[[reviewers]]\nagent = '{name}'\n{keys}\n[agents.{name}]\ncommand = ['sh', '-c', '. $OUT/{name}']\n")
    };
    let world = World::new(&format!("{config}\n{}", reviewers.iter().map(table).collect::<String>()));
    let helpers = r#"find() { echo "{\"findings\": [{\"severity\": \"$1\", \"path\": \"a\", \"line\": 1, \"text\": \"$2\"}]}"; }
        pass() { echo '{"findings": []}'; }"#;
    reviewers.iter().for_each(|(name, _, script)| world.write(format!("../{name}"), format!("{helpers}\n{script}")));
    world
}

#[test]
fn reviewers_run_side_by_side_on_a_copy_and_each_finding_is_sent_once() {
    let strict = "cat > $OUT/asked; echo > $OUT/meet; touch planted; if grep -q fixed a; then pass; else find high 'It is off by one'; fi";
    let weak = "read -r met < $OUT/meet; ls -A | xargs > $OUT/saw; find high 'I would rename it'";
    let world = reviewed_by(
        "merge = 'ticket'",
        &[("strict", "focus = 'money'", strict), ("weak", "blocks_at = 'critical'", weak)],
    );
    world.sh("mkfifo $OUT/meet");
    let script = "cat \"$SWARMDECK_PROMPT_FILE\" >> $OUT/prompts; touch .mcp.json; if [ -e a ]; then echo fixed; else echo first; fi > b; mv b a";
    world.ticket("A", "", script);
    let said = world.exits(11, "run");
    assert_has(&said, "✓ review by strict: no findings\n    ✓ review by weak: 1 finding below critical");
    assert_has(&said, "A: weak [high] a:1: I would rename it");
    let (prompts, asked) = (world.sh("cat $OUT/prompts"), world.sh("cat $OUT/asked"));
    assert_eq!(["off by one", "would rename"].map(|text| prompts.matches(text).count()), [1, 1]);
    ["Do this.", "+fixed", "money", "- [high] a:1: It is off by one"].iter().for_each(|text| assert_has(&asked, text));
    assert!(!world.sh("cat $OUT/saw").contains(".mcp.json"));
    world.ok("approve A");
    world.ok("run");
    assert_eq!(world.sh("ls | xargs; git worktree list | grep -c reviews || true"), "README a\n0");
}

#[test]
fn a_reviewer_that_errors_rambles_or_hangs_has_not_passed() {
    let unless_mended = |fault: &str| format!("if [ -e $OUT/mended ]; then pass; else {fault}; fi");
    let [crash, ramble, hang] =
        ["pass; echo 'it broke' >&2; exit 3", "echo 'Looks good to me.'", "sleep 100"].map(unless_mended);
    let reviewers = [("crash", "", &*crash), ("ramble", "", &*ramble), ("hang", "timeout = '2s'", &*hang)];
    let world = reviewed_by("merge = 'auto'\nverify = 'true'", &reviewers);
    world.ticket("A", "", "touch a");
    let said = world.exits(11, "run");
    for note in [
        "it exited with code 3: it broke",
        "its answer has no `findings`",
        "it said nothing for 2s",
        "swarmdeck retry A",
    ] {
        assert_has(&said, note);
    }
    world.sh("test ! -e a; touch $OUT/mended");
    world.ok("retry A");
    world.ok("run");
    assert_eq!((world.view("A").attempts, world.entries(EntryKind::Started).len()), (1, 1));
}

#[test]
fn a_reviewers_usage_limit_is_waited_out() {
    let script = "if [ -e $OUT/tried ]; then pass; else touch $OUT/tried; echo 'You hit your usage limit'; exit 1; fi";
    let world = reviewed_by("provider_retry = '10ms'", &[("busy", "", script)]);
    world.ticket("A", "", "touch a");
    assert!(!world.exits(10, "run").contains("Nobody reviewed"));
}

#[test]
fn init_makes_each_installed_agent_a_reviewer() {
    let mut world = World::bare("home");
    world.first_commit();
    world.sh(
        "mkdir $OUT/bin; ln -s $(command -v git) $OUT/bin; for it in codex claude; do cp /bin/sh $OUT/bin/$it; done",
    );
    let path = world.environment.insert("PATH".into(), format!("{}/bin", world.dir.display())).unwrap();
    assert_has(&world.ok("init"), "codex, claude");
    world.environment.insert("PATH".into(), path);
    assert_has(&world.sh("cat .swarm/config.toml"), "agent = \"claude\"\nblocks_at = \"critical\"");
}

#[test]
fn in_every_mode_a_guard_holds_the_change_for_a_human() {
    for merge in ["phase", "ticket", "auto"] {
        let world = World::new(&format!("merge = '{merge}'\nverify = 'true'\nprotected = ['db/*.sql']"));
        world.sh("mkdir tests; seq 20 > tests/old.rs; seq 40 60 > tests/moved.rs; git add -A; git commit -qm tests");
        let tickets = [
            (
                "config",
                "mkdir .swarm; touch .swarm/config.toml; git add -f .swarm",
                "changes the protected .swarm/config.toml",
            ),
            ("own", "mkdir db; touch db/1.sql", "changes the protected db/1.sql"),
            ("deleted", "git mv tests/old.rs old.txt", "deletes the test file tests/old.rs"),
            ("skipped", "echo '* -diff' > .gitattributes; echo '#[ignore]' > b.rs", "adds a skip marker at b.rs:1"),
        ];
        tickets.iter().for_each(|(id, script, _)| world.ticket(id, "", script));
        world.ticket("stray", "owns: tests/\nmerge: ticket", "git mv tests/moved.rs tests/kept.rs; touch elsewhere");
        let said = world.exits(11, "run");
        tickets.iter().for_each(|(.., alarm)| assert_has(&said, &format!("◆ guard: it {alarm}")));
        assert_has(&said, "stray is ready to go into main");
        assert_has(&said, "stray edits outside its `owns`: elsewhere");
        assert_eq!((world.entries(EntryKind::Landed).len(), world.status().inbox.len()), (0, 5));
        world.ok("approve own");
        world.until_stage("own", StageName::Landed);
    }
}

#[test]
fn a_secret_and_a_missing_screenshot_go_back_to_the_agent() {
    let world = World::new("max_fix_rounds = 0\nscreenshots = ['ui/']\nallow_secrets = ['fixtures/']");
    world.write("../private.png", b"\x89PNG\r\n\x1a\n");
    world.ticket("leak", "", "printf 'x\\nAKIA%016d' 7 > keys");
    world.ticket("fixture", "", "mkdir fixtures; printf 'AKIA%016d' 7 > fixtures/keys");
    world.ticket(
        "ui",
        "",
        "mkdir ui; touch ui/a; cd .swarm-screenshots; echo text > a.png; ln -s $OUT/private.png b.png",
    );
    let said = world.exits(11, "run");
    assert_has(&said, "looks like a secret at keys:2 (an AWS access key)");
    assert_has(&said, "A change to ui/a needs a screenshot");
    assert_eq!((said.contains("AKIA0"), world.view("fixture").stage), (false, StageName::Landed));
}
