//! The words of one conversation, each with its cues and its term.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use unicode_normalization::UnicodeNormalization;

use super::cues::{CHINESE, Cues, JAPANESE, LANGUAGES, PHRASES};
use super::hash::pair;
use super::scan::{Break, scan};
use super::shape::Shape;
use super::stem::stem;
use crate::tokens::Encoding;

#[derive(Debug, Clone, Copy)]
pub struct Word {
    start: u32,
    end: u32,
    /// The index of what it tells, which its other forms share.
    pub term: u32,
    pub cues: Cues,
    pub before: Break,
    pub shape: Shape,
    /// About how many tokens it takes, in quarters.
    pub quarters: u8,
    /// It has a capital that its place in the sentence does not explain.
    pub is_name: bool,
}

/// Every cue that one of these words has.
pub fn cues_of(words: &[Word]) -> Cues {
    words.iter().fold(Cues::empty(), |cues, word| cues | word.cues)
}

/// The runs of words that no punctuation divides.
pub fn split_at_breaks(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    words.chunk_by(|_, next| next.before == Break::None)
}

impl Word {
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn has(&self, cues: Cues) -> bool {
        self.cues.intersects(cues)
    }

    /// Whether it says something by itself.
    pub fn is_content(&self) -> bool {
        self.is_name || !self.has(Cues::COMMON | Cues::FILLER)
    }

