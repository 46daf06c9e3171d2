//! What each term is worth keeping.

use super::note::Notebook;
use super::tune;
use crate::memory::Speaker;
use crate::text::{Cues, Shape};

pub fn of_terms(book: &Notebook) -> Vec<f32> {
    let terms = &book.reading.lexicon.terms;
    // For each term: who used it, in how many turns, and the first and last of those.
    let mut usage = vec![(0u8, 0u32, usize::MAX, 0usize); terms.len()];
    let mut last_turn = 1;
    for (index, note) in book.notes.iter().enumerate() {
        let line = &book.lines[note.line];
        let is_call = matches!(line.kind, crate::memory::Kind::Tool { .. }) && note.needs.is_none();
        last_turn = last_turn.max(line.turn);
        for &term in book.terms_of(index) {
            let (speakers, turns, first, last) = &mut usage[term as usize];
            *speakers |= 1 << if is_call { Speaker::Agent } else { line.speaker } as u8;
            *turns += u32::from(*turns == 0 || *last != line.turn);
            (*first, *last) = (line.turn.min(*first), line.turn);
        }
    }
    let worth = |(term, &(speakers, turns, first, last)): (&crate::text::Term, &(u8, u32, usize, usize))| {
        let is_name = term.uses_as_name * 2 > term.uses;
        let base = match term.shape {
            Shape::Code => tune("code", 14.0),
            Shape::Path => tune("wpath", 12.0),
            Shape::Clock | Shape::Date => tune("clock", 6.0),
            Shape::Number => tune("num", 4.0),
            Shape::Symbol => 2.0,
            Shape::Ideograph => tune("ideo", 1.3) * term.rarity,
            Shape::Plain if term.cues.intersects(Cues::NUMBER) => tune("numw", 3.0),
            Shape::Plain if term.cues.intersects(Cues::WEEKDAY | Cues::MONTH | Cues::TIME) => tune("timew", 2.0),
            Shape::Plain => {
                tune("plain0", 0.2)
                    + tune("plain", 2.5) * term.rarity.powf(tune("rpow", 1.5))
                    + if is_name { tune("name", 1.5) } else { 0.0 }
            }
        };
        // A word that turns up all through the conversation is its vocabulary; one that clusters is its subject.
        let spread = (turns as f32 - 1.0).max(0.0) * last.abs_diff(first.min(last)) as f32 / last_turn as f32;
        let commonness = if term.shape.is_value() { 1.0 } else { 1.0 / (1.0 + spread / tune("spread", 12.0)) };
        let is_taken_up = speakers.count_ones() > 1;
        base * commonness * if is_taken_up { tune("echo", 1.3) } else { 1.0 }
    };
    terms.iter().zip(&usage).map(worth).collect()
}
