//! The files that are listed beside a message's text.

use std::collections::HashSet;

use threadfold_core::json::{self, Object};

use crate::transcript::Transcript;
use crate::{blocks, fence};

const LISTS: [&str; 7] = ["attachments", "attachment", "files", "file", "images", "image", "media"];
const NAMES: [&str; 6] = ["file_name", "filename", "name", "title", "path", "url"];
/// Anything longer is the file's data.
const LONGEST_NAME: usize = 255;

/// Adds each file's text if that was saved, or else a marker.
pub fn read(message: &Object, transcript: &mut Transcript) {
    let files = LISTS.into_iter().filter_map(|key| message.get(key)).flat_map(blocks::split);
    let mut names = HashSet::new();
    for raw in files.filter(|raw| raw.starts_with(['{', '"']) && !matches!(*raw, "{}" | "\"\"")) {
        let file = Object::parse(raw).unwrap_or_default();
        let name = json::string(blocks::first(&file, &NAMES).unwrap_or(raw));
        let name = name.filter(|name| name.len() <= LONGEST_NAME && !name.starts_with("data:")).unwrap_or_default();
        let content = file.text("extracted_content");
        let is_new = names.insert(name.clone()) || name.is_empty();
        if !content.is_empty() {
            transcript.text(&format!("[file: {name}]\n{}", fence::around(&content)));
        } else if is_new {
            let marker = blocks::marker("file", &name, transcript);
            transcript.text(&marker);
        }
    }
}
