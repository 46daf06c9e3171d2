//! Splits text into words. A value such as `A-2291`, `18:30` or `src/main.rs` is one word; so is each character of
//! a script that has no spaces.

use unicode_normalization::UnicodeNormalization;

/// What separates a word from the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    None,
    Clause,
    Sentence,
    Line,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shape {
    Plain,
    /// A character of a script written without spaces.
    Ideograph,
    /// A number, perhaps with a unit: `42`, `3.5`, `512Mi`.
    Number,
    Clock,
    Date,
    /// An id, a reference or a phone number.
    Code,
    /// A file, URL or email address.
    Path,
    /// A name from source code: `max_retries`, `user.name`.
    Symbol,
    /// Several words that name one thing. No single word has this shape.
    Name,
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub before: Break,
    /// The hash of the word, composed and in lower case.
    pub hash: u64,
}

/// Longer runs are data, not words, and are cut here.
const LONGEST_WORD: usize = 240;

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{2ffff}')
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii() && !is_unspaced(c) && (c.is_alphanumeric() || is_accent(c) || c == '\u{94d}'))
}

/// A mark that some systems save apart from its letter or kana.
fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}')
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(23) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn lower(c: char) -> u64 {
    match c {
        '’' => '\'' as u64,
        _ if c.is_ascii() => c.to_ascii_lowercase() as u64,
        _ => c.to_lowercase().next().unwrap_or(c) as u64,
    }
}

pub fn hash(word: &str) -> u64 {
    let add = |hash, c| mix(hash, lower(c));
    if word.contains(is_accent) { word.nfc().fold(1, add) } else { word.chars().fold(1, add) }
}

pub fn pair(first: u64, second: u64) -> u64 {
    mix(mix(2, first), second)
}

/// The words of a text, in order.
pub fn scan(text: &str) -> impl Iterator<Item = Span> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let (start, before) = next_word(text, at)?;
        let (end, hash) = word_end(text, start);
        at = end;
        Some(Span { start, end, before, hash })
    })
}

fn next_word(text: &str, gap: usize) -> Option<(usize, Break)> {
    let bytes = text.as_bytes();
    if bytes.get(gap) == Some(&b' ') && bytes.get(gap + 1).is_some_and(u8::is_ascii_alphanumeric) {
        return Some((gap + 1, Break::None));
    }
    // An ASCII mark only separates when a space follows it.
    let (mut found, mut pending, mut is_spaced) = (Break::None, Break::None, false);
    for (offset, c) in text[gap..].char_indices() {
        match c {
            '\n' => found = Break::Line,
            '。' | '！' | '？' => found = found.max(Break::Sentence),
            '，' | '、' | '；' | '—' => found = found.max(Break::Clause),
            '.' | '!' | '?' => pending = Break::Sentence,
            ',' | ';' => pending = pending.max(Break::Clause),
            '-' | '–' | '|' if is_spaced => pending = pending.max(Break::Clause),
            _ if c.is_whitespace() => (found, is_spaced) = (found.max(pending), true),
            _ if is_letter(c) => return Some((gap + offset, found)),
            _ if is_unspaced(c) => return Some((gap + offset, found.max(pending))),
            _ => {}
        }
    }
    None
}

fn word_end(text: &str, start: usize) -> (usize, u64) {
    let bytes = text.as_bytes();
    let (mut at, mut hash, mut has_accent) = (start, 1, false);
    while at - start < LONGEST_WORD {
        let Some(&byte) = bytes.get(at) else { break };
        if byte.is_ascii_alphanumeric() {
            (at, hash) = (at + 1, mix(hash, byte.to_ascii_lowercase() as u64));
            continue;
        }
        let Some(c) = text[at..].chars().next().filter(|_| byte != b' ') else { break };
        let length = match c {
            _ if is_unspaced(c) && at == start => {
                let rest = &text[at + c.len_utf8()..];
                let end = text.len() - rest.strip_prefix(is_accent).unwrap_or(rest).len();
                return (end, self::hash(&text[at..end]));
            }
            _ if is_letter(c) => c.len_utf8(),
            _ => connector(&text[start..at], &text[at..]),
        };
        if length == 0 {
            break;
        }
        hash = text[at..at + length].chars().fold(hash, |hash, c| mix(hash, lower(c)));
        (at, has_accent) = (at + length, has_accent || is_accent(c));
    }
    (at, if has_accent { self::hash(&text[start..at]) } else { hash })
}

