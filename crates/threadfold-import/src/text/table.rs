//! Tells a CSV file, which is not read, from text.

use crate::messages::{CONTENT, EXCHANGES, SPEAKER};
use crate::speakers;

pub const ADVICE: &str = "this is CSV, which is not read; save it as JSON Lines, one {\"role\": …, \"content\": …} \
                          a line, or as text with labels such as \"User:\"";

pub fn is_csv(file: &str) -> bool {
    let mut rows = file.lines().map(|line| line.split([',', ';', '\t']).map(|cell| cell.trim_matches([' ', '"'])));
    let Some(header) = rows.clone().next() else { return false };
    let has = |names: &[&str]| header.clone().any(|cell| names.iter().any(|name| name.eq_ignore_ascii_case(cell)));
    let mut opens_with_speaker = || {
        rows.next().is_some_and(|mut row| {
            row.next().is_some_and(|cell| speakers::any(cell, &[]).is_some()) && row.next().is_some()
        })
    };
    has(&SPEAKER) && has(&CONTENT)
        || EXCHANGES.iter().any(|keys| keys.iter().all(|key| has(&[key])))
        || opens_with_speaker() && opens_with_speaker()
}
