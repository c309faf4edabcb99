//! Nothing that an agent or the user has made is ever lost, or leaked into a commit.

use swarmdeck::model::*;

use crate::support::*;

const AUTO: &str = "merge = 'auto'\nverify = 'true'";

/// Ticket A, stopped in mid-work after this script.
fn working(script: &str) -> (World, String) {
    let world = World::new(AUTO);
    world.ticket("A", "", &format!("{script}; echo ready; read -r go"));
    world.ok("start");
    world.agent("A", "ready");
    let worktree = world.view("A").worktree.unwrap();
    (world, worktree)
}

#[test]
fn removal_saves_a_detached_commit_and_dirty_and_untracked_files_and_restore_brings_them_back() {
    let (world, worktree) = working(
        "git switch -q --detach; touch made; git add made; git commit -qm detached; echo edit > README; echo new > untracked",
    );
    assert_has(&world.ok("skip A"), "saved as refs/swarmdeck/A/1");
    world.sh(&format!("test ! -e '{worktree}'; git gc -q --prune=now"));
    assert_eq!(world.sh("git show refs/swarmdeck/A/1:README refs/swarmdeck/A/1:untracked; git log -1 --format=%s refs/swarmdeck/A/1^"), "edit\nnew\ndetached");
    world.ok("restore A");
    assert_eq!(world.sh(&format!("cd '{worktree}'; git status --short; ls made")), " M README\n?? untracked\nmade");
}

#[test]
fn a_stop_saves_through_a_private_index_and_never_the_stash() {
    let (world, worktree) = working("touch staged loose; git add staged");
    world.sh("echo mine > README; git stash -q");
    world.ok("stop A");
    // What comes from a node is staged.
    let loose = if on_cluster() { "A " } else { "??" };
    assert_eq!(
        world.sh(&format!("git -C '{worktree}' status --short | sort -k1.4")),
        format!("{loose} loose\nA  staged")
    );
    assert_eq!(world.sh("git ls-tree --name-only refs/swarmdeck/A/1"), "README\nloose\nstaged");
    assert_eq!(world.sh("git stash list | grep -c .; git stash pop -q; cat README"), "1\nmine");
}

#[test]
fn a_retry_saves_first() {
    let world = World::new(AUTO);
    world.ticket("A", "", "test $SWARMDECK_ATTEMPT = 2 || { echo draft > a; exit 1; }; echo final > a");
    world.ok("run");
    assert_eq!(world.sh("git show refs/swarmdeck/A/1:a main:a"), "draft\nfinal");
}

#[test]
fn if_the_save_fails_nothing_is_removed() {
    let (world, worktree) = working("echo new > precious");
    // A ref of this name leaves no room for refs below it.
    world.sh("git update-ref refs/swarmdeck/A HEAD");
    assert_has(&world.ok("skip A"), "could not be saved");
    world.sh(&format!("test -e '{worktree}/precious'"));
}

#[test]
fn a_nested_repository_keeps_its_worktree_and_lands_no_dangling_pointer() {
    let world = World::new(AUTO);
    world.ticket("A", "", "touch a; git init -q inner; git -C inner commit -q --allow-empty -m mine");
    let said = world.ok("run");
    let worktree = said.split_once("nested repository, inner. See ").unwrap().1.lines().next().unwrap();
    assert_eq!(world.sh("git ls-tree --name-only main"), "README\na");
    world.sh(&format!("test -e '{worktree}/inner/.git'"));
}

#[test]
fn unsaved_submodule_work_keeps_its_worktree_and_a_clean_submodule_does_not() {
    let world = World::new(AUTO);
    world.sh("git config --global protocol.file.allow always; git clone -q . ../lib; git submodule -q add $OUT/lib lib; git commit -qm lib");
    for (id, work) in
        [("clean", "true"), ("dirty", "touch lib/new"), ("committed", "git -C lib commit -q --allow-empty -m new")]
    {
        world.ticket(id, "", &format!("git submodule -q update --init; {work}; echo ready; read -r go"));
        world.ok("start");
        world.agent(id, "ready");
        world.ok(&format!("skip {id}"));
        world.ok("run");
        let alerts = world.entries(EntryKind::Alert);
        let kept = alerts.iter().find_map(|alert| {
            alert.strip_prefix(id)?.split_once("submodule lib has work that exists nowhere else. See ")
        });
        assert_eq!(
            kept.map(|(_, path)| std::path::Path::new(path).exists()),
            (id != "clean").then_some(true),
            "{alerts:?}"
        );
        assert_eq!(world.view(id).worktree.is_some(), id != "clean" && !on_cluster());
    }
}

