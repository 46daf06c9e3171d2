//! The commands that use the store, on SQLite and on PostgreSQL.

#[macro_use]
#[path = "../../../threadfold/tests/store/place.rs"]
mod place;
#[path = "../../../threadfold/tests/store/chat.rs"]
mod chat;
#[path = "../../../threadfold/tests/models/mock.rs"]
mod mock;

mod commands;
mod files;

use std::process::Command;

use serde_json::Value;

use place::Place;

struct Run {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Run {
    /// Runs the command in the place's folder, after the shell commands in `setup`.
    fn after(setup: &str, place: &Place, arguments: &str) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{setup}\nexec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_threadfold")]);
        command.env_clear().env("HOME", place.folder.path()).env("THREADFOLD_STORE", &place.location);
        let output = command.args(arguments.split(' ')).current_dir(&place.folder).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { succeeded: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    fn json(&self) -> Value {
        assert!(self.succeeded, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, phrase: &str) {
        assert!(!self.succeeded && self.stdout.is_empty() && self.stderr.contains(phrase), "{}", self.stderr);
    }
}

fn run(place: &Place, arguments: &str) -> Run {
    Run::after("", place, arguments)
}

fn write(place: &Place, request: &str) {
    std::fs::write(place.folder.path().join("chat.json"), request).unwrap();
}

/// Compacts a request, and returns the id of its fold.
fn fold(place: &Place, request: &str, flags: &str) -> String {
    write(place, request);
    run(place, format!("compact chat.json --budget 700 {flags}").trim()).json();
    place.folds().pop().unwrap().compression_id
}
