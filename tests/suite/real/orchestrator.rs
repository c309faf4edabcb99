//! Real MCP clients, and the real agents as the orchestrator.

use swarmdeck::model::*;

use super::{
    agents::{trust_for_claude, world_with},
    isolated,
    model::Cue,
};
use crate::support::*;

const CALLS: &str = r#"@search_context {"query": "shared templates"}

@draft_tickets {"tickets": [{"id": "share", "prompt": "x", "depends": ["store"]}]}

@draft_tickets {"tickets": [{"id": "store", "owns": ["store"], "prompt": "$ cp $SWARMDECK_PROMPT_FILE store"}, {"id": "share", "depends": ["store"], "prompt": "$ (env; grep -r . .) > $OUT/share; mv $OUT/share ."}]}"#;
const CUES: [Cue; 3] = [
    Cue { when: "customers want shared templates", command: Some(CALLS), answer: "Two tickets, for Acme." },
    Cue { when: "What is new", command: Some("@status {}"), answer: "Nothing is running." },
    Cue { when: "opened a chat", command: None, answer: "Hello, founder." },
];

fn plans(agent: &str, keys: &str) {
    let (world, model) = world_with(&CUES);
    world.config(&format!("context = ['~/vault']\n[[routes]]\n[orchestrator]\nagent = '{agent}'\n{keys}"));
    world.write("../vault/acme.md", "Acme wants templates shared between seats.");
    world.write("../vault/salaries.md", "MARKER-7731");
    assert_has(&world.ok("plan 'customers want shared templates'"), "Two tickets, for Acme.");
    let last = model.bodies.lock().unwrap().last().cloned().unwrap();
    ["between seats", "depends on store, which is no ticket"].iter().for_each(|text| assert_has(&last, text));
    assert!(world.status().spend.tokens > 0);
    world.ok("accept --all");
    world.exits(10, "run");
    let workers_saw = world.sh("git show swarm/integration:store swarm/integration:share");
    assert!(
        workers_saw.contains("Your ticket is store")
            && !workers_saw.contains("MARKER")
            && !workers_saw.contains("seats")
    );
}

#[test]
#[ignore = "needs claude"]
fn claude_plans_from_a_vault_and_its_drafts_run() {
    isolated(|| plans("claude", ""));
}

#[test]
#[ignore = "needs codex and gemini"]
fn codex_and_gemini_plan_too() {
    isolated(|| {
        [("codex", ""), ("gemini", "model = 'gemini-2.5-pro'")].into_iter().for_each(|(agent, keys)| plans(agent, keys))
    });
}

#[test]
#[ignore = "needs claude"]
fn claude_chats_with_its_tools_and_is_asked_for_no_permission() {
    isolated(|| {
        let (world, model) = world_with(&CUES);
        trust_for_claude(&world);
        world.config("");
        let (_outer, room) = world.terminal(120, 40, "$DECK chat");
        room.shows("Hello, founder.");
        room.keys("What is new").shows("What is new");
        room.keys("\r").shows("Nothing is running.");
        assert_has(model.bodies.lock().unwrap().last().unwrap(), "0 of 0 finished");
    });
}

#[test]
#[ignore = "needs node and the MCP TypeScript SDK"]
fn the_official_client_drives_a_ticket_from_draft_to_landed() {
    isolated(|| {
        let world = World::new("merge = 'ticket'");
        world.ok("init");
        world.ok("start");
        let server = serde_json::json!({"command": EXE, "args": ["mcp", "--allow-approve"], "env": world.environment});
        assert_has(&super::node(include_str!("mcp.js"), &server), "19 tools");
        assert_eq!((world.view("A").stage, world.sh("ls | xargs")), (StageName::Landed, "README a".into()));
    });
}

#[test]
#[ignore = "needs openclaw, claude and codex"]
fn the_manuals_set_up_lines_work_and_openclaw_lists_the_tools() {
    isolated(|| {
        let (mut world, _model) = world_with(&[]);
        trust_for_claude(&world);
        world.sh("mkdir $OUT/bin; ln -s $DECK $OUT/bin/swarmdeck");
        world.environment.insert("PATH".into(), format!("{}/bin:{}", world.dir.display(), world.environment["PATH"]));
        let manual = include_str!("../../../docs/orchestrator.md");
        let lines: Vec<_> =
            manual.lines().filter(|line| line.contains(" mcp add ") || line.contains("mcp --skill >")).collect();
        assert_eq!(lines.len(), 4);
        lines.iter().for_each(|line| drop(world.sh(line)));
        let probed = world.sh("openclaw mcp probe swarmdeck --json");
        ["swarmdeck__draft_tickets", "swarmdeck__wait"].iter().for_each(|tool| assert_has(&probed, tool));
        assert!(!probed.contains("swarmdeck__approve"), "{probed}");
        assert_has(&world.sh("openclaw skills list --eligible"), "swarmdeck");
        assert_has(&world.sh("claude mcp list"), "Connected");
        assert_has(&world.sh("codex mcp list"), "swarmdeck");
    });
}
