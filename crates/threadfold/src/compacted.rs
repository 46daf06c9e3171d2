//! What a compaction returns.

use std::borrow::Cow;

use threadfold_core::{Format, Outgoing, Report, Sent, State};

use crate::Receipt;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Compacted<'a> {
    /// The JSON to send, in the shape that came in. Borrowed if nothing changed, and in shadow mode.
    pub request: Cow<'a, str>,
    /// How `request` was made from the history, for callers with objects of their own. `None` if it is borrowed.
    pub edits: Option<Edits>,
    pub format: Format,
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

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Edits {
    /// For each outgoing message, its turn unless it is new, and its JSON if it is new or edited.
    pub messages: Vec<(Option<usize>, Option<String>)>,
    /// The JSON of a body's system prompt, if that changed.
    pub system: Option<String>,
}

impl Edits {
    pub(crate) fn of(outgoing: Outgoing) -> Self {
        let edit = |sent: Sent| (sent.turn, if let Cow::Owned(json) = sent.json { Some(json) } else { None });
        Self { messages: outgoing.messages.into_iter().map(edit).collect(), system: outgoing.system }
    }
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
