//! What can go wrong, in words that name the cause.

/// The most bytes that a request may have.
pub const MAX_BYTES: usize = 64 << 20;
/// The most messages that a request may have.
pub const MAX_MESSAGES: usize = 200_000;
/// The most JSON values that a request may have. Each takes far more memory to read than its two bytes of text.
pub const MAX_VALUES: usize = 2_000_000;
/// How deep the JSON of one message, or of one field of a request, may nest.
pub const MAX_DEPTH: usize = 128;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is not a conversation that threadfold can read.
    #[error("line {line}, column {column}: {cause}")]
    Input { line: usize, column: usize, cause: String },
    /// The input is past a stated limit.
    #[error("the input has more than {0}, which is the limit")]
    TooLarge(String),
    /// A setting is missing, or contradicts another.
    #[error("{0}")]
    Settings(String),
    /// The parts that may not shrink, each named with its tokens, are over the budget.
    #[error("the budget of {budget} tokens is too small for what may not shrink: {}", describe(.parts))]
    CannotFit { budget: usize, parts: Vec<(&'static str, usize)> },
    /// The model summarizer is misconfigured, or it failed and `fallback` is `error`.
    #[error("{0}")]
    Summarizer(String),
    /// The store cannot be reached, read or written.
    #[error("the store failed: {0}")]
    Store(String),
    #[error(
        "the store has format {found}, from a newer release; this one reads up to {known} and has left it untouched"
    )]
    NewerStore { found: usize, known: usize },
    /// The store has nothing that answers to this.
    #[error("{0}")]
    NotFound(String),
    /// The request cannot be sent without a fold that a person has yet to approve.
    #[error("fold {0} is awaiting review, and the conversation no longer fits without it; see `threadfold review`")]
    AwaitingReview(String),
    /// The result would have broken a promise, so it was withheld.
    #[error("threadfold withheld its result because {0}; this is a bug, please report it")]
    Check(String),
}

impl Error {
    /// An input error at `place`, a slice of `source`.
    pub fn at(source: &str, place: &str, cause: impl Into<String>) -> Self {
        let before = &source[..crate::json::span(source, place).start];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self::Input { line: before.matches('\n').count() + 1, column, cause: cause.into() }
    }

    /// The same error, for an input that starts on this line of a larger one.
    pub fn from_line(self, first: usize) -> Self {
        match self {
            Self::Input { line, column, cause } => Self::Input { line: first + line - 1, column, cause },
            other => other,
        }
    }

    pub fn too_many_bytes(most: usize) -> Self {
        Self::TooLarge(format!("{} MB", most >> 20))
    }
}

fn describe(parts: &[(&str, usize)]) -> String {
    parts.iter().map(|(name, tokens)| format!("{name} ({tokens} tokens)")).collect::<Vec<_>>().join(", ")
}

/// How the reader stops serde at the message limit.
pub(crate) const TOO_MANY: &str = "too many messages";

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        let text = error.to_string();
        let cause = match text.rsplit_once(" at line ").map_or(text.as_str(), |(cause, _)| cause) {
            TOO_MANY => return Self::TooLarge(format!("{MAX_MESSAGES} messages")),
            cause if cause.starts_with("missing field") => cause.to_owned(),
            // serde quotes the value, which may be huge or private.
            cause if error.is_data() => format!("expected {}", cause.rsplit(", expected ").next().unwrap_or(cause)),
            _ if error.is_eof() => "not valid JSON: it ends too early".to_owned(),
            cause => format!("not valid JSON: {cause}"),
        };
        Self::Input { line: error.line(), column: error.column().max(1), cause }
    }
}
