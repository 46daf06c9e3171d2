//! A fixed table of the token counts of short pieces of text, shared by all threads.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::quality::RandomState;

use crate::text::{load, prefix};

/// Longer pieces rarely repeat, and this keeps a count within its bits.
const LONGEST_PIECE: usize = 96;
/// The bits of a slot that hold a count. The others hold the piece's hash.
const COUNT: u64 = 0xff;
/// Not zero, since a zeroed table would be paged in during the first request.
pub const EMPTY: u64 = u64::MAX;
const WAYS: usize = 4;
const BUCKETS: usize = 1 << 15;

#[derive(Default)]
pub struct PieceHasher(RandomState);

impl PieceHasher {
    /// The hash of the first `length` bytes.
    #[inline(always)]
    pub fn hash(&self, bytes: &[u8], length: usize) -> u64 {
        if length >= 16 {
            return self.0.hash_one(&bytes[..length]);
        }
        self.0.hash_one(prefix(load(bytes), length) | (length as u128) << 120)
    }
}

pub struct Memo {
    hasher: PieceHasher,
    buckets: Box<[[AtomicU64; WAYS]; BUCKETS]>,
}

impl Memo {
    pub fn new() -> Self {
        let buckets: Box<[_]> = (0..BUCKETS).map(|_| [EMPTY; WAYS].map(AtomicU64::new)).collect();
        Self { hasher: PieceHasher::default(), buckets: buckets.try_into().expect("it has that length") }
    }

    /// The tokens in the first `length` of these bytes, which `count` gives if they are not known.
    #[inline(always)]
    pub fn count(&self, bytes: &[u8], length: usize, count: impl FnOnce() -> usize) -> usize {
        if length > LONGEST_PIECE {
            return count();
        }
        let hash = self.hasher.hash(bytes, length);
        let bucket = &self.buckets[hash as usize % BUCKETS];
        if let Some(slot) = bucket.iter().map(|slot| slot.load(Relaxed)).find(|slot| slot ^ hash <= COUNT) {
            return (slot & COUNT) as usize;
        }
        // The pieces seen first are mostly the commonest, so they keep the front until the bucket is full.
        let free = bucket.iter().find(|slot| slot.load(Relaxed) == EMPTY);
        let tokens = count();
        free.unwrap_or_else(|| {
            (1..WAYS).rev().for_each(|way| bucket[way].store(bucket[way - 1].load(Relaxed), Relaxed));
            &bucket[0]
        })
        .store(hash & !COUNT | tokens as u64, Relaxed);
        tokens
    }
}
