//! The orchestrator, the context, routes and schedules, with a script in the agent's place.

use swarmdeck::model::*;

use crate::support::*;

/// The orchestrator is this script, with its model as `$1`.
fn led_by(config: &str, keys: &str, script: &str) -> World {
    let chief = "[agents.chief]\ncommand = ['sh', '-c', '. $OUT/chief', 'sh']\nmodel_args = ['{model}']";
    let world =
        World::new(&format!("{config}\n[[routes]]\nkind = 'unused'\n[orchestrator]\nagent = 'chief'\n{keys}\n{chief}"));
    world.write("../chief", format!("prompt=$(cat)\n{script}"));
    world.write("../vault/calls/acme.md", "# Call with Acme\nThey asked for sharing of templates.\n");
    world
}

#[test]
fn plan_files_drafts_which_run_once_accepted_and_workers_get_nothing_else() {
    let script = r#"$DECK search shared template | grep -o Acme > $OUT/found; echo "$FEED_KEY" >> $OUT/found; touch planted
        $DECK approve > $OUT/refused 2>&1; $DECK add --id A --owns a '$ env > a; $DECK search template >> a 2>&1; true'
        $DECK add --id B --depends A --phase 2 '$ touch b'; $DECK add --id C 'Unwanted'; echo I filed three."#;
    let mut world = led_by("context = ['../vault']", "env = ['FEED_KEY']", script);
    world.environment.insert("FEED_KEY".into(), "hush".into());
    let said = world.ok("plan 'customers want shared templates'");
    ["I filed three.", "B  phase 2  $ touch b", "after A", "swarmdeck accept --all"]
        .iter()
        .for_each(|it| assert_has(&said, it));
    assert_eq!((world.sh("cat $OUT/found"), world.status().inbox.len()), ("Acme\nhush".into(), 3));
    assert_has(&world.sh("cat $OUT/refused"), "only the human");
    world.ok("run");
    assert_has(&world.exits(1, "discard A"), "B depends on A");
    world.ok("discard C");
    assert_eq!(world.ok("accept --all"), "A accepted\nB accepted\n");
    world.exits(10, "run");
    let seen = world.sh("git show swarm/integration:a; git ls-tree --name-only swarm/integration; ls .swarm/discarded");
    assert!(
        seen.contains("only the human may") && seen.ends_with("README\na\nC.md") && !seen.contains("hush"),
        "{seen}"
    );
}

#[test]
fn a_failed_model_gives_way_to_the_next_and_an_invalid_graph_goes_back() {
    let script = r#"echo "$1" >> $OUT/models; [ "$1" = big ] && exit 1
        case $prompt in *'depends on ghost'*) $DECK add --id A '$ touch a';; *) $DECK add --id A --depends ghost x; true;; esac"#;
    let world = led_by("", "models = ['big', 'small']", script);
    assert_has(&world.ok("plan --accept 'do it'"), "They are accepted");
    assert_eq!(world.sh("cat $OUT/models | xargs"), "big small small");
    world.exits(10, "run");
    world.write("../chief", "echo no luck; exit 3");
    assert_has(&world.exits(1, "plan 'again'"), "it exited with code 3: no luck");
}

#[test]
fn a_failed_attempt_gets_a_rewritten_prompt_or_else_the_templates() {
    let script = r#"case $prompt in *'attempt at A'*'no such table'*) echo '$ touch mended';; *) exit 1;; esac"#;
    let world = led_by("", "", script);
    world.ticket("A", "", "echo no such table; exit 1");
    world.ticket(
        "B",
        "",
        "[ $SWARMDECK_ATTEMPT = 2 ] && grep -q 'exited with code 1' $SWARMDECK_PROMPT_FILE && touch b",
    );
    world.exits(10, "run");
    assert_eq!(world.sh("git ls-tree --name-only swarm/integration | xargs"), "README b mended");
    assert_eq!(world.entries(EntryKind::Alert).len(), 1);
    assert_has(
        &world.ok("search table"),
        "landed after setbacks.\n    Setback: The agent exited with code 1. no such table",
    );
    assert_has(&world.ok("stats"), "plain  -     2        2       0%");
    assert_has(&world.ok("digest"), "2 tickets landed\n");
}

