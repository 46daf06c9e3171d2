//! A store of a test's own, on either back end.

// Each test binary uses a different part.
#![allow(dead_code)]

use std::fs;

use tempfile::TempDir;
use threadfold::store::{Filter, FoldEntry, Store};
use threadfold::{Compactor, Settings};

pub const BUDGET: usize = 700;

/// Makes a test for each back end of functions that take a `&Place`.
macro_rules! on_both {
    ($($(#[$mark:meta])* $name:ident,)*) => {$(
        mod $name {
            #[test]
            $(#[$mark])*
            fn sqlite() {
                super::$name(&crate::place::Place::sqlite());
            }

            #[test]
            $(#[$mark])*
            fn postgres() {
                super::$name(&crate::place::Place::postgres());
            }
        }
    )*};
}

pub struct Place {
    pub location: String,
    pub folder: TempDir,
}

pub fn server(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run this under scripts/with-postgres"))
}

impl Place {
    pub fn sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        Self { location: folder.path().join("data/store.db").to_str().unwrap().into(), folder }
    }

    pub fn postgres() -> Self {
        let folder = TempDir::new().unwrap();
        let name = folder.path().file_name().unwrap().to_str().unwrap();
        let schema: String = name.bytes().map(|byte| format!("{byte:x}")).collect();
        let location = format!("{}?options=-csearch_path%3Dtest_{schema}", server("TEST_POSTGRES"));
        let place = Self { location, folder };
        place.execute(&format!("CREATE SCHEMA test_{schema}"));
        place
    }

    pub fn is_postgres(&self) -> bool {
        self.location.starts_with("postgres")
    }

    pub fn another(&self) -> Self {
        if self.is_postgres() { Self::postgres() } else { Self::sqlite() }
    }

    pub fn settings(&self) -> Settings {
        Settings { store: Some(self.location.clone()), ..Settings::with_budget(BUDGET) }
    }

    /// A compactor that remembers nothing, as after a restart.
    pub fn compactor(&self) -> Compactor {
        Compactor::new(self.settings()).unwrap()
    }

    pub fn store(&self) -> Store {
        Store::new(&self.location).unwrap()
    }

    /// Oldest first.
    pub fn folds(&self) -> Vec<FoldEntry> {
        self.store().log(&Filter::default(), usize::MAX).unwrap().into_iter().rev().collect()
    }

    pub fn execute(&self, sql: &str) {
        match self.is_postgres() {
            true => self.client().batch_execute(sql).unwrap(),
            false => rusqlite::Connection::open(&self.location).unwrap().execute_batch(sql).unwrap(),
        }
    }

    pub fn rows(&self, table: &str) -> i64 {
        let sql = format!("SELECT count(*) FROM threadfold_{table}");
        match self.is_postgres() {
            true => self.client().query_one(&sql, &[]).unwrap().get(0),
            false => rusqlite::Connection::open(&self.location).unwrap().query_row(&sql, (), |row| row.get(0)).unwrap(),
        }
    }

    /// Every byte of SQLite's files, or every row of PostgreSQL's tables.
    pub fn contents(&self) -> String {
        if self.is_postgres() {
            let tables = ["messages", "folds", "events", "states", "erasures"];
            let sql = tables.map(|table| format!("SELECT t::text FROM threadfold_{table} t")).join(" UNION ALL ");
            return self.client().query(&sql, &[]).unwrap().iter().map(|row| row.get::<_, String>(0)).collect();
        }
        // Another process reads them: closing a file here would release this one's locks on it.
        let files = fs::read_dir(self.folder.path().join("data")).unwrap().map(|file| file.unwrap().path());
        String::from_utf8_lossy(&std::process::Command::new("cat").args(files).output().unwrap().stdout).into_owned()
    }

    pub fn client(&self) -> postgres::Client {
        postgres::Client::connect(&self.location, postgres::NoTls).unwrap()
    }
}
