//! What is worth remembering of a message, so that a resent history costs only its new tail.

use std::hash::{BuildHasher, RandomState};

use quick_cache::sync::Cache;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::identity::Key;
use crate::tokens::{Counter, Tokens};
use crate::wire::{Format, Message, Persistence, Role};

#[derive(Debug, Clone, Copy)]
pub struct Measure {
    /// Only computed when it will be remembered.
    pub digest: Option<Key>,
    pub tokens: Tokens,
    pub role: Role,
    pub persistence: Persistence,
    pub dialect: Option<Format>,
    pub has_signed: bool,
    pub has_timestamp: bool,
    pub has_marker: bool,
}

impl Measure {
    pub fn of(message: &Message, counter: &Counter, is_remembered: bool) -> Self {
        Self {
            digest: is_remembered.then(|| Key::of_message(message.raw)),
            tokens: counter.message(message),
            role: message.role,
            persistence: message.persistence,
            dialect: message.dialect,
            has_signed: !message.signed.is_empty(),
            has_marker: message.marker.is_some(),
            has_timestamp: message.timestamp.is_some(),
        }
    }

    pub fn is_compaction(&self) -> bool {
        self.persistence == Persistence::Compaction
    }
}

/// Measures of the messages seen lately, by the hash of their bytes.
pub struct Measures {
    seeds: RandomState,
    messages: Cache<u128, Measure>,
    /// The tokens of system prompts and tool lists.
    fields: Cache<u128, usize>,
}

/// About 60 MB when full.
const REMEMBERED_MESSAGES: usize = 600_000;
const REMEMBERED_FIELDS: usize = 4096;

impl Default for Measures {
    fn default() -> Self {
        Self {
            seeds: RandomState::new(),
            messages: Cache::new(REMEMBERED_MESSAGES),
            fields: Cache::new(REMEMBERED_FIELDS),
        }
    }
}

/// The remembered measures for one way of counting, or none at all.
#[derive(Clone, Copy)]
pub(crate) struct Recollection<'a>(Option<(&'a Measures, u64)>);

impl<'a> Recollection<'a> {
    pub fn new(measures: Option<&'a Measures>, counter: &Counter) -> Self {
        Self(measures.map(|measures| (measures, measures.seeds.hash_one(counter))))
    }

    pub fn find(self, raw: &str) -> Option<Measure> {
        self.0.and_then(|(measures, seed)| measures.messages.get(&xxh3_128_with_seed(raw.as_bytes(), seed)))
    }

    pub fn message<E>(self, raw: &str, measure: impl FnOnce(bool) -> Result<Measure, E>) -> Result<Measure, E> {
        let Some((measures, seed)) = self.0 else { return measure(false) };
        let hash = xxh3_128_with_seed(raw.as_bytes(), seed);
        if let Some(known) = measures.messages.get(&hash) {
            return Ok(known);
        }
        measure(true).inspect(|&measure| measures.messages.insert(hash, measure))
    }

    pub fn field(self, raw: &str, field: Field, count: impl FnOnce() -> usize) -> usize {
        let Some((measures, seed)) = self.0 else { return count() };
        let hash = xxh3_128_with_seed(raw.as_bytes(), seed ^ field.number());
        measures.fields.get(&hash).unwrap_or_else(|| {
            let tokens = count();
            measures.fields.insert(hash, tokens);
            tokens
        })
    }
}

/// What a field of a request is. The same JSON counts differently as each.
#[derive(Clone, Copy)]
pub enum Field {
    System,
    Schema,
    Tools(Format),
}

impl Field {
    fn number(self) -> u64 {
        match self {
            Self::System => 0,
            Self::Schema => 1,
            Self::Tools(format) => 2 + format as u64,
        }
    }
}
