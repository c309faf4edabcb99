//! What the stand-in GitHub answers.

use serde_json::{Value, json};

use super::hub::{Pull, State};

const WRITER: &str = "writer";
const LOG: &str = "2027-01-04T10:00:00.0000000Z ##[group]Run install\n2027-01-04T10:00:01.0000000Z noise before\n\
    2027-01-04T10:00:02.0000000Z ##[group]Run test\n2027-01-04T10:00:03.0000000Z \x1b[31mexpected no red file\x1b[0m\n\
    2027-01-04T10:00:04.0000000Z ##[error]Process completed with exit code 1.\n2027-01-04T10:00:05.0000000Z noise after\n";
const BILLING: &str =
    "The job was not started because recent account payments have failed or your spending limit needs to be increased.";

pub fn run_id(commit: &str) -> u64 {
    u64::from_str_radix(&commit[..5], 16).unwrap()
}

/// Of GitHub Actions. One named `unpaid` has no log.
pub fn job(name: &str, commit: &str, reruns: u64, conclusion: &str) -> Value {
    let (run, done) = (run_id(commit), conclusion != "IN_PROGRESS");
    let (id, status) =
        (run * 1000 + reruns * 10 + u64::from(name == "unpaid"), if done { "COMPLETED" } else { conclusion });
    json!({
        "__typename": "CheckRun", "id": format!("J{id}"), "databaseId": id, "name": name, "status": status,
        "conclusion": done.then_some(conclusion),
        "checkSuite": {"status": status, "app": {"databaseId": 15368}, "workflowRun": {"databaseId": run, "event": "pull_request", "workflow": {"name": "CI"}}},
    })
}

pub fn status(name: &str, state: &str) -> Value {
    json!({"__typename": "StatusContext", "context": name, "state": state, "description": format!("{name} says {state}"), "targetUrl": null})
}

pub fn author(login: &str) -> Value {
    json!({"__typename": if login.ends_with("[bot]") { "Bot" } else { "User" }, "login": login.trim_end_matches("[bot]")})
}

pub fn review(id: &str, login: &str, state: &str, commit: &str, body: &str, on_lines: &[&str]) -> Value {
    let comment = |body| json!({"body": body, "path": "a", "line": 1, "replyTo": null, "author": author(login)});
    let comments: Vec<_> = on_lines.iter().map(comment).collect();
    json!({"id": id, "state": state, "body": body, "commit": {"oid": commit}, "author": author(login), "comments": comments})
}

fn page(all: &[Value], size: usize, after: &Value) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = all.len().min(start + size);
    json!({"pageInfo": {"hasNextPage": end < all.len(), "endCursor": end.to_string()}, "nodes": all[start..end]})
}

fn rollup(state: &State, commit: &str, after: &Value) -> Value {
    let jobs = state.jobs(commit);
    if jobs.is_empty() { Value::Null } else { json!({"contexts": page(&jobs, 100, after)}) }
}

fn pull_node(state: &State, number: usize) -> Value {
    let (pull, head, then) = (&state.pulls[number - 1], state.head(number), "2027-01-04T10:00:00Z");
    let mut checks = rollup(state, &head, &Value::Null);
    if !checks.is_null() {
        checks["commit"] = json!({"oid": head});
    }
    let latest = |all: &[Value], node: &dyn Fn(&Value) -> Value| json!({"totalCount": all.len(), "nodes": all[all.len().saturating_sub(20)..].iter().map(node).collect::<Vec<_>>()});
    json!({
        "number": number, "isDraft": false, "baseRefName": "main", "headRefOid": head, "updatedAt": then,
        "state": if pull.merged.is_some() { "MERGED" } else if pull.closed { "CLOSED" } else { "OPEN" },
        "mergeStateStatus": if state.blocked { "BLOCKED" } else { "CLEAN" },
        "reviewDecision": state.blocked.then_some("REVIEW_REQUIRED"),
        "isMergeQueueEnabled": state.has_queue, "isInMergeQueue": pull.queued,
        "mergeCommit": pull.merged.as_ref().map(|(commit, _)| json!({"oid": commit})), "statusCheckRollup": checks,
        "reviews": latest(&pull.reviews, &|review| json!({"state": review["state"], "updatedAt": then})),
        "comments": latest(&pull.comments, &|_| json!({"updatedAt": then})),
        "reactions": {"nodes": pull.thumbs.iter().map(|login| json!({"user": {"login": login}})).collect::<Vec<_>>()},
    })
}

