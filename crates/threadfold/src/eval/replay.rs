//! Sends one conversation through a contender, once or turn by turn, and adds up what that costs.

use threadfold_core::{History, Measures, Role};

use super::Method;
use crate::{Compactor, Report, Result, Settings, Size};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contender {
    /// No compaction.
    Everything,
    /// The system prompt and the newest messages that fit.
    Window,
    Threadfold,
    /// The turn-by-turn run with its last fold made in one shot: what it would score if repeated folding lost nothing.
    OneFold,
}

/// What input tokens cost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prices {
    /// For a million tokens.
    pub input: f64,
    /// The multiple of that for a prefix that the last request had too.
    pub cache_read: f64,
    /// The multiple for the rest.
    pub cache_write: f64,
}

impl Default for Prices {
    fn default() -> Self {
        Self { input: 1.0, cache_read: 0.1, cache_write: 1.25 }
    }
}

/// Providers cache nothing shorter.
const SHORTEST_CACHED: usize = 1024;

impl Prices {
    /// The cost of a request whose first `repeated` tokens the last one had too.
    pub fn of_request(&self, tokens: usize, repeated: usize) -> f64 {
        let read = if repeated >= SHORTEST_CACHED { repeated } else { 0 };
        let write = if tokens >= SHORTEST_CACHED { self.cache_write } else { 1.0 };
        (read as f64 * self.cache_read + (tokens - read) as f64 * write) * self.input / 1e6
    }
}

#[derive(Default)]
pub struct Replayed {
    /// The last request sent.
    pub request: String,
    /// The latest fold's event.
    pub report: Option<Report>,
    pub folds: usize,
    pub fallbacks: usize,
    pub removed: usize,
    pub cost: f64,
    pub tokens_before: usize,
    pub tokens_after: usize,
}

pub fn replay(request: &str, contender: Contender, settings: &Settings, method: Method) -> Result<Replayed> {
    if contender == Contender::OneFold {
        return one_fold(request, settings, method);
    }
    let measures = method.live.then(Measures::default);
    let read = |request| History::read(request, settings, measures.as_ref());
    let whole = read(request)?;
    let compactor = (contender == Contender::Threadfold).then(|| Compactor::new(settings.clone())).transpose()?;
    let mut replayed = Replayed { tokens_before: whole.usage().total(), ..Replayed::default() };
    let mut previous: Vec<String> = Vec::new();
    for turns in if method.live { whole.call_points() } else { vec![whole.len()] } {
        let turns = if contender == Contender::Window {
            window(&whole, turns, whole.budget(settings)?)
        } else {
            (0..turns).collect()
        };
        let mut request = whole.with_messages(&turns.into_iter().map(|turn| whole.raw(turn)).collect::<Vec<_>>());
        if let Some(compactor) = &compactor {
            let result = if method.live { compactor.prepare(&request) } else { compactor.compact(&request) }?;
            if let Some(report) = result.report.filter(|report| report.compression_id.is_some()) {
                replayed.fallbacks += usize::from(report.fallback.is_some());
                replayed.removed += report.summarizer_run.as_ref().map_or(0, |run| run.removed.len());
                (replayed.folds, replayed.report) = (replayed.folds + 1, Some(report));
            }
            request = result.request.into_owned();
        }
        let sent = History::read(&request, settings, measures.as_ref())?;
        let same =
            (0..sent.len()).take_while(|&turn| previous.get(turn).is_some_and(|raw| raw == sent.raw(turn))).count();
        let new: usize = (same..sent.len()).map(|turn| sent.tokens(turn)).sum();
        replayed.tokens_after = sent.usage().total();
        replayed.cost += method
            .prices
            .of_request(replayed.tokens_after, if previous.is_empty() { 0 } else { replayed.tokens_after - new });
        previous.truncate(same);
        previous.extend((same..sent.len()).map(|turn| sent.raw(turn).to_owned()));
        drop(sent);
        replayed.request = request;
    }
    Ok(replayed)
}

fn one_fold(request: &str, settings: &Settings, method: Method) -> Result<Replayed> {
    let live = replay(request, Contender::Threadfold, settings, method)?;
    let Some(last) = &live.report else { return Ok(live) };
    let whole = History::read(request, settings, None)?;
    let raws = |history: &History<'_>, turns: std::ops::Range<usize>| {
        turns.map(|turn| history.raw(turn).to_owned()).collect::<Vec<_>>()
    };
    let join = |messages: Vec<String>| whole.with_messages(&messages.iter().map(String::as_str).collect::<Vec<_>>());
    let at = last.retained_turns.len() + last.dropped_turns.len();
    let settings =
        Settings { trigger: None, target: Some(Size::Tokens(last.tokens_after)), force: true, ..settings.clone() };
    let folded =
        replay(&join(raws(&whole, 0..at)), Contender::Threadfold, &settings, Method { live: false, ..method })?;
    let prefix = History::read(&folded.request, &settings, None)?;
    let request = join([raws(&prefix, 0..prefix.len()), raws(&whole, at..whole.len())].concat());
    let tokens_after = History::read(&request, &settings, None)?.usage().total();
    Ok(Replayed { request, tokens_before: live.tokens_before, tokens_after, cost: 0.0, ..folded })
}

/// The leading system messages and the newest of the first `turns` turns that fit, not opening on a tool result.
fn window(history: &History, turns: usize, budget: usize) -> Vec<usize> {
    let lead = (0..turns).take_while(|&turn| history.role(turn) == Role::System).count();
    let mut used = history.fixed_tokens();
    let fitting = (lead..turns).rev().take_while(|&turn| {
        used += history.tokens(turn);
        used <= budget
    });
    let start = fitting.last().unwrap_or(turns);
    (0..lead).chain((start..turns).skip_while(|&turn| history.role(turn) == Role::Tool)).collect()
}
