//! The `threadfold` command, run as a user runs it.

mod saved;
mod usability;

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use threadfold::{MAX_BYTES, MAX_DEPTH, MAX_MESSAGES, MAX_VALUES};

struct Run {
    succeeded: bool,
    stdout: String,
    stderr: String,
    folder: TempDir,
}

/// Runs in a folder of its own, with `input` both in `chat.json` and on standard input.
fn run(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    run_with(arguments, input, |_| {})
}

fn run_with(arguments: &str, input: impl AsRef<[u8]>, adjust: impl FnOnce(&mut Command)) -> Run {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("chat.json");
    fs::write(&path, input).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_threadfold"));
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("THREADFOLD_")) {
        command.env_remove(name);
    }
    command.env("XDG_DATA_HOME", folder.path());
    command.args(arguments.split(' ')).current_dir(&folder).stdin(File::open(path).unwrap());
    adjust(&mut command);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { succeeded: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr), folder }
}

impl Run {
    #[track_caller]
    fn json(&self) -> Value {
        assert!(self.succeeded, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    #[track_caller]
    fn assert_refused(&self, phrases: &[&str]) {
        assert!(!self.succeeded && self.stdout.is_empty(), "{:.200}", self.stdout);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in {:?}", self.stderr);
        }
    }
}

const TURNS: usize = 61;

fn chat() -> Value {
    let turn = |turn: usize| match turn % 2 {
        0 => json!({"role": "user", "content": format!("Where is parcel {turn}? 谢谢 🧦")}),
        _ => json!({"role": "assistant", "content": "It has left the depot and is on its way. ".repeat(4)}),
    };
    (0..TURNS).map(turn).collect()
}

fn tokens(request: &str) -> u64 {
    run("count --json", request).json()["total"].as_u64().unwrap()
}

#[test]
fn a_list_comes_back_as_a_list_within_the_budget() {
    let result = run("compact chat.json --budget 400 --no-store", chat().to_string());
    assert_eq!(result.json().as_array().unwrap().last(), Some(&chat()[TURNS - 1]));
    assert!(tokens(&result.stdout) <= 400);
    assert_eq!(result.file("chat.json"), chat().to_string());
}

#[test]
fn a_body_comes_back_as_a_body_with_its_other_fields() {
    for (key, mut body) in [
        ("messages", json!({"model": "gpt-6-luna", "stream": true})),
        ("messages", json!({"system": "Be brief.", "max_tokens": 100})),
        ("input", json!({"instructions": "Be brief.", "store": false})),
    ] {
        body[key] = chat();
        let mut output = run("compact - --budget 400", body.to_string()).json();
        assert!(output[key].as_array().unwrap().len() < TURNS);
        output[key] = chat();
        assert_eq!(output.to_string(), body.to_string());
    }
}

#[test]
fn a_transcript_that_fits_comes_back_byte_for_byte() {
    let input = format!("{:#}\n", chat());
    let result = run("compact --budget 100k", &input);
    assert_eq!(result.stdout, input);
    assert!(result.stderr.contains("unchanged"), "{}", result.stderr);
}

#[test]
fn the_report_and_the_one_line_receipt_describe_the_output() {
    let input = chat().to_string();
    let result = run("compact chat.json --budget 400 --report fold.json", &input);
    let report: Value = serde_json::from_str(&result.file("fold.json")).unwrap();
    let (before, after) = (tokens(&input), tokens(&result.stdout));
    assert_eq!((&report["tokens_before"], &report["tokens_after"]), (&json!(before), &json!(after)));
    assert!((report["compression_ratio"].as_f64().unwrap() - before as f64 / after as f64).abs() < 0.01);
    assert_eq!((&report["strategy"], &report["model"]), (&json!("structured"), &json!("builtin")));
    assert_eq!(report.get("fallback"), Some(&Value::Null));
    assert!(report["memory"]["facts"].is_array());
    let summary = report["compressed_summary"].as_str().unwrap();
    assert!(!summary.is_empty() && result.json()[0]["content"].as_str().unwrap().starts_with(summary));

    let dropped = report["dropped_turns"].as_array().unwrap();
    assert!(dropped.iter().all(|dropped| dropped["reason"].is_string()));
    let turns = dropped.iter().map(|dropped| &dropped["turn"]).chain(report["retained_turns"].as_array().unwrap());
    assert_eq!(turns.cloned().collect::<Value>(), (0..TURNS).collect::<Value>());

    assert_eq!(result.stderr.lines().count(), 1);
    assert!(result.stderr.replace(',', "").contains(&format!("{before} -> {after} tokens")), "{}", result.stderr);
    assert!(result.stderr.contains(report["compression_id"].as_str().unwrap()));
}

#[test]
fn a_report_that_cannot_be_written_is_an_error_and_never_replaces_the_transcript() {
    let input = chat().to_string();
    run("compact --budget 400 --report missing/fold.json", &input).assert_refused(&["missing/fold.json"]);
    let result = run("compact chat.json --budget 400 --report ./chat.json", &input);
    result.assert_refused(&["overwrite"]);
    assert_eq!(result.file("chat.json"), input);
}

#[test]
fn force_folds_under_the_trigger_only_if_that_is_smaller() {
    let input = chat().to_string();
    assert!(tokens(&run("compact --budget 100k --force", &input).stdout) < tokens(&input));
    let short = json!([chat()[0]]);
    assert_eq!(run("compact --budget 100k --force", short.to_string()).json(), short);
}

#[test]
fn count_shows_each_part_and_the_parts_add_up() {
    let input = json!({"system": "Be brief.", "tools": [{"name": "ls", "input_schema": {}}], "messages": [
        {"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": "photo.png"}}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "t1", "name": "ls", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "photo.png"}]},
    ]});
    let (count, table) = (run("count --json", input.to_string()).json(), run("count", input.to_string()).stdout);
    let parts = ["system", "tools", "user", "assistant", "tool_results", "media"].map(|part| {
        let tokens = count[part].as_u64().unwrap();
        let row = table.lines().find(|row| row.starts_with(&part.replace('_', " "))).unwrap();
        assert!(tokens > 0 && row.replace(',', "").contains(&format!(" {tokens} ")), "{row}");
        tokens
    });
    assert_eq!(count["total"], parts.iter().sum::<u64>());
    assert!(table.contains("3 messages, Anthropic"), "{table}");
}

