//! `threadfold eval`, and through it the regression eval on the project's own transcripts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

fn eval(files: &[PathBuf], arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_threadfold"));
    command.env_clear().arg("eval").args(files).args(arguments.split_whitespace()).output().unwrap()
}

fn rows(files: &[PathBuf], arguments: &str, compactor: &str) -> Vec<Value> {
    let output = eval(files, &format!("--json {arguments}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rows: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    rows.into_iter().filter(|row| row["compactor"] == compactor).collect()
}

fn own_cases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../evals/cases");
    let mut files: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn total(rows: &[Value], pointer: &str) -> u64 {
    rows.iter().filter_map(|row| row.pointer(pointer)?.as_u64()).sum()
}

fn kept(rows: &[Value]) -> f64 {
    rows.iter().map(|row| row["survival"].as_f64().unwrap()).sum::<f64>() / rows.len() as f64
}

fn file(folder: &tempfile::TempDir, name: &str, bytes: impl AsRef<[u8]>) -> [PathBuf; 1] {
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    [path]
}

/// A chat whose first message has an order number that its last reply needs again.
fn transcript() -> Vec<Value> {
    let mut messages = vec![json!({"role": "user", "content": "My order is ZX-48213."})];
    for turn in 0..40 {
        messages.push(json!({"role": "assistant", "content": format!("Let us talk about the weather, which on day {turn} was mild.")}));
        messages
            .push(json!({"role": "user", "content": "That is good to hear, and thank you very much for telling me."}));
    }
    messages.push(json!({"role": "assistant", "content": "Order ZX-48213 has shipped."}));
    messages
}

#[test]
fn the_projects_transcripts_lose_nothing_but_the_known_misses() {
    let rows = rows(&own_cases(), "", "structured, builtin");
    let findings = rows.iter().flat_map(|row| row["findings"].as_array().unwrap());
    let line = |finding: &Value| ["case", "problem", "text"].map(|field| finding[field].as_str().unwrap()).join(": ");
    let known: Vec<&str> = include_str!("../../../evals/known-misses.txt").lines().collect();
    assert_eq!(findings.map(line).collect::<Vec<_>>(), known);
    assert_eq!(total(&rows, "/cases"), 36);
}

#[test]
fn asking_brings_back_what_a_small_memory_lost() {
    let survival = |arguments| kept(&rows(&own_cases()[1..4], arguments, "structured, builtin"));
    let asked = "--memory-tokens 0 --keep 2msg --asked";
    assert!(survival(asked) > survival(&format!("{asked} --recall-tokens 0")) + 25.0);
}

#[test]
fn many_folds_keep_as_much_as_one() {
    let arguments = "--live --trigger 6msg --memory-tokens 350";
    let live = rows(&own_cases()[1..4], arguments, "structured, builtin");
    assert!(total(&live, "/folds") >= 10 * total(&live, "/cases") * 8 / 10);
    assert!(kept(&live) >= kept(&rows(&own_cases()[1..4], arguments, "structured, builtin, folded once")) - 3.0);
}

#[test]
fn an_unlabelled_transcript_gets_probes_from_the_values_that_it_reuses() {
    let folder = tempfile::tempdir().unwrap();
    let files = file(&folder, "chat.json", serde_json::to_string_pretty(&transcript()).unwrap());
    assert_eq!(rows(&files, "", "structured, builtin")[0]["probes"]["fact"], json!({"passed": 1, "total": 1}));
    assert_eq!(rows(&files, "", "window")[0]["findings"][0]["text"], "ZX-48213");
}

#[test]
fn fail_under_is_a_gate_and_the_table_lists_what_was_lost() {
    let folder = tempfile::tempdir().unwrap();
    let case = json!({"budget": 300, "messages": transcript()[..81], "probes": [{"answers": ["ZX-48213"]}]});
    let files = file(&folder, "cases.jsonl", format!("{case}\n\n{case}\n"));
    assert!(eval(&files, "--fail-under 100").status.success());
    let failed = eval(&files, "--fail-under 100 --memory-tokens 0");
    assert!(!failed.status.success());
    assert!(String::from_utf8_lossy(&failed.stdout).contains("cases:3: lost fact: ZX-48213"));
}

#[test]
fn a_compressed_file_gives_the_same_result() {
    let folder = tempfile::tempdir().unwrap();
    let plain = fs::read(&own_cases()[0]).unwrap();
    let mut writer = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    std::io::Write::write_all(&mut writer, &plain).unwrap();
    let probes = |files: &[PathBuf]| rows(files, "", "structured, builtin")[0]["probes"].clone();
    assert_eq!(probes(&file(&folder, "de.jsonl.xz", writer.finish().unwrap())), probes(&own_cases()[..1]));
}

#[test]
fn a_bad_case_is_named_by_file_and_line() {
    let folder = tempfile::tempdir().unwrap();
    let good = json!({"messages": transcript(), "probes": []});
    let output =
        eval(&file(&folder, "cases.jsonl", format!("{good}\n{{\"messages\": [{{\"content\": \"x\"}}]}}\n")), "");
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(error.contains("cases.jsonl, conversation 2: line 2") && error.contains("no \"role\""), "{error}");
    assert!(output.stdout.is_empty() && !output.status.success());
}

#[test]
fn a_json_list_of_cases_reads_like_one_case_a_line() {
    let folder = tempfile::tempdir().unwrap();
    let case = json!({"budget": 300, "messages": transcript(), "probes": [{"answers": ["ZX-48213"]}]});
    let listed = rows(&file(&folder, "cases.json", format!("{:#}", json!([case, case]))), "", "structured, builtin");
    assert_eq!((total(&listed, "/cases"), kept(&listed)), (2, 100.0));
}
