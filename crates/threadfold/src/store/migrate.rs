//! Brings a store to this release's format.

use threadfold_core::{Error, Result};

use super::sql::{Access, Connection};

/// The step to each version from the one before. A released step never changes.
const STEPS: [&str; 1] = [include_str!("../../migrations/1.sql")];

fn version(connection: &mut dyn Connection) -> Result<usize> {
    if !connection.has_table("threadfold_format")? {
        return Ok(0);
    }
    match connection.first("SELECT max(version) FROM threadfold_format", &[])?.map_or(0, |mut row| row.count()) {
        found if found > STEPS.len() => Err(Error::NewerStore { found, known: STEPS.len() }),
        found => Ok(found),
    }
}

/// A store from a newer release is refused before anything is written.
pub fn to_current(connection: &mut dyn Connection) -> Result<()> {
    let is_current = version(connection)? == STEPS.len();
    connection.configure()?;
    if is_current {
        return Ok(());
    }
    connection.transaction(Access::Exclusive, |connection| {
        let (bytes, serial) = connection.types();
        // Another process may have got here first.
        for (done, step) in STEPS.iter().enumerate().skip(version(connection)?) {
            connection.script("CREATE TABLE IF NOT EXISTS threadfold_format (version BIGINT PRIMARY KEY)")?;
            connection.script(&step.replace("{bytes}", bytes).replace("{serial}", serial))?;
            connection.query("INSERT INTO threadfold_format VALUES ($1)", &[(done + 1).into()])?;
        }
        Ok(())
    })
}