/// How many bytes at the start of `rest` tie `word` to what follows; 0 if the word ends here.
fn connector(word: &str, rest: &str) -> usize {
    let mut chars = rest.chars();
    let (mark, next) = (chars.next().unwrap_or(' '), chars.next().unwrap_or(' '));
    let is_between_digits = word.ends_with(|c: char| c.is_ascii_digit()) && next.is_ascii_digit();
    let is_elided = || {
        word.len() <= 2
            && ["l", "d", "j", "m", "t", "s", "n", "c", "qu"].iter().any(|short| word.eq_ignore_ascii_case(short))
    };
    match mark {
        '\'' | '’' if is_letter(next) && !is_elided() => mark.len_utf8(),
        '-' | '@' | '+' | '&' | '\\' if is_letter(next) => 1,
        // A full stop with its space forgotten is followed by a capital.
        '.' if is_letter(next) && (!next.is_uppercase() || word.len() == 1) => 1,
        ':' if rest.starts_with("://") => 3,
        ':' if is_between_digits => 1,
        ',' if is_between_digits && rest[1..].bytes().take_while(u8::is_ascii_digit).count() <= 3 => 1,
        '?' | '=' | '%' | '#' if is_letter(next) && word.contains("://") => 1,
        '_' | '/' | ')' | ']' if mark == '_' || mark == '/' || (next == '/' && word.contains('/')) => {
            let marks = rest.bytes().take(4).take_while(|byte| b"_/.()[]@".contains(byte)).count();
            if rest[marks..].starts_with(is_letter) { marks } else { 0 }
        }
        _ => 0,
    }
}

impl Shape {
    pub fn of(word: &str) -> Self {
        if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return Self::Plain;
        }
        if word.starts_with(is_unspaced) {
            return Self::Ideograph;
        }
        let count = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
        let (digits, letters, slashes) =
            (count(u8::is_ascii_digit), count(u8::is_ascii_alphabetic), count(|&byte| byte == b'/'));
        let extension = word.rsplit_once('.').filter(|(stem, extension)| {
            stem.len() > 1
                && (1..=5).contains(&extension.len())
                && extension.starts_with(|c: char| c.is_ascii_lowercase())
        });
        if word.contains('@')
            || word.contains("://")
            || (letters > 0
                && (slashes > 1
                    || extension.is_some() && !word.starts_with(|c: char| c.is_ascii_digit())
                    || extension.is_some() && letters > 4))
        {
            return Self::Path;
        }
        if digits == 0 {
            let is_shouted = word.len() >= 5 && letters == word.len() && count(u8::is_ascii_uppercase) == letters;
            return if word.contains('_') || is_shouted || (word.len() > 5 && word.contains('.')) {
                Self::Symbol
            } else {
                Self::Plain
            };
        }
        let number = word.trim_end_matches(|c: char| c.is_alphabetic() || c == '-' || c == '/');
        let unit = &word[number.len()..];
        let groups: Vec<usize> = number.split(['-', '/', '.']).map(str::len).collect();
        match groups[..] {
            [4, 2, 2 | 5..] | [1..=2, 1..=2, 4] if word.starts_with(|c: char| c.is_ascii_digit()) && letters <= 2 => {
                Self::Date
            }
            _ if number.contains(char::is_alphabetic) || (unit.len() > 4 && !unit.starts_with('-')) => Self::Code,
            _ if unit.eq_ignore_ascii_case("am") || unit.eq_ignore_ascii_case("pm") => Self::Clock,
            _ if number.split_once(':').is_some_and(|(_, minutes)| minutes.len() >= 2) => Self::Clock,
            _ if digits >= 6 && !number.contains(',') && number.matches('.').count() != 1 => Self::Code,
            _ => Self::Number,
        }
    }

    /// Whether words of this shape are exact values.
    pub fn is_value(self) -> bool {
        !matches!(self, Self::Plain | Self::Ideograph | Self::Symbol | Self::Name)
    }
}

/// The exact values in a text: numbers, times, dates, ids and paths.
pub fn values(text: &str) -> impl Iterator<Item = &str> {
    scan(text).map(|span| &text[span.start..span.end]).filter(|word| Shape::of(word).is_value())
}

/// The hash that a word shares with its other forms: a plain word's first letters, a path's last two parts.
pub fn stem(word: &str, shape: Shape) -> u64 {
    const STEM_LETTERS: usize = 6;
    match shape {
        Shape::Plain => {
            let word = word.split(['\'', '’']).next().unwrap_or(word);
            let strip = |word, endings: &[&str]| {
                let stripped = endings.iter().find_map(|ending| str::strip_suffix(word, ending));
                stripped.filter(|stem: &&str| stem.len() >= 3).unwrap_or(word)
            };
            let singular = if word.ends_with("ss") { word } else { strip(word, &["s"]) };
            let stem = strip(singular, &["ing", "ied", "ed", "ie", "e", "y"]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_stay_whole_and_have_their_shape() {
        let text = "Order A-2291, 3,400 at 18:30 on 2024-05-24 (see app/(main)/page.tsx) a@b.co 010-8102,13911 你好";
        let words: Vec<_> =
            scan(text).map(|span| &text[span.start..span.end]).map(|word| (word, Shape::of(word))).collect();
        let values: Vec<_> = words.iter().copied().filter(|(_, shape)| *shape != Shape::Plain).collect();
        let expected = [
            ("A-2291", Shape::Code),
            ("3,400", Shape::Number),
            ("18:30", Shape::Clock),
            ("2024-05-24", Shape::Date),
            ("app/(main)/page.tsx", Shape::Path),
            ("a@b.co", Shape::Path),
            ("010-8102", Shape::Code),
            ("13911", Shape::Number),
            ("你", Shape::Ideograph),
            ("好", Shape::Ideograph),
        ];
        assert_eq!(values, expected);
    }
}
