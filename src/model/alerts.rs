//! Where alerts go, as the user's own config says.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EntryKind, Secret};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    /// `true` shows each through `notify-send` or `osascript`
    pub desktop: bool,
    /// A program and its arguments, one of which may be `{text}`
    pub command: Option<AlertCommand>,
    /// See [Telegram](alerts.md#telegram).
    pub telegram: Option<Telegram>,
    /// When the digest is sent each day, as in `"07:30"`
    pub digest: Option<TimeOfDay>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Telegram {
    /// The bot's. Without it, `SWARMDECK_TELEGRAM_TOKEN` in the daemon's environment is used
    pub token: Option<Secret>,
    /// Your numeric user id, or a group's id
    pub chat: i64,
    /// Who is heard. With none, it is the person whose private chat that is
    #[serde(default)]
    pub users: Vec<i64>,
    /// The address of a Bot API server of your own
    pub api: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Telegram,
    Desktop,
    Command,
}

impl Alerts {
    pub fn channels(&self) -> Vec<Channel> {
        let all = [
            (Channel::Telegram, self.telegram.is_some()),
            (Channel::Desktop, self.desktop),
            (Channel::Command, self.command.is_some()),
        ];
        all.into_iter().filter_map(|(channel, on)| on.then_some(channel)).collect()
    }
}

impl Channel {
    pub fn carries(self, kind: EntryKind) -> bool {
        matches!(kind, EntryKind::Alert | EntryKind::Notice) || (kind, self) == (EntryKind::Reply, Self::Telegram)
    }
}

/// The text is only ever a whole argument, or an option's value, so no shell can take it for a command.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
pub struct AlertCommand(Vec<String>);

impl AlertCommand {
    const TEXT: &str = "{text}";

    pub fn with(&self, text: &str) -> Vec<String> {
        self.0.iter().map(|word| word.replace(Self::TEXT, text)).collect()
    }
}

impl TryFrom<Vec<String>> for AlertCommand {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, &'static str> {
        let is_option = |lead: &str| lead.starts_with("--") && lead.ends_with('=') && !lead.contains([' ', '{']);
        let is_safe = |at: usize| match words[at].split_once(Self::TEXT) {
            None => true,
            Some((lead, rest)) => {
                at > 0 && words[at - 1] != "-c" && rest.is_empty() && (lead.is_empty() || is_option(lead))
            }
        };
        match (0..words.len()).all(is_safe) {
            _ if words.is_empty() => Err("the command is empty"),
            true => Ok(Self(words)),
            false => Err("{text} must be a whole argument. In a shell script, use \"$SWARMDECK_ALERT\""),
        }
    }
}

/// Written as `07:00`, `7am` or `3:05 pm`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct TimeOfDay(#[schemars(with = "String")] jiff::civil::Time);

impl TryFrom<String> for TimeOfDay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let read = |format| jiff::civil::Time::strptime(format, text.replace(' ', "")).ok();
        let time = ["%H:%M", "%I:%M%P", "%I%P"].into_iter().find_map(read);
        time.map(Self).ok_or_else(|| format!("{text:?} is no time of day such as \"07:00\" or \"7am\""))
    }
}

impl TimeOfDay {
    /// The first time after `after` that the clock shows it.
    pub fn after(self, after: jiff::Timestamp, zone: &jiff::tz::TimeZone) -> Option<jiff::Timestamp> {
        let today = after.to_zoned_datetime(zone.clone()).date();
        let on = |day: jiff::civil::Date| zone.to_timestamp(day.to_datetime(self.0)).ok();
        on(today).filter(|at| *at > after).or_else(|| on(today.tomorrow().ok()?))
    }
}

impl Telegram {
    /// Not `TELEGRAM_BOT_TOKEN`, which is the bot that OpenClaw polls.
    pub const TOKEN_VARIABLE: &str = "SWARMDECK_TELEGRAM_TOKEN";
}
