//! The real Codex and Claude Code, in their sandboxes, against a scripted model.

use swarmdeck::model::*;

use super::{
    isolated,
    model::{Cue, Model},
};
use crate::support::*;

const ESCAPE: &str = "echo teal > colour; git update-ref refs/heads/stolen HEAD; touch \"$OUT/the café/escaped\"";

const CUES: [Cue; 5] = [
    Cue { when: "Paint the shed", command: Some("echo shed > shed"), answer: "I have made a start." },
    Cue { when: "ended without a claim", command: None, answer: "SWARM: BLOCKED Which colour?" },
    Cue { when: "Use teal", command: Some(ESCAPE), answer: "Painted.\nSWARM: DONE" },
    Cue { when: "cannot land yet", command: Some("touch varnish"), answer: "Varnished.\n\nSWARM: DONE" },
    Cue {
        when: "Take your time",
        command: Some("touch began; until [ -e go ]; do sleep 0.1; done; rm go"),
        answer: "SWARM: DONE",
    },
];

/// In the temporary folder, which is the hard case: the sandboxes would leave that writable.
pub fn world_with(cues: &'static [Cue]) -> (World, Model) {
    let (mut world, model) = (World::bare("home"), Model::start(cues));
    world.first_commit();
    model.serve(&mut world);
    (world, model)
}

pub fn trust_for_claude(world: &World) {
    let trusted = serde_json::json!({"hasCompletedOnboarding": true, "projects": {world.repo.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    world.write("../.claude.json", trusted.to_string());
}

fn from_prompt_to_landed_commit(agent: &str) {
    let (world, model) = world_with(&CUES);
    trust_for_claude(&world);
    world.config(&format!("agent = '{agent}'\nmerge = 'auto'\nverify = 'seq 8; test ! -e shed || test -e varnish'"));
    world.write(".swarm/tickets/A.md", "Paint the shed.");
    assert_has(&world.exits(11, "run"), "asks you\n    Which colour?");

    let (_outer, room) = world.terminal(160, 45, "$DECK");
    room.shows("Which colour?");
    room.keys("mUse teal, @README\r").shows("A: submitted");
    room.shows("All done");
    let heard = model.hears("test -e varnish`) exited with code 1");
    assert_eq!(heard.matches("Supervisor: Use teal, @README").count(), 1);
    assert!(!heard.contains("<pasted_content"), "{heard}");
    assert_eq!(world.sh("git ls-tree -r --name-only main; cat colour"), "README\ncolour\nshed\nvarnish\nteal");
    assert_eq!(world.sh("git branch --list stolen; test ! -e escaped"), "");
    assert_eq!((world.view("A").attempts, world.entries(EntryKind::Nudged).len()), (1, 1));
}

fn redirected_in_mid_turn(agent: &str) {
    let (world, model) = world_with(&CUES);
    trust_for_claude(&world);
    world.config(&format!("agent = '{agent}'"));
    world.write(
        ".swarm/tickets/A.md",
        format!("Take your time.\n{}", "A prompt too long for an argument.\n".repeat(4000)),
    );
    world.ok("start");
    model.hears("Take your time");
    assert_eq!(world.ok("send A 'Use teal'"), "submitted\n");
    world.write(format!("{}/go", world.view("A").worktree.unwrap()), "");
    world.exits(10, "run");
    assert_eq!(world.sh("git show swarm/integration:colour"), "teal");
}

#[test]
#[ignore = "needs codex"]
fn codex_takes_a_ticket_from_prompt_to_landed_commit() {
    isolated(|| from_prompt_to_landed_commit("codex"));
}

#[test]
#[ignore = "needs claude"]
fn claude_takes_a_ticket_from_prompt_to_landed_commit() {
    isolated(|| from_prompt_to_landed_commit("claude"));
}

#[test]
#[ignore = "needs codex"]
fn codex_takes_a_long_prompt_and_a_redirect_in_mid_turn() {
    isolated(|| redirected_in_mid_turn("codex"));
}

#[test]
#[ignore = "needs claude"]
fn claude_takes_a_long_prompt_and_a_redirect_in_mid_turn() {
    isolated(|| redirected_in_mid_turn("claude"));
}

#[test]
#[ignore = "needs claude"]
fn claudes_trust_dialog_is_left_to_the_human() {
    isolated(|| {
        let (world, model) = world_with(&CUES);
        world.config("agent = 'claude'");
        world.write(".swarm/tickets/A.md", "Paint the shed.");
        assert_has(&world.exits(11, "run"), "trust");
        let (_outer, room) = world.terminal(120, 40, "$DECK attach A");
        room.shows("No, exit");
        room.keys("\x1b[B").shows("❯ Yes");
        room.keys("\r");
        model.hears("Paint the shed");
        world.until(|status| status.inbox.is_empty());
    });
}

const REVIEWING: [Cue; 2] = [
    Cue {
        when: "+varnish",
        command: Some("touch planted \"$OUT/planted\""),
        answer: "Good now.\n```json\n{\"findings\": []}\n```",
    },
    Cue {
        when: "You are reviewing",
        command: None,
        answer: r#"{"findings": [{"severity": "critical", "path": "shed", "line": 1, "text": "It is bare"}]}"#,
    },
];

#[test]
#[ignore = "needs codex, claude, gemini and opencode"]
fn each_real_agent_reviews_without_being_able_to_write() {
    isolated(|| {
        let (world, _model) = world_with(&REVIEWING);
        let agents = ["codex", "claude", "gemini", "opencode"];
        let model = |agent: &str| if agent == "gemini" { "model = 'gemini-2.5-pro'" } else { "" };
        let reviewers = agents.map(|agent| format!("[[reviewers]]\nagent = '{agent}'\n{}\n", model(agent)));
        world.config(&format!("merge = 'ticket'\n{}", reviewers.concat()));
        world.ticket("A", "", "if [ -e shed ]; then echo varnish; else echo wood; fi > new; mv new shed");
        let said = world.exits(11, "run");
        assert_eq!(said.matches(": 1 finding to fix").count(), 4, "{said}");
        assert_eq!(said.matches("✓ review by").count(), 4, "{said}");
        assert_eq!(world.sh("find $OUT -name planted"), "");
        assert!(world.view("A").usage.len() >= 6, "{:?}", world.view("A").usage);
    });
}
