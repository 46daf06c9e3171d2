//! What can be done with a fold from the store.

use serde::Serialize;
use threadfold_core::{DropReason, Error, History, Hit, RedactScope, Redactor, Report, Result, Role, Settings};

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
    pub(crate) fn history(&self, settings: &Settings) -> Result<History<'_>> {
        History::read(&self.original, settings, None)
    }

    pub(crate) fn settings(&self) -> Result<Settings> {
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
        let settings = self.settings()?;
        let history = self.history(&settings)?.with_redactor(Redactor::new(&settings)?);
        Ok(history.search(query, most, |turn| self.state.hides(turn)))
    }

    /// The same cut again, with the recorded settings but for those set in `changes`. Nothing is archived.
    pub fn replay(&self, changes: &Settings) -> Result<Report> {
        let settings = changes.over(self.event.settings.clone())?.unarchived();
        if settings.summarizer.as_deref().is_some_and(|summarizer| summarizer != "builtin") {
            self.check_safeguards(changes)?;
        }
        let compactor = Compactor::new(settings)?;
        let settings = compactor.settings();
        let history = self.history(settings)?.with_redactor(compactor.services.redactor_for(settings));
        let host = Call::once(&compactor.services, settings);
        let keeps_size = changes.budget.or(changes.trigger).or(changes.target).is_none();
        threadfold_core::replay(&history, &self.state, settings, &host, self.entry.live, keeps_size)
    }

    /// Without them, the turns would go to another server than they did, or with values that it was not to see.
    fn check_safeguards(&self, changes: &Settings) -> Result<()> {
        let stated = changes.changed();
        let is_missing = |name: &&String| match name.as_str() {
            "summarizer-url" => changes.summarizer.is_none() && changes.summarizer_url.is_none(),
            DETECTOR => changes.redact_pattern.is_empty() && changes.redact_value.is_empty(),
            name => !stated.contains_key(name),
        };
        self.event.withheld_settings.iter().find(is_missing).map_or(Ok(()), |name| {
            let remedy = if name == DETECTOR { "give patterns or values in its place" } else { "state it again" };
            Err(Error::Settings(format!(
                "the fold was made with {name}, which is not archived; {remedy}, or replay with the builtin summarizer"
            )))
        })
    }
}

const DETECTOR: &str = "a redaction function";

/// What kept a fold's turns from a third party, and is too private to archive.
pub(crate) fn withheld_settings(settings: &Settings, has_detector: bool) -> Vec<String> {
    // In the other scope the archive itself is masked.
    let is_stored_plain = settings.redact_scope == Some(RedactScope::Summarizer);
    let safeguards = [
        ("summarizer-url", settings.summarizer_url.is_some()),
        ("redact-pattern", is_stored_plain && !settings.redact_pattern.is_empty()),
        ("redact-value", is_stored_plain && !settings.redact_value.is_empty()),
        (DETECTOR, is_stored_plain && has_detector),
    ];
    safeguards.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| name.into()).collect()
}
