//! Erasing folds, with every message that nothing else uses.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use threadfold_core::Result;

use super::read::find;
use super::record::json;
use super::sql::{Access, Connection, Param, Row};
use super::{Filter, Store};

#[derive(Debug, Clone)]
pub enum Selection {
    Id(String),
    Matching(Filter),
}

/// The record that an erasure leaves. It holds no text of a conversation, and no label or tenant.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Erasure {
    pub time: Timestamp,
    pub folds: Vec<String>,
    pub messages: usize,
}

/// Folds by number, each with its id and its parent.
type Folds = BTreeMap<i64, (String, Option<i64>)>;

const FOLD: &str = "SELECT number, id, parent FROM threadfold_folds";

fn folds(rows: Vec<Row>) -> Folds {
    rows.into_iter().map(|mut row| (row.number(), (row.text(), row.maybe_number()))).collect()
}

fn numbers(folds: &Folds) -> Vec<Param<'static>> {
    folds.keys().map(|&number| number.into()).collect()
}

/// The folds selected; their descendants, which hold their text; and the ancestors that nothing else needs.
fn doomed(connection: &mut dyn Connection, selection: &Selection) -> Result<Folds> {
    let mut found = folds(match selection {
        Selection::Id(id) => {
            let number = find(connection, id)?.number;
            connection.query(&format!("{FOLD} WHERE number = $1"), &[number.into()])?
        }
        Selection::Matching(filter) => {
            let (clause, params) = filter.clause();
            connection.query(&format!("{FOLD} {clause}"), &params)?
        }
    });
    let mut doomed = Folds::new();
    while !found.is_empty() {
        let mut children = folds(connection.for_each_of(&format!("{FOLD} WHERE parent IN {{}}"), &numbers(&found))?);
        doomed.append(&mut found);
        children.retain(|number, _| !doomed.contains_key(number));
        found = children;
    }
    let mut parents: Vec<i64> = doomed.values().filter_map(|fold| fold.1).collect();
    while let Some(parent) = parents.pop() {
        if doomed.contains_key(&parent) {
            continue;
        }
        let mut family =
            folds(connection.query(&format!("{FOLD} WHERE number = $1 OR parent = $1"), &[parent.into()])?);
        if let Some(fold) = family.remove(&parent).filter(|_| family.keys().all(|child| doomed.contains_key(child))) {
            parents.extend(fold.1);
            doomed.insert(parent, fold);
        }
    }
    Ok(doomed)
}

impl Store {
    /// The ids of the folds that `forget` would erase.
    pub fn would_forget(&self, selection: &Selection) -> Result<Vec<String>> {
        let doomed =
            self.with(|connection| connection.transaction(Access::Read, |connection| doomed(connection, selection)))?;
        Ok(doomed.into_values().map(|fold| fold.0).collect())
    }

    pub fn forget(&self, selection: &Selection) -> Result<Erasure> {
        self.with(|connection| {
            let erasure = connection.transaction(Access::Exclusive, |connection| erase(connection, selection));
            // Also when there was nothing left to erase: an earlier run may have been stopped before this.
            connection.scrub().and(erasure)
        })
    }

    /// Every erasure so far, oldest first.
    pub fn erasures(&self) -> Result<Vec<Erasure>> {
        let rows =
            self.with(|connection| connection.query("SELECT record FROM threadfold_erasures ORDER BY number", &[]))?;
        rows.into_iter().map(|mut row| row.json()).collect()
    }
}

fn erase(connection: &mut dyn Connection, selection: &Selection) -> Result<Erasure> {
    let doomed = doomed(connection, selection)?;
    let (numbers, ids) = (numbers(&doomed), doomed.values().map(|fold| fold.0.as_str().into()).collect::<Vec<Param>>());
    let used = connection.for_each_of("DELETE FROM threadfold_turns WHERE fold IN {} RETURNING message", &numbers)?;
    let used: Vec<Vec<u8>> = used.into_iter().map(|mut row| row.bytes()).collect();
    let unused = "DELETE FROM threadfold_messages WHERE hash IN {} \
                  AND NOT EXISTS (SELECT 1 FROM threadfold_turns WHERE message = hash) RETURNING hash";
    let messages =
        connection.for_each_of(unused, &used.iter().map(|hash| Param::Bytes(hash)).collect::<Vec<_>>())?.len();
    connection.for_each_of("DELETE FROM threadfold_states WHERE fold IN {}", &ids)?;
    connection.for_each_of("DELETE FROM threadfold_events WHERE fold IN {}", &numbers)?;
    connection.for_each_of("DELETE FROM threadfold_folds WHERE number IN {}", &numbers)?;
    let erasure =
        Erasure { time: Timestamp::now(), folds: doomed.values().map(|fold| fold.0.clone()).collect(), messages };
    if !doomed.is_empty() {
        connection.query("INSERT INTO threadfold_erasures (record) VALUES ($1)", &[json(&erasure).as_str().into()])?;
    }
    Ok(erasure)
}
