//! What no agent can argue with. These read the change itself, and ask nobody.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexSet};

use crate::model::{text::list, *};

const PROTECTED: [&str; 9] = [
    ".swarm/",
    ".github/workflows/",
    ".github/actions/",
    ".gitlab-ci.yml",
    ".circleci/",
    ".buildkite/",
    ".travis.yml",
    "Jenkinsfile",
    "azure-pipelines.yml",
];
const STRAYS_KEPT: usize = 100;

/// Classes are ASCII, which keeps each automaton small and quick to build.
fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is fixed")
}

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i:(^|/)(tests?|__tests__|specs?|e2e)/|(^|/)test_[^/]*$|[._-](tests?|spec|cy)\.\w+$|(^|/)tests?\.\w+$)|\wTests?\.\w+$",
    )
});
static PROSE_FILE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\.(md|mdx|txt|rst|adoc)$"));
static SKIP_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    let markers = [
        r"\b(it|test|describe|context|suite)(\.\w+)?\.(skip|skipIf|only|todo|fixme)\b",
        r"^\s*(xit|xtest|xdescribe|xcontext|fit|fdescribe)\s*\(?\s*['\x22`]",
        r"^\s*(skip|pending)\s*(\(?\s*['\x22]|$)",
        r"#\[(ignore\b|cfg_attr\(.*\bignore\b)",
        r"\bpytest\.(mark\.)?(skip|skipif|xfail)\b|@(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b|\.skipTest\(",
        r"\b[tb]\.Skip(f|Now)?\(|\bthis\.skip\(\)|\bXCTSkip|\bGTEST_SKIP\b|\bmarkTestSkipped\(",
        r"^\s*@(Disabled|Ignore)\b|^\s*\[Ignore\b|\[(Fact|Theory)\(Skip\b|@(module)?tag :skip\b",
    ];
    pattern(&markers.join("|"))
});

/// Only shapes that a vendor has made recognisable. A guess from entropy would stop every lockfile.
const SECRETS: [(&str, &str); 12] = [
    ("a private key", r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\\n|\s*$)"),
    ("an AWS access key", r"\b(AKIA|ASIA)[0-9A-Z]{16}\b"),
    ("an AWS secret key", r"(?i:aws_?secret_?access_?key)['\x22]?\s*[=:]\s*['\x22]?[A-Za-z0-9/+]{40}\b"),
    ("a GitHub token", r"\b(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{50,})"),
    ("a GitLab token", r"\bglpat-[\w-]{20,}"),
    ("a model provider's key", r"\bsk-((ant|proj|svcacct|admin|or)-[\w-]{32,}|[A-Za-z0-9]{40,})"),
    ("a Google API key", r"\bAIza[\w-]{35}"),
    ("a Stripe key", r"\b[sr]k_live_[A-Za-z0-9]{20,}"),
    ("a Slack token", r"\bxox[abpors]-[0-9]+-[\w-]{20,}|hooks\.slack\.com/services/T\w+/B\w+/\w{20,}"),
    ("a Telegram bot token", r"[0-9]{8,10}:AA[\w-]{33}"),
    ("a registry token", r"\b(npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|hf_[A-Za-z]{34})"),
    ("a SendGrid key", r"\bSG\.[\w-]{22}\.[\w-]{43}"),
];
static SECRET: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(SECRETS.map(|(_, shape)| format!("(?-u){shape}"))).expect("the patterns are fixed"));

/// What kind of secret a line seems to hold.
pub fn secret_in(line: &str) -> Option<&'static str> {
    SECRET
        .is_match(line.as_bytes())
        .then(|| SECRET.matches(line.as_bytes()).into_iter().next())
        .flatten()
        .map(|index| SECRETS[index].0)
}

