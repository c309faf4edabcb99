//! Reads the kind of a provider's error, and when a limit ends, out of the agent's own words for it.

use jiff::{Timestamp, tz::TimeZone};

use crate::{
    model::{Report, Trouble},
    system::clock,
};

const SIGNED_OUT: [&str; 7] =
    ["401", "authentication", "unauthorized", "unauthenticated", "api key", "/login", "sign in"];
const LIMITED: [&str; 6] = ["429", "usage limit", "usage_limit", "rate_limit", "quota", "hit your"];

/// `known` is the kind where a status rule or OSC 7501 has named it.
pub fn diagnose(text: &str, known: Option<Trouble>) -> Report {
    // Of a screen, the lowest line that says anything counts. Those above it may be older errors, or the conversation.
    let lines: Vec<_> = text.lines().collect();
    let telling = lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, kind_of(line)?)));
    let evidence = lines[telling.map_or(0, |(at, _)| at)..].join("\n");
    let trouble = known.or(telling.map(|(_, trouble)| trouble)).unwrap_or(Trouble::Outage);
    let resets =
        reset_time(&text.to_lowercase(), Timestamp::now(), TimeZone::system()).filter(|_| trouble == Trouble::Limited);
    Report::Trouble { trouble, evidence, resets }
}

fn kind_of(line: &str) -> Option<Trouble> {
    let lower = line.to_lowercase();
    // A number counts only as a word of its own, since request ids are full of digits.
    let has = |mark: &&str| {
        if mark.parse::<u16>().is_ok() {
            lower.split(|c: char| !c.is_alphanumeric()).any(|word| word == *mark)
        } else {
            lower.contains(mark)
        }
    };
    [(Trouble::Limited, &LIMITED[..]), (Trouble::SignedOut, &SIGNED_OUT[..])]
        .into_iter()
        .find(|(_, marks)| marks.iter().any(has))
        .map(|(trouble, _)| trouble)
}

/// The agents name a local time of day. One that has only just passed is a rounded one, and not tomorrow's.
fn reset_time(text: &str, now: Timestamp, zone: TimeZone) -> Option<Timestamp> {
    let after = ["try again at ", "resets at ", "resets "].iter().find_map(|lead| Some(text.split_once(lead)?.1))?;
    let end = after.find(['.', '(', '\n', ',', '"']).unwrap_or(after.len());
    let minute = std::time::Duration::from_mins(1);
    Some(clock::next(after[..end].trim(), now - 5 * minute, zone)? + minute)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_is_the_next_such_time_of_day() {
        let now: Timestamp = "2027-01-04T14:00:00Z".parse().unwrap();
        let cases = [
            ("you've hit your usage limit. try again at 3:05 pm.", Some("2027-01-04T15:06:00Z")),
            ("limit reached · resets 9am (utc)", Some("2027-01-05T09:01:00Z")),
            ("resets 1:59pm", Some("2027-01-04T14:00:00Z")),
            ("try again at jan 9th, 2027 3:05 pm.", None),
        ];
        for (text, expected) in cases {
            assert_eq!(reset_time(text, now, TimeZone::UTC), expected.map(|time| time.parse().unwrap()), "{text}");
        }
    }
}
