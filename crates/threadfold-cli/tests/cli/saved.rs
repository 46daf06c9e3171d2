//! Saved chats as the input of `compact`, `count` and `eval`.

use std::fs::{self, File};

use serde_json::{Value, json};
use threadfold_import::MAX_FILE_BYTES;

use crate::{chat, run, run_with, tokens};

const EXPORT: &str = include_str!("../../../threadfold-import/tests/samples/chatgpt.json");
const CODEX: &str = include_str!("../../../threadfold-import/tests/samples/codex.jsonl");

fn labelled() -> String {
    let line = |message: &Value| {
        format!("{}: {}\r\n", message["role"].as_str().unwrap().to_uppercase(), message["content"].as_str().unwrap())
    };
    chat().as_array().unwrap().iter().map(line).collect()
}

#[test]
fn labelled_utf_16_text_compacts_like_its_messages() {
    let utf16: Vec<u8> = format!("\u{feff}{}", labelled()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let trimmed = chat().to_string().replace(" \"}", "\"}");
    assert_eq!(run("compact --budget 400", utf16).json(), run("compact --budget 400", trimmed).json());
}

#[test]
fn a_handoff_note_has_the_memory_and_the_last_turn_within_the_budget() {
    let note = run("compact --budget 400 --output markdown", labelled()).stdout;
    assert!(note.starts_with("# Handoff note\n") && note.contains("<conversation_summary>"), "{note}");
    assert!(note.ends_with("## User\n\nWhere is parcel 60? 谢谢 🧦\n"), "{note}");
    for budget in [200, 300, 400] {
        let note = run(&format!("compact --budget {budget} --trigger {budget} --output markdown"), labelled()).stdout;
        assert!(
            note.contains("parcel 60") && tokens(&json!([{"role": "user", "content": note}]).to_string()) <= budget,
            "{note}"
        );
    }
}

#[test]
fn a_file_of_many_is_listed_and_one_is_chosen_by_number_id_or_title() {
    let export = EXPORT.replace("Bread", r"Bread\u001b[2J\nloaves");
    let asked = run("compact --budget 400", &export);
    asked.assert_refused(&["2 conversations", "--conversation", "2  2027-01-05  Ferry times"]);
    let list = run("count --list", &export).stdout;
    assert!(list.contains("1  2027-01-04  Bread [2J loaves") && !(list + &asked.stderr).contains('\u{1b}'));
    for choice in ["2", "c-ferry", "FERRY"] {
        let messages = run(&format!("compact --budget 400 --conversation {choice}"), &export).json();
        assert_eq!(messages[1]["content"], "At 09:45.");
    }
    let dated = export.replace("Ferry times", "Ferry times 2026");
    assert_eq!(run("count --json --conversation 2026", dated).json()["messages"], 2);
    run("count --conversation 3", &export).assert_refused(&["none of its 2 conversations"]);
    run("count --conversation e", &export).assert_refused(&["\"e\" in 2 conversations"]);
}

#[test]
fn all_gives_a_line_a_conversation_and_goes_on_past_a_bad_one() {
    let result = run("compact --budget 400 --conversation all --report folds.jsonl", EXPORT);
    assert_eq!((result.stdout.lines().count(), result.file("folds.jsonl").lines().count()), (2, 2));
    let counts = run("count --conversation all --json", &result.stdout).json();
    assert_eq!(counts, run("count --conversation all --json", EXPORT).json());
    assert_eq!((&counts[1]["title"], &counts[1]["messages"]), (&json!("Ferry times"), &json!(2)));

    let result = run("compact --budget 400 --conversation all", EXPORT.replace("\"tool\"", "\"oven\""));
    assert!(!result.succeeded && result.stdout.starts_with("{\"conversation\":2,"), "{}", result.stdout);
    assert!(result.stderr.contains("conversation 1: line") && result.stderr.contains("1 of 2"), "{}", result.stderr);
}

#[test]
fn what_is_left_out_is_said_and_a_log_saved_as_a_list_is_still_a_log() {
    let result = run("count --json", format!("{CODEX}{{\"timest"));
    assert!(
        result.stderr.contains("cut off") && result.stderr.contains("(a Codex log): left out"),
        "{}",
        result.stderr
    );
    assert_eq!(run("count --json", format!("[{}]", CODEX.trim().replace('\n', ","))).json(), result.json());
}

#[test]
fn eval_takes_saved_chats_and_keeps_their_probes() {
    let facts = |input: String| run("eval chat.json --json", input).json()[1]["probes"]["fact"].clone();
    let text = format!("User: My order is ZX-48213.\n{}Assistant: ZX-48213 has shipped.", labelled());
    assert_eq!(facts(text), json!({"passed": 1, "total": 1}));
    let case = json!({"conversations": [["human", "I am Mira."]], "probes": [{"answers": ["Mira"]}]});
    assert_eq!(facts(format!("{case}\n{case}")), json!({"passed": 2, "total": 2}));
}

#[test]
fn a_zstandard_file_is_read_and_a_zip_or_a_file_past_the_limit_is_refused() {
    let packed = ruzstd::encoding::compress_to_vec(CODEX.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest);
    let result = run_with("count log.jsonl.zst --json", "", |command| {
        fs::write(command.get_current_dir().unwrap().join("log.jsonl.zst"), packed).unwrap();
    });
    assert_eq!(result.json()["messages"], 7);
    run("count chat.json", b"PK\x03\x04\0").assert_refused(&["ZIP", "conversations.json"]);
    let result = run_with("count huge.json", "", |command| {
        let file = File::create(command.get_current_dir().unwrap().join("huge.json")).unwrap();
        file.set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
    });
    result.assert_refused(&["huge.json", "1024 MB"]);
}

#[test]
fn a_pin_past_the_end_of_one_conversation_does_not_stop_the_rest() {
    let file = "[[\"user\", \"Hi\"]]\n[[\"user\", \"Hi\"], [\"ai\", \"Hello\"]]";
    let result = run("compact --budget 400 --conversation all --pin 1", file);
    assert!(result.stderr.contains("conversation 1: cannot pin turn 1"), "{}", result.stderr);
    assert!(result.stdout.starts_with("{\"conversation\":2,"), "{}", result.stdout);
}
