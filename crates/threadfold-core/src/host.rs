//! What the engine asks of its caller. The engine itself does no I/O.

use crate::error::{Error, Result};
use crate::summary::{Digest, Job};
use crate::wire::Role;

/// What became of a request for a model's summary.
#[derive(Debug, Clone, Default)]
pub struct Summarized {
    /// The newest digest that the model has finished, perhaps of fewer turns than were asked for.
    pub digest: Option<Digest>,
    /// Why the model did not cover the turns.
    pub fallback: Option<String>,
    /// The model was asked and failed, as opposed to not being ready.
    pub has_failed: bool,
    pub warnings: Vec<String>,
}

/// Makes a fold's job, given the summarizer's window and the digest to go on from.
pub type MakeJob<'j> = dyn Fn(Option<usize>, Option<&Digest>) -> Result<Job> + 'j;

/// What the provider's answers have shown about one conversation's size.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Estimate {
    /// The provider's tokens for each one that threadfold counts.
    pub correction: f64,
    /// A size, as threadfold counts, that the provider has refused to go past.
    pub cap: Option<usize>,
}

impl Default for Estimate {
    fn default() -> Self {
        Self { correction: 1.0, cap: None }
    }
}

impl Estimate {
    /// A count in the provider's tokens.
    pub fn corrected(&self, tokens: usize) -> usize {
        (tokens as f64 * self.correction) as usize
    }
}

pub trait Host {
    fn estimate(&self) -> Estimate {
        Estimate::default()
    }

    /// False while a fold awaits review: no other is made, and the request may be over its budget.
    fn may_fold(&self) -> bool {
        true
    }

    /// The name of the model summarizer, if there is one.
    fn summarizer(&self) -> Option<String> {
        None
    }

    /// Runs the job that `job` makes.
    fn summarize(&self, _job: &MakeJob, _previous: Option<&Digest>) -> Result<Summarized> {
        Ok(Summarized::default())
    }

    /// A topic, numbered from 0, for each text.
    fn cluster(&self, _texts: &[String], _count: Option<usize>) -> Result<Vec<usize>> {
        Err(Error::Settings("the topics strategy needs the \"topics\" feature".into()))
    }

    /// A message's importance from 0 to 1, in place of the built-in score.
    fn importance(&self, _role: Role, _text: &str) -> Option<f32> {
        None
    }
}