fn link(number: usize) -> Value {
    json!({"id": format!("P{number}"), "number": number, "url": format!("https://hub.invalid/acme/shop/pull/{number}")})
}

fn is_open_for(pull: &Pull, branch: &Value) -> bool {
    *branch == pull.branch && !pull.closed && pull.merged.is_none()
}

/// GitHub's formula: a request for each connection of each node, a hundred to the point, and one point at least.
fn cost(document: &str, operation: &str, nodes: usize) -> u64 {
    let text = document.split("\n\n").find(|part| part.contains(&format!(" {operation}("))).unwrap();
    ((text.matches("first:").count() + text.matches("last:").count()) * nodes).div_ceil(100).max(1) as u64
}

pub fn graphql(state: &mut State, operation: &str, sent: &Value) -> Value {
    let (given, after) = (&sent["variables"], &sent["variables"]["after"]);
    let number = |id: &Value| id.as_str().unwrap()[1..].split('-').next().unwrap().parse::<usize>().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let refuse =
        |why: &str| json!({"data": {"createPullRequest": null}, "errors": [{"type": "UNPROCESSABLE", "message": why}]});
    let ids = given["ids"].as_array().cloned().unwrap_or_default();
    state.points += cost(sent["query"].as_str().unwrap(), operation, ids.len().max(1));
    let done = json!({"clientMutationId": null});
    let data = match operation {
        "Base" => {
            let target =
                json!({"oid": state.tip("main"), "statusCheckRollup": rollup(state, &state.tip("main"), after)});
            json!({"repository": {
                "id": "R", "mergeCommitAllowed": !state.squash_only, "squashMergeAllowed": true, "rebaseMergeAllowed": false,
                "ref": {"refUpdateRule": null, "rules": {"nodes": state.rules}, "target": target},
            }})
        }
        "Pulls" => json!({"nodes": ids.iter().map(|id| pull_node(state, number(id))).collect::<Vec<_>>()}),
        "MoreJobs" => {
            json!({"repository": {"object": {"statusCheckRollup": rollup(state, &text(&given["commit"]), after)}}})
        }
        "JobOutput" => {
            let (unpaid, clean) =
                (number(&given["id"]) % 10 == 1, "<!-- bughunter-severity: {\"normal\": 0, \"nit\": 0} -->");
            let notes = if unpaid { json!([{"message": BILLING}]) } else { json!([]) };
            json!({"node": {"title": null, "summary": null, "text": (!unpaid).then_some(clean), "annotations": {"nodes": notes}}})
        }
        "Reviews" => {
            let mut reviews = state.pulls[number(&given["id"]) - 1].reviews.clone();
            reviews
                .iter_mut()
                .for_each(|it| it["comments"] = page(it["comments"].as_array().unwrap(), 100, &Value::Null));
            json!({"node": {"reviews": page(&reviews, 50, after)}})
        }
        "MoreLineComments" => {
            let review =
                state.pulls[number(&given["id"]) - 1].reviews.iter().find(|it| it["id"] == given["id"]).unwrap();
            json!({"node": {"comments": page(review["comments"].as_array().unwrap(), 100, after)}})
        }
        "Comments" => json!({"node": {"comments": page(&state.pulls[number(&given["id"]) - 1].comments, 100, after)}}),
        "Access" => {
            let known =
                [(WRITER, "WRITE"), ("reader", "READ")].into_iter().filter(|(login, _)| given["login"] == *login);
            let edges: Vec<_> = known.map(|(_, permission)| json!({"permission": permission})).collect();
            json!({"repository": {"collaborators": {"edges": edges}}})
        }
        "Find" => {
            let found = (1..).zip(&state.pulls).filter(|(_, pull)| is_open_for(pull, &given["branch"])).map(
                |(number, pull)| {
                    let mut node = link(number);
                    (node["body"], node["isCrossRepository"]) = (json!(pull.body), json!(pull.from_fork));
                    node
                },
            );
            json!({"repository": {"id": "R", "pullRequests": page(&found.collect::<Vec<_>>(), 100, after)}})
        }
        "Open" => {
            let input = &given["input"];
            if state.pulls.iter().any(|pull| !pull.from_fork && is_open_for(pull, &input["headRefName"])) {
                return refuse("A pull request already exists for acme:that.");
            }
            let (branch, title, body) = (text(&input["headRefName"]), text(&input["title"]), text(&input["body"]));
            state.pulls.push(Pull { branch, title, body, ..Pull::default() });
            json!({"createPullRequest": {"pullRequest": link(state.pulls.len())}})
        }
        "Describe" => {
            state.pulls[number(&given["id"]) - 1].body = text(&given["body"]);
            json!({"updatePullRequest": done})
        }
        "Comment" => {
            state.pulls[number(&given["id"]) - 1]
                .comments
                .push(json!({"body": given["body"], "author": author(WRITER)}));
            json!({"addComment": done})
        }
        "Enqueue" => {
            assert_eq!(given["head"], state.head(number(&given["id"])));
            state.pulls[number(&given["id"]) - 1].queued = true;
            json!({"enqueuePullRequest": done})
        }
        "Issues" => json!({"repository": {"issues": page(&state.issues, 50, after)}}),
        "IssueState" => json!({"repository": {"issue": {"id": format!("I{}", given["number"]), "state": "OPEN"}}}),
        "CloseIssue" => {
            state.closed_issues.push(given["id"].clone());
            json!({"closeIssue": done, "addComment": done})
        }
        other => panic!("the stand-in has no {other}"),
    };
    json!({"data": data})
}

