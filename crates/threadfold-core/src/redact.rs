//! Masks credentials, and whatever else a policy names, in what threadfold derives or stores.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use threadfold_redact::{Found, Policy, credentials};

use crate::error::{Error, Result};
use crate::identity::Key;
use crate::json::{self, Object};
use crate::settings::Settings;
use crate::wire::Message;

/// Where personal data is masked. Credentials are masked everywhere.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum RedactScope {
    /// In requests to the summarizer, in the memory, in recall and in the store.
    #[default]
    All,
    /// In requests to the summarizer only, so that the memory still has the values.
    Summarizer,
}

/// The caller's own detector: the byte ranges of a text to mask.
pub type Detector = dyn Fn(&str) -> Vec<Range<usize>> + Send + Sync;

#[derive(Clone, Default)]
pub struct Redactor {
    policy: Arc<Policy>,
    detector: Option<Arc<Detector>>,
    scope: RedactScope,
    /// Placeholders differ between tenants.
    root: Key,
    /// Another whose policy applies too, within its own scope.
    also: Option<Arc<Self>>,
}

/// Fields of ciphertext or media, in which a match would be chance and a mask would be damage.
const BINARY: [&str; 6] = ["signature", "encrypted_content", "encrypted_index", "file_data", "data", "result"];
/// Fields that tie messages together.
const STRUCTURAL: [&str; 7] = ["role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "timestamp"];

/// Whose names the keys of some JSON are.
#[derive(Clone, Copy, PartialEq)]
enum Keys {
    Provider,
    /// A tool's, so that `id` or `data` may hold anything, and a key may itself be private.
    Tool,
}

impl Redactor {
    pub fn new(settings: &Settings) -> Result<Self> {
        let policy =
            Policy::new(&settings.redact, &settings.redact_pattern, &settings.redact_value).map_err(Error::Settings)?;
        let redactor =
            Self { policy: Arc::new(policy), scope: settings.redact_scope.unwrap_or_default(), ..Self::default() };
        Ok(redactor.for_tenant(settings.tenant_name()))
    }

    pub fn with_detector(self, detector: Arc<Detector>) -> Self {
        Self { detector: Some(detector), ..self }
    }

    /// Masks what either of the two does, in what is remembered, recalled or stored.
    pub fn and(self, other: Self) -> Self {
        Self { also: Some(Arc::new(other)), ..self }
    }

    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self { root: Key::root(tenant).then(b"placeholders"), ..self.clone() }
    }

    pub fn has_detector(&self) -> bool {
        self.detector.is_some()
    }

    fn personal(&self, text: &str) -> Vec<Found> {
        let own = self.detector.iter().flat_map(|detector| detector(text));
        let own = own.map(|range| Found {
            range: text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end),
            kind: "VALUE",
        });
        self.policy.find(text).into_iter().chain(own.filter(|found| !found.range.is_empty())).collect()
    }

    fn find(&self, text: &str) -> Vec<Found> {
        let mut found = credentials(text);
        let both = std::iter::once(self).chain(self.also.as_deref());
        found.extend(both.filter(|one| one.scope == RedactScope::All).flat_map(|one| one.personal(text)));
        found
    }

    /// The text as it may be remembered, recalled or stored.
    pub fn mask<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.replace(text, self.find(text), |_, _| {})
    }

    /// Masks what only the summarizer may not see, and adds each placeholder with its value to `originals`.
    pub fn mask_for_summarizer<'t>(&self, text: &'t str, originals: &mut Vec<(String, String)>) -> Cow<'t, str> {
        if self.scope == RedactScope::All {
            // The turns are masked already, but the caller's own instructions are not.
            return self.mask(text);
        }
        let found = self.personal(text);
        let masked =
            self.replace(text, found, |placeholder, value| originals.push((placeholder.to_owned(), value.to_owned())));
        let found = credentials(&masked);
        if found.is_empty() { masked } else { self.replace(&masked, found, |_, _| {}).into_owned().into() }
    }

    fn replace<'t>(&self, text: &'t str, mut found: Vec<Found>, mut note: impl FnMut(&str, &str)) -> Cow<'t, str> {
        if found.is_empty() {
            return text.into();
        }
        found.sort_by_key(|found| found.range.start);
        found.dedup_by(|next, kept| {
            let overlaps = next.range.start < kept.range.end;
            kept.range.end = kept.range.end.max(if overlaps { next.range.end } else { 0 });
            overlaps
        });
        let edits = found.into_iter().map(|Found { range, kind }| {
            // Enough of a hash to tell one conversation's values apart. It has no secret, so a guess can be tested.
            let placeholder = format!("[{kind}_{}]", &self.root.then(text[range.clone()].as_bytes()).to_string()[..6]);
            note(&placeholder, &text[range.clone()]);
            (&text[range], placeholder)
        });
        json::splice(text, edits.collect()).into()
    }

    /// The message with its texts and arguments masked; `None` if that changes nothing.
    pub(crate) fn mask_message<'a>(&self, message: &Message<'a>) -> Option<Message<'a>> {
        let texts =
            message.texts.iter().map(|text| &text.value).chain(message.calls.iter().map(|call| &call.arguments));
        let masked: Vec<Option<String>> = texts.map(|text| self.mask_any(text)).collect();
        masked.iter().any(Option::is_some).then(|| {
            let mut message = message.clone();
            let texts = message
                .texts
                .iter_mut()
                .map(|text| &mut text.value)
                .chain(message.calls.iter_mut().map(|call| &mut call.arguments));
            texts.zip(masked).for_each(|(text, masked)| masked.into_iter().for_each(|masked| *text = masked.into()));
            message
        })
    }

    /// Masks a text that may be JSON, whose escapes can hide a value from the detectors.
    fn mask_any(&self, text: &str) -> Option<String> {
        let may_hide = text.starts_with(['{', '['])
            && text.contains("\\u")
            && !json::nests_deeper_than(text, crate::MAX_DEPTH)
            && (Object::parse(text.trim()).is_some() || json::array(text.trim()).is_some());
        let walked = may_hide.then(|| self.mask_strings(text, Keys::Tool));
        let masked = self.mask(walked.as_deref().unwrap_or(text));
        (masked != text).then(|| masked.into_owned())
    }

    /// A message or request with its strings masked. All else keeps its bytes.
    pub fn mask_json<'j>(&self, raw: &'j str) -> Cow<'j, str> {
        self.mask_strings(raw, Keys::Provider)
    }

    fn mask_strings<'j>(&self, raw: &'j str, keys: Keys) -> Cow<'j, str> {
        let mut edits = Vec::new();
        self.walk(raw.trim(), "", keys, &mut edits);
        if edits.is_empty() { raw.into() } else { json::splice(raw, edits).into() }
    }

    fn walk<'j>(&self, raw: &'j str, key: &str, keys: Keys, edits: &mut Vec<(&'j str, String)>) {
        if let Some(object) = Object::parse(raw) {
            let mut end = 1;
            for (key, value) in &object.fields {
                let span = json::span(raw, value);
                if let Some(masked) = (keys == Keys::Tool).then(|| self.mask_any(key)).flatten() {
                    let name = raw[end..span.start].trim_matches([',', ':', ' ', '\t', '\r', '\n']);
                    edits.push((name, json::quote(&masked)));
                }
                end = span.end;
                // A call's `input` is an object, where a request's is a list of messages.
                let is_free = matches!(key.as_ref(), "input" | "arguments" | "metadata") && value.starts_with('{');
                self.walk(value, key, if is_free { Keys::Tool } else { keys }, edits);
            }
        } else if let Some(elements) = json::array(raw) {
            elements.into_iter().for_each(|element| self.walk(element, key, keys, edits));
        } else if keys == Keys::Tool || !STRUCTURAL.contains(&key) {
            let value = json::string(raw).unwrap_or(raw.into());
            let is_encoded =
                |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=_-".contains(&byte));
            let media = value.strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
            if media.is_some_and(|(kind, data)| !kind.contains(char::is_whitespace) && is_encoded(data))
                || (keys == Keys::Provider && BINARY.contains(&key) && value.len() > 200 && is_encoded(&value))
            {
                return;
            }
            // Under a name such as "password", any value is a secret.
            let is_named_secret = || {
                key != "content"
                    && key != "text"
                    && value.len() < 512
                    && !credentials(&format!("{}: {raw}", json::quote(key))).is_empty()
            };
            let whole =
                || self.replace(&value, vec![Found { range: 0..value.len(), kind: "SECRET" }], |_, _| {}).into_owned();
            edits.extend(
                self.mask_any(&value)
                    .or_else(|| is_named_secret().then(whole))
                    .map(|masked| (raw, json::quote(&masked))),
            );
        }
    }
}
