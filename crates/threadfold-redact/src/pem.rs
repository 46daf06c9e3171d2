//! Private keys in PEM or PGP armour.

use std::ops::Range;

use crate::text::run;

/// The end of the label at `at`, dashes included, if it names a private key.
fn label(text: &str, at: usize) -> Option<usize> {
    let end = run(text, at, |b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b' ');
    text[at..end].contains("PRIVATE KEY").then(|| run(text, end, |b| b == b'-'))
}

/// The block whose `-----BEGIN` is `begin`. It is read piece by piece, as its end line may be missing.
pub fn block(text: &str, begin: Range<usize>) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    let body = label(text, begin.end)?;
    let (mut at, mut end) = (body, body);
    // Short words count only if key material or the end line follows, and only so many of them.
    let (mut doubtful, mut new_line) = (0, false);
    while at < bytes.len() && doubtful < 24 && !text[at..].starts_with("-----BEGIN") {
        if text[at..].starts_with("-----END") {
            return Some(begin.start..label(text, at + 8).unwrap_or(end));
        }
        let word = run(text, at, |b| b.is_ascii_alphanumeric() || b"+/=".contains(&b));
        if word > at {
            let alone = new_line && matches!(bytes.get(word), None | Some(b'\n' | b'\r' | b'\\' | b'"' | b'.'));
            let random = bytes[at + 1..word].iter().any(|b| !b.is_ascii_lowercase());
            if (word - at >= 32 && doubtful < 16) || (random && doubtful == 0 && (alone || word - at >= 12)) {
                (end, doubtful) = (word, 0);
            } else {
                doubtful += 1;
            }
            (at, new_line) = (word, false);
        } else if bytes[at] == b'\\' {
            at = run(text, at, |b| b == b'\\');
            new_line = true;
            at += usize::from(matches!(bytes.get(at), Some(b'n' | b'r' | b't')));
        } else if bytes[at] == b'"' && matches!(bytes.get(at + 1), Some(b',' | b'}' | b']')) {
            break;
        } else {
            new_line |= bytes[at] == b'\n';
            at = text.ceil_char_boundary(at + 1);
        }
    }
    (end > body).then_some(begin.start..end)
}
