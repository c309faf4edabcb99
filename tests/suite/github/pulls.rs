//! A pull request from its opening to its merge, and what people do to it meanwhile.

use serde_json::json;
use swarmdeck::model::*;

use super::{
    KEEP,
    hub::{Fault, Hub, Pull, TOKEN},
};
use crate::support::*;

pub fn the_whole_way() -> Hub {
    let (world, hub) = Hub::world("merge = 'ticket'\nverify = 'test -e README'\n[[reviewers]]\nbot = 'codex'");
    let rounds = "if [ ! -e a ]; then touch a red; elif [ -e red ]; then rm red; else echo checked > a; fi";
    world.ticket("A", "title: Fixes #1 for @everyone", &format!("{KEEP}; {rounds}"));
    world.ticket("B", "depends: A", "git rev-parse HEAD > $OUT/began; touch b");
    world.ok("start");
    drop(hub.until(|state| state.pulls.first().is_some_and(|pull| pull.comments.len() == 2)));
    world.until_gate("A", "CI", Verdict::Passed, "1/1");
    assert_eq!(hub.state().count("rerun-failed-jobs"), 1);

    let finding = "**<sub>![P0 Badge](https://img.invalid/p0)</sub> The total is never checked**<!-- hidden order -->";
    hub.review(1, "chatgpt-codex-connector[bot]", "COMMENTED", "Here are some suggestions.", &[finding]);
    drop(hub.until(|state| state.pulls[0].comments.len() == 3));
    world.until_gate("A", "codex[bot]", Verdict::Pending, "has not reviewed");
    let (reviewed, moved) = (hub.state().head(1), world.they_push("main", "touch theirs"));
    hub.comment(
        1,
        "chatgpt-codex-connector[bot]",
        &format!("Didn't find any major issues.\n**Reviewed commit:** `{}`", &reviewed[..10]),
    );
    let said = world.exits(11, "run");
    assert_has(&said, "https://hub.invalid/acme/shop/pull/1");
    assert_has(&said, "✓ review by codex[bot]: no findings");
    assert_eq!(world.on_hub(&format!("git merge-base swarm/A {moved}")), moved);
    assert_has(&world.ok("gates A"), "✓ CI: 1/1");

    assert_has(&world.ok("approve A"), "A landed on main");
    world.until_stage("B", StageName::Published);
    let alerts = world.entries(EntryKind::Alert);
    std::assert_matches!(&alerts[..], [only] if only.starts_with("A is ready for approval"));
    assert_eq!([world.sh("cat $OUT/began"), world.sh("git rev-parse main")], [(); 2].map(|()| hub.state().tip("main")));
    assert_eq!(world.sh("ls; cat a"), "README\na\ntheirs\nchecked");
    let prompts = world.sh("cat $OUT/prompts");
    assert_has(&prompts, "CI / test:\n##[group]Run test\nexpected no red file\n##[error]Process completed");
    assert_eq!(["never checked", "noise", "hidden order"].map(|text| prompts.matches(text).count()), [1, 0, 0]);
    assert_has(&hub.state().pulls[0].body, "### A `Fixes #1 for @everyone`");
    assert_eq!(world.sh(&format!("grep -rl {TOKEN} \"$SWARMDECK_HOME\" .git || true")), "");
    hub
}

#[test]
fn a_ticket_goes_through_red_ci_a_finding_and_a_moved_base_to_one_alert_and_a_merge() {
    the_whole_way();
}

#[test]
fn six_approvals_land_six_tickets_and_only_the_next_is_brought_up_to_date() {
    let (world, hub) = Hub::world("merge = 'ticket'");
    let ids = ["A", "B", "C", "D", "E", "F"];
    ids.iter().for_each(|id| world.ticket(id, "", "touch $SWARMDECK_TICKET"));
    world.exits(11, "run");
    std::thread::scope(|scope| ids.iter().for_each(|id| drop(scope.spawn(|| world.ok(&format!("approve {}", *id))))));
    world.ok("run");
    assert_eq!(world.on_hub("git ls-tree --name-only main | xargs"), "A B C D E F README");
    // Each but the first is pushed once more, when its turn comes.
    assert_eq!(["Find", "merge"].map(|name| hub.state().count(name)), [6 + 5, 6]);
    assert_eq!(world.entries(EntryKind::Alert).len(), 6);
}

