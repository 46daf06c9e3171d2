//! SQLite, in a file that only its owner can read.

use std::fs::{DirBuilder, OpenOptions};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use threadfold_core::{Error, Result};

use super::sql::{Access, Cell, Connection, Param, Row};

const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Sqlite(rusqlite::Connection);

fn failed(error: impl ToString) -> Error {
    Error::Store(error.to_string())
}

/// SQLite gives its journal files the permissions of the database, so only that needs making here.
fn create_private(path: &Path) -> std::io::Result<()> {
    let (mut folders, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folders.recursive(true).create(path.parent().unwrap_or(Path::new("")))?;
    // Closing any handle of a database releases this process's locks on it, so no thread may open it meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    match file.write(true).create_new(true).open(path).map(drop) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        // Absolute, so that SQLite takes no name for a URI or for `:memory:`.
        let path = std::path::absolute(path).map_err(failed)?;
        create_private(&path).map_err(failed)?;
        let connection = rusqlite::Connection::open(path).map_err(failed)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
        connection.set_prepared_statement_cache_capacity(128);
        Ok(Self(connection))
    }
}

impl rusqlite::ToSql for Param<'_> {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Number(number) => number.to_sql(slot),
            Self::Text(text) => text.to_sql(slot),
            Self::Bytes(bytes) => bytes.to_sql(slot),
        }
    }
}

impl Connection for Sqlite {
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>> {
        let mut statement = self.0.prepare_cached(&sql.replace('$', "?")).map_err(failed)?;
        let columns = statement.column_count();
        let cell = |value: ValueRef| match value {
            ValueRef::Integer(number) => Cell::Number(number),
            ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into_owned()),
            ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_vec()),
            ValueRef::Null | ValueRef::Real(_) => Cell::Null,
        };
        let read = |row: &rusqlite::Row| {
            Ok(Row((0..columns)
                .map(|column| row.get_ref(column).map(cell))
                .collect::<rusqlite::Result<Vec<_>>>()?
                .into_iter()))
        };
        statement.query_map(rusqlite::params_from_iter(params), read).and_then(Iterator::collect).map_err(failed)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(failed)
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.script(if access == Access::Read { "BEGIN" } else { "BEGIN IMMEDIATE" })
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        Ok(!self.query("SELECT 1 FROM sqlite_schema WHERE name = $1", &[name.into()])?.is_empty())
    }

    fn types(&self) -> (&'static str, &'static str) {
        ("BLOB", "INTEGER PRIMARY KEY AUTOINCREMENT")
    }

    fn configure(&mut self) -> Result<()> {
        // Switching to WAL does not wait for another process that is doing the same, so this does.
        let switch = |_| {
            self.0
                .pragma_update(None, "journal_mode", "WAL")
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(10)))
        };
        let is_busy = |done: &rusqlite::Result<()>| {
            done.as_ref().is_err_and(|error| error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy))
        };
        (0..500).map(switch).find(|done| !is_busy(done)).transpose().map_err(failed)?;
        // With a write-ahead log, NORMAL survives a killed process and never corrupts; a power cut may cost the last commits.
        self.script("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")?;
        // A checkpoint waits for the disk, so a commit only makes one if nobody else has for 32 MB.
        self.script("PRAGMA wal_autocheckpoint = 8000")
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.query("PRAGMA wal_checkpoint(PASSIVE)", &[]).map(drop)
    }

    fn scrub(&mut self) -> Result<()> {
        self.script("VACUUM")?;
        let is_busy =
            self.query("PRAGMA wal_checkpoint(TRUNCATE)", &[])?.pop().is_some_and(|mut row| row.number() != 0);
        if is_busy {
            Err(failed("the rows are erased, but a reader keeps their old pages in the log; run forget again"))
        } else {
            Ok(())
        }
    }
}
