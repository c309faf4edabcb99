//! `--host`, through the real ssh and sshd. ssh starts sshd on a pipe, so ending that process drops the line.

use serde_json::{Value, json};
use swarmdeck::model::*;

use crate::support::*;

/// The world is the server `box`. Only its profile, which is noisy, puts swarmdeck on the PATH there.
fn server(config: &str) -> World {
    let mut world = World::new(config);
    let (out, state) = (world.dir.display().to_string(), &world.environment["SWARMDECK_HOME"]);
    world.write("../.profile", "echo Welcome; read -r eaten; PATH=$HOME/server:$PATH");
    world.write(
        "../sshd_config",
        format!(
            "HostKey {out}/key\nAuthorizedKeysFile {out}/key.pub\nStrictModes no\nUsePAM no\nLogLevel QUIET\n\
             SetEnv HOME={out} OUT={out} SWARMDECK_HOME={state} DECK={EXE} LANG=C.UTF-8"
        ),
    );
    world.write(
        "../ssh_config",
        format!(
            "IdentityFile {out}/key\nUserKnownHostsFile {out}/known\nHost box\n\
             ProxyCommand sh -c 'echo $$ > {out}/line; exec /usr/sbin/sshd -i -e -f {out}/sshd_config'\n\
             Host *\nProxyCommand false"
        ),
    );
    world.write("../laptop/ssh", format!("#!/bin/sh\nexec {} -F {out}/ssh_config \"$@\"", world.sh("command -v ssh")));
    world.sh("cd $OUT; mkdir -p server /run/sshd; ln -s $DECK server/swarmdeck; chmod +x laptop/ssh
        ssh-keygen -q -t ed25519 -N '' -f key; echo box $(cat key.pub) > known");
    world.environment.insert("PATH".into(), format!("{out}/laptop:{}", world.environment["PATH"]));
    world.ok("status");
    world
}

/// The laptop has a state folder of its own, and is not in the repository.
const LAPTOP: &str = "cd /; SWARMDECK_HOME=$OUT/unused $DECK --host 'box:~/the café'";

#[test]
#[ignore = "needs ssh and sshd"]
fn commands_and_mcp_run_on_the_server_and_their_text_stays_text() {
    isolated(|| {
        let world = server("");
        let title = r#"It's "$(touch planted)" `x` \\ é"#;
        world.sh(&format!("{LAPTOP} add --id A --title {} '$ touch a'", shlex::try_quote(title).unwrap()));
        world.sh(&format!("echo '$ touch b' | ({LAPTOP} add --id B)"));
        let status: Status = serde_json::from_str(&world.sh(&format!("{LAPTOP} status --json"))).unwrap();
        assert_eq!((&*status.tickets[0].title, &*status.tickets[1].title), (title, "$ touch b"));
        assert_eq!(world.sh(&format!("{LAPTOP} run >/dev/null || echo $?; test ! -e $OUT/unused")), "10");

        let params =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
        let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
        let reply: Value =
            serde_json::from_str(&world.sh(&format!("echo '{hello}' | ({LAPTOP} mcp) || true"))).unwrap();
        assert_eq!(reply["result"]["serverInfo"]["name"], "swarmdeck");

        assert_has(&world.exits(1, "--host box:nowhere status"), "nowhere. Correct what follows the colon");
        world.sh("rm $OUT/server/swarmdeck");
        assert_has(&world.exits(1, "--host box status"), "not on the PATH of your login shell on box");
        let (_outer, room) = world.terminal(120, 20, "$DECK --host other; cat");
        room.shows("ssh could not reach other");
    });
}

#[test]
#[ignore = "needs ssh and sshd"]
fn a_pane_is_watched_and_typed_into_across_a_dropped_line() {
    isolated(|| {
        let world = server("");
        world.ticket("A", "", "echo ready; while read -r typed; do echo \"got $typed\"; done");
        world.ok("start");
        let (_outer, room) = world.terminal(120, 30, LAPTOP);
        room.shows("ready");
        room.keys("\r").shows("Ctrl+Q stops typing");
        room.keys("héllo\r~.\r").shows("got ~.");
        world.sh("kill -9 $(cat $OUT/line)");
        room.until("the pane again", |text| text.contains("Reconnected") && text.contains("got héllo"));
        // The rest of a sentence, which as commands would skip the ticket and leave.
        room.keys("Syq\r").until("no notice", |text| !text.contains("Reconnected"));
        room.keys("\r").shows("Ctrl+Q stops typing");
        room.keys("again\r").shows("got again");
        room.keys("\x11").shows("m redirect");
        assert_eq!((room.keys("q").ended(), world.view("A").status), (Exit::Code(0), TicketStatus::Running));
    });
}

#[test]
#[ignore = "needs ssh and sshd"]
fn an_mcp_session_outlasts_a_dropped_line() {
    use std::{
        io::{BufRead, BufReader, Write},
        process::Stdio,
    };
    isolated(|| {
        let world = server("");
        world.ticket("A", "title: Across the line", "true");
        let mut command = world.command("sh");
        let mut mcp = command
            .args(["-c", &format!("{LAPTOP} mcp")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut replies) = (mcp.stdin.take().unwrap(), BufReader::new(mcp.stdout.take().unwrap()).lines());
        let mut ask = |id: u32, method: &str, params: Value| {
            writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
            let reply = replies.next().unwrap().unwrap();
            assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["id"], id);
            (method == "initialize")
                .then(|| writeln!(input, r#"{{"jsonrpc": "2.0", "method": "notifications/initialized"}}"#));
            reply
        };
        let status = || json!({"name": "status", "arguments": {}});
        ask(
            1,
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}),
        );
        assert_has(&ask(2, "tools/call", status()), "0 of 1 finished");
        world.sh("kill -STOP $(cat $OUT/line)");
        assert_has(&ask(3, "tools/call", status()), "The line to the server dropped");
        assert_has(&ask(4, "tools/call", status()), "0 of 1 finished");
        drop(input);
        assert!(mcp.wait().unwrap().success());
    });
}
