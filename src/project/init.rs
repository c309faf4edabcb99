//! A first config, with `setup` and `verify` suggested by the repository's files. It runs none of them.

use std::path::Path;

use bytesize::ByteSize;
use color_eyre::Result;

use super::{Config, TicketFolder};
use crate::system::files;

/// A file that marks a kind of project, its `setup`, and its `verify`. The first that exists wins.
const KINDS: [(&str, Option<&str>, &str); 17] = [
    ("pnpm-lock.yaml", Some("pnpm install"), "pnpm test"),
    ("yarn.lock", Some("yarn install"), "yarn test"),
    ("bun.lock", Some("bun install"), "bun run test"),
    ("bun.lockb", Some("bun install"), "bun run test"),
    ("package-lock.json", Some("npm ci"), "npm test"),
    ("package.json", Some("npm install --no-package-lock"), "npm test"),
    ("Cargo.toml", None, "cargo test"),
    ("go.mod", Some("go mod download"), "go test ./..."),
    ("uv.lock", Some("uv sync"), "uv run pytest"),
    ("poetry.lock", Some("poetry install"), "poetry run pytest"),
    ("pyproject.toml", None, "python3 -m pytest"),
    ("pytest.ini", None, "python3 -m pytest"),
    ("Gemfile", Some("bundle install"), "bundle exec rake"),
    ("mix.exs", Some("mix deps.get"), "mix test"),
    ("gradlew", None, "./gradlew test"),
    ("pom.xml", None, "mvn test"),
    ("Makefile", None, "make test"),
];
const NODE_KINDS: usize = 6;
const CI_FILES: [&str; 6] =
    [".github/workflows", ".circleci", ".buildkite", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml"];

const OWN_AGENT: &str = "
# An agent of your own, chosen with `agent = \"mine\"`. It runs in the ticket's worktree, and exits with 0 when it is done.
# [agents.mine]
# command = [\"my-agent\", \"{prompt_file}\"]
";

/// Returns false if there is a config already, which is left as it is.
pub fn init(root: &Path, base: &str, network: bool, reviewers: &[String]) -> Result<bool> {
    let path = Config::path(root);
    std::fs::create_dir_all(TicketFolder::new(root).path())?;
    if path.exists() {
        return Ok(false);
    }
    let (setup, verify) = suggest(root);
    let line = |key: &str, value: Option<&str>, example: &str| match value {
        Some(value) => format!("{key} = {}", toml_edit::Value::from(value)),
        None => format!("# {key} = \"{example}\""),
    };
    let text = format!(
        "# Every key is optional. A change to a command or to `merge` takes effect at the next `swarmdeck start`.\n\
         {}\n\n\
         # Runs in each new worktree.\n{}\n\
         # Must pass before any work lands.\n{}\n\n\
         # Whether agents may reach the network from their sandbox. `setup` and `verify` always may.\nnetwork = {network}\n\n\
         # merge = \"phase\"    # or \"ticket\" or \"auto\"\n\
         # agent = \"codex\"    # or \"claude\", \"gemini\" or \"opencode\"; the default is the first that is installed\n\
         # copy = [\".env\"]    # ignored files that each worktree needs\n\
         # context = [\"~/notes\"]    # what the orchestrator may read\n\
         # max_agents = 7\n",
        line("base", Some(base), ""),
        line("setup", setup, "make deps"),
        line("verify", verify, "make test"),
    );
    let has_ci = CI_FILES.iter().any(|file| root.join(file).exists());
    let ci = if has_ci {
        ""
    } else {
        "\n# No CI was found here. Without this, a pull request on GitHub waits for a job to pass.\nrequire_ci = false\n"
    };
    // Claude reports much that is no fault, so it stops a ticket only for what it calls critical.
    let reviewer = |agent: &String| {
        format!(
            "\n[[reviewers]]\nagent = \"{agent}\"\nblocks_at = \"{}\"\n",
            if agent == "claude" { "critical" } else { "high" }
        )
    };
    let chief = ["claude", "codex", "gemini"].into_iter().find(|name| reviewers.iter().any(|agent| agent == name));
    let chief = chief.map(|agent| {
        format!(
            "\n# It plans, and rewrites the prompt of an attempt that failed.\n[orchestrator]\nagent = \"{agent}\"\n"
        )
    });
    let text = text + ci + &chief.unwrap_or_default() + &reviewers.iter().map(reviewer).collect::<String>() + OWN_AGENT;
    files::write_whole(&path, text.as_bytes(), false)?;
    Ok(true)
}

/// `setup` and `verify`.
pub fn suggest(root: &Path) -> (Option<&'static str>, Option<&'static str>) {
    let read = |name: &str| files::read_text(&root.join(name), ByteSize::mib(1)).unwrap_or_default();
    let package: serde_json::Value = serde_json::from_str(&read("package.json")).unwrap_or_default();
    // `npm init` writes a test script that only fails.
    let node_tests = package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let make_tests = read("Makefile").lines().any(|line| line.starts_with("test:"));
    let found = || KINDS.iter().enumerate().filter(|(_, (file, ..))| root.join(file).exists());
    let has_tests =
        |index: usize, file: &str| if index < NODE_KINDS { node_tests } else { file != "Makefile" || make_tests };
    let verify = found().find(|(index, (file, ..))| has_tests(*index, file)).map(|(_, kind)| kind.2);
    (found().find_map(|(_, kind)| kind.1), verify)
}
