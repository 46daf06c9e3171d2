//! Folds that wait for a person.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use threadfold_core::{Error, Key, Report, Result, State};

use super::read::{ENTRY, event_and_state, find};
use super::record::json;
use super::sql::{Access, Param};
use super::{FoldEntry, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Put to use with no review.
    Used,
    /// Made only to show what would have happened.
    Shadow,
    Pending,
    Approved,
    Rejected,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::Shadow => "shadow",
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Rejected => "rejected",
        }
    }

    pub(super) fn from_name(name: &str) -> Self {
        [Self::Shadow, Self::Pending, Self::Approved, Self::Rejected]
            .into_iter()
            .find(|status| status.name() == name)
            .unwrap_or(Self::Used)
    }
}

/// Why a fold was held, and what was decided.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Review {
    pub reason: String,
    /// The turns with a flagged word that the fold drops. After a rejection, they stay verbatim.
    pub flagged_turns: Vec<usize>,
    pub decided_by: Option<String>,
    pub decided_at: Option<Timestamp>,
    pub note: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Approve,
    /// The next attempt keeps the flagged turns verbatim, and these too.
    Reject {
        keep: Vec<usize>,
    },
}

impl Store {
    /// Decides a pending fold, once.
    pub fn decide(&self, id: &str, verdict: &Verdict, by: &str, note: Option<&str>) -> Result<FoldEntry> {
        self.with(|connection| {
            connection.transaction(Access::Exclusive, |connection| {
                let mut entry = find(connection, id)?;
                if entry.status != Status::Pending {
                    return Err(Error::NotFound(format!(
                        "fold {} is {}, not pending",
                        entry.compression_id,
                        entry.status.name()
                    )));
                }
                let review = entry.review.get_or_insert_default();
                (review.decided_by, review.decided_at) = (Some(by.to_owned()), Some(Timestamp::now()));
                review.note = note.map(|note| threadfold_core::Redactor::default().mask(note).into_owned());
                entry.status = Status::Approved;
                if let Verdict::Reject { keep } = verdict {
                    if let Some(turn) = keep.iter().find(|&&turn| turn >= entry.turns) {
                        return Err(Error::NotFound(format!("the fold has no turn {turn}")));
                    }
                    entry.status = Status::Rejected;
                    review.flagged_turns.extend(keep);
                }
                let review = json(review);
                let params = [entry.status.name().into(), review.as_str().into(), entry.number.into()];
                connection.query("UPDATE threadfold_folds SET status = $1, review = $2 WHERE number = $3", &params)?;
                Ok(entry)
            })
        })
    }

    /// The folds of this conversation that were ever held, oldest first.
    pub(crate) fn reviews(&self, chain: &[Key]) -> Result<Vec<FoldEntry>> {
        let keys: Vec<Param> = chain.iter().map(Param::from).collect();
        let rows = self.with(|connection| {
            connection.for_each_of(&format!("{ENTRY} WHERE key IN {{}} AND review IS NOT NULL"), &keys)
        })?;
        let mut entries: Vec<FoldEntry> = rows.into_iter().map(FoldEntry::read).collect::<Result<_>>()?;
        entries.sort_by_key(|entry| (entry.turns, entry.number));
        entries.dedup_by_key(|entry| entry.number);
        Ok(entries)
    }

    pub fn count_pending(&self) -> Result<usize> {
        let sql = "SELECT count(*) FROM threadfold_folds WHERE status = 'pending'";
        Ok(self.with(|connection| connection.first(sql, &[]))?.map_or(0, |mut row| row.count()))
    }

    /// How many of a tenant's folds are pending or approved.
    pub(crate) fn count_held(&self, tenant: &str) -> Result<usize> {
        let sql = "SELECT count(*) FROM threadfold_folds WHERE status IN ('pending', 'approved') AND tenant = $1";
        Ok(self.with(|connection| connection.first(sql, &[tenant.into()]))?.map_or(0, |mut row| row.count()))
    }

    pub(crate) fn reviewed(&self, entry: &FoldEntry) -> Result<(Report, State)> {
        self.with(|connection| event_and_state(connection, entry.number))
    }
}
