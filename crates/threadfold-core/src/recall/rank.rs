//! Ranks passages against a request with BM25, counting what their turn and its neighbours match too.

use super::index::{Index, Passage, short};
use crate::history::History;
use crate::memory::Speaker;
use crate::rewrite::State;
use crate::text::{Cues, Lexicon, Shape, search_terms};
use crate::tokens::Encoding;

const K1: f32 = 1.2;
const B: f32 = 0.6;
/// Terms are bits of a mask.
const MOST_TERMS: usize = 32;
/// Of a long request, only the end is taken as the question.
const MOST_REQUEST_BYTES: usize = 2000;
const MOST_CANDIDATES: usize = 96;
/// How many turns before the request are taken as what it most likely refers to.
const RECENT_TURNS: usize = 6;

pub struct Query {
    terms: Vec<u32>,
    /// Each term's worth apart from this conversation: rare words and values count more.
    priors: Vec<f32>,
    /// The request says that it refers to something earlier.
    looks_back: bool,
    /// It is a question or a request, not a statement.
    pub asks: bool,
}

/// How often each query term occurs in a passage or a turn.
#[derive(Clone, Copy, Default)]
struct Hits {
    counts: [u8; MOST_TERMS],
    length: u32,
}

impl Query {
    /// `None` if the request names nothing.
    pub fn of(request: &str, encoding: Encoding) -> Option<Self> {
        let request = &request[request.ceil_char_boundary(request.len().saturating_sub(MOST_REQUEST_BYTES))..];
        let mut lexicon = Lexicon::new(encoding);
        lexicon.read(request);
        let words = &lexicon.words;
        let looks_back = words.iter().any(|word| word.has(Cues::RECALL));
        let asks = request.contains(['?', '？']) || words.iter().any(|word| word.has(Cues::REQUEST | Cues::QUESTION));
        let mut terms: Vec<(u32, f32)> = Vec::new();
        let mut at = 0;
        search_terms(request, |span, term| {
            at += words[at..].iter().take_while(|word| word.range().start < span.start).count();
            let word = &words[at];
            let rarity = lexicon.terms[word.term as usize].rarity;
            let is_telling =
                word.is_content() && !word.has(Cues::RECALL) && (word.shape != Shape::Ideograph || rarity > 0.0);
            if is_telling && terms.iter().all(|known| known.0 != short(term)) {
                terms.push((short(term), if word.is_name { 1.0 } else { 0.6 + 0.4 * rarity }));
            }
        });
        terms.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (terms, priors): (Vec<u32>, Vec<f32>) = terms.into_iter().take(MOST_TERMS).unzip();
        (!terms.is_empty()).then_some(Self { terms, priors, looks_back, asks: asks || looks_back })
    }

    /// The passages of an index that match at all, by their position in it.
    fn matches(&self, index: &Index) -> Vec<(usize, Hits)> {
        let mut filter = [false; 1024];
        self.terms.iter().for_each(|&term| filter[term as usize % 1024] = true);
        let (mut found, mut start) = (Vec::new(), 0);
        for (position, passage) in index.passages.iter().enumerate() {
            let terms = &index.terms[start..passage.terms_end as usize];
            let mut hits = None;
            for term in terms.iter().filter(|&&term| filter[term as usize % 1024]) {
                if let Some(which) = self.terms.iter().position(|known| known == term) {
                    let count =
                        &mut hits.get_or_insert(Hits { length: terms.len() as u32, ..Hits::default() }).counts[which];
                    *count = count.saturating_add(1);
                }
            }
            found.extend(hits.map(|hits| (position, hits)));
            start = passage.terms_end as usize;
        }
        found
    }

    /// The passages worth joining to the request at turn `request`, best first.
    pub fn rank(&self, index: &Index, history: &History, state: &State, request: usize) -> Vec<Passage> {
        self.best(index, true, |turns, weights| self.is_about_folded_turns(turns, weights, history, state, request))
    }

    /// The passages that match, best first.
    pub fn search(&self, index: &Index) -> Vec<Passage> {
        self.best(index, false, |_, _| true)
    }

