//! What a user asks to have masked besides credentials.

use std::sync::LazyLock;

use regex::Regex;

use crate::{
    Found, Personal, merged,
    personal::{Shape, shapes},
    text::{after_escape, is_spaced_letter},
};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[(?:SECRET|EMAIL|PHONE|CARD|IBAN|NATIONAL_ID|VALUE)_[0-9a-f]+\]").expect("a tested pattern")
});

/// Personal data, patterns and known values to find. The default finds nothing.
#[derive(Default)]
pub struct Policy {
    shapes: Vec<Shape>,
    patterns: Vec<Regex>,
    values: Option<aho_corasick::AhoCorasick>,
}

impl Policy {
    /// `patterns` are regular expressions; `values` match as whole words, ignoring ASCII case.
    pub fn new(personal: &[Personal], patterns: &[String], values: &[String]) -> Result<Self, String> {
        let patterns = patterns.iter().map(|p| Regex::new(p).map_err(|e| format!("invalid pattern `{p}`: {e}")));
        let values: Vec<&str> = values.iter().map(|v| v.trim()).filter(|v| !v.is_empty()).collect();
        let values = (!values.is_empty())
            .then(|| aho_corasick::AhoCorasick::builder().ascii_case_insensitive(true).build(values))
            .transpose()
            .map_err(|e| format!("too many known values: {e}"))?;
        Ok(Self { shapes: shapes(personal), patterns: patterns.collect::<Result<_, _>>()?, values })
    }

    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty() && self.patterns.is_empty() && self.values.is_none()
    }

    /// What the policy names in `text`. Credentials are not included: see [`credentials`](crate::credentials).
    pub fn find(&self, text: &str) -> Vec<Found> {
        let mut found = Vec::new();
        self.shapes.iter().for_each(|shape| shape.find(text, &mut found));
        let matches = self.patterns.iter().flat_map(|p| p.find_iter(text)).map(|m| m.range());
        let values = self.values.iter().flat_map(|v| v.find_overlapping_iter(text)).map(|m| m.range());
        let values = values.filter(|r| is_boundary(text, r.start) && is_boundary(text, r.end));
        found.extend(matches.chain(values).filter(|r| !r.is_empty()).map(|range| Found { range, kind: "VALUE" }));
        if !found.is_empty() {
            // Masking twice must change nothing.
            let masked: Vec<_> = PLACEHOLDER.find_iter(text).map(|m| m.range()).collect();
            found.retain(|f| {
                let next = masked.partition_point(|m| m.end < f.range.end);
                masked.get(next).is_none_or(|m| m.start > f.range.start)
            });
        }
        merged(found)
    }
}

fn is_boundary(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    !(before.ends_with(is_spaced_letter) && after.starts_with(is_spaced_letter)) || after_escape(text, at)
}
