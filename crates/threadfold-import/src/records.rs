//! Splits a JSON or JSON Lines file into its top-level records.

use serde_json::value::RawValue;
use threadfold_core::{Error, Result, json};

use crate::MAX_RECORDS;

pub struct Records<'a> {
    pub items: Vec<&'a str>,
    /// The file is one JSON list, and these are its items.
    pub list: Option<&'a str>,
    /// The last line stops short, as in a log that is still being written.
    pub is_cut_off: bool,
}

/// Text may start with a bracket too, as in `[10:02] User:`.
pub fn is_json(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with('{')
        || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[', '"', ']']))
}

pub fn split(text: &str) -> Result<Records<'_>> {
    // Before any is split, which takes many times its size.
    if json::is_wider_than(text, MAX_RECORDS) {
        return Err(too_many());
    }
    let mut records = Records { items: Vec::new(), list: None, is_cut_off: false };
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    while let Some(value) = values.next() {
        match value {
            Ok(_) if records.items.len() == MAX_RECORDS => return Err(too_many()),
            Ok(value) => records.items.push(value.get()),
            Err(error) => {
                let (rest, has_others) = (text[values.byte_offset()..].trim(), !records.items.is_empty());
                let stops_short = serde_json::from_str::<&RawValue>(rest).is_err_and(|error| error.is_eof());
                if !(has_others && stops_short) || rest.contains(['\n', '\r']) {
                    return Err(error.into());
                }
                records.is_cut_off = true;
                break;
            }
        }
    }
    if let [only] = records.items[..]
        && let Some(items) = json::array(only).filter(|items| !items.first().is_some_and(|item| item.starts_with('"')))
    {
        (records.list, records.items) = (Some(only), items);
    }
    Ok(records)
}

fn too_many() -> Error {
    Error::TooLarge(format!("{MAX_RECORDS} records"))
}
