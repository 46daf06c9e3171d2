//! How many tokens each part of a request takes for a given model.

mod media;
mod memo;
mod pieces;
mod text;
mod tools;
mod vocabulary;

pub use media::Vision;
pub use text::Encoding;

use serde::Serialize;
use serde_json::Value;

use crate::wire::{Format, Media, Message, Role};

/// The framing around each message, with its role.
pub const PER_MESSAGE: usize = 4;
/// The opening of the reply, once a request.
pub const PER_REQUEST: usize = 3;
const PER_CALL: usize = 3;
/// The top of the published range for the prompt that Anthropic adds when there are tools.
const ANTHROPIC_TOOL_PROMPT: usize = 800;

/// Where a request's tokens are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub system: usize,
    pub tools: usize,
    pub user: usize,
    pub assistant: usize,
    pub tool_results: usize,
    pub media: usize,
}

impl Usage {
    pub fn total(&self) -> usize {
        self.system + self.tools + self.user + self.assistant + self.tool_results + self.media
    }

    pub(crate) fn add(&mut self, role: Role, tokens: Tokens) {
        *match role {
            Role::System => &mut self.system,
            Role::Assistant => &mut self.assistant,
            Role::User | Role::Tool => &mut self.user,
        } += tokens.own as usize;
        self.tool_results += tokens.results as usize;
        self.media += tokens.media as usize;
    }
}

/// The tokens of one message.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tokens {
    own: u32,
    results: u32,
    media: u32,
}

impl Tokens {
    pub fn total(self) -> usize {
        self.own as usize + self.results as usize + self.media as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Counter {
    pub encoding: Encoding,
    /// The safety factor, in percent, for a tokenizer that is not public.
    pub percent: usize,
    pub vision: Vision,
}

impl Counter {
    fn scale(&self, tokens: usize) -> usize {
        (tokens * self.percent).div_ceil(100)
    }

    /// How many tokens of the encoding fit in this many of the model's.
    pub fn unscale(&self, tokens: usize) -> usize {
        tokens * 100 / self.percent
    }

    pub fn text(&self, text: &str) -> usize {
        self.scale(self.encoding.count(text))
    }

    pub fn media(&self, media: &Media) -> usize {
        self.vision.tokens(media)
    }

    pub fn message(&self, message: &Message) -> Tokens {
        let count = |text: &str| self.encoding.count(text);
        let mut frame = PER_MESSAGE + message.opaque.iter().map(|text| count(text)).sum::<usize>();
        if !message.name.is_empty() {
            frame += 1 + count(&message.name);
        }
        let mut own: usize =
            message.calls.iter().map(|call| PER_CALL + count(&call.name) + count(&call.arguments)).sum();
        let mut results = PER_MESSAGE * message.results.len().saturating_sub(1);
        for text in &message.texts {
            *(if text.result.is_some() { &mut results } else { &mut own }) += count(&text.value);
        }
        *(if message.role == Role::Tool { &mut results } else { &mut own }) += frame;
        let narrow = |tokens: usize| u32::try_from(tokens).unwrap_or(u32::MAX);
        Tokens {
            own: narrow(self.scale(own)),
            results: narrow(self.scale(results)),
            media: narrow(message.media.iter().map(|media| self.media(media)).sum()),
        }
    }

    pub fn tools(&self, tools: &[&str], format: Format) -> usize {
        if tools.is_empty() {
            return 0;
        }
        let parse = |raw: &&str| serde_json::from_str(raw).unwrap_or_else(|_| Value::from(*raw));
        let tools: Vec<Value> = tools.iter().map(parse).collect();
        match format {
            Format::Anthropic => ANTHROPIC_TOOL_PROMPT + self.text(&Value::from(tools).to_string()),
            Format::Chat | Format::Responses => PER_MESSAGE + self.text(&tools::as_namespace(&tools)),
        }
    }
}