#[test]
fn an_edit_made_during_a_rewrite_wins() {
    let world = led_by("", "", "echo rewriting > $OUT/began; read -r go < $OUT/go; echo '$ touch old'");
    world.sh("mkfifo $OUT/began $OUT/go");
    world.ticket("A", "", "exit 1");
    world.ok("start");
    world.sh("cat $OUT/began");
    world.ticket("A", "title: New goal", "touch new");
    world.until(|status| status.tickets[0].title == "New goal");
    world.sh("echo 1<> $OUT/go");
    world.until_stage("A", StageName::Landed);
    assert_eq!(world.sh("git ls-tree --name-only swarm/integration | xargs"), "README new");
}

#[test]
fn a_word_is_found_in_text_that_has_no_spaces() {
    let world = led_by("context = ['../vault']", "", "");
    world.write("../vault/ja.md", "顧客は共有テンプレートを望む");
    assert_has(&world.ok("search 共有"), "ja.md");
}

#[test]
fn the_context_follows_the_files() {
    let world = led_by("context = ['~/vault', 'MEMORY.md']", "", "");
    world.write("MEMORY.md", "\u{feff}We price in €.\r\n");
    world.write("../vault/.trash/old.md", "templates");
    assert_eq!(world.ok("search 'Templates\" OR (x*' --json").matches("source").count(), 1);
    assert_has(&world.ok("search pricing"), "MEMORY.md\n    We price in €.");
    world.sh("rm $OUT/vault/calls/acme.md; mkdir $OUT/vault/new; echo refunds > $OUT/vault/new/a.txt");
    // The index hears of a change a moment after it, and nothing announces that.
    let start = std::time::Instant::now();
    while !world.ok("search refunds").contains("a.txt") {
        assert!(start.elapsed() < PATIENCE);
    }
    assert_has(&world.ok("search templates"), "Nothing matches");
    world.ok("daemon stop");
    world.sh("for index in $SWARMDECK_HOME/context/*; do echo damaged > $index; done");
    assert_has(&world.ok("search refunds"), "a.txt");
}

#[test]
fn the_first_route_that_fits_chooses_and_a_tickets_own_choice_wins() {
    let builder = "[agents.builder]\ncommand = ['sh', '-c', 'echo builder $* $(grep -c DRAWN $SWARMDECK_PROMPT_FILE) > $SWARMDECK_TICKET', 'sh']\nmodel_args = ['{model}']\neffort_args = ['{effort}']";
    let routes = "[[routes]]\nkind = 'design'\nagent = 'builder'\ndesign = 'artist'\n\
        [[routes]]\npaths = ['*.tsx']\nagent = 'builder'\nmodel = 'quick'\n[[routes]]\nkind = ['Bug', 'backend']\nagent = 'builder'\neffort = 'high'";
    let world = World::new(&format!("{routes}\n{builder}\n[agents.artist]\ncommand = ['echo', 'DRAWN']"));
    let tickets = [
        ("A", "kind: bug"),
        ("B", "kind: bug\nowns: ui/a.tsx"),
        ("C", "kind: bug\nagent: plain"),
        ("D", "kind: design"),
        ("E", ""),
    ];
    tickets.iter().for_each(|(id, keys)| world.ticket(id, keys, "echo plain > $SWARMDECK_TICKET"));
    world.exits(10, "run");
    world.ok("approve");
    assert_eq!(world.sh("cat A B C D E"), "builder high 0\nbuilder quick 0\nplain\nbuilder 1\nplain");
}

#[test]
fn a_schedule_finds_work_once_the_project_is_started() {
    let schedule = "[[schedules]]\nname = 'errors'\nevery = '1s'\nprompt = 'Read the feed'\naccept = true";
    let world = led_by(
        schedule,
        "",
        r#"case $prompt in *'Read the feed'*) [ -e $OUT/filed ] || $DECK add --id A '$ touch a'; touch $OUT/filed;; esac"#,
    );
    world.ok("start");
    world.until_stage("A", StageName::Landed);
}

#[test]
fn the_orchestrator_has_a_pane_to_chat_in() {
    let world = led_by("", "", "");
    world.write(
        "../chief",
        "grep -o 'opened a chat' $SWARMDECK_PROMPT_FILE; read -r wish; $DECK add --id A \"$wish\"; cat",
    );
    let (_outer, room) = world.terminal(100, 20, "$DECK chat");
    room.shows("opened a chat");
    room.keys("Add search\r").shows("Added A");
    assert_eq!((world.view("A").stage, world.status().errands.len()), (StageName::Draft, 1));
}
