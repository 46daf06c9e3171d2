//! Conversations to fold, and a model that notes what it is sent.

// Each test binary uses a different part.
#![allow(dead_code)]

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use threadfold::Compactor;
use threadfold::model::ModelRequest;

#[derive(Clone, Default)]
pub struct Chat(pub Vec<Value>);

impl Chat {
    /// A conversation that is over the budget, and whose turn 0 is `opening`.
    pub fn about(opening: &str) -> Self {
        Self::default().say(opening).more(20)
    }

    /// Adds a user's turn, after a reply to the one before.
    pub fn say(mut self, text: &str) -> Self {
        if !self.0.is_empty() {
            let reply = format!("Bed {} likes a little water in the morning and some shade at noon.", self.0.len());
            self.0.push(json!({"role": "assistant", "content": reply}));
        }
        self.0.push(json!({"role": "user", "content": text}));
        self
    }

    pub fn more(self, exchanges: usize) -> Self {
        (0..exchanges).fold(self, |chat, _| {
            let text = format!("The plants in bed {} looked rather dry when we walked past them today.", chat.0.len());
            chat.say(&text)
        })
    }

    pub fn first(&self, turns: usize) -> Self {
        Self(self.0[..turns].to_vec())
    }

    pub fn json(&self) -> String {
        json!(self.0).to_string()
    }

    /// What the compactor sends.
    pub fn sent(&self, compactor: &Compactor) -> String {
        compactor.prepare(&self.json()).unwrap().request.into_owned()
    }

    /// The id of the fold in force.
    pub fn fold(&self, compactor: &Compactor) -> String {
        compactor.prepare(&self.json()).unwrap().state.expect("it is folded").fold_id().to_owned()
    }

    /// Whole requests in the Chat, Anthropic and Responses formats, each with a tool call.
    pub fn in_every_format(&self, arguments: &Value, result: &str) -> [String; 3] {
        let with = |call: [Value; 2]| [&self.0[..1], &call, &self.0[1..]].concat();
        let function = json!({"name": "look_up", "arguments": arguments.to_string()});
        let mut chat = with([
            json!({"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": function}]}),
            json!({"role": "tool", "tool_call_id": "c1", "content": result}),
        ]);
        chat.insert(0, json!({"role": "system", "content": "Be brief."}));
        let anthropic = with([
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "look_up", "input": arguments}]}),
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": result}]}),
        ]);
        let responses = with([
            json!({"type": "function_call", "call_id": "c1", "name": "look_up", "arguments": arguments.to_string()}),
            json!({"type": "function_call_output", "call_id": "c1", "output": result}),
        ]);
        [
            json!({"model": "gpt-4o", "messages": chat, "seed": 7}),
            json!({"model": "claude-sonnet-4-5", "max_tokens": 1024, "system": "Be brief.", "messages": anthropic}),
            json!({"model": "gpt-5", "instructions": "Be brief.", "input": responses}),
        ]
        .map(|request| request.to_string())
    }
}

/// A model's reply with nothing but a summary.
pub fn reply(summary: &str) -> String {
    let reply = json!({
        "summary": summary, "topic": "", "unresolved_items": [], "key_decisions": [],
        "user_preferences_and_corrections": [], "facts": [], "resolved_items": [], "outdated_turns": [],
    });
    reply.to_string()
}

/// Gives the compactor a model that writes `summary(prompt)`. Also returns all that the model is sent.
pub fn with_model(compactor: Compactor, summary: fn(&str) -> String) -> (Compactor, Arc<Mutex<String>>) {
    let seen = Arc::new(Mutex::new(String::new()));
    let noted = seen.clone();
    let model = move |request: &ModelRequest| {
        noted.lock().unwrap().extend([request.system.as_str(), request.prompt.as_str()]);
        Ok(reply(&summary(&request.prompt)))
    };
    (compactor.with_summarizer(model), seen)
}