    pub fn is_value(&self) -> bool {
        self.shape.is_value() || (self.has(Cues::NUMBER | Cues::WEEKDAY | Cues::MONTH) && !self.has(Cues::FILLER))
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Term {
    pub shape: Shape,
    /// From 0 for the commonest words of all text to 1 for words that no vocabulary has.
    pub rarity: f32,
    pub cues: Cues,
    pub uses: u32,
    /// Its uses with a capital that their place does not explain, less its uses with none.
    pub capitals: i32,
}

/// What all uses of a spelling share.
#[derive(Clone, Copy)]
struct Entry {
    term: u32,
    /// Its node among the cue phrases; 0 if it starts none.
    node: u16,
    shape: Shape,
    quarters: u8,
}

pub struct Lexicon {
    encoding: Encoding,
    entries: HashMap<u64, Entry>,
    /// The hash and entry of each word of the text that is being read.
    spellings: Vec<(u64, Entry)>,
    term_of: HashMap<u64, u32>,
    pub terms: Vec<Term>,
    pub words: Vec<Word>,
    /// The latest language with spaces, and the latest without.
    languages: (usize, usize),
}

/// About what a Chinese or Japanese character takes in running text.
const IDEOGRAPH_QUARTERS: u8 = 3;
/// The cues that a word keeps when it starts a longer phrase.
const INHERENT: Cues = Cues::COMMON
    .union(Cues::PERSONAL)
    .union(Cues::NEGATION)
    .union(Cues::CONDITION)
    .union(Cues::JOINER)
    .union(Cues::POSSESSIVE);

impl Lexicon {
    pub fn new(encoding: Encoding) -> Self {
        Self::with_room(encoding, 0)
    }

    /// With room for the words of about this many tokens.
    pub fn with_room(encoding: Encoding, tokens: usize) -> Self {
        // A text's vocabulary grows with about the root of its length.
        let distinct = (16 * tokens.isqrt()).min(tokens);
        Self {
            encoding,
            entries: HashMap::with_capacity(distinct),
            spellings: Vec::new(),
            term_of: HashMap::with_capacity(distinct),
            terms: Vec::with_capacity(distinct),
            words: Vec::with_capacity(tokens),
            languages: (0, CHINESE),
        }
    }

    /// Adds a text's words and returns where they are in `words`.
    pub fn read(&mut self, text: &str) -> Range<usize> {
        let first = self.words.len();
        self.spellings.clear();
        for span in scan(text) {
            let known = self.entries.get(&span.hash).copied();
            let entry = known.unwrap_or_else(|| self.add_entry(&text[span.start..span.end], span.hash));
            let Entry { term, shape, quarters, .. } = entry;
            self.spellings.push((span.hash, entry));
            let is_name = (span.before < Break::Sentence) & (self.words.len() > first) & has_capital(text, span.start);
            let (start, end) = (span.start as u32, span.end as u32);
            self.words.push(Word {
                start,
                end,
                term,
                cues: Cues::empty(),
                before: span.before,
                shape,
                quarters,
                is_name,
            });
        }
        self.detect_languages(text, first);
        self.match_phrases(first);
        for index in first..self.words.len() {
            let word = &self.words[index];
            let is_ordinary = (word.shape == Shape::Plain)
                & (word.before != Break::Sentence)
                & !word.is_name
                & !word.has(Cues::MONTH);
            if !is_ordinary {
                self.settle(text, first, index);
            }
            let word = &self.words[index];
            let term = &mut self.terms[word.term as usize];
            term.uses += 1;
            term.capitals += i32::from(word.is_name) - i32::from(!has_capital(text, word.start as usize));
            term.cues |= word.cues & (Cues::NUMBER | Cues::WEEKDAY | Cues::MONTH | Cues::TIME);
        }
        if !text.is_ascii() {
            self.unpair_across_words(first);
        }
        first..self.words.len()
    }

    /// A term for something that is not one word, such as a tool's use on a file.
    pub fn compound(&mut self, parts: &[u32], shape: Shape) -> u32 {
        self.term(parts.iter().fold(0, |hash, &part| pair(hash, u64::from(part))), shape, |_| 0.5)
    }

    fn term(&mut self, hash: u64, shape: Shape, rarity: impl FnOnce(Encoding) -> f32) -> u32 {
        *self.term_of.entry(hash).or_insert_with(|| {
            self.terms.push(Term { shape, rarity: rarity(self.encoding), cues: Cues::empty(), uses: 0, capitals: 0 });
            self.terms.len() as u32 - 1
        })
    }

    #[cold]
    fn add_entry(&mut self, word: &str, hash: u64) -> Entry {
        let spaced = if word.is_ascii() { [" ", word].concat() } else { " ".chars().chain(word.nfc()).collect() };
        let word = &spaced[1..];
        let shape = Shape::of(word);
        let rarity = |encoding: Encoding| match shape {
            Shape::Plain if word.bytes().all(|byte| byte.is_ascii_lowercase()) => encoding.rarity(&spaced),
            Shape::Plain => encoding.rarity(&spaced.to_lowercase()),
            Shape::Ideograph => 0.0,
            _ => 1.0,
        };
        let term = self.term(stem(word, shape), shape, rarity);
        let quarters = match shape {
            Shape::Ideograph => IDEOGRAPH_QUARTERS,
            _ => u8::try_from(4 * self.encoding.count(&spaced)).unwrap_or(u8::MAX),
        };
        let entry = Entry { term, node: PHRASES.first(word, hash), shape, quarters };
        self.entries.insert(hash, entry);
        entry
    }

    /// A text too short to tell keeps the language of the one before it.
    fn detect_languages(&mut self, text: &str, first: usize) {
        const SAMPLE_WORDS: usize = 48;
        let nodes = &PHRASES.nodes;
        let mut votes = [0usize; LANGUAGES];
        let (mut ideographs, mut has_kana) = (0, false);
        for (word, (_, entry)) in self.words[first..].iter().zip(&self.spellings).take(SAMPLE_WORDS) {
            let cues = &nodes[usize::from(entry.node)].cues;
            votes.iter_mut().zip(cues).for_each(|(votes, cues)| *votes += usize::from(!cues.is_empty()));
            if word.shape == Shape::Ideograph {
                ideographs += 1;
                has_kana |= text[word.range()].starts_with(|c| matches!(c, '\u{3041}'..='\u{30fa}'));
            }
        }
        let best = (0..CHINESE).rev().max_by_key(|&language| votes[language]).unwrap_or(0);
        if votes[best] > votes[self.languages.0] {
            self.languages.0 = best;
        }
        if has_kana || ideographs >= 8 {
            self.languages.1 = if has_kana { JAPANESE } else { CHINESE };
        }
    }

    /// Gives each word the cues of the longest phrase that it starts, and of every phrase that it is in.
    fn match_phrases(&mut self, first: usize) {
        let (phrases, words) = (&*PHRASES, &mut self.words[first..]);
        for (start, (_, entry)) in self.spellings.iter().enumerate() {
            let is_unspaced = entry.shape == Shape::Ideograph;
            let language = if is_unspaced { self.languages.1 } else { self.languages.0 };
            let own = phrases.nodes[usize::from(entry.node)].cues[language];
            let (mut node, mut cues, mut end) = (entry.node, own, start + 1);
            for (next, &(hash, _)) in self.spellings.iter().enumerate().skip(start + 1) {
                let child = phrases.next(node, hash).filter(|_| words[next].before == Break::None);
                let Some(child) = child else { break };
                node = child;
                let longer = phrases.nodes[usize::from(node)].cues[language];
                if !longer.is_empty() {
                    // "Later I'll" is a promise, and still for later.
                    let kept = if longer.contains(Cues::PROMISE) { cues & Cues::LATER } else { Cues::empty() };
                    (cues, end) = (longer | kept, next + 1);
                }
            }
            words[start].cues |= if is_unspaced { cues } else { cues | (own & INHERENT) };
            words[start + 1..end].iter_mut().for_each(|word| word.cues |= cues);
        }
    }

    /// A pair of ideographs that no vocabulary has is part of a name, unless it only straddles a word's edge.
    fn unpair_across_words(&mut self, first: usize) {
        for index in first..self.words.len() {
            let rarity = |index: usize| {
                self.words
                    .get(index)
                    .filter(|word| word.shape == Shape::Ideograph)
                    .map(|word| self.terms[word.term as usize].rarity)
            };
            let is_known =
                |index: usize| index >= first && rarity(index).is_some_and(|rarity| rarity > 0.0 && rarity < 1.0);
            if rarity(index) == Some(1.0) && (is_known(index - 1) || is_known(index + 1)) {
                self.words[index].term = self.spellings[index - first].1.term;
            }
        }
    }

    /// Finishes a word now that its neighbours' cues are known.
    fn settle(&mut self, text: &str, first: usize, index: usize) {
        let (mut word, offset, is_first) = (self.words[index], index - first, index == first);
        let previous = (!is_first).then(|| self.words[index - 1]);
        let gap = |previous: Word| &text[previous.end as usize..word.start as usize];
        if word.before == Break::Sentence
            && previous.is_some_and(|previous| gap(previous) == ". " && continues_sentence(&previous, text))
        {
            (word.before, word.is_name) = (Break::None, has_capital(text, word.start as usize));
        }
        let starts_line = word.before == Break::Line || is_first;
        let has_item = || text[word.end as usize..].strip_prefix(['.', ')']).is_some_and(|rest| rest.starts_with(' '));
        if word.shape == Shape::Number && starts_line && word.end - word.start <= 2 && has_item() {
            // The number of a list item is no value.
            (word.shape, word.cues) = (Shape::Plain, Cues::COMMON | Cues::OPENER);
        }
        // "I" and "I've" are no names; "May", "US" and "The" in a title are.
        word.is_name &= !word.has(Cues::PERSONAL) || word.shape != Shape::Plain;
        word.is_name &= !word.has(Cues::FILLER | Cues::OPENER)
            || previous
                .is_some_and(|previous| gap(previous) == " " && word.end - word.start > 2 && !word.has(Cues::PERSONAL));
        if word.shape == Shape::Ideograph {
            if text[word.range()].starts_with(|c| matches!(c, '\u{3041}'..='\u{309f}')) {
                word.cues |= Cues::COMMON | Cues::KANA;
            }
            let first = previous
                .filter(|first| first.shape == Shape::Ideograph && first.end == word.start && first.is_content());
            if let Some(first) = first.filter(|_| word.is_content()) {
                let hash = pair(self.spellings[offset - 1].0, self.spellings[offset].0);
                word.term = self.term(hash, Shape::Ideograph, |encoding| {
                    encoding.rarity(&text[first.start as usize..word.end as usize])
                });
            }
        }
        // "17 March" and "March 17" are dates, though neither word is.
        let is_day = |day: &Word, month: &Word| {
            day.shape == Shape::Number
                && day.end - day.start <= 4
                && month.has(Cues::MONTH)
                && month.shape == Shape::Plain
        };
        if let Some(previous) = previous
            .filter(|previous| word.before == Break::None && (is_day(previous, &word) || is_day(&word, previous)))
        {
            let (day, month) = if word.shape == Shape::Number { (word, previous) } else { (previous, word) };
            let date = self.compound(&[day.term, month.term], Shape::Date);
            *(if word.shape == Shape::Number { &mut word.term } else { &mut self.words[index - 1].term }) = date;
        }
        // What follows "reference number" is an id, whatever it looks like.
        let could_be_id = word.end - word.start >= 4
            && (word.shape == Shape::Number || (word.shape == Shape::Symbol && word.is_name));
        if could_be_id
            && !is_first
            && self.words[index.saturating_sub(2)..index].iter().any(|word| word.has(Cues::LABEL))
            && text[word.range()].bytes().all(|byte| byte.is_ascii_alphanumeric())
        {
            (word.shape, self.terms[word.term as usize].shape) = (Shape::Code, Shape::Code);
        }
        self.words[index] = word;
    }
}

fn has_capital(text: &str, word_start: usize) -> bool {
    match text.as_bytes()[word_start] {
        byte @ ..0x80 => byte.is_ascii_uppercase(),
        // The first bytes of Chinese and Japanese characters.
        0xe3..=0xe9 => false,
        _ => text[word_start..].starts_with(char::is_uppercase),
    }
}

/// Whether the full stop after this word belongs to an abbreviation or an initial.
fn continues_sentence(word: &Word, text: &str) -> bool {
    let spelled = &text[word.range()];
    let is_initial = spelled.len() == 1 && spelled != "I" && spelled.starts_with(char::is_uppercase);
    word.has(Cues::ABBREVIATION) || is_initial
}
