//! Finds keywords at one table look-up a byte. There are too many for a SIMD searcher, and an automaton takes
//! longer to build than most conversations take to scan.

use crate::text::starts_with;

const SLOTS: usize = 1 << 15;

pub struct Prefilter<T> {
    /// From the hash of three bytes to a bucket; bucket 0 is empty.
    slots: Box<[u16; SLOTS]>,
    buckets: Vec<Vec<(&'static str, T)>>,
}

/// Hashes the first three bytes. Loading four takes one instruction.
fn slot(bytes: &[u8]) -> usize {
    let four = bytes.first_chunk().copied().unwrap_or_else(|| [bytes[0], bytes[1], bytes[2], 0]);
    let folded = (u32::from_le_bytes(four) | 0x20_2020) << 8;
    (folded.wrapping_mul(0x9e37_79b1) >> (32 - SLOTS.ilog2())) as usize
}

impl<T: Copy> Prefilter<T> {
    /// Keywords have three bytes or more, and match ignoring ASCII case.
    pub fn new(keywords: impl Iterator<Item = (&'static str, T)>) -> Self {
        let mut this = Self { slots: Box::new([0; SLOTS]), buckets: vec![Vec::new()] };
        for (word, tag) in keywords {
            let bucket = &mut this.slots[slot(word.as_bytes())];
            if *bucket == 0 {
                *bucket = this.buckets.len() as u16;
                this.buckets.push(Vec::new());
            }
            this.buckets[usize::from(*bucket)].push((word, tag));
        }
        this
    }

    /// Calls `hit` with the start, end and tag of each keyword, from left to right. One in the last three bytes
    /// is passed over, as nothing can follow it.
    pub fn scan(&self, text: &str, mut hit: impl FnMut(usize, usize, T)) {
        let mut at = 0;
        while let Some(skip) = text.as_bytes()[at..].windows(4).position(|w| self.slots[slot(w)] != 0) {
            at += skip;
            for &(word, tag) in &self.buckets[usize::from(self.slots[slot(&text.as_bytes()[at..])])] {
                if starts_with(text, at, word) {
                    hit(at, at + word.len(), tag);
                }
            }
            at += 1;
        }
    }
}
