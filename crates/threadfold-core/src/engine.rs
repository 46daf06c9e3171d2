//! Decides what to send for one request: the history as it is, the fold in force, or a new fold.

use std::sync::Arc;

use crate::assemble::Outgoing;
use crate::error::Result;
use crate::fold::{Draft, Folded};
use crate::history::History;
use crate::host::{Host, Summarized};
use crate::identity::Key;
use crate::limits::{Limits, Mode};
use crate::recall::{self, Indexes};
use crate::report::Report;
use crate::rewrite::{Recall, State};
use crate::settings::Settings;
use crate::summary::Digest;
use crate::wire::Role;

pub struct Outcome<'a> {
    pub outgoing: Outgoing<'a>,
    /// The state in force, once the conversation has been folded.
    pub state: Option<State>,
    /// Whether `state` is new, and so must be recorded before the request is sent.
    pub is_new: bool,
    /// The event, if this request was folded.
    pub report: Option<Report>,
    /// The conversation is over halfway from the target to the trigger.
    pub is_fold_near: bool,
    pub warnings: Vec<String>,
}

impl<'a> Outcome<'a> {
    fn resumed(outgoing: Outgoing<'a>, state: Option<State>) -> Self {
        Self { outgoing, state, is_new: false, report: None, is_fold_near: false, warnings: Vec::new() }
    }

    /// Gives a new fold an id of its own, since one just like it may have been rejected, or used with no review.
    pub fn number_attempt(&mut self, history: &History<'a>, is_live: bool, rejections: usize, is_held: bool) {
        let (Some(state), Some(report), true) = (&mut self.state, &mut self.report, is_held || rejections > 0) else {
            return;
        };
        if state.name(state.fold.key.then(format!("{} {rejections} {is_held}", state.fold.id).as_bytes())) {
            let before = std::mem::replace(&mut self.outgoing, Outgoing::build(history, state));
            if is_live {
                self.outgoing.remove_timestamps(history);
            }
            report.tokens_after = (report.tokens_after + self.outgoing.tokens).saturating_sub(before.tokens);
            report.compressed_summary.clone_from(&state.fold.memory);
        }
        report.compression_id = Some(state.fold.id.clone());
    }
}

/// Compacts a transcript once, or applies the fold of it that was `approved`. With the built-in summarizer, the
/// result depends on nothing but the arguments.
pub fn compact<'a>(
    history: &History<'a>,
    approved: Option<&State>,
    settings: &Settings,
    host: &dyn Host,
) -> Result<Outcome<'a>> {
    let outgoing = approved.map_or_else(|| Outgoing::unchanged(history), |state| Outgoing::build(history, state));
    let current = Outcome::resumed(outgoing, approved.cloned());
    if history.is_server_held() {
        return Ok(passed_through(current));
    }
    let key = || history.chain(settings.tenant_name()).last().copied().unwrap_or_default();
    fold_if_due(history, key, settings, &Limits::resolve(settings, history, Mode::OneShot)?, host, current)
}

/// Makes a recorded fold again at the same cut. `keeps_size` is false if the settings ask for another size.
pub fn replay(
    history: &History,
    recorded: &State,
    settings: &Settings,
    host: &dyn Host,
    is_live: bool,
    keeps_size: bool,
) -> Result<Report> {
    let limits = Limits::resolve(settings, history, if is_live { Mode::Live } else { Mode::OneShot })?;
    let mut draft = Draft::new(history, recorded.fold.key, settings, limits, host)?;
    draft.follow(recorded, host, keeps_size)?;
    let report = draft.finish(host, None)?.report;
    // The id is no part of what a replay compares.
    let compressed_summary = crate::memory::with_fold_id(&report.compressed_summary, recorded.fold_id());
    Ok(Report { compressed_summary: compressed_summary.unwrap_or(report.compressed_summary), ..report })
}

/// Prepares the next request of a live conversation with the keys `chain`, going on from the latest state recorded.
pub fn prepare<'a>(
    history: &History<'a>,
    chain: &[Key],
    recorded: Option<&State>,
    settings: &Settings,
    indexes: &Indexes,
    host: &dyn Host,
) -> Result<Outcome<'a>> {
    let mut outcome = if history.is_server_held() {
        passed_through(Outcome::resumed(Outgoing::unchanged(history), None))
    } else {
        let limits = Limits::resolve(settings, history, Mode::Live)?.adjusted(host.estimate());
        let state = recorded.and_then(|state| state.for_chain(chain)).filter(|state| !strands_result(history, state));
        let outgoing =
            state.as_ref().map_or_else(|| Outgoing::unchanged(history), |state| Outgoing::build(history, state));
        let key = chain.last().copied().unwrap_or_default();
        let mut outcome = fold_if_due(history, || key, settings, &limits, host, Outcome::resumed(outgoing, state))?;
        if outcome.state.as_ref().is_some_and(|state| state.key() != key) {
            add_recall(history, key, &limits, indexes, &mut outcome);
        }
        let is_near = |now: usize, target: usize, trigger: usize| 2 * now >= target + trigger;
        let is_crowding = limits
            .trigger_messages
            .is_some_and(|most| is_near(outcome.outgoing.turns(), limits.keep_messages.unwrap_or(0), most));
        outcome.is_fold_near = is_crowding || is_near(outcome.outgoing.tokens, limits.target, limits.trigger);
        outcome
    };
    outcome.outgoing.remove_timestamps(history);
    Ok(outcome)
}

