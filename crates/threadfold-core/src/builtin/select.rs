//! Orders notes by the new information that each adds for its tokens.

use std::collections::BinaryHeap;

use super::Layout;
use super::note::Notebook;
use super::worth::Worth;
use crate::memory::Kind;

/// A line's turn number, speaker and line end.
const LINE_TOKENS: f32 = 4.0;
const SECTION_TOKENS: f32 = 9.0;
/// The line that starts a day.
const DAY_TOKENS: f32 = 9.0;
/// Rules, corrections and open items come first, up to this share of the room. The rest of them must compete.
const PROTECTED_SHARE: f32 = 0.7;
/// A word that was noted within this many turns is no news; one noted further away is, in part.
const NEAR_TURNS: usize = 10;
/// Below this, a note is padding.
const LEAST_DENSITY: f32 = 0.06;
/// What a term is still worth when it is in sight nearby, and when it is only in sight far away.
const NEAR_NOVELTY: f32 = 0.03;
const FAR_NOVELTY: f32 = 0.5;
/// What a note's lesser terms count for.
const LESSER_TERMS: f32 = 0.6;
/// The share of its worth that the oldest tool note loses, and the oldest spoken one.
const TOOL_AGEING: f32 = 0.35;
const SPEECH_AGEING: f32 = 0.1;
/// Added to each cost, so that a scrap does not beat a statement.
const FRAGMENT_TOKENS: f32 = 1.5;

pub struct Selection<'b, 'h> {
    book: &'b Notebook<'h>,
    worth: &'b [Worth],
    turns: usize,
    /// The turns at which each term is already in sight, the latest few.
    shown: Vec<Shown>,
    is_line_open: Vec<bool>,
    days: foldhash::HashSet<jiff::civil::Date>,
    pub is_taken: Vec<bool>,
    /// The notes taken, best first, each with the estimated tokens up to and including it.
    pub order: Vec<(usize, f32)>,
    tokens: f32,
}

#[derive(Clone, Copy, Default)]
struct Shown {
    turns: [u32; 3],
    count: u32,
}

impl<'b, 'h> Selection<'b, 'h> {
    /// Takes notes for about `room` tokens. Those `in_sight` are not taken, and what they say is no news.
    pub fn new(book: &'b Notebook<'h>, worth: &'b [Worth], in_sight: &[bool], layout: &Layout, room: f32) -> Self {
        let mut selection = Self {
            book,
            worth,
            turns: book.lines.iter().map(|line| line.turn + 1).max().unwrap_or(1),
            shown: vec![Shown::default(); worth.len()],
            is_line_open: vec![false; book.lines.len()],
            days: Default::default(),
            is_taken: in_sight.to_vec(),
            order: Vec::new(),
            tokens: 0.0,
        };
        (0..book.notes.len()).filter(|&note| in_sight[note]).for_each(|note| selection.show(note));
        selection.tokens = layout.groups.labels.len() as f32 * SECTION_TOKENS;
        selection.take_protected(room * if layout.is_protected_only { 1.0 } else { PROTECTED_SHARE });
        if layout.is_protected_only {
            return selection;
        }
        let section = |note: usize| layout.groups.of(book.line_of(note).turn);
        let (proposed, others): (Vec<usize>, Vec<usize>) = (0..book.notes.len())
            .filter(|&note| !selection.is_taken[note])
            .partition(|&note| book.line_of(note).proposed.is_some());
        let is_shown = |&note: &usize| section(note).is_some() || book.line_of(note).kind.rank() <= Kind::Rule.rank();
        selection.take_proposed(proposed.into_iter().filter(is_shown).collect(), room);
        let mut others: Vec<(f32, usize)> = others
            .into_iter()
            .filter(|&note| section(note).is_some())
            .map(|note| (selection.density(note), note))
            .collect();
        others.retain(|&(density, _)| density >= LEAST_DENSITY);
        // No day or topic goes without a line.
        let mut best: Vec<Option<(f32, usize)>> = vec![None; layout.groups.labels.len()];
        for &(density, note) in &others {
            if let Some(best) = section(note)
                .and_then(|section| best.get_mut(section))
                .filter(|best| best.is_none_or(|best| best.0 < density))
            {
                *best = Some((density, note));
            }
        }
        best.into_iter().flatten().for_each(|(_, note)| selection.take_within(note, room));
        selection.take_best(others, room);
        selection
    }

    fn show(&mut self, note: usize) {
        let turn = self.book.line_of(note).turn as u32;
        for &term in self.book.terms_of(note) {
            let shown = &mut self.shown[term as usize];
            shown.turns[shown.count as usize % 3] = turn;
            shown.count += 1;
        }
    }

    /// The note and those it needs that are not yet taken.
    fn with_needed(&self, note: usize) -> impl Iterator<Item = usize> {
        const LONGEST_CHAIN: usize = 12;
        let next = move |&needed: &usize| self.book.notes[needed].needs.filter(|&next| next != note);
        std::iter::successors(Some(note), next).take(LONGEST_CHAIN).take_while(|&note| !self.is_taken[note])
    }

    fn cost(&self, note: usize) -> f32 {
        let mut line = usize::MAX;
        let cost = |note: usize| {
            let note = &self.book.notes[note];
            let opens_line = !self.is_line_open[note.line] && std::mem::replace(&mut line, note.line) != note.line;
            note.tokens + if opens_line { LINE_TOKENS } else { 0.0 }
        };
        self.with_needed(note).map(cost).sum()
    }

    /// Whether all that a note tells is in sight already.
    pub fn is_repeat(&self, note: usize) -> bool {
        self.book.terms_of(note).iter().all(|&term| self.shown[term as usize].count > 0)
    }

