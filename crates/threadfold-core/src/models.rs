//! What is known of each model: its window and how to count for it.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::tokens::{Counter, Encoding, Vision};
use crate::wire::Format;

/// The safety factor, in percent, for a named model that the table lacks.
const UNKNOWN_PERCENT: usize = 125;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Family {
    names: Vec<String>,
    window: Option<usize>,
    #[serde(default)]
    encoding: Encoding,
    percent: Option<usize>,
    vision: Option<Vision>,
}

static FAMILIES: LazyLock<Vec<Family>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../data/models.json")).expect("the model table is valid"));

/// The family with the longest name that `model` starts with, after any gateway's or cloud's prefix.
fn family(model: &str) -> Option<&'static Family> {
    let model = model.to_ascii_lowercase();
    let model = model.rsplit('/').next().unwrap_or_default().trim_start_matches("ft:");
    let model = model.find("claude").map_or_else(|| model.to_owned(), |start| model[start..].replace('.', "-"));
    let matches =
        |name: &str| model.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', ':', '@']));
    let named = FAMILIES.iter().flat_map(|family| family.names.iter().map(move |name| (name, family)));
    named.filter(|(name, _)| matches(name)).max_by_key(|(name, _)| name.len()).map(|(_, family)| family)
}

/// The most input tokens that the model takes.
pub fn window(model: &str) -> Option<usize> {
    family(model)?.window
}

/// How to count for a model. With none named, that is o200k with no safety factor.
pub fn counter(model: Option<&str>, format: Option<Format>) -> Counter {
    let vision = if format == Some(Format::Anthropic) { Vision::Claude { cap: 4784 } } else { Vision::Patches };
    match model.map(family) {
        Some(Some(family)) => Counter {
            encoding: family.encoding,
            percent: family.percent.unwrap_or(100),
            vision: family.vision.unwrap_or(vision),
        },
        Some(None) => Counter { encoding: Encoding::O200k, percent: UNKNOWN_PERCENT, vision },
        None => Counter { encoding: Encoding::O200k, percent: 100, vision },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_whole_segments_after_any_prefix() {
        assert_eq!(window("openai/gpt-4o-2024-08-06"), Some(128_000));
        assert_eq!(window("gpt-4-0613"), Some(8192));
        assert_eq!(window("gpt-4.7"), None);
        assert_eq!(window("us.anthropic.claude-haiku-4-5-20251001-v1:0"), Some(200_000));
        assert_eq!(window("anthropic/claude-opus-4.6"), Some(1_000_000));
        assert_eq!((window("claude-next"), counter(Some("claude-next"), None).percent), (None, 160));
    }
}