#[test]
fn two_pull_requests_that_fail_together_never_both_land() {
    let (world, hub) = Hub::world("merge = 'auto'\nmax_fix_rounds = 0");
    hub.state().ci = Box::new(|state, commit, reruns| {
        let both = state.has_file(commit, "A") && state.has_file(commit, "B");
        vec![super::replies::job("test", commit, reruns, if both { "FAILURE" } else { "SUCCESS" })]
    });
    ["A", "B"].iter().for_each(|id| world.ticket(id, "", "touch $SWARMDECK_TICKET"));
    assert_has(&world.exits(11, "run"), "CI failed: CI / test");
    assert_eq!(world.on_hub("git ls-tree --name-only main | wc -l | tr -d ' '"), "2");
}

#[test]
fn a_phase_is_one_pull_request_and_a_squash_does_not_bring_it_back() {
    let (world, hub) = Hub::world("screenshots = ['*.css']");
    hub.state().squash_only = true;
    world.ticket("A", "", r"touch a.css; printf '\211PNG\r\n\032\n' > '.swarm-screenshots/the page.png'");
    world.ticket("B", "", "touch b");
    world.ticket("C", "phase: 2", "touch c");
    assert_has(&world.exits(10, "run"), "Nobody reviewed A, B.");
    let body = hub.state().pulls[0].body.clone();
    let image = body.split("/blob/").nth(1).unwrap().split('?').next().unwrap().replacen('/', ":", 1);
    assert_eq!(
        (world.on_hub(&format!("git cat-file -s {image}")), image.ends_with(":the-page.png")),
        ("8".into(), true)
    );
    let theirs = world.they_push("swarm/integration", "touch theirs");
    world.until(|status| status.inbox.iter().any(|it| it.commit.as_ref().is_some_and(|head| head.0 == theirs)));
    world.ok("approve");
    world.exits(10, "run");
    world.ok("approve");
    world.ok("run");
    assert_eq!(
        world.on_hub("git ls-tree -r --name-only main | xargs; git rev-list --count main"),
        "README a.css b c theirs\n3"
    );
    assert_eq!(hub.state().pulls.iter().map(|it| &*it.title).collect::<Vec<_>>(), ["Phase 1: A, B", "Phase 2: C"]);
}

#[test]
fn a_persons_push_merge_and_close_are_noticed_and_their_commits_are_kept() {
    let (world, hub) = Hub::world("merge = 'ticket'\nmax_agents = 1");
    for id in ["A", "B", "C"] {
        world.ticket(id, "", "touch $SWARMDECK_TICKET");
    }
    world.exits(11, "run");
    let number = |id: &str| hub.state().pulls.iter().position(|pull| pull.branch.ends_with(id)).unwrap();
    let before = world.status().inbox.into_iter().find(|it| it.id == "A").unwrap().commit.unwrap();
    let theirs = world.they_push("swarm/A", "echo theirs > A");
    world.until(|status| status.inbox.iter().any(|it| it.commit.as_ref().is_some_and(|head| head.0 == theirs)));
    assert_has(&world.exits(1, &format!("approve A --commit {before}")), "is now at");
    let (b, c) = (number("B"), number("C"));
    hub.state().merge(b + 1, true);
    hub.state().pulls[c].closed = true;
    world.until_stage("B", StageName::Landed);
    assert_has(&world.until_stage("C", StageName::Halted).reason.unwrap(), "was closed");
    world.ok("approve A");
    world.until_stage("A", StageName::Landed);
    assert_eq!(world.on_hub("git ls-tree --name-only main | xargs; git show main:A"), "A B README\ntheirs");
}

#[test]
fn an_open_pull_request_is_adopted_but_not_a_forks_and_no_other_branch_is_touched() {
    let (world, hub) = Hub::world("merge = 'auto'");
    world.on_hub("git branch swarm/A main; git branch release main");
    world.they_push("swarm/A", "touch begun");
    let ours = Pull { branch: "swarm/A".into(), body: "My own words.".into(), ..Pull::default() };
    hub.state().pulls = vec![Pull { branch: "swarm/A".into(), from_fork: true, ..Pull::default() }, ours];
    world.ticket("A", "", "touch a");
    world.ticket("B", "branch: release", "touch b");
    world.ok("run");
    assert_eq!(
        world.on_hub("git ls-tree --name-only main | xargs; git rev-list --count release"),
        "README a b begun\n1"
    );
    let state = hub.state();
    assert!(
        state.pulls[1].body.starts_with("My own words.\n\n<!-- swarmdeck: begin -->\n### A"),
        "{}",
        state.pulls[1].body
    );
    assert_eq!((state.pulls.len(), state.pulls[0].merged.is_some(), &*state.pulls[2].branch), (3, false, "release-2"));
}

