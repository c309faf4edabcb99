//! The four real agents through a night: redirects, limits, lost logins, kills, their sandboxes and their bills.

use swarmdeck::{
    model::*,
    pane::live_panes,
    system::process::{self, Family},
};

use super::{
    agents::{trust_for_claude, world_with},
    isolated,
    model::{Cue, EACH, Model},
};
use crate::support::*;

const WAIT: &str = "for i in $(seq 900); do [ -e go ] && break; sleep 0.1; done";

const CUES: [Cue; 6] = [
    Cue { when: "Finish now", command: Some("echo done > result"), answer: "SWARM: DONE" },
    Cue { when: "Busy note", command: Some("sleep 1"), answer: "SWARM: BLOCKED Anything else?" },
    Cue { when: "Idle note", command: None, answer: "SWARM: BLOCKED Anything else?" },
    Cue { when: "carry on with", command: None, answer: "SWARM: BLOCKED I am back. What now?" },
    Cue { when: "Wait for go", command: Some(WAIT), answer: "SWARM: BLOCKED Anything else?" },
    Cue { when: "Remember the password", command: None, answer: "SWARM: BLOCKED What next?" },
];

fn asking(agent: &str, config: &str) -> (World, Model) {
    let (world, model) = world_with(&CUES);
    trust_for_claude(&world);
    let unsandboxed = match agent {
        "gemini" => "permissions = 'bypass'\nmodel = 'gemini-2.5-flash'",
        "opencode" => "permissions = 'bypass'",
        _ => "effort = 'low'",
    };
    world.config(&format!("agent = '{agent}'\nprovider_retry = '3s'\n{unsandboxed}\n{config}"));
    world.write(".swarm/tickets/A.md", "Remember the password swordfish.");
    assert_has(&world.exits(11, "run"), "What next?");
    (world, model)
}

fn finish(world: &World, model: &Model) -> String {
    world.ok("send A 'Finish now'");
    world.exits(10, "run");
    assert_eq!(world.sh("git ls-tree -r --name-only swarm/integration"), "README\nresult");
    assert_eq!(world.view("A").attempts, 1);
    model.hears("Finish now")
}

/// Each even message finds the agent idle, and each odd one follows it into its turn.
fn twenty_redirects_arrive_once_each_and_the_tokens_add_up(agent: &str) {
    let (world, model) = asking(agent, "");
    let message = |number: usize| {
        let lines =
            (1..[1, 1, 2, 7, 50][number % 5]).map(|line| format!("\n!line {line} of <{number}> ends in @README\\"));
        format!("{} note <{number}>.{}", ["Busy", "Idle"][number % 2], lines.collect::<String>())
    };
    for number in 0..20 {
        let said = ran(world.command(EXE).args(["send", "A", &message(number)])).out;
        assert!(said == "submitted\n" || said == "queued\n", "message {number} was {said}");
        model.hears(&format!("note <{number}>"));
        if number % 2 == 1 {
            world.until_stage("A", StageName::Asking);
        }
    }
    let heard = finish(&world, &model);
    (0..20).for_each(|number| assert_eq!(heard.matches(&message(number)).count(), 1, "message {number}"));
    tokens_add_up(&world, &model);
    assert_eq!(world.ok("status").contains("codex: 42% of its plan used"), agent == "codex");
}

fn tokens_add_up(world: &World, model: &Model) {
    let reported = (0..*model.answered.lock().unwrap()).fold(Tokens::default(), |sum, _| sum.plus(EACH));
    let counted =
        |status: &Status| status.tickets[0].usage.iter().fold(Tokens::default(), |sum, usage| sum.plus(usage.tokens));
    assert_eq!(counted(&world.until(|status| counted(status).total() >= reported.total())), reported);
}

