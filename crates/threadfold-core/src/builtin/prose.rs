//! Turns sentences into notes: whole for what is protected, a clause at a time for the rest.

use std::ops::Range;

use super::note::{Notebook, Wording};
use super::reading::Sentence;
use super::{trim, tune};
use crate::memory::{Kind, Speaker};
use crate::text::{Break, Cues, Shape, Word};

/// A text up to this many words is worth its length; past it, each further word is worth less.
const PLAIN_WORDS: f32 = 60.0;
/// A clause with no break is cut here.
const MOST_CLAUSE_WORDS: usize = 48;

/// Adds notes for what the user and the agent said.
pub fn add_spoken(book: &mut Notebook) {
    let sentences = std::mem::take(&mut book.reading.sentences);
    let mut notes_of: Vec<Range<usize>> = Vec::with_capacity(sentences.len());
    let mut open_line: Option<(usize, usize)> = None;
    for sentence in &sentences {
        let first = book.notes.len();
        let is_whole = sentence.carried.is_some() || !matches!(sentence.kind, Kind::Fact | Kind::Decision);
        let line = match open_line {
            Some((source, line)) if source == sentence.source && sentence.kind == Kind::Fact => line,
            _ => book.start_line(sentence.turn, sentence.speaker, sentence.kind.clone()),
        };
        open_line = (sentence.kind == Kind::Fact).then_some((sentence.source, line));
        if sentence.words.is_empty() {
        } else if is_whole {
            add_whole(book, line, sentence);
        } else {
            add_clauses(book, line, sentence);
        }
        notes_of.push(first..book.notes.len());
    }
    book.reading.sentences = sentences;
    link(book, &notes_of);
}

fn add_whole(book: &mut Notebook, line: usize, sentence: &Sentence) {
    book.start_run();
    let wording = if sentence.carried.is_some() { Wording::Whole } else { Wording::Exact };
    let weight =
        if sentence.carried.is_some() { 2.0 } else { weight(sentence, sentence.is_question, sentence.cues).max(1.0) };
    let note = book.add(line, sentence.source, sentence.words.clone(), wording, weight, |_, _| true);
    if sentence.is_question && sentence.carried.is_none() {
        book.notes[note].suffix = "?".into();
    }
    let line = &mut book.lines[line];
    (line.is_carried, line.date, line.response) =
        (sentence.carried.is_some(), sentence.carried.flatten(), sentence.response);
}

pub fn add_clauses(book: &mut Notebook, line: usize, sentence: &Sentence) {
    let words = book.reading.words(sentence);
    // In a long text, only sentences with something exact in them could ever be chosen.
    if sentence.speaker != Speaker::User
        && sentence.text_words.len() > 150
        && !sentence.has(Cues::FAILURE)
        && !words.iter().any(|word| word.is_name || word.is_value())
    {
        return;
    }
    let clauses = clauses(words, sentence);
    book.start_run();
    let (mut head, mut cues_before): (Option<usize>, Cues) = (None, Cues::empty());
    for clause in clauses {
        let start = sentence.words.start + clause.start;
        let words = &book.reading.lexicon.words[start..start + clause.len()];
        let core = trim::core(words);
        let kept = &words[core.clone()];
        if !kept.iter().any(Word::is_content) && !kept.iter().any(|word| word.has(Cues::NEGATION)) {
            continue;
        }
        let cues = words.iter().fold(Cues::empty(), |cues, word| cues | word.cues);
        let is_list_item = kept.iter().filter(|word| !word.is_content()).count() * 6 < kept.len()
            && words[0].before == Break::Clause
            && !words[0].has(Cues::OPENER | Cues::FILLER)
            && !kept.iter().any(|word| word.shape == Shape::Code);
        let leans = kept[0].has(Cues::DEPENDENT)
            || is_list_item
            || (cues_before.contains(Cues::NEGATION) && !words[0].has(Cues::JOINER | Cues::PERSONAL));
        // A statement can share a sentence with the question that follows it.
        let asks = sentence.is_question && (cues | cues_before).intersects(Cues::QUESTION | Cues::REQUEST)
            || (sentence.is_question && clause.end == sentence.words.len());
        let mut weight = weight(sentence, asks, if leans { cues | cues_before } else { cues });
        if is_list_item && head.is_some() {
            weight *= tune("list", 0.7);
        }
        let note = book.add(
            line,
            sentence.source,
            start + core.start..start + core.end,
            Wording::Trimmed,
            weight,
            |_, word| trim::stays(word),
        );
        if asks {
            book.notes[note].suffix = "?".into();
        }
        match head {
            Some(head) if leans => book.notes[note].needs = Some(head),
            _ => (head, cues_before) = (Some(note), Cues::empty()),
        }
        cues_before |= cues;
    }
}

