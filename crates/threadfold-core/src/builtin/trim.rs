//! Shortens a clause by leaving words out. Nothing is added or reordered.

use std::ops::Range;

use crate::text::{Break, Cues, Shape, Word};

/// The part of a clause between its opening and closing filler.
pub fn core(words: &[Word]) -> Range<usize> {
    // In a script without spaces, function words are only safe to leave out at the end.
    let is_particle =
        |word: &Word| word.shape == Shape::Ideograph && !word.is_content() && !word.has(MEANING | Cues::KANA);
    let start = words.iter().take_while(|word| !stays(word, Cues::OPENER | Cues::FILLER)).count();
    let end =
        words[start..].iter().rev().take_while(|word| !stays(word, Cues::CLOSER | Cues::FILLER) || is_particle(word));
    start..words.len() - end.count()
}

/// Cues that change what the words around them mean.
const MEANING: Cues = Cues::NEGATION.union(Cues::CONDITION).union(Cues::TENTATIVE).union(Cues::QUESTION);

/// Whether a word stays when those with one of `cues` are left out.
pub fn stays(word: &Word, cues: Cues) -> bool {
    !word.has(cues) || word.is_name || word.shape.is_value()
}

/// The text of some words, with the signs attached to them and on one line.
pub fn text(source: &str, words: &[Word], left_out: Cues) -> String {
    let mut out = String::with_capacity(8 * words.len());
    let mut previous: Option<&Word> = None;
    let mut has_skipped = false;
    for word in words {
        if !stays(word, left_out) {
            has_skipped = true;
            continue;
        }
        match previous {
            Some(previous) if !has_skipped => push_gap(&mut out, &source[previous.range().end..word.range().start]),
            Some(previous) => {
                out += trailing(source, previous);
                let is_unspaced = previous.shape == Shape::Ideograph && word.shape == Shape::Ideograph;
                out += if word.before >= Break::Clause {
                    ", "
                } else if is_unspaced {
                    ""
                } else {
                    " "
                };
                out += leading(source, word);
            }
            None => out += leading(source, word),
        }
        out += &source[word.range()];
        (previous, has_skipped) = (Some(word), false);
    }
    out += previous.map_or("", |last| trailing(source, last));
    out
}

fn push_gap(out: &mut String, gap: &str) {
    if gap == " " && !out.ends_with(' ') {
        return out.push(' ');
    }
    // Bold markers cost tokens and say nothing; a run of blanks says no more than one.
    for c in gap.replace("**", "").replace(" : ", " ").chars().take(24) {
        match c.is_whitespace() {
            true if out.ends_with(' ') => {}
            true => out.push(' '),
            false => out.push(c),
        }
    }
}

fn leading<'s>(source: &'s str, word: &Word) -> &'s str {
    let before = &source[..word.range().start];
    let is_sign = |c: char| "$€£¥₹#@~+-−./_<>≤≥(（\"“「《'‘`[".contains(c);
    let start =
        before.char_indices().rev().take(4).take_while(|&(_, c)| is_sign(c)).last().map_or(before.len(), |(at, _)| at);
    // Signs that also touch the word before belong to that one.
    let touches_word = before[..start].ends_with(|c: char| c.is_alphanumeric());
    if touches_word {
        before[start..].trim_start_matches(|c| !"$€£¥₹(（“「《".contains(c))
    } else {
        &before[start..]
    }
}

fn trailing<'s>(source: &'s str, word: &Word) -> &'s str {
    let after = &source[word.range().end..];
    let spaced_unit = [" €", " %", " $", " °C", "\u{a0}€", "\u{a0}%"].into_iter().find(|unit| {
        word.shape == Shape::Number
            && after.starts_with(unit)
            && !after[unit.len()..].starts_with(|c: char| c.is_alphanumeric())
    });
    let is_sign = |c: char| "%°+#€£$/_()）\"”」》'’`]>".contains(c);
    let attached =
        after.char_indices().take(4).take_while(|&(_, c)| is_sign(c)).last().map_or(0, |(at, c)| at + c.len_utf8());
    &after[..spaced_unit.map_or(attached, str::len)]
}

/// The text of some words exactly as it was written.
pub fn exact(source: &str, words: &[Word]) -> String {
    let (first, last) = (&words[0], &words[words.len() - 1]);
    [leading(source, first), &source[first.range().start..last.range().end], trailing(source, last)].concat()
}

/// A text whose brackets and quotation marks pair up again after words were left out.
pub fn balanced(text: &str) -> String {
    const PAIRS: [(char, char); 5] = [('(', ')'), ('（', '）'), ('“', '”'), ('"', '"'), ('`', '`')];
    if text.is_ascii() && !text.bytes().any(|byte| matches!(byte, b'(' | b')' | b'"' | b'`')) {
        return text.trim_end().to_owned();
    }
    let (mut out, mut open): (String, Vec<(char, char)>) = (String::new(), Vec::new());
    for c in text.chars() {
        let closes = |pair: &(char, char)| pair.1 == c || (")）".contains(c) && "(（".contains(pair.0));
        let is_inches = c == '"' && out.ends_with(|last: char| last.is_ascii_digit());
        if let Some(at) = open.iter().rposition(closes) {
            open.truncate(at);
        } else if let Some(&pair) = PAIRS.iter().find(|pair| pair.0 == c).filter(|_| !is_inches) {
            // A quotation mark right after a word is a closing one that has lost its partner.
            if pair.0 == pair.1 && out.ends_with(char::is_alphanumeric) {
                continue;
            }
            open.push(pair);
        } else if !is_inches && PAIRS.iter().any(closes) {
            out.extend(out.ends_with(|last: char| last.is_ascii_alphanumeric()).then_some(' '));
            continue;
        }
        out.push(c);
    }
    if !open.is_empty() {
        out.push('…');
    }
    out.extend(open.iter().rev().map(|pair| pair.1));
    out.trim_end().to_owned()
}

/// A path with the `~/`, `./` or `/` that it starts with.
pub fn path<'s>(source: &'s str, word: &Word) -> &'s str {
    &source[source[..word.range().start].trim_end_matches(['~', '.', '/', '@']).len()..word.range().end]
}
