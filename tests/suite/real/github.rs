//! swarmdeck's requests and the stand-in's replies, against GitHub's published schemas.

use super::isolated;
use crate::{
    github::{ci, issues, pulls, reviews},
    support::*,
};

#[test]
#[ignore = "needs node, @octokit/openapi and @octokit/graphql-schema"]
fn requests_and_the_stand_ins_replies_agree_with_githubs_schemas() {
    isolated(|| {
        let scenes = [
            pulls::the_whole_way,
            pulls::rules_and_queue,
            ci::second_page,
            ci::billing,
            reviews::strangers,
            issues::imported,
        ];
        let log: Vec<_> = scenes.into_iter().flat_map(|scene| std::mem::take(&mut scene().state().log)).collect();
        let said = super::node(include_str!("github.js"), &serde_json::json!(log));
        assert_has(&said, "every operation was used, and all agree");
    });
}
