//! Finds the names of things by how they are used, since people type them in lower case and many scripts have none.

use foldhash::HashMap;

use super::reading::{Reading, Sentence};
use crate::memory::Speaker;
use crate::text::{Break, Cues, Shape, Word};

/// Longer texts are explanations, in which little is named for later use.
const MOST_TEXT_WORDS: usize = 120;
/// A name has at least one word that the conversation uses no more often than this.
const MOST_USES: u32 = 10;
/// A name is taken up if the other side repeats it within this many turns.
const ECHO_TURNS: usize = 3;

/// Gives the first word of each likely name a term of its own.
pub fn find(reading: &mut Reading) {
    let mut runs: Vec<(usize, u32)> = Vec::new();
    let mut latest: HashMap<u32, (Speaker, usize)> = HashMap::default();
    for index in 0..reading.sentences.len() {
        let sentence = reading.sentences[index].clone();
        if sentence.text_length > MOST_TEXT_WORDS || sentence.is_quoted {
            continue;
        }
        let mut start = sentence.words.start;
        while start < sentence.words.end {
            let words = &reading.lexicon.words[start..sentence.words.end];
            let length = words
                .iter()
                .enumerate()
                .take_while(|(offset, word)| may_be_part(word) && (*offset == 0 || word.before == Break::None))
                .count();
            if let Some(name) = term(reading, start, length) {
                let is_echo = latest
                    .insert(name, (sentence.speaker, sentence.turn))
                    .is_some_and(|(speaker, turn)| speaker != sentence.speaker && sentence.turn - turn <= ECHO_TURNS);
                let is_long = length >= if reading.lexicon.words[start].shape == Shape::Ideograph { 4 } else { 2 };
                reading.lexicon.terms[name as usize].capitals +=
                    i32::from(is_echo && is_long || is_framed(reading, &sentence, start, length));
                runs.push((start, name));
            }
            start += length.max(1);
        }
    }
    reading.names = runs.into_iter().filter(|&(_, name)| reading.lexicon.terms[name as usize].capitals > 0).collect();
}

fn may_be_part(word: &Word) -> bool {
    const GRAMMAR: Cues = Cues::NAMING
        .union(Cues::LABEL)
        .union(Cues::DONE)
        .union(Cues::OPENER)
        .union(Cues::WEEKDAY)
        .union(Cues::TIME)
        .union(Cues::NEGATION)
        .union(Cues::NUMBER);
    word.is_name || (word.is_content() && !word.has(GRAMMAR) && !word.shape.is_value())
}

/// The term for a run of words, made of its opening so that what trails it does not matter.
fn term(reading: &mut Reading, start: usize, length: usize) -> Option<u32> {
    let lexicon = &mut reading.lexicon;
    let words = &lexicon.words[start..start + length];
    let is_unspaced = words.first()?.shape == Shape::Ideograph;
    let is_uncommon = |word: &Word| {
        lexicon.terms[word.term as usize].uses <= MOST_USES && lexicon.terms[word.term as usize].rarity > 0.3
    };
    if (is_unspaced && length < 2) || !words.iter().any(is_uncommon) {
        return None;
    }
    let opening: Vec<u32> = words.iter().take(if is_unspaced { 5 } else { 2 }).map(|word| word.term).collect();
    Some(lexicon.compound(&opening, Shape::Name))
}

/// Whether the words around a run present it as a name: "try the …", "called …", or "… is" opening an answer.
fn is_framed(reading: &Reading, sentence: &Sentence, start: usize, length: usize) -> bool {
    let words = &reading.lexicon.words;
    let before = &words[sentence.words.start..start];
    let is_small = |word: &&Word| !word.is_content() && !word.has(Cues::NAMING | Cues::NEGATION);
    let between = before.iter().rev().take(3).take_while(is_small).count();
    let lead = before.len().checked_sub(between + 1).map(|at| &before[at]);
    let is_indefinite = before[before.len() - between..].iter().any(|word| word.has(Cues::INDEFINITE));
    let is_introduced = lead.is_some_and(|lead| lead.has(Cues::NAMING)) && !is_indefinite;
    let opens_clause = before
        .iter()
        .rev()
        .take_while(|_| words[start].before == Break::None)
        .take_while(|word| word.has(Cues::LIGHT | Cues::OPENER))
        .count()
        == before.len()
        || words[start].before == Break::Clause;
    let is_followed_by_verb = start + length < sentence.words.end
        && words[start + length].has(if words[start].shape == Shape::Ideograph {
            Cues::LINK
        } else {
            Cues::LIGHT | Cues::VERB
        })
        && !words[start + length].has(Cues::INDEFINITE);
    let is_early = sentence.words.start - sentence.text_words.start < 12;
    is_introduced
        || (sentence.speaker == Speaker::Agent
            && opens_clause
            && is_early
            && is_followed_by_verb
            && !is_indefinite
            && !sentence.is_question
            && (length >= 2 || reading.lexicon.terms[words[start].term as usize].rarity > 0.8))
}
