//! The model clients, summarizers and strategies, against strict mocks of each provider.

mod chat;
mod failures;
mod folds;
mod judging;
mod mock;
mod prompts;
mod real_model;
mod requests;
mod setup;
mod size;
mod strategies;
mod verification;

use std::sync::Arc;

use serde_json::json;
use threadfold::model::{Connection, ModelError, ModelRequest, Summarizer, connect_with};

const PROMPT: &str = "Turn 1, user: my locker code is 4417 and my name is Ingrid.";

fn request() -> ModelRequest {
    // Loose and bounded on purpose: each client must fit it to its provider.
    let fact = json!({"type": "object", "properties": {"maximum": {"type": "string", "maxLength": 80}}});
    let schema = json!({"type": "object", "properties": {"facts": {"type": "array", "items": fact, "maxItems": 9}}});
    ModelRequest { system: "Summarize.".into(), prompt: PROMPT.into(), schema, max_tokens: 2000, input_tokens: 20 }
}

fn connect(spec: &str, connection: &Connection, env: &[(&str, &str)]) -> Result<Arc<dyn Summarizer>, ModelError> {
    connect_with(spec, connection, &|name| env.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()))
}
