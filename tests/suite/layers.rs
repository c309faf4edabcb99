//! Holds the code to the layers of `docs/architecture.md`.

use std::path::Path;

const INTERFACE: &[&str] = &["api", "pane", "terminal", "project", "system", "assets", "diagram"];

/// What each part may use besides `model`.
const LAYERS: [(&str, &[&str]); 25] = [
    ("model", &[]),
    ("swarm", &[]),
    ("terminal", &[]),
    ("diagram", &[]),
    ("remote", &["system"]),
    ("system", &[]),
    ("assets", &["system"]),
    ("api", &["system"]),
    ("project", &["system"]),
    ("store", &["system"]),
    ("git", &["system"]),
    ("context", &["system"]),
    ("alert", &["system", "api", "project"]),
    ("telegram", &["system", "api", "alert"]),
    ("mcp", INTERFACE),
    ("github", &["system"]),
    ("pane", &["system", "terminal"]),
    ("agent", &["system", "assets", "pane"]),
    ("nomad", &["system"]),
    ("workspace", &["system", "assets", "git", "pane", "agent", "nomad"]),
    (
        "daemon",
        &[
            "system",
            "assets",
            "swarm",
            "api",
            "project",
            "pane",
            "agent",
            "store",
            "git",
            "github",
            "context",
            "nomad",
            "workspace",
        ],
    ),
    ("cli", &["api", "pane", "terminal", "project", "system", "assets", "diagram", "remote"]),
    ("tui", INTERFACE),
    ("tmux", INTERFACE),
    ("demo", INTERFACE),
];

const PURE: [&str; 4] = ["diagram", "model", "swarm", "terminal"];
const IO: [&str; 9] = ["fs::", "process::", "net::", "env::", "thread::", "tokio", "::now()", "::system()", "println!"];

/// The first name of each path that starts at `crate::`, through one level of braces.
fn parts_used(code: &str) -> Vec<String> {
    let mut used = Vec::new();
    for rest in code.split("crate::").skip(1) {
        let name = |text: &str| text.trim_start().chars().take_while(char::is_ascii_alphabetic).collect::<String>();
        used.push(name(rest));
        let mut depth = 0;
        for (at, c) in rest.char_indices().take_while(|_| rest.starts_with('{')) {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => used.push(name(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    used.retain(|name| !name.is_empty());
    used
}

#[test]
fn each_part_uses_only_what_it_may() {
    assert_eq!(parts_used("use crate::{a::{x, y}, b};\ncrate::c::d"), ["a", "b", "c"]);
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&source).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|file| file.extension().is_some_and(|ending| ending == "rs")) {
        let part = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
        let (_, allowed) =
            LAYERS.iter().find(|(name, _)| *name == part).unwrap_or_else(|| panic!("{part} has no layer"));
        let code = std::fs::read_to_string(&file).unwrap();
        for used in parts_used(&code) {
            assert!(used == part || used == "model" || allowed.contains(&&*used), "{} uses {used}", file.display());
        }
        for word in IO.iter().filter(|_| PURE.contains(&part)) {
            let starts_a_name =
                |(at, _): (usize, _)| word.starts_with(':') || !code[..at].ends_with(char::is_alphanumeric);
            assert!(!code.match_indices(word).any(starts_a_name), "{} does IO with {word}", file.display());
        }
        assert!(part != "swarm" || !code.to_lowercase().contains("nomad"), "{} knows of Nomad", file.display());
        assert!(part == "system" || !code.contains("target_os"), "{} differs by system", file.display());
    }
}