pub fn rules_and_queue() -> Hub {
    let (world, hub) = Hub::world("merge = 'auto'");
    let required = json!({"requiredStatusChecks": [{"context": "test", "integrationId": 15368}]});
    hub.state().rules = vec![json!({"type": "REQUIRED_STATUS_CHECKS", "parameters": required})];
    hub.state().blocked = true;
    hub.state().has_queue = true;
    world.ticket("A", "", "touch a");
    assert_has(&world.exits(11, "run"), "the branch rules ask for an approving review");
    hub.state().blocked = false;
    hub.until(|state| state.pulls[0].queued).pulls[0].queued = false;
    world.until_gate("A", "merge queue", Verdict::NeedsHuman, "dropped it");
    world.ok("approve A");
    hub.is_looked_at();
    assert_eq!((world.view("A").stage, hub.state().count("merge")), (StageName::Landing, 0));
    hub.state().merge(1, false);
    world.ok("run");
    hub
}

#[test]
fn branch_rules_and_githubs_own_queue_are_respected() {
    rules_and_queue();
}

#[test]
fn no_fault_of_githubs_opens_a_second_pull_request_or_merges_twice() {
    let (world, hub) = Hub::world("merge = 'auto'");
    hub.state().faults.extend([
        ("Base", Fault::Status(503)),
        ("Find", Fault::Status(429)),
        ("Open", Fault::AnswerLost),
        ("Find", Fault::Cut),
        ("Pulls", Fault::Status(403)),
        ("Pulls", Fault::Exhausted),
        ("Pulls", Fault::Status(502)),
        ("merge", Fault::AnswerLost),
    ]);
    world.ticket("A", "", "touch a");
    world.ok("run");
    let state = hub.state();
    assert_eq!((state.pulls.len(), state.faults.len(), state.count("merge"), state.count("Open")), (1, 0, 0, 0));
    assert_eq!((world.view("A").attempts, world.view("A").sha.unwrap().0), (1, state.tip("main")));
    assert_eq!((world.entries(EntryKind::Red).len(), world.entries(EntryKind::Alert).len()), (0, 1));
}

#[test]
fn fifty_open_pull_requests_use_under_15_percent_of_the_allowance() {
    let (world, hub) = Hub::world("merge = 'ticket'");
    (0..50).for_each(|number| world.ticket(&format!("T{number}"), "", "touch $SWARMDECK_TICKET"));
    world.exits(11, "run");
    (1..=50).for_each(|number| hub.comment(number, "writer", "Nice."));
    hub.is_looked_at();
    let read =
        |state: std::sync::MutexGuard<super::hub::State>| (state.points, state.count("Base") as u64, state.log.len());
    let before = read(hub.until(|state| state.log.last().is_some_and(|(name, ..)| name == "Base")));
    hub.is_looked_at();
    let after = read(hub.until(|state| state.log.last().is_some_and(|(name, ..)| name == "Base")));
    let looks_an_hour = 3600 / Limits::default().github_poll.as_secs();
    assert_eq!((after.0 - before.0) * looks_an_hour / (after.1 - before.1), 360);
    assert_eq!((after.2 - before.2) as u64, 3 * (after.1 - before.1));
}

#[test]
fn a_restart_finds_the_token_again_and_without_one_nothing_starts() {
    let (mut world, hub) = Hub::world("merge = 'ticket'");
    world.ticket("A", "", "env > $OUT/seen; touch a");
    let token = world.environment.remove("GH_ENTERPRISE_TOKEN").unwrap();
    world.environment.insert("GH_TOKEN".into(), token.clone());
    assert_has(
        &world.exits(1, "start"),
        "no token for hub.invalid/acme/shop. Run `gh auth login` or set GH_ENTERPRISE_TOKEN",
    );
    world.environment.insert("GH_ENTERPRISE_TOKEN".into(), "wrong".into());
    assert_has(&world.exits(11, "run"), "refuses the token");
    world.environment.remove("GH_ENTERPRISE_TOKEN");
    world.write("../bin/gh", format!("#!/bin/sh\n[ \"$*\" = 'auth token --hostname hub.invalid' ] && echo {token}"));
    world.sh("chmod +x $OUT/bin/gh");
    let path = format!("{}/bin:{}", world.dir.display(), world.environment["PATH"]);
    world.environment.insert("PATH".into(), path);
    assert_has(&world.ok("doctor"), "the API and git both read hub.invalid/acme/shop");
    world.exits(11, "run");
    world.kill_daemon();
    world.ok("approve A");
    world.ok("run");
    assert_eq!((hub.state().pulls.len(), world.sh(&format!("grep -c {token} $OUT/seen || true"))), (1, "0".into()));
}
