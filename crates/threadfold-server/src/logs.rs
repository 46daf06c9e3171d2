//! One JSON object a line on standard error. No line holds a message's text, a header or a query string.

use std::io::Write;

use log::{Level, LevelFilter, Metadata, Record};
use serde_json::{Value, json};

struct JsonLines;

impl log::Log for JsonLines {
    /// Only threadfold's own: a database driver's debug lines quote their parameters.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("threadfold")
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            event(record.level(), || json!({"message": record.args().to_string()}));
        }
    }

    fn flush(&self) {}
}

pub fn install(level: LevelFilter) {
    // A program that has a logger of its own keeps it.
    if log::set_logger(&JsonLines).is_ok() {
        log::set_max_level(level);
    }
}

/// `fields` gives an object.
pub fn event(level: Level, fields: impl FnOnce() -> Value) {
    if level <= log::max_level() {
        let (time, fields) = (jiff::Timestamp::now(), fields().to_string());
        let line =
            format!("{{\"time\":\"{time:.3}\",\"level\":\"{}\",{}\n", level.as_str().to_lowercase(), &fields[1..]);
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}
