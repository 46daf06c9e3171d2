//! A conversation of ChatGPT's export: a tree of nodes under `mapping`.

use threadfold_core::json::{self, Object};
use threadfold_core::{Result, Role};

use crate::blocks::{self, first_text};
use crate::branch;
use crate::transcript::Transcript;

/// Citations are written between private-use characters, and mean nothing outside ChatGPT.
const MARK_OPEN: char = '\u{e200}';
const MARK_CLOSE: char = '\u{e201}';

pub fn read<'a>(conversation: &Object<'a>, transcript: &mut Transcript<'a, '_>) -> Result<()> {
    let mapping = conversation.object("mapping").fields;
    let nodes: Vec<Object> = mapping.iter().map(|(_, node)| Object::parse(node).unwrap_or_default()).collect();
    let positions = branch::positions(mapping.iter().map(|(id, _)| Some(id.as_ref())));
    let find = |holder: &Object, key| positions.get(holder.text(key).as_ref()).copied();
    let created = |node: usize| first_text(&nodes[node].object("message"), &["create_time"]).parse().unwrap_or(0.0);
    let newest = || (0..nodes.len()).max_by(|&a, &b| f64::total_cmp(&created(a), &created(b)));
    let leaf = find(conversation, "current_node").or_else(newest);
    let shown = branch::to(leaf, nodes.len(), |node| find(&nodes[node], "parent"));
    let messages: Vec<Object> = shown.iter().filter_map(|&node| Object::parse(nodes[node].get("message")?)).collect();
    transcript.leave_out(branch::OTHERS, nodes.iter().filter(|node| node.has("message")).count() - messages.len());
    messages.iter().try_for_each(|message| read_message(message, transcript))
}

fn read_message<'a>(message: &Object<'a>, transcript: &mut Transcript<'a, '_>) -> Result<()> {
    let (author, content, metadata) = (message.object("author"), message.object("content"), message.object("metadata"));
    let role = transcript.role(&author.text("role"), message.get("author").unwrap_or(transcript.file))?;
    let recipient = message.text("recipient");
    let is_call = role == Role::Assistant && !matches!(recipient.as_ref(), "" | "all");
    let kind = content.text("content_type");
    if matches!(kind.as_ref(), "thoughts" | "reasoning_recap") {
        transcript.leave_out(blocks::REASONING, 1);
        return Ok(());
    }
    let text = text(message, &content, transcript);
    let is_hidden = metadata.is_true("is_visually_hidden_from_conversation") || kind.ends_with("_editable_context");
    if is_hidden && role != Role::Tool && !is_call {
        transcript.leave_out("hidden messages", (!text.is_empty()).into());
        return Ok(());
    }
    transcript.start(role, message.get("create_time"))?;
    match role {
        Role::Tool => transcript.result("", &author.text("name"), text),
        _ if is_call => transcript.call("", &recipient, &text),
        Role::Assistant => transcript.text(&without_citations(&text)),
        _ => transcript.text(&text),
    }
    let uploads = metadata.array("attachments").into_iter().filter_map(Object::parse);
    // An image is among the parts too.
    for upload in uploads.filter(|upload| role == Role::User && !upload.has("width")) {
        let marker = blocks::marker("file", &upload.text("name"), transcript);
        transcript.text(&marker);
    }
    Ok(())
}

fn text(message: &Object, content: &Object, transcript: &mut Transcript) -> String {
    if content.has("parts") {
        let parts = content.array("parts").into_iter().filter(|part| *part != "null");
        return parts.map(|part| blocks::flatten_one(part, transcript)).collect::<Vec<_>>().join("\n");
    }
    match content.get("result").and_then(json::string) {
        Some(result) => result.into_owned(),
        None => message.get("content").map(|content| blocks::flatten_one(content, transcript)).unwrap_or_default(),
    }
}

fn without_citations(text: &str) -> String {
    let mut pieces = text.split(MARK_OPEN);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |mut text, piece| {
        match piece.split_once(MARK_CLOSE).filter(|_| piece.starts_with("cite") || piece.starts_with("filecite")) {
            Some((_, rest)) => text.push_str(rest),
            None => text.extend([MARK_OPEN].into_iter().chain(piece.chars())),
        }
        text
    })
}
