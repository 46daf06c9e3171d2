//! A Codex rollout: Responses items, one a line, among events that mostly repeat them.

use threadfold_core::json::Object;
use threadfold_core::{Error, Result, Role};

use crate::transcript::Transcript;
use crate::{blocks, branch, messages, scaffolding};

const TAGS: [&str; 10] = [
    "environment_context",
    "user_instructions",
    "user_shell_command",
    "turn_aborted",
    "skill",
    "subagent_notification",
    "agent_message_board_notification",
    "recommended_plugins",
    "codex_internal_context",
    "goal_context",
];
const PROJECT_NOTES: &str = "# AGENTS.md instructions";
/// How many lines may come before one that gives a log away.
const HEAD_LINES: usize = 8;

enum Entry<'a> {
    Item(&'a str),
    Summary(String),
}

pub fn is_log(lines: &[&str]) -> bool {
    lines.iter().take(HEAD_LINES).filter_map(|line| Object::parse(line)).any(|line| {
        let is_known = matches!(line.text("type").as_ref(), "session_meta" | "response_item" | "compacted");
        (is_known && line.has("payload")) || line.has("record_type")
    })
}

pub fn read<'a>(lines: &[&'a str], transcript: &mut Transcript<'a, '_>) -> Result<()> {
    let mut entries: Vec<(Entry, Option<&str>)> = Vec::new();
    // Where each of the user's requests is among the entries.
    let mut requests = Vec::new();
    for (raw, line) in lines.iter().filter_map(|&raw| Some((raw, Object::parse(raw)?))) {
        let (payload, time) = (line.object("payload"), line.get("timestamp"));
        let item = match line.text("type").as_ref() {
            "response_item" => line.get("payload"),
            "compacted" => {
                let summary = payload.text("message");
                // A session forked from another starts with what the compaction kept of it.
                let kept = if entries.is_empty() { payload.array("replacement_history") } else { Vec::new() };
                let is_summary =
                    |item: &&str| !summary.is_empty() && user_words(item).any(|text| text.ends_with(&*summary));
                entries.push((Entry::Summary(summary.to_string()), time));
                entries.extend(kept.into_iter().filter(|item| !is_summary(item)).map(|item| (Entry::Item(item), time)));
                None
            }
            "event_msg" if payload.text("type") == "thread_rolled_back" => {
                let undone = blocks::first_text(&payload, &["num_turns"]).parse::<f64>();
                let undone =
                    undone.map_err(|_| Error::at(transcript.file, raw, "a rollback has no number of turns"))? as usize;
                let start = requests.drain(requests.len().saturating_sub(undone)..).next().unwrap_or(entries.len());
                transcript.leave_out(branch::OTHERS, entries.drain(start..).len());
                None
            }
            // The oldest logs have no envelope.
            kind => (!kind.is_empty() && !line.has("payload")).then_some(raw),
        };
        if let Some(item) = item {
            requests.extend(user_words(item).any(|text| is_own(&text)).then_some(entries.len()));
            entries.push((Entry::Item(item), time));
        }
    }
    entries.into_iter().try_for_each(|(entry, time)| match entry {
        Entry::Item(item) => read_item(item, time, transcript),
        Entry::Summary(summary) => transcript.summary(&summary, time),
    })
}

fn user_words(item: &str) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let content = Object::parse(item).filter(|item| item.text("role") == "user").and_then(|item| item.get("content"));
    content.into_iter().flat_map(blocks::split).filter_map(blocks::words)
}

fn is_own(text: &str) -> bool {
    !text.starts_with(PROJECT_NOTES) && !scaffolding::strip(text, &TAGS).is_empty()
}

fn read_item<'a>(raw: &'a str, time: Option<&'a str>, transcript: &mut Transcript<'a, '_>) -> Result<()> {
    let item = Object::parse(raw).unwrap_or_default();
    let content = item.get("content").unwrap_or("[]");
    match item.text("role").as_ref() {
        "user" => {
            transcript.start(Role::User, time)?;
            for block in blocks::split(content) {
                match blocks::words(block) {
                    Some(text) if !is_own(&text) => transcript.leave_out(scaffolding::NAME, 1),
                    _ => scaffolding::read_user(block, &TAGS, transcript),
                }
            }
        }
        "assistant" => {
            transcript.start(Role::Assistant, time)?;
            blocks::read(content, transcript);
        }
        "" if messages::is_wire(raw) => {
            transcript.start(Role::Assistant, time)?;
            blocks::read_one(raw, transcript);
        }
        _ => transcript.leave_out(scaffolding::NAME, 1),
    }
    Ok(())
}