/// The first pull request's checks could not be read.
pub fn partial(mut reply: Value) -> Value {
    reply["data"]["nodes"][0]["statusCheckRollup"] = Value::Null;
    reply["errors"] = json!([{"message": "Something went wrong", "path": ["nodes", 0, "statusCheckRollup"]}]);
    reply
}

pub fn rest(state: &mut State, path: &[&str], sent: &Value, headers: &mut Vec<String>) -> (u16, Value) {
    match *path {
        ["actions", "jobs", id, "logs"] if id.ends_with('1') => (404, json!({"message": "Not Found"})),
        ["actions", "jobs", _, "logs"] => {
            headers.push("Location: /storage/log".into());
            (302, json!(""))
        }
        ["", "storage", "log"] => (200, json!(LOG)),
        ["actions", "runs", id, "rerun-failed-jobs"] => {
            *state.reruns.entry(id.parse().unwrap()).or_default() += 1;
            (201, json!({}))
        }
        ["pulls", number, "merge"] => {
            let (number, squash) = (number.parse().unwrap(), sent["merge_method"] == "squash");
            if sent["sha"] != state.head(number) {
                (409, json!({"message": "Head branch was modified. Review and try the merge again."}))
            } else if state.has_queue || (state.squash_only && !squash) || state.pulls[number - 1].merged.is_some() {
                (405, json!({"message": "Pull Request is not mergeable"}))
            } else {
                (
                    200,
                    json!({"sha": state.merge(number, squash), "merged": true, "message": "Pull Request successfully merged"}),
                )
            }
        }
        _ => (404, json!({"message": "Not Found"})),
    }
}
