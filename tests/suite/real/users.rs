//! A second user of the same machine.

use super::isolated;
use crate::support::*;

#[test]
#[ignore = "needs root, setpriv and socat"]
fn another_user_reaches_no_socket_and_reads_no_log() {
    isolated(|| {
        let world = World::new("");
        world.ticket("A", "", "seq 100; echo ready; cat");
        world.sh("umask 000; chmod 755 $OUT $SWARMDECK_HOME; $DECK start");
        world.agent("A", "ready");
        let found = |user: &str, test: &str| {
            let paths = "find $SWARMDECK_HOME/ -mindepth 2 ! -type d ! -type l";
            world.sh(&format!("{paths} | while read -r it; do if setpriv --reuid {user} --regid {user} --clear-groups {test} 2>/dev/null; then echo \"$it\"; fi; done"))
        };
        for (test, wanted) in
            [("socat -u /dev/null \"UNIX:$it\"", ["api.sock", "/sock"]), ("head -c 0 \"$it\"", ["state.db", "log.0"])]
        {
            wanted.iter().for_each(|name| assert_has(&found("0", test), name));
            assert_eq!(found("65534", test), "");
        }
        assert_eq!(world.sh("setpriv --reuid 65534 ls $SWARMDECK_HOME | grep -c daemon"), "1");
    });
}
