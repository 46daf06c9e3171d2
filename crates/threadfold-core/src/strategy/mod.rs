//! The ways of organising the folded turns. They differ only in how turns are grouped, which stay, and how long the
//! memory may be; the rest of the pipeline is one.

mod selective;
mod timeline;
mod topics;

pub(crate) use selective::keep_important;

use serde::{Deserialize, Serialize};

use crate::builtin::Notes;
use crate::error::Result;
use crate::host::Host;
use crate::plan::Plan;
use crate::settings::Settings;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// Rules, a record of facts and tool calls, and open items.
    #[default]
    Structured,
    /// A few bullet lines, and more of the recent turns.
    Summary,
    /// Every ten messages, the older half joins one short running summary.
    Rolling,
    /// By hour for today, and by day before that.
    Hierarchical,
    /// By topic, found with a sentence embedding model.
    Topics,
    /// Important messages stay verbatim; the rest become background.
    Selective,
}

/// How much of the past `hierarchical` shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Detail {
    /// Earlier days, and today's hours.
    #[default]
    Full,
    /// The last two hours and five messages.
    Recent,
    /// Days only.
    Daily,
}

impl Strategy {
    pub fn name(self) -> &'static str {
        match self {
            Self::Structured => "structured",
            Self::Summary => "summary",
            Self::Rolling => "rolling",
            Self::Hierarchical => "hierarchical",
            Self::Topics => "topics",
            Self::Selective => "selective",
        }
    }

    /// Whether the memory is a few bullet lines.
    pub(crate) fn is_brief(self) -> bool {
        matches!(self, Self::Summary | Self::Rolling)
    }
}

/// The sections of a memory. With no labels, it has none.
#[derive(Debug, Clone, Default)]
pub(crate) struct Groups {
    pub labels: Vec<String>,
    /// The section of each turn; `None` for one whose record is left out.
    pub of_turn: Vec<Option<usize>>,
}

/// A section is worth its heading only with room for a few lines.
const TOKENS_PER_SECTION: usize = 90;
const MOST_SECTIONS: usize = 24;

impl Groups {
    pub fn find(plan: &Plan, notes: &Notes, settings: &Settings, host: &dyn Host, room: usize) -> Result<Self> {
        let most = (room / TOKENS_PER_SECTION).clamp(1, MOST_SECTIONS);
        match settings.strategy.unwrap_or_default() {
            Strategy::Hierarchical => Ok(timeline::group(plan, settings, most)),
            Strategy::Topics => topics::group(plan, notes, settings.topics, host),
            _ => Ok(Self::default()),
        }
    }

    /// The section of a turn: 0 in a memory without sections.
    pub fn of(&self, turn: usize) -> Option<usize> {
        if self.labels.is_empty() { Some(0) } else { self.of_turn[turn] }
    }
}
