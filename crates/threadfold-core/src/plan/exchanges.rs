//! Groups messages into exchanges that stay or go together.

use foldhash::{HashMap, HashMapExt};

use crate::history::History;
use crate::wire::{Format, Role};

pub struct Exchanges {
    /// The turns of each, ordered by last turn. A late result makes an exchange's turns lie apart.
    pub turns: Vec<Vec<usize>>,
    /// The exchange of each turn.
    pub of_turn: Vec<usize>,
    /// For each turn, the call (its turn and index there) that each of its results answers.
    pub answered: Vec<Vec<Option<(usize, usize)>>>,
    /// The turns with a call whose result is still to come.
    pub awaiting: Vec<usize>,
    /// The turns with a call to one of Anthropic's server tools that has not run. It runs only if it ends the request.
    pub not_run: Vec<usize>,
}

/// Whether the provider needs this turn to follow the one before it.
pub fn is_tied_to_previous(history: &History, turn: usize) -> bool {
    if turn <= history.lead {
        return false;
    }
    match (history.role(turn - 1), history.role(turn)) {
        (previous, Role::Tool) => previous != Role::System,
        // A server tool that was called beside the client's answers in the next reply.
        (Role::Tool, Role::Assistant) if history.format == Format::Anthropic => {
            let message = history.message(turn);
            message.results.iter().any(|result| message.calls.iter().all(|call| call.id != result.id))
        }
        // The items of one response depend on each other, and Anthropic reads such neighbours as one message.
        (Role::Assistant, Role::Assistant) => {
            history.format == Format::Responses && !history.measures[turn - 1].is_compaction()
                || history.format == Format::Anthropic && !history.message(turn - 1).calls.is_empty()
                || history.measures[turn - 1].has_signed && history.message(turn - 1).texts.is_empty()
        }
        _ => false,
    }
}

impl Exchanges {
    pub fn find(history: &History) -> Self {
        let mut sets = Sets((0..history.len()).collect());
        let mut calls: HashMap<&str, ((usize, usize), bool)> = HashMap::new();
        let mut answered = Vec::with_capacity(history.len());
        for turn in 0..history.len() {
            let message = history.message(turn);
            if is_tied_to_previous(history, turn) {
                sets.join(turn - 1, turn);
            }
            for (index, call) in message.calls.iter().enumerate().filter(|(_, call)| !call.id.is_empty()) {
                calls.insert(&call.id, ((turn, index), call.deferred));
            }
            let results = message.results.iter().map(|result| {
                let (call, is_awaited) = calls.get_mut(result.id.as_ref())?;
                *is_awaited = result.running;
                sets.join(call.0, turn);
                Some(*call)
            });
            answered.push(results.collect());
        }

        let mut of_turn = vec![0; history.len()];
        let mut turns: Vec<Vec<usize>> = Vec::new();
        for turn in (0..history.len()).filter(|&turn| sets.0[turn] == turn) {
            of_turn[turn] = turns.len();
            turns.push(Vec::new());
        }
        for turn in 0..history.len() {
            of_turn[turn] = of_turn[sets.last(turn)];
            turns[of_turn[turn]].push(turn);
        }
        let (mut awaiting, mut not_run) = (Vec::new(), Vec::new());
        for &((turn, index), _) in calls.values().filter(|(_, is_awaited)| *is_awaited) {
            let is_on_server = history.format == Format::Anthropic && history.message(turn).calls[index].deferred;
            if is_on_server { not_run.push(turn) } else { awaiting.push(turn) }
        }
        not_run.sort_unstable();
        Self { turns, of_turn, answered, awaiting, not_run }
    }
}

/// Disjoint sets of turns, each named by its last turn.
struct Sets(Vec<usize>);

impl Sets {
    fn last(&mut self, mut turn: usize) -> usize {
        while self.0[turn] != turn {
            self.0[turn] = self.0[self.0[turn]];
            turn = self.0[turn];
        }
        turn
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.last(a), self.last(b));
        self.0[a.min(b)] = a.max(b);
    }
}
