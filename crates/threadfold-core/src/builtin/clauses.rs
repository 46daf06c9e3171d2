//! Cuts a sentence into clauses, and those into phrases, so that the memory can take the telling parts alone.

use std::ops::Range;

use super::note::{Notebook, Weight, Wording};
use super::reading::Sentence;
use super::trim;
use crate::memory::{Kind, Speaker};
use crate::text::{Break, Cues, Lexicon, Shape, Word, cues_of};

/// A clause with no break is cut here.
const MOST_CLAUSE_WORDS: usize = 48;
/// In a text longer than this, only the sentences with something exact in them could ever be chosen.
const ESSAY_WORDS: usize = 150;
const ADVICE_WEIGHT: f32 = 0.6;
/// What each further item of a list counts for.
const NEXT_IN_LIST: f32 = 0.7;
/// About the length of a name.
const NAME_IDEOGRAPHS: f32 = 7.0;

pub fn add(book: &mut Notebook, line: usize, sentence: &Sentence, emphasis: f32) {
    let words = book.reading.words(sentence);
    let is_exact =
        || sentence.has(Cues::FAILURE | Cues::POSSESSIVE) || words.iter().any(|word| word.is_name || word.is_value());
    if sentence.speaker != Speaker::User && sentence.text_length > ESSAY_WORDS && !is_exact() {
        return;
    }
    let clauses = clauses(words, sentence, &book.reading.sources[sentence.source]);
    // An assistant's list is most often advice, which it could give again.
    let is_listed = sentence.speaker == Speaker::Agent
        && book.reading.lexicon.words
            [sentence.words.start.saturating_sub(1).max(sentence.text_words.start)..=sentence.words.start]
            .iter()
            .any(|word| word.before == Break::Line);
    let emphasis = emphasis * if is_listed { ADVICE_WEIGHT } else { 1.0 };
    let is_person =
        sentence.speaker == Speaker::User || (sentence.speaker == Speaker::Agent && book.reading.agent_is_person);
    book.start_run();
    let (mut head, mut governing, mut listed): (Option<usize>, Cues, i32) = (None, Cues::empty(), 0);
    let mut asks = false;
    for clause in clauses {
        let start = sentence.words.start + clause.start;
        let words = &book.reading.lexicon.words[start..start + clause.len()];
        let core = trim::core(words);
        let (kept, cues) = (&words[core.clone()], cues_of(words));
        // A statement can share a sentence with the question that follows it.
        asks |= sentence.is_question
            && (cues.contains(Cues::REQUEST)
                || words.iter().take(core.start + 1).any(|word| word.has(Cues::QUESTION))
                || clause.end == sentence.words.len());
        // The name in "Hello Mira" says nothing.
        let is_greeting = sentence.speaker == Speaker::Agent && words[0].has(Cues::GREETING);
        if !kept.iter().any(|word| word.is_content() && !(is_greeting && word.is_name && !word.is_value())) {
            governing |= cues & Cues::NEGATION;
            continue;
        }
        let is_list_item = head.is_some()
            && core.start == 0
            && !cues.intersects(Cues::LABEL | Cues::LINK)
            && kept.iter().all(|word| word.is_content() || word.has(Cues::LIGHT));
        let lacks_subject = (core.start == 1 && words[0].before == Break::None && !words[0].has(Cues::JOINER))
            || kept
                .iter()
                .take(2)
                .any(|word| word.has(Cues::JOINER) && words.get(1).is_some_and(|next| next.has(Cues::VERB)));
        let is_fragment = core.start == 0
            && kept[0].shape == Shape::Plain
            && !kept[0].is_name
            && !cues.intersects(
                Cues::PERSONAL | Cues::ADDRESS | Cues::LIGHT | Cues::VERB | Cues::LABEL | Cues::JOINER | Cues::TRAIT,
            )
            && sentence.speaker == Speaker::Agent;
        let leans = is_fragment
            || kept[0].has(Cues::DEPENDENT)
            || is_list_item
            || lacks_subject
            || (governing.contains(Cues::NEGATION) && !words[0].has(Cues::JOINER | Cues::PERSONAL));
        let needs = head.filter(|_| leans);
        listed = if is_list_item { listed + 1 } else { 0 };
        let cues = if needs.is_some() { cues | governing } else { cues };
        let weight = weight(sentence, is_person, asks, cues).times(emphasis * NEXT_IN_LIST.powi(listed.min(3)));
        // People's accounts of themselves keep their small words.
        let is_story = cues.contains(Cues::POSSESSIVE)
            || (is_person && sentence.has(Cues::PERSONAL) && !cues.intersects(Cues::TENTATIVE | Cues::REQUEST));
        let wording = Wording::Without(if is_story || cues.contains(Cues::CONDITION) {
            Cues::FILLER
        } else {
            Cues::FILLER | Cues::LIGHT
        });
        let is_whole = cues.intersects(Cues::NEGATION | Cues::CONDITION | Cues::TRAIT)
            || sentence.is_quoted
            || sentence.speaker == Speaker::Tool;
        let phrases = if is_whole {
            std::iter::once(0..kept.len()).collect()
        } else {
            phrases(kept, &book.reading.sources[sentence.source], &book.reading.lexicon)
        };

        let (first, mut follows_ideographs) = (book.notes.len(), false);
        for phrase in phrases {
            let words = start + core.start + phrase.start..start + core.start + phrase.end;
            let ideographs = book.reading.lexicon.words[words.clone()]
                .iter()
                .filter(|word| word.shape == Shape::Ideograph && word.is_content())
                .count();
            // A long run of ideographs is still one name or one address.
            let weight = weight.times(thinned(ideographs, NAME_IDEOGRAPHS, 0.35));
            let index = book.add(line, sentence.source, words, wording, weight);
            // Without spaces there is no telling which phrase a later one belongs to, so only the end can be cut.
            let governor = if ideographs > 0 || follows_ideographs { index.saturating_sub(1) } else { first };
            follows_ideographs = ideographs > 0;
            let note = &mut book.notes[index];
            (note.is_phrase, note.needs) = if index > first { (true, Some(governor)) } else { (false, needs) };
            note.tokens -= f32::from(note.is_phrase);
            note.suffix = if asks { "?".into() } else { String::new() };
        }
        if needs.is_none() {
            head = Some(first);
        }
        governing = cues;
    }
}

