//! A whole request: a bare array of messages, or a request body that holds one.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::Format;
use crate::error::{Error, MAX_BYTES, MAX_DEPTH, MAX_MESSAGES, MAX_VALUES, Result, TOO_MANY};
use crate::json::{self, Object};

#[derive(Debug, Default)]
pub struct Request<'a> {
    pub source: &'a str,
    pub messages: Vec<&'a str>,
    /// The body's other fields; `None` for a bare array.
    body: Option<Object<'a>>,
    /// The messages are under `input`, not `messages`.
    has_input: bool,
}

impl<'a> Request<'a> {
    /// Splits the request in one pass, without looking inside its messages.
    pub fn read(source: &'a str) -> Result<Self> {
        if source.len() > MAX_BYTES {
            return Err(Error::too_many_bytes(MAX_BYTES));
        }
        if json::has_more_values_than(source, MAX_VALUES) {
            return Err(Error::TooLarge(format!("{MAX_VALUES} JSON values")));
        }
        if source.trim_start().is_empty() {
            return Err(Error::at(source, source, "the input is empty"));
        }
        let Split { messages, body, key } = serde_json::from_str(source)?;
        let mut request = Self { source, messages: Vec::new(), body, has_input: key == "input" };
        if let Some((key, raw)) = request.fields().iter().find(|(_, raw)| json::nests_deeper_than(raw, MAX_DEPTH)) {
            return Err(Error::at(
                source,
                raw,
                format!("\"{key}\" nests more than {MAX_DEPTH} levels deep, which is the limit"),
            ));
        }
        request.messages = match messages {
            Some(Turns::List(messages)) => {
                if let Some(index) = messages.iter().position(|raw| !raw.starts_with('{')) {
                    let cause = format!("message {index} is not an object with a \"role\" and \"content\"");
                    return Err(Error::at(source, messages[index], cause));
                }
                messages
            }
            Some(Turns::Text) if request.has_input => {
                Object::parse(source.trim_start()).and_then(|body| body.get("input")).into_iter().collect()
            }
            None if request.is_server_held() => Vec::new(),
            _ => return Err(Error::at(source, source, "expected a list of messages under \"messages\" or \"input\"")),
        };
        Ok(request)
    }

    fn fields(&self) -> &[(Cow<'a, str>, &'a str)] {
        self.body.as_ref().map_or(&[], |body| &body.fields)
    }

    pub fn field(&self, key: &str) -> Option<&'a str> {
        self.body.as_ref()?.get(key)
    }

    fn object(&self, key: &str) -> Object<'a> {
        self.field(key).and_then(Object::parse).unwrap_or_default()
    }

    pub fn is_body(&self) -> bool {
        self.body.is_some()
    }

    pub fn model(&self) -> Option<Cow<'a, str>> {
        self.field("model").and_then(json::string)
    }

    /// The system prompt that stands outside the messages.
    pub fn system(&self) -> Option<&'a str> {
        self.field("system").or(self.field("instructions"))
    }

    /// The schema that the reply must follow, which the model reads too.
    pub fn reply_schema(&self) -> Option<&'a str> {
        let nested = ["text", "output_config"].iter().find_map(|key| self.object(key).get("format"));
        self.field("response_format").or(nested)
    }

    pub fn reply_tokens(&self) -> Option<usize> {
        ["max_completion_tokens", "max_output_tokens", "max_tokens"]
            .iter()
            .find_map(|key| self.field(key)?.parse().ok())
    }

    /// In Anthropic's manual thinking mode, the assistant turn in progress must start with its thinking.
    pub fn requires_thinking(&self) -> bool {
        self.object("thinking").text("type") == "enabled"
    }

    /// Whether the earlier turns are on the provider's server.
    pub fn is_server_held(&self) -> bool {
        self.field("previous_response_id").is_some()
            || self.field("conversation").is_some_and(|raw| raw.starts_with(['"', '{']))
            || self.object("thread").text("type") == "continue"
    }

    /// The format that the body's own fields give away.
    pub fn dialect(&self) -> Option<Format> {
        let has_anthropic_tool = || {
            let tools = self.field("tools").filter(|tools| tools.contains("\"input_schema\"")).and_then(json::array);
            tools.unwrap_or_default().into_iter().filter_map(Object::parse).any(|tool| tool.has("input_schema"))
        };
        if self.has_input {
            Some(Format::Responses)
        } else if self.field("system").is_some() || self.field("anthropic_version").is_some() || has_anthropic_tool() {
            Some(Format::Anthropic)
        } else {
            None
        }
    }

    /// The request with other messages and, if given, other JSON for its system prompt. All else keeps its bytes.
    pub fn write(&self, messages: &[&str], system: Option<&str>, format: Format) -> String {
        let (Some(first), Some(last)) = (self.messages.first(), self.messages.last()) else {
            return self.source.to_owned();
        };
        let (first, last) = (json::span(self.source, first), json::span(self.source, last));
        let separator =
            self.messages.get(1).map_or(",", |second| &self.source[first.end..json::span(self.source, second).start]);
        let mut edits = vec![(&self.source[first.start..last.end], messages.join(separator))];
        if let Some(system) = system {
            let key = if format == Format::Responses { "instructions" } else { "system" };
            let unset = self.fields().iter().find(|(name, _)| name == key).map(|&(_, null)| null);
            edits.push(match self.system().or(unset) {
                Some(old) => (old, system.to_owned()),
                None => (&self.source.trim_start()[..1], format!("{{\"{key}\":{system},")),
            });
        }
        json::splice(self.source, edits)
    }
}

enum Turns<'a> {
    List(Vec<&'a str>),
    Text,
}

struct TurnsVisitor;

impl<'de> Visitor<'de> for TurnsVisitor {
    type Value = Turns<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of messages")
    }

    fn visit_str<E>(self, _: &str) -> std::result::Result<Self::Value, E> {
        Ok(Turns::Text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> std::result::Result<Self::Value, A::Error> {
        let mut messages = Vec::new();
        while let Some(message) = sequence.next_element::<&RawValue>()? {
            if messages.len() == MAX_MESSAGES {
                return Err(A::Error::custom(TOO_MANY));
            }
            messages.push(message.get());
        }
        Ok(Turns::List(messages))
    }
}

impl<'de> Deserialize<'de> for Turns<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(TurnsVisitor)
    }
}

struct Split<'a> {
    messages: Option<Turns<'a>>,
    body: Option<Object<'a>>,
    /// The field that held the messages.
    key: String,
}

struct SplitVisitor;

impl<'de> Visitor<'de> for SplitVisitor {
    type Value = Split<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of messages or a request body")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, sequence: A) -> std::result::Result<Self::Value, A::Error> {
        Ok(Split { messages: Some(TurnsVisitor.visit_seq(sequence)?), body: None, key: String::new() })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        let (mut messages, mut body, mut found) = (None, Object::default(), String::new());
        while let Some(key) = map.next_key::<String>()? {
            if key != "messages" && key != "input" {
                body.fields.push((key.into(), map.next_value::<&RawValue>()?.get()));
            } else if let Some(turns) = map.next_value::<Option<Turns>>()? {
                if messages.replace(turns).is_some() {
                    return Err(A::Error::custom("only one of \"messages\" and \"input\", once"));
                }
                found = key;
            }
        }
        Ok(Split { messages, body: Some(body), key: found })
    }
}

impl<'de> Deserialize<'de> for Split<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(SplitVisitor)
    }
}
