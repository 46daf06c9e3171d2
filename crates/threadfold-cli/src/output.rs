//! Standard output takes results; standard error takes everything else.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};

/// Prints a result, ending in a newline. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    let newline = if text.ends_with('\n') { "" } else { "\n" };
    match write!(out, "{text}{newline}").and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("standard output"),
    }
}

pub fn json_or(is_json: bool, value: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
    print(&if is_json { serde_json::to_string_pretty(value)? } else { text() })
}

/// Text from a conversation on one line, with nothing that a terminal would act on.
pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The same, keeping its lines.
pub fn lines(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', " ")
}

pub fn ratio(before: usize, after: usize) -> String {
    format!("{:.1}x", before as f64 / after.max(1) as f64)
}

pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// A number with commas between its thousands.
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Rows as aligned columns: the first `left` to the left, the rest to the right.
pub fn table(titles: &[&str], rows: impl IntoIterator<Item = Vec<String>>, left: usize) -> String {
    let rows: Vec<Vec<String>> =
        std::iter::once(titles.iter().map(|&title| title.into()).collect()).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, (cell, &width))| {
            if column < left { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
