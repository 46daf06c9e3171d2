//! Personal data that has a shape.

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{Found, checks, text::starts_word};

/// A kind of personal data.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Personal {
    /// Email addresses
    Email,
    /// Phone numbers, in international and common national forms
    Phone,
    /// Payment card numbers
    Card,
    /// International bank account numbers
    Iban,
    /// US SSN, UK NINO, Spanish DNI, Brazilian CPF and Chinese resident id
    NationalId,
}

type Check = fn(&str) -> bool;

/// In order of precedence: a checksum is better evidence than the shape of a phone number.
const SHAPES: &[(Personal, &str, Check)] = &[
    (Personal::Email, r"[A-Za-z0-9_À-ÖØ-öø-ž][A-Za-z0-9_À-ÖØ-öø-ž.+-]*@(?:[A-Za-z0-9à-ÿ-]+\.)+[A-Za-z]{2,}", |_| true),
    (Personal::Iban, r"[A-Za-z]{2}\d\d(?: ?[A-Za-z0-9]{4}){2,7}(?: ?[A-Za-z0-9]{1,3})?", checks::iban),
    (Personal::NationalId, r"[0-8]\d\d-\d\d-\d{4}", checks::ssn),
    (Personal::NationalId, r"[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z](?: ?\d\d){3} ?[A-D]", checks::nino),
    (Personal::NationalId, r"\d{8}-?[A-Z]", checks::dni),
    (Personal::NationalId, r"\d{3}\.\d{3}\.\d{3}-\d\d", checks::cpf),
    (Personal::NationalId, r"[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[0-9Xx]", checks::resident_id),
    (Personal::Card, r"[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{4}){3}(?:[ -]\d{3})?|[ -]\d{6}[ -]\d{4,5})", checks::card),
    (Personal::Phone, r"\+[1-9]\d{0,2}[ .-]?(?:\(\d{1,4}\))?(?:[ .-]?\d){6,13}", checks::phone),
    // North America and Brazil.
    (Personal::Phone, r"(?:1[ .-])?(?:\(\d{2,3}\) ?\d{3,5}[ .-]|[2-9]\d\d[ .-]\d{3}[ .-])\d{4}", checks::phone),
    // Countries that dial a leading zero.
    (Personal::Phone, r"(?:\(0[1-9]\d{0,3}\) ?|0[1-9]\d{0,3}[ /-])(?:\d{3,4}[ -]\d{3,4}|\d{6,8})", checks::phone),
    (Personal::Phone, r"0[1-9](?:[ .]\d\d){4}|0[1-9]\d{8,9}", checks::phone),
    // Chinese mobiles.
    (Personal::Phone, r"1[3-9]\d[ -]?\d{4}[ -]?\d{4}", checks::phone),
];

pub struct Shape {
    personal: Personal,
    regex: Regex,
    check: Check,
}

pub fn shapes(wanted: &[Personal]) -> Vec<Shape> {
    let compile = |pattern: &str| Regex::new(&pattern.replace(r"\d", "[0-9]")).expect("a tested pattern");
    let shapes = SHAPES.iter().filter(|(personal, ..)| wanted.contains(personal));
    shapes.map(|&(personal, pattern, check)| Shape { personal, regex: compile(pattern), check }).collect()
}

/// Whether a number stands by itself, and is not a piece of an id or of a decimal.
fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    let bytes = text.as_bytes();
    let joined_before = matches!(bytes[..start], [.., b'_' | b'#'] | [.., b'0'..=b'9', b'.'])
        || matches!(bytes[..start], [.., b, b'-'] if b.is_ascii_alphanumeric());
    let joined_after = matches!(bytes[end..], [b'-' | b'.', b'0'..=b'9', ..])
        || bytes.get(end).is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'_');
    starts_word(text, start) && !joined_before && !joined_after
}

impl Shape {
    pub fn find(&self, text: &str, found: &mut Vec<Found>) {
        let kind = match self.personal {
            Personal::Email => "EMAIL",
            Personal::Phone => "PHONE",
            Personal::Card => "CARD",
            Personal::Iban => "IBAN",
            Personal::NationalId => "NATIONAL_ID",
        };
        let mut at = 0;
        while let Some(hit) = self.regex.find_at(text, at) {
            let start = hit.start();
            let range = if self.personal == Personal::Email {
                // The match may have begun inside an escape.
                let escape = (1..=5).find(|n| start + n < hit.end() && crate::text::after_escape(text, start + n));
                Some(start + escape.unwrap_or(0)..hit.end())
            } else {
                // The match may have run on into the next word or number.
                let ends = [hit.len()].into_iter().chain(hit.as_str().rmatch_indices(' ').map(|(i, _)| i));
                let mut ranges = ends.map(|len| start..start + len);
                ranges.find(|r| stands_alone(text, r.start, r.end) && (self.check)(&text[r.clone()]))
            };
            at = range.as_ref().map_or(start + 1, |range| range.end);
            found.extend(range.map(|range| Found { range, kind }));
        }
    }
}
