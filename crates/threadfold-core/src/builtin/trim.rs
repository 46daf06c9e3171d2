//! Shortens a clause by leaving words out. Nothing is added or reordered.

use std::ops::Range;

use crate::text::{Break, Cues, Shape, Word};

/// The part of a clause between its opening and closing filler.
pub fn core(words: &[Word]) -> Range<usize> {
    let is_spare = |word: &Word, cues: Cues| word.has(cues | Cues::FILLER) && !word.is_name && !word.shape.is_value();
    let start = words.iter().take_while(|word| is_spare(word, Cues::OPENER)).count();
    start..words.len() - words[start..].iter().rev().take_while(|word| is_spare(word, Cues::CLOSER)).count()
}

/// Whether a word inside a clause stays.
pub fn stays(word: &Word) -> bool {
    !word.has(Cues::FILLER) || word.is_name || word.shape.is_value()
}

/// The text of some words, with the signs attached to them and on one line.
pub fn text(source: &str, words: &[Word], stays: impl Fn(&Word) -> bool) -> String {
    let mut out = String::new();
    let mut previous: Option<&Word> = None;
    let mut has_skipped = false;
    for word in words {
        if !stays(word) {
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
    // Bold markers cost tokens and say nothing; a run of blanks says no more than one.
    for c in gap.replace("**", "").chars().take(24) {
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
