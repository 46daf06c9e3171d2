//! Finds the user's corrections, and the earlier values that they replace.

use foldhash::HashMap;

use super::reading::{Reading, Sentence, shared};
use crate::memory::{Kind, Speaker};
use crate::text::{Break, Cues, Shape, Word};

/// Values that can stand in for each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Class {
    Quantity,
    Clock,
    Day,
    Weekday,
    Code,
    Path,
    Name,
}

/// What a quantity counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Unit {
    Sign(char),
    /// The hash of the letters attached to it.
    Suffix(u64),
    /// The term of the word after it.
    Word(u32),
    /// As in "22 Birch Lane".
    HouseNumber,
}

#[derive(Debug, Clone, Copy)]
struct Mention {
    sentence: usize,
    word: usize,
    term: u32,
    unit: Option<Unit>,
    /// The sentence says that this is not the value: "Thursday, not Tuesday".
    is_denied: bool,
}

/// With nothing in common, "make that 3" can only mean a value this few turns back.
const BARE_REACH_TURNS: usize = 4;
/// How many earlier values of its class a new one is compared with.
const LOOK_BACK: usize = 24;
/// Further back than this, only a shared label ties two values together.
const REACH_TURNS: usize = 30;
/// A cue or a shared label, with a few lesser signs.
const ENOUGH_EVIDENCE: usize = 7;
/// A word used more often than this names no single thing.
const MOST_USES_OF_A_LABEL: u32 = 9;
const MOST_WORDS: usize = 90;
/// People change a value in a short sentence.
const MOST_TERSE_WORDS: usize = 26;
/// With no word that says so, they change one in a shorter sentence still.
const MOST_UNCUED_WORDS: usize = 16;

pub fn find(reading: &mut Reading) {
    let mut earlier: HashMap<Class, Vec<Mention>> = HashMap::default();
    let mut last_close = None;
    for index in 0..reading.sentences.len() {
        let sentence = &reading.sentences[index];
        let is_essay = sentence.text_length > 150 && !sentence.has(Cues::CORRECTION);
        if sentence.is_quoted || sentence.words.len() > MOST_WORDS || is_essay {
            continue;
        }
        let mentions = mentions(reading, index);
        if sentence.has(Cues::GREETING)
            || (sentence.speaker == Speaker::Agent && mentions.iter().any(|(class, _)| *class == Class::Code))
        {
            last_close = Some(index);
        }
        if sentence.is_said_by(Speaker::User) {
            let cue = cue(reading, index);
            for (class, mention) in &mentions {
                let known = earlier.get(class).map_or(&[][..], |known| &known[known.len().saturating_sub(LOOK_BACK)..]);
                if let Some(old) = replaced_by(reading, *class, mention, &mentions, known, cue, last_close) {
                    replace(reading, known, old, index);
                }
            }
            let sentence = &reading.sentences[index];
            // "Sorry, I had that wrong. It's 14 Alder Road." is one correction.
            let goes_on = cue == Cue::Plain
                && !mentions.is_empty()
                && reading.length(sentence) <= MOST_TERSE_WORDS
                && reading.sentences[index.saturating_sub(1)].has(Cues::CORRECTION);
            if (sentence.has(Cues::CORRECTION) || goes_on)
                && !sentence.is_question
                && sentence.kind != Kind::Rule
                && !reading.topic(sentence).is_empty()
            {
                reading.sentences[index].kind = Kind::Correction;
            }
        }
        for (class, mention) in mentions.into_iter().filter(|(_, mention)| !mention.is_denied) {
            earlier.entry(class).or_default().push(mention);
        }
    }
}

/// How plainly a sentence, or one just before it in its turn, says that something changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cue {
    None,
    Hint,
    Plain,
}

