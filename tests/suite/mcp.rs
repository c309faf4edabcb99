//! The MCP server, spoken to over its pipes.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};
use swarmdeck::model::*;

use crate::support::*;

struct Session(Child, BufReader<ChildStdout>);

impl Session {
    /// From outside the repository, as a chat client would start it.
    fn open(world: &World, flags: &[&str]) -> Self {
        let mut command = world.command(EXE);
        let mut child = command
            .arg("mcp")
            .args(flags)
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut session = Self(child, output);
        session.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}}));
        writeln!(
            session.0.stdin.as_ref().unwrap(),
            "{}",
            json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
        )
        .unwrap();
        session
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        writeln!(
            self.0.stdin.as_ref().unwrap(),
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        serde_json::from_str(&(&mut self.1).lines().next().unwrap().unwrap()).unwrap()
    }

    /// An error's text starts with `!`.
    fn call(&mut self, tool: &str, arguments: Value) -> String {
        let reply = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let failed = reply["result"]["isError"] == true || reply["error"].is_object();
        let text = reply["result"]["content"][0]["text"].as_str().or(reply["error"]["message"].as_str()).unwrap();
        format!("{}{text}", if failed { "!" } else { "" })
    }

    fn changing_tools(&mut self) -> String {
        let tools = self.ask("tools/list", json!({}))["result"]["tools"].take();
        let tools = tools.as_array().unwrap();
        assert!(tools.iter().all(|tool| tool["inputSchema"]["type"] == "object" && tool["annotations"]["readOnlyHint"].is_boolean()));
        text::list(
            tools
                .iter()
                .filter(|tool| tool["annotations"]["readOnlyHint"] == false)
                .map(|tool| tool["name"].as_str().unwrap()),
        )
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

#[test]
fn approving_is_absent_unless_it_is_turned_on() {
    let world = World::new("");
    let tools =
        [&["--read-only"][..], &[], &["--allow-approve"]].map(|flags| Session::open(&world, flags).changing_tools());
    let steering = "draft_tickets, edit_ticket, redirect, retry, stop";
    assert_eq!(
        tools,
        ["", steering, "accept_drafts, approve, draft_tickets, edit_ticket, redirect, reject, retry, stop"]
    );
    assert!(Session::open(&world, &[]).call("approve", json!({"id": "A"})).starts_with('!'));
}

#[test]
fn a_draft_runs_once_accepted_and_its_own_verify_only_once_a_human_approves() {
    let world = World::new("merge = 'ticket'");
    world.ok("init");
    world.ok("start");
    let mut mcp = Session::open(&world, &["--allow-approve"]);
    let cycle = json!([{"id": "A", "prompt": "x", "depends": ["B"]}, {"id": "B", "prompt": "y", "depends": ["A"]}]);
    assert_has(&mcp.call("draft_tickets", json!({"tickets": cycle})), "!the dependencies form a cycle: A -> B -> A");
    assert_has(
        &mcp.call("draft_tickets", json!({"tickets": [{"prompt": "x", "dependencies": []}]})),
        "unknown field `dependencies`",
    );
    assert_has(
        &mcp.call("draft_tickets", json!({"tickets": [{"prompt": "x", "kind": "conflict"}]})),
        "swarmdeck's own",
    );
    assert_eq!(world.sh("ls .swarm/tickets"), "");

    mcp.call(
        "draft_tickets",
        json!({"tickets": [{"id": "A", "prompt": "$ touch a; echo made a", "merge": "auto", "verify": "true"}]}),
    );
    assert_eq!((world.view("A").stage, world.status().inbox[0].kind), (StageName::Draft, DecisionKind::Draft));
    mcp.call("accept_drafts", json!({"ids": ["a"]}));
    assert_has(&mcp.call("approve", json!({"id": "A"})), "!only the user can approve");
    assert_has(&world.exits(11, "run"), "no human wrote its verify `true` and merge = auto");
    world.sh("mv .swarm/tickets/A.md ..; $DECK status; mv ../A.md .swarm/tickets/");
    assert_has(&world.exits(11, "run"), "no human wrote its verify");
    mcp.call("edit_ticket", json!({"ticket": {"id": "A", "merge": "", "verify": ""}}));
    let (mut after, mut events) = (json!(0), String::new());
    while !events.contains("ready for approval") {
        events = mcp.call("wait", json!({"after": after}));
        after = serde_json::from_str::<Value>(&events).unwrap()["next"].take();
    }
    assert_has(&mcp.call("wait", json!({"after": after, "seconds": 1})), r#""signal":"BLOCKED","events":[]"#);
    assert_has(&mcp.call("screen", json!({"id": "A"})), "made a");
    assert_has(&mcp.call("diff", json!({"id": "A"})), "diff --git a/a b/a");
    assert_has(&mcp.call("approve", json!({"id": "A"})), "A landed on main");
    assert_has(&mcp.call("stats", json!({})), r#""agent":"plain","kind":null,"tickets":1,"landed":1,"first_try":1"#);
}

#[test]
fn an_edit_loses_nothing_of_the_users_and_runs_only_once_accepted() {
    let world = World::new("");
    world.ticket("H", "verify: 'false' # why", "touch a");
    world.ok("status");
    let (mut mcp, written) = (Session::open(&world, &[]), world.sh("cat .swarm/tickets/H.md"));
    assert_has(&mcp.call("edit_ticket", json!({"ticket": {"id": "H", "verify": ""}})), "!the user has just set");
    mcp.call("edit_ticket", json!({"ticket": {"id": "H", "prompt": "Something else"}}));
    assert_eq!((world.view("H").stage, world.status().inbox[0].kind), (StageName::Draft, DecisionKind::Draft));
    assert_eq!(world.sh("cat .swarm/discarded/H.md"), written);
    world.ticket("H", "depends: [typo]", "newer");
    assert_has(&mcp.call("edit_ticket", json!({"ticket": {"id": "H", "priority": 3}})), "typo");
    assert_has(&world.sh("cat .swarm/tickets/H.md"), "newer");
}
