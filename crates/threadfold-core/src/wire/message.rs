//! The neutral view of one message. The formats' type names do not clash, so reading needs no format.

use std::borrow::Cow;

use super::{Format, anthropic, chat, responses};
use crate::error::MAX_DEPTH;
use crate::json::{self, Object};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// System and developer messages, and items that configure the model.
    System,
    #[default]
    User,
    Assistant,
    /// A message that delivers tool results, whatever its format calls it.
    Tool,
}

/// Whether a message may be folded away.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Persistence {
    #[default]
    Foldable,
    /// It changes how the model behaves from there on.
    State,
    /// The provider's own summary, which hides what comes before it.
    Compaction,
    /// It points to content on the provider's server.
    ServerHeld,
}

#[derive(Debug, Clone)]
pub struct Text<'a> {
    pub value: Cow<'a, str>,
    /// The JSON string that holds it.
    pub literal: &'a str,
    /// The index of the tool result that it is part of.
    pub result: Option<usize>,
    /// A document or search hit that was attached, not said.
    pub attached: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Call<'a> {
    /// Empty for a hosted call that carries its own outcome.
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: Cow<'a, str>,
    /// Its result may come many turns later.
    pub deferred: bool,
}

#[derive(Debug, Clone, Default)]
pub struct ToolResult<'a> {
    pub id: Cow<'a, str>,
    pub failed: bool,
    /// More results with this id will follow.
    pub running: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MediaKind {
    Image,
    Document,
    Audio,
}

#[derive(Debug, Clone)]
pub struct Media<'a> {
    pub kind: MediaKind,
    /// Base64, a data URL or a reference.
    pub data: Cow<'a, str>,
    pub detail: Cow<'a, str>,
    /// The content block, if a text block may stand in its place.
    pub block: Option<&'a str>,
}

#[derive(Debug, Clone, Default)]
pub struct Message<'a> {
    pub raw: &'a str,
    pub role: Role,
    pub name: Cow<'a, str>,
    pub timestamp: Option<&'a str>,
    pub texts: Vec<Text<'a>>,
    pub calls: Vec<Call<'a>>,
    pub results: Vec<ToolResult<'a>>,
    pub media: Vec<Media<'a>>,
    /// What the model reads but is never summarized or cut, such as reasoning and unknown blocks.
    pub opaque: Vec<Cow<'a, str>>,
    /// The reasoning blocks whose signature covers everything before them.
    pub signed: Vec<&'a str>,
    /// Its first Anthropic cache marker.
    pub marker: Option<&'a str>,
    pub persistence: Persistence,
    /// The format that its shape gives away.
    pub dialect: Option<Format>,
}

/// Fields that hold ciphertext, references or markers: the model does not read them as text.
const UNREAD: [&str; 9] = [
    "type",
    "id",
    "signature",
    "encrypted_content",
    "encrypted_index",
    "encrypted_stdout",
    "data",
    "cache_control",
    "prompt_cache_breakpoint",
];

impl<'a> Message<'a> {
    /// Reads one message, or says why it is not one. A bare string is the user's text.
    pub fn read(raw: &'a str) -> Result<Self, String> {
        if raw.starts_with('"') {
            return Ok(Self::from_content(raw, Role::User));
        }
        if json::nests_deeper_than(raw, MAX_DEPTH) {
            return Err(format!("nests more than {MAX_DEPTH} levels deep, which is the limit"));
        }
        let object = Object::parse(raw).ok_or("is not an object with a \"role\" and \"content\"")?;
        let mut message = Self { raw, timestamp: object.get("timestamp"), ..Self::default() };
        let kind = object.text("type");
        if object.has("role") && !responses::is_item(&kind) {
            message.read_spoken(&object)?;
        } else {
            responses::read_item(&mut message, &kind, &object)?;
        }
        Ok(message)
    }

    /// Reads a string or a list of blocks that stands outside any message, as a system prompt does.
    pub fn from_content(raw: &'a str, role: Role) -> Self {
        let mut message = Self { raw, role, ..Self::default() };
        message.read_content(raw, None);
        message
    }

