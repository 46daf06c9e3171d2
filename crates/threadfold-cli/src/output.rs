//! Standard output takes results; standard error takes everything else.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use console::{Alignment, style};

use crate::progress;

const WIDEST_TITLE: usize = 60;

/// The reader of standard output has gone away, so there is no more to do, and nothing to report.
#[derive(Debug, thiserror::Error)]
#[error("standard output is closed")]
pub struct Closed;

/// Prints a result, ending in a newline.
pub fn print(text: &str) -> Result<()> {
    let newline = if text.ends_with('\n') { "" } else { "\n" };
    match progress::aside(|| write!(io::stdout(), "{text}{newline}").and_then(|()| io::stdout().flush())) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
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
    let _ = progress::aside(|| writeln!(io::stderr(), "{text}"));
}

pub fn warning(text: &str) {
    note(&format!("{} {}", style("warning:").for_stderr().yellow().bold(), one_line(text)));
}

pub fn error(error: &anyhow::Error) {
    note(&format!("{} {}", style("error:").for_stderr().red().bold(), lines(&format!("{error:#}"))));
}

/// Bold, if standard output is a terminal.
pub fn heading(text: &str) -> String {
    style(text).bold().to_string()
}

/// A conversation's title, for a table.
pub fn title(title: Option<&str>) -> String {
    console::truncate_str(&one_line(title.unwrap_or("-")), WIDEST_TITLE, "…").into()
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
        std::iter::once(titles.iter().map(|title| heading(title)).collect()).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| console::measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, (cell, &width)): (usize, (&String, _))| {
            let side = if column < left { Alignment::Left } else { Alignment::Right };
            console::pad_str(cell, width, side, None).into_owned()
        };
        row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
