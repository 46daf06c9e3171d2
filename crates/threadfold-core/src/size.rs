//! Sizes as users write them: `4000`, `4k`, `20msg` or `80%`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Size {
    Tokens(usize),
    Messages(usize),
    /// Of the model's window for `budget`, and of the budget for every other setting.
    Percent(f64),
}

/// Far above any model's window, and small enough that sums of sizes cannot overflow.
const LARGEST: f64 = 1e12;

impl Size {
    /// The size in tokens, given what a percentage is of; `None` for a number of messages.
    pub(crate) fn tokens(self, whole: usize) -> Option<usize> {
        match self {
            Self::Tokens(tokens) => Some(tokens.min(LARGEST as usize)),
            Self::Percent(percent) => Some((whole as f64 * percent / 100.0) as usize),
            Self::Messages(_) => None,
        }
    }

    pub(crate) fn messages(self) -> Option<usize> {
        match self {
            Self::Messages(messages) => Some(messages),
            _ => None,
        }
    }
}

impl From<usize> for Size {
    fn from(tokens: usize) -> Self {
        Self::Tokens(tokens)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase().replace('_', "");
        let (digits, unit) =
            lower.split_at(lower.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(lower.len()));
        let size =
            digits.parse::<f64>().ok().filter(|&number| number <= LARGEST).and_then(|number| match unit.trim() {
                "" if !digits.contains('.') => Some(Self::Tokens(number as usize)),
                "k" => Some(Self::Tokens((number * 1e3).round() as usize)),
                "m" => Some(Self::Tokens((number * 1e6).round() as usize)),
                "msg" | "msgs" if !digits.contains('.') => Some(Self::Messages(number as usize)),
                "%" if number <= 100.0 => Some(Self::Percent(number)),
                _ => None,
            });
        size.ok_or_else(|| format!("\"{text}\" is not a size; write 4000 or 4k (tokens), 20msg, or 80% (100% at most)"))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tokens(tokens) => write!(formatter, "{tokens}"),
            Self::Messages(messages) => write!(formatter, "{messages}msg"),
            Self::Percent(percent) => write!(formatter, "{percent}%"),
        }
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_parse_in_every_unit_and_ambiguous_ones_do_not() {
        assert_eq!("1.5K".parse(), Ok(Size::Tokens(1500)));
        assert_eq!("20 msg".parse(), Ok(Size::Messages(20)));
        assert_eq!("80%".parse(), Ok(Size::Percent(80.0)));
        for text in ["", "-1", "4.000", "4,000", "0.8", "101%", "4kb", "1e9"] {
            assert!(text.parse::<Size>().is_err(), "{text}");
        }
    }
}