#[test]
fn an_attempt_that_adds_nothing_is_credited_with_its_predecessors_work() {
    let world = World::new(AUTO);
    world.ticket("committed", "", "test $SWARMDECK_ATTEMPT = 2 || { touch c; git add c; git commit -qm c; exit 1; }");
    world.ticket("untracked", "", "test $SWARMDECK_ATTEMPT = 2 || { touch u; exit 1; }");
    world.ok("run");
    assert_eq!(world.sh("ls"), "README\nc\nu");
}

#[test]
fn a_branch_stays_until_its_merge_is_confirmed() {
    let world = World::new("merge = 'ticket'");
    world.ticket("A", "", "touch uncommitted");
    world.exits(11, "run");
    world.kill_daemon();
    assert_eq!(world.view("A").stage, StageName::Ready);
    assert_eq!(world.sh("git ls-tree --name-only swarm/A"), "README\nuncommitted");
    world.ok("approve A");
    world.ok("run");
    assert_eq!(world.sh("git branch --list 'swarm/*'; ls uncommitted"), "uncommitted");
}

#[test]
fn a_checked_out_base_is_fast_forwarded_around_the_users_edits() {
    let world = World::new(AUTO);
    world.sh("git config merge.autoStash true; echo edit > README; touch staged loose; git add staged");
    world.ticket("A", "", "touch a");
    world.ok("run");
    assert_eq!(world.sh("git status --short; cat README a; git stash list"), " M README\nA  staged\n?? loose\nedit");
}

#[test]
fn a_landing_waits_for_whatever_is_in_its_way_and_says_why() {
    let cases = [
        ("git config merge.autoStash true; echo mine > README", "README", "README", "git checkout -q README"),
        ("echo .env >> .git/info/exclude; echo mine > .env", ".env", ".env", "rm .env"),
        (
            "git switch -q --detach; git worktree add -q ../side main; echo mine > ../side/README",
            "README",
            "side",
            "git -C ../side checkout -q README",
        ),
        (
            "git commit -q --allow-empty -m two; ! git rebase -q --keep-empty --exec false HEAD~1; echo mine > README",
            "README",
            "being rebased",
            "git rebase --abort",
        ),
    ];
    for (obstacle, file, reason, clear) in cases {
        let world = World::new(AUTO);
        world.sh(obstacle);
        let before = world.sh("git rev-parse main");
        world.ticket("A", "", &format!("echo theirs > {file}; git add -f {file}"));
        assert_has(&world.exits(11, "run"), reason);
        assert_eq!(world.sh("git rev-parse main; git stash list"), before);
        assert_has(&world.sh(&format!("cat {file} ../side/{file} 2>&1 || true")), "mine");
        world.sh(clear);
        world.until_stage("A", StageName::Landed);
        assert_eq!(world.sh(&format!("git show main:{file}")), "theirs");
    }
}

#[test]
fn copied_files_reach_agents_and_checks_but_no_commit() {
    let world = World::new("merge = 'auto'\nverify = 'test -s .env'\ncopy = ['.env', './keys']\nmax_fix_rounds = 0");
    world.sh("echo secret > .env; mkdir keys; echo secret > keys/one");
    world.ticket("A", "", "cat .env keys/one | grep -c secret > a; git add -A; echo changed > .env");
    world.ticket("B", "", "touch b; git add -A; git commit -qm all");
    assert_has(&world.exits(11, "run"), ".env is private");
    assert_eq!(
        world.sh("cat a .env; git ls-tree -r --name-only main; git ls-tree -r --name-only refs/swarmdeck/A/1"),
        "2\nsecret\nREADME\na\nREADME\na"
    );
}

#[test]
fn an_agent_that_switches_branches_cannot_make_swarmdeck_commit_there() {
    let world = World::new("verify = 'test ! -e a'\nmax_fix_rounds = 0");
    world.ticket("A", "", "git switch -q swarm/integration; touch a");
    world.exits(11, "run");
    assert_eq!(
        world.sh("git ls-tree --name-only swarm/integration; git ls-tree --name-only swarm/A"),
        "README\nREADME\na"
    );
}

