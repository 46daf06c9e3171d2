//! Views of a history for tools that measure or display it.

use crate::error::Result;
use crate::history::History;
use crate::settings::Settings;
use crate::wire::{Message, Role};

impl History<'_> {
    /// The texts and tool calls of a turn.
    pub fn readable(&self, turn: usize) -> impl Iterator<Item = &str> {
        let message = self.message(turn);
        let calls = message.calls.iter().flat_map(|call| [call.name.as_ref(), call.arguments.as_ref()]);
        message.texts.iter().map(|text| text.value.as_ref()).chain(calls)
    }

    /// The text of the system prompt that stands outside the messages.
    pub fn system_text(&self) -> String {
        let texts = self.request.system().map(|raw| Message::from_content(raw, Role::System).texts).unwrap_or_default();
        texts.iter().map(|text| text.value.as_ref()).collect::<Vec<_>>().join("\n")
    }

    /// How many turns the history had at each model call, the one still to come included.
    pub fn call_points(&self) -> Vec<usize> {
        let starts_reply = |&turn: &usize| self.role(turn) == Role::Assistant && self.role(turn - 1) != Role::Assistant;
        (self.lead + 1..self.len()).filter(starts_reply).chain([self.len()]).collect()
    }

    /// The same request with other messages.
    pub fn with_messages(&self, messages: &[&str]) -> String {
        self.request.write(messages, None, self.format)
    }

    /// The budget, in tokens, that these settings give this request.
    pub fn budget(&self, settings: &Settings) -> Result<usize> {
        crate::limits::budget(settings, self)
    }
}
