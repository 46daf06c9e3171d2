//! Ties a value to what it is the value of. "Reference number 4NQ9WPKL" is of no use without the thing booked.

use super::note::{Notebook, Wording};
use super::worth::Worth;
use crate::memory::Speaker;
use crate::text::{Cues, Shape};

/// How far back a subject is looked for, in turns and in notes.
const REACH_TURNS: usize = 6;
const REACH_NOTES: usize = 48;
/// How strongly a note must name something to need no subject, and to serve as one.
const NAMES_ITSELF: f32 = 2.5;
const LEAST_NAMING: f32 = 1.0;
const DECAY_PER_TURN: f32 = 0.75;
const CODE_NAMING: f32 = 8.0;

pub fn link(book: &mut Notebook, worth: &[Worth]) {
    let is_spoken = |book: &Notebook, note: usize| {
        book.line_of(note).speaker != Speaker::Tool && matches!(book.notes[note].wording, Wording::Without(_))
    };
    for index in 0..book.notes.len() {
        if book.notes[index].needs.is_some()
            || !is_spoken(book, index)
            || !is_orphan(book, worth, index)
            || naming(book, worth, index) >= NAMES_ITSELF
        {
            continue;
        }
        let turn = book.line_of(index).turn;
        let candidates = (index.saturating_sub(REACH_NOTES)..index)
            .filter(|&note| is_spoken(book, note) && turn - book.line_of(note).turn <= REACH_TURNS);
        let score =
            |note: usize| naming(book, worth, note) * DECAY_PER_TURN.powi((turn - book.line_of(note).turn) as i32);
        let best = candidates.map(|note| (score(note), note)).max_by(|a, b| a.0.total_cmp(&b.0));
        book.notes[index].needs = best.filter(|best| best.0 >= LEAST_NAMING).map(|best| best.1);
    }
}

/// A labelled code, a clause that only says "it" or "they", or a value whose sentence has named its subject.
fn is_orphan(book: &Notebook, worth: &[Worth], note: usize) -> bool {
    let words = &book.notes[note].words;
    let opening = &book.reading.lexicon.words[words.start.saturating_sub(2)..=words.start];
    let is_about_it = book.line_of(note).speaker == Speaker::Agent
        && opening
            .iter()
            .rev()
            .take_while(|word| !word.is_content() || word.range().start == opening[opening.len() - 1].range().start)
            .any(|word| word.has(Cues::DEPENDENT) && !word.has(Cues::LINK));
    let mut sentence = (note.saturating_sub(REACH_NOTES)..note)
        .rev()
        .take_while(|&other| book.notes[other].run == book.notes[note].run);
    let has_value = book.line_of(note).speaker == Speaker::Agent
        && book.reading.lexicon.words[words.clone()].iter().any(|word| word.shape.is_value());
    is_about_it
        || is_labelled_code(book, note)
        || (has_value && sentence.any(|other| naming(book, worth, other) >= 2.0 * NAMES_ITSELF))
}

fn is_labelled_code(book: &Notebook, note: usize) -> bool {
    let words = &book.reading.lexicon.words[book.notes[note].words.clone()];
    words.iter().any(|word| word.has(Cues::LABEL)) && words.iter().any(|word| word.shape == Shape::Code)
}

/// How strongly a note names something: by a name, a rare word, or a code that is no other thing's number.
fn naming(book: &Notebook, worth: &[Worth], note: usize) -> f32 {
    let is_labelled = is_labelled_code(book, note);
    let mut best = [0.0f32; 2];
    for &term in book.terms_of(note) {
        let Worth { exact, plain, .. } = worth[term as usize];
        let strength = match book.reading.lexicon.terms[term as usize].shape {
            Shape::Code if !is_labelled => CODE_NAMING,
            Shape::Plain | Shape::Ideograph | Shape::Name => exact + plain,
            _ => 0.0,
        };
        best = [best[0].max(strength), best[1].max(best[0].min(strength))];
    }
    best[0] + best[1] / 2.0
}
