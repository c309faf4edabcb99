//! The commands that reach the user's desktop.

use super::IS_LINUX;

pub fn notification(title: &str, body: &str) -> Vec<String> {
    // A notification's body is markup on Linux.
    let escaped = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
    let script = "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run";
    let words = match IS_LINUX {
        true => ["notify-send", "--app-name=swarmdeck", "--", title, &escaped].to_vec(),
        false => ["osascript", "-e", script, "--", title, body].to_vec(),
    };
    words.into_iter().map(String::from).collect()
}

pub const OPENER: &str = if IS_LINUX { "xdg-open" } else { "open" };
