//! Thinking signatures that are bound to the prefix, as Claude's are.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use crate::view::*;

/// What a signature covers. Earlier thinking may go from the start, so it is linked to instead of hashed.
struct Prefix {
    hasher: DefaultHasher,
    last_signature: Option<String>,
}

impl Prefix {
    fn of_body(request: &Value) -> Self {
        let mut hasher = DefaultHasher::new();
        (without(&request["system"], &["cache_control"]), &request["tools"]).hash(&mut hasher);
        Self { hasher, last_signature: None }
    }

    fn push(&mut self, message: &Value) {
        let mut message = without(message, &["cache_control", "timestamp"]);
        self.last_signature = signature(&message).map(str::to_owned).or(self.last_signature.take());
        if let Some(blocks) = message["content"].as_array_mut() {
            blocks.retain(|block| !is_thinking(block));
        }
        message.hash(&mut self.hasher);
    }

    fn hash(&self) -> String {
        format!("{:016x}", self.hasher.finish())
    }

    fn sign(&self) -> String {
        format!("{}:{}", self.hash(), self.last_signature.as_deref().map_or("", |last| &last[..16]))
    }
}

pub fn signature(message: &Value) -> Option<&str> {
    let block = blocks(message).iter().find(|block| is_thinking(block))?;
    block["signature"].as_str().or(block["data"].as_str())
}

/// The signature of thinking produced in reply to `request`.
pub fn sign(request: &Value) -> String {
    let mut prefix = Prefix::of_body(request);
    messages(request).iter().for_each(|message| prefix.push(message));
    prefix.sign()
}

/// The signatures that were made for another prefix, or that follow a gap.
pub fn broken(request: &Value) -> Vec<&str> {
    let mut prefix = Prefix::of_body(request);
    let mut broken = Vec::new();
    for message in messages(request) {
        let expected = if prefix.last_signature.is_some() { prefix.sign() } else { prefix.hash() };
        broken.extend(signature(message).filter(|signature| !signature.starts_with(&expected)));
        prefix.push(message);
    }
    broken
}
