//! Measures what survives compaction: whether a fact is still in the context, not how well a model then uses it.

mod audit;
mod case;
mod derive;
mod judge;
mod probe;
mod replay;
mod score;

pub use audit::{Audit, Marks, audit};
pub use case::{Case, read_cases};
pub use probe::{Probe, ProbeKind};
pub use replay::{Contender, Prices};
pub use score::{Finding, Score, Tally};

use std::time::Instant;

use crate::model::Summarizer;
use crate::{Error, Result, Settings, Size};

/// How cases are run.
#[derive(Clone, Copy, Default)]
pub struct Method<'m> {
    /// A model to ask each probe's question.
    pub judge: Option<&'m dyn Summarizer>,
    /// Replay the conversation turn by turn, as an application would.
    pub live: bool,
    /// End the history with each probe's question, which lets recall work.
    pub asked: bool,
    /// Multiplies each case's own budget.
    pub scale: Option<f64>,
    pub prices: Prices,
}

/// Runs one case. A budget in `settings` takes the place of the case's own.
pub fn run(case: &Case, contender: Contender, settings: &Settings, method: Method) -> Result<Score> {
    let scaled = |budget: usize| Size::Tokens((budget as f64 * method.scale.unwrap_or(1.0)) as usize);
    let settings = Settings { budget: settings.budget.or(case.budget.map(scaled)), ..settings.clone() }.unarchived();
    let mut score = Score::default();
    for (request, probes) in case.trials(method.asked)? {
        let started = Instant::now();
        match replay::replay(&request, contender, &settings, method) {
            Ok(replayed) => {
                score.seconds += started.elapsed().as_secs_f64();
                score.add_trial(&case.id, &request, probes, &replayed)?;
                if let Some(model) = method.judge {
                    judge::judge(model, &case.id, &replayed.request, probes, &mut score)?;
                }
            }
            Err(error @ (Error::CannotFit { .. } | Error::Check(_))) => score.add_fault(&case.id, probes, &error),
            Err(error) => return Err(error),
        }
    }
    Ok(score)
}
