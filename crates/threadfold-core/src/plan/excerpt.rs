//! Exact, marked excerpts: the start and the end of a text, in whole lines where it has lines.

use crate::tokens::Counter;

/// An upper bound on the marker's tokens, before any safety factor.
pub const MARKER_TOKENS: usize = 14;
/// Bounds the search, so that a huge text costs no more than a small one.
const MOST_BYTES_PER_TOKEN: usize = 16;

const WORD_ENDS: [char; 3] = [' ', ',', '\n'];
const LONGEST_WORD: usize = 80;

/// The text with the bytes `head..tail` replaced by a marker.
pub fn render(text: &str, head: usize, tail: usize) -> Option<String> {
    let omitted = text.get(head..tail)?.chars().count();
    let (start, end) = (&text[..head], &text[tail..]);
    let before = if start.is_empty() || start.ends_with('\n') { "" } else { "\n" };
    let after = if end.is_empty() { "" } else { "\n" };
    Some(format!("{start}{before}[… {omitted} characters omitted …]{after}{end}"))
}

/// Where to cut so that the excerpt has about `tokens` at most. The start gets two thirds.
pub fn bounds(text: &str, tokens: usize, counter: &Counter) -> (usize, usize) {
    let room = counter.unscale(tokens).saturating_sub(MARKER_TOKENS);
    let fits = |piece: &str, room: usize| counter.encoding.count(piece) <= room;
    let start = |length: usize| &text[..text.floor_char_boundary(length)];
    let mut head = start(longest(text.len(), room * 2 / 3, |length, room| fits(start(length), room)));
    if let Some(newline) = head.rfind('\n').filter(|&newline| newline >= head.len() / 2) {
        head = &head[..=newline];
    } else if head.len() < text.len() {
        // Half a value would mislead, and would slip past redaction.
        head = head.rfind(WORD_ENDS).filter(|&end| head.len() - end <= LONGEST_WORD).map_or(head, |end| &head[..=end]);
    }

    let rest = &text[head.len()..];
    let end = |length: usize| &rest[rest.ceil_char_boundary(rest.len() - length)..];
    let room = room.saturating_sub(counter.encoding.count(head));
    let mut tail = end(longest(rest.len(), room, |length, room| fits(end(length), room)));
    if let Some(newline) = tail.find('\n').filter(|&newline| newline <= tail.len() / 2) {
        tail = &tail[newline + 1..];
    } else if tail.len() < rest.len() {
        tail = tail.find(WORD_ENDS).filter(|&end| end <= LONGEST_WORD).map_or(tail, |end| &tail[end + 1..]);
    }
    (head.len(), text.len() - tail.len())
}

/// The greatest length up to `most`, to within 2%, that fits `room`.
fn longest(most: usize, room: usize, fits: impl Fn(usize, usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most.min(room * MOST_BYTES_PER_TOKEN));
    while high - low > low / 50 {
        let middle = (low + high).div_ceil(2);
        if fits(middle, room) { low = middle } else { high = middle - 1 }
    }
    low
}

/// The largest cap at which the sizes sum to `room` at most, so that small texts stay whole.
pub fn fair_cap(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (index, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - index);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

/// The text if it fits, else an excerpt.
pub fn within(text: &str, tokens: usize, counter: &Counter) -> String {
    let fits = text.len() <= tokens * MOST_BYTES_PER_TOKEN && counter.text(text) <= tokens;
    let excerpt = (!fits).then(|| bounds(text, tokens, counter)).and_then(|(head, tail)| render(text, head, tail));
    excerpt.unwrap_or_else(|| text.to_owned())
}
