//! What no agent can argue with. These read the change itself, and ask nobody.

use std::sync::LazyLock;

use regex::bytes::Regex;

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

/// Is shown each line that a change adds.
pub struct Inspector {
    protected: PathSet,
    needs_screenshot: PathSet,
    allow_secrets: PathSet,
    skips: Vec<String>,
    /// Places and kinds, never the secrets themselves.
    secrets: Vec<String>,
    markers: Vec<String>,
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
            markers: Vec::new(),
        })
    }

    pub fn read(&mut self, path: &str, number: u32, line: &str) {
        if SKIP_MARKER.is_match(line.as_bytes()) && !PROSE_FILE.is_match(path.as_bytes()) {
            // A bare word such as `pending` means this only in a test.
            let bare = ["skip", "pending"].iter().any(|word| line.trim_start().starts_with(word));
            self.skips.extend((!bare || TEST_FILE.is_match(path.as_bytes())).then(|| format!("{path}:{number}")));
        }
        let is_marker = ["<<<<<<< ", ">>>>>>> "].iter().any(|marker| line.starts_with(marker));
        self.markers.extend(is_marker.then(|| format!("{path}:{number}")));
        self.secrets.extend(self.secret_at(path, number, line));
    }

    /// Why the lines that it has read cannot be taken at all.
    pub fn objection(&self) -> Option<String> {
        let advice =
            "Take it out, and read it from the environment. In a test, use a value that is plainly no real one";
        let markers =
            (!self.markers.is_empty()).then(|| format!("Conflict markers are left at {}.", list(&self.markers)));
        let secrets = || format!("The work adds what looks like a secret at {}.\n{advice}.", list(&self.secrets));
        markers.or((!self.secrets.is_empty()).then(secrets))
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

    pub fn screenshot_demand(&self, ticket: &Ticket, files: &[FileChange]) -> Option<String> {
        let shown: Vec<_> =
            files.iter().flat_map(FileChange::paths).filter(|path| self.needs_screenshot.covers(path)).collect();
        let how = format!("Save a PNG or JPEG image of the result, of 10 MiB at most, in {SCREENSHOT_FOLDER}/.");
        (!shown.is_empty() && !ticket.resolves_conflict() && !ticket.is_revert())
            .then(|| format!("A change to {} needs a screenshot.\n{how}", list(shown)))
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
