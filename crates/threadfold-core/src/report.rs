//! The fold event: what a compaction kept, what it dropped and why.

use serde::{Deserialize, Serialize};

use crate::memory::Memory;
use crate::settings::Settings;
use crate::summary::Run;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The same history and settings always give the same id. `None` if nothing was folded.
    pub compression_id: Option<String>,
    /// When it was archived.
    pub time: Option<jiff::Timestamp>,
    /// The settings that were not left to their defaults, less those that may be secret.
    pub settings: serde_json::Map<String, serde_json::Value>,
    /// The safeguards that an archived fold had and `settings` leaves out. A replay by a model needs them again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withheld_settings: Vec<String>,
    pub tokens_before: usize,
    pub tokens_after: usize,
    /// `tokens_before / tokens_after`.
    pub compression_ratio: f64,
    pub strategy: String,
    /// The summarizer.
    pub model: String,
    /// The version of the prompt that a model summarizer was given.
    pub prompt_version: Option<String>,
    /// Why the built-in summarizer stood in for a model.
    pub fallback: Option<String>,
    /// The model's work, and what verification removed from it or restored to it.
    pub summarizer_run: Option<Run>,
    pub memory: Memory,
    /// The memory as the model sees it.
    pub compressed_summary: String,
    /// Every turn is in exactly one of `retained_turns` and `dropped_turns`.
    pub retained_turns: Vec<usize>,
    pub dropped_turns: Vec<DroppedTurn>,
    /// The retained turns that have an excerpt or a media stub.
    pub shortened_turns: Vec<usize>,
    /// The folded turns that came back because the live request asks about them.
    pub recalled_turns: Vec<usize>,
    /// What the caller should know, such as rules that found no room.
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct DroppedTurn {
    pub turn: usize,
    pub reason: DropReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DropReason {
    /// The memory cites it.
    Summarized,
    /// It had content, but other content was worth more for the tokens.
    NoRoom,
    /// What it says is already in the memory or in a retained turn.
    Repeat,
    /// A greeting, thanks or the like.
    NoContent,
    /// It held only reasoning.
    Reasoning,
}

impl DropReason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Summarized => "summarized",
            Self::NoRoom => "left out for lack of room",
            Self::Repeat => "repeating what is kept",
            Self::NoContent => "with no content",
            Self::Reasoning => "with only reasoning",
        }
    }
}

impl Report {
    /// The event of a request that went through whole.
    pub fn unchanged(turns: usize, tokens: usize, settings: &Settings) -> Self {
        Self {
            tokens_before: tokens,
            tokens_after: tokens,
            compression_ratio: 1.0,
            settings: settings.stated(),
            strategy: settings.strategy.unwrap_or_default().name().into(),
            model: "builtin".into(),
            retained_turns: (0..turns).collect(),
            ..Self::default()
        }
    }
}
