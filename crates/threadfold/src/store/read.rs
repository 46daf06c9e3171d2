//! Listing folds, and getting one back with its history.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;
use threadfold_core::{Error, Report, Result, State};

use super::record::unpack;
use super::sql::{Access, Connection, Param, Row};
use super::{Review, Status, Store};

pub(super) const MILLISECONDS_A_DAY: i64 = 86_400_000;
/// Fewer characters of an id would too easily name the wrong fold.
const SHORTEST_ID: usize = 6;

/// Which folds to list. What is unset does not narrow them.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub tenant: Option<String>,
    pub label: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub status: Option<Status>,
    /// Only those in which a model summarizer failed.
    pub fallback: bool,
}

/// A fold as a list shows it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FoldEntry {
    #[serde(skip)]
    pub(super) number: i64,
    pub compression_id: String,
    pub turns: usize,
    pub time: Timestamp,
    pub tenant: String,
    pub label: String,
    pub live: bool,
    pub status: Status,
    pub strategy: String,
    pub model: String,
    pub fallback: Option<String>,
    pub tokens_before: usize,
    pub tokens_after: usize,
    pub review: Option<Review>,
}

pub(super) const ENTRY: &str = "SELECT number, id, turns, time, tenant, label, is_live, status, strategy, model, \
                                fallback, tokens_before, tokens_after, review FROM threadfold_folds";

/// The folds of one day, in UTC.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DayTotal {
    pub day: Date,
    pub folds: usize,
    pub fallbacks: usize,
    pub tokens_before: usize,
    pub tokens_after: usize,
}

/// A fold with all that was recorded of it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ArchivedFold {
    pub entry: FoldEntry,
    pub event: Report,
    pub state: State,
    /// The request as it came, but for masked values.
    pub original: String,
}

fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// The day with this number, counted from 1970.
pub(super) fn day(number: i64) -> Date {
    TimeZone::UTC.to_datetime(time(number * MILLISECONDS_A_DAY)).date()
}

impl FoldEntry {
    pub(super) fn read(mut row: Row) -> Result<Self> {
        Ok(Self {
            number: row.number(),
            compression_id: row.text(),
            turns: row.count(),
            time: time(row.number()),
            tenant: row.text(),
            label: row.text(),
            live: row.number() != 0,
            status: Status::from_name(&row.text()),
            strategy: row.text(),
            model: row.text(),
            fallback: row.maybe_text(),
            tokens_before: row.count(),
            tokens_after: row.count(),
            review: row.json()?,
        })
    }
}

impl Filter {
    pub(super) fn clause(&self) -> (String, Vec<Param<'_>>) {
        let tests = [
            ("tenant =", self.tenant.as_deref().map(Param::from)),
            ("label =", self.label.as_deref().map(Param::from)),
            ("time >=", self.since.map(|time| time.as_millisecond().into())),
            ("time <", self.until.map(|time| time.as_millisecond().into())),
            ("status =", self.status.map(|status| status.name().into())),
        ];
        let (tests, params): (Vec<&str>, Vec<Param>) =
            tests.into_iter().filter_map(|(test, param)| Some((test, param?))).unzip();
        let tests: String =
            tests.iter().enumerate().map(|(index, test)| format!(" AND {test} ${}", index + 1)).collect();
        (format!("WHERE {}{tests}", if self.fallback { "fallback IS NOT NULL" } else { "1 = 1" }), params)
    }
}

/// The fold whose id starts with `id`.
pub(super) fn find(connection: &mut dyn Connection, id: &str) -> Result<FoldEntry> {
    let id = id.trim().to_ascii_lowercase();
    if id.len() < SHORTEST_ID || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Error::NotFound(format!(
            "\"{id}\" is not a fold id, or its first {SHORTEST_ID} characters or more"
        )));
    }
    let last = format!("{id:f<16}");
    let mut rows = connection
        .query(&format!("{ENTRY} WHERE id >= $1 AND id <= $2 LIMIT 2"), &[id.as_str().into(), last.as_str().into()])?;
    match (rows.pop(), rows.is_empty()) {
        (Some(row), true) => FoldEntry::read(row),
        (Some(_), false) => Err(Error::NotFound(format!("more than one fold starts with {id}"))),
        (None, _) => Err(no_fold(&id)),
    }
}