#[test]
fn bad_input_is_refused_with_its_file_place_and_cause() {
    let after_one = |message: &str| format!("[{{\"role\": \"user\", \"content\": \"Hi\"}},\n  {message}]").into_bytes();
    for (input, place, cause) in [
        (b"".to_vec(), "line 1", "empty"),
        (b"hello".to_vec(), "line 1, column 1", "not valid JSON"),
        (b"[\n{\"role\": \"us".to_vec(), "line 2", "ends too early"),
        (b"{\"turns\": []}".to_vec(), "line 1", "\"messages\""),
        (b"[\n\"caf\xe9\"]".to_vec(), "line 2", "UTF-8"),
        (after_one("7"), "line 2, column 3", "message 1 is not an object"),
        (after_one(r#"{"content": "Hi"}"#), "line 2, column 3", "message 1 has no \"role\""),
        (after_one(r#"{"role": "robot", "content": "Hi"}"#), "line 2, column 3", "\"robot\""),
        (after_one(r#"{"role": "user", "content": 7}"#), "line 2, column 3", "neither a string nor a list"),
    ] {
        run("compact chat.json --budget 400", &input).assert_refused(&["chat.json", place, cause]);
        run("count -", &input).assert_refused(&["standard input", place, cause]);
    }
    run("count absent.json", "").assert_refused(&["absent.json"]);
}

#[test]
fn bad_settings_are_refused_with_their_cause() {
    for (flags, cause) in [
        ("--no-store", "set budget"),
        ("--model unheard-of", "\"unheard-of\""),
        ("--budget lots", "not a size"),
        ("--budget 400 --trigger 500", "over the budget"),
        ("--budget 400 --pin 61", "cannot pin turn 61"),
        ("--budget 5", "the live request"),
    ] {
        run(&format!("compact {flags}"), chat().to_string()).assert_refused(&[cause]);
    }
}

#[test]
fn input_is_read_up_to_the_size_limit_and_refused_past_it() {
    let padded = |bytes: usize| format!("[{}]", " ".repeat(bytes - 2));
    assert_eq!(run("count --json", padded(MAX_BYTES)).json()["messages"], 0);
    run("count chat.json", padded(MAX_BYTES + 1)).assert_refused(&["chat.json", "64 MB", "limit"]);
}

#[test]
fn messages_are_read_up_to_the_limit_and_refused_past_it() {
    let list = |messages| format!("[{}]", vec![r#"{"role":"user","content":"Hi"}"#; messages].join(","));
    assert_eq!(run("count --json", list(MAX_MESSAGES)).json()["messages"], MAX_MESSAGES);
    run("count chat.json", list(MAX_MESSAGES + 1)).assert_refused(&["chat.json", "200000 messages", "limit"]);
}

#[test]
fn values_are_read_up_to_the_limit_and_refused_past_it() {
    // Commas and brackets in a string are no values.
    let body = |values: usize| format!(r#"{{"messages":[],"x":["\",[{{"{}]}}"#, ",0".repeat(values - 4));
    assert_eq!(run("count --json", body(MAX_VALUES)).json()["messages"], 0);
    run("count chat.json", body(MAX_VALUES + 1)).assert_refused(&["chat.json", "2000000 JSON values", "limit"]);
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let nest = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let message = |depth: usize| format!(r#"[{{"role":"user","content":{}}}]"#, nest(depth - 1));
    assert_eq!(run("count --json", message(MAX_DEPTH)).json()["messages"], 1);
    for input in
        [message(MAX_DEPTH + 1), message(1_000_000), format!(r#"{{"messages":[],"tools":{}}}"#, nest(1_000_000))]
    {
        run("compact chat.json --budget 400", input).assert_refused(&["chat.json", "line 1", "128 levels"]);
    }
}

#[test]
fn a_byte_order_mark_or_utf_16_gives_the_same_utf_8_output() {
    let expected = run("compact --budget 400", chat().to_string()).json();
    let marked = format!("\u{feff}{}", chat());
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
    for input in [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes), marked.into_bytes()] {
        assert_eq!(run("compact --budget 400", input).json(), expected);
    }
    run("count chat.json", utf16("[]", u16::to_le_bytes)).assert_refused(&["chat.json", "save the file as UTF-8"]);
}

#[test]
fn the_readme_shows_what_its_example_gives() {
    let read = |name: &str| fs::read_to_string(format!("{}/../../{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (readme, run) = (read("README.md"), run("compact chat.json --budget 300", read("examples/support.json")));
    let line =
        |message: &Value| format!("{}: {}\n", message["role"].as_str().unwrap(), message["content"].as_str().unwrap());
    let shown: String = run.json().as_array().unwrap().iter().map(line).collect();
    assert!(readme.contains(&shown), "{shown}");
    let words: Vec<&str> = run.stderr.split(' ').collect();
    for tokens in [words[0], words[2]] {
        assert!(readme.contains(&format!(" {tokens} tokens")), "{}", run.stderr);
    }
}
