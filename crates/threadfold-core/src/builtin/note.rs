//! A note is one piece that the memory could hold: a clause, a tool call or a field of a record.

use std::ops::Range;

use jiff::civil::Date;

use super::reading::Reading;
use crate::memory::{Kind, Speaker};
use crate::text::Word;

/// How a note's words become text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    /// With filler left out.
    Trimmed,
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
    /// Scales the worth of its terms: who said it, how, and amid how much else.
    pub weight: f32,
    /// The note without which it would mislead or make no sense.
    pub needs: Option<usize>,
    /// What follows its text, such as "?" or " [cancelled at 12]".
    pub suffix: String,
}

/// The notes that share one line of memory.
#[derive(Debug, Clone)]
pub struct Line {
    pub turn: usize,
    /// A second turn that it draws on: a call's result.
    pub also: Option<usize>,
    pub speaker: Speaker,
    pub kind: Kind,
    pub date: Option<Date>,
    /// It comes from an earlier memory, so it is out of sight whether or not its turn stays.
    pub is_carried: bool,
    /// The sentence that responded to it.
    pub response: Option<usize>,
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
        self.lines.push(Line { turn, also: None, speaker, kind, date: None, is_carried: false, response: None });
        self.lines.len() - 1
    }

    pub fn start_run(&mut self) -> usize {
        self.runs += 1;
        self.runs
    }

    /// Adds a note of those words that `shows`, to the latest run.
    pub fn add(
        &mut self,
        line: usize,
        source: usize,
        words: Range<usize>,
        wording: Wording,
        weight: f32,
        mut shows: impl FnMut(usize, &Word) -> bool,
    ) -> usize {
        let (first, mut quarters) = (self.terms.len(), 4);
        for (index, word) in
            words.clone().zip(&self.reading.lexicon.words[words.clone()]).filter(|(index, word)| shows(*index, word))
        {
            quarters += u32::from(word.quarters)
                + 4 * u32::from(word.before != crate::text::Break::None && index > words.start);
            let is_stale = word.is_value() && self.reading.replaced.contains_key(&index);
            // Looking back a fixed way keeps this linear; a repeat further back counts twice, which does little harm.
            if word.is_content()
                && !is_stale
                && !self.terms[first.max(self.terms.len().saturating_sub(16))..].contains(&word.term)
            {
                self.terms.push(word.term);
            }
        }
        let (terms, tokens) = (first..self.terms.len(), quarters as f32 / 4.0);
        self.notes.push(Note {
            line,
            run: self.runs,
            source,
            words,
            wording,
            terms,
            tokens,
            weight,
            needs: None,
            suffix: String::new(),
        });
        self.notes.len() - 1
    }

    /// Adds a note whose text was written for it.
    pub fn add_written(&mut self, line: usize, text: String, weight: f32, needs: Option<usize>) -> usize {
        let (source, words) = self.reading.add(text.into());
        let note = self.add(line, source, words, Wording::Whole, weight, |_, _| true);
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
