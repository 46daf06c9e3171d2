//! What a tool's result says of how its call went. "ok" must never stand for a "no".

use super::records::{Field, Record};
use crate::text::{Break, Cues, Word, cues_of};

/// In a record this small, every flag is the answer.
const FEW_FIELDS: usize = 3;
/// How many letters `verified` must share with a word of `verify_identity`.
const STEM_BYTES: usize = 5;
/// A longer result is a document or a log, in which a "not" says nothing of the call.
const MOST_NOTICE_WORDS: usize = 80;
const MOST_QUOTED_WORDS: usize = 24;
const REFUSALS: [&str; 8] =
    ["declined", "denied", "rejected", "refused", "unauthorized", "forbidden", "invalid", "not_found"];

pub fn reports_failure(record: &Record) -> bool {
    record.fields.iter().any(|field| match (field.key.rsplit(' ').next().unwrap_or_default(), field.value.as_str()) {
        ("exit_code" | "exitCode" | "returncode", code) => code != "0",
        ("ok" | "success", value) => value == "false",
        ("status" | "status_code" | "statusCode", value) => {
            matches!(value.parse(), Ok(400..600))
                || matches!(value.to_lowercase().as_str(), "error" | "failed" | "failure")
        }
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

/// The cues of a text's first few words. "0 errors" and "no failures" report no failure.
pub fn opening_cues(text: &str, words: &[Word]) -> Cues {
    let opening = words[..words.len().min(4)].chunk_by(|_, next| next.before != Break::Line).next().unwrap_or_default();
    let counts_none = |pair: &[Word]| {
        let is_none = &text[pair[0].range()] == "0" || (pair[0].has(Cues::NEGATION) && !pair[0].has(Cues::FAILURE));
        is_none && pair[1].has(Cues::FAILURE) && pair[1].before == Break::None
    };
    cues_of(opening) - if opening.windows(2).any(counts_none) { Cues::FAILURE } else { Cues::empty() }
}

/// The first sentence of a short result, if it may say that the call was not carried out.
pub fn objection(words: &[Word]) -> Option<&[Word]> {
    let first = words.chunk_by(|_, next| next.before < Break::Sentence).next()?;
    let objects = cues_of(first).intersects(Cues::FAILURE | Cues::REFUSAL | Cues::NEGATION);
    (objects && first.len() <= MOST_QUOTED_WORDS && words.len() <= MOST_NOTICE_WORDS).then_some(first)
}
