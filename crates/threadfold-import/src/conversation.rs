//! Finds the conversations in a file, by shape, and hands each to its reader.

use std::borrow::Cow;

use threadfold_core::json::{self, Object};
use threadfold_core::{Error, Result};

use crate::transcript::Transcript;
use crate::{
    MAX_FILE_BYTES, Options, chatgpt, claude_ai, claude_code, codex, fence, messages, records, rows, text, time,
};

/// The fields under which an object holds its messages.
const LISTS: [&str; 7] = ["messages", "input", "conversations", "conversation", "items", "history", "turns"];
/// How much of a file shows what it is.
const HEAD_BYTES: usize = 4096;

/// A file of saved chats.
pub struct Saved<'a> {
    pub conversations: Vec<Conversation<'a>>,
    /// The last line stops short, and was left out.
    pub is_cut_off: bool,
}

/// One conversation, found but not yet read.
pub struct Conversation<'a> {
    /// Its part of the file, and the line and column at which that starts. Placing an error then takes no more
    /// than that part, however many conversations have one.
    text: &'a str,
    start: (usize, usize),
    shape: Shape<'a>,
}

enum Shape<'a> {
    Text,
    /// The lines of a file, or the items of `list`.
    Records {
        items: Vec<&'a str>,
        list: Option<&'a str>,
    },
    /// One object or list, perhaps among others.
    Value,
}

/// A conversation as a request that threadfold takes.
#[derive(Debug, Default)]
pub struct Chat<'a> {
    /// A JSON list of messages. Borrowed if the conversation was in a wire format already, and then perhaps a body.
    pub request: Cow<'a, str>,
    pub messages: usize,
    /// What it was read as.
    pub kind: &'static str,
    pub title: Option<String>,
    /// The ISO 8601 time of its first dated message.
    pub started: Option<String>,
    /// What was left out or may have been misread, for the user to see.
    pub notes: Vec<String>,
}

/// Whether this may be a saved chat that the wire formats' reader would accept as items of an unknown type.
/// The start decides for nearly all. Any other saved chat fails as a request, so a caller can try that first.
pub fn may_pass_for_request(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(HEAD_BYTES)];
    let may_have_rows = head.trim_start().starts_with('[') && rows::IDS.iter().any(|key| head.contains(key));
    if may_have_rows && records::split(text).is_ok_and(|records| !rows::grouped(&records.items).is_empty()) {
        return true;
    }
    ["\"constructor\"", "MessageChunk\"", "\"session_meta\"", "\"response_item\"", "\"additional_kwargs\""]
        .iter()
        .any(|mark| head.contains(mark))
}

/// Finds the conversations in a file's text.
pub fn read(file: &str) -> Result<Saved<'_>> {
    if file.len() > MAX_FILE_BYTES {
        return Err(Error::too_many_bytes(MAX_FILE_BYTES));
    }
    let file = fence::unwrapped(file);
    if file.trim_start().is_empty() {
        return Err(Error::at(file, file, "the input is empty"));
    }
    let conversation = |shape| Conversation { text: file, start: (1, 1), shape };
    if !records::is_json(file) {
        return Ok(Saved { conversations: vec![conversation(Shape::Text)], is_cut_off: false });
    }
    let records::Records { mut items, list, is_cut_off } = records::split(file)?;
    if let [only] = items[..]
        && let Some(inner) = Object::parse(only).and_then(|only| json::array(only.get("conversations")?))
        && inner.first().is_some_and(|first| is_conversation(first))
    {
        items = inner;
    }
    let conversations = match items.first() {
        Some(first) if is_conversation(first) => placed(file, items.into_iter().map(|item| (item, Shape::Value))),
        _ => match rows::grouped(&items) {
            groups if groups.is_empty() => vec![conversation(Shape::Records { items, list })],
            groups => placed(
                file,
                groups.into_iter().map(|items| {
                    let span = json::span(file, items[0]).start..json::span(file, items[items.len() - 1]).end;
                    (&file[span], Shape::Records { items, list: None })
                }),
            ),
        },
    };
    Ok(Saved { conversations, is_cut_off })
}

fn placed<'a>(file: &'a str, parts: impl Iterator<Item = (&'a str, Shape<'a>)>) -> Vec<Conversation<'a>> {
    let (mut start, mut passed) = ((1, 1), 0);
    let place = |(text, shape)| {
        let at = json::span(file, text).start;
        let gap = &file[std::mem::replace(&mut passed, at)..at];
        start = match gap.rsplit_once('\n') {
            Some((lines, last)) => (start.0 + lines.matches('\n').count() + 1, last.chars().count() + 1),
            None => (start.0, start.1 + gap.chars().count()),
        };
        Conversation { text, start, shape }
    };
    parts.map(place).collect()
}

