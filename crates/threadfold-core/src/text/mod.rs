//! Text as words, sentences and terms, in any language.

mod cues;
mod hash;
mod lexicon;
mod scan;
mod shape;
mod stem;

pub use cues::Cues;
pub use hash::{hash, load, prefix};
pub use lexicon::{Lexicon, Term, Word, cues_of, split_at_breaks};
pub use scan::{Break, scan};
pub use shape::{Shape, values};
pub use stem::search_terms;
