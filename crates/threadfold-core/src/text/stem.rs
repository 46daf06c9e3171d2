//! The term that a word shares with its other forms.

use super::hash::{self, hash, pair};
use super::scan::{Span, is_unspaced, scan};
use super::shape::Shape;

const STEM_LETTERS: usize = 6;
const SHORTEST_STEM: usize = 3;

/// The length of a word without its English ending.
#[inline]
fn without_ending(word: &[u8]) -> usize {
    let singular = match word {
        [rest @ .., b's'] if rest.len() >= SHORTEST_STEM && !rest.ends_with(b"s") => rest,
        _ => word,
    };
    let stem = match singular {
        [rest @ .., b'i', b'n', b'g'] | [rest @ .., b'i', b'e', b'd'] => rest,
        [rest @ .., b'e', b'd'] | [rest @ .., b'i', b'e'] | [rest @ .., b'e' | b'y'] => rest,
        _ => singular,
    };
    if stem.len() >= SHORTEST_STEM { stem.len() } else { singular.len() }
}

/// The hash that a word shares with its other forms: a plain word's first letters, a path's last two parts.
pub fn stem(word: &str, shape: Shape) -> u64 {
    match shape {
        Shape::Plain => {
            let word = word.split(['\'', '’']).next().unwrap_or(word);
            let stem = &word[..without_ending(word.as_bytes())];
            hash(&stem[..stem.char_indices().nth(STEM_LETTERS).map_or(stem.len(), |(end, _)| end)])
        }
        Shape::Path if !word.contains("://") => {
            hash(word.rmatch_indices('/').nth(1).map_or(word, |(slash, _)| &word[slash + 1..]))
        }
        _ => hash(word),
    }
}

/// Calls `found` with each word and each term that a search could name it by: its stem, the stems of its parts,
/// and for unspaced scripts the pair that it ends.
pub fn search_terms(text: &str, mut found: impl FnMut(&Span, u64)) {
    let mut previous: Option<Span> = None;
    for span in scan(text) {
        if span.is_simple {
            let rest = &text.as_bytes()[span.start..];
            let length = without_ending(&rest[..span.end - span.start]).min(STEM_LETTERS);
            found(&span, hash::of_short(hash::prefix(hash::load(rest) | 0x2020_2020_2020, length)));
            continue;
        }
        let word = &text[span.start..span.end];
        if word.starts_with(is_unspaced) {
            let first = previous.replace(span).filter(|previous| previous.end == span.start);
            found(&span, first.map_or(span.hash, |first| pair(first.hash, span.hash)));
        } else if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            found(&span, stem(word, Shape::Plain));
        } else {
            let shape = Shape::of(word);
            found(&span, stem(word, shape));
            if !matches!(shape, Shape::Clock | Shape::Date) && word.contains(['-', '_', '/', '.']) {
                word.split(['-', '_', '/', '.'])
                    .filter(|part| part.len() > 2)
                    .for_each(|part| found(&span, stem(part, Shape::of(part))));
            }
        }
    }
}
