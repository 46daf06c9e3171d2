//! One line of memory.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Speaker, Status};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The live request, when its own message could not stay.
    Request,
    /// A rule or preference of the user's that is still in force.
    Rule,
    Correction,
    Decision,
    Open(Status),
    Fact,
    /// A call, whose outcome is the item's text.
    Tool {
        name: String,
        arguments: String,
    },
    /// An excerpt of the newest exchange, when that could not stay.
    Latest,
    /// A model's account of the whole conversation.
    Summary,
    /// A model's account of one section.
    Overview,
    /// What the conversation is about.
    Topic,
    /// A field that the caller asked for.
    Field(String),
}

impl Kind {
    /// Whether code carries it, word for word, ahead of all else.
    pub fn is_protected(&self) -> bool {
        matches!(self, Self::Request | Self::Rule | Self::Correction | Self::Open(_))
    }

    /// Under pressure, a model's items go from the highest rank down.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Summary | Self::Field(_) => 0,
            Self::Request | Self::Rule | Self::Open(_) => 1,
            Self::Overview | Self::Correction => 2,
            Self::Decision => 3,
            Self::Fact | Self::Tool { .. } | Self::Latest | Self::Topic => 4,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub kind: Kind,
    pub speaker: Speaker,
    pub text: String,
    /// The turns that it came from, the main one first. Never empty.
    pub turns: Vec<usize>,
    /// A model worded it, so it is shown as a note and not as its speaker's own words.
    pub is_paraphrase: bool,
    #[serde(skip)]
    pub date: Option<Date>,
    /// `None` for one that is older than every section.
    #[serde(skip)]
    pub section: Option<usize>,
    /// For the JSON form: the agent's response, or what an open item waits for.
    #[serde(skip)]
    pub context: String,
}

impl Item {
    pub fn new(kind: Kind, speaker: Speaker, text: String, turn: usize) -> Self {
        Self {
            kind,
            speaker,
            text,
            turns: vec![turn],
            is_paraphrase: false,
            date: None,
            section: None,
            context: String::new(),
        }
    }

    pub fn turn(&self) -> usize {
        self.turns[0]
    }

    /// Adds what `other` says, unless it says that already.
    pub fn join(&mut self, other: Self) {
        if !self.text.contains(&other.text) {
            self.text = format!("{}; {}", self.text, other.text);
            self.turns.extend(other.turns);
        }
    }

    /// Whether it cites turns, and only ones that a history of this length has.
    pub fn cites_below(&self, turns: usize) -> bool {
        !self.turns.is_empty() && self.turns.iter().all(|&turn| turn < turns)
    }
}
