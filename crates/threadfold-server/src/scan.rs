//! What a provider's response says of the request's size. JSON and SSE are read alike, by looking for one field:
//! inside a string its quotes would be escaped, so the model's own text cannot pass for it.

use memchr::memmem;
use serde_json::Value;
use threadfold::Feedback;

/// The texts by which servers say that a prompt is too long.
const OVERFLOW_TEXTS: [&str; 9] = [
    "context_length_exceeded",
    "exceed_context_size_error",
    "maximum context length",
    "prompt is too long",
    "exceed context limit",
    "exceeds the context window",
    "exceed the configured limit",
    "exceeds the maximum number of tokens",
    "longer than the context length",
];
/// What stands before the window's size in those errors.
const LIMIT_LEADS: [&str; 5] =
    ["maximum context length is ", "configured limit of ", "tokens > ", "\"n_ctx\":", "tokens allowed ("];

/// Items of a response whose usage adds up several calls to the model.
const HOSTED_CALLS: [&str; 4] = ["web_search_call", "file_search_call", "code_interpreter_call", "mcp_call"];

/// The values of the fields with this quoted name.
fn fields<'b>(bytes: &'b [u8], name: &'static str) -> impl Iterator<Item = Value> + 'b {
    memmem::find_iter(bytes, name).filter(|&at| !bytes[..at].ends_with(b"\\")).filter_map(move |at| {
        let value = bytes[at + name.len()..].trim_ascii_start().strip_prefix(b":")?;
        serde_json::Deserializer::from_slice(value).into_iter().next()?.ok()
    })
}

/// What a response with status 200 says.
pub fn success(bytes: &[u8], is_stream: bool) -> Option<Feedback> {
    if is_stream {
        return streamed_overflow(bytes).or_else(|| usage(bytes));
    }
    // In a whole Anthropic message a tool's input is plain JSON, with any field names. The real usage comes after it.
    let content_end =
        memmem::rfind(bytes, b"\"stop_reason\"").filter(|_| memmem::find(bytes, b"\"tool_use\"").is_some());
    usage(&bytes[content_end.unwrap_or(0)..])
}

/// The whole prompt's tokens, cached ones included.
fn usage(bytes: &[u8]) -> Option<Feedback> {
    if fields(bytes, "\"type\"").any(|kind| kind.as_str().is_some_and(|kind| HOSTED_CALLS.contains(&kind))) {
        return None;
    }
    fields(bytes, "\"usage\"").find_map(|usage| {
        // With tools that run on the provider's side, usage adds up several calls.
        let searches = usage["server_tool_use"]
            .as_object()
            .is_some_and(|uses| uses.values().any(|count| count.as_u64() > Some(0)));
        let parts = ["prompt_tokens", "input_tokens"]
            .into_iter()
            .find_map(|field| usage[field].as_u64())
            .filter(|_| !searches)?;
        // Only Anthropic counts cached tokens apart.
        let cached = ["cache_read_input_tokens", "cache_creation_input_tokens"]
            .into_iter()
            .filter_map(|field| usage[field].as_u64());
        let tokens = cached.filter(|_| usage["prompt_tokens"].is_null()).fold(parts, u64::saturating_add);
        (tokens > 0).then_some(Feedback::Usage(tokens as usize))
    })
}

/// An overflow, in the body of an error response.
pub fn overflow(bytes: &[u8]) -> Option<Feedback> {
    let text = String::from_utf8_lossy(bytes).to_lowercase();
    let limit =
        |lead: &&str| text.split_once(lead)?.1.trim_start().split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    OVERFLOW_TEXTS
        .iter()
        .any(|sign| text.contains(sign))
        .then(|| Feedback::Overflow { window: LIMIT_LEADS.iter().find_map(limit) })
}

/// An overflow that came as an event, after status 200.
pub fn streamed_overflow(bytes: &[u8]) -> Option<Feedback> {
    fields(bytes, "\"code\"").any(|code| code == OVERFLOW_TEXTS[0]).then(|| overflow(bytes)).flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_tokens_count_once_in_each_providers_shape() {
        let chat =
            br#"{"usage":null} {"usage": {"prompt_tokens":38000,"prompt_tokens_details":{"cached_tokens":37000}}}"#;
        let anthropic = br#"data: {"message":{"usage":{"input_tokens":1000,"cache_read_input_tokens":37000}}}"#;
        assert_eq!([usage(chat), usage(anthropic)], [Some(Feedback::Usage(38_000)); 2]);
        assert_eq!(usage(br#"{"content":"\"usage\": {\"prompt_tokens\": 5}"}"#), None);
    }

    #[test]
    fn an_overflow_gives_its_window_and_a_models_words_are_no_overflow() {
        assert_eq!(
            overflow(b"prompt is too long: 9000 tokens > 8192 maximum"),
            Some(Feedback::Overflow { window: Some(8192) })
        );
        assert_eq!(overflow(b"invalid model"), None);
        assert_eq!(streamed_overflow(br#"data: {"delta":"\"code\":\"context_length_exceeded\""}"#), None);
        assert!(streamed_overflow(br#"data: {"type":"error","code":"context_length_exceeded"}"#).is_some());
    }
}
