//! Identifies a conversation by its content: each message is hashed together with all before it.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::{self, Object};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 32]);

/// Markers that clients move from turn to turn.
const MARKERS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];

impl Key {
    /// Where a tenant's conversations start.
    pub fn root(tenant: &str) -> Self {
        Self(blake3::derive_key("threadfold tenant", tenant.as_bytes()))
    }

    pub fn then(&self, bytes: &[u8]) -> Self {
        Self(blake3::keyed_hash(&self.0, bytes).into())
    }

    /// The hash of one message, the same however its JSON is spelled.
    pub fn of_message(raw: &str) -> Self {
        let mut canonical = Vec::with_capacity(raw.len() + 64);
        write_canonical(raw, &mut canonical);
        Self(blake3::hash(&canonical).into())
    }
}

fn write_piece(tag: u8, text: &str, out: &mut Vec<u8>) {
    out.push(tag);
    out.extend((text.len() as u32).to_le_bytes());
    out.extend(text.as_bytes());
}

fn significant_fields(raw: &str) -> Option<Object<'_>> {
    let mut object = Object::parse(raw)?;
    object.fields.retain(|(key, value)| *value != "null" && !MARKERS.contains(&key.as_ref()));
    object.fields.sort();
    Some(object)
}

/// The string that a list of one plain text block stands for.
fn sole_text<'a>(blocks: &[&'a str]) -> Option<&'a str> {
    let [block] = blocks else { return None };
    let block = significant_fields(block).filter(|block| block.fields.len() == 2)?;
    matches!(block.text("type").as_ref(), "text" | "input_text").then(|| block.get("text")).flatten()
}

fn write_canonical(raw: &str, out: &mut Vec<u8>) {
    if let Some(text) = json::string(raw) {
        write_piece(b'"', &text, out);
    } else if let Some(object) = significant_fields(raw) {
        out.push(b'{');
        for (key, value) in &object.fields {
            write_piece(b':', key, out);
            write_canonical(value, out);
        }
        out.push(b'}');
    } else if let Some(elements) = json::array(raw) {
        if let Some(text) = sole_text(&elements) {
            return write_canonical(text, out);
        }
        out.push(b'[');
        elements.into_iter().for_each(|element| write_canonical(element, out));
        out.push(b']');
    } else {
        write_piece(b'=', raw, out);
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(formatter)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let hash = blake3::Hash::from_hex(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
        Ok(Self(hash.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_and_markers_do_not_change_identity_but_content_does() {
        let plain = Key::of_message(r#"{"role":"user","content":"é"}"#);
        let marked =
            r#"{ "content": [{"text": "\u00e9", "type": "text", "cache_control": {}}], "name": null, "role": "user" }"#;
        assert_eq!(plain, Key::of_message(marked));
        assert_ne!(plain, Key::of_message(r#"{"role":"user","content":"e"}"#));
        assert_ne!(plain, Key::of_message(r#"{"role":"user","content":"é","extra":1}"#));
    }
}
