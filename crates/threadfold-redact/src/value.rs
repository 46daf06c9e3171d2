//! Where a value ends, and whether it is a secret or only code or prose about one.

use std::ops::Range;

use crate::text::{ends_with, is_spaced_letter, listed, run};

/// What the name says about its value.
#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Password,
    Key,
    /// The credentials after an HTTP scheme.
    Header,
    /// Often a secret.
    Token,
    /// Seldom a secret.
    Maybe,
}

/// How the value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// `?name=value`
    Query,
    /// `NAME=value`
    Shell,
    /// `name = value`
    Code,
    /// `name: value`
    Field,
    /// "the name is value"
    Prose,
    /// "my name is value"
    Told,
}

/// An unquoted value is judged on this many bytes, so that a rejected one costs a bounded time.
const JUDGED: usize = 160;

const WORDS: &str = "string str text bytes bool boolean number int integer any unknown object varchar null none nil \
    undefined true false yes no required optional redacted hidden masked empty blank missing invalid incorrect wrong \
    correct valid weak strong secure insecure safe long short fine okay good bad right gone lost stolen broken set \
    reset unset same different todo value input that this there here now not old new";

const SMALL_WORDS: &str = "a an the is are be was to of for in on at by with as and or if not no must should can will \
    your my our their it has have does please see same";

/// A placeholder, a reference to a variable or a row of stars.
pub fn is_stand_in(value: &str) -> bool {
    let wrapped = |open, close| value.starts_with(open) && value.contains(close);
    let variable = value.strip_prefix('$').is_some_and(|name| {
        name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
            || name.bytes().all(|b| b.is_ascii_alphabetic() || b"_:.".contains(&b))
    });
    variable
        || wrapped('[', ']')
        || wrapped('<', '>')
        || value.starts_with('{')
        || ["${", "$(", "#{", "%(", "[SECRET_"].iter().any(|mark| value.contains(mark))
        || (value.starts_with('%') && (value.len() == 2 || value.ends_with('%')))
        || (value.ends_with("...") && value.len() < 18)
        || value.chars().all(|c| "*xX.•…-_".contains(c))
}

/// The range inside the quotes that open at `at`. Each round of escaping doubles the backslashes before a quote
/// and adds one, which tells the closing quote from a quote in the value and from the end of an outer string.
fn quoted(text: &str, at: usize, depth: usize, quote: u8) -> Option<Range<usize>> {
    let mut slashes = 0;
    for (i, &b) in text.as_bytes().iter().enumerate().skip(at) {
        let escapes = slashes % (2 * depth + 2);
        if b == b'\n' || (b == quote && escapes < depth) {
            break;
        }
        if b == quote && escapes == depth {
            return Some(at..i - depth);
        }
        slashes = if b == b'\\' { slashes + 1 } else { 0 };
    }
    None
}

fn unquoted(text: &str, at: usize, limit: usize, form: Form) -> Range<usize> {
    let rest = &text[at..text.floor_char_boundary(limit)];
    let ends = |c: char| match c {
        '"' | '\'' | '`' | '\\' | ',' | ';' | '<' => true,
        '&' | '#' => form == Form::Query,
        _ => !c.is_ascii_graphic() && !is_spaced_letter(c),
    };
    let value = &rest[..rest.find(ends).unwrap_or(rest.len())];
    // In a form body, `&name=` starts the next field.
    let value = value.split_once('&').filter(|(_, next)| next.contains('=')).map_or(value, |(first, _)| first);
    at..at + value.len()
}

fn is_code(value: &str) -> bool {
    let value = value.trim_start_matches(['&', '*', '!']).trim_end_matches('!');
    let name = run(value, 0, |b| b.is_ascii_alphanumeric() || b"_.:?$".contains(&b));
    let (name, rest) = value.split_at(name);
    let is_part = |part: &str| part.len() < 32 && part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    rest.starts_with(['(', '['])
        || rest.starts_with("->")
        || (rest.is_empty() && (name.contains("::") || (name.contains('.') && name.split('.').all(is_part))))
}

