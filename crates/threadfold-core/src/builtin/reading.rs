//! The conversation as sentences, each with who said it and what it signals.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;
use jiff::civil::Date;

use super::skim;
use crate::memory::{self, Kind, Speaker};
use crate::plan::Plan;
use crate::text::{Break, Cues, Lexicon, Shape, Word, cues_of};
use crate::wire::Role;

#[derive(Debug, Clone)]
pub struct Sentence {
    pub turn: usize,
    pub speaker: Speaker,
    pub source: usize,
    pub words: Range<usize>,
    /// The words of the whole text that it is in.
    pub text_words: Range<usize>,
    /// How many words that text has, those left unread included.
    pub text_length: usize,
    pub cues: Cues,
    pub is_question: bool,
    /// It is in a code block or a quotation, so it is not the speaker's own statement.
    pub is_quoted: bool,
    /// It is a line of an earlier memory, and has that line's date.
    pub carried: Option<Option<Date>>,
    pub kind: Kind,
    /// What later turns made of it, such as "cancelled at 12".
    pub remark: String,
    /// The sentence without which it would mislead or make no sense.
    pub needs: Option<usize>,
    /// The sentence that responded to it.
    pub response: Option<usize>,
}

pub struct Reading<'h> {
    pub lexicon: Lexicon,
    pub sources: Vec<Cow<'h, str>>,
    /// What the user and the agent said, in order.
    pub sentences: Vec<Sentence>,
    /// The words that are values which changed, each with the sentence that changed it.
    pub replaced: HashMap<usize, usize>,
    /// The words that start a name, in order, each with the name's term.
    pub names: Vec<(usize, u32)>,
    /// The assistant often speaks of "my sister" or "my job": it is a person, or plays one.
    pub agent_is_person: bool,
}

impl<'h> Reading<'h> {
    pub fn new(plan: &Plan<'h, '_>) -> Self {
        let history = plan.history;
        let lexicon = Lexicon::with_room(history.counter.encoding, history.usage().total());
        let mut reading = Self {
            lexicon,
            sources: Vec::new(),
            sentences: Vec::new(),
            replaced: HashMap::default(),
            names: Vec::new(),
            agent_is_person: false,
        };
        let is_vast = history.usage().total() > skim::LEAST_EXCESS * plan.ceiling;
        for turn in history.lead..history.len() {
            let holds = |holder: Option<usize>| holder.unwrap_or(0).max(history.lead) == turn;
            for earlier in plan.earlier.iter().filter(|earlier| holds(earlier.turn)) {
                reading.carry(&earlier.lines, earlier.turn.unwrap_or(turn));
            }
            let speaker = match history.role(turn) {
                Role::System => continue,
                Role::Assistant => Speaker::Agent,
                Role::User | Role::Tool => Speaker::User,
            };
            for text in plan.words(turn) {
                let skims = is_vast && speaker == Speaker::Agent && !plan.keeps(turn);
                let read = if skims { skim::lines_that_count(text) } else { text.into() };
                let (bytes, first) = (read.len(), reading.sentences.len());
                let sentences = reading.split(read, turn, speaker);
                reading.sentences.extend(sentences);
                for sentence in &mut reading.sentences[first..] {
                    sentence.text_length = sentence.text_length * text.len() / bytes;
                }
            }
        }
        let turns =
            || reading.sentences.chunk_by(|a, b| a.turn == b.turn).filter(|turn| turn[0].speaker == Speaker::Agent);
        let personal = turns()
            .filter(|turn| {
                turn.iter().any(|sentence| {
                    (sentence.has(Cues::POSSESSIVE)
                        || (sentence.cues.contains(Cues::TRAIT | Cues::PERSONAL) && !sentence.has(Cues::NEGATION)))
                        && sentence.text_length < 120
                })
            })
            .count();
        reading.agent_is_person = personal >= 3 && personal * 7 >= turns().count();
        reading
    }

    fn carry(&mut self, lines: &str, turn: usize) {
        for (kind, speaker, text, date) in memory::parse(lines) {
            let (source, words) = self.add(text.to_owned().into());
            if !words.is_empty() {
                let sentence = self.sentence(turn, speaker, source, words.clone(), words);
                self.sentences.push(Sentence { kind, carried: Some(date), ..sentence });
            }
        }
    }

    /// Reads a text, and returns its source and its words.
    pub fn add(&mut self, text: Cow<'h, str>) -> (usize, Range<usize>) {
        let words = self.lexicon.read(&text);
        self.sources.push(text);
        (self.sources.len() - 1, words)
    }

    pub fn split(&mut self, text: Cow<'h, str>, turn: usize, speaker: Speaker) -> Vec<Sentence> {
        let (source, all) = self.add(text);
        let text = self.sources[source].as_ref();
        let (mut sentences, mut start, mut is_fenced) = (Vec::new(), all.start, false);
        for words in self.lexicon.words[all.clone()].chunk_by(|_, next| next.before < Break::Sentence) {
            let gap_start = if start == all.start { 0 } else { self.lexicon.words[start - 1].range().end };
            let gap = &text[gap_start..words[0].range().start];
            is_fenced ^= gap.len() >= 3 && gap.matches("```").count() % 2 == 1;
            let is_quoted = is_fenced || gap.trim_end().ends_with("\n>") || (gap_start == 0 && gap.starts_with('>'));
            sentences.push(Sentence {
                is_quoted,
                ..self.sentence(turn, speaker, source, start..start + words.len(), all.clone())
            });
            start += words.len();
        }
        sentences
    }

