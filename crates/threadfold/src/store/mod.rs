//! The archive of folds and their turns, in SQLite or PostgreSQL.

mod erase;
mod migrate;
mod postgres;
mod read;
mod record;
mod review;
mod sql;
mod sqlite;
mod traffic;

pub use erase::{Erasure, Selection};
pub use read::{ArchivedFold, DayTotal, Filter, FoldEntry};
pub(crate) use record::NewFold;
pub use review::{Review, Status, Verdict};
pub use traffic::{DayTraffic, Traffic};

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use threadfold_core::{Error, Result};

use sql::Connection;

const MOST_IDLE_CONNECTIONS: usize = 8;

/// A store. It connects when it is first used, and again after a failure.
pub struct Store {
    location: String,
    idle: Mutex<Vec<Box<dyn Connection>>>,
}

impl Store {
    /// `location` is a SQLite file, which is made if need be, or a `postgres://` URL.
    pub fn new(location: &str) -> Result<Self> {
        let store = Self { location: location.to_owned(), idle: Mutex::default() };
        if location.is_empty() || (location.contains("://") && !store.is_postgres()) {
            return Err(Error::Settings("store must be a SQLite file or a postgres:// URL".into()));
        }
        if location == ":memory:" || location.starts_with("file::memory:") {
            let advice = "leave store out to keep folds in memory, or give the command --no-store";
            return Err(Error::Settings(format!("store cannot be {location:?}; {advice}")));
        }
        Ok(store)
    }

    fn is_postgres(&self) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| self.location.starts_with(scheme))
    }

    /// Whether there is anything at its location. Reading is no reason to make a file.
    pub fn exists(&self) -> bool {
        self.is_postgres() || Path::new(&self.location).exists()
    }

    /// Its location with no password.
    pub fn name(&self) -> &str {
        if !self.is_postgres() {
            return &self.location;
        }
        let address = self.location.rsplit(['@']).next().unwrap_or_default();
        address.split('?').next().filter(|_| !self.location.contains("password=")).unwrap_or("PostgreSQL")
    }

    /// Connects now, and fails if that cannot be done.
    pub fn check(&self) -> Result<()> {
        self.with(|connection| connection.script("SELECT 1"))
    }

    fn connect(&self) -> Result<Box<dyn Connection>> {
        let mut connection: Box<dyn Connection> = match self.is_postgres() {
            true => Box::new(postgres::Postgres::connect(&self.location)?),
            false => Box::new(sqlite::Sqlite::open(Path::new(&self.location))?),
        };
        migrate::to_current(connection.as_mut())?;
        Ok(connection)
    }

    fn with<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let pooled = idle().pop();
        // A server that restarted has closed its old connections; that is no reason to fail.
        let pooled = pooled.and_then(|mut connection| {
            if !self.is_postgres() || connection.script("").is_ok() {
                return Some(connection);
            }
            // The others are as old, and each could take a timeout to show it.
            idle().clear();
            None
        });
        let done = pooled.map_or_else(|| self.connect(), Ok).and_then(|mut connection| {
            let done = work(connection.as_mut());
            let mut idle = idle();
            if !matches!(done, Err(Error::Store(_))) && idle.len() < MOST_IDLE_CONNECTIONS {
                idle.push(connection);
            }
            done
        });
        done.map_err(|error| match error {
            Error::Store(cause) => Error::Store(format!("{}: {cause}", self.name())),
            other => other,
        })
    }
}
