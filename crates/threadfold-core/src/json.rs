//! Shallow JSON views that borrow their source, so that what is not edited keeps its bytes.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

/// One JSON object: its keys in order, each with its value's source text.
#[derive(Debug, Default, Clone)]
pub struct Object<'a> {
    pub fields: Vec<(Cow<'a, str>, &'a str)>,
}

impl<'a> Object<'a> {
    pub fn parse(raw: &'a str) -> Option<Self> {
        raw.starts_with('{').then(|| serde_json::from_str(raw).ok()).flatten()
    }

    /// The source of a field, with `null` read as absent.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.fields.iter().rev().find(|(name, _)| name == key).map(|&(_, raw)| raw).filter(|&raw| raw != "null")
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key) == Some("true")
    }

    /// A string field; empty if it is absent or not a string.
    pub fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).and_then(string).unwrap_or_default()
    }

    /// An object field; empty if it is absent or not an object.
    pub fn object(&self, key: &str) -> Object<'a> {
        self.get(key).and_then(Object::parse).unwrap_or_default()
    }

    /// An array field's elements; none if it is absent or not an array.
    pub fn array(&self, key: &str) -> Vec<&'a str> {
        self.get(key).and_then(array).unwrap_or_default()
    }

    /// This object's JSON with one field replaced, added or (given `None`) removed.
    pub fn with(&self, key: &str, value: Option<&str>) -> String {
        let existing =
            self.fields.iter().map(|(name, raw)| (name.as_ref(), if name == key { value } else { Some(*raw) }));
        let added = self.fields.iter().all(|(name, _)| name != key).then_some((key, value));
        let fields: Vec<String> =
            existing.chain(added).filter_map(|(name, raw)| Some(format!("{}:{}", quote(name), raw?))).collect();
        format!("{{{}}}", fields.join(","))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;
        impl<'de> Visitor<'de> for Fields {
            type Value = Object<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut fields = Vec::new();
                while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                    fields.push((string(key.get()).unwrap_or_default(), value.get()));
                }
                Ok(Object { fields })
            }
        }
        deserializer.deserialize_map(Fields)
    }
}

pub fn array(raw: &str) -> Option<Vec<&str>> {
    let elements: Vec<&RawValue> = raw.starts_with('[').then(|| serde_json::from_str(raw).ok()).flatten()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

/// The value of a string literal. It is read as bytes because JavaScript clients cut surrogate pairs in half.
pub fn string(raw: &str) -> Option<Cow<'_, str>> {
    struct Lossy;
    impl Visitor<'_> for Lossy {
        type Value = String;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a string")
        }

        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), str::to_owned))
        }
    }
    let inner = raw.strip_prefix('"')?.strip_suffix('"')?;
    if memchr::memchr(b'\\', inner.as_bytes()).is_none() {
        return Some(Cow::Borrowed(inner));
    }
    serde_json::Deserializer::from_str(raw).deserialize_bytes(Lossy).ok().map(Cow::Owned)
}

pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string always serializes")
}

pub fn list<'a>(elements: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", elements.into_iter().collect::<Vec<_>>().join(","))
}

/// Where `part`, a slice of `whole`, lies in it.
pub fn span(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// `whole` with some of its slices, which must not overlap, replaced.
pub fn splice(whole: &str, mut edits: Vec<(&str, String)>) -> String {
    edits.sort_by_key(|(part, _)| part.as_ptr());
    let mut out = String::new();
    let mut copied = 0;
    for (part, replacement) in edits {
        let range = span(whole, part);
        out.push_str(&whole[copied..range.start]);
        out.push_str(&replacement);
        copied = range.end;
    }
    out + &whole[copied..]
}

/// Whether the arrays and objects in `raw` nest more than `limit` deep.
pub fn nests_deeper_than(raw: &str, limit: usize) -> bool {
    let mut depth = 0usize;
    structure(raw.as_bytes()).any(|byte| {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

/// Whether the arrays and objects in `raw` hold more than `limit` values in all. An empty one counts as holding one.
pub fn has_more_values_than(raw: &str, limit: usize) -> bool {
    const STARTS: [u8; 3] = *b",[{";
    let bytes = raw.as_bytes();
    // Few texts get as far as the scan that tells strings from structure.
    let is_possible = || STARTS.iter().map(|&start| memchr::memchr_iter(start, bytes).count()).sum::<usize>() > limit;
    bytes.len() > limit && is_possible() && structure(bytes).filter(|byte| STARTS.contains(byte)).nth(limit).is_some()
}

/// Whether any one array or object in `raw` holds more than `limit` values of its own.
pub fn is_wider_than(raw: &str, limit: usize) -> bool {
    // What lies deeper than can be read shares the last count.
    let (mut commas, mut depth) = ([0; crate::MAX_DEPTH + 2], 0usize);
    let level = |depth: usize| depth.min(crate::MAX_DEPTH + 1);
    raw.len() > limit
        && structure(raw.as_bytes()).any(|byte| {
            match byte {
                b'[' | b'{' => {
                    depth += 1;
                    commas[level(depth)] = 0;
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                b',' => commas[level(depth)] += 1,
                _ => {}
            }
            commas[level(depth)] >= limit
        })
}

/// The bytes of some JSON, with only the opening quote of each string.
fn structure(bytes: &[u8]) -> impl Iterator<Item = u8> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let byte = *bytes.get(at)?;
        at = 1 + if byte == b'"' { closing_quote(bytes, at + 1) } else { at };
        Some(byte)
    })
}

fn closing_quote(bytes: &[u8], mut at: usize) -> usize {
    while let Some(step) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + step] == b'"' {
            return at + step;
        }
        at += step + 2;
    }
    bytes.len()
}

/// The source of the first of these fields that a JSON object has.
pub fn field<'a>(object: &'a str, keys: &[&str]) -> Option<&'a str> {
    let object = Object::parse(object.trim_start())?;
    keys.iter().find_map(|key| object.get(key))
}
