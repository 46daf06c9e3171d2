//! The text that threadfold itself puts in a request, and how it is told from the conversation's own.

use std::borrow::Cow;

use crate::history::History;
use crate::wire::edit::{self, SEPARATOR};
use crate::wire::{Message, Role, Text};

pub const MEMORY_OPEN: &str = "<conversation_summary>\n";
pub const MEMORY_CLOSE: &str = "</conversation_summary>";
pub const RECALL_OPEN: &str = "<recalled_turns>\n";
pub const RECALL_CLOSE: &str = "</recalled_turns>";
/// The whole text of a message that keeps roles alternating across folded turns.
pub const BRIDGE: &str = "[turns folded]";

/// Text that can neither open nor close one of threadfold's blocks, however it spells the tag.
pub fn escape(text: &str) -> Cow<'_, str> {
    let starts_tag = |rest: &str| {
        let name = rest.trim_start_matches(|c: char| c == '/' || c.is_whitespace()).as_bytes();
        [&b"conversation_summary"[..], b"recalled_turns"]
            .iter()
            .any(|tag| name.get(..tag.len()).is_some_and(|head| head.eq_ignore_ascii_case(tag)))
    };
    if !text.contains('<') {
        return Cow::Borrowed(text);
    }
    let mut pieces = text.split('<');
    let first = pieces.next().unwrap_or_default().to_owned();
    Cow::Owned(pieces.fold(first, |out, rest| out + if starts_tag(rest) { "&lt;" } else { "<" } + rest))
}

/// A user's text without the recall block that an earlier compaction joined to it.
pub fn without_recall(text: &str) -> &str {
    let start = text.ends_with(RECALL_CLOSE).then(|| text.rfind(RECALL_OPEN)).flatten();
    start.map_or(text, |start| text[..start].trim_end())
}

/// Splits a text that opens with a memory block into the block's lines and the rest.
fn split_leading(text: &str) -> Option<(&str, &str)> {
    let (lines, rest) = text.strip_prefix(MEMORY_OPEN)?.split_once(MEMORY_CLOSE)?;
    crate::memory::is_rendered(lines).then(|| (lines, rest.strip_prefix(SEPARATOR).unwrap_or(rest)))
}

fn split_trailing(text: &str) -> Option<(&str, &str)> {
    let (rest, lines) = text.strip_suffix(MEMORY_CLOSE)?.rsplit_once(MEMORY_OPEN)?;
    crate::memory::is_rendered(lines).then(|| (lines, rest.strip_suffix(SEPARATOR).unwrap_or(rest)))
}

/// The memory of an earlier compaction, found where threadfold puts it and nowhere else.
#[derive(Debug)]
pub struct EarlierMemory {
    /// The turn that holds it; `None` for a system prompt outside the messages.
    pub turn: Option<usize>,
    pub lines: String,
    /// The JSON of its holder without it; `None` if the holder has nothing else.
    pub remainder: Option<String>,
}

impl EarlierMemory {
    pub fn find(history: &History) -> Vec<Self> {
        let mut found = Vec::new();
        if let Some(raw) = history.request.system() {
            let system = Message::from_content(raw, Role::System);
            found.extend(Self::within(&system, None, system.texts.last(), split_trailing));
        } else {
            // A fold can leave later system messages right behind the one that holds the memory.
            found.extend((0..history.lead).rev().find_map(|turn| {
                let message = history.message(turn);
                Self::within(message, Some(turn), message.texts.last(), split_trailing)
            }));
        }
        let start = history.last_compaction().unwrap_or(0);
        if let Some(turn) = (start..history.len()).find(|&turn| history.role(turn) == Role::User) {
            let message = history.message(turn);
            found.extend(Self::within(message, Some(turn), message.said().next(), split_leading));
        }
        found.iter_mut().for_each(|earlier| earlier.lines = history.redactor.mask(&earlier.lines).into_owned());
        found
    }

    fn within(
        holder: &Message,
        turn: Option<usize>,
        text: Option<&Text>,
        split: fn(&str) -> Option<(&str, &str)>,
    ) -> Option<Self> {
        let text = text?;
        let (lines, rest) = split(&text.value)?;
        let has_more =
            !rest.is_empty() || holder.texts.len() > 1 || !holder.media.is_empty() || !holder.opaque.is_empty();
        let remainder = has_more.then(|| edit::with_text(holder.raw, text.literal, rest));
        Some(Self { turn, lines: lines.to_owned(), remainder })
    }
}

/// The leading system message that memory is appended to.
pub fn system_holder(history: &History) -> Option<usize> {
    (0..history.lead).rfind(|&turn| !history.message(turn).texts.is_empty())
}

/// What a turn's speaker really said in `text`: nothing that threadfold put there.
pub fn own_words(text: &str, role: Role, holds_memory: bool) -> &str {
    let text = if holds_memory { split_leading(text).map_or(text, |(_, rest)| rest) } else { text };
    match role {
        _ if text == BRIDGE => "",
        Role::User => without_recall(text),
        _ => text,
    }
}

/// Text whose later lines are indented, so that none can pass for a line of threadfold's own.
pub fn indent(text: &str) -> Cow<'_, str> {
    const LINE_ENDS: [char; 7] = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
    if text.contains(LINE_ENDS) { text.replace("\r\n", "\n").replace(LINE_ENDS, "\n  ").into() } else { text.into() }
}
