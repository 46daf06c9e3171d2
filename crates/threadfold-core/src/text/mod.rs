//! Text as words, sentences and terms, in any language.

mod cues;
mod lexicon;
mod scan;

pub use cues::Cues;
pub use lexicon::{Lexicon, Term, Word, cues_of, split_at_breaks};
pub use scan::{Break, Shape, hash, scan, search_terms, values};