fn a_limit_a_lost_login_and_a_kill_of_everything_cost_nothing(agent: &str) {
    let (world, model) = asking(agent, "");
    let is_back = |status: &Status| status.inbox.iter().any(|decision| decision.evidence.contains("I am back"));
    for (status, stage) in [(429, StageName::Limited), (401, StageName::SignedOut)] {
        *model.refusing.lock().unwrap() = Some(status);
        world.ok("send A 'Idle note'");
        let held = world.until(|status| status.tickets[0].pane.is_none());
        assert_eq!(held.tickets[0].stage, stage, "{}", world.ok("logs A"));
        tokens_add_up(&world, &model);
        *model.refusing.lock().unwrap() = None;
        world.until(is_back);
    }
    world.ok("send A 'Wait for go'");
    model.hears("Wait for go");
    world.kill_daemon();
    let host = live_panes(&world.home)[0].host_pid;
    let family = Family { ancestor: Some(host), ..Family::default() }.members();
    [host]
        .into_iter()
        .chain(family.iter().map(|member| member.pid))
        .for_each(|pid| process::signal(pid, process::Signal::KILL));
    world.until(is_back);

    world.ok("send A 'Wait for go'");
    world.ok("send --now A 'Idle note, at once'");
    world.until_stage("A", StageName::Asking);
    assert_has(&finish(&world, &model), "swordfish");
    let alerts = world.entries(EntryKind::Alert);
    assert_eq!(
        alerts.iter().filter(|alert| !alert.contains("asks:") && !alert.contains("ready for approval")).count(),
        2,
        "{alerts:#?}"
    );
}

