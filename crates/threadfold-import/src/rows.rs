//! Rows of many conversations in one list, told apart by an id, as a database exports them.

use std::collections::HashMap;

use threadfold_core::json;

use crate::{claude_code, codex};

pub const IDS: [&str; 8] =
    ["conversation_id", "conversationId", "thread_id", "threadId", "chat_id", "chatId", "session_id", "sessionId"];
/// How many rows show whether a file has ids.
const HEAD_ROWS: usize = 8;

/// Each conversation's rows, in the order of their first. Empty unless there are several.
pub fn grouped<'a>(rows: &[&'a str]) -> Vec<Vec<&'a str>> {
    let key = IDS.into_iter().find(|key| rows.iter().take(HEAD_ROWS).any(|row| json::field(row, &[key]).is_some()));
    // An agent's log is one conversation, though resuming it changes the session's id.
    let Some(key) = key.filter(|_| !claude_code::is_log(rows) && !codex::is_log(rows)) else { return Vec::new() };
    let (mut groups, mut positions, mut position) = (Vec::<Vec<_>>::new(), HashMap::new(), 0);
    for &row in rows {
        // A row with no id goes with the one before it.
        if let Some(id) = json::field(row, &[key]) {
            let next = positions.len();
            position = *positions.entry(id).or_insert(next);
        }
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(row);
    }
    if groups.len() > 1 { groups } else { Vec::new() }
}
