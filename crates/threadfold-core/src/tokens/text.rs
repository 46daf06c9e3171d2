//! Exact token counts of text, made fast by remembering the count of each word.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::quality::RandomState;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    O200k,
    Cl100k,
}

/// A fixed table shared by all threads. A slot holds 56 bits of a piece's hash and its count in the low byte.
struct Memo {
    hasher: RandomState,
    slots: Box<[AtomicU64]>,
}

const SLOTS: usize = 1 << 17;
/// Longer pieces rarely repeat, and this keeps a count within its byte.
const LONGEST_REMEMBERED: usize = 96;

impl Memo {
    fn new() -> Self {
        Self { hasher: RandomState::default(), slots: (0..SLOTS).map(|_| AtomicU64::new(0)).collect() }
    }

    fn count(&self, piece: &str, count: impl FnOnce() -> usize) -> usize {
        if piece.len() > LONGEST_REMEMBERED {
            return count();
        }
        let hash = self.hasher.hash_one(piece);
        let slot = &self.slots[hash as usize % SLOTS];
        let known = slot.load(Relaxed);
        if known >> 8 == hash >> 8 {
            return (known & 0xff) as usize;
        }
        let tokens = count();
        slot.store(hash & !0xff | tokens as u64, Relaxed);
        tokens
    }
}

/// Counts for each encoding, then rarities for each.
static MEMOS: [LazyLock<Memo>; 4] = [const { LazyLock::new(Memo::new) }; 4];

impl Encoding {
    fn tokenizer(self) -> &'static bpe_openai::Tokenizer {
        match self {
            Self::O200k => bpe_openai::o200k_base(),
            Self::Cl100k => bpe_openai::cl100k_base(),
        }
    }

    pub fn count(self, text: &str) -> usize {
        let memo = &*MEMOS[self as usize];
        let count = |piece: &str| memo.count(piece, || self.tokenizer().count(piece));
        let (mut total, mut start) = (0, 0);
        for at in memchr::memchr2_iter(b' ', b'\n', text.as_bytes()) {
            if let Some(cut) = token_boundary(text, at) {
                total += count(&text[start..cut]);
                start = cut;
            }
        }
        total + count(&text[start..])
    }

    /// How rare a word is in text at large, from 0 to 1. Token ids rise as tokens get rarer, which makes the
    /// vocabulary a frequency list for every language.
    pub fn rarity(self, word: &str) -> f32 {
        const COMMONEST: f32 = 500.0;
        const RAREST: f32 = 400_000.0;
        let percent = MEMOS[2 + self as usize].count(word, || {
            match self.tokenizer().bpe.encode_via_backtracking(word.as_bytes())[..] {
                [id] => (100.0 * (id as f32 / COMMONEST).max(1.0).ln() / (RAREST / COMMONEST).ln()) as usize,
                _ => 100,
            }
        });
        percent as f32 / 100.0
    }
}

/// A place at this space or newline that no token of either encoding spans.
fn token_boundary(text: &str, at: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    if bytes[at] == b'\n' {
        // o200k lets punctuation absorb newlines and slashes.
        return bytes.get(at + 1).is_some_and(|&next| next.is_ascii_graphic() && next != b'/').then_some(at + 1);
    }
    let follows_word = at > 0 && (bytes[at - 1].is_ascii_graphic() || !text[..at].ends_with(char::is_whitespace));
    follows_word.then_some(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_agree_with_tiktoken() {
        let pieces = [
            " ",
            "  ",
            "\n",
            "\r\n",
            "\t",
            "/",
            ".",
            "'s",
            "'",
            "word",
            "Word",
            "WORD",
            "12345",
            "é",
            "你好",
            "\u{a0}",
            "\u{3000}",
            "😀",
            "{\"",
            "-",
            "<|endoftext|>",
            "\u{301}",
        ];
        let references = [
            (Encoding::O200k, tiktoken_rs::o200k_base_singleton()),
            (Encoding::Cl100k, tiktoken_rs::cl100k_base_singleton()),
        ];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..random.usize(0..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for (encoding, reference) in references {
                assert_eq!(encoding.count(&text), reference.count_ordinary(&text), "{encoding:?} {text:?}");
            }
        }
    }
}