    /// What the speaker said, leaving out tool results and attachments.
    pub fn said(&self) -> impl Iterator<Item = &Text<'a>> {
        self.texts.iter().filter(|text| text.result.is_none() && !text.attached)
    }

    /// Whether it holds words of the user's, perhaps beside tool results.
    pub fn is_from_user(&self) -> bool {
        self.role == Role::User || (self.role == Role::Tool && self.said().next().is_some())
    }

    fn read_spoken(&mut self, object: &Object<'a>) -> Result<(), String> {
        self.role = match object.text("role").as_ref() {
            "system" | "developer" => Role::System,
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "tool" | "function" => Role::Tool,
            _ => {
                let role: String = object.get("role").unwrap_or_default().chars().take(40).collect();
                return Err(format!("has the role {role}; expected system, developer, user, assistant or tool"));
            }
        };
        self.name = object.text("name");
        let result = (self.role == Role::Tool).then(|| chat::read_result(self, object));
        match object.get("content") {
            Some(content) if content.starts_with(['"', '[']) => self.read_content(content, result),
            // Tool output is often saved as the object it was, not as a string.
            Some(content) if result.is_some() => self.read_opaque(content),
            Some(_) => return Err("has \"content\" that is neither a string nor a list of blocks".into()),
            None if matches!(self.role, Role::User) => return Err("has no \"content\"".into()),
            None => {}
        }
        chat::read_extras(self, object);
        if self.role == Role::System && !(self.calls.is_empty() && self.results.is_empty()) {
            return Err("is a system message with a tool call or result".into());
        }
        if self.role == Role::User && !self.results.is_empty() {
            self.role = Role::Tool;
        }
        Ok(())
    }

    pub(super) fn read_content(&mut self, content: &'a str, result: Option<usize>) {
        match json::array(content) {
            Some(blocks) => blocks.into_iter().for_each(|block| self.read_content(block, result)),
            None => match Object::parse(content) {
                Some(block) => self.read_block(content, &block, result),
                None => self.add_text(Some(content), result),
            },
        }
    }

    fn read_block(&mut self, raw: &'a str, block: &Object<'a>, result: Option<usize>) {
        let kind = block.text("type");
        self.marker = self.marker.or(block.get("cache_control"));
        if kind == "text" {
            return self.add_text(block.get("text"), result);
        }
        let readers = [
            (Format::Chat, chat::read_block as BlockReader<'a>),
            (Format::Anthropic, anthropic::read_block),
            (Format::Responses, responses::read_block),
        ];
        let block = Block { kind: &kind, raw, fields: block, result };
        match readers.into_iter().find(|(_, read)| read(self, &block)) {
            // Two formats share these.
            Some(_) if matches!(kind.as_ref(), "refusal" | "input_audio") => {}
            Some((format, _)) => self.shows(format),
            None => self.read_opaque(raw),
        }
    }

    pub(super) fn shows(&mut self, format: Format) {
        self.dialect = Some(self.dialect.map_or(format, |known| known.min(format)));
    }

    pub(super) fn persists(&mut self, persistence: Persistence) {
        self.persistence = self.persistence.max(persistence);
    }

    pub(super) fn add_text(&mut self, literal: Option<&'a str>, result: Option<usize>) {
        if let Some((literal, value)) = literal.and_then(|literal| Some((literal, json::string(literal)?))) {
            self.texts.push(Text { value, literal, result, attached: false });
        }
    }

    pub(super) fn add_result(&mut self, result: ToolResult<'a>) -> usize {
        self.results.push(result);
        self.results.len() - 1
    }

    /// Takes in whatever the model could read of a value whose shape is not known.
    pub(super) fn read_opaque(&mut self, raw: &'a str) {
        if let Some(object) = Object::parse(raw) {
            for (key, value) in object.fields {
                let is_unread = UNREAD.contains(&key.as_ref()) && (key != "data" || value.starts_with('"'));
                if !is_unread {
                    self.opaque.push(key);
                    self.read_opaque(value);
                }
            }
        } else if let Some(elements) = json::array(raw) {
            elements.into_iter().for_each(|element| self.read_opaque(element));
        } else if !raw.starts_with("\"data:") {
            self.opaque.push(json::string(raw).unwrap_or(Cow::Borrowed(raw)));
        }
    }
}

/// One element of a content list.
pub(super) struct Block<'b, 'a> {
    pub kind: &'b str,
    pub raw: &'a str,
    pub fields: &'b Object<'a>,
    /// The tool result that holds it.
    pub result: Option<usize>,
}

impl<'a> Block<'_, 'a> {
    pub fn media(&self, kind: MediaKind, data: Cow<'a, str>, detail: Cow<'a, str>) -> Media<'a> {
        Media { kind, data, detail, block: Some(self.raw) }
    }
}

/// Reads a block into a message; false if its type belongs to another format.
type BlockReader<'a> = fn(&mut Message<'a>, &Block<'_, 'a>) -> bool;

/// A call's arguments, which are a string in some formats and an object in others.
pub(super) fn arguments(raw: Option<&str>) -> Cow<'_, str> {
    raw.map(|raw| json::string(raw).unwrap_or(Cow::Borrowed(raw))).unwrap_or_default()
}
