//! Daily totals of what a proxy passed on.

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use threadfold_core::Result;

use super::Store;
use super::read::{MILLISECONDS_A_DAY, day};
use super::sql::{Param, Row};
use crate::Receipt;

/// Costs are in tokens at the full input price, allowing for the prompt cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Traffic {
    pub requests: usize,
    pub tokens_before: usize,
    pub tokens_after: usize,
    pub cost_before: usize,
    pub cost_after: usize,
}

/// The traffic of one day, in UTC.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DayTraffic {
    pub day: Date,
    #[serde(flatten)]
    pub traffic: Traffic,
}

impl From<&Receipt> for Traffic {
    fn from(receipt: &Receipt) -> Self {
        let Receipt { tokens_before, tokens_after, cost_before, cost_after, .. } = *receipt;
        Self {
            requests: 1,
            tokens_before,
            tokens_after,
            cost_before: cost_before.round() as usize,
            cost_after: cost_after.round() as usize,
        }
    }
}

impl std::ops::AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.tokens_before += other.tokens_before;
        self.tokens_after += other.tokens_after;
        self.cost_before += other.cost_before;
        self.cost_after += other.cost_after;
    }
}

impl Store {
    /// Adds to today's totals. No request waits for this, so the store's upkeep is done here too.
    pub fn add_traffic(&self, traffic: Traffic) -> Result<()> {
        if traffic.requests == 0 {
            return Ok(());
        }
        let sql = "INSERT INTO threadfold_traffic AS t VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (day) DO UPDATE SET \
                   requests = t.requests + $2, tokens_before = t.tokens_before + $3, tokens_after = t.tokens_after + $4, \
                   cost_before = t.cost_before + $5, cost_after = t.cost_after + $6";
        let Traffic { requests, tokens_before, tokens_after, cost_before, cost_after } = traffic;
        let today = (Timestamp::now().as_millisecond() / MILLISECONDS_A_DAY) as usize;
        let params = [today, requests, tokens_before, tokens_after, cost_before, cost_after].map(Param::from);
        self.with(|connection| {
            connection.query(sql, &params)?;
            // The totals are in, and a failure here must not have them added again.
            connection.checkpoint().or(Ok(()))
        })
    }

    /// Each day that had traffic, oldest first.
    pub fn traffic(&self) -> Result<Vec<DayTraffic>> {
        let sql = "SELECT day, requests, tokens_before, tokens_after, cost_before, cost_after FROM threadfold_traffic ORDER BY day";
        let read = |mut row: Row| DayTraffic {
            day: day(row.number()),
            traffic: Traffic {
                requests: row.count(),
                tokens_before: row.count(),
                tokens_after: row.count(),
                cost_before: row.count(),
                cost_after: row.count(),
            },
        };
        Ok(self.with(|connection| connection.query(sql, &[]))?.into_iter().map(read).collect())
    }
}
