//! Exact token counts of text, made fast by remembering what each word encodes to.

use std::sync::OnceLock;

use serde::Deserialize;

use super::memo::{Encoded, LONGEST_PIECE, Memo};
use super::pieces;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    O200k,
    Cl100k,
}

/// Whether it is one word of English letters, which neither encoding splits before it merges bytes.
fn is_plain(piece: &[u8]) -> bool {
    let word = piece.strip_prefix(b" ").unwrap_or(piece);
    word.split_first()
        .is_some_and(|(first, rest)| first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase))
}

impl Encoding {
    fn tokenizer(self) -> &'static bpe_openai::Tokenizer {
        match self {
            Self::O200k => bpe_openai::o200k_base(),
            Self::Cl100k => bpe_openai::cl100k_base(),
        }
    }

    /// It starts out with the vocabulary's own words, the commonest in front.
    fn memo(self) -> &'static Memo {
        static MEMOS: [OnceLock<Memo>; 2] = [const { OnceLock::new() }; 2];
        MEMOS[self as usize].get_or_init(|| {
            let (memo, vocabulary) = (Memo::new(), &self.tokenizer().bpe);
            let tokens = (0..vocabulary.num_tokens() as u32).rev().map(|id| (id, vocabulary.token_bytes(id)));
            for (id, word) in tokens.filter(|(_, bytes)| is_plain(bytes)) {
                memo.insert(memo.hash(word, word.len()), Encoded::of(&[id]));
            }
            memo
        })
    }

    pub fn count(self, text: &str) -> usize {
        let (memo, mut total) = (self.memo(), 0);
        pieces::for_each(text, |piece| {
            total += if piece.len() <= LONGEST_PIECE {
                let hash = memo.hash(&text.as_bytes()[piece.start..], piece.len());
                memo.get(hash).unwrap_or_else(|| self.learn(hash, &text[piece])).count()
            } else {
                self.tokenizer().count(&text[piece])
            };
        });
        total
    }

    #[cold]
    fn learn(self, hash: u64, piece: &str) -> Encoded {
        let encoded = Encoded::of(&match is_plain(piece.as_bytes()) {
            true => self.tokenizer().bpe.encode_via_backtracking(piece.as_bytes()),
            false => self.tokenizer().encode(piece),
        });
        self.memo().insert(hash, encoded);
        encoded
    }

    /// How rare a word is in text at large, from 0 to 1. Token ids rise as tokens get rarer, which makes the
    /// vocabulary a frequency list for every language.
    pub fn rarity(self, word: &str) -> f32 {
        const COMMONEST: f32 = 500.0;
        const RAREST: f32 = 400_000.0;
        let hash = (word.len() <= LONGEST_PIECE).then(|| self.memo().hash(word.as_bytes(), word.len()));
        let id = hash.and_then(|hash| self.memo().get(hash).unwrap_or_else(|| self.learn(hash, word)).id());
        id.map_or(1.0, |id| (100.0 * (id as f32 / COMMONEST).max(1.0).ln() / (RAREST / COMMONEST).ln()).floor() / 100.0)
    }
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
            "\0",
            "\u{7f}",
            "\u{85}",
            "²",
            "7",
            "x",
        ];
        let references = [
            (Encoding::O200k, tiktoken_rs::o200k_base_singleton()),
            (Encoding::Cl100k, tiktoken_rs::cl100k_base_singleton()),
        ];
        for (encoding, reference) in references {
            let vocabulary = &encoding.tokenizer().bpe;
            let words = (0..vocabulary.num_tokens() as u32).map(|id| vocabulary.token_bytes(id));
            for word in words.filter(|word| is_plain(word)).step_by(7).flat_map(str::from_utf8) {
                assert_eq!(encoding.count(word), reference.count_ordinary(word), "{encoding:?} {word:?}");
            }
        }
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let text: String = (0..random.usize(0..40)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for (encoding, reference) in references {
                assert_eq!(encoding.count(&text), reference.count_ordinary(&text), "{encoding:?} {text:?}");
            }
        }
    }
}
