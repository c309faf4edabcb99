//! Importing issues, and closing them.

use serde_json::{Value, json};

use super::{hub::Hub, replies::author};
use crate::support::*;

fn issue(number: u64, login: &str, body: Option<&str>, blocked_by: &[(u64, &str)]) -> Value {
    let node = |(number, state): &(u64, &str)| json!({"number": number, "state": state, "repository": {"nameWithOwner": "acme/shop"}});
    let needed =
        |all: &[(u64, &str)]| json!({"totalCount": all.len(), "nodes": all.iter().map(node).collect::<Vec<_>>()});
    json!({
        "number": number, "title": format!("Issue {number}"), "body": body.unwrap_or_default(), "author": author(login), "editor": null,
        "comments": {"totalCount": number % 2}, "blockedBy": needed(blocked_by), "subIssues": needed(&[]),
    })
}

pub fn imported() -> Hub {
    let (world, hub) = Hub::world("merge = 'auto'");
    hub.state().issues = vec![
        issue(1, "writer", Some("Do it.\r\n$ touch one\r\n<!--\r\n$ touch hidden\r\n-->"), &[(8, "CLOSED")]),
        issue(2, "writer", Some("$ test -e one && touch two"), &[(1, "OPEN")]),
        issue(4, "stranger", Some("$ touch stranger"), &[]),
        issue(6, "writer", None, &[(9, "OPEN")]),
    ];
    let said = world.ok("import --github swarm");
    assert_has(&said, "GH-4 (someone with no write access wrote it), GH-6 (it waits for GH-9, which is not imported)");
    assert_has(&said, "Not carried over: the comments of: GH-1");
    world.ok("run");
    assert_eq!(
        (world.sh("ls | xargs"), json!(hub.state().closed_issues)),
        ("README one two".into(), json!(["I1", "I2"]))
    );
    assert_has(&world.ok("import --github swarm"), "0 tickets written, 4 unchanged");
    hub
}

#[test]
fn issues_arrive_with_their_dependencies_a_strangers_as_a_draft_and_close_on_landing() {
    imported();
}
