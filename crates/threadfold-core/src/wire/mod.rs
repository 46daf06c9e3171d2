//! The providers' wire formats, read into one neutral view and edited in place.

mod anthropic;
mod chat;
pub mod edit;
mod message;
mod request;
mod responses;

pub use message::{Call, Media, MediaKind, Message, Persistence, Role, Text, ToolResult};
pub use request::Request;

use serde::{Deserialize, Serialize};

/// A provider's wire format. Where a history shows signs of several, the first listed wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// OpenAI Responses.
    Responses,
    /// OpenAI Chat Completions, and the servers compatible with it.
    Chat,
    /// Anthropic Messages.
    Anthropic,
}