fn no_fold(id: &str) -> Error {
    Error::NotFound(format!("there is no fold {id}"))
}

pub(super) fn event_and_state(connection: &mut dyn Connection, fold: i64) -> Result<(Report, State)> {
    let row = connection.first("SELECT event, fates, state FROM threadfold_events WHERE fold = $1", &[fold.into()])?;
    let mut row = row.ok_or(Error::Store("a fold's event is missing".into()))?;
    Ok((unpack(&mut row)?, row.json()?))
}

impl Store {
    /// The newest `limit` folds, newest first.
    pub fn log(&self, filter: &Filter, limit: usize) -> Result<Vec<FoldEntry>> {
        let (clause, mut params) = filter.clause();
        params.push(limit.into());
        let sql = format!("{ENTRY} {clause} ORDER BY time DESC, number DESC LIMIT ${}", params.len());
        self.with(|connection| connection.query(&sql, &params))?.into_iter().map(FoldEntry::read).collect()
    }

    /// Totals for each day that has folds, oldest first.
    pub fn totals(&self, filter: &Filter) -> Result<Vec<DayTotal>> {
        let (clause, params) = filter.clause();
        let sql = format!(
            "SELECT time / {MILLISECONDS_A_DAY}, count(*), count(fallback), CAST(sum(tokens_before) AS BIGINT), \
             CAST(sum(tokens_after) AS BIGINT) FROM threadfold_folds {clause} GROUP BY 1 ORDER BY 1"
        );
        let read = |mut row: Row| DayTotal {
            day: day(row.number()),
            folds: row.count(),
            fallbacks: row.count(),
            tokens_before: row.count(),
            tokens_after: row.count(),
        };
        Ok(self.with(|connection| connection.query(&sql, &params))?.into_iter().map(read).collect())
    }

    /// The fold with this id, or with an id that starts so.
    pub fn fold(&self, id: &str) -> Result<ArchivedFold> {
        self.fold_found_by(|connection| find(connection, id))
    }

    /// A tenant's fold, by its whole id. Another tenant's cannot be told from one that does not exist.
    pub(crate) fn fold_of(&self, tenant: &str, id: &str) -> Result<ArchivedFold> {
        if !self.exists() {
            return Err(no_fold(id));
        }
        self.fold_found_by(|connection| {
            let row =
                connection.first(&format!("{ENTRY} WHERE id = $1 AND tenant = $2"), &[id.into(), tenant.into()])?;
            FoldEntry::read(row.ok_or_else(|| no_fold(id))?)
        })
    }

    fn fold_found_by(&self, find: impl FnOnce(&mut dyn Connection) -> Result<FoldEntry>) -> Result<ArchivedFold> {
        self.with(|connection| {
            connection.transaction(Access::Read, |connection| {
                let entry = find(connection)?;
                let (event, state) = event_and_state(connection, entry.number)?;
                Ok(ArchivedFold { original: original(connection, &entry)?, entry, event, state })
            })
        })
    }
}

fn original(connection: &mut dyn Connection, entry: &FoldEntry) -> Result<String> {
    // Subqueries, since given joins a planner may read every turn in the store.
    let sql = "WITH RECURSIVE line (number, parent) AS (SELECT number, parent FROM threadfold_folds WHERE number = $1 \
               UNION ALL SELECT f.number, f.parent FROM threadfold_folds f JOIN line ON f.number = line.parent) \
               SELECT turn, (SELECT body FROM threadfold_messages WHERE hash = message) FROM threadfold_turns \
               WHERE fold IN (SELECT number FROM line) ORDER BY fold";
    // A later fold's frame and system messages take the place of its ancestors'.
    let mut bodies: Vec<Option<String>> = vec![None; entry.turns + 1];
    for mut row in connection.query(sql, &[entry.number.into()])? {
        if let Some(body) = usize::try_from(row.number() + 1).ok().and_then(|index| bodies.get_mut(index)) {
            *body = row.maybe_text();
        }
    }
    let bodies: Vec<String> =
        bodies.into_iter().collect::<Option<_>>().ok_or(Error::Store("a fold's turns are missing".into()))?;
    threadfold_core::reframe(&bodies[0], &bodies[1..])
}
