//! Bots and people on a pull request.

use serde_json::json;
use swarmdeck::model::*;

use super::{KEEP, hub::Hub, replies::job};
use crate::support::*;

const GEMINI: &str = "gemini-code-assist[bot]";

pub fn strangers() -> Hub {
    let (world, hub) = Hub::world("merge = 'ticket'\n[[reviewers]]\nbot = 'gemini'\nask = false");
    world.ticket("A", "", &format!("{KEEP}; echo more >> a"));
    world.ok("start");
    world.until_gate("A", "gemini[bot]", Verdict::Pending, "has not reviewed");
    for login in ["stranger", "reader", "gemini-code-assist", "unlisted[bot]", "writer[bot]"] {
        hub.review(1, login, "CHANGES_REQUESTED", "POISON", &["![critical](x) POISON"]);
        hub.comment(1, login, "POISON");
    }
    hub.review(1, GEMINI, "COMMENTED", "You have reached your daily quota limit.", &[]);
    hub.is_looked_at();
    assert_eq!((world.view("A").stage, world.entries(EntryKind::Red).len()), (StageName::Published, 0));

    (0..110).for_each(|_| hub.comment(1, "stranger", "POISON"));
    hub.comment(1, "writer", "Mind the rounding.");
    let mut on_lines = vec!["![low](x) A nit."; 100];
    on_lines.push("![high](x) The 101st comment.");
    hub.review(1, GEMINI, "COMMENTED", "Summary", &on_lines);
    world.until(|status| status.landings.iter().any(|it| it.head.is_some() && it.findings.iter().any(|it| it.sent)));
    world.until_gate("A", "gemini[bot]", Verdict::Pending, "has not reviewed");
    let prompts = world.sh("cat $OUT/prompts");
    assert_eq!(["POISON", "101st", "rounding", "A nit"].map(|text| prompts.matches(text).count()), [0, 1, 1, 1]);
    assert!(!world.ok("status --json").contains("POISON"));
    hub
}

#[test]
fn only_listed_bots_and_writers_reach_a_prompt() {
    strangers();
}

#[test]
fn a_late_comment_only_review_is_waited_for_and_each_finding_is_sent_once() {
    let (world, hub) = Hub::world("merge = 'auto'\n[[reviewers]]\nbot = 'gemini'");
    world.ticket("A", "", &format!("{KEEP}; echo more >> a"));
    world.ok("start");
    world.until_gate("A", "CI", Verdict::Passed, "");
    hub.is_looked_at();
    for asked in [2, 3] {
        hub.review(1, GEMINI, "COMMENTED", "", &["![critical](x) It divides by zero."]);
        if asked == 2 {
            drop(hub.until(|state| state.pulls[0].comments.len() == asked));
        }
    }
    assert_has(&world.exits(11, "run"), "stands by what the agent has been told already");
    assert_eq!((world.sh("grep -c 'by zero' $OUT/prompts"), hub.state().count("merge")), ("1".into(), 0));
    world.ok("approve A");
    world.ok("run");
}

#[test]
fn a_silent_reviewer_times_out_to_the_human_and_a_weak_one_blocks_only_at_critical() {
    let bots = "[[reviewers]]\nbot = 'codex'\ntimeout = '1ms'\n[[reviewers]]\nbot = 'copilot'\nblocks_at = 'Critical'\n[[reviewers]]\nbot = 'claude'";
    let (world, hub) = Hub::world(&format!("merge = 'auto'\n{bots}"));
    hub.state().ci = Box::new(|_, commit, _| {
        let mut review = job("Claude Code Review", commit, 0, "NEUTRAL");
        review["checkSuite"]["workflowRun"] = json!(null);
        vec![job("test", commit, 0, "SUCCESS"), review]
    });
    world.ticket("A", "", "touch a");
    world.ok("start");
    world.until_gate("A", "claude[bot]", Verdict::Passed, "");
    hub.review(1, "copilot-pull-request-reviewer[bot]", "COMMENTED", "", &["This may be slow."]);
    let said = world.exits(11, "run");
    assert_has(&said, "◆ review by codex[bot]: has not reviewed this commit, after 1ms");
    assert_has(&said, "A: copilot[bot] [high] a:1: This may be slow.");
    world.ok("retry A");
    drop(hub.until(|state| state.count("Comment") == 4));
    hub.state().pulls[0].thumbs.push("chatgpt-codex-connector[bot]".into());
    world.until_stage("A", StageName::Landed);
}

#[test]
fn a_request_for_changes_stands_until_its_author_approves() {
    let (world, hub) = Hub::world("merge = 'auto'\n[[reviewers]]\nperson = '@Writer'");
    world.ticket("A", "", &format!("{KEEP}; echo more >> a"));
    world.ok("start");
    world.until_gate("A", "@writer", Verdict::Pending, "has not approved");
    hub.review(1, "writer", "CHANGES_REQUESTED", "Rename it.", &[]);
    world.until_gate("A", "@writer", Verdict::Pending, "has requested changes");
    hub.review(1, "writer", "COMMENTED", "Looking.", &[]);
    hub.is_looked_at();
    assert_eq!((hub.state().count("merge"), world.sh("grep -c 'Rename it' $OUT/prompts")), (0, "1".into()));
    hub.review(1, "writer", "APPROVED", "", &[]);
    world.until_stage("A", StageName::Landed);
}

#[test]
fn a_secret_and_an_unapproved_workflow_are_never_pushed() {
    let (world, hub) = Hub::world("merge = 'auto'");
    world.ticket("A", "", "if [ -e a ]; then echo none > a; git commit -qam \"$(printf 'no ghp_%036d' 8)\"; else printf 'key = ghp_%036d' 7 > a; fi");
    world.ticket("B", "", "mkdir -p .github/workflows; touch .github/workflows/ci.yml");
    assert_has(&world.exits(11, "run"), "B needs your look before it is pushed");
    assert_eq!((hub.state().pulls.len(), world.on_hub("git branch --list swarm/B")), (1, String::new()));
    assert_eq!(
        world.on_hub("git cat-file --batch-all-objects --batch | grep -ac ghp_ || true; git show main:a"),
        "0\nnone"
    );
    world.ok("approve B");
    world.ok("run");
}
