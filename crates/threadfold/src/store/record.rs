//! What a compactor writes to the store, and finds there again.

use std::borrow::Cow;

use threadfold_core::{DropReason, DroppedTurn, History, Key, Report, Result, State};

use super::sql::{Access, BATCH, Connection, Param, Row};
use super::{Review, Status, Store};

pub struct NewFold<'n, 'a> {
    pub history: &'n History<'a>,
    pub chain: &'n [Key],
    pub state: &'n State,
    pub report: &'n Report,
    pub tenant: &'n str,
    pub label: &'n str,
    pub is_live: bool,
    pub status: Status,
    pub review: Option<Review>,
}

const KEPT: char = '.';
const FATES: [(char, DropReason); 5] = [
    ('s', DropReason::Summarized),
    ('r', DropReason::NoRoom),
    ('d', DropReason::Repeat),
    ('e', DropReason::NoContent),
    ('t', DropReason::Reasoning),
];

pub(super) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("records have only string keys")
}

/// An event without its two lists of turns, and those lists as one letter a turn.
fn pack(report: &Report) -> (String, String) {
    let mut report = report.clone();
    let mut fates = vec![KEPT; std::mem::take(&mut report.retained_turns).len() + report.dropped_turns.len()];
    for dropped in std::mem::take(&mut report.dropped_turns) {
        fates[dropped.turn] = FATES.iter().find(|fate| fate.1 == dropped.reason).map_or('r', |fate| fate.0);
    }
    (json(&report), fates.into_iter().collect())
}

/// Reads the `event` and `fates` columns.
pub(super) fn unpack(row: &mut Row) -> Result<Report> {
    let mut report: Report = row.json()?;
    for (turn, letter) in row.text().chars().enumerate() {
        match FATES.iter().find(|fate| fate.0 == letter) {
            Some(&(_, reason)) => report.dropped_turns.push(DroppedTurn { turn, reason }),
            None => report.retained_turns.push(turn),
        }
    }
    Ok(report)
}

