//! A line that starts like a speaker's turn: `User:`, `**Agent (Sam):**`, `[10:02] Human:` or `## Assistant`.

use threadfold_core::Role;

use crate::{speakers, time};

/// A label, with its time, is no longer than this.
const LONGEST: usize = 120;
const MOST_WORDS: usize = 3;
const EMPHASIS: [char; 2] = ['*', '_'];

pub struct Label<'a> {
    pub name: &'a str,
    pub time: Option<&'a str>,
    /// What stood in brackets after the name, if not a time.
    pub aside: Option<&'a str>,
    pub style: Style,
    /// The rest of the line.
    pub text: &'a str,
}

/// How a label is set off. A file's labels agree in this, and lines that only look like one seldom do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Indented,
    Heading,
    /// After a bullet, a number or a quote mark.
    Listed,
    /// Bold or in brackets, with no colon.
    Bare,
    /// A usual name and nothing else on its line, as when a chat's page is copied.
    Alone,
}

impl Label<'_> {
    /// Whether what follows reads like a form's value, such as `Sam Lee` or `A-2291`, and not like speech.
    pub fn has_value(&self) -> bool {
        let words = || self.text.split_whitespace();
        let is_code = self.text.contains(|c: char| c.is_ascii_digit() || c == '@');
        (1..=MOST_WORDS).contains(&words().count())
            && !self.text.ends_with(['.', '!', '?'])
            && (is_code || words().all(|word| word.trim_start_matches('(').starts_with(char::is_uppercase)))
    }
}

pub fn find(line: &str) -> Option<Label<'_>> {
    let indent = line.len() - line.trim_start().len();
    let (marked, body) = margin(line.trim());
    let (head, text, has_colon) = match colon(body) {
        Some((head, text)) => (head, text, true),
        None if body.len() <= LONGEST => (body, "", false),
        None => return None,
    };
    let style = match marked {
        Some(Style::Listed) if !has_colon => return None,
        Some(style) => style,
        None if !has_colon && body.starts_with(['*', '[']) && body.ends_with(['*', ']', ')']) => Style::Bare,
        None if !has_colon && is_page_name(body) => Style::Alone,
        None if !has_colon => return None,
        None if line[..indent].chars().count() > 1 || line.starts_with('\t') => Style::Indented,
        None => Style::Plain,
    };
    // In `**User:** hi`, the emphasis closes after the colon.
    let is_open = |mark: &&str| head.matches(*mark).count() % 2 == 1;
    let closing = ["**", "__", "*", "_"].into_iter().find(is_open);
    let text = closing.and_then(|mark| text.strip_prefix(mark)).unwrap_or(text).trim();
    let (before, head) = leading_time(head);
    let (name, after) = trailing_part(head);
    let name = name.trim_matches(|c: char| !c.is_alphanumeric());
    let is_name = name.starts_with(char::is_alphabetic)
        && name.split_whitespace().count() <= MOST_WORDS
        && !head.contains(['"', '{', '`', '\\', '=']);
    let later = after.filter(|after| before.is_none() && time::is_stamp(after));
    let is_known = |name| speakers::any(name, &[]).is_some();
    let (name, aside) = match after.filter(|_| later.is_none()) {
        // As in `Sam (Agent):`.
        Some(aside) if is_known(aside) && !is_known(name) => (aside, Some(name)),
        aside => (name, aside),
    };
    is_name.then_some(Label { name, time: before.or(later), aside, style, text })
}

fn is_page_name(line: &str) -> bool {
    let is_side = || matches!(speakers::clear(line, &[]), Some(Role::User | Role::Assistant));
    line.starts_with(char::is_uppercase) && (line == "You" || is_side())
}

/// Takes the marks of a heading, a list or a quote off a line.
fn margin(line: &str) -> (Option<Style>, &str) {
    let Some((mark, rest)) = line.split_once(char::is_whitespace) else { return (None, line) };
    let is_number = mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u16>().is_ok());
    match mark {
        _ if mark.bytes().all(|byte| byte == b'#') => (Some(Style::Heading), rest.trim_start()),
        "-" | "*" | "+" | "•" | ">" => (Some(Style::Listed), rest.trim_start()),
        _ if is_number && !rest.split_whitespace().next().is_some_and(time::is_date_word) => {
            (Some(Style::Listed), rest.trim_start())
        }
        _ => (None, line),
    }
}

/// Splits at the first colon that is not a clock's or an address's.
fn colon(body: &str) -> Option<(&str, &str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let splits = body[..body.floor_char_boundary(LONGEST)].match_indices([':', '：']);
    splits
        .map(|(at, colon)| (&body[..at], &body[at + colon.len()..]))
        .find(|(head, rest)| !(head.ends_with(is_digit) && rest.starts_with(is_digit)))
        .filter(|(_, rest)| !rest.starts_with("//") && !rest.starts_with(':'))
}

fn leading_time(head: &str) -> (Option<&str>, &str) {
    let plain = head.trim_start_matches(EMPHASIS);
    let bracketed = plain.strip_prefix(['[', '(']).and_then(|rest| rest.split_once([']', ')']));
    if let Some((stamp, rest)) = bracketed.filter(|(stamp, _)| stamp.contains(|c: char| c.is_ascii_digit())) {
        return (Some(stamp), rest);
    }
    // The name is the first word that no date has, unless it is one such as Jan.
    let mut words = plain.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let name = words.clone().find(|word| !time::is_date_word(word)).or(words.next_back());
    let (stamp, rest) = plain.split_at(name.map_or(0, |name| name.as_ptr().addr() - plain.as_ptr().addr()));
    let stamp = stamp.trim_end_matches(|c: char| !c.is_alphanumeric());
    let starts_sentence = stamp.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("at "));
    if time::is_stamp(stamp) && !starts_sentence { (Some(stamp), rest) } else { (None, head) }
}

/// Splits off what follows the name: anything in brackets, or a time.
fn trailing_part(head: &str) -> (&str, Option<&str>) {
    let head = head.trim_end_matches(|c: char| EMPHASIS.contains(&c) || c.is_whitespace());
    let bracketed = head.strip_suffix([')', ']']).and_then(|head| head.rsplit_once(['(', '[']));
    let dated = || {
        let rests = head.match_indices(char::is_whitespace).map(|(at, _)| head.split_at(at));
        let mut rests = rests.map(|(name, rest)| (name, rest.trim_start_matches(|c: char| !c.is_alphanumeric())));
        rests.find(|(_, rest)| time::is_stamp(rest))
    };
    match bracketed.or_else(dated).filter(|(name, _)| name.contains(char::is_alphabetic)) {
        Some((name, part)) => (name, Some(part)),
        None => (head, None),
    }
}
