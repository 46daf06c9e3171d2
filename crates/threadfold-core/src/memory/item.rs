//! One line of memory.

use jiff::civil::Date;

use super::{Speaker, Status};

#[derive(Debug, Clone, PartialEq)]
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
}

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub kind: Kind,
    pub speaker: Speaker,
    pub text: String,
    /// The turns that it came from, the main one first. Never empty.
    pub turns: Vec<usize>,
    pub date: Option<Date>,
    /// For the JSON form: the agent's response, or what an open item waits for.
    pub context: String,
}

impl Item {
    pub fn turn(&self) -> usize {
        self.turns[0]
    }
}
