//! What a coding agent puts in the user's messages, which must not pass for the user's words.

use crate::blocks;
use crate::transcript::Transcript;

pub const NAME: &str = "notices that the program added";

/// Reads the content of a user's message, less the elements with these tags at either end of each text.
pub fn read_user(content: &str, tags: &[&str], transcript: &mut Transcript) {
    for block in blocks::split(content) {
        match blocks::words(block) {
            Some(text) => {
                let own = strip(&text, tags);
                transcript.leave_out(NAME, (own.len() < text.trim().len()).into());
                transcript.text(own);
            }
            None => blocks::read_one(block, transcript),
        }
    }
}

pub fn strip<'t>(text: &'t str, tags: &[&str]) -> &'t str {
    let text = trim_with(text, |text| {
        let tag = tags.iter().find(|tag| opens(text, tag))?;
        Some(text.split_once(&format!("</{tag}>"))?.1)
    });
    trim_with(text, |text| {
        let (before, tag) = text.strip_suffix('>')?.rsplit_once("</").filter(|(_, tag)| tags.contains(tag))?;
        Some(before.rsplit_once(&format!("\n<{tag}>"))?.0)
    })
}

fn opens(text: &str, tag: &str) -> bool {
    text.strip_prefix('<').and_then(|text| text.strip_prefix(tag)).is_some_and(|rest| rest.starts_with(['>', ' ']))
}

fn trim_with<'t>(text: &'t str, step: impl Fn(&'t str) -> Option<&'t str>) -> &'t str {
    std::iter::successors(Some(text.trim()), |text| step(text).map(str::trim)).last().unwrap_or_default()
}
