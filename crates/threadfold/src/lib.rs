//! Keeps long LLM conversations inside a token budget without losing what matters.
//!
//! Requests go in and come out as JSON text, a list of messages or a whole request body, so that whatever
//! threadfold does not change keeps its bytes.
//!
//! ```
//! use threadfold::{Compactor, Settings};
//!
//! let messages = r#"[{"role": "user", "content": "Never call me; email only."}]"#;
//!
//! // One shot.
//! let result = threadfold::compact(messages, &Settings::with_budget(4000))?;
//! assert_eq!(result.request, messages);
//!
//! // A live conversation: keep the full history, and prepare it before every model call.
//! let compactor = Compactor::new(Settings::with_budget(4000))?;
//! let result = compactor.prepare(messages)?;
//! assert!(result.tokens_after <= 4000);
//! # Ok::<(), threadfold::Error>(())
//! ```

mod ahead;
mod archived;
mod checks;
mod compacted;
mod compactor;
pub mod eval;
mod gate;
mod ledger;
mod masking;
pub mod model;
mod pass;
pub mod recall;
mod runner;
mod services;
mod sizes;
pub mod store;
#[doc(hidden)]
pub mod typos;

pub use archived::ArchivedTurn;
pub use checks::is_mismatch;
pub use compacted::{Compacted, Edits};
pub use compactor::{Compactor, Options};
pub use sizes::{Feedback, Receipt};
pub use threadfold_core::{
    Detail, DropReason, DroppedTurn, Error, Fallback, Format, Hit, MAX_BYTES, MAX_DEPTH, MAX_MESSAGES, MAX_VALUES,
    Personal, Placement, RedactScope, Report, Result, Role, Settings, Size, State, Strategy, Usage, memory,
};

pub use threadfold_core::summary::{Preset, Removed, Run};

use threadfold_core::History;

/// Compacts a transcript once. With the built-in summarizer, the same request and settings always give the same bytes.
pub fn compact<'a>(request: &'a str, settings: &Settings) -> Result<Compacted<'a>> {
    Compactor::new(settings.clone())?.compact(request)
}

/// Where a request's tokens are, and how they were counted.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Count {
    #[serde(flatten)]
    pub usage: Usage,
    pub total: usize,
    pub messages: usize,
    pub format: Format,
    pub model: Option<String>,
    /// What text counts were multiplied by, for a model whose tokenizer is not public.
    pub safety_factor: f64,
}

/// Counts a request. Of the settings, only `model` and `format` matter.
pub fn count(request: &str, settings: &Settings) -> Result<Count> {
    let history = History::read(request, settings, None)?;
    checks::format(&history)?;
    let usage = history.usage();
    let safety_factor = history.counter.percent as f64 / 100.0;
    Ok(Count {
        usage,
        total: usage.total(),
        messages: history.len(),
        format: history.format,
        model: history.model,
        safety_factor,
    })
}
