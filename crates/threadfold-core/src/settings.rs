//! The settings, under the names that every interface shares.

use serde::{Deserialize, Serialize};

use crate::size::Size;
use crate::wire::Format;

/// Where the memory goes in the request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// In the first user message, which every provider accepts.
    #[default]
    User,
    /// At the end of the system prompt.
    System,
}

/// How to compact. What is left unset takes its default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Ceiling on the request's input tokens: 4000, 4k, or 80% of the model's window [default: 80%, less the reply]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_BUDGET", value_name = "SIZE"))]
    pub budget: Option<Size>,

    /// When to fold: 3k, 20msg, or 80% of the budget [default: the budget]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TRIGGER", value_name = "SIZE"))]
    pub trigger: Option<Size>,

    /// What a fold shrinks the request to [default: the trigger; half of it in a live conversation]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TARGET", value_name = "SIZE"))]
    pub target: Option<Size>,

    /// Recent turns kept verbatim [default: a fifth of the room, plus what memory leaves]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_KEEP", value_name = "SIZE"))]
    pub keep: Option<Size>,

    /// Cap on the rendered memory [default: what the target leaves, 12k at most]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_MEMORY_TOKENS", value_name = "SIZE"))]
    pub memory_tokens: Option<Size>,

    /// Cap on the folded passages that come back when the user asks about them; 0 for none [default: 25%]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_RECALL_TOKENS", value_name = "SIZE"))]
    pub recall_tokens: Option<Size>,

    /// Where the memory goes [default: user]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PLACEMENT"))]
    pub placement: Option<Placement>,

    /// Never fold the turn at this zero-based index
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PIN", value_name = "TURN", value_delimiter = ','))]
    pub pin: Vec<usize>,

    /// Never fold a turn in which the user or the assistant says this, in any case
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PIN_KEYWORD", value_name = "TEXT"))]
    pub pin_keyword: Vec<String>,

    /// Never fold or shorten this tool's results
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PIN_TOOL", value_name = "NAME", value_delimiter = ','))]
    pub pin_tool: Vec<String>,

    /// Fold even under the trigger, if that makes the request smaller
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_FORCE"))]
    pub force: bool,

    /// The model to count for [default: the request's own]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_MODEL"))]
    pub model: Option<String>,

    /// The wire format [default: recognised by shape]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_FORMAT"))]
    pub format: Option<Format>,

    /// Whose conversation this is; tenants share nothing
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TENANT"))]
    pub tenant: Option<String>,
}

impl Settings {
    /// The defaults, with a budget in tokens.
    pub fn with_budget(tokens: usize) -> Self {
        Self { budget: Some(tokens.into()), ..Self::default() }
    }
}