/// Splits a sentence where its parts can be understood apart.
fn clauses(words: &[Word], sentence: &Sentence) -> Vec<Range<usize>> {
    let is_bound = (sentence.has(Cues::CONDITION) && !sentence.is_question) || sentence.is_quoted;
    let mut clauses: Vec<Range<usize>> = Vec::new();
    let (mut start, mut substance) = (0, 0);
    for (index, word) in words.iter().enumerate() {
        let previous = &words[index.saturating_sub(1)];
        let is_joint = word.before == Break::Clause || (word.has(Cues::JOINER) && !previous.has(Cues::JOINER));
        // "May 23, 2024" and "Denver, CO" are one thing.
        let continues_value = word.shape == Shape::Number && (previous.is_value() || previous.has(Cues::MONTH));
        let is_empty = substance == 0 && words[start..index].iter().all(|word| word.has(Cues::FILLER | Cues::OPENER));
        if index > start
            && ((is_joint && !continues_value && (is_empty || (!is_bound && substance >= 2 * 4)))
                || index - start >= MOST_CLAUSE_WORDS * if is_bound { 3 } else { 1 })
        {
            clauses.push(start..index);
            (start, substance) = (index, 0);
        }
        if !word.has(Cues::FILLER | Cues::OPENER) {
            substance += if word.shape == Shape::Ideograph { 2 } else { 4 };
        }
    }
    clauses.push(start..words.len());
    clauses
}

/// How much the terms of a clause count, going by who said it and how.
fn weight(sentence: &Sentence, asks: bool, cues: Cues) -> f32 {
    let length = sentence.text_words.len() as f32;
    let is_personal = cues.contains(Cues::PERSONAL);
    let (base, plain, decay) = match sentence.speaker {
        Speaker::User | Speaker::Mutual => (1.0, 2.0 * PLAIN_WORDS, tune("udecay", 0.8)),
        Speaker::Agent => (tune("agent", 0.9), PLAIN_WORDS, tune("adecay", 1.0)),
        Speaker::Tool => (0.7, PLAIN_WORDS, 0.8),
    };
    let mut weight = base * (plain / length).min(1.0).powf(decay);
    if asks {
        weight *= if sentence.speaker == Speaker::User { tune("uq", 0.35) } else { tune("aq", 0.7) };
    } else if cues.intersects(Cues::TENTATIVE | Cues::REQUEST) {
        weight *= tune("tent", 0.55);
    } else if is_personal && sentence.speaker == Speaker::User {
        weight *= tune("pers", 1.4);
    }
    if sentence.kind == Kind::Decision || (sentence.speaker == Speaker::Tool && cues.contains(Cues::FAILURE)) {
        weight *= 1.6;
    }
    if sentence.is_quoted { weight * 0.4 } else { weight }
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
            // Of a sentence that is needed, the clause with the value is.
            let needed = sentence.needs.and_then(|needed| {
                let holds_value = |&note: &usize| {
                    book.notes[note].words.clone().any(|word| book.reading.replaced.contains_key(&word))
                };
                notes_of[needed].clone().find(holds_value).or(notes_of[needed].clone().next())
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
