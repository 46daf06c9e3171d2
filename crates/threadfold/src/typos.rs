//! Suggestions for mistyped names.

const LEAST_LIKENESS: f32 = 0.6;

/// The end of a sentence that offers the closest of the `known` names, if any is close.
pub fn suggestion(name: &str, known: &[&str]) -> Option<String> {
    closest(name, known).map(|closest| format!("; did you mean {closest:?}?"))
}

pub fn closest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let same = known.iter().copied().find(|known| known.eq_ignore_ascii_case(name));
    same.or_else(|| similar::get_close_matches(name, known, 1, LEAST_LIKENESS).first().copied())
}
