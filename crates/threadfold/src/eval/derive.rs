//! Probes for an unlabelled transcript: the exact values that its last quarter uses again.

use std::collections::HashSet;

use threadfold_core::{History, Role, values};

use super::{Case, Probe};

/// Shorter values turn up by chance.
const SHORTEST_VALUE: usize = 4;
/// Below this, the recent turns leave no room for a memory worth measuring.
const LEAST_ROOM: usize = 300;

/// The system prompt and tools, and a quarter of the first `turns` turns.
pub fn budget(history: &History, turns: usize) -> usize {
    let conversation: usize =
        (0..turns).filter(|&turn| history.role(turn) != Role::System).map(|turn| history.tokens(turn)).sum();
    history.fixed_tokens() + (conversation / 4).max(LEAST_ROOM)
}

pub fn case(id: String, history: &History) -> Case {
    let calls = history.call_points();
    let cut = calls.iter().copied().rfind(|&turns| turns <= history.len() * 3 / 4).unwrap_or(history.len());
    let values_of = |turn: usize| history.readable(turn).flat_map(values).filter(|value| value.len() >= SHORTEST_VALUE);
    let of_system: HashSet<&str> =
        (0..cut).filter(|&turn| history.role(turn) == Role::System).flat_map(values_of).collect();
    let mut earlier: HashSet<&str> = (0..cut).flat_map(values_of).filter(|value| !of_system.contains(value)).collect();
    let mut probes = Vec::new();
    for turn in cut..history.len() {
        // A value that a tool returns again was not needed from memory.
        let reused = values_of(turn).filter(|value| earlier.remove(value) && history.role(turn) != Role::Tool);
        probes.extend(reused.map(|value| Probe { answers: vec![value.to_owned()], ..Probe::default() }));
    }
    let messages: Vec<&str> = (0..cut).map(|turn| history.raw(turn)).collect();
    Case { id, budget: Some(budget(history, cut)), request: history.with_messages(&messages), probes }
}
