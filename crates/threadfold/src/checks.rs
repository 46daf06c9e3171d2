//! Settings that do not suit the transcript. A live conversation may yet grow to suit them; a transcript will not.

use std::collections::BTreeSet;

use threadfold_core::{DropReason, Error, History, Report, Result, Settings, Size};

use crate::typos;

const SUBJECT: &str = "this transcript";
/// A `keep` of fewer tokens was most likely meant as messages.
const LEAST_KEEP: usize = 32;

/// Whether a setting was refused for one transcript only, so that it may suit the next.
pub fn is_mismatch(error: &Error) -> bool {
    matches!(error, Error::Settings(cause) if cause.contains(SUBJECT))
}

/// Fails on a pin or a format that cannot be right.
pub fn before(history: &History, settings: &Settings) -> Result<()> {
    if let Some(turn) = settings.pin.iter().find(|&&turn| turn >= history.len()) {
        let turns = history.len();
        return Err(Error::Settings(format!("cannot pin turn {turn}: {SUBJECT} has {turns} turns, counted from 0")));
    }
    format(history)
}

pub fn format(history: &History) -> Result<()> {
    let Some(found) = history.contrary_format() else { return Ok(()) };
    let [found, stated] = [found, history.format].map(|format| format!("{format:?}").to_lowercase());
    Err(Error::Settings(format!(
        "{SUBJECT} is in the format {found}, not {stated}; leave out the setting format, which converts nothing"
    )))
}

/// Warnings about what had less effect than the user would think.
pub fn after(history: &History, settings: &Settings, report: &Report) -> Vec<String> {
    let mut warnings = idle_pins(history, settings);
    if let Some(Size::Tokens(keep @ 1..LEAST_KEEP)) = settings.keep {
        warnings.push(format!(
            "keep is in tokens, and {keep} holds next to nothing; for {keep} messages, write \"{keep}msg\""
        ));
    }
    if report.compression_id.is_some() {
        warnings.extend(short_tail(history, settings, report));
        warnings.extend(unread_time(history));
    }
    warnings
}

fn idle_pins(history: &History, settings: &Settings) -> Vec<String> {
    let messages = || (0..history.len()).map(|turn| history.message(turn));
    let tools: BTreeSet<&str> = messages().flat_map(|message| &message.calls).map(|call| call.name.as_ref()).collect();
    let tools: Vec<&str> = tools.into_iter().collect();
    let unknown = settings.pin_tool.iter().filter(|name| !tools.contains(&name.as_str())).map(|name| {
        format!("pin-tool {name:?} matches no tool call{}", typos::suggestion(name, &tools).unwrap_or_default())
    });
    let is_said = |word: String| {
        messages().flat_map(|message| message.said()).any(|text| text.value.to_lowercase().contains(&word))
    };
    let unsaid = settings.pin_keyword.iter().filter(|word| !is_said(word.to_lowercase()));
    unknown.chain(unsaid.map(|word| format!("pin-keyword {word:?} matches no turn"))).collect()
}

fn short_tail(history: &History, settings: &Settings, report: &Report) -> Option<String> {
    let folded = report.dropped_turns.iter().rfind(|dropped| dropped.reason != DropReason::Reasoning);
    let (keep, dropped) = (settings.keep?, folded?.turn);
    let kept = history.len() - dropped - 1;
    let is_short = match keep {
        Size::Messages(messages) => kept < messages,
        // It is short if one more exchange would still have been within them.
        Size::Tokens(tokens) => {
            let opens = history.call_points().into_iter().rfind(|&turn| turn <= dropped).unwrap_or(0);
            (opens..history.len()).map(|turn| history.tokens(turn)).sum::<usize>() <= tokens
        }
        Size::Percent(_) => false,
    };
    is_short.then(|| format!("keep is {keep}, but the budget has room for only the last {kept} turns"))
}

fn unread_time(history: &History) -> Option<String> {
    let is_unread = |&turn: &usize| history.message(turn).timestamp.is_some() && history.date(turn).is_none();
    let turn = (0..history.len()).find(is_unread)?;
    Some(format!("turn {turn} has a timestamp that is not ISO 8601, such as 2027-01-31T09:00, so it gives no date"))
}
