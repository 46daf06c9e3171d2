//! Keys that their provider marks with a prefix.

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use regex::bytes::Regex;

use crate::text::{run, starts_word};

const SHORTEST: usize = 12;

pub struct Rule {
    pub prefixes: &'static str,
    pattern: &'static str,
    regex: OnceLock<Regex>,
}

pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let lines = include_str!("../data/tokens.tsv").lines().chain(include_str!("../data/gitleaks.tsv").lines());
    lines
        .filter_map(|line| line.split_once('\t')?.1.split_once('\t'))
        .map(|(prefixes, pattern)| Rule { prefixes, pattern, regex: OnceLock::new() })
        .collect()
});

impl Rule {
    fn regex(&self) -> &Regex {
        // The tail takes the rest of a key that is longer than its rule expects.
        self.regex.get_or_init(|| Regex::new(&format!(r"(?-u)\b(?:{})[\w-]*", self.pattern)).expect("a tested rule"))
    }

    /// Searches the word that starts at `at`, and returns its end: searching no word twice keeps the scan linear.
    pub fn search(&self, text: &str, at: usize, mut found: impl FnMut(Range<usize>)) -> usize {
        if !starts_word(text, at) {
            return at;
        }
        let end = run(text, at, |b| b.is_ascii_alphanumeric() || b"_-.+/=~".contains(&b));
        if end - at >= SHORTEST {
            for groups in self.regex().captures_iter(&text.as_bytes()[at..end]) {
                let key = groups.name("secret").unwrap_or_else(|| groups.get_match());
                found(at + key.start()..at + key.end());
            }
        }
        end
    }
}

#[test]
fn every_rule_compiles() {
    assert!(RULES.len() > 80);
    assert!(RULES.iter().all(|rule| !rule.regex().is_match(b"")));
}
