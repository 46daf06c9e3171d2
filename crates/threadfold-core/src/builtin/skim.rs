//! In a history many times the memory's size, the middle of an assistant's long reply could only earn a place by an
//! exact value. The rest is left unread, which saves much of such a fold's time. Recall still searches all of it.

use std::borrow::Cow;

/// How many times the room a history must be.
pub const LEAST_EXCESS: usize = 10;
const LEAST_BYTES: usize = 1000;
/// The lines that reach into this much of either end are always read.
const EDGE_BYTES: usize = 250;

/// The opening and closing lines of a reply, and those between that may hold a value or bound a code block.
pub fn lines_that_count(reply: &str) -> Cow<'_, str> {
    if reply.len() < LEAST_BYTES {
        return reply.into();
    }
    let (mut kept, mut start) = (String::new(), 0);
    for line in reply.split_inclusive('\n') {
        let is_at_edge = start < EDGE_BYTES || start + line.len() > reply.len() - EDGE_BYTES;
        if is_at_edge || may_hold_value(line) {
            kept += line;
        }
        start += line.len();
    }
    kept.into()
}

/// A list item's own number is none.
fn may_hold_value(line: &str) -> bool {
    let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let item = if rest.starts_with(". ") { rest } else { line };
    item.bytes().fold(false, |found, byte| found | byte.is_ascii_digit() | matches!(byte, b'/' | b'@' | b'`' | b'_'))
}

#[test]
fn the_edges_and_the_lines_with_values_stay() {
    let advice = "7. Let wet boots dry slowly, away from any radiator.\n".repeat(20);
    let reply = format!("Some tips:\n{advice}Your claim is C-5512.\n{advice}I'll write again.");
    let kept = lines_that_count(&reply);
    assert!(kept.starts_with("Some tips:") && kept.contains("C-5512") && kept.ends_with("I'll write again."));
    assert!(kept.len() < reply.len() / 3);
}
