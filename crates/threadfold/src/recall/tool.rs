//! The tools as a model sees them, and its calls of them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use threadfold_core::{Error, Result};

/// The name of the tool that searches.
pub const SEARCH: &str = "search_conversation";
/// The name of the tool that reads turns.
pub const READ: &str = "read_turns";

const ID_LENGTH: usize = 16;

/// A tool, as every provider and framework describes one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub parameters: Map<String, Value>,
}

/// The tools for the current conversation, answered by [`Compactor::recall`](crate::Compactor::recall).
pub fn tools() -> [Tool; 2] {
    describe(None)
}

/// The same tools with a `fold_id` argument, answered by [`Compactor::recall_fold`](crate::Compactor::recall_fold).
pub fn fold_tools() -> [Tool; 2] {
    describe(Some(("fold_id", json!({"type": "string", "description": "The fold id that the summary gives."}))))
}

type Argument = (&'static str, Value);

fn describe(shared: Option<Argument>) -> [Tool; 2] {
    let schema = |required: Argument, optional: Vec<Argument>| {
        let required: Vec<Argument> = shared.clone().into_iter().chain([required]).collect();
        let names: Value = required.iter().map(|argument| argument.0).collect();
        let properties = required.into_iter().chain(optional).collect();
        [("type", "object".into()), ("properties", properties), ("required", names)]
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    };
    let number = |description: &str| json!({"type": "integer", "description": description});
    let query = json!({"type": "string", "description": "Words that the passage is likely to contain."});
    [
        Tool {
            name: SEARCH,
            description: "Search the earlier turns of this conversation, which the conversation summary abridges. \
                          Use it when you need a detail or exact wording that you cannot see. It matches words, not \
                          meanings, and returns the best passages, each after its turn number and speaker.",
            parameters: schema(("query", query), Vec::new()),
        },
        Tool {
            name: READ,
            description: "Read earlier turns of this conversation word for word, by the turn numbers that start the \
                          lines of the summary and of search results. A long answer comes in pages, and each ends by \
                          saying how to get the next.",
            parameters: schema(
                ("first_turn", number("The first turn to read, counted from 0.")),
                vec![
                    ("last_turn", number("The last turn to read. Leave it out to read only the first.")),
                    ("offset", number("Where in the first turn to start, as a page or a search result gives it.")),
                ],
            ),
        },
    ]
}

#[derive(Deserialize)]
pub struct Search {
    pub query: String,
}

#[derive(Deserialize)]
pub struct Read {
    pub first_turn: usize,
    pub last_turn: Option<usize>,
    pub offset: Option<usize>,
}

pub enum Call {
    Search(Search),
    Read(Read),
}

impl Call {
    pub fn read(tool: &str, arguments: &str) -> Result<Self> {
        match tool {
            SEARCH => parse(arguments, "query must be given, as text").map(Self::Search),
            READ => parse(arguments, "first_turn must be given; it, last_turn and offset are whole numbers from 0")
                .map(Self::Read),
            _ => Err(Error::NotFound(format!("there is no such tool; use {SEARCH} or {READ}"))),
        }
    }
}

/// A part of an id will not do: which parts are ambiguous would tell of other tenants' folds.
pub fn fold_id(arguments: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Arguments {
        fold_id: String,
    }
    let expected = format!("fold_id must be the {ID_LENGTH} characters that the conversation summary gives");
    let id = parse::<Arguments>(arguments, &expected)?.fold_id.trim().to_ascii_lowercase();
    let is_id = id.len() == ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_id { Ok(id) } else { Err(Error::NotFound(expected)) }
}

/// serde's own message would quote the value, however long.
fn parse<T: DeserializeOwned>(arguments: &str, expected: &str) -> Result<T> {
    serde_json::from_str(arguments).map_err(|_| Error::NotFound(expected.to_owned()))
}
