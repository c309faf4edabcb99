//! Against GitHub itself, for anyone who has a token and a repository to spare.

use crate::support::*;

#[test]
#[ignore = "set GH_TOKEN, and SWARMDECK_LIVE_REPOSITORY to OWNER/NAME of a scratch repository that has a commit"]
fn a_ticket_lands_by_pull_request_on_the_real_github() {
    let [token, repository] = ["GH_TOKEN", "SWARMDECK_LIVE_REPOSITORY"].map(|name| std::env::var(name).expect(name));
    let mut world = World::bare("home");
    world.environment.insert("GH_TOKEN".into(), token);
    let git = r#"git -c credential.helper='!f() { echo username=x-access-token; echo "password=$GH_TOKEN"; }; f'"#;
    world.sh(&format!(
        "rm -r .git; {git} clone -q https://github.com/{repository}.git .; echo .swarm > .git/info/exclude"
    ));
    let name = format!("live-{}", fastrand::u32(..));
    world.config("merge = 'auto'\nverify = 'true'\nrequire_ci = false\ngithub_poll = '5s'");
    world.ticket(&name, "", &format!("touch {name}"));
    world.ok("run");
    assert_has(&world.view(&name).pull_request.unwrap(), "/pull/");
    assert_eq!(world.sh(&format!("{git} ls-remote origin HEAD | cut -f1")), world.view(&name).sha.unwrap().0);
}
