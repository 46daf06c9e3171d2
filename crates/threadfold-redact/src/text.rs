//! Looking around a position, in text that may be escaped.

/// Where the run of bytes that pass `keep` ends.
pub fn run(text: &str, from: usize, keep: impl Fn(u8) -> bool) -> usize {
    from + text.as_bytes()[from..].iter().take_while(|&&b| keep(b)).count()
}

pub fn starts_with(text: &str, at: usize, word: &str) -> bool {
    text.as_bytes().get(at..at + word.len()).is_some_and(|s| s.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn ends_with(text: &str, word: &str) -> bool {
    text.len().checked_sub(word.len()).is_some_and(|at| starts_with(text, at, word))
}

/// Whether `word` is in a list separated by white space.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|w| w.eq_ignore_ascii_case(word))
}

/// An escape such as `\n`, `\u4e2d` or `%20` ends in a letter or digit, but is no part of the next word.
pub fn after_escape(text: &str, at: usize) -> bool {
    match &text.as_bytes()[..at] {
        [.., b'\\', b'n' | b'r' | b't'] | [.., b'%', b'2' | b'3', _] => true,
        [.., b'\\', b'u', a, b, c, d] => [a, b, c, d].iter().all(|b| b.is_ascii_hexdigit()),
        _ => false,
    }
}

/// Only ASCII joins a word here, because CJK text runs up to a key without a space.
pub fn starts_word(text: &str, at: usize) -> bool {
    at == 0 || !text.as_bytes()[at - 1].is_ascii_alphanumeric() || after_escape(text, at)
}

/// A letter or digit of a script that puts spaces between its words.
pub fn is_spaced_letter(c: char) -> bool {
    c.is_alphanumeric() && matches!(c, ..'\u{e00}' | '\u{1e00}'..'\u{2000}')
}
