//! What the notes say of turns as wholes: their keywords and their importance.

use foldhash::HashMap;

use super::Notes;
use crate::memory::{Item, Kind, Speaker};
use crate::rewrite::Cut;
use crate::text::{Break, Cues, Shape};

impl Notes<'_> {
    /// For each of `groups`, the words that most set its turns apart from the others.
    pub fn keywords(&self, groups: usize, group_of: impl Fn(usize) -> Option<usize>, count: usize) -> Vec<Vec<String>> {
        let reading = &self.book.reading;
        let mut uses: Vec<HashMap<u32, (u32, &str)>> = vec![HashMap::default(); groups];
        for (sentence, group) in
            reading.sentences.iter().filter_map(|sentence| Some((sentence, group_of(sentence.turn)?)))
        {
            let words = reading.words(sentence);
            for (offset, word) in
                words.iter().enumerate().filter(|(_, word)| word.is_content() && (word.cues - Cues::EVENT).is_empty())
            {
                let start = match word.shape {
                    Shape::Plain | Shape::Symbol => word.range().start,
                    Shape::Ideograph
                        if offset > 0 && (0.01..1.0).contains(&reading.lexicon.terms[word.term as usize].rarity) =>
                    {
                        words[offset - 1].range().start
                    }
                    _ => continue,
                };
                let spelled = &reading.sources[sentence.source][start..word.range().end];
                uses[group].entry(word.term).or_insert((0, spelled)).0 +=
                    if sentence.speaker == Speaker::User { 2 } else { 1 };
            }
        }
        let best = |uses: &HashMap<u32, (u32, &str)>| {
            let score = |(&term, &(here, spelled)): (&u32, &(u32, &str))| {
                let term = &reading.lexicon.terms[term as usize];
                (here as f32 * (here as f32 / term.uses.max(1) as f32) * (0.3 + term.rarity), spelled.to_owned())
            };
            let mut scored: Vec<(f32, String)> = uses.iter().map(score).collect();
            scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
            scored.into_iter().take(count).map(|(_, word)| word).collect()
        };
        uses.iter().map(best).collect()
    }

    /// A line of the folded turns' keywords, if there is room to spare for one.
    pub(super) fn topic(&self, cut: &Cut, room: usize) -> Option<Item> {
        let first = self.book.reading.sentences.iter().find(|sentence| cut.hides(sentence.turn) && room >= 120)?;
        let words = self.keywords(1, |turn| cut.hides(turn).then_some(0), 5).pop().filter(|words| !words.is_empty())?;
        Some(Item { is_paraphrase: true, ..Item::new(Kind::Topic, Speaker::Mutual, words.join(", "), first.turn) })
    }

    /// The capitalised names and the ids in some notes, those of the best notes first.
    pub(super) fn entities(&self, notes: &[(usize, f32)]) -> Vec<String> {
        const MOST_ENTITIES: usize = 24;
        let reading = &self.book.reading;
        let mut entities: Vec<String> = Vec::new();
        for note in notes.iter().map(|&(note, _)| &self.book.notes[note]) {
            let runs = reading.lexicon.words[note.words.clone()].chunk_by(|word, next| {
                word.is_name && next.is_name && next.before == Break::None && next.shape == word.shape
            });
            for run in runs.filter(|run| run[0].shape == Shape::Code || (run[0].is_name && run[0].cues.is_empty())) {
                let name = &reading.sources[note.source][run[0].range().start..run[run.len() - 1].range().end];
                if entities.len() == MOST_ENTITIES {
                    return entities;
                }
                entities.extend((!entities.iter().any(|known| known == name)).then(|| name.to_owned()));
            }
        }
        entities
    }

    /// From 0 to 1. Each sign of importance takes away a share of the doubt that remains.
    pub fn importance(&self, turn: usize) -> f32 {
        let reading = &self.book.reading;
        let sentences = &reading.sentences[reading.of_turn(turn)];
        let has_kind = |test: fn(&Kind) -> bool| {
            sentences.iter().any(|sentence| test(&sentence.kind) && sentence.carried.is_none())
        };
        let has_cue = |cues: Cues| sentences.iter().any(|sentence| sentence.has(cues));
        let words = || sentences.iter().flat_map(|sentence| reading.words(sentence));
        let signs = [
            (has_kind(Kind::is_protected), 0.9),
            (has_kind(|kind| *kind == Kind::Decision), 0.75),
            (words().any(|word| word.shape == Shape::Code), 0.6),
            (has_cue(Cues::DEFERRAL), 0.6),
            (has_cue(Cues::PROMISE | Cues::DONE), 0.35),
            (words().any(|word| word.is_value()), 0.35),
            (sentences.iter().any(|sentence| sentence.is_question && sentence.speaker == Speaker::User), 0.3),
            (
                sentences.first().is_some_and(|first| first.speaker == Speaker::User)
                    && words().take(1).any(|word| word.has(Cues::ANSWER)),
                0.3,
            ),
        ];
        1.0 - signs.iter().filter(|sign| sign.0).map(|sign| 1.0 - sign.1).product::<f32>()
    }
}
