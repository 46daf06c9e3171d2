//! The little that the store needs of a database, so that its logic is written once for both.

use threadfold_core::{Error, Key, Result};

#[derive(Debug, Clone, Copy)]
pub enum Param<'p> {
    Number(Option<i64>),
    Text(Option<&'p str>),
    Bytes(&'p [u8]),
}

impl From<i64> for Param<'_> {
    fn from(number: i64) -> Self {
        Self::Number(Some(number))
    }
}

impl From<usize> for Param<'_> {
    fn from(number: usize) -> Self {
        Self::Number(Some(i64::try_from(number).unwrap_or(i64::MAX)))
    }
}

impl<'p> From<&'p str> for Param<'p> {
    fn from(text: &'p str) -> Self {
        Self::Text(Some(text))
    }
}

impl<'p> From<&'p Key> for Param<'p> {
    fn from(key: &'p Key) -> Self {
        Self::Bytes(&key.0)
    }
}

#[derive(Debug, Clone, Default)]
pub enum Cell {
    #[default]
    Null,
    Number(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// A row, read from left to right.
pub struct Row(pub std::vec::IntoIter<Cell>);

impl Row {
    pub fn maybe_number(&mut self) -> Option<i64> {
        if let Some(Cell::Number(number)) = self.0.next() { Some(number) } else { None }
    }

    pub fn number(&mut self) -> i64 {
        self.maybe_number().unwrap_or_default()
    }

    pub fn count(&mut self) -> usize {
        usize::try_from(self.number()).unwrap_or_default()
    }

    pub fn maybe_text(&mut self) -> Option<String> {
        if let Some(Cell::Text(text)) = self.0.next() { Some(text) } else { None }
    }

    pub fn text(&mut self) -> String {
        self.maybe_text().unwrap_or_default()
    }

    pub fn bytes(&mut self) -> Vec<u8> {
        if let Some(Cell::Bytes(bytes)) = self.0.next() { bytes } else { Vec::new() }
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T> {
        serde_json::from_str(&self.maybe_text().unwrap_or("null".into()))
            .map_err(|_| Error::Store("a record is damaged".into()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// One consistent view.
    Read,
    /// Beside other writers.
    Write,
    /// With no other writer.
    Exclusive,
}

pub trait Connection: Send {
    /// Runs one statement, whose parameters are `$1`, `$2` and so on.
    fn query(&mut self, sql: &str, params: &[Param]) -> Result<Vec<Row>>;
    /// Runs statements that have no parameters and give no rows.
    fn script(&mut self, sql: &str) -> Result<()>;
    fn begin(&mut self, access: Access) -> Result<()>;
    fn has_table(&mut self, name: &str) -> Result<bool>;
    /// Its types for bytes and for a primary key that counts up.
    fn types(&self) -> (&'static str, &'static str);
    /// Called once the schema is known to be one that this release may write to.
    fn configure(&mut self) -> Result<()>;
    /// Does the upkeep that a later commit would otherwise wait for.
    fn checkpoint(&mut self) -> Result<()> {
        Ok(())
    }
    /// Removes what deleted rows leave behind in its files.
    fn scrub(&mut self) -> Result<()>;
}

/// How many rows or keys go in one statement.
pub const BATCH: usize = 128;

/// `($1, $2), ($3, $4)` for two rows of two.
pub fn placeholders(rows: usize, columns: usize) -> String {
    let row = |row: usize| {
        format!(
            "({})",
            (1..=columns).map(|column| format!("${}", row * columns + column)).collect::<Vec<_>>().join(", ")
        )
    };
    (0..rows).map(row).collect::<Vec<_>>().join(", ")
}

impl dyn Connection + '_ {
    pub fn first(&mut self, sql: &str, params: &[Param]) -> Result<Option<Row>> {
        Ok(self.query(sql, params)?.into_iter().next())
    }

    /// Runs a statement whose `{}` stands for a list, for any number of values.
    pub fn for_each_of(&mut self, sql: &str, values: &[Param]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        for batch in values.chunks(BATCH) {
            // Padding to a power of two keeps the number of prepared statements small.
            let padded: Vec<Param> = batch.iter().cycle().take(batch.len().next_power_of_two()).copied().collect();
            rows.extend(self.query(&sql.replace("{}", &placeholders(1, padded.len())), &padded)?);
        }
        Ok(rows)
    }

    /// Inserts rows, skipping those that exist.
    pub fn insert_new<const N: usize>(&mut self, table: &str, mut rows: &[[Param; N]]) -> Result<()> {
        while !rows.is_empty() {
            let (batch, rest) = rows.split_at(1 << rows.len().min(BATCH).ilog2());
            self.query(
                &format!("INSERT INTO {table} VALUES {} ON CONFLICT DO NOTHING", placeholders(batch.len(), N)),
                batch.as_flattened(),
            )?;
            rows = rest;
        }
        Ok(())
    }

    /// Does `work` wholly or not at all.
    pub fn transaction<T>(&mut self, access: Access, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let done = self.begin(access).and_then(|()| work(self)).and_then(|value| self.script("COMMIT").map(|()| value));
        if done.is_err() {
            // The failure may have ended the transaction already.
            let _ = self.script("ROLLBACK");
        }
        done
    }
}
