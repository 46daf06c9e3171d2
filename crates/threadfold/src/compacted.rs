//! What a compaction returns.

use std::borrow::Cow;

use threadfold_core::{Report, State};

use crate::Receipt;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Compacted<'a> {
    /// The JSON to send, in the shape that came in. Borrowed if nothing changed, and in shadow mode.
    pub request: Cow<'a, str>,
    pub tokens_before: usize,
    pub tokens_after: usize,
    /// The fold event. One-shot compaction always has one; a live conversation has one on the turns that fold.
    pub report: Option<Report>,
    /// What a stateless worker saves, and passes back in the next call's [`Options`](crate::Options).
    pub state: Option<State>,
    /// The fold that is held for review. While there is one, the request may be over its budget.
    pub awaiting_review: Option<String>,
    pub warnings: Vec<String>,
    pub receipt: Receipt,
}

impl Compacted<'_> {
    /// The JSON list of messages, without the body around it.
    pub fn messages(&self) -> &str {
        threadfold_core::field(&self.request, &["messages", "input"]).unwrap_or(&self.request)
    }

    /// The JSON of a body's `system` or `instructions`.
    pub fn system(&self) -> Option<&str> {
        threadfold_core::field(&self.request, &["system", "instructions"])
    }
}