fn cue(reading: &Reading, index: usize) -> Cue {
    let turn = reading.sentences[index].turn;
    let nearby = || reading.sentences[index.saturating_sub(2)..=index].iter().filter(|sentence| sentence.turn == turn);
    // In the middle of a long story, "actually" is only filler.
    let hints = |sentence: &Sentence| {
        let is_hint = |word: &Word| word.has(Cues::RETHINK | Cues::CANCEL);
        let (words, length) = (reading.words(sentence), reading.length(sentence));
        let stands_out = || {
            is_hint(&words[0])
                || words.iter().any(|word| is_hint(word) && (word.before != Break::None || !word.has(Cues::FILLER)))
        };
        sentence.has(Cues::RETHINK | Cues::CANCEL)
            && (length <= MOST_UNCUED_WORDS || length <= MOST_TERSE_WORDS && stands_out())
    };
    match nearby().any(|sentence| sentence.has(Cues::CORRECTION)) {
        true => Cue::Plain,
        false if nearby().any(hints) => Cue::Hint,
        false => Cue::None,
    }
}

/// Whether two sentences are about different things, or tell of two separate events.
fn are_apart(reading: &Reading, a: &Sentence, b: &Sentence) -> bool {
    let names = |sentence: &Sentence| {
        let names = reading
            .words(sentence)
            .iter()
            .filter(|word| word.is_name && !word.is_value() && word.quarters <= 12 && word.range().len() > 3);
        names.map(|word| word.term).collect::<Vec<_>>()
    };
    let is_story = |sentence: &Sentence| {
        sentence.cues.contains(Cues::EVENT | Cues::PERSONAL) && reading.length(sentence) > MOST_TERSE_WORDS / 2
    };
    let (first, second) = (names(a), names(b));
    let differ = first.len() > 1 && second.len() > 1 && !first.iter().any(|name| second.contains(name));
    (differ && a.has(Cues::PERSONAL)) || (is_story(a) && is_story(b))
}

fn mentions(reading: &Reading, index: usize) -> Vec<(Class, Mention)> {
    let sentence = &reading.sentences[index];
    let words = reading.words(sentence);
    let mut found = Vec::new();
    for (offset, word) in words.iter().enumerate().filter(|(_, word)| word.is_value() || word.is_name) {
        let near = |distance: isize| words.get(offset.checked_add_signed(distance)?);
        let next = near(1).filter(|next| next.before == Break::None);
        let class = match word.shape {
            Shape::Clock => Class::Clock,
            Shape::Date => Class::Day,
            Shape::Code => Class::Code,
            Shape::Path => Class::Path,
            Shape::Number if [-1, 1, 2].into_iter().filter_map(near).any(|word| word.has(Cues::MONTH)) => Class::Day,
            _ if word.has(Cues::MONTH) => continue,
            _ if word.has(Cues::WEEKDAY)
                && next.is_some_and(|next| next.shape == Shape::Ideograph && next.has(Cues::WEEKDAY)) =>
            {
                continue;
            }
            _ if word.has(Cues::WEEKDAY) => Class::Weekday,
            // "Seven" in a title counts nothing.
            _ if word.is_value() && !(word.is_name && word.shape == Shape::Plain) => Class::Quantity,
            _ => Class::Name,
        };
        let before = words[..offset].iter().rev().take(3).take_while(|word| !word.is_value());
        let is_denied = word.before == Break::None
            && before
                .take_while(|word| !word.is_content() || word.has(Cues::NEGATION | Cues::CANCEL))
                .any(|word| word.has(Cues::NEGATION | Cues::CANCEL));
        let unit = unit(reading, sentence, sentence.words.start + offset, next).filter(|_| class == Class::Quantity);
        found.push((
            class,
            Mention { sentence: index, word: sentence.words.start + offset, term: word.term, unit, is_denied },
        ));
    }
    found
}

