//! What is known of each live conversation's size: what was last sent, and what the provider made of it.

use std::sync::LazyLock;

use quick_cache::sync::Cache;
use threadfold_core::{Estimate, Key};

use crate::eval::Prices;

const MOST_REQUESTS: usize = 50_000;
/// How many turns back the conversation's last request is looked for.
const MOST_NEW_TURNS: usize = 256;
/// Below this, fixed overheads would pass for a ratio.
const LEAST_TELLING_TOKENS: usize = 200;
/// A larger ratio means that the usage covered more than this request's prompt.
const MOST_CORRECTION: f64 = 3.0;
/// After an overflow, the share of the refused request, or of the stated window, to stay under.
const OVERFLOW_MARGIN: f64 = 0.8;
/// What a cap leaves for the turns. An overflow with less has another cause, and a cap would only starve the model.
const LEAST_ROOM: usize = 512;

/// What a provider said of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feedback {
    /// The whole prompt's tokens, cached ones included.
    Usage(usize),
    /// It was too long, perhaps for a window that the error names.
    Overflow { window: Option<usize> },
}

/// A request's sizes and costs. It also identifies the request to [`observe`](crate::Compactor::observe).
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[non_exhaustive]
pub struct Receipt {
    pub tokens_before: usize,
    pub tokens_after: usize,
    /// What the history would have cost whole, in tokens at the full input price, allowing for the prompt cache.
    pub cost_before: f64,
    pub cost_after: f64,
    /// Of the request and its model.
    pub(crate) key: Key,
    /// `tokens_after` before correction.
    pub(crate) counted: usize,
    /// The system prompt and tools, before correction.
    pub(crate) fixed: usize,
    /// The correction that would undo the model's safety factor. A real tokenizer's count is never talked down.
    pub(crate) least_correction: f64,
}

/// A conversation as of its last request to one model. Another has its own window, tokenizer and prompt cache.
#[derive(Debug, Clone, Copy, Default)]
pub struct Known {
    pub estimate: Estimate,
    tokens_before: usize,
    tokens_after: usize,
}

pub struct Sizes(LazyLock<Cache<Key, Known>>);

impl Default for Sizes {
    fn default() -> Self {
        Self(LazyLock::new(|| Cache::new(MOST_REQUESTS)))
    }
}

impl Sizes {
    pub fn key(request: Key, model: Option<&str>) -> Key {
        request.then(model.unwrap_or_default().as_bytes())
    }

    pub fn find(&self, chain: &[Key], model: Option<&str>) -> Known {
        chain.iter().rev().take(MOST_NEW_TURNS).find_map(|&key| self.0.get(&Self::key(key, model))).unwrap_or_default()
    }

    /// Prices a request and remembers it. After a fold, only the tokens before the turns are still cached.
    pub fn record(&self, receipt: &mut Receipt, last: Known, is_fold: bool) {
        let Receipt { tokens_before, tokens_after, .. } = *receipt;
        let cost = |tokens: usize, repeated: usize| {
            Prices { input: 1e6, ..Prices::default() }.of_request(tokens, repeated.min(tokens))
        };
        receipt.cost_before = cost(tokens_before, last.tokens_before);
        receipt.cost_after =
            cost(tokens_after, last.tokens_after.min(if is_fold { receipt.fixed } else { usize::MAX }));
        self.0.insert(receipt.key, Known { tokens_before, tokens_after, ..last });
    }

    pub fn observe(&self, receipt: &Receipt, feedback: Feedback) {
        let Some(mut known) = self.0.get(&receipt.key) else { return };
        let (estimate, counted) = (&mut known.estimate, receipt.counted as f64);
        match feedback {
            Feedback::Usage(_) if receipt.counted < LEAST_TELLING_TOKENS => {}
            Feedback::Usage(tokens) => {
                estimate.correction = (tokens as f64 / counted).clamp(receipt.least_correction, MOST_CORRECTION)
            }
            Feedback::Overflow { window } => {
                let most = window.map_or(counted, |window| counted.min(window as f64 / estimate.correction));
                estimate.cap = Some(((most * OVERFLOW_MARGIN) as usize).max(receipt.fixed + LEAST_ROOM));
            }
        }
        self.0.insert(receipt.key, known);
    }
}
