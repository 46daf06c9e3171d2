//! Recall on request: the passages that match a query, or all of a turn. Both are masked.

use std::fmt;

use super::Citation;
use super::index::{Index, Passage, call, part, speaker};
use super::rank::Query;
use crate::history::History;
use crate::marks::{self, RECALL_OPEN, escape, indent};
use crate::memory::Speaker;
use crate::wire::{MediaKind, Message, Role};

/// A stretch of a turn. It displays cited and escaped, so that it cannot pass for another's words.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Hit {
    pub turn: usize,
    pub speaker: Speaker,
    pub date: Option<jiff::civil::Date>,
    /// Where in its turn it starts, in bytes.
    pub offset: usize,
    /// The tool whose arguments it is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    pub text: String,
}

impl fmt::Display for Hit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let call = super::calls(self.call.as_deref());
        let citation = Citation { turn: self.turn, speaker: self.speaker, date: self.date };
        write!(formatter, "{citation}: {}", indent(&escape(&(call + &self.text))))
    }
}

impl Hit {
    /// The same stretch, cut down to these bytes of its text.
    pub fn slice(&self, start: usize, end: usize) -> Self {
        let (start, end) = (self.text.floor_char_boundary(start), self.text.floor_char_boundary(end));
        Self { offset: self.offset + start, call: self.call.clone(), text: self.text[start..end].to_owned(), ..*self }
    }
}

/// Each text and call of a message, with its offset. A byte between them gives an empty one an offset of its own.
fn parts<'m>(message: &'m Message) -> impl Iterator<Item = (usize, &'m str)> {
    (0..).map_while(|number| part(message, number)).scan(0, |next, whole| {
        let offset = std::mem::replace(next, *next + whole.len() + 1);
        Some((offset, whole))
    })
}

impl History<'_> {
    /// `text` is a slice of the turn's part with this number, which starts at `offset`.
    fn hit(&self, turn: usize, number: usize, (offset, whole): (usize, &str), text: &str) -> Hit {
        let message = self.masked(turn);
        Hit {
            turn,
            speaker: speaker(message, number),
            date: self.date(turn),
            offset: offset + if text.is_empty() { 0 } else { crate::json::span(whole, text).start },
            call: call(message, number).map(str::to_owned),
            text: text.to_owned(),
        }
    }

    /// The passages of the turns chosen by `is_searched` that match `query`, best first.
    pub fn search(&self, query: &str, most: usize, is_searched: impl Fn(usize) -> bool) -> Vec<Hit> {
        let Some(query) = Query::of(query, self.counter.encoding) else { return Vec::new() };
        let turns = (self.lead..self.len()).filter(|&turn| self.role(turn) != Role::System && is_searched(turn));
        let hit = |passage: Passage| {
            let (turn, number) = (passage.turn as usize, passage.part as usize);
            Some(self.hit(turn, number, parts(self.masked(turn)).nth(number)?, passage.text(self)))
        };
        query.search(&Index::of_turns(self, turns)).into_iter().take(most).filter_map(hit).collect()
    }

    /// All that a turn says, in order and never empty. A note stands for what is not text, and for a system message.
    pub fn stretches(&self, turn: usize) -> Vec<Hit> {
        let note = |offset: usize, text: &str| Hit {
            turn,
            speaker: Speaker::Mutual,
            date: self.date(turn),
            offset,
            call: None,
            text: text.to_owned(),
        };
        if self.role(turn) == Role::System {
            return vec![note(0, "a system message")];
        }
        let message = self.masked(turn);
        let said = parts(message).enumerate().map(|(number, (offset, whole))| {
            let is_users = speaker(message, number) == Speaker::User;
            let text = if is_users { marks::own_words(whole, Role::User, true) } else { whole };
            self.hit(turn, number, (offset, whole), text)
        });
        let mut stretches: Vec<Hit> = said.filter(|hit| !hit.text.is_empty() || hit.call.is_some()).collect();
        for media in &message.media {
            let text = match media.kind {
                MediaKind::Image => "an image",
                MediaKind::Document => "a document",
                MediaKind::Audio => "audio",
            };
            stretches.push(note(stretches.last().map_or(0, |last| last.offset + last.text.len() + 1), text));
        }
        if stretches.is_empty() { vec![note(0, "no text")] } else { stretches }
    }

    /// Whether a turn holds only tool results that [`recall_block`](super::recall_block) wrote.
    pub fn is_recalled(&self, turn: usize) -> bool {
        let texts = &self.message(turn).texts;
        !texts.is_empty() && texts.iter().all(|text| text.result.is_some() && text.value.starts_with(RECALL_OPEN))
    }
}
