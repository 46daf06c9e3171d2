//! A token count from another tokenizer: 3 for the reply, 4 a message, and the texts. Media and schemas are left
//! out, so it is exact for plain dialogue and a floor for the rest.

use serde_json::Value;

use crate::view::*;

pub fn of_text(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

pub fn of_request(request: &Value) -> usize {
    let messages = messages(request);
    // Anthropic reads nothing before the last compaction block.
    let start = messages.iter().rposition(|message| has_block(message, "compaction")).unwrap_or(0);
    let system = texts(&request["system"]) + texts(&request["instructions"]);
    3 + system + messages[start..].iter().map(|message| 4 + texts(message)).sum::<usize>()
}

fn texts(value: &Value) -> usize {
    match value {
        Value::String(text) => of_text(text),
        Value::Array(items) => items.iter().map(texts).sum(),
        Value::Object(fields) => {
            let keys = ["content", "text", "thinking", "output", "tool_calls", "function", "name", "arguments"];
            let source = if kind(&value["source"]) == "text" { texts(&value["source"]["data"]) } else { 0 };
            let input = fields.get("input").map_or(0, |input| strings(input).into_iter().map(of_text).sum());
            source + input + keys.iter().filter_map(|key| fields.get(*key)).map(texts).sum::<usize>()
        }
        _ => 0,
    }
}
