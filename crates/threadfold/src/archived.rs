//! What can be done with a fold from the store.

use serde::Serialize;
use threadfold_core::{DropReason, History, Hit, Report, Result, Role, Settings};

use crate::Compactor;
use crate::services::Call;
use crate::store::ArchivedFold;

/// One turn of an archived history, and what the fold did with it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ArchivedTurn {
    pub turn: usize,
    pub role: &'static str,
    pub text: String,
    /// `None` if it was kept.
    pub dropped: Option<DropReason>,
}

impl ArchivedFold {
    fn history(&self, settings: &Settings) -> Result<History<'_>> {
        History::read(&self.original, settings, None)
    }

    fn settings(&self) -> Result<Settings> {
        Settings::default().over(self.event.settings.clone())
    }

    pub fn turns(&self) -> Result<Vec<ArchivedTurn>> {
        let history = self.history(&self.settings()?)?;
        let mut dropped = self.event.dropped_turns.iter().peekable();
        let turn = |turn| ArchivedTurn {
            turn,
            role: match history.role(turn) {
                Role::System => "system",
                Role::User => "user",
                Role::Assistant => "assistant",
                Role::Tool => "tool",
            },
            text: history.readable(turn).collect::<Vec<_>>().join(" "),
            dropped: dropped.next_if(|dropped| dropped.turn == turn).map(|dropped| dropped.reason),
        };
        Ok((0..history.len()).map(turn).collect())
    }

    /// The folded passages that match a query, best first.
    pub fn recall(&self, query: &str, most: usize) -> Result<Vec<Hit>> {
        Ok(threadfold_core::search(&self.history(&self.settings()?)?, &self.state, query, most))
    }

    /// The same cut again, with the recorded settings but for those set in `changes`. Nothing is archived.
    pub fn replay(&self, changes: &Settings) -> Result<Report> {
        let settings = changes.over(self.event.settings.clone())?.unarchived();
        let compactor = Compactor::new(settings)?;
        let settings = compactor.settings();
        let history = self.history(settings)?.with_redactor(compactor.services.redactor_for(settings));
        let host = Call::once(&compactor.services, settings);
        let keeps_size = changes.budget.or(changes.trigger).or(changes.target).is_none();
        threadfold_core::replay(&history, &self.state, settings, &host, self.entry.live, keeps_size)
    }
}
