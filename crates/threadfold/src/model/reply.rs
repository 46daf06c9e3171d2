//! The checks that every provider's reply must pass.

use serde_json::Value;

use super::{ModelError, ModelReply, ModelRequest};

/// Below this many tokens an estimate says too little.
const SMALLEST_CHECKED_PROMPT: usize = 256;
/// Tokenizers differ, but hardly by this much.
const LEAST_PERCENT_READ: usize = 60;

pub fn count(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

pub fn bad(why: &str) -> ModelError {
    ModelError::BadReply(why.into())
}

/// Accepts only a natural end. The providers' names for the others do not clash, so one table serves all.
pub fn check_stop(reason: &Value) -> Result<(), ModelError> {
    Err(match reason.as_str() {
        // Some compatible servers give no reason, or their own word for the end of the text.
        None | Some("" | "stop" | "end_turn" | "stop_sequence" | "eos" | "eos_token") => return Ok(()),
        Some("length" | "max_tokens") => bad("it was cut short by the output cap"),
        Some("model_context_window_exceeded" | "model_length") => no_room(),
        Some("refusal" | "content_filter") => refused(),
        Some("tool_calls" | "function_call" | "tool_use") => tool_call(),
        Some("schema_enforcement_failed") => bad("the model could not follow the schema"),
        Some(_) => bad("the model stopped before it had finished"),
    })
}

pub fn no_room() -> ModelError {
    ModelError::TooLong("the prompt left no room in the window for the reply".into())
}

fn refused() -> ModelError {
    bad("the model refused")
}

fn tool_call() -> ModelError {
    bad("the model called a tool")
}

/// Fails if the server counted far fewer tokens than were sent, the only sign that it dropped some.
pub fn check_all_read(request: &ModelRequest, read: Option<usize>) -> Result<(), ModelError> {
    let sent = request.input_tokens;
    match read {
        // Zero stands for "not counted".
        Some(read @ 1..) if sent >= SMALLEST_CHECKED_PROMPT && read < sent.saturating_mul(LEAST_PERCENT_READ) / 100 => {
            let advice = "set summarizer-window to the window that it really has";
            Err(ModelError::TooLong(format!("the server read only {read} of about {sent} tokens; {advice}")))
        }
        _ => Ok(()),
    }
}

/// The answer in an assistant message, whose content is a string or a list of blocks.
pub fn text(message: &Value) -> Result<String, ModelError> {
    if message["refusal"].as_str().is_some_and(|refusal| !refusal.is_empty()) {
        return Err(refused());
    }
    if message["tool_calls"].as_array().is_some_and(|calls| !calls.is_empty()) {
        return Err(tool_call());
    }
    let content: String = match &message["content"] {
        Value::Array(blocks) => {
            blocks.iter().filter(|block| block["type"] == "text").filter_map(|block| block["text"].as_str()).collect()
        }
        content => content.as_str().unwrap_or_default().into(),
    };
    // A server without a reasoning parser leaves the reasoning in the text.
    let answer = match content.trim_start().strip_prefix("<think>") {
        Some(rest) => rest.split_once("</think>").map_or("", |(_, answer)| answer),
        None => &content,
    };
    match answer.trim() {
        "" => Err(bad("it is empty, or has only reasoning")),
        answer => Ok(answer.into()),
    }
}

pub fn finish(text: String, body: &Value, input_tokens: Option<usize>, output_tokens: Option<usize>) -> ModelReply {
    ModelReply { text, model: body["model"].as_str().map(String::from), input_tokens, output_tokens }
}
