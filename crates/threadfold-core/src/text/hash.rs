//! Hashes of words, the same in either case and however their accents are saved.

use unicode_normalization::UnicodeNormalization;

/// No text has these bytes, so no word makes a factor zero.
const SEEDS: [u64; 2] = [0xf93c_6ef3_72fe_94f8, 0xfe37_79b9_7f4a_7c15];

/// A one in each byte.
pub const ONES: u128 = u128::MAX / 0xff;

/// A mark that some systems save apart from its letter or kana.
pub fn is_accent(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}')
}

/// The first sixteen bytes as one number, padded with zeros. Working on that spares a branch for each byte.
#[inline(always)]
pub fn load(bytes: &[u8]) -> u128 {
    // The two loads of a shorter text overlap.
    let ends = |first: u128, last: u128, width: usize| first | last << (8 * (bytes.len() - width));
    if let Some(whole) = bytes.first_chunk() {
        u128::from_le_bytes(*whole)
    } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        ends(u64::from_le_bytes(*first).into(), u64::from_le_bytes(*last).into(), 8)
    } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        ends(u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into(), 4)
    } else {
        bytes.iter().rev().fold(0, |wide, &byte| wide << 8 | u128::from(byte))
    }
}

/// The top bit of each byte that is an ASCII character from `first` to `last`.
#[inline]
pub fn between(wide: u128, first: u8, last: u8) -> u128 {
    // The sum carries into a byte's top bit if the byte is at least that character.
    let reaches = |character: u8| (wide & (ONES * 0x7f)) + ONES * u128::from(0x80 - character);
    reaches(first) & !reaches(last + 1) & !wide & (ONES * 0x80)
}

/// Fewer than sixteen of those bytes.
#[inline]
pub fn prefix(wide: u128, length: usize) -> u128 {
    wide & ((1 << (8 * length)) - 1)
}

#[inline]
pub fn pair(first: u64, second: u64) -> u64 {
    let product = u128::from(first ^ SEEDS[0]) * u128::from(second ^ SEEDS[1]);
    (product >> 64) as u64 ^ product as u64
}

/// The hash of a word of up to sixteen bytes, given in lower case.
#[inline]
pub fn of_short(word: u128) -> u64 {
    pair(word as u64, (word >> 64) as u64)
}

pub fn hash(word: &str) -> u64 {
    let lower = |c: char| match c {
        '’' => '\'',
        // These scripts have no case, and looking that up is slow.
        '\u{3000}'..='\u{9fff}' => c,
        _ => c.to_lowercase().next().unwrap_or(c),
    };
    let ascii = |bytes: &[u8]| load(bytes) | between(load(bytes), b'A', b'Z') >> 2;
    match word.as_bytes() {
        ideograph @ [0xe4..=0xe9, _, _] => of_short(load(ideograph)),
        bytes if bytes.is_ascii() => {
            let rest = bytes.get(16..).unwrap_or_default().chunks(8);
            of_short(rest.fold(ascii(bytes), |wide, eight| u128::from(of_short(wide)) | ascii(eight) << 64))
        }
        _ if word.contains(is_accent) => of_chars(word.nfc().map(lower)),
        _ => of_chars(word.chars().map(lower)),
    }
}

/// Each time that sixteen bytes are full, their hash takes the place of the first eight.
fn of_chars(chars: impl Iterator<Item = char>) -> u64 {
    let (mut wide, mut length) = (0, 0);
    for c in chars {
        let mut bytes = [0; 4];
        let width = c.encode_utf8(&mut bytes).len();
        if length + width > 16 {
            (wide, length) = (of_short(wide).into(), 8);
        }
        (wide, length) = (wide | u128::from(u32::from_le_bytes(bytes)) << (8 * length), length + width);
    }
    of_short(wide)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scanning_gives_each_word_the_hash_that_it_has_alone() {
        let text =
            "A plain Word, INTERNATIONALISM and counterrevolutionary cafe\u{301} don’t a1 你 @at [z] `a` {z} end";
        for span in crate::text::scan::scan(text) {
            assert_eq!(span.hash, hash(&text[span.start..span.end].to_lowercase()));
        }
        assert_eq!(hash("cafe\u{301}"), hash("CAFÉ"));
        for word in ["你", "don't", "a-rather-long-compound's-name"] {
            assert_eq!(hash(word), of_chars(word.chars()));
        }
        assert_ne!(hash("counterrevolutionary"), hash("counterrevolutionize"));
    }
}
