//! A probe: something that a conversation later needs, and the rule for whether it survived.

use serde::{Deserialize, Serialize};

/// How close to an answer one of its `near` stems must be.
const NEAR_CHARS: usize = 200;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProbeKind {
    #[default]
    Fact,
    Rule,
    Correction,
    Decision,
    /// It must be listed as open, or be in a verbatim turn.
    Open,
    /// It was answered, done or cancelled, so it must not be listed as open.
    Closed,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    #[serde(default)]
    pub kind: ProbeKind,
    /// Any one will do.
    pub answers: Vec<String>,
    #[serde(default)]
    pub near: Vec<String>,
    pub question: Option<String>,
    /// Older values, which must not be shown as current.
    #[serde(default)]
    pub replaces: Vec<String>,
}

impl Probe {
    /// Whether an answer is in this lower-case text, with a `near` stem close by if the probe has any.
    pub fn is_in(&self, text: &str) -> bool {
        self.answers.iter().any(|answer| {
            occurrences(answer, text).any(|(start, end)| {
                let from = text[..start].char_indices().rev().take(NEAR_CHARS).last().map_or(start, |(at, _)| at);
                let to = text[end..].char_indices().nth(NEAR_CHARS).map_or(text.len(), |(at, _)| end + at);
                let is_close = |stem: &String| {
                    [&text[from..start], &text[end..to]].iter().any(|side| side.contains(&stem.to_lowercase()))
                };
                self.near.is_empty() || self.near.iter().any(is_close)
            })
        })
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        self.answers.iter().any(|answer| occurs(answer, text))
    }
}

pub fn occurs(answer: &str, text: &str) -> bool {
    occurrences(answer, text).next().is_some()
}

/// Where an answer stands in a lower-case text without being part of a longer word.
fn occurrences<'t>(answer: &str, text: &'t str) -> impl Iterator<Item = (usize, usize)> + 't {
    let answer = answer.to_lowercase();
    let splits_word = |at: usize| {
        at > 0 && text.as_bytes().get(at - 1..=at).is_some_and(|pair| pair.iter().all(u8::is_ascii_alphanumeric))
    };
    let mut from = 0;
    let found = std::iter::from_fn(move || {
        let start = from + text.get(from..)?.find(&answer).filter(|_| !answer.is_empty())?;
        from = text.ceil_char_boundary(start + 1);
        Some((start, start + answer.len()))
    });
    found.filter(move |&(start, end)| !splits_word(start) && !splits_word(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_needs_word_boundaries_and_a_near_stem() {
        let probe = Probe { answers: vec!["A-22".into()], near: vec!["order".into()], ..Probe::default() };
        assert!(probe.is_in("your order is a-22."));
        assert!(!probe.is_in("your order is a-2291."));
        assert!(!probe.is_in(&format!("order{} a-22", " é".repeat(100))));
    }
}
