//! The few edits that a kept message may get. Each changes its own bytes and no others.

use super::{Format, MediaKind, Message, Role};
use crate::json::{self, Object, quote};

/// What stands between joined text and the message's own.
pub const SEPARATOR: &str = "\n\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// A plain message, in the spelling that every format accepts.
pub fn plain_message(role: Role, text: &str) -> String {
    let role = match role {
        Role::System => "system",
        Role::Assistant => "assistant",
        Role::User | Role::Tool => "user",
    };
    format!(r#"{{"role":"{role}","content":{}}}"#, quote(text))
}

fn text_block(text: &str, format: Format) -> String {
    let kind = if format == Format::Responses { "input_text" } else { "text" };
    format!(r#"{{"type":"{kind}","text":{}}}"#, quote(text))
}

/// Two string literals as one.
fn concatenate(first: &str, second: &str) -> String {
    format!("{}{}", &first[..first.len() - 1], &second[1..])
}

/// A string or a list of blocks, with `text` joined to it. Any other value is taken as one block, as the reader does.
pub fn join_content(content: &str, text: &str, side: Side, format: Format) -> String {
    let Some(mut blocks) = json::array(content).or_else(|| (!content.starts_with('"')).then(|| vec![content])) else {
        return match side {
            _ if content == "\"\"" => quote(text),
            Side::Before => concatenate(&quote(&format!("{text}{SEPARATOR}")), content),
            Side::After => concatenate(content, &quote(&format!("{SEPARATOR}{text}"))),
        };
    };
    let block = text_block(text, format);
    blocks.insert(if side == Side::Before { 0 } else { blocks.len() }, &block);
    json::list(blocks)
}

/// A message with `text` joined to its content.
pub fn join(raw: &str, text: &str, side: Side, format: Format) -> String {
    let Some(message) = Object::parse(raw) else { return join_content(raw, text, side, format) };
    let Some(content) = message.get("content") else { return message.with("content", Some(&quote(text))) };
    // Anthropic clients switch between a string and a block as they move cache markers; both must give one prompt.
    let is_bare_text = content.starts_with('"') && content != "\"\"";
    let as_blocks =
        (format == Format::Anthropic && is_bare_text).then(|| format!(r#"[{{"type":"text","text":{content}}}]"#));
    json::splice(raw, vec![(content, join_content(as_blocks.as_deref().unwrap_or(content), text, side, format))])
}

/// A list of blocks without those that hold one of `parts`, which are slices of it, in order.
fn without_blocks(content: &str, parts: &[&str]) -> String {
    let holds_part = |block: &str| {
        let next = parts.get(parts.partition_point(|part| part.as_ptr() < block.as_ptr()));
        next.is_some_and(|part| block.as_bytes().as_ptr_range().contains(&part.as_ptr()))
    };
    json::list(json::array(content).unwrap_or_default().into_iter().filter(|block| !holds_part(block)))
}

fn content(raw: &str) -> &str {
    Object::parse(raw).and_then(|message| message.get("content")).unwrap_or(raw)
}

/// The message without its signed reasoning; `None` if that was all it had.
pub fn without_signed(message: &Message) -> Option<String> {
    let content = content(message.raw);
    let rest = without_blocks(content, &message.signed);
    (rest != "[]" || !message.calls.is_empty()).then(|| json::splice(message.raw, vec![(content, rest)]))
}

/// A message, or bare content, with the text at `literal` replaced. A block that this empties is removed.
pub fn with_text(raw: &str, literal: &str, text: &str) -> String {
    let content = content(raw);
    let edit = if text.is_empty() && content.starts_with('[') {
        (content, without_blocks(content, &[literal]))
    } else {
        (literal, quote(text))
    };
    json::splice(raw, vec![edit])
}

/// A text block to stand in for a media block, keeping its cache marker.
pub fn media_stub(block: &str, kind: MediaKind, turn: usize, format: Format) -> String {
    let noun = match kind {
        MediaKind::Image => "image",
        MediaKind::Document => "document",
        MediaKind::Audio => "audio",
    };
    let stub = text_block(&format!("[{noun} of turn {turn} omitted]"), format);
    let marker = Object::parse(block).and_then(|block| block.get("cache_control"));
    Object::parse(&stub).unwrap_or_default().with("cache_control", marker)
}

pub fn without_timestamp(raw: &str) -> String {
    Object::parse(raw).map_or_else(|| raw.to_owned(), |message| message.with("timestamp", None))
}

/// A message with a cache marker on its first block.
pub fn with_marker(raw: &str, marker: &str) -> String {
    let content = content(raw);
    let edit = match json::array(content).and_then(|blocks| blocks.first().copied()) {
        Some(block) => (block, Object::parse(block).unwrap_or_default().with("cache_control", Some(marker))),
        None => (content, format!(r#"[{{"type":"text","text":{content},"cache_control":{marker}}}]"#)),
    };
    json::splice(raw, vec![edit])
}