/// For text that leaves the machine.
pub fn without_secrets(text: &str) -> String {
    // A private key's own lines have no shape, so nothing after its first is kept.
    let text = text.find("PRIVATE KEY").map_or(text, |at| &text[..at]);
    let line = |line| secret_in(line).map_or(line.to_owned(), |kind| format!("[a line with {kind} is left out]"));
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// Is shown each line that a change adds.
pub struct Inspector {
    protected: PathSet,
    needs_screenshot: PathSet,
    allow_secrets: PathSet,
    skips: Vec<String>,
    /// Places and kinds, never the secrets themselves.
    pub secrets: Vec<String>,
}

impl Inspector {
    pub fn new(guards: &Guards) -> Result<Self, globset::Error> {
        let set = |built_in: &[&'static str], own: &[String]| {
            PathSet::new(built_in.iter().copied().chain(own.iter().map(String::as_str)))
        };
        Ok(Self {
            protected: set(&PROTECTED, &guards.protected)?,
            needs_screenshot: set(&[], &guards.screenshots)?,
            allow_secrets: set(&[], &guards.allow_secrets)?,
            skips: Vec::new(),
            secrets: Vec::new(),
        })
    }

    pub fn read(&mut self, path: &str, number: u32, line: &str) {
        if SKIP_MARKER.is_match(line.as_bytes()) && !PROSE_FILE.is_match(path.as_bytes()) {
            // A bare word such as `pending` means this only in a test.
            let bare = ["skip", "pending"].iter().any(|word| line.trim_start().starts_with(word));
            self.skips.extend((!bare || TEST_FILE.is_match(path.as_bytes())).then(|| format!("{path}:{number}")));
        }
        self.secrets.extend(self.secret_at(path, number, line));
    }

    pub fn secret_at(&self, path: &str, number: u32, line: &str) -> Option<String> {
        let kind = secret_in(line).filter(|_| !line.contains("EXAMPLE") && !self.allow_secrets.covers(path))?;
        Some(format!("{path}:{number} ({kind})"))
    }

    pub fn alarms(&self, files: &[FileChange]) -> Vec<String> {
        let is_test = |path: &Option<String>| path.as_ref().is_some_and(|path| TEST_FILE.is_match(path.as_bytes()));
        let protected = files.iter().flat_map(FileChange::paths).filter(|path| self.protected.covers(path));
        let deleted = files.iter().filter(|file| is_test(&file.old) && !is_test(&file.new)).flat_map(|file| &file.old);
        let found = [
            ("it changes the protected", list(protected)),
            ("it deletes the test file", list(deleted)),
            ("it adds a skip marker at", list(&self.skips)),
        ];
        found
            .into_iter()
            .filter(|(_, places)| !places.is_empty())
            .map(|(what, places)| format!("{what} {places}"))
            .collect()
    }

    pub fn needing_screenshot<'a>(&self, files: &'a [FileChange]) -> Vec<&'a str> {
        files.iter().flat_map(FileChange::paths).filter(|path| self.needs_screenshot.covers(path)).collect()
    }
}

pub fn strays(ticket: &Ticket, files: &[FileChange]) -> Vec<String> {
    let owned = PathSet::new(ticket.owns.iter().map(String::as_str));
    let outside = |path: &&str| !ticket.owns.is_empty() && !owned.as_ref().is_ok_and(|owned| owned.covers(path));
    files.iter().flat_map(FileChange::paths).filter(outside).take(STRAYS_KEPT).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skip_markers_are_told_from_their_lookalikes() {
        let cases = [
            ("a.test.ts", "  it.skip('adds', () => {", true),
            ("a.test.ts", "describe.concurrent.only('x')", true),
            ("a.js", "xit('adds', () => {", true),
            ("a.rs", "#[ignore = \"slow\"]", true),
            ("t.py", "@pytest.mark.xfail", true),
            ("a_test.go", "\tt.Skipf(\"no\")", true),
            ("spec/a_spec.rb", "    skip 'later'", true),
            ("AT.java", "  @Disabled", true),
            ("src/state.rb", "    pending", false),
            ("train.py", "model.fit('x')", false),
            ("a.rs", "items.iter().skip(1)", false),
            ("README.md", "Never use it.skip", false),
        ];
        for (path, line, expected) in cases {
            let mut inspector = Inspector::new(&Guards::default()).unwrap();
            inspector.read(path, 1, line);
            assert_eq!(!inspector.alarms(&[]).is_empty(), expected, "{line}");
        }
    }

    #[test]
    fn a_test_file_is_known_by_its_name_or_its_folder() {
        let tests = ["tests/a.rs", "a/b.spec.tsx", "x_test.go", "test_x.py", "src/FooTest.java", "src/tests.rs"];
        let others = ["src/latest.rs", "contest/a.py", "inspect.js"];
        assert_eq!(
            (tests.map(|it| TEST_FILE.is_match(it.as_bytes())), others.map(|it| TEST_FILE.is_match(it.as_bytes()))),
            ([true; 6], [false; 3])
        );
    }
}
