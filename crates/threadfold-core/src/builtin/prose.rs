//! Turns what the user and the agent said into notes: whole sentences for what is protected, clauses for the rest.

use std::ops::Range;

use super::note::{Notebook, Weight, Wording};
use super::reading::{Reading, Sentence, shared};
use super::{answers, clauses};
use crate::memory::{Kind, Speaker};
use crate::text::{Cues, Shape, split_at_breaks};

/// The turns that lead up to a finished action hold its details.
const LEAD_UP_TURNS: usize = 5;
/// What a sentence's place multiplies its worth by: in a turn that reports a result, the request for it, the turns
/// before it, an answer to the agent's question, and a choice among options.
const RESULT: f32 = 2.6;
const REQUEST: f32 = 2.0;
const LEAD_UP: f32 = 1.4;
const ANSWER: f32 = 1.4;
const CHOICE: f32 = 1.5;

pub fn add_spoken(book: &mut Notebook) {
    tie_refusals(&mut book.reading);
    let emphases = emphases(&book.reading);
    let sentences = std::mem::take(&mut book.reading.sentences);
    let mut notes_of: Vec<Range<usize>> = Vec::with_capacity(sentences.len());
    let mut open_line: Option<(usize, usize)> = None;
    for (sentence, emphasis) in sentences.iter().zip(emphases) {
        let first = book.notes.len();
        let line = match open_line {
            Some((source, line)) if source == sentence.source && sentence.kind == Kind::Fact => line,
            _ => book.start_line(sentence.turn, sentence.speaker, sentence.kind.clone()),
        };
        open_line = (sentence.kind == Kind::Fact).then_some((sentence.source, line));
        match sentence.kind {
            _ if sentence.words.is_empty() => {}
            Kind::Fact | Kind::Decision if sentence.carried.is_none() => clauses::add(book, line, sentence, emphasis),
            _ => add_whole(book, line, sentence),
        }
        notes_of.push(first..book.notes.len());
    }
    book.reading.sentences = sentences;
    answers::attach(book, &notes_of);
    link(book, &notes_of);
}

/// A request that was refused would look granted if it were shown alone.
fn tie_refusals(reading: &mut Reading) {
    const MOST_REPLY_WORDS: usize = 80;
    for index in 1..reading.sentences.len() {
        let reply = &reading.sentences[index];
        if reply.has(Cues::REFUSAL)
            && reply.is_said_by(Speaker::Agent)
            && !reply.is_question
            && reply.text_length <= MOST_REPLY_WORDS
        {
            let asked = reading.of_turn(reply.turn.saturating_sub(1));
            for request in reading.sentences[asked]
                .iter_mut()
                .filter(|request| request.speaker == Speaker::User && request.kind == Kind::Fact)
            {
                request.needs = request.needs.or(Some(index));
            }
        }
    }
}

/// How much each sentence counts for its place in the conversation: an answer, a choice, or the lead-up to a result.
fn emphases(reading: &Reading) -> Vec<f32> {
    let mut emphases = vec![1.0; reading.sentences.len()];
    let (mut next_result, mut lacks_request) = (usize::MAX, false);
    for (sentence, emphasis) in reading.sentences.iter().zip(&mut emphases).rev() {
        if sentence.speaker == Speaker::Agent && sentence.has(Cues::DONE) && !sentence.has(Cues::NEGATION) {
            let said = &reading.lexicon.words[sentence.text_words.clone()];
            if said.len() < 80 && said.iter().any(|word| word.shape == Shape::Code) {
                (next_result, lacks_request) = (sentence.turn, true);
            }
        }
        let is_request = sentence.speaker == Speaker::User
            && sentence.has(Cues::REQUEST | Cues::TENTATIVE)
            && sentence.has(Cues::INDEFINITE);
        match next_result.saturating_sub(sentence.turn) {
            ..=12 if is_request && std::mem::take(&mut lacks_request) => *emphasis = REQUEST,
            0 => *emphasis = RESULT,
            1..=LEAD_UP_TURNS => *emphasis = LEAD_UP,
            _ => {}
        }
    }
    for (pair, emphasis) in reading.sentences.windows(2).zip(emphases.iter_mut().skip(1)) {
        let (before, sentence) = (&pair[0], &pair[1]);
        if before.speaker == sentence.speaker
            || sentence.is_question
            || sentence.carried.is_some()
            || before.turn + 1 != sentence.turn
        {
            continue;
        }
        if sentence.speaker == Speaker::User && (before.is_question || before.has(Cues::REQUEST)) {
            *emphasis *= ANSWER;
        }
        if sentence.speaker == Speaker::User && picks_an_option(reading, before, sentence) {
            *emphasis *= CHOICE;
        }
    }
    emphases
}

/// Whether a reply opens by naming, and little more, something that the turn before it offered.
fn picks_an_option(reading: &Reading, before: &Sentence, reply: &Sentence) -> bool {
    let opening = split_at_breaks(reading.words(reply)).next().unwrap_or_default();
    let (topic, offer) = (reading.topic_of(opening), &reading.lexicon.words[before.text_words.clone()]);
    let is_brief = (1..=3).contains(&topic.len())
        && opening.len() <= topic.len() + 3
        && !opening.iter().any(|word| word.has(Cues::NEGATION));
    is_brief && offer.len() < 400 && shared(&topic, &reading.topic_of(offer)).count() >= topic.len().min(2)
}

fn add_whole(book: &mut Notebook, line: usize, sentence: &Sentence) {
    book.start_run();
    let (wording, weight) = if sentence.carried.is_some() { (Wording::Whole, 2.0) } else { (Wording::Exact, 1.0) };
    let note = book.add(line, sentence.source, sentence.words.clone(), wording, Weight::even(weight));
    if sentence.is_question && sentence.carried.is_none() {
        book.notes[note].suffix = "?".into();
    }
    let line = &mut book.lines[line];
    (line.is_carried, line.date, line.response) =
        (sentence.carried.is_some(), sentence.carried.flatten(), sentence.response);
}

/// Carries over to the notes what later turns made of their sentences.
fn link(book: &mut Notebook, notes_of: &[Range<usize>]) {
    for (sentence, notes) in book.reading.sentences.iter().zip(notes_of) {
        for index in notes.clone() {
            let note = &book.notes[index];
            let mut remarks: Vec<String> = Vec::new();
            if !book.reading.replaced.is_empty() {
                for (word, by) in note.words.clone().filter_map(|word| Some((word, *book.reading.replaced.get(&word)?)))
                {
                    remarks.push(format!(
                        "{} replaced at {}",
                        book.reading.value_text(sentence, word),
                        book.reading.sentences[by].turn
                    ));
                }
            }
            remarks.extend((!sentence.remark.is_empty()).then(|| sentence.remark.clone()));
            remarks.dedup();
            // Of a sentence that is needed, the clause with the value or the refusal is.
            let needed = sentence.needs.and_then(|needed| {
                let is_point = |word: usize| {
                    book.reading.replaced.contains_key(&word) || book.reading.lexicon.words[word].has(Cues::REFUSAL)
                };
                notes_of[needed]
                    .clone()
                    .find(|&note| book.notes[note].words.clone().any(is_point))
                    .or(notes_of[needed].clone().next())
            });
            let note = &mut book.notes[index];
            note.needs = note.needs.or(needed);
            if !remarks.is_empty() {
                note.suffix += &format!(" [{}]", remarks.join(", "));
                note.tokens += 6.0 * remarks.len() as f32;
            }
        }
    }
}
