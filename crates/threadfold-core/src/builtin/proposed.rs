//! Takes a model's verified items in among the notes, so that one selection fits them and fills their gaps.

use super::note::Notebook;
use crate::memory::{Item, Kind, Speaker};
use crate::summary::Digest;
use crate::text::Cues;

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
            // An account of a span of turns is shown with that span, so it may tell of what was true then.
            !matches!(item.kind, Kind::Summary | Kind::Overview)
                && book.reading.replaced.iter().any(|(&word, &by)| {
                    let change = &book.reading.sentences[by];
                    item.turns.iter().all(|&turn| turn < change.turn)
                        && terms.contains(&book.reading.lexicon.words[word].term)
                })
        };
        if (item.kind.is_protected() && protected.iter().any(is_same)) || is_stale() || is_answered(book, item, terms) {
            book.notes.pop();
        }
    }
}

/// Whether the conversation went on to deal with an open item. The model has not read the recent turns, and a weak
/// one calls every question open.
fn is_answered(book: &Notebook, item: &Item, terms: &[u32]) -> bool {
    if !matches!(item.kind, Kind::Open(_)) {
        return false;
    }
    let reading = &book.reading;
    let own = reading.of_turn(item.turn());
    let puts_off = |turn: usize| {
        let cues = Cues::PROMISE | Cues::DEFERRAL | Cues::UNFINISHED | Cues::FAILURE;
        reading.sentences[reading.of_turn(turn)].iter().any(|sentence| sentence.has(cues))
    };
    let later = &reading.sentences[own.end..];
    let reply = later.iter().find(|sentence| sentence.speaker != item.speaker).map(|sentence| sentence.turn);
    if item.speaker == Speaker::Agent && !puts_off(item.turn()) {
        return reply.is_some();
    }
    later.iter().any(|sentence| {
        let is_reply = item.speaker == Speaker::User && Some(sentence.turn) == reply;
        (is_reply || sentence.has(Cues::DONE))
            && !sentence.is_question
            && reading.words(sentence).iter().any(|word| terms.contains(&word.term))
            && !puts_off(sentence.turn)
    })
}

/// The protected items of a memory that the model did not propose.
pub fn restored(items: &[Item], digest: &Digest) -> Vec<String> {
    let is_proposed =
        |item: &Item| digest.items.iter().any(|other| other.kind.is_protected() && other.turns.contains(&item.turn()));
    items.iter().filter(|item| item.kind.is_protected() && !is_proposed(item)).map(|item| item.text.clone()).collect()
}
