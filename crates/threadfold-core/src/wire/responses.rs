//! OpenAI Responses.

use std::borrow::Cow;

use super::message::{Block, arguments};
use super::{Call, Format, Media, MediaKind, Message, Persistence, Role, ToolResult};
use crate::json::Object;

/// Whether an object of this type is an item even though it has a role.
pub fn is_item(kind: &str) -> bool {
    matches!(kind, "additional_tools" | "configuration_update")
}

/// Reads an input item that is not a message.
pub fn read_item<'a>(message: &mut Message<'a>, kind: &str, item: &Object<'a>) -> Result<(), String> {
    message.shows(Format::Responses);
    message.role = Role::Assistant;
    match kind {
        "item_reference" => message.persists(Persistence::ServerHeld),
        "" if item.has("id") && item.fields.iter().all(|(key, _)| key == "id" || key == "type") => {
            message.persists(Persistence::ServerHeld);
        }
        "" | "message" => return Err("has no \"role\"".into()),
        "compaction" => message.persists(Persistence::Compaction),
        "configuration_update" | "additional_tools" | "compaction_trigger" => {
            message.role = Role::System;
            message.persists(Persistence::State);
            message.read_opaque(message.raw);
        }
        "mcp_list_tools" => {
            message.persists(Persistence::State);
            message.read_opaque(message.raw);
        }
        "mcp_approval_response" => read_output(message, item.text("approval_request_id"), kind, item),
        _ if kind.ends_with("_output") => {
            read_output(message, item.text(if item.has("call_id") { "call_id" } else { "id" }), kind, item);
        }
        _ if kind.ends_with("_call") || matches!(kind, "program" | "mcp_approval_request") => {
            read_call(message, kind, item)
        }
        // Saved chats from other tools look like this; passing them for unknown items would hide the mistake.
        "human" | "ai" | "user" | "assistant" | "system" | "tool" | "text" => return Err("has no \"role\"".into()),
        _ => message.read_opaque(message.raw),
    }
    Ok(())
}

fn read_call<'a>(message: &mut Message<'a>, kind: &str, item: &Object<'a>) {
    let input = ["arguments", "input", "action", "actions", "operation", "code", "queries"]
        .iter()
        .find_map(|key| item.get(key));
    message.calls.push(Call {
        id: item.text(if kind == "mcp_approval_request" { "id" } else { "call_id" }),
        name: if item.has("name") { item.text("name") } else { kind.trim_end_matches("_call").to_owned().into() },
        arguments: arguments(input),
        deferred: item.is_true("async") || matches!(kind, "program" | "mcp_approval_request"),
    });
    if kind == "image_generation_call" {
        message.media.push(Media { kind: MediaKind::Image, data: item.text("result"), detail: "".into(), block: None });
    } else if kind == "mcp_call" {
        // It names the approval that allowed it, so it must stay with that approval.
        let id = item.text("approval_request_id");
        let result = message.add_result(ToolResult { id, failed: item.has("error"), running: false });
        message.add_text(item.get("output"), Some(result));
    } else if let Some(outcome) = item.get("results").or(item.get("outputs")) {
        message.read_opaque(outcome);
    }
}

fn read_output<'a>(message: &mut Message<'a>, id: Cow<'a, str>, kind: &str, item: &Object<'a>) {
    message.role = Role::Tool;
    let result = Some(message.add_result(ToolResult { id, failed: item.text("status") == "failed", running: false }));
    match (kind, item.get("output").or(item.get("result"))) {
        ("tool_search_output", _) => {
            message.persists(Persistence::State);
            message.read_opaque(message.raw);
        }
        ("computer_call_output", _) => {
            let data = item.object("output").text("image_url");
            message.media.push(Media { kind: MediaKind::Image, data, detail: "".into(), block: None });
        }
        ("shell_call_output", _) => {
            for chunk in item.array("output").into_iter().filter_map(Object::parse) {
                message.add_text(chunk.get("stdout"), result);
                message.add_text(chunk.get("stderr"), result);
                message.results[0].failed |= chunk.object("outcome").get("exit_code") != Some("0");
            }
        }
        (_, Some(output)) => message.read_content(output, result),
        (_, None) => {}
    }
}

pub fn read_block<'a>(message: &mut Message<'a>, block: &Block<'_, 'a>) -> bool {
    let fields = block.fields;
    match block.kind {
        "input_text" | "output_text" => message.add_text(fields.get("text"), block.result),
        "input_image" => {
            message.media.push(block.media(MediaKind::Image, fields.text("image_url"), fields.text("detail")))
        }
        "input_file" => message.media.push(block.media(MediaKind::Document, fields.text("file_data"), "".into())),
        _ => return false,
    }
    true
}
