//! Keeps a user's bare "yes" or "no" with the question that it answers. Either would mislead without the other.

use std::ops::Range;

use super::note::Notebook;
use super::reading::{Reading, Sentence};
use super::trim;
use crate::memory::{Kind, Speaker};
use crate::text::{Cues, Word, split_at_breaks};

/// How far from the end of the agent's turn the question may stand, in sentences.
const REACH: usize = 3;
const MOST_ANSWER_WORDS: usize = 4;
const ANSWER_TOKENS: f32 = 4.0;
/// What a question's plain words count for when they are all there is to say what the user chose.
const SETTLED: f32 = 3.0;

/// `notes_of` holds the notes of each sentence.
pub fn attach(book: &mut Notebook, notes_of: &[Range<usize>]) {
    for index in 1..notes_of.len() {
        let (reading, reply) = (&book.reading, &book.reading.sentences[index]);
        let Some(answer) = bare_answer(reading, reply) else { continue };
        let asks = |note: &usize| book.notes[*note].suffix == "?";
        let is_asked = |&earlier: &usize| {
            let question = &reading.sentences[earlier];
            question.is_said_by(Speaker::Agent)
                && question.turn + 1 == reply.turn
                && matches!(question.kind, Kind::Fact | Kind::Decision)
                && notes_of[earlier].clone().any(|note| asks(&note))
        };
        let Some(question) = (index.saturating_sub(REACH)..index).rfind(is_asked) else { continue };
        let suffix = format!(" [user: {}]", trim::exact(&reading.sources[reply.source], answer));
        let (turn, is_whole_reply) = (reply.turn, answer.len() == reply.text_length);
        for note in notes_of[question].clone().filter(asks).collect::<Vec<_>>() {
            let note = &mut book.notes[note];
            note.suffix += &suffix;
            note.tokens += ANSWER_TOKENS;
            note.weight.plain *= if is_whole_reply { SETTLED } else { 1.0 };
            book.lines[note.line].also = Some(turn);
        }
    }
}

/// The words that open a user's turn, if they only accept, refuse or point: "No, …", "Yes please", "The first one".
fn bare_answer<'r>(reading: &'r Reading, reply: &Sentence) -> Option<&'r [Word]> {
    if !reply.is_said_by(Speaker::User) || reply.is_question || reply.words.start != reply.text_words.start {
        return None;
    }
    let words = reading.words(reply);
    let is_brief = words.len() == reply.text_length && words.len() <= MOST_ANSWER_WORDS;
    let opening = if is_brief { words } else { split_at_breaks(words).next()? };
    let is_yes_or_no = opening.len() <= 2 && opening.first()?.has(Cues::ANSWER);
    let names_nothing =
        reading.topic_of(opening).len() <= 1 && !opening.iter().any(|word| word.is_value() || word.is_name);
    ((is_brief || is_yes_or_no) && names_nothing).then_some(opening)
}
