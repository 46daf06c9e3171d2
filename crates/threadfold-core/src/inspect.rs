//! Views of a history for tools that measure or display it.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::error::Result;
use crate::history::History;
use crate::identity::Key;
use crate::settings::Settings;
use crate::text::search_terms;
use crate::wire::{Format, Message, Request, Role};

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

    /// These turns as they may be stored, each with its hash under `root`.
    pub fn masked_turns(&self, turns: &[usize], root: &Key) -> Vec<(Key, Cow<'_, str>)> {
        let bytes: usize = turns.iter().map(|&turn| self.raw(turn).len()).sum();
        crate::parallel::map(bytes.min(self.shareable_bytes()), turns, &|&turn| {
            let body = self.redactor.mask_json(self.raw(turn));
            (root.then(body.as_bytes()), body)
        })
    }

    /// The request without its messages, as it may be stored. See [`reframe`].
    pub fn masked_frame(&self) -> String {
        let slot = if self.request.messages.first().is_some_and(|raw| raw.starts_with('"')) { "\"\"" } else { "{}" };
        self.redactor.mask_json(self.with_messages(&[slot, slot][..self.len().min(2)]).trim()).into_owned()
    }

    /// Whether a turn has one of these words or phrases, in any of its forms.
    pub fn mentions(&self, turn: usize, phrases: &[String]) -> bool {
        let stems = |text: &str| {
            let mut stems = HashSet::new();
            search_terms(text, |_, stem| stems.extend([stem]));
            stems
        };
        let text = self.readable(turn).collect::<Vec<_>>().join("\n").to_lowercase();
        let said = stems(&text);
        let mut phrases =
            phrases.iter().map(|phrase| phrase.trim().to_lowercase()).map(|phrase| (stems(&phrase), phrase));
        // Scripts without spaces have no forms to match.
        phrases.any(|(stems, phrase)| {
            !stems.is_empty() && (stems.is_subset(&said) || (!phrase.is_ascii() && text.contains(&phrase)))
        })
    }

    /// The most input tokens that the request's model takes, less the reply's reserve.
    pub fn window(&self) -> Option<usize> {
        Some(crate::models::window(self.model.as_deref()?)?.saturating_sub(self.request.reply_tokens().unwrap_or(0)))
    }

    /// The budget, in tokens, that these settings give this request.
    pub fn budget(&self, settings: &Settings) -> Result<usize> {
        crate::limits::budget(settings, self)
    }
}

/// The request that a frame and its messages were taken from.
pub fn reframe(frame: &str, messages: &[String]) -> Result<String> {
    Ok(Request::read(frame)?.write(&messages.iter().map(String::as_str).collect::<Vec<_>>(), None, Format::Chat))
}
