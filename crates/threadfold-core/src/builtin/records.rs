//! Flattens JSON to records of `key value` fields, so that each value stays with what it is the value of.

use std::borrow::Cow;

use crate::json::{self, Object};
use crate::text::Shape;

const MOST_DEPTH: usize = 12;
/// A longer string is a text, not a value.
const LONGEST_VALUE: usize = 120;
const MOST_LISTED: usize = 6;

#[derive(Debug, Default)]
pub struct Record {
    /// The key that it is listed under.
    pub label: String,
    pub fields: Vec<Field>,
}

#[derive(Debug)]
pub struct Field {
    pub key: String,
    pub value: String,
}

#[derive(Debug, Default)]
pub struct Flattened<'j> {
    /// The first is the top level.
    pub records: Vec<Record>,
    pub texts: Vec<Cow<'j, str>>,
}

/// `None` if the text is not an object or an array, in JSON or as Python prints one.
pub fn flatten(text: &str) -> Option<Flattened<'_>> {
    let text = Some(text.trim()).filter(|text| text.starts_with(['{', '[']))?;
    flatten_json(text).or_else(|| {
        let json = text.ends_with(['}', ']']).then(|| super::python::as_json(text))?;
        let Flattened { records, texts } = flatten_json(&json)?;
        Some(Flattened { records, texts: texts.into_iter().map(|text| text.into_owned().into()).collect() })
    })
}

fn flatten_json(text: &str) -> Option<Flattened<'_>> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let mut flattened = Flattened { records: vec![Record::default()], texts: Vec::new() };
    flattened.add(text, "", 0, 0);
    Some(flattened)
}

impl Field {
    fn is_id(&self) -> bool {
        let key = self.key.rsplit(['_', ' ']).next().unwrap_or_default();
        key.eq_ignore_ascii_case("id")
            || self.key.ends_with("Id")
            || (!self.value.contains(' ') && matches!(Shape::of(&self.value), Shape::Code | Shape::Path))
    }

    pub fn is_code(&self) -> bool {
        self.is_id()
            || self.value.split(' ').all(|value| {
                value.len() >= 5 && value.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
            })
    }

    pub fn text(&self) -> String {
        if self.key.is_empty() { self.value.clone() } else { format!("{} {}", self.key, self.value) }
    }
}

impl Record {
    /// The field that tells this record from its siblings: its id, else its name, else its first.
    pub fn identity(&self) -> usize {
        let is_name = |field: &Field| field.key.ends_with("name") || field.key == "title";
        self.fields.iter().position(Field::is_id).or_else(|| self.fields.iter().position(is_name)).unwrap_or(0)
    }

    pub fn get(&self, keys: &[&str]) -> Option<&str> {
        self.fields.iter().find(|field| keys.contains(&field.key.as_str())).map(|field| field.value.as_str())
    }
}

impl<'j> Flattened<'j> {
    fn add(&mut self, raw: &'j str, key: &str, record: usize, depth: usize) {
        if depth > MOST_DEPTH {
        } else if let Some(object) = Object::parse(raw) {
            for (name, value) in &object.fields {
                // An object under an id is an entry of a list; under a word, it is part of this record.
                let is_entry = value.starts_with('{') && Shape::of(name).is_value();
                if is_entry {
                    let entry = self.start(key);
                    if !value.contains(&format!("\"{name}\"")) {
                        self.records[entry].fields.push(Field { key: String::new(), value: name.to_string() });
                    }
                    self.add(value, "", entry, depth + 1);
                } else {
                    let is_clear = key.is_empty() || name.contains(key) || value.starts_with(['{', '[']);
                    self.add(
                        value,
                        &if is_clear { name.to_string() } else { format!("{key} {name}") },
                        record,
                        depth + 1,
                    );
                }
            }
        } else if let Some(elements) = json::array(raw) {
            let (nested, scalars): (Vec<&str>, Vec<&str>) =
                elements.into_iter().partition(|element| element.starts_with(['{', '[']));
            let values: Vec<Cow<str>> = scalars.into_iter().filter_map(|element| self.scalar(element)).collect();
            for chunk in values.chunks(MOST_LISTED) {
                self.records[record].fields.push(Field { key: key.to_owned(), value: chunk.join(" ") });
            }
            for element in nested {
                let (key, record) = if element.starts_with('{') { ("", self.start(key)) } else { (key, record) };
                self.add(element, key, record, depth + 1);
            }
        } else if let Some(value) = self.scalar(raw) {
            self.records[record].fields.push(Field { key: key.to_owned(), value: value.into_owned() });
        }
    }

    fn start(&mut self, label: &str) -> usize {
        self.records.push(Record { label: label.to_owned(), fields: Vec::new() });
        self.records.len() - 1
    }

    /// A short value; a long one goes to `texts`.
    fn scalar(&mut self, raw: &'j str) -> Option<Cow<'j, str>> {
        let value = json::string(raw).unwrap_or(Cow::Borrowed(raw));
        if value.trim().contains('\n')
            || value.len() > if value.contains(' ') { LONGEST_VALUE } else { 2 * LONGEST_VALUE }
        {
            self.texts.push(value);
            return None;
        }
        (raw != "null" && !value.trim().is_empty())
            .then(|| if value.trim().len() == value.len() { value } else { value.trim().to_owned().into() })
    }
}
