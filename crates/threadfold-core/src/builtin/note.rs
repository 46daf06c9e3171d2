//! A note is one piece that the memory could hold: a clause, a tool call or a field of a record.

use std::ops::Range;

use jiff::civil::Date;

use super::reading::Reading;
use crate::history::History;
use crate::memory::{Item, Kind, Speaker};
use crate::text::{Break, Cues};

/// How a note's words become text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// Without the words that have one of these cues.
    Without(Cues),
    /// Word for word.
    Exact,
    /// Its whole source, which was written for it.
    Whole,
    /// One path out of a long text.
    Named,
}

#[derive(Debug, Clone)]
pub struct Note {
    pub line: usize,
    /// Neighbours of one run, a sentence or a record, are joined more closely.
    pub run: usize,
    pub source: usize,
    pub words: Range<usize>,
    pub wording: Wording,
    /// Where its terms are in `Notebook::terms`.
    pub terms: Range<usize>,
    /// An estimate.
    pub tokens: f32,
    pub weight: Weight,
    /// It goes on with the clause of the note before it.
    pub is_phrase: bool,
    /// The note without which it would mislead or make no sense.
    pub needs: Option<usize>,
    /// What follows its text, such as "?" or " [cancelled at 12]".
    pub suffix: String,
}

/// Scales the worth of a note's terms by who said them, how, and amid how much else.
#[derive(Debug, Clone, Copy)]
pub struct Weight {
    /// For values and names.
    pub exact: f32,
    /// For ordinary words.
    pub plain: f32,
}

impl Weight {
    pub fn even(weight: f32) -> Self {
        Self { exact: weight, plain: weight }
    }

    pub fn times(self, factor: f32) -> Self {
        Self { exact: self.exact * factor, plain: self.plain * factor }
    }
}

/// The notes that share one line of memory.
#[derive(Debug, Clone)]
pub struct Line {
    pub turn: usize,
    /// A second turn that it draws on: a call's result, or a question's answer.
    pub also: Option<usize>,
    pub speaker: Speaker,
    pub kind: Kind,
    pub date: Option<Date>,
    /// It comes from an earlier memory, so it is out of sight whether or not its turn stays.
    pub is_carried: bool,
    /// The sentence that responded to it.
    pub response: Option<usize>,
    /// The item that it is, if a model proposed it.
    pub proposed: Option<Item>,
}

pub struct Notebook<'h> {
    pub reading: Reading<'h>,
    pub lines: Vec<Line>,
    pub notes: Vec<Note>,
    pub terms: Vec<u32>,
    runs: usize,
}

impl<'h> Notebook<'h> {
    pub fn new(reading: Reading<'h>) -> Self {
        Self { reading, lines: Vec::new(), notes: Vec::new(), terms: Vec::new(), runs: 0 }
    }

    pub fn start_line(&mut self, turn: usize, speaker: Speaker, kind: Kind) -> usize {
        self.lines.push(Line {
            turn,
            also: None,
            speaker,
            kind,
            date: None,
            is_carried: false,
            response: None,
            proposed: None,
        });
        self.lines.len() - 1
    }

    pub fn date_lines(&mut self, history: &History) {
        for line in self.lines.iter_mut().filter(|line| !line.is_carried) {
            line.date = history.date(line.turn);
        }
    }

    pub fn start_run(&mut self) -> usize {
        self.runs += 1;
        self.runs
    }

    /// Adds a note to the latest run.
    pub fn add(&mut self, line: usize, source: usize, words: Range<usize>, wording: Wording, weight: Weight) -> usize {
        let (first, mut quarters) = (self.terms.len(), 0);
        let left_out = if let Wording::Without(cues) = wording { cues } else { Cues::empty() };
        for (index, word) in words.clone().zip(&self.reading.lexicon.words[words.clone()]) {
            if super::trim::stays(word, left_out) {
                quarters += u32::from(word.quarters) + 4 * u32::from(word.before != Break::None && index > words.start);
                let is_stale = (word.is_value() || word.is_name) && self.reading.replaced.contains_key(&index);
                // Looking back a fixed way keeps this linear; a repeat further back counts twice, which does little harm.
                let recent = &self.terms[first.max(self.terms.len().saturating_sub(16))..];
                if word.is_content() && !is_stale && !recent.contains(&word.term) {
                    self.terms.push(word.term);
                }
            }
        }
        let names = &self.reading.names[self.reading.names.partition_point(|name| name.0 < words.start)..];
        self.terms.extend(names.iter().take_while(|name| name.0 < words.end).map(|name| name.1));
        let (terms, tokens) = (first..self.terms.len(), 1.0 + quarters as f32 / 4.0);
        let (needs, suffix) = (None, String::new());
        self.notes.push(Note {
            line,
            run: self.runs,
            source,
            words,
            wording,
            terms,
            tokens,
            weight,
            is_phrase: false,
            needs,
            suffix,
        });
        self.notes.len() - 1
    }

    /// Adds a note whose text was written for it.
    pub fn add_written(&mut self, line: usize, text: String, weight: f32, needs: Option<usize>) -> usize {
        let (source, words) = self.reading.add(text.into());
        let note = self.add(line, source, words, Wording::Whole, Weight::even(weight));
        self.notes[note].needs = needs;
        note
    }

    pub fn terms_of(&self, note: usize) -> &[u32] {
        &self.terms[self.notes[note].terms.clone()]
    }

    pub fn line_of(&self, note: usize) -> &Line {
        &self.lines[self.notes[note].line]
    }
}
