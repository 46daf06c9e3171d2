//! The tools' answers, each small enough to reach the model whole.

use threadfold_core::{Error, History, Hit, Result, recall_block};

use super::tool::{READ, Read};

const MOST_TOKENS: usize = 2000;
/// Less would leave no room beside the frame.
const LEAST_TOKENS: usize = 160;
/// A page takes this share of the budget at most, so that a fold need not cut it.
const BUDGET_DIVISOR: usize = 6;
/// The tags, the heading and the line that tells how to go on.
const FRAME_TOKENS: usize = 70;
const MOST_HITS: usize = 8;
/// A line that has less room than this waits for the next page.
const LEAST_LINE_TOKENS: usize = 40;
/// Bounds the counting, so that a page of a huge turn costs no more than another.
const MOST_BYTES_PER_TOKEN: usize = 8;

/// One answer, as it fills.
pub struct Page<'h, 'a> {
    history: &'h History<'a>,
    lines: Vec<String>,
    /// The tokens that further lines may take.
    room: usize,
}

impl<'h, 'a> Page<'h, 'a> {
    pub fn new(history: &'h History<'a>, budget: Option<usize>) -> Self {
        let tokens = budget.map_or(MOST_TOKENS, |budget| (budget / BUDGET_DIVISOR).clamp(LEAST_TOKENS, MOST_TOKENS));
        Self { history, lines: Vec::new(), room: tokens - FRAME_TOKENS }
    }

    pub fn search(mut self, query: &str, is_searched: impl Fn(usize) -> bool) -> String {
        let hits = self.history.search(query, MOST_HITS, is_searched);
        if hits.is_empty() {
            return format!("Nothing matches. Try other words, or call {READ}: {}.", self.extent());
        }
        let share = (self.room / 4).max(self.room.min(200));
        for hit in &hits {
            let place = if hit.offset > 0 { format!(" (offset {})", hit.offset) } else { String::new() };
            self.add(hit, share, &place);
        }
        self.lines.push(format!("For more of a turn or its neighbours, call {READ}."));
        recall_block("The passages that match best", &self.lines)
    }

    pub fn read(mut self, read: &Read) -> Result<String> {
        let (first, offset) = (read.first_turn, read.offset.unwrap_or(0));
        let last = read.last_turn.unwrap_or(first).min(self.history.len().saturating_sub(1));
        if first >= self.history.len() {
            return Err(Error::NotFound(format!("there is no turn {first}: {}", self.extent())));
        } else if last < first {
            return Err(Error::NotFound("last_turn may not be less than first_turn".into()));
        }
        let history = self.history;
        let unread = |hit: Hit| match offset.checked_sub(hit.offset).filter(|&skip| hit.turn == first && skip > 0) {
            Some(skip) => (skip < hit.text.len()).then(|| hit.slice(skip, usize::MAX)),
            None => Some(hit),
        };
        for hit in (first..=last).flat_map(|turn| history.stretches(turn)).filter_map(unread) {
            if let Some(offset) = self.add(&hit, usize::MAX, "") {
                let turn = hit.turn;
                self.lines
                    .push(format!("To go on, call {READ} with first_turn {turn}, last_turn {last}, offset {offset}."));
                break;
            }
        }
        if self.lines.is_empty() {
            return Err(Error::NotFound(format!("turn {first} ends before offset {offset}")));
        }
        Ok(recall_block("Earlier turns", &self.lines))
    }

    fn extent(&self) -> String {
        let last = self.history.len().checked_sub(1);
        last.map_or("the conversation is empty".into(), |last| format!("the turns are 0 to {last}"))
    }

    /// Adds as much of `hit` as fits in `most` tokens, then `suffix`. Returns the offset of what it left out.
    fn add(&mut self, hit: &Hit, most: usize, suffix: &str) -> Option<usize> {
        let (room, text) = (self.room.min(most), &hit.text);
        // The first line holds at least a character, so that paging always gets on.
        let least = if self.lines.is_empty() { text.ceil_char_boundary(1) } else { 0 };
        let most_bytes = room * MOST_BYTES_PER_TOKEN;
        let mut end = if text.len() <= most_bytes { text.len() } else { word_start(text, most_bytes) };
        loop {
            let is_cut = end < text.len();
            if is_cut && !self.lines.is_empty() && (end == 0 || room < LEAST_LINE_TOKENS) {
                return Some(hit.offset);
            }
            let line = format!("{}{}{suffix}", hit.slice(0, end), if is_cut { "…" } else { "" });
            let tokens = self.history.counter.text(&line) + 1;
            if tokens <= room || (self.lines.is_empty() && end == least) {
                self.room = self.room.saturating_sub(tokens);
                self.lines.push(line);
                return is_cut.then_some(hit.offset + end);
            } else if end == 0 {
                return Some(hit.offset);
            }
            end = word_start(text, end * room / tokens).max(least);
        }
    }
}

/// Where to cut at or a little before `end`, since half a value would mislead.
fn word_start(text: &str, end: usize) -> usize {
    const LONGEST_WORD: usize = 80;
    let end = text.floor_char_boundary(end);
    let gap = text[..end].rfind([' ', '\n', ',']).filter(|gap| end - gap <= LONGEST_WORD.min(end / 2));
    gap.map_or(end, |gap| gap + 1)
}
