//! What each term is worth keeping.

use super::note::Notebook;
use crate::memory::Speaker;
use crate::text::{Cues, Shape};

#[derive(Debug, Clone, Copy)]
pub struct Worth {
    /// Its worth as a value or a name.
    pub exact: f32,
    /// Its worth as an ordinary word.
    pub plain: f32,
    /// It means the same wherever it stands, so showing it once is enough.
    pub is_unique: bool,
}

pub fn of_terms(book: &Notebook) -> Vec<Worth> {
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
        let (exact, plain) = match term.shape {
            Shape::Code => (20.0, 0.0),
            Shape::Path => (12.0, 0.0),
            Shape::Date => (20.0, 0.0),
            Shape::Clock => (9.0, 0.0),
            Shape::Number => (3.0, 0.0),
            Shape::Symbol => (2.0, 0.0),
            Shape::Name => (7.0 * if term.capitals > 1 { 1.3 } else { 1.0 }, 0.0),
            // A pair that no vocabulary has is most often part of a name.
            Shape::Ideograph if term.rarity >= 1.0 => (1.25, 0.0),
            Shape::Ideograph => (0.0, 1.8 * term.rarity),
            Shape::Plain if term.cues.intersects(Cues::NUMBER) => (2.0, 0.0),
            Shape::Plain if term.cues.intersects(Cues::WEEKDAY | Cues::MONTH | Cues::TIME) => (1.5, 0.0),
            Shape::Plain => {
                let naming = if term.capitals > 0 { 3.0 } else { 0.0 } + if term.rarity >= 1.0 { 1.0 } else { 0.0 };
                (naming, 0.15 + 2.5 * term.rarity.powf(1.5))
            }
        };
        // A word that turns up all through the conversation is its vocabulary; one that clusters is its subject.
        let spread = (turns as f32 - 1.0).max(0.0) * last.abs_diff(first.min(last)) as f32 / last_turn as f32;
        let commonness = if term.shape.is_value() { 1.0 } else { 1.0 / (1.0 + spread / 12.0) };
        let is_taken_up = speakers.count_ones() > 1;
        let factor = commonness * if is_taken_up && !term.shape.is_value() { 1.3 } else { 1.0 };
        Worth {
            exact: exact * factor,
            plain: plain * factor,
            is_unique: matches!(term.shape, Shape::Code | Shape::Path),
        }
    };
    terms.iter().zip(&usage).map(worth).collect()
}