fn is_conversation(raw: &str) -> bool {
    match Object::parse(raw) {
        Some(object) => {
            object.has("mapping") || object.has("chat_messages") || (!object.has("role") && listed(&object).is_some())
        }
        None => raw.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '['])),
    }
}

fn listed<'a>(object: &Object<'a>) -> Option<(&'static str, &'a str)> {
    LISTS.into_iter().find_map(|key| Some((key, object.get(key).filter(|raw| raw.starts_with('['))?)))
}

impl<'a> Conversation<'a> {
    /// The JSON of a field beside its messages, such as `id`.
    pub fn field(&self, keys: &[&str]) -> Option<&'a str> {
        if let Shape::Value = self.shape { json::field(self.text, keys) } else { None }
    }

    /// The id that its export gives it, or that its rows share.
    pub fn id(&self) -> Option<Cow<'a, str>> {
        let raw = match &self.shape {
            Shape::Records { items, .. } => items.iter().find_map(|row| json::field(row, &rows::IDS)),
            _ => self.field(&["id", "uuid"]).or_else(|| self.field(&rows::IDS)),
        }?;
        Some(json::string(raw).unwrap_or(raw.into()))
    }

    /// The title that its export gives it.
    pub fn title(&self) -> Option<Cow<'a, str>> {
        self.field(&["title", "name"]).and_then(json::string).filter(|title| !title.trim().is_empty())
    }

    pub fn convert(&self, options: &Options) -> Result<Chat<'a>> {
        let raw = self.text;
        let chat = match &self.shape {
            Shape::Text => text::read(self.text, options),
            Shape::Records { items, list } => self.convert_records(items, *list, options),
            Shape::Value => match Object::parse(raw) {
                Some(object) => self.convert_object(raw, &object, options),
                None if raw.starts_with('[') => {
                    self.convert_records(&json::array(raw).unwrap_or_default(), Some(raw), options)
                }
                None => Err(self.no_messages(raw)),
            },
        };
        let chat = chat.map_err(|error| match error {
            Error::Input { line: 1, column, cause } => {
                Error::Input { line: self.start.0, column: self.start.1 + column - 1, cause }
            }
            error => error.from_line(self.start.0),
        })?;
        Ok(Chat { title: self.title().map(Cow::into_owned).or(chat.title), ..chat })
    }

    fn convert_records(&self, items: &[&'a str], list: Option<&'a str>, options: &Options) -> Result<Chat<'a>> {
        let mut transcript = Transcript::new(self.text, options);
        if codex::is_log(items) {
            codex::read(items, &mut transcript)?;
            return transcript.finish("a Codex log");
        }
        if claude_code::is_log(items) {
            claude_code::read(items, &mut transcript)?;
            return transcript.finish("a Claude Code log");
        }
        if items.iter().all(|item| messages::is_wire(item)) {
            if let Some(list) = list {
                return Ok(unconverted(list.into(), items));
            }
            if items.iter().filter_map(|item| json::field(item, &["timestamp"])).all(time::is_standard_time) {
                return Ok(unconverted(format!("[\n{}\n]", items.join(",\n")).into(), items));
            }
        }
        if let ([only], None) = (items, list)
            && only.starts_with('{')
            && json::field(only, &messages::SPEAKER).is_none()
            && messages::exchange(only).is_none()
        {
            return Err(self.no_messages(only));
        }
        messages::read(items, &mut transcript)?;
        transcript.finish("a list of messages")
    }

    fn convert_object(&self, raw: &'a str, object: &Object<'a>, options: &Options) -> Result<Chat<'a>> {
        let mut transcript = Transcript::new(self.text, options);
        if object.has("mapping") {
            chatgpt::read(object, &mut transcript)?;
            return transcript.finish("a ChatGPT export");
        }
        if object.has("chat_messages") {
            claude_ai::read(object, &mut transcript)?;
            return transcript.finish("a Claude.ai export");
        }
        let (key, list) = listed(object).ok_or_else(|| self.no_messages(raw))?;
        let items = json::array(list).unwrap_or_default();
        if matches!(key, "messages" | "input") && items.iter().all(|item| messages::is_wire(item)) {
            return Ok(unconverted(raw.into(), &items));
        }
        if items.is_empty() {
            return Err(self.no_messages(raw));
        }
        messages::read_frame(object, &mut transcript)?;
        messages::read(&items, &mut transcript)?;
        transcript.finish(if key == "conversations" { "ShareGPT" } else { "a list of messages" })
    }

    fn no_messages(&self, place: &str) -> Error {
        Error::at(self.text, place, "expected a saved chat, or a list of messages under \"messages\" or \"input\"")
    }
}

fn unconverted<'a>(request: Cow<'a, str>, items: &[&str]) -> Chat<'a> {
    Chat { request, messages: items.len(), kind: "a list of messages", ..Chat::default() }
}