/// Has the model summarize what a fold made now would drop, so that the next fold need not wait for it.
pub fn summarize_ahead(
    history: &History,
    previous: Option<&Digest>,
    settings: &Settings,
    host: &dyn Host,
) -> Result<Summarized> {
    let limits = Limits::resolve(settings, history, Mode::Live)?.adjusted(host.estimate());
    let draft = Draft::new(history, Key::default(), settings, limits, host)?;
    host.summarize(&|window, previous| draft.job(window, previous), previous)
}

fn passed_through(mut outcome: Outcome) -> Outcome {
    outcome.warnings.push("the history is on the provider's server, so the request is passed through".into());
    outcome
}

/// Whether the history goes on with the result of a call that the fold removed.
fn strands_result(history: &History, state: &State) -> bool {
    let at = state.fold.at;
    at < history.len() && !state.fold.cut.keeps(at - 1) && history.role(at) == Role::Tool
}

fn fold_if_due<'a>(
    history: &History<'a>,
    key: impl FnOnce() -> Key,
    settings: &Settings,
    limits: &Limits,
    host: &dyn Host,
    mut current: Outcome<'a>,
) -> Result<Outcome<'a>> {
    let tokens = current.outgoing.tokens;
    let is_required = tokens > limits.budget;
    let is_crowded = limits.trigger_messages.is_some_and(|most| current.outgoing.turns() >= most);
    let is_retry = current.state.as_ref().is_some_and(|state| state.fold.at == history.len());
    if !host.may_fold() || !is_required && (is_retry || !(tokens > limits.trigger || is_crowded || settings.force)) {
        return Ok(current);
    }
    let mut limits = *limits;
    if tokens <= limits.trigger && !is_crowded && settings.target.is_none() {
        // Forced while under the trigger: halve the conversation.
        limits.target = limits.target.min((tokens + history.fixed_tokens()) / 2);
    }
    let draft = match Draft::new(history, key(), settings, limits, host) {
        Err(crate::Error::CannotFit { .. }) if !is_required => return Ok(current),
        draft => draft?,
    };
    let outgoing = &draft.outgoing;
    let warning = (outgoing.tokens > limits.trigger).then(|| {
        let (fixed, trigger) = (history.fixed_tokens(), limits.trigger);
        format!("what may not shrink keeps the request over the trigger of {trigger} tokens; the system prompt and tools take {fixed}")
    });
    // Each fold costs the prompt cache, so one that leaves the request over the trigger must free a real share.
    let least_gain =
        if outgoing.tokens > limits.trigger { (limits.budget - limits.trigger).min(tokens) / 4 } else { 0 };
    let has_fewer_turns = is_crowded && outgoing.turns() < current.outgoing.turns();
    if !is_required && outgoing.tokens + least_gain >= tokens && !has_fewer_turns {
        current.warnings.extend(warning);
        return Ok(current);
    }
    let Folded { state, outgoing, mut report } = draft.finish(host, current.state.as_ref().and_then(State::digest))?;
    report.warnings.extend(warning);
    Ok(Outcome {
        outgoing,
        state: Some(state),
        is_new: true,
        is_fold_near: false,
        warnings: report.warnings.clone(),
        report: Some(report),
    })
}

/// Joins recalled passages to the new user message, which leaves the prefix as it was.
fn add_recall<'a>(history: &History<'a>, key: Key, limits: &Limits, indexes: &Indexes, outcome: &mut Outcome<'a>) {
    let (Some(state), Some(turn)) = (&outcome.state, recall::asking_turn(history)) else { return };
    // Excerpts stay until the next fold, so one question may take only half of what is left of the ration.
    let spent: usize = state
        .recalls
        .iter()
        .filter(|recall| recall.key != state.fold.key)
        .map(|recall| history.counter.text(&recall.text))
        .sum();
    let room = (limits.recall.saturating_sub(spent) / 2).min(limits.trigger.saturating_sub(outcome.outgoing.tokens));
    let Some(query) = recall::question(history, turn, room) else { return };
    let index = || {
        indexes.get_or_build(&state.fold.id, || Arc::new(recall::Index::build(history, &state.fold.cut, state.fold.at)))
    };
    let text = recall::recall(history, state, turn, &query, room, index).text;
    if text.is_empty() {
        return;
    }
    let mut state = state.clone();
    state.recalls.push(Recall { turn, key, text });
    let outgoing = Outgoing::build(history, &state);
    if outgoing.tokens <= limits.trigger {
        (outcome.outgoing, outcome.state, outcome.is_new) = (outgoing, Some(state), true);
    }
}
