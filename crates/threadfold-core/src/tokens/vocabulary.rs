//! An encoding's tokens in one flat table. The tokenizer's own structures take a dozen cache misses for a word that
//! is new to them; this takes one for each look-up.

use bpe_openai::Tokenizer;

use super::memo::{EMPTY, PieceHasher};

const SLOTS: usize = 1 << 19;
/// The bits of a slot that hold a token's id. The others hold its hash.
const ID: u64 = (1 << 18) - 1;
/// Past this, the tokenizer's linear way of merging is the faster one.
const LONGEST_MERGED: usize = 24;

pub struct Vocabulary {
    tokenizer: &'static Tokenizer,
    hasher: PieceHasher,
    slots: Box<[u64]>,
}

impl Vocabulary {
    pub fn new(tokenizer: &'static Tokenizer) -> Self {
        let mut vocabulary = Self { tokenizer, hasher: PieceHasher::default(), slots: vec![EMPTY; SLOTS].into() };
        for id in 0..tokenizer.bpe.num_tokens() as u32 {
            let (slot, hash) = vocabulary.place(tokenizer.bpe.token_bytes(id));
            vocabulary.slots[slot] = hash & !ID | u64::from(id);
        }
        vocabulary
    }

    /// The slot that these bytes have or would get, and their hash.
    fn place(&self, bytes: &[u8]) -> (usize, u64) {
        let hash = self.hasher.hash(bytes, bytes.len());
        let mut slot = hash as usize % SLOTS;
        while self.slots[slot] != EMPTY && self.slots[slot] ^ hash > ID {
            slot = (slot + 1) % SLOTS;
        }
        (slot, hash)
    }

    /// The token that is exactly these bytes.
    pub fn id(&self, bytes: &[u8]) -> Option<u32> {
        let slot = self.slots[self.place(bytes).0];
        (slot != EMPTY).then_some((slot & ID) as u32)
    }

    #[inline(never)]
    pub fn count(&self, text: &str) -> usize {
        let word = text.strip_prefix(' ').unwrap_or(text).as_bytes();
        // Neither encoding splits one word of English letters.
        let is_plain = word
            .split_first()
            .is_some_and(|(first, rest)| first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase));
        if is_plain { self.merge(text) } else { self.tokenizer.split(text).map(|part| self.merge(part)).sum() }
    }

    /// How many tokens are left once the neighbours that make the lowest id have been joined, again and again.
    fn merge(&self, part: &str) -> usize {
        let bytes = part.as_bytes();
        if self.id(bytes).is_some() {
            return 1;
        } else if bytes.len() > LONGEST_MERGED || !bytes.is_ascii() {
            return self.tokenizer.bpe.count(bytes);
        }
        // Where each token starts, and the id that it would make with the next.
        let mut tokens: Vec<(usize, u32)> = (0..=bytes.len()).map(|start| (start, u32::MAX)).collect();
        let joined = |tokens: &[(usize, u32)], at: usize| {
            tokens.get(at + 2).and_then(|&(end, _)| self.id(&bytes[tokens[at].0..end])).unwrap_or(u32::MAX)
        };
        (0..bytes.len()).for_each(|at| tokens[at].1 = joined(&tokens, at));
        while let Some(at) = (0..tokens.len()).min_by_key(|&at| tokens[at].1).filter(|&at| tokens[at].1 < u32::MAX) {
            tokens.remove(at + 1);
            (at.saturating_sub(1)..=at).for_each(|at| tokens[at].1 = joined(&tokens, at));
        }
        tokens.len() - 1
    }
}
