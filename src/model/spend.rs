//! Tokens, prices and budgets.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The four kinds do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    pub fn total(self) -> u64 {
        [self.input, self.cache_read, self.cache_write, self.output].into_iter().fold(0, u64::saturating_add)
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            input: self.input.saturating_add(more.input),
            cache_read: self.cache_read.saturating_add(more.cache_read),
            cache_write: self.cache_write.saturating_add(more.cache_write),
            output: self.output.saturating_add(more.output),
        }
    }
}

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Tokens sent
    pub input: f64,
    /// Tokens received
    pub output: f64,
    /// The default is the input's price
    pub cache_read: Option<f64>,
    /// The default is the input's price
    pub cache_write: Option<f64>,
}

impl Price {
    pub fn of(self, tokens: Tokens) -> f64 {
        let cached = |price: Option<f64>| price.unwrap_or(self.input);
        let parts = [
            (tokens.input, self.input),
            (tokens.output, self.output),
            (tokens.cache_read, cached(self.cache_read)),
            (tokens.cache_write, cached(self.cache_write)),
        ];
        parts.into_iter().map(|(count, price)| count as f64 * price / 1e6).sum()
    }
}

/// All that one model has used in one conversation so far.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub attempt: u32,
    pub conversation: String,
    pub model: String,
    pub tokens: Tokens,
    /// At list prices, so an estimate for anyone on a subscription.
    pub dollars: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub tokens: u64,
    pub dollars: f64,
    /// Those of the tokens that have no price.
    pub unpriced: u64,
}

impl Spend {
    pub fn of<'a>(usage: impl IntoIterator<Item = &'a Usage>) -> Self {
        usage.into_iter().fold(Self::default(), |sum, usage| {
            let tokens = usage.tokens.total();
            sum.plus(Self {
                tokens,
                dollars: usage.dollars.unwrap_or(0.0),
                unpriced: if usage.dollars.is_some() { 0 } else { tokens },
            })
        })
    }

    pub fn plus(self, more: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(more.tokens),
            dollars: self.dollars + more.dollars,
            unpriced: self.unpriced.saturating_add(more.unpriced),
        }
    }

    /// For a narrow place. None if nothing was spent.
    pub fn short(self) -> Option<String> {
        let tokens = || self.to_string().split(" tokens").next().unwrap_or_default().to_owned() + " tok";
        (self.tokens > 0).then(|| if self.unpriced == 0 { format!("${:.2}", self.dollars) } else { tokens() })
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(earlier.tokens),
            dollars: (self.dollars - earlier.dollars).max(0.0),
            unpriced: self.unpriced.saturating_sub(earlier.unpriced),
        }
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tokens {
            ..10_000 => write!(f, "{} tokens", self.tokens),
            10_000..10_000_000 => write!(f, "{}k tokens", self.tokens / 1000),
            _ => write!(f, "{}M tokens", self.tokens / 1_000_000),
        }?;
        if self.unpriced > 0 { f.write_str(", cost unknown") } else { write!(f, ", est. ${:.2}", self.dollars) }
    }
}

/// Written as `"$5"` or `"2M tokens"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub enum Amount {
    Dollars(f64),
    Tokens(u64),
}

impl Amount {
    /// Why this spend may not go on. Tokens with no price could be worth anything, so they end a budget in dollars.
    pub fn refuses(self, spend: Spend) -> Option<String> {
        match self {
            Self::Dollars(_) if spend.unpriced > 0 => Some(format!(
                "budget of {self} cannot be kept, since a model has no price; add it under [prices] in your own config.toml, or set the budget in tokens"
            )),
            Self::Dollars(most) if spend.dollars < most => None,
            Self::Tokens(most) if spend.tokens < most => None,
            _ => Some(format!("budget of {self} is used up ({spend})")),
        }
    }
}

impl TryFrom<String> for Amount {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| number.is_finite() && *number > 0.0);
        let tokens = lower.strip_suffix("tokens").map(str::trim).and_then(|count| {
            let mut scaled = [("k", 1e3), ("m", 1e6), ("", 1.0)].into_iter();
            scaled.find_map(|(unit, scale)| {
                Some(Self::Tokens((number(count.strip_suffix(unit)?)? * scale).ceil() as u64))
            })
        });
        let dollars = lower.strip_prefix('$').and_then(number).map(Self::Dollars);
        tokens.or(dollars).ok_or_else(|| format!("{text:?} is no amount such as \"$5\" or \"2M tokens\""))
    }
}

impl From<Amount> for String {
    fn from(amount: Amount) -> Self {
        amount.to_string()
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dollars(dollars) => write!(f, "${dollars}"),
            Self::Tokens(tokens) => write!(f, "{tokens} tokens"),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a [budget] table with a limit on each line")]
pub struct Budget {
    /// For each ticket
    pub ticket: Option<Amount>,
    /// For the project, from midnight to midnight
    pub day: Option<Amount>,
}