fn unit(reading: &Reading, sentence: &Sentence, word: usize, next: Option<&Word>) -> Option<Unit> {
    let span = reading.lexicon.words[word];
    let suffix = reading.spelling(sentence, word).trim_start_matches(|c: char| !c.is_alphabetic());
    let text = &reading.sources[sentence.source];
    let sign = text[..span.range().start]
        .chars()
        .next_back()
        .into_iter()
        .chain(text[span.range().end..].trim_start().chars().next())
        .find(|c| "$€£¥%".contains(*c));
    // One capital is no name in German.
    let is_street = || {
        let after = &reading.lexicon.words[word + 1..sentence.words.end];
        let is_capital = |word: &Word| word.before == Break::None && text[word.range()].starts_with(char::is_uppercase);
        after.get(..2).is_some_and(|street| street.iter().all(is_capital))
    };
    match (sign, next) {
        (Some(sign), _) => Some(Unit::Sign(sign)),
        _ if span.shape == Shape::Number && !suffix.is_empty() => Some(Unit::Suffix(crate::text::hash(suffix))),
        // Capitals after a number are the rest of a plate or a postcode.
        (None, Some(next)) if text[next.range()].bytes().all(|byte| byte.is_ascii_uppercase()) => None,
        (None, Some(_)) if span.shape == Shape::Number && is_street() => Some(Unit::HouseNumber),
        (None, Some(next)) if next.is_content() || next.shape == Shape::Ideograph => Some(Unit::Word(next.term)),
        _ => None,
    }
}

