//! The turns that are never folded or shortened.

use super::Exchanges;
use crate::history::History;
use crate::marks::{self, EarlierMemory};
use crate::settings::Settings;
use crate::wire::{Format, Persistence, Role};

/// Why a turn must stay as it is, in the words of the error that names it.
pub type Pin = &'static str;

pub fn find(
    history: &History,
    exchanges: &Exchanges,
    earlier: &[EarlierMemory],
    settings: &Settings,
) -> Vec<Option<Pin>> {
    let keywords: Vec<String> =
        settings.pin_keyword.iter().map(|word| word.to_lowercase()).filter(|word| !word.is_empty()).collect();
    let says_keyword = |turn: usize| {
        let holds_memory = earlier.iter().any(|earlier| earlier.turn == Some(turn));
        !keywords.is_empty()
            && history.message(turn).said().any(|text| {
                let words = marks::own_words(&text.value, history.role(turn), holds_memory).to_lowercase();
                keywords.iter().any(|keyword| words.contains(keyword))
            })
    };
    let answers_pinned_tool = |turn: usize| {
        let answered =
            exchanges.answered[turn].iter().flatten().map(|&(turn, index)| &history.message(turn).calls[index]);
        let hosted = history.message(turn).calls.iter().filter(|call| call.id.is_empty());
        answered.chain(hosted).any(|call| settings.pin_tool.iter().any(|name| *name == call.name))
    };
    // OpenAI's `/compact` returns the user's messages and a compaction item, to be resent whole.
    let compaction = history.last_compaction();
    let compacted_until = compaction.filter(|&turn| {
        history.format == Format::Responses
            && (0..turn).all(|turn| matches!(history.role(turn), Role::User | Role::System))
    });
    let pin = |turn: usize| {
        if turn < history.lead {
            Some("the system prompt")
        } else if history.role(turn) == Role::System {
            Some("later system messages")
        } else if history.measures[turn].persistence == Persistence::State
            || Some(turn) == compaction
            || Some(turn) < compacted_until
        {
            Some("the provider's state items")
        } else if settings.pin.contains(&turn) || says_keyword(turn) || answers_pinned_tool(turn) {
            Some("pinned turns")
        } else {
            None
        }
    };
    (0..history.len()).map(pin).collect()
}
