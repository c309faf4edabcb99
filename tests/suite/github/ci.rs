//! What counts as green.

use swarmdeck::model::*;

use super::{
    KEEP,
    hub::{Fault, Hub},
    replies::{job, status},
};
use crate::support::*;

#[test]
fn empty_skipped_unknown_and_missing_are_not_green() {
    let (world, hub) = Hub::world("merge = 'auto'\nrequired_checks = ['deploy']");
    hub.state().ci = Box::new(|_, _, _| Vec::new());
    world.ticket("A", "", "touch a");
    world.ok("start");
    world.until_gate("A", "CI", Verdict::Pending, "the required deploy has not reported");
    hub.state().ci = Box::new(|_, commit, _| vec![job("deploy", commit, 0, "SKIPPED")]);
    world.until_gate("A", "CI", Verdict::Pending, "no job has run");
    hub.state().ci = Box::new(|_, commit, _| vec![job("deploy", commit, 0, "SUCCESS"), status("deploy", "A_NEW_WORD")]);
    world.until_gate("A", "CI", Verdict::Pending, "1/2, waits for deploy");
    world.config("merge = 'auto'\nrequired_checks = ['deploy']\ngithub_poll = '60ms'\nci_timeout = '1ms'");
    assert_has(&world.exits(11, "run"), "A needs your look before it goes into main");
    assert_eq!(hub.state().count("merge"), 0);
    hub.state().ci =
        Box::new(|_, commit, _| vec![job("deploy", commit, 0, "SUCCESS"), job("lint", commit, 0, "SKIPPED")]);
    world.until_stage("A", StageName::Landed);
}

pub fn second_page() -> Hub {
    let (world, hub) = Hub::world("merge = 'auto'\nrequire_ci = false\nverify = 'true'\nmax_fix_rounds = 0");
    hub.state().ci = Box::new(|state, commit, _| {
        let last = status("the last", if state.has_file(commit, "a") { "ERROR" } else { "SUCCESS" });
        (0..120).map(|number| status(&format!("shard {number}"), "SUCCESS")).chain([last]).collect()
    });
    hub.state().faults.extend([("Pulls", Fault::Partial); 4].into_iter().chain([("MoreJobs", Fault::Status(500)); 3]));
    world.ticket("A", "", "touch a");
    assert_has(&world.exits(11, "run"), "the last says ERROR");
    assert_eq!(hub.state().count("merge"), 0);
    assert_eq!(hub.state().faults.len(), 0);
    hub
}

#[test]
fn a_partial_reply_is_no_verdict_and_a_failure_on_the_second_page_counts() {
    second_page();
}

#[test]
fn a_cancelled_or_flaky_job_runs_again_once_and_costs_no_round() {
    let (world, hub) = Hub::world("merge = 'auto'\nmax_agents = 1");
    hub.state().ci = Box::new(|state, commit, reruns| {
        let first = if state.has_file(commit, "B") { "CANCELLED" } else { "FAILURE" };
        vec![job("test", commit, reruns, if reruns == 0 && commit != state.tip("main") { first } else { "SUCCESS" })]
    });
    world.ticket("A", "", "touch A");
    world.ticket("B", "depends: A", "touch B");
    world.ok("run");
    assert_eq!((hub.state().count("rerun-failed-jobs"), world.entries(EntryKind::Red).len()), (2, 0));
}

#[test]
fn a_later_commit_that_fails_takes_back_the_green() {
    let (world, _hub) = Hub::world("merge = 'ticket'");
    world.ticket("A", "", &format!("{KEEP}; touch a; rm -f red"));
    world.exits(11, "run");
    world.they_push("swarm/A", "touch red");
    world.until(|status| status.inbox.is_empty());
    world.exits(11, "run");
    assert_has(&world.sh("cat $OUT/prompts"), "expected no red file");
    assert_eq!(world.on_hub("git ls-tree --name-only swarm/A | xargs"), "README a");
}

#[test]
fn pull_requests_that_share_the_bases_failure_wait_for_one_repair() {
    let (world, hub) = Hub::world(
        "merge = 'auto'\nagent = 'mender'\n[agents.mender]\ncommand = ['sh', '-c', 'read -r go < $OUT/go; rm red']",
    );
    world.sh("mkfifo $OUT/go");
    world.they_push("main", "touch red");
    let ids = ["A", "B", "C", "D", "E"];
    ids.iter().for_each(|id| world.ticket(id, "agent: plain", "touch $SWARMDECK_TICKET"));
    world.ok("start");
    ids.iter().for_each(|id| world.until_gate(id, "CI", Verdict::Pending, "fails on the base too"));
    world.sh("echo > $OUT/go");
    world.ok("run");
    let counts = [EntryKind::Alert, EntryKind::Filed, EntryKind::Red].map(|kind| world.entries(kind).len());
    assert_eq!((counts, hub.state().count("rerun-failed-jobs")), ([1, 1, 0], 0));
    assert_eq!(world.on_hub("git ls-tree --name-only main | xargs"), "A B C D E README");
}

pub fn billing() -> Hub {
    let (world, hub) = Hub::world("merge = 'auto'\nprovider_retry = '10ms'");
    hub.state().ci = Box::new(|state, commit, reruns| {
        let refused = reruns < 2 && state.count("merge") == 0;
        vec![if refused { job("unpaid", commit, reruns, "FAILURE") } else { job("test", commit, reruns, "SUCCESS") }]
    });
    ["A", "B"].iter().for_each(|id| world.ticket(id, "", "touch $SWARMDECK_TICKET"));
    world.ok("run");
    let alerts = world.entries(EntryKind::Alert);
    std::assert_matches!(&alerts[..], [only] if only.contains("billing"));
    assert_eq!(world.entries(EntryKind::Red).len(), 0);
    hub
}

#[test]
fn jobs_refused_for_billing_cost_nothing_alert_once_and_resume() {
    billing();
}
