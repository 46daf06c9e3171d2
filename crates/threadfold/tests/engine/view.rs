//! Reads requests as plain JSON, with none of the product's code.

use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Value, json};

pub const MEMORY: &str = "<conversation_summary>";
pub const MEMORY_END: &str = "</conversation_summary>";
pub const RECALL: &str = "<recalled_turns>";
pub const BRIDGE: &str = "[turns folded]";

pub fn parse(request: &str) -> Value {
    serde_json::from_str(request).expect("a request is JSON")
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn string<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

pub fn messages(request: &Value) -> &[Value] {
    list(request.get("messages").or(request.get("input")).unwrap_or(request))
}

/// The bytes of each message.
pub fn raw_messages(request: &str) -> Vec<&str> {
    let body = serde_json::from_str::<HashMap<String, &RawValue>>(request);
    let list = body.map_or(request, |body| body.get("messages").or(body.get("input")).copied().unwrap().get());
    serde_json::from_str::<Vec<&RawValue>>(list).unwrap().into_iter().map(RawValue::get).collect()
}

pub fn role(message: &Value) -> &str {
    string(message, "role")
}

pub fn kind(value: &Value) -> &str {
    string(value, "type")
}

pub fn blocks(message: &Value) -> &[Value] {
    list(&message["content"])
}

pub fn has_block(message: &Value, name: &str) -> bool {
    blocks(message).iter().any(|block| kind(block) == name)
}

pub fn is_system(message: &Value) -> bool {
    matches!(role(message), "system" | "developer")
}

/// Whether a person wrote it: Anthropic's tool results have the user's role too.
pub fn is_from_user(message: &Value) -> bool {
    role(message) == "user" && !has_block(message, "tool_result")
}

pub fn is_thinking(block: &Value) -> bool {
    matches!(kind(block), "thinking" | "redacted_thinking")
}

/// The speaker's own texts: no results, documents or reasoning.
pub fn said(message: &Value) -> Vec<&str> {
    message["content"].as_str().into_iter().chain(blocks(message).iter().filter_map(|b| b["text"].as_str())).collect()
}

/// Every string value, in order.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub fn mentions(value: &Value, needle: &str) -> usize {
    strings(value).iter().map(|text| text.matches(needle).count()).sum()
}

/// The value with these keys removed at every depth.
pub fn without(value: &Value, keys: &[&str]) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| without(item, keys)).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, _)| !keys.contains(&key.as_str()));
            kept.map(|(key, field)| (key.clone(), without(field, keys))).collect()
        }
        _ => value.clone(),
    }
}

/// A message without what a fold may add or strip: memory, recall, bridges and signed thinking.
pub fn essence(message: &Value) -> Value {
    let content = match &message["content"] {
        Value::String(text) => vec![json!({"type": "text", "text": text})],
        Value::Array(blocks) => blocks.clone(),
        _ => return message.clone(),
    };
    let own = content.into_iter().filter(|block| !is_thinking(block)).filter_map(|mut block| {
        let Some(text) = block["text"].as_str() else { return Some(block) };
        let text = text.split(RECALL).next().unwrap();
        let text = match (text.split_once(MEMORY), text.split_once(MEMORY_END)) {
            (Some((before, _)), Some((_, after))) => format!("{before}{after}"),
            _ => text.to_owned(),
        };
        block["text"] = text.trim().into();
        (!["", BRIDGE].contains(&text.trim())).then_some(block)
    });
    let mut message = message.clone();
    message["content"] = own.collect();
    message
}

/// Whether threadfold wrote the whole message.
pub fn is_inserted(message: &Value) -> bool {
    !said(message).is_empty() && essence(message)["content"] == json!([])
}