/// Splits a sentence where its parts can be understood apart. A condition holds it together.
fn clauses(words: &[Word], sentence: &Sentence, source: &str) -> Vec<Range<usize>> {
    let is_bound = (sentence.has(Cues::CONDITION) && !sentence.is_question) || sentence.is_quoted;
    let longest = MOST_CLAUSE_WORDS * if is_bound { 3 } else { 1 };
    let mut clauses: Vec<Range<usize>> = Vec::new();
    let first_content = words.iter().position(Word::is_content).unwrap_or(words.len());
    let (mut start, mut substance, mut is_bracketed) = (0, 0, false);
    for (index, word) in words.iter().enumerate() {
        let previous = &words[index.saturating_sub(1)];
        let is_new_predicate = previous.shape.is_value()
            && word.has(Cues::OPENER)
            && word.has(Cues::COMMON)
            && !word.has(Cues::PERSONAL | Cues::LIGHT)
            && word.shape == Shape::Plain
            && words.get(index + 1).is_some_and(|next| !next.is_value());
        let is_joint =
            word.before == Break::Clause || (word.has(Cues::JOINER) && !previous.has(Cues::JOINER)) || is_new_predicate;
        is_bracketed = bracketing(is_bracketed, source, previous, word);
        // "May 23, 2024", "2 hours - 3 hours" and "Alpha - Milton" are each one thing.
        let is_one_thing = || {
            let has_dash = source.get(previous.range().end..word.range().start).is_some_and(|gap| gap.contains('-'));
            let follows_value = words[start..index].iter().rev().take(if has_dash { 3 } else { 1 }).any(Word::is_value);
            (word.is_value() && word.shape != Shape::Code && follows_value)
                || (has_dash && previous.is_name && word.is_name)
        };
        // "…, but not near the hotel" limits what it follows.
        let is_limit =
            || word.has(Cues::CONTRAST) && words[index..].iter().take(6).any(|word| word.has(Cues::NEGATION));
        // "For my sister's birthday," belongs to what follows.
        let is_preamble = || {
            index - start <= 7
                && words[start].shape == Shape::Plain
                && words[start].has(Cues::LINK | Cues::DEPENDENT)
                && !words[start].has(Cues::LIGHT)
                && start <= first_content
        };
        let is_cut = is_joint
            && !(is_bracketed || is_one_thing() || is_limit())
            && (substance == 0 || (!is_bound && substance >= 4 && !is_preamble()));
        if index > start && (is_cut || index - start >= longest) {
            clauses.push(start..index);
            (start, substance) = (index, 0);
        }
        if !word.has(Cues::FILLER | Cues::OPENER) {
            substance += if word.shape == Shape::Ideograph { 1 } else { 2 };
        }
    }
    clauses.push(start..words.len());
    clauses
}

/// Whether a word is inside brackets, given whether the one before it was.
fn bracketing(was_inside: bool, source: &str, previous: &Word, word: &Word) -> bool {
    let gap = previous.range().end..word.range().start;
    if matches!(source.as_bytes().get(gap.clone()), None | Some([] | [b' '])) {
        return was_inside;
    }
    let gap = &source[gap];
    gap.chars()
        .rev()
        .find(|c| matches!(c, '(' | ')' | '（' | '）'))
        .map_or(was_inside, |last| matches!(last, '(' | '（'))
}

