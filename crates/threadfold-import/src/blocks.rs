//! Content as the providers and frameworks save it: a string, or a list of typed blocks.

use std::borrow::Cow;

use threadfold_core::json::{self, Object};

use crate::transcript::{Transcript, minified};

pub const REASONING: &str = "pieces of reasoning";

/// The first of these fields that is there.
pub fn first<'a>(object: &Object<'a>, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| object.get(key))
}

/// The same, as text: a string's value, or any other value's JSON.
pub fn first_text<'a>(object: &Object<'a>, keys: &[&str]) -> Cow<'a, str> {
    first(object, keys).map(|raw| json::string(raw).unwrap_or_else(|| minified(raw).into())).unwrap_or_default()
}

/// The blocks of a list, or a string as the only one.
pub fn split(content: &str) -> Vec<&str> {
    json::array(content).unwrap_or_else(|| vec![content])
}

/// The words of a string or of a text block.
pub fn words(block: &str) -> Option<Cow<'_, str>> {
    json::string(json::field(block, &["text"]).unwrap_or(block))
}

pub fn read(content: &str, transcript: &mut Transcript) {
    split(content).into_iter().for_each(|block| read_one(block, transcript));
}

pub fn read_one(raw: &str, transcript: &mut Transcript) {
    let block = Object::parse(raw).unwrap_or_default();
    match block.text("type").as_ref() {
        "thinking" | "redacted_thinking" | "reasoning" | "reasoning_content" => transcript.leave_out(REASONING, 1),
        "token_budget" | "compaction" => transcript.leave_out(crate::scaffolding::NAME, 1),
        kind if kind.ends_with("tool_use") || kind.ends_with("_call") => read_call(&block, transcript),
        kind if kind.ends_with("tool_result") || kind.ends_with("_output") => {
            let content = first(&block, &["content", "output", "tools"]);
            read_result(&block, content, transcript);
        }
        _ => {
            let text = flatten_one(raw, transcript);
            transcript.text(&text);
        }
    }
}

pub fn read_call(call: &Object, transcript: &mut Transcript) {
    let function = first(call, &["function", "custom"]).and_then(Object::parse).unwrap_or_else(|| call.clone());
    let name = first_text(&function, &["name", "type"]);
    let arguments = first_text(&function, &["arguments", "args", "input", "action"]);
    let name = if function.has("name") { &name } else { name.trim_end_matches("_call") };
    transcript.call(&first_text(call, &["call_id", "id"]), name, &arguments);
}

pub fn read_result(result: &Object, content: Option<&str>, transcript: &mut Transcript) {
    let mut text = content.map(|content| flatten(content, transcript)).unwrap_or_default();
    // Chat messages have no flag for a failure.
    let has_failed = result.is_true("is_error") || result.text("status") == "error";
    if has_failed && !text.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("error")) {
        text.insert_str(0, "Error: ");
    }
    transcript.result(&first_text(result, &["tool_use_id", "tool_call_id", "call_id"]), &result.text("name"), text);
}

/// Content as one text. What is not a list of blocks, such as a tool's rows, stays JSON.
pub fn flatten(content: &str, transcript: &mut Transcript) -> String {
    let blocks = split(content);
    let is_block = |block: &&str| block.starts_with('"') || json::field(block, &["type", "content_type"]).is_some();
    if blocks.is_empty() || !blocks.iter().all(is_block) {
        return minified(content);
    }
    blocks.into_iter().map(|block| flatten_one(block, transcript)).collect::<Vec<_>>().join("\n")
}

pub fn flatten_one(raw: &str, transcript: &mut Transcript) -> String {
    let Some(block) = Object::parse(raw) else { return json::string(raw).unwrap_or(raw.into()).into_owned() };
    if let Some(text) = first(&block, &["text", "refusal"]).and_then(json::string) {
        // A page that was found or quoted is of little use without its source.
        let source = ["title", "url"].map(|key| block.text(key));
        return source.into_iter().filter(|part| !part.is_empty()).chain([text]).collect::<Vec<_>>().join("\n");
    }
    let (kind, source) = (first_text(&block, &["type", "content_type"]), block.object("source"));
    if source.text("type") == "text" {
        return source.text("data").into_owned();
    }
    match ["image", "audio", "video", "document", "file"].into_iter().find(|medium| kind.contains(medium)) {
        Some(medium) => marker(medium, &first_text(&block, &["filename", "title"]), transcript),
        None if matches!(kind.as_ref(), "text" | "input_text" | "output_text") && block.fields.len() <= 2 => {
            String::new()
        }
        None => minified(raw),
    }
}

/// What stands in for an image or a file.
pub fn marker(medium: &str, name: &str, transcript: &mut Transcript) -> String {
    transcript.leave_out("images and files, each marked in its place", 1);
    if name.is_empty() { format!("[{medium}]") } else { format!("[{medium}: {name}]") }
}
