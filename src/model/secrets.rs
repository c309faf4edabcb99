//! What a secret looks like.

use std::sync::LazyLock;

use regex::bytes::RegexSet;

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