    fn sentence(
        &self,
        turn: usize,
        speaker: Speaker,
        source: usize,
        range: Range<usize>,
        text_words: Range<usize>,
    ) -> Sentence {
        let words = &self.lexicon.words[range.clone()];
        let ending = self.gap_after(source, range.end - 1, &text_words).lines().next().unwrap_or_default();
        // People leave out question marks, but mostly on short questions.
        let is_short = || {
            words.len() <= 10
                || words[0].shape == Shape::Ideograph
                || words[1..].iter().all(|word| word.before == Break::None)
        };
        let is_unmarked = speaker == Speaker::User && is_short() && !ending.contains(['.', '!', ':', '！']);
        let first = words.iter().find(|word| word.has(Cues::QUESTION) || !word.has(Cues::OPENER | Cues::FILLER));
        let last = words.last().filter(|word| word.shape == Shape::Ideograph);
        let is_question = ending.contains(['?', '？'])
            || (is_unmarked && last.or(first).is_some_and(|word| word.has(Cues::QUESTION)));
        Sentence {
            turn,
            speaker,
            source,
            cues: cues_of(words),
            words: range,
            text_length: text_words.len(),
            text_words,
            is_question,
            is_quoted: false,
            carried: None,
            kind: Kind::Fact,
            remark: String::new(),
            needs: None,
            response: None,
        }
    }

    /// The punctuation and space between a word and the next one of its text.
    pub fn gap_after(&self, source: usize, word: usize, text_words: &Range<usize>) -> &str {
        let text = self.sources[source].as_ref();
        let end = if word + 1 < text_words.end { self.lexicon.words[word + 1].range().start } else { text.len() };
        &text[self.lexicon.words[word].range().end..end]
    }

    pub fn words(&self, sentence: &Sentence) -> &[Word] {
        &self.lexicon.words[sentence.words.clone()]
    }

    /// In words, where two ideographs make about one.
    pub fn length(&self, sentence: &Sentence) -> usize {
        sentence.words.len() - self.words(sentence).iter().filter(|word| word.shape == Shape::Ideograph).count() / 2
    }

    /// A value as it was written. In a script without spaces, a weekday is several words.
    pub fn value_text(&self, sentence: &Sentence, word: usize) -> &str {
        let words = &self.lexicon.words;
        let is_part = |index: &usize| words[word].shape == Shape::Ideograph && words[*index].cues == words[word].cues;
        let first = (sentence.words.start..word).rev().take_while(is_part).last().unwrap_or(word);
        &self.sources[sentence.source][words[first].range().start..words[word].range().end]
    }

    pub fn spelling(&self, sentence: &Sentence, word: usize) -> &str {
        &self.sources[sentence.source][self.lexicon.words[word].range()]
    }

    /// The terms that say what a sentence is about, sorted.
    pub fn topic(&self, sentence: &Sentence) -> Vec<u32> {
        self.topic_of(self.words(sentence))
    }

    pub fn topic_of(&self, words: &[Word]) -> Vec<u32> {
        const ABOUT_THE_TALK: Cues = Cues::PROMISE
            .union(Cues::DEFERRAL)
            .union(Cues::REQUEST)
            .union(Cues::CANCEL)
            .union(Cues::CORRECTION)
            .union(Cues::RULE)
            .union(Cues::COMMAND)
            .union(Cues::LATER)
            .union(Cues::OPENER);
        let tells = |word: &&Word| {
            word.is_content() && !word.has(ABOUT_THE_TALK) && self.lexicon.terms[word.term as usize].rarity > 0.0
        };
        let mut terms: Vec<u32> = words.iter().filter(tells).map(|word| word.term).collect();
        terms.sort_unstable();
        terms.dedup();
        terms
    }

    /// The indices of a turn's sentences.
    pub fn of_turn(&self, turn: usize) -> Range<usize> {
        self.sentences.partition_point(|sentence| sentence.turn < turn)
            ..self.sentences.partition_point(|sentence| sentence.turn <= turn)
    }
}

impl Sentence {
    pub fn has(&self, cues: Cues) -> bool {
        self.cues.intersects(cues)
    }

    /// Whether `speaker` says this now, in their own words. Of a long paste, only the edges are taken for those.
    pub fn is_said_by(&self, speaker: Speaker) -> bool {
        const MOST_OWN_WORDS: usize = 200;
        const EDGE_WORDS: usize = 40;
        let (before, after) = (self.words.start - self.text_words.start, self.text_words.end - self.words.end);
        let is_at_edge = self.text_length <= MOST_OWN_WORDS || before.min(after) < EDGE_WORDS;
        self.speaker == speaker && !self.is_quoted && self.carried.is_none() && is_at_edge
    }
}

/// The terms that two sorted lists share.
pub fn shared<'t>(a: &'t [u32], b: &'t [u32]) -> impl Iterator<Item = u32> + 't {
    a.iter().copied().filter(|term| b.binary_search(term).is_ok())
}
