//! A conversation as a Markdown note, to paste into a new chat.

use threadfold_core::{History, Result, Role, Settings};

use crate::fence;
use crate::text::is_speaker_heading;

const OPENING: &str = "This is our conversation so far. Please continue from it.";

/// Writes a request in any wire format as a note. It has no control characters but line ends and tabs.
pub fn handoff(request: &str, title: Option<&str>) -> Result<String> {
    let history = History::read(request, &Settings::default(), None)?;
    let title = title.unwrap_or("Handoff note").split_whitespace().collect::<Vec<_>>().join(" ");
    let mut parts = vec![format!("# {title}"), OPENING.into()];
    let mut speaker = None;
    let mut add = |role: Role, text: String| {
        if speaker.replace(role) != Some(role) {
            parts.push(format!("## {role:?}"));
        }
        parts.push(text);
    };
    let system = history.system_text();
    if !system.is_empty() {
        add(Role::System, contained(&system));
    }
    for message in (0..history.len()).map(|turn| history.message(turn)) {
        // Anthropic's tool results travel with the user's words.
        let role = if message.role == Role::Tool { Role::User } else { message.role };
        for text in message.texts.iter().filter(|text| !text.value.trim().is_empty()) {
            match text.result {
                Some(_) => add(Role::Tool, fence::around(&text.value)),
                None if text.attached => add(role, fence::around(&text.value)),
                None => add(role, contained(&text.value)),
            }
        }
        if message.role == Role::Tool && message.texts.is_empty() && !message.opaque.is_empty() {
            add(Role::Tool, fence::around(&message.opaque.join(" ")));
        }
        for medium in &message.media {
            add(
                if message.is_from_user() { role } else { message.role },
                format!("[{:?}]", medium.kind).to_lowercase(),
            );
        }
        for call in &message.calls {
            add(role, fence::around(&format!("{}({})", call.name, call.arguments)));
        }
    }
    let note = parts.join("\n\n").replace("\r\n", "\n");
    Ok(note.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ") + "\n")
}

/// Text that can neither pass for another speaker's nor leave a fence open over the rest of the note.
fn contained(text: &str) -> String {
    let mut open: Option<&str> = None;
    let mut lines = Vec::new();
    for line in text.trim_end().lines() {
        let escape = if open.is_none() && is_speaker_heading(line) { "\\" } else { "" };
        lines.push(format!("{escape}{line}"));
        open = match (open, fence::split(line)) {
            (None, Some((fence, _))) => Some(fence),
            (Some(open), Some((fence, ""))) if fence.starts_with(open) => None,
            _ => open,
        };
    }
    lines.extend(open.map(Into::into));
    lines.join("\n")
}
