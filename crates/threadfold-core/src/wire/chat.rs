//! OpenAI Chat Completions.

use super::message::{Block, arguments};
use super::{Call, Format, Media, MediaKind, Message, ToolResult};
use crate::json::Object;

/// Starts the result that a `tool` message is. The legacy `function` role pairs by name.
pub fn read_result<'a>(message: &mut Message<'a>, object: &Object<'a>) -> usize {
    message.shows(Format::Chat);
    let id = object.text(if object.has("tool_call_id") { "tool_call_id" } else { "name" });
    message.add_result(ToolResult { id, ..ToolResult::default() })
}

/// Reads what Chat puts beside `content`.
pub fn read_extras<'a>(message: &mut Message<'a>, object: &Object<'a>) {
    for call in object.array("tool_calls").into_iter().filter_map(Object::parse) {
        let (tool, input) = if call.has("custom") { ("custom", "input") } else { ("function", "arguments") };
        add_call(message, call.text("id"), &call.object(tool), input);
    }
    if object.has("function_call") {
        let function = object.object("function_call");
        add_call(message, function.text("name"), &function, "arguments");
    }
    message.add_text(object.get("refusal"), None);
    if let Some(reasoning) =
        ["reasoning_content", "reasoning", "reasoning_details"].iter().find_map(|key| object.get(key))
    {
        message.read_opaque(reasoning);
    }
    if object.has("audio") {
        message.media.push(Media { kind: MediaKind::Audio, data: "".into(), detail: "".into(), block: None });
    }
}

fn add_call<'a>(message: &mut Message<'a>, id: std::borrow::Cow<'a, str>, tool: &Object<'a>, input: &str) {
    message.shows(Format::Chat);
    message.calls.push(Call { id, name: tool.text("name"), arguments: arguments(tool.get(input)), deferred: false });
}

pub fn read_block<'a>(message: &mut Message<'a>, block: &Block<'_, 'a>) -> bool {
    let inner = block.fields.object(block.kind);
    let (kind, data) = match block.kind {
        "image_url" if inner.has("url") => (MediaKind::Image, inner.text("url")),
        "image_url" => (MediaKind::Image, block.fields.text("image_url")),
        "input_audio" => (MediaKind::Audio, inner.text("data")),
        "file" => (MediaKind::Document, inner.text("file_data")),
        "refusal" => {
            message.add_text(block.fields.get("refusal"), block.result);
            return true;
        }
        _ => return false,
    };
    message.media.push(block.media(kind, data, inner.text("detail")));
    true
}