/// The earlier value that `new` takes the place of, if the evidence is good.
fn replaced_by(
    reading: &Reading,
    class: Class,
    new: &Mention,
    beside: &[(Class, Mention)],
    known: &[Mention],
    cue: Cue,
    last_close: Option<usize>,
) -> Option<Mention> {
    let sentence = &reading.sentences[new.sentence];
    let is_cued = cue > Cue::None;
    let current = || {
        known.iter().rev().filter(|old| {
            !reading.replaced.contains_key(&old.word)
                && (reading.sentences[old.sentence].turn < sentence.turn || cue == Cue::Plain)
        })
    };
    if new.is_denied {
        let has_successor = beside.iter().any(|(other, mention)| *other == class && !mention.is_denied);
        let is_in_reach = |old: &&Mention| {
            sentence.turn - reading.sentences[old.sentence].turn <= REACH_TURNS
                && (class != Class::Quantity || last_close.is_none_or(|close| close < old.sentence))
        };
        return current()
            .filter(is_in_reach)
            .find(|old| {
                old.term == new.term
                    && (cue == Cue::Plain || (has_successor && (is_cued || class != Class::Name)))
                    && !sentence.is_question
            })
            .copied();
    }
    if class == Class::Name
        || current().any(|old| old.term == new.term && old.unit == new.unit)
        || (!is_cued && (sentence.is_question || reading.length(sentence) > MOST_UNCUED_WORDS))
    {
        return None;
    }
    let topic = reading.topic(sentence);
    let is_label = |term: u32| {
        reading.lexicon.terms[term as usize].uses <= MOST_USES_OF_A_LABEL
            && !reading.lexicon.terms[term as usize].shape.is_value()
    };
    let spelling = |mention: &Mention| reading.spelling(&reading.sentences[mention.sentence], mention.word);
    let unit_word = if let Some(Unit::Word(term)) = new.unit { Some(term) } else { None };
    let is_rare_unit = unit_word.is_some_and(|term| reading.lexicon.terms[term as usize].uses <= 4);
    let evidence = |old: &Mention| {
        let earlier = &reading.sentences[old.sentence];
        let around = old.word.saturating_sub(8).max(earlier.words.start)..(old.word + 5).min(earlier.words.end);
        let labels = shared(&reading.topic_of(&reading.lexicon.words[around]), &topic)
            .filter(|&term| is_label(term) && Some(term) != unit_word)
            .count();
        let same_unit = new.unit.is_some() && new.unit == old.unit;
        let same_form = form(spelling(new)).eq(form(spelling(old)));
        let is_suffixed = |mention: &Mention| {
            spelling(mention).ends_with(char::is_alphabetic) && spelling(mention).starts_with(char::is_numeric)
        };
        let is_hot = earlier.kind == Kind::Correction && (same_unit || self::cue(reading, old.sentence) > Cue::None);
        let is_tied = labels > 0 || same_unit || is_hot || (same_form && spelling(new).len() >= 4);
        let is_comparable = match class {
            Class::Quantity if [new.unit, old.unit].contains(&Some(Unit::HouseNumber)) => same_unit && is_cued,
            Class::Quantity if !is_tied && sentence.turn - earlier.turn > BARE_REACH_TURNS => false,
            // "An iPhone 12" and "six weeks" are not one thing, unless the user plainly says so.
            Class::Quantity if new.unit.is_some() != old.unit.is_some() && cue != Cue::Plain && !is_hot => {
                same_form && (spelling(new).len() >= 4 || reading.length(sentence) <= MOST_UNCUED_WORDS / 2)
            }
            Class::Quantity => {
                same_unit
                    || (is_suffixed(new) && is_suffixed(old) && (is_cued || earlier.kind == Kind::Correction))
                    || (!is_suffixed(new) && !is_suffixed(old) && (new.unit.is_none() || old.unit.is_none()))
            }
            Class::Code => same_form,
            _ => true,
        };
        // Once a thing is booked under its own id, or a new matter is opened, a new value belongs to a new thing.
        let is_settled = last_close.is_some_and(|last_close| last_close > old.sentence) && class != Class::Code;
        let is_near = sentence.turn - earlier.turn
            <= if reading.length(sentence) <= MOST_TERSE_WORDS { REACH_TURNS } else { REACH_TURNS / 5 };
        if cue != Cue::Plain && are_apart(reading, earlier, sentence) {
            return 0;
        }
        let signs = [
            (is_cued, if cue == Cue::Plain { 4 } else { 3 }),
            (labels > 0, 3),
            (same_unit && (is_cued || unit_word.is_none_or(is_label)), 2),
            (same_unit && (is_suffixed(new) || is_rare_unit), 2),
            (matches!(class, Class::Clock | Class::Day | Class::Weekday | Class::Code), 1),
            (
                class == Class::Quantity && same_form && spelling(new).len() >= 4,
                if spelling(new).len() > 4 { 3 } else { 2 },
            ),
            // What was corrected once is often corrected again.
            (is_hot, 2 + usize::from(new.unit.is_some() == old.unit.is_some())),
            // "45 is too long, 30 minutes at most."
            (same_unit && beside.iter().any(|(_, said)| said.term == old.term && said.unit.is_none()), 3),
            (earlier.speaker == Speaker::User, 1),
            (is_near, 1),
            (!is_settled, 2),
        ];
        let score: usize = signs.iter().filter(|sign| sign.0).map(|sign| sign.1).sum();
        let is_in_reach = if is_settled { is_near && is_cued } else { is_near || (cue == Cue::Plain && labels > 0) };
        let is_users_to_change = is_cued || (earlier.speaker == Speaker::User && class != Class::Path);
        if is_comparable && is_in_reach && is_users_to_change && score >= ENOUGH_EVIDENCE { score } else { 0 }
    };
    // Of equals, the latest.
    current()
        .filter(|old| old.term != new.term)
        .map(|old| (evidence(old), old.word, *old))
        .filter(|found| found.0 > 0)
        .max_by_key(|found| (found.0, found.1))
        .map(|found| found.2)
}

/// Marks every mention of `old` as replaced by the sentence at `index`.
fn replace(reading: &mut Reading, known: &[Mention], old: Mention, index: usize) {
    let is_same = |other: &&Mention| {
        other.term == old.term && (other.unit == old.unit || other.unit.is_none() || old.unit.is_none())
    };
    let first = known.iter().find(is_same).unwrap_or(&old).sentence;
    for mention in known.iter().filter(is_same) {
        reading.replaced.entry(mention.word).or_insert(index);
    }
    // "Make it 500" needs the sentence that says what "it" is.
    let is_bare = reading.topic(&reading.sentences[index]).len() <= 2;
    let sentence = &mut reading.sentences[index];
    if sentence.kind != Kind::Rule {
        sentence.kind = Kind::Correction;
    }
    if is_bare && sentence.needs.is_none() {
        sentence.needs = Some(first);
    }
}

/// A value with every digit and every letter alike: `AB-12` and `XY-98` have one form.
fn form(value: &str) -> impl Iterator<Item = char> {
    value.chars().map(|c| {
        if c.is_numeric() {
            '0'
        } else if c.is_alphabetic() {
            'a'
        } else {
            c
        }
    })
}
