//! Edits and retries make a conversation a tree. What the user last saw is one branch of it.

use std::collections::HashMap;

pub const OTHERS: &str = "messages on abandoned branches";

/// The position of each id's first appearance.
pub fn positions<'a>(ids: impl Iterator<Item = Option<&'a str>>) -> HashMap<&'a str, usize> {
    let mut positions = HashMap::new();
    for (position, id) in ids.enumerate() {
        id.map(|id| positions.entry(id).or_insert(position));
    }
    positions
}

/// The nodes from the root to `leaf`, among `count`. A cycle ends where it closes.
pub fn to(leaf: Option<usize>, count: usize, parent: impl Fn(usize) -> Option<usize>) -> Vec<usize> {
    let mut is_seen = vec![false; count];
    let ancestors = std::iter::successors(leaf, |&node| parent(node));
    let mut branch: Vec<usize> = ancestors.take_while(|&node| !std::mem::replace(&mut is_seen[node], true)).collect();
    branch.reverse();
    branch
}
