//! Reads the error bodies of all providers, and decides what each one means.

use serde_json::Value;

use super::ModelError;

/// Most servers give overflow no code, and each words it differently.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceed_context_size_error",
    "maximum context length",
    "exceed the configured limit",
    "exceeds the context",
    "exceeds the available context",
    "exceed context limit",
    "longer than the context length",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    // A 429 for one request that is over the limit per minute, which no wait cures.
    "request too large",
];
const SPENT: &[&str] = &["insufficient_quota", "enforced_spend_limit_reached", "credit balance is too low"];
const FILTERED: &[&str] = &["content_filter", "content_policy_violation", "invalid_prompt"];

/// An error that a server sent. It may echo secrets, so it is not `Debug`.
pub struct Rejection {
    pub status: u16,
    pub message: String,
    /// The message and its codes in lower case, for matching.
    clues: String,
}

enum Cause {
    Overflow,
    Filtered,
    Transient,
    /// With what the user should do.
    Setup(&'static str),
}

impl Rejection {
    pub fn new(status: u16, json: Option<Value>, body: &[u8]) -> Self {
        let json = json.unwrap_or_default();
        let error = json.get("error").filter(|error| !error.is_null()).unwrap_or(&json);
        let message = error.as_str().or(error["message"].as_str());
        let message = message.map_or_else(|| String::from_utf8_lossy(body).into_owned(), String::from);
        let codes = [&error["code"], &error["type"], &error["param"], &error["details"]["error_code"]];
        let clues: Vec<_> = codes.into_iter().filter_map(Value::as_str).chain([message.as_str()]).collect();
        let clues = clues.join(" ").to_lowercase();
        // An error inside a 200 may carry its real status as its code.
        let inner = error["code"].as_u64().filter(|code| status < 300 && (400..600).contains(code));
        Self { status: inner.map_or(status, |code| code as u16), message, clues }
    }

    pub fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.clues.contains(phrase))
    }

    pub fn is_transient(&self) -> bool {
        matches!(self.cause(), Cause::Transient)
    }

    /// Whether the server objects to the form of the request, rather than to its size, content or sender.
    pub fn is_about_form(&self) -> bool {
        matches!(self.status, 400 | 422) && matches!(self.cause(), Cause::Setup(_))
    }

    fn cause(&self) -> Cause {
        match self.status {
            300..=399 => Cause::Setup("redirects are not followed, so set summarizer-url to the final address"),
            401 | 403 => Cause::Setup("check the API key and what it may use"),
            404 => Cause::Setup("check the model's name and the URL"),
            status if status == 402 || self.mentions(SPENT) => Cause::Setup("check the account's quota and billing"),
            status if status == 413 || self.mentions(OVERFLOW) => Cause::Overflow,
            _ if self.mentions(FILTERED) => Cause::Filtered,
            _ if self.mentions(&["model_not_found"]) => Cause::Setup("check the model's name"),
            200..=299 | 408 | 409 | 429 | 500.. => Cause::Transient,
            _ => Cause::Setup("check that the model exists and that the server supports it"),
        }
    }

    /// `quote` is the message, made safe to show.
    pub fn to_error(&self, address: &str, quote: &str) -> ModelError {
        let mut detail = format!("{address} answered {}", self.status);
        // A 401 often repeats part of the key, in a form that cannot be recognised.
        if self.status != 401 && !quote.is_empty() {
            detail = format!("{detail} ({quote})");
        }
        match self.cause() {
            Cause::Overflow => ModelError::TooLong(detail),
            Cause::Filtered => ModelError::BadReply(detail),
            Cause::Transient => ModelError::Unavailable(detail),
            Cause::Setup(advice) => ModelError::Misconfigured(format!("{detail}; {advice}")),
        }
    }
}
