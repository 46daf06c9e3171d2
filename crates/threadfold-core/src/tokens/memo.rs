//! A fixed table of what short pieces of text encode to, shared by all threads.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use foldhash::quality::RandomState;

/// What a piece encodes to: the id of its one token, or how many tokens it has.
#[derive(Clone, Copy)]
pub struct Encoded(u32);

/// Longer pieces rarely repeat, and this keeps a count within its bits.
pub const LONGEST_PIECE: usize = 96;
const COUNT_BITS: u32 = 7;
/// The bits of a slot that hold an [`Encoded`]. The others hold the piece's hash.
const VALUE: u64 = (1 << 19) - 1;
const WAYS: usize = 4;
const BUCKETS: usize = 1 << 16;

impl Encoded {
    pub fn of(tokens: &[u32]) -> Self {
        Self(if let [id] = tokens { id + (1 << COUNT_BITS) } else { tokens.len() as u32 })
    }

    pub fn id(self) -> Option<u32> {
        self.0.checked_sub(1 << COUNT_BITS)
    }

    pub fn count(self) -> usize {
        if self.id().is_some() { 1 } else { self.0 as usize }
    }
}

pub struct Memo {
    hasher: RandomState,
    /// In each, the newest comes first.
    buckets: Box<[[AtomicU64; WAYS]; BUCKETS]>,
}

impl Memo {
    pub fn new() -> Self {
        let buckets: Box<[_]> = (0..BUCKETS).map(|_| Default::default()).collect();
        Self { hasher: RandomState::default(), buckets: buckets.try_into().expect("it has that length") }
    }

    /// The hash of the first `length` bytes.
    #[inline(always)]
    pub fn hash(&self, bytes: &[u8], length: usize) -> u64 {
        if length >= 16 {
            return self.hasher.hash_one(&bytes[..length]);
        }
        self.hasher.hash_one(crate::text::prefix(crate::text::load(bytes), length) | (length as u128) << 120)
    }

    #[inline]
    pub fn get(&self, hash: u64) -> Option<Encoded> {
        let mut slots = self.buckets[hash as usize % BUCKETS].iter().map(|slot| slot.load(Relaxed));
        slots.find(|slot| slot ^ hash <= VALUE).map(|slot| Encoded((slot & VALUE) as u32))
    }

    pub fn insert(&self, hash: u64, encoded: Encoded) {
        let mut moved = hash & !VALUE | u64::from(encoded.0);
        // A race can only lose an entry.
        for slot in &self.buckets[hash as usize % BUCKETS] {
            let old = slot.load(Relaxed);
            slot.store(std::mem::replace(&mut moved, old), Relaxed);
        }
    }
}
