//! Exact token counts of text, made fast by remembering the count of each word.

use std::sync::OnceLock;

use serde::Deserialize;

use super::memo::Memo;
use super::pieces;
use super::vocabulary::Vocabulary;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    O200k,
    Cl100k,
}

impl Encoding {
    fn tables(self) -> &'static (Vocabulary, Memo) {
        static TABLES: [OnceLock<(Vocabulary, Memo)>; 2] = [const { OnceLock::new() }; 2];
        TABLES[self as usize].get_or_init(|| {
            let tokenizer = match self {
                Self::O200k => bpe_openai::o200k_base(),
                Self::Cl100k => bpe_openai::cl100k_base(),
            };
            (Vocabulary::new(tokenizer), Memo::new())
        })
    }

    pub fn count(self, text: &str) -> usize {
        let ((vocabulary, memo), mut total) = (self.tables(), 0);
        pieces::for_each(text, |piece| {
            total += memo.count(&text.as_bytes()[piece.start..], piece.len(), || vocabulary.count(&text[piece]));
        });
        total
    }

    /// How rare a word is in text at large, from 0 to 1. Token ids rise as tokens get rarer, which makes the
    /// vocabulary a frequency list for every language.
    pub fn rarity(self, word: &str) -> f32 {
        const COMMONEST: f32 = 500.0;
        const RAREST: f32 = 400_000.0;
        let id = self.tables().0.id(word.as_bytes());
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
        let mut random = fastrand::Rng::with_seed(1);
        let vocabulary = &bpe_openai::o200k_base().bpe;
        for round in 0..20_000 {
            // Runs of real tokens make words that only merging can count.
            let piece = |_| match round % 2 {
                0 => pieces[random.usize(..pieces.len())],
                _ => str::from_utf8(vocabulary.token_bytes(random.u32(..30_000))).unwrap_or_default(),
            };
            let text: String = (0..round % 41).map(piece).collect();
            for (encoding, reference) in references {
                assert_eq!(encoding.count(&text), reference.count_ordinary(&text), "{encoding:?} {text:?}");
            }
        }
    }
}
