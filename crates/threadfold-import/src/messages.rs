//! Lists of messages: `[role, text]` pairs, ShareGPT turns, LangChain dicts, and objects with a speaker and a text.

use std::borrow::Cow;

use threadfold_core::json::{self, Object};
use threadfold_core::{Error, Result, Role};

use crate::blocks::{self, first, first_text};
use crate::transcript::Transcript;
use crate::{attachments, speakers};

pub const SPEAKER: [&str; 6] = ["role", "from", "sender", "speaker", "author", "type"];
pub const CONTENT: [&str; 6] = ["content", "value", "text", "message", "parts", "utterance"];
/// The fields of a row that holds both a request and its reply.
pub const EXCHANGES: [[&str; 2]; 3] = [["prompt", "response"], ["prompt", "completion"], ["question", "answer"]];
const TIME: [&str; 6] = ["timestamp", "created_at", "createdAt", "create_time", "time", "date"];

/// Whether a provider would take this message as it is.
pub fn is_wire(raw: &str) -> bool {
    let Some(message) = Object::parse(raw) else { return false };
    let has_content = message.get("content").is_some_and(|content| content.starts_with(['"', '[']));
    match message.text("role").as_ref() {
        "user" | "system" | "developer" => has_content,
        "assistant" => has_content || first(&message, &CONTENT).is_none(),
        "tool" => message.has("tool_call_id"),
        "function" => message.has("name"),
        "" => is_item(&message.text("type")) && !message.has("data"),
        _ => false,
    }
}

/// Whether this is the type of a Responses item that is not a message.
fn is_item(kind: &str) -> bool {
    kind.ends_with("_call")
        || kind.ends_with("_output")
        || kind.starts_with("mcp_")
        || matches!(kind, "reasoning" | "compaction" | "item_reference")
}

/// Reads what stands beside a conversation's messages.
pub fn read_frame(frame: &Object, transcript: &mut Transcript) -> Result<()> {
    if let Some(system) = first(frame, &["system", "system_prompt", "instructions"]) {
        transcript.start(Role::System, None)?;
        blocks::read(system, transcript);
    }
    let has_tools = !matches!(first_text(frame, &["tools"]).as_ref(), "" | "[]");
    transcript.leave_out("lists of tool definitions", has_tools.into());
    Ok(())
}

pub fn read<'a>(items: &[&'a str], transcript: &mut Transcript<'a, '_>) -> Result<()> {
    for (index, &raw) in items.iter().enumerate() {
        let file = transcript.file;
        let fault = |cause: &str| Error::at(file, raw, format!("message {index} {cause}"));
        let (speaker, message) = unwrapped(raw).ok_or_else(|| fault("is not an object or a [role, text] pair"))?;
        let (time, content) = (first(&message, &TIME), first(&message, &CONTENT));
        let known = speakers::any(&speaker, &transcript.options.speakers);
        if let Some(texts) = known.is_none().then(|| exchange(raw)).flatten() {
            read_frame(&message, transcript)?;
            for (role, text) in [Role::User, Role::Assistant].into_iter().zip(texts) {
                transcript.start(role, time)?;
                blocks::read(text, transcript);
                if role == Role::User {
                    attachments::read(&message, transcript);
                }
            }
            continue;
        }
        match (known, speaker.as_ref()) {
            (Some(Role::Tool), _) => {
                transcript.start(Role::Tool, time)?;
                blocks::read_result(&message, content, transcript);
            }
            (Some(role), _) => {
                transcript.start(role, time)?;
                read_spoken(&message, content, transcript).map_err(fault)?;
            }
            (None, "function_call" | "tool_call") if content.is_some() => {
                transcript.start(Role::Assistant, time)?;
                read_written_calls(&first_text(&message, &CONTENT), transcript);
            }
            (None, kind) if is_item(kind) => {
                transcript.start(Role::Assistant, time)?;
                blocks::read_one(raw, transcript);
            }
            (None, "remove") => transcript.leave_out("markers of removed messages", 1),
            (None, "" | "message") => return Err(fault("has no \"role\"")),
            (None, name) => return Err(fault(&format!("has no usable role: {}", speakers::unknown(name)))),
        }
    }
    Ok(())
}

/// The request and the reply of a row that has both.
pub fn exchange(raw: &str) -> Option<[&str; 2]> {
    let row = Object::parse(raw)?;
    EXCHANGES.into_iter().find_map(|[request, reply]| Some([row.get(request)?, row.get(reply)?]))
}

/// A message's speaker and fields, out of whatever holds them.
fn unwrapped(raw: &str) -> Option<(Cow<'_, str>, Object<'_>)> {
    if let Some(&[speaker, content]) = json::array(raw).as_deref() {
        return Some((json::string(speaker)?, Object { fields: vec![("content".into(), content)] }));
    }
    let outer = Object::parse(raw)?;
    let inner = first(&outer, &["data", "kwargs", "message"]).filter(|_| !outer.has("content")).and_then(Object::parse);
    // LangChain's `dumps` names the class last in `id`.
    let class = outer.array("id").pop().filter(|_| outer.has("lc"));
    let speaker = inner.as_ref().and_then(|inner| inner.get("role")).or(class).or_else(|| first(&outer, &SPEAKER));
    let speaker = speaker.map(|speaker| json::field(speaker, &["role", "name"]).unwrap_or(speaker));
    let speaker = speaker.and_then(json::string).unwrap_or_default();
    let speaker = match speaker.trim_end_matches("Chunk").strip_suffix("Message") {
        Some(class) => class.to_lowercase().into(),
        None => speaker,
    };
    let Some(mut inner) = inner else { return Some((speaker, outer)) };
    inner.fields.extend(first(&outer, &TIME).map(|time| ("timestamp".into(), time)));
    Some((speaker, inner))
}

fn read_spoken(
    message: &Object,
    content: Option<&str>,
    transcript: &mut Transcript,
) -> std::result::Result<(), &'static str> {
    let mut calls = calls_of(message);
    if calls.is_empty() {
        calls = calls_of(&message.object("additional_kwargs"));
    }
    let is_null = || message.fields.iter().any(|(key, _)| CONTENT.contains(&key.as_ref()));
    match content.or(message.get("refusal")) {
        Some(content) if content.starts_with(['"', '[']) => blocks::read(content, transcript),
        Some(_) => return Err("has \"content\" that is neither a string nor a list of blocks"),
        None if calls.is_empty() && !is_null() => return Err("has no \"content\""),
        None => {}
    }
    attachments::read(message, transcript);
    calls.into_iter().filter_map(Object::parse).for_each(|call| blocks::read_call(&call, transcript));
    Ok(())
}

fn calls_of<'a>(holder: &Object<'a>) -> Vec<&'a str> {
    let lists = ["tool_calls", "invalid_tool_calls"].into_iter().flat_map(|key| holder.array(key));
    lists.chain(holder.get("function_call")).collect()
}

/// ShareGPT writes one call, or a list of them, as text. It is not always valid JSON.
fn read_written_calls(text: &str, transcript: &mut Transcript) {
    for call in blocks::split(text.trim()) {
        match Object::parse(call).filter(|call| call.has("arguments") || call.has("function")) {
            Some(call) => blocks::read_call(&call, transcript),
            None => transcript.call("", &json::field(call, &["name"]).and_then(json::string).unwrap_or_default(), call),
        }
    }
}
