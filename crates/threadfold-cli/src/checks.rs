//! Settings that do not suit the transcript. A live conversation may yet grow to suit them; a file will not.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::value::RawValue;
use threadfold::{DropReason, Format, Report, Settings, Size};
use threadfold_core::History;

use crate::chats::Transcript;
use crate::input::blame;
use crate::typos;

/// Fails on a pin or a format that cannot be right. With neither stated, the transcript is not read.
pub fn before(transcript: &Transcript, settings: &Settings) -> Result<()> {
    if settings.pin.is_empty() && settings.format.is_none() {
        return Ok(());
    }
    let (name, history) = (transcript.name, read(transcript)?);
    if let Some(turn) = settings.pin.iter().find(|&&turn| turn >= history.len()) {
        bail!("cannot pin turn {turn}: {name} has {} turns, counted from 0", history.len());
    }
    let Some(stated) = settings.format else { return Ok(()) };
    let shown: BTreeSet<Format> = (0..history.len()).filter_map(|turn| history.message(turn).dialect).collect();
    // Plain turns of text suit every format, and are taken for Chat.
    let is_plain = history.format == Format::Chat && shown.is_empty();
    if history.format != stated && !is_plain && !shown.contains(&stated) {
        let word = |format: Format| format.to_possible_value().map(|value| value.get_name().to_owned());
        let (found, stated) = (word(history.format).unwrap_or_default(), word(stated).unwrap_or_default());
        bail!("{name} is in the format {found}, not {stated}; leave out --format, which converts nothing");
    }
    Ok(())
}

/// Warnings about what had less effect than the user would think.
pub fn after(transcript: &Transcript, settings: &Settings, report: &Report) -> Vec<String> {
    let is_folded = report.compression_id.is_some();
    let has_pins = !settings.pin_tool.is_empty() || !settings.pin_keyword.is_empty();
    let needs_reading = has_pins || is_folded && (settings.keep.is_some() || has_odd_timestamp(transcript.request));
    let Some(history) = needs_reading.then(|| read(transcript).ok()).flatten() else { return Vec::new() };
    let mut warnings = idle_pins(&history, settings);
    if is_folded {
        warnings.extend(short_tail(&history, settings, report));
        warnings.extend(unread_time(&history));
    }
    warnings
}

/// By shape alone: the request's model would hint at a format.
fn read<'a>(transcript: &Transcript<'a>) -> Result<History<'a>> {
    let settings = Settings { model: Some("gpt".into()), ..Settings::default() };
    History::read(transcript.request, &settings, None).map_err(|error| blame(transcript.name, error))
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

/// A quick look for a `timestamp` that is neither ISO 8601 nor a Unix time.
fn has_odd_timestamp(request: &str) -> bool {
    request.split("\"timestamp\"").skip(1).any(|rest| {
        let mut values =
            serde_json::Deserializer::from_str(rest.trim_start_matches([':', ' '])).into_iter::<&RawValue>();
        values.next().and_then(Result::ok).is_some_and(|value| !threadfold_import::is_standard_time(value.get()))
    })
}

fn unread_time(history: &History) -> Option<String> {
    let is_unread = |&turn: &usize| history.message(turn).timestamp.is_some() && history.date(turn).is_none();
    let turn = (0..history.len()).find(is_unread)?;
    Some(format!("turn {turn} has a timestamp that is not ISO 8601, such as 2027-01-31T09:00, so it gives no date"))
}
