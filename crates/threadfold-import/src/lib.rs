//! Reads saved chats, exports and agent logs as Chat Completions messages.
//!
//! ```
//! let saved = threadfold_import::read("User: Never call me.\nAgent: Email it is.")?;
//! let chat = saved.conversations[0].convert(&Default::default())?;
//! assert_eq!(chat.messages, 2);
//! assert!(chat.request.contains(r#"{"role":"user","content":"Never call me."}"#));
//! # Ok::<(), threadfold_core::Error>(())
//! ```

mod attachments;
mod blocks;
mod branch;
mod chatgpt;
mod claude_ai;
mod claude_code;
mod codex;
mod conversation;
mod fence;
mod handoff;
mod messages;
mod records;
mod rows;
mod scaffolding;
mod speakers;
mod text;
mod time;
mod transcript;

pub use conversation::{Chat, Conversation, Saved, may_pass_for_request, read};
pub use handoff::handoff;
pub use speakers::Speaker;
pub use time::{DateOrder, is_standard_time};
pub use transcript::minified;

/// The most bytes that a file of saved chats may have. Each conversation in it has the limits of one request.
pub const MAX_FILE_BYTES: usize = 1 << 30;
/// The most lines that a JSON file may have, and the most items in any one of its lists or objects.
pub const MAX_RECORDS: usize = 2_000_000;

/// Answers to what a file may leave open.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Speakers besides the usual ones.
    pub speakers: Vec<Speaker>,
    /// How to read 01/02/2027, where no other date in the conversation shows it.
    pub dates: Option<DateOrder>,
}
