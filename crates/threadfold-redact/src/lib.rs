//! Finds credentials and personal data in text. What to put in their place is the caller's business.

mod assignment;
mod checks;
mod credentials;
mod pem;
mod personal;
mod policy;
mod prefilter;
mod text;
mod tokens;
mod url;
mod value;

use std::{cmp::Reverse, ops::Range};

pub use credentials::credentials;
pub use personal::Personal;
pub use policy::Policy;

/// Something to mask. Lists of these are sorted and never overlap.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Found {
    /// Byte offsets, on character boundaries.
    pub range: Range<usize>,
    /// `SECRET`, `EMAIL`, `PHONE`, `CARD`, `IBAN`, `NATIONAL_ID`, or `VALUE` for the user's own.
    pub kind: &'static str,
}

/// Overlapping finds are joined, so that no part of either is left in the clear.
fn merged(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by_key(|f| (f.range.start, Reverse(f.range.end)));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
        }
        overlaps
    });
    found
}
