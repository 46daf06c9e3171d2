//! The record of how a conversation is rewritten. It alone decides the outgoing request, so whoever holds it
//! sends the same prefix.

use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::identity::Key;
use crate::settings::Placement;
use crate::summary::Digest;
use crate::wire::{Format, Role};

/// The saveable state of a live conversation: its latest fold and what was recalled since.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub(crate) fold: Fold,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) recalls: Vec<Recall>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fold {
    pub id: String,
    /// How many turns the history had, and their key. Signed reasoning in them is stale.
    pub at: usize,
    pub key: Key,
    #[serde(flatten)]
    pub cut: Cut,
    pub memory: String,
    /// The most tokens that it was allowed to leave.
    pub ceiling: usize,
    pub placement: Placement,
    pub format: Format,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
}

/// Which turns stay, and how they are shortened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cut {
    /// Every turn from here on stays.
    pub tail: usize,
    /// The earlier turns that stay, in order.
    pub held: Vec<usize>,
    /// Sorted by turn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shrinks: Vec<Shrink>,
    /// The turn in progress loses the thinking that it must start with, so a user message has to end it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ends_turn: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shrink {
    pub turn: usize,
    pub excerpts: Vec<Excerpt>,
    /// The indices of the media that become stubs.
    pub stubs: Vec<usize>,
}

/// The bytes `head..tail` of a message's text at `index` are left out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub index: usize,
    pub head: usize,
    pub tail: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recall {
    /// The user message that it is joined to, and the key of the request in which that was the newest.
    pub turn: usize,
    pub key: Key,
    pub text: String,
}

impl Cut {
    pub fn keeps(&self, turn: usize) -> bool {
        turn >= self.tail || self.held.binary_search(&turn).is_ok()
    }

    pub fn shrink(&self, turn: usize) -> Option<&Shrink> {
        self.shrinks.binary_search_by_key(&turn, |shrink| shrink.turn).ok().map(|index| &self.shrinks[index])
    }

    /// Whether some of a turn's text is out of the model's sight.
    pub fn hides(&self, turn: usize) -> bool {
        !self.keeps(turn) || self.shrink(turn).is_some_and(|shrink| !shrink.excerpts.is_empty())
    }
}

impl State {
    /// The `compression_id` of the fold in force.
    pub fn fold_id(&self) -> &str {
        &self.fold.id
    }

    /// Takes the fold's id from `hash`. True if the memory shows the id, and so has changed.
    pub(crate) fn name(&mut self, hash: Key) -> bool {
        self.fold.id = hash.to_string()[..16].to_owned();
        let memory = crate::memory::with_fold_id(&self.fold.memory, &self.fold.id);
        memory.map(|memory| self.fold.memory = memory).is_some()
    }

    /// How many turns the history had when its fold took effect.
    pub fn turns(&self) -> usize {
        self.fold.at
    }

    /// The key of the request at which this state took effect.
    pub fn key(&self) -> Key {
        self.recalls.last().filter(|recall| recall.turn >= self.fold.at).map_or(self.fold.key, |recall| recall.key)
    }

    /// Whether some of a turn's text is out of the model's sight.
    pub fn hides(&self, turn: usize) -> bool {
        self.fold.cut.hides(turn)
    }

    /// The same fold, taking effect only now. It was made earlier and held, so the reasoning signed since is stale too.
    pub fn postponed(mut self, history: &History, key: Key) -> Self {
        if self.fold.at < history.len() {
            self.fold.cut.ends_turn =
                history.request.requires_thinking() && history.role(history.len() - 1) != Role::User;
            (self.fold.at, self.fold.key) = (history.len(), key);
        }
        self
    }

    /// What a model has written of the conversation so far.
    pub fn digest(&self) -> Option<&Digest> {
        self.fold.digest.as_ref()
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        256 + self.fold.memory.len() * if self.fold.digest.is_some() { 3 } else { 1 }
            + 8 * self.fold.cut.held.len()
            + self.recalls.iter().map(|recall| recall.text.len()).sum::<usize>()
    }

    /// The part of this state that belongs to the conversation with these keys: none after an edit of a turn it
    /// covers. A state that could not have been written by a fold is ignored too.
    pub fn for_chain(&self, chain: &[Key]) -> Option<Self> {
        let Fold { at, key, cut, .. } = &self.fold;
        let is_sound =
            cut.tail <= *at && cut.held.is_sorted_by(|a, b| a < b) && cut.held.iter().all(|&turn| turn < cut.tail);
        (is_sound && chain.get(at.checked_sub(1)?) == Some(key)).then(|| Self {
            fold: self.fold.clone(),
            recalls: self
                .recalls
                .iter()
                // System messages may follow the turn that asked.
                .filter(|recall| chain.get(recall.turn..).is_some_and(|keys| keys.contains(&recall.key)))
                .cloned()
                .collect(),
        })
    }
}
