//! One fold: plan, recall, summarize, fit and check.

use std::collections::BTreeMap;

use crate::assemble::Outgoing;
use crate::builtin::{Choice, Notes};
use crate::check::check;
use crate::error::{Error, Result};
use crate::history::History;
use crate::identity::Key;
use crate::limits::Limits;
use crate::memory::Memory;
use crate::plan::Plan;
use crate::recall::{self, Index, Recalled};
use crate::report::{DropReason, DroppedTurn, Report};
use crate::rewrite::{Fold, Recall, State};
use crate::settings::{Placement, Settings};
use crate::wire::{Format, Role};

pub struct Folded<'a> {
    pub state: State,
    pub outgoing: Outgoing<'a>,
    pub report: Report,
}

/// How often the recent turns may grow into room that the memory leaves.
const MOST_EXTENSIONS: usize = 6;
/// What joining a block to a message can cost beyond the block's own tokens.
const JOIN_TOKENS: usize = 3;

/// Folds a history whose key is `key`.
pub fn fold<'a>(history: &History<'a>, key: Key, settings: &Settings, limits: &Limits) -> Result<Folded<'a>> {
    let placement = settings.placement.unwrap_or_default();
    if placement == Placement::System && history.format == Format::Anthropic && !history.request.is_body() {
        return Err(Error::Settings(
            "placement \"system\" needs a whole Anthropic request, not a bare list of messages".into(),
        ));
    }
    let mut plan = Plan::new(history, settings, limits)?;
    let mut notes = Notes::take(&plan);
    let mut state = State {
        fold: Fold {
            id: String::new(),
            at: history.len(),
            key,
            cut: plan.cut(),
            memory: String::new(),
            placement,
            format: history.format,
        },
        recalls: Vec::new(),
    };
    let recalled = recall_for(&plan, &mut state, limits);

    let may_extend = limits.keep.is_none() && limits.keep_messages.is_none();
    let mut choice = Choice::default();
    for round in 0..=MOST_EXTENSIONS {
        state.fold.cut = plan.cut();
        let free = plan.ceiling.saturating_sub(Outgoing::build(history, &state).tokens + JOIN_TOKENS);
        choice = notes.choose(&plan, &state.fold.cut, free.min(limits.memory));
        // The recent turns may come to open on the assistant, and so need a bridge that they do not have yet.
        let spare = (free - choice.tokens).saturating_sub(plan.bridge_tokens());
        if round == MOST_EXTENSIONS || !may_extend || !plan.extend(spare, usize::MAX) {
            break;
        }
    }

    let outgoing = loop {
        state.fold.memory.clone_from(&choice.text);
        let outgoing = Outgoing::build(history, &state);
        let excess = outgoing.tokens.saturating_sub(plan.ceiling);
        if excess == 0 || choice.text.is_empty() {
            break outgoing;
        }
        choice = notes.choose(&plan, &state.fold.cut, choice.tokens.saturating_sub(excess));
    };
    if outgoing.tokens > limits.budget {
        return Err(plan.cannot_fit(outgoing.tokens, limits.budget));
    }
    check(history, &outgoing, limits.budget)?;
    let id = key.then(&serde_json::to_vec(&state).expect("a state always serializes"));
    state.fold.id = id.to_string()[..16].to_owned();
    let report = report(history, &state, &outgoing, choice, recalled.turns);
    Ok(Folded { state, outgoing, report })
}

/// Joins to the live request the folded passages that it asks about.
fn recall_for(plan: &Plan, state: &mut State, limits: &Limits) -> Recalled {
    let history = plan.history;
    let Some(turn) = recall::asking_turn(history) else { return Recalled::default() };
    // Recall may not take the room that rules and open items need.
    let room = limits.recall.min(plan.ceiling.saturating_sub(plan.tokens()) / 3);
    let recalled =
        recall::recall(history, state, turn, room, || Index::build(history, &state.fold.cut, state.fold.at).into());
    if !recalled.text.is_empty() {
        state.recalls.push(Recall { turn, key: state.fold.key, text: recalled.text.clone() });
    }
    recalled
}

fn report(history: &History, state: &State, outgoing: &Outgoing, choice: Choice, recalled_turns: Vec<usize>) -> Report {
    let retained_turns: Vec<usize> = outgoing.messages.iter().filter_map(|sent| sent.turn).collect();
    let dropped = (0..history.len()).filter(|turn| retained_turns.binary_search(turn).is_err()).map(|turn| {
        let reason = choice.reasons[turn].unwrap_or_else(|| match history.message(turn) {
            message if !message.media.is_empty() => DropReason::NoRoom,
            message if message.role == Role::Assistant && message.texts.is_empty() => DropReason::Reasoning,
            _ => DropReason::NoContent,
        });
        DroppedTurn { turn, reason }
    });
    let dropped_turns: Vec<DroppedTurn> = dropped.collect();
    let mut counts = BTreeMap::new();
    dropped_turns.iter().for_each(|dropped| *counts.entry(dropped.reason).or_insert(0) += 1);
    let counts: Vec<String> =
        counts.into_iter().map(|(reason, count)| format!("{count} {}", reason.describe())).collect();
    let tokens_before = history.usage().total();
    Report {
        compression_id: Some(state.fold.id.clone()),
        tokens_after: outgoing.tokens,
        compression_ratio: (100.0 * tokens_before as f64 / outgoing.tokens as f64).round() / 100.0,
        memory: Memory { dropped_turns_summary: counts.join(", "), ..Memory::from_items(&choice.items) },
        compressed_summary: choice.text,
        retained_turns,
        dropped_turns,
        shortened_turns: state.fold.cut.shrinks.iter().map(|shrink| shrink.turn).collect(),
        recalled_turns,
        warnings: choice.warnings,
        ..Report::unchanged(0, tokens_before)
    }
}