/// The row for the latest of `keys` that has one. The statement's first column is the key.
fn latest(connection: &mut dyn Connection, sql: &str, keys: &[Key]) -> Result<Option<Row>> {
    for batch in keys.rchunks(BATCH) {
        let rows = connection.for_each_of(sql, &batch.iter().map(Param::from).collect::<Vec<_>>())?;
        let placed = rows.into_iter().map(|mut row| {
            let key = row.bytes();
            (batch.iter().position(|known| known.0[..] == key), row)
        });
        if let Some((_, row)) = placed.max_by_key(|(position, _)| *position) {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

impl Store {
    /// The state recorded at the latest of these keys.
    pub(crate) fn latest_state(&self, keys: &[Key]) -> Result<Option<State>> {
        let row = self
            .with(|connection| latest(connection, "SELECT key, state FROM threadfold_states WHERE key IN {}", keys))?;
        row.map(|mut row| row.json()).transpose()
    }

    /// Records a state of an archived fold. If another is there for its key, and is not the one of the fold that it
    /// `replaces`, that one stands and is returned.
    pub(crate) fn record_state(&self, state: &State, replaces: Option<&str>) -> Result<Option<State>> {
        self.with(|connection| {
            connection.transaction(Access::Write, |connection| {
                // The fold may have been erased, or made while the store was down; its text must not come in this way.
                let is_archived = connection
                    .first("SELECT number FROM threadfold_folds WHERE id = $1", &[state.fold_id().into()])?
                    .is_some();
                if is_archived { claim(connection, state, replaces) } else { Ok(None) }
            })
        })
    }

    /// Archives a fold with its turns, all or nothing. For a live fold that is put to use, as `record_state`.
    pub(crate) fn record_fold(&self, fold: &NewFold, replaces: Option<&str>) -> Result<Option<State>> {
        self.with(|connection| {
            connection.transaction(Access::Write, |connection| {
                let rival = if fold.is_live { claim(connection, fold.state, replaces)? } else { None };
                if rival.is_none() {
                    insert(connection, fold)?;
                }
                Ok(rival)
            })
        })
    }

    /// Archives a fold for review, unless its conversation has one waiting. Returns the id of the one that waits.
    pub(crate) fn hold_fold(&self, fold: &NewFold) -> Result<String> {
        self.with(|connection| {
            connection.transaction(Access::Exclusive, |connection| {
                let sql = "SELECT key, id FROM threadfold_folds WHERE key IN {} AND status = 'pending'";
                match latest(connection, sql, fold.chain)? {
                    Some(mut row) => Ok(row.text()),
                    None => insert(connection, fold).map(|()| fold.state.fold_id().to_owned()),
                }
            })
        })
    }
}

fn claim(connection: &mut dyn Connection, state: &State, replaces: Option<&str>) -> Result<Option<State>> {
    let (key, text) = (state.key(), json(state));
    let sql = "INSERT INTO threadfold_states VALUES ($1, $2, $3) ON CONFLICT (key) \
               DO UPDATE SET fold = $2, state = $3 WHERE threadfold_states.fold = $4 RETURNING fold";
    if connection
        .first(sql, &[(&key).into(), state.fold_id().into(), text.as_str().into(), Param::Text(replaces)])?
        .is_some()
    {
        return Ok(None);
    }
    connection
        .first("SELECT state FROM threadfold_states WHERE key = $1", &[(&key).into()])?
        .map(|mut row| row.json())
        .transpose()
}

fn insert(connection: &mut dyn Connection, fold: &NewFold) -> Result<()> {
    let NewFold { history, chain, state, report, .. } = *fold;
    let parent = latest(connection, "SELECT key, number, turns FROM threadfold_folds WHERE key IN {}", chain)?;
    let (parent, inherited) = parent.map_or((None, 0), |mut row| (row.maybe_number(), row.count()));
    let (key, review) = (chain.last().copied().unwrap_or_default(), fold.review.as_ref().map(json));
    let columns = [
        state.fold_id().into(),
        Param::Number(parent),
        (&key).into(),
        history.len().into(),
        report.time.map_or(0, |time| time.as_millisecond()).into(),
        fold.tenant.into(),
        fold.label.into(),
        i64::from(fold.is_live).into(),
        fold.status.name().into(),
        report.strategy.as_str().into(),
        report.model.as_str().into(),
        Param::Text(report.fallback.as_deref()),
        report.tokens_before.into(),
        report.tokens_after.into(),
        Param::Text(review.as_deref()),
    ];
    let sql = format!(
        "INSERT INTO threadfold_folds (id, parent, key, turns, time, tenant, label, is_live, status, strategy, model, \
         fallback, tokens_before, tokens_after, review) VALUES {} ON CONFLICT DO NOTHING RETURNING number",
        super::sql::placeholders(1, columns.len())
    );
    let Some(number) = connection.first(&sql, &columns)?.map(|mut row| row.number()) else { return Ok(()) };
    let ((event, fates), state) = (pack(report), json(state));
    connection.insert_new(
        "threadfold_events",
        &[[number.into(), event.as_str().into(), fates.as_str().into(), state.as_str().into()]],
    )?;

    // What the leading system messages say is no part of a key, so each fold has its own.
    let turns: Vec<usize> = (0..history.len()).filter(|&turn| turn < history.lead() || turn >= inherited).collect();
    let (root, frame) = (Key::root(fold.tenant), history.masked_frame());
    let masked =
        turns.iter().zip(history.masked_turns(&turns, &root)).map(|(&turn, (hash, body))| (hash, turn as i64, body));
    let mut bodies: Vec<(Key, i64, Cow<str>)> =
        masked.chain([(root.then(frame.as_bytes()), -1, frame.into())]).collect();
    connection.insert_new(
        "threadfold_turns",
        &bodies.iter().map(|(hash, turn, _)| [number.into(), (*turn).into(), hash.into()]).collect::<Vec<_>>(),
    )?;
    // In one order for every writer, so that two cannot wait for each other.
    bodies.sort_unstable_by_key(|body| body.0.0);
    connection.insert_new(
        "threadfold_messages",
        &bodies.iter().map(|(hash, _, body)| [hash.into(), body.as_ref().into()]).collect::<Vec<_>>(),
    )
}
