//! Takes a model's verified items in among the notes, so that one selection fits them and fills their gaps.

use super::note::Notebook;
use crate::memory::{Item, Kind};
use crate::summary::Digest;

pub fn add(book: &mut Notebook, digest: &Digest) {
    for line in
        book.lines.iter_mut().filter(|line| matches!(line.kind, Kind::Open(_)) && digest.resolved.contains(&line.turn))
    {
        line.kind = Kind::Fact;
    }
    let protected: Vec<usize> = (0..book.notes.len()).filter(|&note| book.line_of(note).kind.is_protected()).collect();
    for item in &digest.items {
        let line = book.start_line(item.turn(), item.speaker, item.kind.clone());
        book.lines[line].proposed = Some(item.clone());
        book.start_run();
        let note = book.add_written(line, item.text.clone(), 1.0, None);
        let terms = book.terms_of(note);
        // Where code has the same item, its wording stands, with what it knows of later changes.
        let is_same = |&other: &usize| {
            book.line_of(other).turn == item.turn()
                && 2 * book.terms_of(other).iter().filter(|term| terms.contains(term)).count()
                    >= terms.len().min(book.terms_of(other).len())
        };
        let is_stale = || {
            !item.kind.is_protected()
                && book.reading.replaced.iter().any(|(&word, &by)| {
                    let change = &book.reading.sentences[by];
                    item.turns.iter().all(|&turn| turn < change.turn)
                        && item.kind.rank() >= Kind::Decision.rank()
                        && terms.contains(&book.reading.lexicon.words[word].term)
                })
        };
        if (item.kind.is_protected() && protected.iter().any(is_same)) || is_stale() {
            book.notes.pop();
        }
    }
}

/// The protected items of a memory that the model did not propose.
pub fn restored(items: &[Item], digest: &Digest) -> Vec<String> {
    let is_proposed =
        |item: &Item| digest.items.iter().any(|other| other.kind.is_protected() && other.turns.contains(&item.turn()));
    items.iter().filter(|item| item.kind.is_protected() && !is_proposed(item)).map(|item| item.text.clone()).collect()
}
