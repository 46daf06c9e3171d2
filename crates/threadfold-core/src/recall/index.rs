//! The folded turns as passages, each with the hashes of its terms.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::history::History;
use crate::marks;
use crate::memory::Speaker;
use crate::rewrite::Cut;
use crate::text::{Break, search_terms};
use crate::wire::{Message, Role};

/// A passage ends at the first break of each kind once it has this many words.
const WORDS_AT_LINE: usize = 20;
const WORDS_AT_SENTENCE: usize = 45;
const WORDS_AT_CLAUSE: usize = 70;
const MOST_WORDS: usize = 110;

#[derive(Debug, Clone, Copy)]
pub struct Passage {
    pub turn: u32,
    /// Which of the message's texts, or after those its calls' arguments, it lies in.
    pub part: u32,
    pub start: u32,
    end: u32,
    /// Where its terms end in the index.
    pub terms_end: u32,
    pub speaker: Speaker,
}

pub fn part<'m>(message: &'m Message, part: usize) -> Option<&'m str> {
    match message.texts.get(part) {
        Some(text) => Some(&text.value),
        None => Some(&message.calls.get(part - message.texts.len())?.arguments),
    }
}

/// The tool whose arguments this part holds.
pub fn call<'m>(message: &'m Message, part: usize) -> Option<&'m str> {
    /// Providers allow no longer name.
    const LONGEST_NAME: usize = 128;
    let name = &message.calls.get(part.checked_sub(message.texts.len())?)?.name;
    Some(&name[..name.floor_char_boundary(LONGEST_NAME)])
}

pub fn speaker(message: &Message, part: usize) -> Speaker {
    match message.texts.get(part) {
        Some(text) if text.result.is_some() || text.attached => Speaker::Tool,
        _ if message.role == Role::Assistant => Speaker::Agent,
        _ => Speaker::User,
    }
}

impl Passage {
    pub fn text<'h>(&self, history: &'h History) -> &'h str {
        let whole = part(history.masked(self.turn as usize), self.part as usize).unwrap_or_default();
        whole.get(self.start as usize..self.end as usize).unwrap_or_default().trim()
    }

    pub fn call<'h>(&self, history: &'h History) -> Option<&'h str> {
        call(history.masked(self.turn as usize), self.part as usize)
    }

    /// Takes in `next` if that follows directly.
    pub fn absorb(&mut self, next: &Self) -> bool {
        let follows = (self.turn, self.part, self.end) == (next.turn, next.part, next.start);
        if follows {
            self.end = next.end;
        }
        follows
    }
}

#[derive(Default)]
pub struct Index {
    pub passages: Vec<Passage>,
    pub terms: Vec<u32>,
}

impl Index {
    /// Indexes what `cut` hides of the first `turns` turns.
    pub(crate) fn build(history: &History, cut: &Cut, turns: usize) -> Self {
        Self::of_turns(history, (history.lead..turns).filter(|&turn| cut.hides(turn)))
    }

    pub(super) fn of_turns(history: &History, turns: impl Iterator<Item = usize>) -> Self {
        let mut index = Self::default();
        turns.for_each(|turn| index.add_turn(history, turn));
        index.terms.shrink_to_fit();
        index
    }

    /// The index of a cut that hides only some of the turns that this one's does.
    pub(crate) fn narrowed(self, cut: &Cut) -> Self {
        if self.passages.iter().all(|passage| cut.hides(passage.turn as usize)) {
            return self;
        }
        let (mut index, mut start) = (Self::default(), 0);
        for passage in self.passages {
            if cut.hides(passage.turn as usize) {
                index.terms.extend(&self.terms[start..passage.terms_end as usize]);
                index.passages.push(Passage { terms_end: index.terms.len() as u32, ..passage });
            }
            start = passage.terms_end as usize;
        }
        index
    }

    fn add_turn(&mut self, history: &History, turn: usize) {
        let message = history.masked(turn);
        for (number, whole) in (0..).map_while(|number| Some((number, part(message, number)?))) {
            let speaker = speaker(message, number);
            let text = if speaker == Speaker::User { marks::own_words(whole, Role::User, true) } else { whole };
            if !text.is_empty() {
                let start = crate::json::span(whole, text).start as u32;
                self.add_text(
                    text,
                    Passage { turn: turn as u32, part: number as u32, start, end: 0, terms_end: 0, speaker },
                );
            }
        }
    }

    fn add_text(&mut self, text: &str, mut passage: Passage) {
        let offset = passage.start;
        let (mut words, mut previous_end) = (0, 0);
        search_terms(text, |span, term| {
            if span.end != previous_end {
                let enough = match span.before {
                    Break::Line => WORDS_AT_LINE,
                    Break::Sentence => WORDS_AT_SENTENCE,
                    Break::Clause => WORDS_AT_CLAUSE,
                    Break::None => MOST_WORDS,
                };
                // A list number stays with its item.
                if words >= enough
                    && !(span.before == Break::Sentence && text[..previous_end].ends_with(|c: char| c.is_ascii_digit()))
                {
                    let gap = &text[previous_end..span.start];
                    let end = offset + (previous_end + gap.find('\n').or(gap.find(' ')).unwrap_or(gap.len())) as u32;
                    self.passages.push(Passage { end, terms_end: self.terms.len() as u32, ..passage });
                    (passage.start, words) = (end, 0);
                }
                (words, previous_end) = (words + 1, span.end);
            }
            self.terms.push(short(term));
        });
        self.passages.push(Passage { end: offset + text.len() as u32, terms_end: self.terms.len() as u32, ..passage });
    }
}

pub fn short(term: u64) -> u32 {
    (term >> 32) as u32
}

#[derive(Clone)]
struct Bytes;

impl Weighter<String, Arc<Index>> for Bytes {
    fn weight(&self, _: &String, index: &Arc<Index>) -> u64 {
        (128 + size_of_val(&index.passages[..]) + size_of_val(&index.terms[..])) as u64
    }
}

/// The indexes of recent folds, so that a question costs a search and not a reading of the history.
pub struct Indexes(Cache<String, Arc<Index>, Bytes>);

impl Default for Indexes {
    fn default() -> Self {
        const MOST_BYTES: u64 = 32 << 20;
        // One shard, so that one large index can take most of the room.
        Self(Cache::with_weighter(32, MOST_BYTES, Bytes))
    }
}

impl Indexes {
    pub(crate) fn get_or_build(&self, fold: &str, build: impl FnOnce() -> Arc<Index>) -> Arc<Index> {
        self.0.get(fold).unwrap_or_else(|| {
            let index = build();
            self.0.insert(fold.to_owned(), index.clone());
            index
        })
    }
}