    fn best(
        &self,
        index: &Index,
        takes_context: bool,
        is_wanted: impl FnOnce(&[(u32, Hits)], &[f32]) -> bool,
    ) -> Vec<Passage> {
        let matches = self.matches(index);
        let turns = by_turn(index, &matches);
        let turn_count = index.passages.chunk_by(|a, b| a.turn == b.turn).count() as f32;
        let weights: Vec<f32> = (0..self.terms.len())
            .map(|which| {
                let holders = turns.iter().filter(|(_, hits)| hits.counts[which] > 0).count() as f32;
                self.priors[which] * (1.0 + (turn_count - holders + 0.5) / (holders.max(1.0) + 0.5)).ln()
            })
            .collect();
        if !is_wanted(&turns, &weights) {
            return Vec::new();
        }

        let average = |count: f32| index.terms.len() as f32 / count;
        let turn_scores: Vec<(u32, f32)> =
            turns.iter().map(|(turn, hits)| (*turn, bm25(hits, &weights, average(turn_count)))).collect();
        let of_turn =
            |turn: u32| turn_scores.binary_search_by_key(&turn, |entry| entry.0).map_or(0.0, |at| turn_scores[at].1);
        let mut own = matches.iter().peekable();
        let mut scored = Vec::new();
        for (position, passage) in index.passages.iter().enumerate() {
            let own = own
                .next_if(|(at, _)| *at == position)
                .map_or(0.0, |(_, hits)| bm25(hits, &weights, average(index.passages.len() as f32)));
            // A reply is about what it replies to, though it may not repeat those words.
            let context = 0.6 * of_turn(passage.turn) + 0.4 * of_turn(passage.turn.wrapping_sub(1));
            let speaker = if passage.speaker == Speaker::User { 1.3 } else { 1.0 };
            if own > 0.0 || (takes_context && context > 0.0) {
                scored.push(((own + context) * speaker, *passage));
            }
        }
        scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.turn.cmp(&a.1.turn)));
        let least = scored.first().map_or(0.0, |best| best.0 * 0.3);
        scored.into_iter().take(MOST_CANDIDATES).take_while(|entry| entry.0 >= least).map(|entry| entry.1).collect()
    }

    /// Whether some folded turn covers a good share of the request, and more of it than the latest turns do.
    fn is_about_folded_turns(
        &self,
        turns: &[(u32, Hits)],
        weights: &[f32],
        history: &History,
        state: &State,
        request: usize,
    ) -> bool {
        let covered = |hits: &Hits| {
            weights.iter().zip(hits.counts).filter(|(_, count)| *count > 0).map(|(weight, _)| weight).sum::<f32>()
        };
        let best = |turns: &[(u32, Hits)]| turns.iter().map(|(_, hits)| covered(hits)).fold(0.0, f32::max);
        let folded = best(turns);
        if folded == 0.0 || folded < weights.iter().sum::<f32>() * if self.looks_back { 0.2 } else { 0.35 } {
            return false;
        }
        let visible = (request.saturating_sub(RECENT_TURNS).max(history.lead)..request)
            .filter(|&turn| !state.fold.cut.hides(turn));
        let recent = Index::of_turns(history, visible);
        let shown = best(&by_turn(&recent, &self.matches(&recent)));
        folded > shown || (self.looks_back && folded == shown)
    }
}

fn by_turn(index: &Index, matches: &[(usize, Hits)]) -> Vec<(u32, Hits)> {
    let turn_of = |entry: &(usize, Hits)| index.passages[entry.0].turn;
    let terms_before =
        |position: usize| position.checked_sub(1).map_or(0, |previous| index.passages[previous].terms_end);
    let merge = |group: &[(usize, Hits)]| {
        let turn = turn_of(&group[0]);
        let bound = |turn: u32| terms_before(index.passages.partition_point(|passage| passage.turn < turn));
        let mut total = Hits { length: bound(turn + 1) - bound(turn), ..Hits::default() };
        for (_, hits) in group {
            total.counts.iter_mut().zip(hits.counts).for_each(|(total, count)| *total = total.saturating_add(count));
        }
        (turn, total)
    };
    matches.chunk_by(|a, b| turn_of(a) == turn_of(b)).map(merge).collect()
}

fn bm25(hits: &Hits, weights: &[f32], average_length: f32) -> f32 {
    let norm = K1 * (1.0 - B + B * hits.length as f32 / average_length);
    weights
        .iter()
        .zip(hits.counts)
        .map(|(weight, count)| weight * f32::from(count) * (K1 + 1.0) / (f32::from(count) + norm))
        .sum()
}
