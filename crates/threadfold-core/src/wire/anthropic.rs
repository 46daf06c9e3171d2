//! Anthropic Messages.

use super::message::{Block, arguments};
use super::{Call, MediaKind, Message, Persistence, ToolResult};

pub fn read_block<'a>(message: &mut Message<'a>, block: &Block<'_, 'a>) -> bool {
    let fields = block.fields;
    match block.kind {
        "tool_use" | "server_tool_use" | "mcp_tool_use" => message.calls.push(Call {
            id: fields.text("id"),
            name: fields.text("name"),
            arguments: arguments(fields.get("input")),
            deferred: block.kind != "tool_use",
        }),
        kind if kind.ends_with("tool_result") => read_result(message, block),
        "thinking" | "redacted_thinking" => {
            message.signed.push(block.raw);
            message.opaque.push(fields.text("thinking"));
        }
        "image" => message.media.push(block.media(MediaKind::Image, fields.object("source").text("data"), "".into())),
        "document" | "search_result" => read_attachment(message, block),
        "compaction" => {
            // A block without content is a compaction that failed; the server skips it.
            if fields.has("content") || fields.has("encrypted_content") {
                message.persists(Persistence::Compaction);
            }
            message.opaque.push(fields.text("content"));
        }
        "container_upload" | "tool_addition" | "tool_removal" | "tool_reference" => {
            message.persists(Persistence::State);
            message.read_opaque(block.raw);
        }
        "fallback" => {}
        _ => return false,
    }
    true
}

fn read_result<'a>(message: &mut Message<'a>, block: &Block<'_, 'a>) {
    let fields = block.fields;
    let result = message.add_result(ToolResult {
        id: fields.text("tool_use_id"),
        failed: fields.is_true("is_error") || fields.object("content").text("type").ends_with("_error"),
        running: fields.text("status") == "running",
    });
    if block.kind == "tool_search_tool_result" {
        message.persists(Persistence::State);
    }
    match fields.get("content") {
        Some(content) if matches!(block.kind, "tool_result" | "mcp_tool_result") => {
            message.read_content(content, Some(result));
        }
        // The server wrote it and may have signed it, so it is kept or dropped whole.
        Some(content) => message.read_opaque(content),
        None => {}
    }
}

fn read_attachment<'a>(message: &mut Message<'a>, block: &Block<'_, 'a>) {
    let source = block.fields.object("source");
    let first = message.texts.len();
    message.opaque.extend(["title", "context", "source"].map(|key| block.fields.text(key)));
    if source.text("type") == "text" {
        message.add_text(source.get("data"), block.result);
    } else if let Some(content) = source.get("content").or(block.fields.get("content")) {
        message.read_content(content, block.result);
    } else {
        message.media.push(block.media(MediaKind::Document, source.text("data"), "".into()));
    }
    message.texts[first..].iter_mut().for_each(|text| text.attached = true);
}