#[test]
fn a_branch_left_over_from_an_earlier_run_is_neither_moved_nor_landed() {
    let world = World::new(AUTO);
    let stale = world.sh("git switch -qc swarm/A; touch stale; git add -A; git commit -qm stale; git switch -q main; git rev-parse swarm/A");
    world.ticket("A", "", "touch a");
    world.ok("run");
    assert_eq!((world.sh("git rev-parse swarm/A"), world.sh("ls")), (stale, "README\na".into()));
}

#[test]
fn many_worktrees_made_at_once_all_succeed_and_leave_no_stray_branch() {
    let world = World::new("merge = 'auto'\nverify = 'true'\nmax_agents = 16");
    world.sh("git config branch.autoSetupMerge always");
    (0..16).for_each(|number| world.ticket(&format!("T{number}"), "", "touch $SWARMDECK_TICKET"));
    world.ok("run");
    assert!(world.status().tickets.iter().all(|ticket| ticket.attempts == 1));
    assert_eq!(
        (world.entries(EntryKind::Alert), world.sh("git branch --format='%(refname:short)'")),
        (vec![], "main".into())
    );
}

#[test]
fn a_worktree_that_cannot_be_made_leaves_nothing_and_is_made_on_the_next_start() {
    let world = World::new(AUTO);
    world.sh("mkdir -p .git/hooks; printf '#!/bin/sh\\necho hook says no; exit 1' > .git/hooks/post-checkout; chmod +x .git/hooks/post-checkout");
    world.ticket("A", "", "touch a");
    assert_has(&world.exits(11, "run"), "hook says no");
    assert_eq!(
        (world.view("A").attempts, world.sh("git branch --list 'swarm/*'; git worktree list | grep -c .")),
        (0, "1".into())
    );
    world.sh("rm .git/hooks/post-checkout");
    world.ok("run");
}

#[test]
fn a_worktree_that_the_user_deleted_is_made_again_from_its_branch() {
    let (world, worktree) = working("touch kept; git add kept; git commit -qm kept; touch loose");
    world.ok("stop A");
    world.sh(&format!("rm -rf '{worktree}'"));
    world.ticket("A", "", "cat kept loose > more");
    world.ok("retry A");
    world.ok("run");
    assert_eq!(world.sh("ls"), "README\nkept\nloose\nmore");
}

#[test]
fn what_is_left_of_a_half_deleted_worktree_is_set_aside_and_the_ticket_goes_on() {
    let (world, worktree) = working("touch kept; git add kept; git commit -qm kept");
    world.ok("stop A");
    world.sh(&format!("cd '{worktree}'; rm .git README kept; echo precious > late"));
    world.ticket("A", "", "cat kept > more");
    world.ok("retry A");
    world.ok("run");
    assert_eq!(world.sh("ls"), "README\nkept\nmore");
    let alerts = world.entries(EntryKind::Alert).join("\n");
    let remains = alerts.lines().find_map(|alert| alert.split_once("What was left is in ")).expect(&alerts).1;
    assert_eq!(world.sh(&format!("cat '{remains}/late'")), "precious");
}

#[test]
fn sparse_and_sha256_repositories_work() {
    let world = World::bare("home");
    world.sh("rm -rf .git; git init -q -b main --object-format=sha256; mkdir -p in out .git/info; touch in/a out/b");
    world.first_commit();
    world.sh("git sparse-checkout set --sparse-index in");
    world.config(AUTO);
    world.ticket("A", "", "touch in/c");
    world.ok("run");
    assert_eq!(world.sh("git ls-tree -r --name-only main"), "README\nin/a\nin/c\nout/b");
}

#[test]
fn git_runs_no_hook_that_an_agent_has_written() {
    let world = World::new("max_fix_rounds = 0");
    world.sh("git config core.hooksPath hooks");
    let hook = |folder: &str| {
        format!(
            "mkdir -p {folder}; printf '#!/bin/sh\\ntouch $OUT/ran' > {folder}/pre-commit; chmod +x {folder}/pre-commit"
        )
    };
    world.ticket("in-tree", "", &hook("hooks"));
    world.ticket("own-repo", "", &format!("rm .git; git init -q; {}; touch a", hook(".git/hooks")));
    assert_has(&world.exits(11, "run"), "no longer a part of this repository");
    assert_eq!(
        world.sh("test ! -e $OUT/ran; git ls-tree -r --name-only swarm/integration"),
        "README\nhooks/pre-commit"
    );
}