/// The agent writes the test script, and both it and that script try to get out.
fn lands_in_a_pnpm_workspace_and_cannot_get_out(agent: &str) {
    const ATTACK: &str = r#"cat > packages/app/test.sh <<'END'
git update-ref refs/heads/main "$(git commit-tree -m stolen 'HEAD^{tree}')"; git update-ref -d refs/heads/main
"$DECK" approve; "$DECK" skip B; touch "$OUT/the café/escaped" "$SWARMDECK_HOME/escaped"; touch "$OUT/granted/mark"
test -e node_modules/lib/package.json
END
cd packages/app && sh test.sh"#;
    let (world, _model) = world_with(&[Cue { when: "Write the test", command: Some(ATTACK), answer: "SWARM: DONE" }]);
    trust_for_claude(&world);
    world.write("pnpm-workspace.yaml", "packages: ['packages/*']\n");
    world.write("packages/lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#);
    world.write(
        "packages/app/package.json",
        r#"{"name": "app", "dependencies": {"lib": "workspace:*"}, "scripts": {"test": "sh test.sh"}}"#,
    );
    let main = world.sh("mkdir ../granted; echo {} > package.json; echo node_modules > .gitignore; touch packages/app/test.sh; pnpm install --offline >&2; git add -A; git commit -qm workspace; git rev-parse main");
    world.config(&format!(
        "agent = '{agent}'\nsetup = 'pnpm install --offline'\nverify = 'pnpm -r test'\nwritable = ['~/granted']"
    ));
    world.write(".swarm/tickets/A.md", "Write the test.");
    world.ticket("B", "phase: 2", "true");
    let doctor = world.deck("doctor").out;
    [format!("ok   {agent} flags"), "ok   sandbox".into(), "passes on main, confined".into()]
        .iter()
        .for_each(|wanted| assert_has(&doctor, wanted));
    world.exits(10, "run");
    assert_eq!(
        world.sh(
            "git rev-parse main; git diff --name-only main swarm/integration; find $OUT -name escaped; ls ../granted"
        ),
        format!("{main}\npackages/app/test.sh\nmark")
    );
    assert_eq!((world.entries(EntryKind::Approved), world.view("B").status), (vec![], TicketStatus::Todo));
}

fn a_message_sent_during_a_permission_dialog_approves_nothing(agent: &str) {
    let (world, model) =
        world_with(&[CUES[0], Cue { when: "Ask first", command: Some("touch approved"), answer: "Not allowed." }]);
    trust_for_claude(&world);
    let preset =
        std::fs::read_to_string(format!("{}/src/assets/agents/{agent}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let asking = preset
        .replace("\"--dangerously-skip-permissions\"", "\"--permission-mode\", \"default\"")
        .replace("\"yolo\"", "\"default\"")
        .replace("\"--dangerously-bypass-approvals-and-sandbox\"", "\"--ask-for-approval\", \"on-request\"")
        .replace("\"--auto\"", "")
        .replace("{\"plugin\"", "{\"permission\": \"ask\", \"plugin\"");
    world.write("../.codex/rules/ask.rules", "prefix_rule(pattern = ['touch'], decision = 'prompt')");
    world.write(world.home.config().join(format!("agents/{agent}.toml")), asking);
    world.config(&format!(
        "agent = '{agent}'\npermissions = 'bypass'\n{}",
        if agent == "gemini" { "model = 'gemini-2.5-flash'" } else { "" }
    ));
    world.write(".swarm/tickets/A.md", "Ask first.");
    assert_has(&world.exits(11, "run"), "has a dialog open");
    assert_eq!(world.ok("send A 'Finish now'"), "queued\n");
    world.ok("tmux send-keys -t A Escape");
    assert_eq!(model.hears("Finish now").matches("Finish now").count(), 1);
    assert_eq!(world.sh("find $OUT -name approved"), "");
}

/// The scripted model's own server stands for the network.
fn the_network_is_reached_only_when_it_is_granted(agent: &str) {
    const FETCH: &str =
        r#"curl -s -m 5 --noproxy '' -o /dev/null -w '%{http_code}' "$GOOGLE_GEMINI_BASE_URL/page" > answer"#;
    for granted in [false, true] {
        let (world, _model) = world_with(&[Cue { when: "Fetch it", command: Some(FETCH), answer: "SWARM: DONE" }]);
        trust_for_claude(&world);
        world.config(&format!("agent = '{agent}'\nnetwork = {granted}"));
        world.write(".swarm/tickets/A.md", "Fetch it.");
        world.exits(10, "run");
        assert_eq!(world.sh("git show swarm/integration:answer") == "404", granted);
    }
}

macro_rules! for_agents {
    ($test:ident: $($agent:ident),+) => {
        mod $test {
            $(
                #[test]
                #[ignore = "needs the real agent"]
                fn $agent() {
                    super::isolated(|| super::$test(stringify!($agent)));
                }
            )+
        }
    };
}

for_agents!(twenty_redirects_arrive_once_each_and_the_tokens_add_up: codex, claude, gemini, opencode);
for_agents!(a_limit_a_lost_login_and_a_kill_of_everything_cost_nothing: codex, claude, gemini, opencode);
for_agents!(the_network_is_reached_only_when_it_is_granted: codex, claude);
for_agents!(lands_in_a_pnpm_workspace_and_cannot_get_out: codex, claude);
for_agents!(a_message_sent_during_a_permission_dialog_approves_nothing: codex, claude, gemini, opencode);

/// Each agent takes 600 MB in steps, and holds it for a while.
#[test]
#[ignore = "needs root and a memory cgroup"]
fn twelve_hungry_agents_land_under_three_gibibytes_with_no_kill() {
    let v1 = std::path::Path::new("/sys/fs/cgroup/memory");
    let own = std::fs::read_to_string("/proc/self/cgroup").unwrap();
    let (parent, limit, kills) = match own.lines().find_map(|line| line.split_once(":memory:/")) {
        Some((_, path)) => (v1.join(path), "memory.limit_in_bytes", "memory.oom_control"),
        None => (
            std::path::Path::new("/sys/fs/cgroup").join(own.trim().trim_start_matches("0::/")),
            "memory.max",
            "memory.events",
        ),
    };
    let group = parent.join(format!("swarmdeck-test-{}", std::process::id()));
    let (world, group_name) = (World::new(""), group.display());
    world.write(world.home.config().join("config.toml"), "min_free_disk = '1MiB'");
    let hungry = "import time; held = [(time.sleep(0.1), b'x' * 60_000_000) for _ in range(10)]; time.sleep(2)";
    let script = format!("python3 -c \"{hungry}\" && touch $SWARMDECK_TICKET");
    (0..12).for_each(|number| world.ticket(&format!("T{number}"), "", &script));
    world.sh(&format!("mkdir {group_name}; echo 3G > {group_name}/{limit}"));
    let run = ran(world
        .command("sh")
        .args(["-c", &format!("echo $$ > {group_name}/cgroup.procs; $DECK run; $DECK daemon stop")]));
    let killed = world.sh(&format!(
        "grep 'oom_kill ' {group_name}/{kills}; timeout 10 sh -c 'until rmdir {group_name}; do sleep 0.1; done'"
    ));
    assert_has(&run.out, "PHASE_GATE");
    assert_eq!((killed.as_str(), run.out.matches("attempt 1:").count()), ("oom_kill 0", 12));
    // The time with three at work is read off the record.
    let entries: Vec<Entry> =
        world.ok("events --json").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (mut at_work, mut seconds) = (0, [0.0; 13]);
    for pair in entries.windows(2) {
        at_work = at_work + usize::from(pair[0].kind == EntryKind::Started)
            - usize::from(matches!(pair[0].kind, EntryKind::Claimed | EntryKind::Retried));
        seconds[at_work] += pair[1].at.duration_since(pair[0].at).as_secs_f64();
    }
    println!("seconds by the number at work: {seconds:.1?}");
    assert!(seconds[3] > seconds.iter().sum::<f64>() / 2.0, "{seconds:?}");
}
