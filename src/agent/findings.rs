//! Reads a reviewer's findings out of its answer.

use serde::Deserialize;

use crate::model::{Finding, Severity, text::printable};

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

/// A model may quote an empty list before or after its answer, so the last list with anything in it counts.
pub fn read_findings(answer: &str) -> Result<Vec<Finding>, String> {
    let (mut lists, mut end) = (Vec::new(), 0);
    for (at, _) in answer.match_indices('{') {
        let mut values = serde_json::Deserializer::from_str(&answer[at..]).into_iter::<serde_json::Value>();
        if let Some(Ok(value)) = (at >= end)
            .then(|| values.next())
            .flatten()
            .filter(|it| it.as_ref().is_ok_and(|it| it.get("findings").is_some()))
        {
            end = at + values.byte_offset();
            lists.push(value);
        }
    }
    let last = lists.iter().rfind(|list| list["findings"] != serde_json::json!([])).or(lists.last());
    let last = last
        .filter(|_| !answer[end..].contains("\"findings\":"))
        .ok_or("its answer has no `findings` that can be read")?;
    let parsed = Answer::deserialize(last);
    let read = |said: Said| {
        let severity = <Severity as clap::ValueEnum>::from_str(said.severity.trim(), true);
        Ok(Finding {
            review: None,
            severity: severity.map_err(|_| format!("{:?} is no severity", said.severity))?,
            path: said.path.as_deref().map(printable).filter(|path| !path.is_empty()),
            line: said.line.to_string().trim_matches('"').parse().ok(),
            text: printable(&said.text).chars().take(Finding::MAX_CHARS).collect(),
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
        let late = r#"{"findings": []} {"summary": "no", "findings": [{"severity": "low", "text": "x"}]}, not {"findings": []}"#;
        assert_eq!(count(late), Some(1));
    }
}
