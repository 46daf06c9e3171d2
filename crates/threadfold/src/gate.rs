//! The review gate: which folds wait for a person, and what their decisions mean for the next request.

use threadfold_core::{History, Key, Result, Settings, State};

use crate::store::{FoldEntry, Review, Status, Store};

/// The folds of one conversation that were held, oldest first.
#[derive(Default)]
pub struct Gate(Vec<FoldEntry>);

impl Gate {
    pub fn of(store: &Store, chain: &[Key]) -> Result<Self> {
        store.reviews(chain).map(Self)
    }

    fn with(&self, status: Status) -> impl DoubleEndedIterator<Item = &FoldEntry> {
        self.0.iter().filter(move |entry| entry.status == status)
    }

    fn flagged(&self, status: Status) -> impl Iterator<Item = usize> {
        self.with(status).flat_map(|entry| &entry.review).flat_map(|review| review.flagged_turns.iter().copied())
    }

    pub fn pending(&self) -> Option<&FoldEntry> {
        self.with(Status::Pending).next()
    }

    pub fn approved(&self) -> Option<&FoldEntry> {
        self.with(Status::Approved).next_back()
    }

    pub fn rejections(&self) -> usize {
        self.with(Status::Rejected).count()
    }

    /// The turns that a reviewer would not have dropped.
    pub fn pins(&self) -> impl Iterator<Item = usize> {
        self.flagged(Status::Rejected)
    }

    /// Why a new fold must wait, if it must. A turn whose dropping was approved once is not asked about again.
    pub fn hold(&self, store: &Store, history: &History, state: &State, settings: &Settings) -> Result<Option<Review>> {
        let cleared: Vec<usize> = self.flagged(Status::Approved).collect();
        let is_flagged = |&turn: &usize| {
            !settings.review_word.is_empty()
                && state.hides(turn)
                && !cleared.contains(&turn)
                && history.mentions(turn, &settings.review_word)
        };
        let flagged_turns: Vec<usize> = (0..history.len()).filter(is_flagged).collect();
        // With no turn to keep, the next attempt may be the very fold that was refused.
        let is_refused_outright = |entry: &FoldEntry| {
            entry.status == Status::Rejected && entry.review.iter().all(|review| review.flagged_turns.is_empty())
        };
        let first = settings.review_first.unwrap_or(0);
        let reason = if !flagged_turns.is_empty() {
            "it drops a turn with a flagged word".to_owned()
        } else if self.0.last().is_some_and(is_refused_outright) {
            "the fold before it was rejected".to_owned()
        } else if first > 0 && store.count_held(settings.tenant_name())? < first {
            format!("it is one of the first {first} folds")
        } else {
            return Ok(None);
        };
        Ok(Some(Review { reason, flagged_turns, ..Review::default() }))
    }
}
