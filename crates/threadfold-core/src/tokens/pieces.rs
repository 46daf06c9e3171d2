//! Cuts text into short pieces that no token spans, so that each can be counted alone.

use std::ops::Range;

const BLOCK: usize = 64;

/// Whether both encodings always start a new token between these bytes. Written without branches, to be vectorised.
fn is_cut(before: u8, after: u8) -> bool {
    let is_letter = |byte: u8| (byte | 0x20).wrapping_sub(b'a') < 26;
    let is_digit = |byte: u8| byte.wrapping_sub(b'0') < 10;
    let is_visible = |byte: u8| byte.wrapping_sub(b'!') < 94;
    // An apostrophe may start a contraction, and o200k lets punctuation absorb newlines and slashes.
    let ends_word = is_letter(before) & !is_letter(after) & (after != b'\'');
    let ends_number = is_digit(before) & !is_digit(after);
    let starts_line = (before == b'\n') & is_visible(after) & (after != b'/');
    ((ends_word | ends_number) & after.is_ascii()) | ((before > b' ') & (after == b' ')) | starts_line
}

/// Bit `n` says whether to cut after byte `n`.
fn cuts(block: &[u8; BLOCK + 1]) -> u64 {
    let flags: [u8; BLOCK] = std::array::from_fn(|at| u8::from(is_cut(block[at], block[at + 1])));
    // The product gathers the low bit of each byte in the top one.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

pub fn for_each(text: &str, mut found: impl FnMut(Range<usize>)) {
    let (bytes, mut start) = (text.as_bytes(), 0);
    for offset in (0..bytes.len()).step_by(BLOCK) {
        let rest = &bytes[offset..];
        let mut bits = rest.first_chunk().map_or_else(
            || {
                // Nothing is cut before a byte that is not ASCII.
                let mut padded = [0xff; BLOCK + 1];
                padded[..rest.len()].copy_from_slice(rest);
                cuts(&padded)
            },
            cuts,
        );
        while bits != 0 {
            let end = offset + bits.trailing_zeros() as usize + 1;
            bits &= bits - 1;
            if bytes[end - 1].is_ascii() || !text[..end].ends_with(char::is_whitespace) {
                found(start..end);
                start = end;
            }
        }
    }
    found(start..bytes.len());
}
