//! `threadfold eval` with models, against a mock.

#[path = "../../threadfold/tests/models/mock.rs"]
mod mock;

use std::process::Command;

use mock::{Mock, Provider, Reply};
use serde_json::{Value, json};

#[test]
fn eval_compares_each_strategy_with_each_summarizer_and_asks_the_judge() {
    let summary = json!({
        "summary": "The kettle from order A-2291 broke. It cost $80.", "topic": "", "unresolved_items": [],
        "key_decisions": [], "user_preferences_and_corrections": [], "facts": [], "resolved_items": [],
        "outdated_turns": [],
    });
    let summarizer = Mock::script(Provider::Ollama, [Reply::text(summary), Reply::text("")]);
    let judge = Mock::new(Provider::Ollama, |request| {
        Reply::text(json!({"answer": if request.prompt().contains("A-2291") { "A-2291" } else { "unknown" }}))
    });
    let mut messages = vec![json!({"role": "user", "content": "The kettle from order A-2291 broke in the post."})];
    for _ in 0..40 {
        messages.push(json!({"role": "assistant", "content": "Tulips like a bright window and a little water."}));
        messages.push(json!({"role": "user", "content": "Tell me more about flowers."}));
    }
    let probes = json!([{"answers": ["A-2291"], "question": "Which order?"}]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!({"budget": 500, "messages": messages, "probes": probes}).to_string()).unwrap();

    let output = Command::new(env!("CARGO_BIN_EXE_threadfold"))
        .env_clear()
        .args(["eval", "--json", "--strategies", "structured,summary", "--summarizers", "builtin,ollama:small"])
        .args(["--summarizer-url", &summarizer.url(), "--judge", "ollama:large", "--judge-url", &judge.url()])
        .arg(file.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rows: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let cells = |row: &Value| json!([row["compactor"], row["judged"]["passed"], row["removed"], row["fallbacks"]]);
    let expected = json!([
        ["window", 0, 0, 0],
        ["structured, builtin", 1, 0, 0],
        ["structured, ollama:small", 1, 1, 0],
        ["summary, builtin", 1, 0, 0],
        ["summary, ollama:small", 1, 0, 1],
    ]);
    assert_eq!(Value::from_iter(rows.iter().map(cells)), expected);
}
