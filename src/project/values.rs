//! The values in a config or a ticket that have rules of their own.

use std::{
    fmt,
    path::{Component, Path, PathBuf},
    time::Duration,
};

use schemars::JsonSchema;
use serde::{
    Deserialize, Deserializer,
    de::{self, SeqAccess, Visitor},
};

use super::Config;
use crate::model::{PathSet, text};

const MAX_DURATION: Duration = Duration::from_hours(24 * 365);

/// A blank command would always pass, and so count as a check while being none.
pub(super) fn unless_blank(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

#[derive(Debug, Deserialize, serde::Serialize, JsonSchema)]
#[serde(try_from = "String", bound(deserialize = "T: clap::ValueEnum"))]
#[schemars(bound = "")]
pub(super) struct AnyCase<T>(#[schemars(with = "String")] pub T);

impl<T: clap::ValueEnum> TryFrom<String> for AnyCase<T> {
    type Error = String;

    fn try_from(word: String) -> Result<Self, String> {
        let words =
            T::value_variants().iter().filter_map(T::to_possible_value).map(|value| format!("{:?}", value.get_name()));
        T::from_str(word.trim(), true).map(Self).map_err(|_| format!("{word:?} is none of {}", text::list(words)))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
pub(super) struct Count<const LEAST: u32>(pub u32);

impl<const LEAST: u32> TryFrom<i64> for Count<LEAST> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let count = u32::try_from(number).ok().filter(|count| (LEAST..=Config::MAX_COUNT).contains(count));
        count.map(Self).ok_or_else(|| format!("{number} is not between {LEAST} and {}", Config::MAX_COUNT))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let span = humantime::parse_duration(&text.to_lowercase())
            .ok()
            .filter(|span| !span.is_zero() && *span <= MAX_DURATION);
        span.map(Self)
            .ok_or_else(|| format!("{text:?} is no time span such as \"90s\", \"15m\" or \"4h\", of a year at most"))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub(super) struct InsidePath(pub String);

impl TryFrom<String> for InsidePath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let path: PathBuf = Path::new(&text).components().filter(|part| *part != Component::CurDir).collect();
        let inside =
            path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")));
        match inside && path != Path::new("") {
            true => Ok(Self(path.to_string_lossy().into_owned())),
            false => Err(format!("{text:?} is not a path inside the repository, such as \".env\"")),
        }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
pub(super) struct Globs(pub Vec<String>);

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(globs: Vec<String>) -> Result<Self, globset::Error> {
        PathSet::new(globs.iter().map(String::as_str)).map(|_| Self(globs))
    }
}

/// A list, or one value with commas between its items, or nothing.
pub(super) fn one_or_many<'de, D, T>(deserializer: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<String, Error: fmt::Display>,
{
    struct Items;

    impl<'de> Visitor<'de> for Items {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list such as [a, b]")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
            Ok(vec![number.to_string()])
        }

        fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
            Ok(crate::model::text::items(text))
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| items.next_element().transpose()).collect()
        }
    }

    let items = deserializer.deserialize_any(Items)?;
    let items = items.iter().map(|item| item.trim()).filter(|item| !item.is_empty());
    items.map(|item| T::try_from(item.to_owned()).map_err(de::Error::custom)).collect()
}

pub(super) fn distinct(what: &str, mut names: impl Iterator<Item = String>) -> Result<(), String> {
    let mut seen = std::collections::HashSet::new();
    names
        .find(|name| !seen.insert(name.clone()))
        .map_or(Ok(()), |twice| Err(format!("the {what} {twice} stands here twice")))
}
