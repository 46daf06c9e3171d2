//! What a tool's JSON says of how its call went. "ok" must never stand for a "no".

use super::records::{Field, Record};

/// In a record this small, every flag is the answer.
const FEW_FIELDS: usize = 3;
/// How many letters `verified` must share with a word of `verify_identity`.
const STEM_BYTES: usize = 5;
const REFUSALS: [&str; 8] =
    ["declined", "denied", "rejected", "refused", "unauthorized", "forbidden", "invalid", "not_found"];

pub fn reports_failure(record: &Record) -> bool {
    record.fields.iter().any(|field| match (field.key.rsplit(' ').next().unwrap_or_default(), field.value.as_str()) {
        ("exit_code" | "exitCode" | "returncode", code) => code != "0",
        ("ok" | "success", value) => value == "false",
        ("status", value) => matches!(value, "error" | "failed" | "failure"),
        (_, value) => (field.key == "error" || field.key.starts_with("error ")) && value != "false",
    })
}

/// Takes out of a result's top level the fields that say no, such as `verified false` or `status declined`.
pub fn take_denials(record: &mut Record, tool: &str) -> Vec<Field> {
    let (is_small, tool) = (record.fields.len() <= FEW_FIELDS, tool.to_lowercase());
    let echoes_tool = |key: &str| key.get(..STEM_BYTES).is_some_and(|stem| tool.contains(&stem.to_lowercase()));
    let denies = |field: &mut Field| match (field.key.as_str(), field.value.as_str()) {
        ("status" | "result" | "outcome", value) if REFUSALS.iter().any(|word| value.eq_ignore_ascii_case(word)) => {
            true
        }
        (key, "false") => !key.to_lowercase().contains("error") && (is_small || echoes_tool(key)),
        _ => false,
    };
    record.fields.extract_if(.., denies).take(FEW_FIELDS).collect()
}