fn is_secret(value: &str, name: Name, form: Form, in_quotes: bool, after: &str) -> bool {
    let path = ["/", "./", "../", "~/"].iter().any(|p| value.starts_with(p))
        && (value.len() < 24 || value.contains(['.', '_', '-']) || !value.contains(char::is_uppercase));
    if value.len() < 3 || is_stand_in(value) || listed(WORDS, value) || path || value.contains("://") {
        return false;
    }
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let lower = value.to_ascii_lowercase();
    let self_named = ["pass", "pwd", "secret", "token", "key"].iter().any(|w| lower.contains(w));
    let identifier = value.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let env_name = identifier && value.contains('_') && !value.contains(char::is_lowercase) && digits < 3;
    if lower.starts_with("your") && digits == 0 || (env_name && self_named) {
        return false;
    }
    if value.contains(' ') || !value.chars().all(|c| c.is_ascii() || is_spaced_letter(c)) {
        // A passphrase, unless it reads as a label or a message.
        let label = self_named || value.starts_with(|c: char| !c.is_ascii_lowercase()) && digits == 0;
        return name == Name::Password && !label && value.len() < 80 && !value.starts_with(' ');
    }
    let case_changes = value.as_bytes().windows(2).filter(|w| w[0].is_ascii_lowercase() && w[1].is_ascii_uppercase());
    let random = digits > 0 || case_changes.count() * 5 >= value.len() || value.ends_with('=');
    let literal = in_quotes || matches!(form, Form::Query | Form::Shell);
    let typed = lower.ends_with("array") || (identifier && self_named && digits < 2 && form == Form::Code);
    if !in_quotes && (is_code(value) && form != Form::Shell || value.contains("](") || typed) {
        return false;
    }
    // As in `"KEY=" + config.key`, where the quote closes a string.
    if value.strip_prefix('+').is_some_and(|rest| rest.ends_with('+') || is_code(rest)) {
        return false;
    }
    let prose = matches!(form, Form::Prose | Form::Told);
    match name {
        Name::Maybe => digits > 0 && value.len() >= 16,
        Name::Token => random && value.len() >= if form == Form::Query { 6 } else { 8 } || literal && value.len() >= 24,
        Name::Header => value.len() >= 6 && (random || !identifier || value.len() >= 16),
        Name::Key => value.len() >= 6 && (random || literal && !prose || form == Form::Field && value.contains('-')),
        Name::Password if literal => true,
        Name::Password => {
            let symbols = value.trim_end_matches(['!', '?']).contains(['!', '@', '#', '$', '%', '^', '&', '*', '+']);
            // A plain word counts only where nothing follows it that would make it code or part of a sentence.
            let last = after.is_empty() || after.starts_with(['\n', '\r', '\\', '"']);
            let word = !self_named && value.len() >= 6 && !["ed", "ing", "ly"].iter().any(|s| ends_with(value, s));
            let stated = match form {
                Form::Field => last,
                Form::Told => last || after.starts_with(['.', ',']) || value.matches('-').count() > 1,
                _ => false,
            };
            value.len() >= 4 && (digits > 0 || symbols) || word && stated
        }
    }
}

/// A few lower-case words that fill the rest of a line and are no sentence.
fn passphrase(text: &str, at: usize) -> Option<Range<usize>> {
    let head = &text[at..text.floor_char_boundary(at + JUDGED)];
    let phrase = head.split(['\n', '\r', '"', '\\']).next()?.trim_end_matches([' ', '.']);
    let is_word = |word: &str| word.bytes().all(|b| b.is_ascii_lowercase()) && !listed(SMALL_WORDS, word);
    ((4..=8).contains(&phrase.split(' ').count()) && phrase.split(' ').all(is_word)).then(|| at..at + phrase.len())
}

/// The value that starts at `at`, without its quotes, if it is a secret.
pub fn secret(text: &str, mut at: usize, name: Name, form: Form) -> Option<Range<usize>> {
    let open = run(text, at, |b| b == b'\\');
    if let Some(&quote @ (b'"' | b'\'' | b'`')) = text.as_bytes().get(open) {
        // As in `input("Password: ")`, where the quote closes a string.
        if open - at > 15 || text[open + 1..].starts_with([',', ')', '}', ']', ';', ' ', '\\']) {
            return None;
        }
        if let Some(range) = quoted(text, open + 1, open - at, quote) {
            return is_secret(&text[range.clone()], name, form, true, "").then_some(range);
        }
        at = open + 1;
    } else if let Some(mark) = ["“", "‘", "「", "**"].iter().find(|mark| text[at..].starts_with(**mark)) {
        at += mark.len();
    }
    if let Some(range) = (name == Name::Password && form == Form::Field).then(|| passphrase(text, at)).flatten() {
        return Some(range);
    }
    let trimmed = |range: Range<usize>| {
        let value = text[range].trim_end_matches(['.', ':', '?', ')', ']', '}', '>']);
        value.strip_suffix("**").unwrap_or(value)
    };
    let whole = unquoted(text, at, at + JUDGED, form);
    let value = trimmed(whole.clone());
    (!is_stand_in(&text[whole]) && is_secret(value, name, form, false, &text[at + value.len()..])).then(|| {
        let (end, cut_short) = (at + value.len(), value.len() + 4 > JUDGED);
        at..end + if cut_short { trimmed(unquoted(text, end, text.len(), Form::Query)).len() } else { 0 }
    })
}