/// Splits a clause before each phrase that it can do without.
fn phrases(words: &[Word], source: &str, lexicon: &Lexicon) -> Vec<Range<usize>> {
    let mut phrases: Vec<Range<usize>> = Vec::new();
    let (mut start, mut has_content, mut is_bracketed) = (0, false, false);
    for (index, word) in words.iter().enumerate() {
        if has_content {
            is_bracketed = bracketing(is_bracketed, source, &words[index - 1], word);
        }
        if has_content && word.has(Cues::LINK) && index + 1 < words.len() {
            let (previous, next) = (&words[index - 1], &words[index + 1]);
            // "Ticket to Ride" and "5 by 7" are one thing, and a label stays with its value.
            let is_inside = word.is_name
                || (previous.is_name && next.is_name)
                || (previous.shape == next.shape && next.shape.is_value())
                || previous.has(Cues::LABEL);
            // A function character can be part of a name, unless a known word or another one follows it.
            let is_inside = is_inside
                || (word.shape == Shape::Ideograph
                    && next.shape == Shape::Ideograph
                    && next.is_content()
                    && !words
                        .get(index + 2)
                        .is_some_and(|pair| (0.01..1.0).contains(&lexicon.terms[pair.term as usize].rarity)));
            // A phrase after a verb completes it; one after a noun only adds to it.
            let before_run = words[..index].iter().rev().take(4).find(|word| !word.is_content() || word.is_value());
            let follows_noun = previous.is_name
                || word.shape == Shape::Ideograph
                || before_run.is_some_and(|word| {
                    word.is_value() && word.shape != Shape::Code
                        || word.range() == previous.range()
                        || word.has(Cues::LIGHT | Cues::POSSESSIVE | Cues::LINK)
                });
            if follows_noun && previous.is_content() && !previous.has(Cues::LINK) && !is_inside && !is_bracketed {
                phrases.push(start..index);
                (start, has_content) = (index, false);
            }
        }
        has_content |= word.is_content();
    }
    phrases.push(start..words.len());
    phrases
}

/// How much the terms of a clause count, going by who said it and how.
fn weight(sentence: &Sentence, is_person: bool, asks: bool, cues: Cues) -> Weight {
    // A text is worth its length up to a point; past that, each further word is worth less.
    let (weight, full_words, decay) = match sentence.speaker {
        _ if is_person => (Weight::even(1.0), 120.0, 1.15),
        Speaker::Tool => (Weight { exact: 0.7, plain: 0.4 }, 60.0, 0.8),
        _ => (Weight { exact: 0.9, plain: 0.5 }, 80.0, 1.4),
    };
    let mood: f32 = match () {
        () if asks && is_person && cues.contains(Cues::REQUEST) => 0.7,
        () if asks && is_person => 0.35,
        () if asks => 0.7,
        () if cues.contains(Cues::TRAIT) && is_person => 2.0,
        () if cues.contains(Cues::NEGATION) && is_person && sentence.text_length <= 60 => 1.5,
        () if sentence.kind == Kind::Decision => 2.5,
        () if is_person && cues.contains(Cues::ADDRESS) && !cues.intersects(Cues::PERSONAL | Cues::REQUEST) => 0.85,
        () if cues.contains(Cues::TENTATIVE) => 0.55,
        () if cues.contains(Cues::REQUEST) => 0.9,
        () if cues.contains(Cues::FAILURE) && sentence.speaker == Speaker::Tool => 1.6,
        () if cues.intersects(Cues::DONE | Cues::REFUSAL) && sentence.speaker == Speaker::Agent => 2.0,
        () if is_person && cues.contains(Cues::EVENT) && sentence.has(Cues::PERSONAL) => 1.5,
        () if is_person && cues.contains(Cues::POSSESSIVE) => 1.5,
        () if cues.contains(Cues::PERSONAL) && is_person => 1.3,
        () if is_person && sentence.text_length > 60 => 0.5,
        () => 1.0,
    };
    // The values in a question or a wish are as real as any.
    let weight = if is_person && mood < 1.0 { Weight { exact: weight.exact / mood.sqrt(), ..weight } } else { weight };
    // With no word that a language file knows, it is data or another language, and all its words only look rare.
    let is_foreign =
        sentence.cues.is_empty() && sentence.text_length > sentence.words.len().min(5) && sentence.words.len() >= 4;
    let quoting = if sentence.is_quoted || is_foreign { 0.4 } else { 1.0 };
    weight.times(mood * quoting * thinned(sentence.text_length, full_words, decay))
}

/// What each of `count` things is worth, where only the first `full` are worth 1.
fn thinned(count: usize, full: f32, decay: f32) -> f32 {
    if count as f32 <= full { 1.0 } else { (full / count as f32).powf(decay) }
}
