//! A conversation of Claude.ai's export. One reply there holds its tool calls and their results.

use threadfold_core::Result;
use threadfold_core::json::Object;

use crate::transcript::Transcript;
use crate::{attachments, blocks, branch};

pub fn read<'a>(conversation: &Object<'a>, transcript: &mut Transcript<'a, '_>) -> Result<()> {
    let raw = conversation.array("chat_messages");
    let messages: Vec<Object> = raw.iter().map(|message| Object::parse(message).unwrap_or_default()).collect();
    let positions = branch::positions(messages.iter().map(|message| message.get("uuid")));
    let find = |id: &str| positions.get(id).copied();
    let leaf = conversation.get("current_leaf_message_uuid").and_then(find).or(messages.len().checked_sub(1));
    // Older exports name no parents, and are in order.
    let parent = |index: usize| messages[index].get("parent_message_uuid").map_or(index.checked_sub(1), find);
    let shown = branch::to(leaf, messages.len(), parent);
    transcript.leave_out(branch::OTHERS, messages.len() - shown.len());
    for index in shown {
        let message = &messages[index];
        let role = transcript.role(&message.text("sender"), raw[index])?;
        transcript.start(role, message.get("created_at"))?;
        match message.array("content") {
            content if content.is_empty() => transcript.text(&message.text("text")),
            content => content.into_iter().for_each(|block| blocks::read_one(block, transcript)),
        }
        attachments::read(message, transcript);
    }
    Ok(())
}
