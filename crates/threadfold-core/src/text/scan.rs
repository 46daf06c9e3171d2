//! Splits text into words. A value such as `A-2291`, `18:30` or `src/main.rs` is one word; so is each character of
//! a script that has no spaces.

use super::hash::{self, ONES, is_accent};

/// What separates a word from the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Break {
    None,
    Clause,
    Sentence,
    Line,
}

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub end: usize,
    pub before: Break,
    /// The hash of the word, composed and in lower case.
    pub hash: u64,
    /// It is known to be short, and to have only English letters.
    pub is_simple: bool,
}

/// Longer runs are data, not words, and are cut here.
const LONGEST_WORD: usize = 240;

pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0eff}' | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{2ffff}')
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii() && !is_unspaced(c) && (c.is_alphanumeric() || is_accent(c) || c == '\u{94d}'))
}

/// The words of a text, in order.
pub fn scan(text: &str) -> impl Iterator<Item = Span> {
    let mut at = 0;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (start, before) = match text.as_bytes()[at..] {
                [b' ', next, ..] if next.is_ascii_alphanumeric() => (at + 1, Break::None),
                _ => next_word(text, at)?,
            };
            let simple = simple_word(&text.as_bytes()[start..]);
            let (length, hash) = simple.unwrap_or_else(|| any_word(&text[start..]));
            at = start + length;
            Some(Span { start, end: at, before, hash, is_simple: simple.is_some() })
        },
    )
}

/// The length and hash of the word that `bytes` start with, if it is of the kind that most are.
#[inline(always)]
fn simple_word(bytes: &[u8]) -> Option<(usize, u64)> {
    let lower = hash::load(bytes) | (ONES * 0x20);
    let length = (hash::between(lower, b'a', b'z') ^ (ONES * 0x80)).trailing_zeros() as usize / 8;
    let is_whole = match bytes[length..] {
        [b' ', ..] | [] => true,
        [b'.', next, ..] => next.is_ascii() && !next.is_ascii_alphanumeric(),
        [b':', next, ..] => next != b'/',
        [next, ..] => matches!(next, b'\n' | b',' | b'!' | b'?' | b';' | b'"' | b'*' | b'(' | b')' | b'`'),
    };
    (is_whole && length < 16).then(|| (length, hash::of_short(hash::prefix(lower, length))))
}

fn next_word(text: &str, gap: usize) -> Option<(usize, Break)> {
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

/// The length and hash of the word that `text` starts with.
fn any_word(text: &str) -> (usize, u64) {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < LONGEST_WORD {
        let Some(&byte) = bytes.get(at) else { break };
        if byte.is_ascii_alphanumeric() {
            at += 1;
            continue;
        }
        let Some(c) = text[at..].chars().next().filter(|_| byte != b' ') else { break };
        let length = match c {
            _ if is_unspaced(c) && at == 0 => {
                let rest = &text[c.len_utf8()..];
                at = text.len() - rest.strip_prefix(is_accent).unwrap_or(rest).len();
                break;
            }
            _ if is_letter(c) => c.len_utf8(),
            _ => connector(&text[..at], &text[at..]),
        };
        if length == 0 {
            break;
        }
        at += length;
    }
    (at, hash::hash(&text[..at]))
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