    /// What a note would add to what is in sight.
    fn news(&self, note: usize) -> f32 {
        let turn = self.book.line_of(note).turn;
        let weight = self.book.notes[note].weight;
        let news = |&term: &u32| {
            let shown = &self.shown[term as usize];
            let is_near =
                || shown.turns.iter().take(shown.count as usize).any(|&at| turn.abs_diff(at as usize) <= NEAR_TURNS);
            let worth = self.worth[term as usize];
            let novelty = match shown.count {
                0 => 1.0,
                _ if worth.is_unique || is_near() => NEAR_NOVELTY,
                count => FAR_NOVELTY / (count as f32).sqrt(),
            };
            (worth.is_unique, novelty * (worth.exact * weight.exact + worth.plain * weight.plain))
        };
        // A note tells one thing, so its lesser words add less than they would alone. Each id is a thing of its own.
        let (mut ids, mut rest, mut best) = (0.0, 0.0, 0.0f32);
        for (is_unique, news) in self.book.terms_of(note).iter().map(news) {
            *(if is_unique { &mut ids } else { &mut rest }) += news;
            best = best.max(news);
        }
        ids.max(best) + LESSER_TERMS * (ids + rest - ids.max(best))
    }

    fn density(&self, note: usize) -> f32 {
        let gain = |note: usize| {
            let line = self.book.line_of(note);
            let recency = 1.0
                - if line.speaker == crate::memory::Speaker::Tool { TOOL_AGEING } else { SPEECH_AGEING }
                    * (1.0 - line.turn as f32 / self.turns as f32);
            self.news(note) * recency * if line.kind.is_protected() { 2.0 } else { 1.0 }
        };
        self.with_needed(note).map(gain).sum::<f32>() / (self.cost(note) + FRAGMENT_TOKENS)
    }

    fn take(&mut self, note: usize) {
        let needed: Vec<usize> = self.with_needed(note).collect();
        for &note in needed.iter().rev() {
            if !self.is_taken[note] {
                let opens_line = !std::mem::replace(&mut self.is_line_open[self.book.notes[note].line], true);
                self.tokens += self.book.notes[note].tokens + if opens_line { LINE_TOKENS } else { 0.0 };
                let line = self.book.line_of(note);
                if !matches!(line.kind, Kind::Rule | Kind::Open(_))
                    && line.date.is_some_and(|day| self.days.insert(day))
                {
                    self.tokens += DAY_TOKENS;
                }
                self.is_taken[note] = true;
                self.show(note);
                self.order.push((note, self.tokens));
            }
        }
    }

    fn take_protected(&mut self, room: f32) {
        let book = self.book;
        let mut protected: Vec<usize> = (0..book.notes.len())
            .filter(|&note| {
                !self.is_taken[note] && book.line_of(note).kind.is_protected() && book.line_of(note).proposed.is_none()
            })
            .collect();
        // Kinds take turns, newest first, so that a flood of one kind cannot crowd out the others.
        let mut ranks = [0; 4];
        let mut ranked: Vec<(usize, usize, usize)> = Vec::new();
        protected.sort_by_key(|&note| std::cmp::Reverse((book.line_of(note).turn, note)));
        let mut seen = foldhash::HashSet::default();
        for note in protected {
            let kind = match book.line_of(note).kind {
                Kind::Request => 0,
                Kind::Rule => 1,
                Kind::Correction => 2,
                _ => 3,
            };
            let words: Vec<u32> =
                book.reading.lexicon.words[book.notes[note].words.clone()].iter().map(|word| word.term).collect();
            if seen.insert((kind, words)) {
                ranked.push((ranks[kind], kind, note));
                ranks[kind] += if kind == 1 { 1 } else { 2 };
            }
        }
        ranked.sort_unstable();
        for (_, _, note) in ranked {
            if self.tokens + self.cost(note) <= room
                || (self.order.is_empty() && self.cost(note) <= room / PROTECTED_SHARE)
            {
                self.take(note);
            }
        }
    }

    fn take_within(&mut self, note: usize, room: f32) {
        if self.tokens + self.cost(note) <= room {
            self.take(note);
        }
    }

    /// A model's items, which are bounded already. Its facts must add something.
    fn take_proposed(&mut self, mut notes: Vec<usize>, room: f32) {
        notes.sort_by_key(|&note| self.book.line_of(note).kind.rank());
        for note in notes {
            if self.book.line_of(note).kind != Kind::Fact || !self.is_repeat(note) {
                self.take_within(note, room);
            }
        }
    }

    fn take_best(&mut self, candidates: Vec<(f32, usize)>, room: f32) {
        // Positive floats order as their bits do.
        let entry = |density: f32, note: usize| (density.to_bits(), note);
        let mut heap: BinaryHeap<(u32, usize)> =
            candidates.into_iter().map(|(density, note)| entry(density, note)).collect();
        while let Some((_, note)) = heap.pop().filter(|_| room - self.tokens > LINE_TOKENS) {
            if self.is_taken[note] || self.tokens + self.cost(note) > room {
                continue;
            }
            // A note's density mostly falls as others are taken, so it is only worked out again when it is on top.
            let density = self.density(note);
            if density < LEAST_DENSITY {
            } else if heap.peek().is_some_and(|next| next.0 > density.to_bits()) {
                heap.push(entry(density, note));
            } else {
                let line = self.book.notes[note].line;
                let opens_line = !self.is_line_open[line];
                self.take(note);
                // Its neighbours just got cheaper.
                let reach = if opens_line { 200 } else { 12 };
                let neighbours = note.saturating_sub(reach)..(note + reach).min(self.book.notes.len());
                let cheaper = neighbours.filter(|&other| self.book.notes[other].line == line && !self.is_taken[other]);
                heap.extend(cheaper.map(|other| entry(self.density(other), other)));
            }
        }
    }
}
