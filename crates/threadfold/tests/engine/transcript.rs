//! Writes the same conversation in any wire format.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use threadfold::{Format, Settings};

use crate::words::Words;

pub const FORMATS: [Format; 3] = [Format::Chat, Format::Anthropic, Format::Responses];

#[derive(Clone)]
pub struct Transcript {
    pub format: Format,
    /// The fields around the messages; `None` for a bare list.
    pub body: Option<Value>,
    pub messages: Vec<Value>,
    ids: usize,
}

pub struct Call {
    pub id: String,
    pub name: &'static str,
    pub arguments: Value,
    pub result: String,
}

impl Transcript {
    pub fn new(format: Format) -> Self {
        Self { format, body: None, messages: Vec::new(), ids: 0 }
    }

    pub fn with_system(format: Format, text: &str) -> Self {
        let mut transcript = Self::new(format);
        match format {
            Format::Chat => _ = transcript.say("system", text),
            Format::Anthropic => transcript.body = Some(json!({"max_tokens": 1024, "system": text})),
            Format::Responses => transcript.body = Some(json!({"instructions": text, "store": false})),
        }
        transcript
    }

    pub fn request(&self) -> Value {
        let Some(mut body) = self.body.clone() else { return self.messages.clone().into() };
        body[if self.format == Format::Responses { "input" } else { "messages" }] = self.messages.clone().into();
        body
    }

    /// Escapes slashes, which `serde_json` never does, so that a message that was written anew shows.
    pub fn json(&self) -> String {
        self.request().to_string().replace('/', "\\/")
    }

    /// Plain dialogue looks the same in every format, so the format is stated.
    pub fn settings(&self, budget: usize) -> Settings {
        Settings { format: Some(self.format), ..Settings::with_budget(budget) }
    }

    pub fn id(&mut self) -> usize {
        self.ids += 1;
        self.ids
    }

    pub fn say(&mut self, role: &str, content: impl Into<Value>) -> &mut Self {
        self.messages.push(json!({"role": role, "content": content.into()}));
        self
    }

    pub fn exchange(&mut self, user: &str, assistant: &str) -> &mut Self {
        self.say("user", user).say("assistant", assistant)
    }

    pub fn filler(&mut self, exchanges: usize) -> &mut Self {
        let mut words = Words::new(self.id() as u64);
        (0..exchanges).for_each(|_| _ = self.exchange(&words.prose(1), &words.prose(3)));
        self
    }

    pub fn call(&mut self, name: &'static str, arguments: Value, result: impl Into<String>) -> Call {
        Call { id: format!("call_{}", self.id()), name, arguments, result: result.into() }
    }

    /// One call and its result.
    pub fn tool(&mut self, name: &'static str, arguments: Value, result: impl Into<String>) -> &mut Self {
        let calls = [self.call(name, arguments, result)];
        self.ask(&calls).answer(&calls)
    }

    pub fn ask(&mut self, calls: &[Call]) -> &mut Self {
        let format = self.format;
        let calls = calls.iter().map(|Call { id, name, arguments, .. }| match format {
            Format::Chat => {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
            }
            Format::Anthropic => json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
            Format::Responses => {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string()})
            }
        });
        match format {
            Format::Chat => {
                self.messages.push(json!({"role": "assistant", "content": null, "tool_calls": Value::from_iter(calls)}))
            }
            Format::Anthropic => _ = self.say("assistant", Value::from_iter(calls)),
            Format::Responses => self.messages.extend(calls),
        }
        self
    }

    pub fn answer(&mut self, calls: &[Call]) -> &mut Self {
        let format = self.format;
        let results = calls.iter().map(|Call { id, result, .. }| match format {
            Format::Chat => json!({"role": "tool", "tool_call_id": id, "content": result}),
            Format::Anthropic => json!({"type": "tool_result", "tool_use_id": id, "content": result}),
            Format::Responses => json!({"type": "function_call_output", "call_id": id, "output": result}),
        });
        match format {
            Format::Anthropic => _ = self.say("user", Value::from_iter(results)),
            _ => self.messages.extend(results),
        }
        self
    }

    pub fn text_part(&self, text: &str) -> Value {
        json!({"type": if self.format == Format::Responses { "input_text" } else { "text" }, "text": text})
    }

    /// The header of a square PNG, padded to `bytes`.
    pub fn image_part(&self, side: u32, bytes: usize) -> Value {
        let mut png = [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".as_slice(), &side.to_be_bytes(), &side.to_be_bytes()].concat();
        png.resize(bytes, 7);
        let data = BASE64_STANDARD.encode(png);
        let url = format!("data:image/png;base64,{data}");
        match self.format {
            Format::Chat => json!({"type": "image_url", "image_url": {"url": url}}),
            Format::Responses => json!({"type": "input_image", "image_url": url}),
            Format::Anthropic => {
                json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}})
            }
        }
    }

    pub fn document_part(&self, text: &str) -> Value {
        match self.format {
            Format::Chat => json!({"type": "file", "file": {"file_id": "file-1"}}),
            Format::Responses => json!({"type": "input_file", "file_id": "file-1"}),
            Format::Anthropic => {
                json!({"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text}})
            }
        }
    }
}
