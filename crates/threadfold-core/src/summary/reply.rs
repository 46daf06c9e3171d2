//! The shape of a model's reply.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::memory::{Speaker, Status};

#[derive(Debug, Deserialize)]
pub struct Reply {
    pub summary: String,
    pub topic: String,
    pub unresolved_items: Vec<Unresolved>,
    pub key_decisions: Vec<Decision>,
    pub user_preferences_and_corrections: Vec<Preference>,
    pub facts: Vec<Fact>,
    pub resolved_items: Vec<Resolved>,
    pub outdated_turns: Vec<i64>,
    #[serde(skip)]
    pub fields: Vec<(String, String)>,
}

#[derive(Debug, Deserialize)]
pub struct Unresolved {
    pub item: String,
    pub status: Status,
    pub turns: Vec<i64>,
}

#[derive(Debug, Deserialize)]
pub struct Decision {
    pub decision: String,
    pub made_by: Speaker,
    pub turns: Vec<i64>,
}

#[derive(Debug, Deserialize)]
pub struct Preference {
    pub correction_or_preference: String,
    pub kind: PreferenceKind,
    pub turns: Vec<i64>,
}

#[derive(Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PreferenceKind {
    Rule,
    Correction,
}

#[derive(Debug, Deserialize)]
pub struct Fact {
    pub fact: String,
    pub turns: Vec<i64>,
}

#[derive(Debug, Deserialize)]
pub struct Resolved {
    pub opened_turn: i64,
    pub resolved_turn: i64,
}

/// The longest texts, in characters. A server that enforces the schema cuts a text off at its limit.
pub const MOST_SUMMARY_CHARS: usize = 500;
pub const MOST_ITEM_CHARS: usize = 300;
const TOKENS_PER_ITEM: usize = 30;
const MOST_CITATIONS: usize = 3;

/// Only objects, arrays, strings, integers and enums, all required: what every provider's strict mode takes.
/// Lists and texts are bounded, since a weak model otherwise repeats itself until the output cap.
pub fn schema(fields: &[(String, String)], most_tokens: usize) -> Value {
    fn object(properties: impl IntoIterator<Item = (impl Into<String>, Value)>) -> Value {
        let properties: Map<String, Value> =
            properties.into_iter().map(|(name, schema)| (name.into(), schema)).collect();
        let required: Vec<&String> = properties.keys().collect();
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }
    let (text, integer) = (|| json!({"type": "string", "maxLength": MOST_ITEM_CHARS}), || json!({"type": "integer"}));
    let most_items = (most_tokens / TOKENS_PER_ITEM).max(2);
    let list = |items: Value| json!({"type": "array", "items": items, "maxItems": most_items});
    let turns = || json!({"type": "array", "items": integer(), "maxItems": MOST_CITATIONS});
    let one_of = |options: &[&str]| json!({"type": "string", "enum": options});
    let cited = |name: &str, choice: Option<(&str, Value)>| {
        list(object([(name, text())].into_iter().chain(choice).chain([("turns", turns())])))
    };
    let standard = [
        ("summary", json!({"type": "string", "maxLength": MOST_SUMMARY_CHARS})),
        ("topic", text()),
        (
            "unresolved_items",
            cited("item", Some(("status", one_of(&["not_started", "in_progress", "blocked", "awaiting_user"])))),
        ),
        ("key_decisions", cited("decision", Some(("made_by", one_of(&["user", "agent", "mutual"]))))),
        (
            "user_preferences_and_corrections",
            cited("correction_or_preference", Some(("kind", one_of(&["rule", "correction"])))),
        ),
        ("facts", cited("fact", None)),
        ("resolved_items", list(object([("opened_turn", integer()), ("resolved_turn", integer())]))),
        ("outdated_turns", list(integer())),
    ];
    object(standard.into_iter().chain(fields.iter().map(|(name, _)| (name.as_str(), text()))))
}

pub fn is_standard_field(name: &str) -> bool {
    schema(&[], 0)["properties"].get(name).is_some()
}

/// Reads a reply that is one JSON object, perhaps after reasoning or in a code fence. The reason for a rejection
/// never quotes the reply, since it goes to logs.
pub fn parse(text: &str, fields: &[String]) -> Result<Reply, String> {
    let text = text
        .trim()
        .strip_prefix("<think>")
        .map_or(text, |rest| rest.split_once("</think>").map_or("", |(_, rest)| rest))
        .trim();
    let text = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```"))
        .map_or(text, |inner| inner.trim_start_matches("json"));
    if text.is_empty() {
        return Err("it had no text".into());
    }
    let value: Value = serde_json::from_str(text)
        .map_err(|error| if error.is_eof() { "its JSON was cut off" } else { "it was not a JSON object" })?;
    let mut reply = Reply::deserialize(&value).map_err(|error| match error.to_string() {
        missing if missing.starts_with("missing field") => format!("it had a {missing}"),
        _ => "a field had the wrong type or value".to_owned(),
    })?;
    for name in fields {
        reply
            .fields
            .push((name.clone(), value[name].as_str().ok_or(format!("it had a missing field `{name}`"))?.to_owned()));
    }
    Ok(reply)
}
