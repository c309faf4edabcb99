//! Reads a reviewer's findings out of its answer.

use serde::Deserialize;

use crate::model::{Finding, Severity, text::printable};

const MAX_FINDING_CHARS: usize = 3000;

#[derive(Deserialize)]
struct Answer {
    findings: Vec<Said>,
}

#[derive(Deserialize)]
struct Said {
    severity: String,
    path: Option<String>,
    #[serde(default)]
    line: serde_json::Value,
    text: String,
}

/// Only the last object with `findings` counts. If that cannot be read, an earlier one does not stand in for it.
pub fn read_findings(answer: &str) -> Result<Vec<Finding>, String> {
    let keys = answer.rmatch_indices("\"findings\"").map(|(at, _)| answer[..at].trim_end());
    let start = keys.filter_map(|before| before.strip_suffix('{')).next().ok_or("its answer has no `findings`")?;
    let parsed = Answer::deserialize(&mut serde_json::Deserializer::from_str(&answer[start.len()..]));
    let read = |said: Said| {
        let severity = <Severity as clap::ValueEnum>::from_str(said.severity.trim(), true);
        Ok(Finding {
            severity: severity.map_err(|_| format!("{:?} is no severity", said.severity))?,
            path: said.path.as_deref().map(printable).filter(|path| !path.is_empty()),
            line: said.line.to_string().trim_matches('"').parse().ok(),
            text: printable(&said.text).chars().take(MAX_FINDING_CHARS).collect(),
        })
    };
    parsed.map_err(|error| format!("its findings cannot be read ({error})"))?.findings.into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_last_answer_counts() {
        let count = |answer: &str| super::read_findings(answer).map(|findings| findings.len()).ok();
        let one = r#"{ "findings": [{"severity": "High", "line": "3", "text": "It says {\"findings\": []}"}]}"#;
        assert_eq!(count(&format!("The diff has {{\"findings\": []}}.\n```json\n{one}\n```\nBye")), Some(1));
        assert_eq!(count(r#"{"findings": []}"#), Some(0));
        assert_eq!(count(r#"{"findings": []} No, wait: {"findings": [{"severity": "#), None);
        assert_eq!(count(r#"{"findings": [{"severity": "blocker", "text": "x"}]}"#), None);
        assert_eq!(count("Looks good to me."), None);
    }
}
