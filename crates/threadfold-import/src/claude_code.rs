//! A Claude Code session: one line an event, linked by `parentUuid`.

use std::collections::HashSet;

use threadfold_core::json::{self, Object};
use threadfold_core::{Result, Role};

use crate::transcript::Transcript;
use crate::{blocks, branch, scaffolding};

const TAGS: [&str; 12] = [
    "system-reminder",
    "command-name",
    "command-message",
    "command-args",
    "local-command-stdout",
    "local-command-stderr",
    "local-command-caveat",
    "bash-stdout",
    "bash-stderr",
    "task-notification",
    "ide_opened_file",
    "ide_selection",
];

struct Line<'a> {
    fields: Object<'a>,
    message: Object<'a>,
}

pub fn is_log(lines: &[&str]) -> bool {
    lines.iter().filter_map(|line| Object::parse(line)).any(|line| {
        matches!(line.text("type").as_ref(), "user" | "assistant")
            && line.object("message").has("content")
            && blocks::first(&line, &["uuid", "sessionId", "session_id"]).is_some()
    })
}

pub fn read<'a>(lines: &[&'a str], transcript: &mut Transcript<'a, '_>) -> Result<()> {
    let mut seen = HashSet::new();
    let mut lines: Vec<Line> = lines
        .iter()
        .filter_map(|line| Object::parse(line))
        .filter(|fields| fields.get("uuid").is_none_or(|id| seen.insert(id)))
        .map(|fields| Line { message: fields.object("message"), fields })
        .collect();
    let title = |key| lines.iter().rev().find_map(|line| json::string(line.fields.get(key)?));
    transcript.title = ["customTitle", "aiTitle", "summary"].into_iter().find_map(title).map(Into::into);
    // A subagent's own file has nothing but side chains.
    if lines.iter().any(|line| line.speaks() && !line.is_aside()) {
        transcript
            .leave_out("messages of subagents", lines.iter().filter(|line| line.speaks() && line.is_aside()).count());
        lines.retain(|line| !line.is_aside());
    }
    lines.retain(|line| line.speaks() || line.fields.has("uuid"));
    for (line, is_shown) in lines.iter().zip(shown(&lines)).filter(|(line, _)| line.speaks()) {
        if is_shown { line.read(transcript)? } else { transcript.leave_out(branch::OTHERS, 1) }
    }
    Ok(())
}

/// For each line, whether it belongs to the branch that the session ended on.
fn shown(lines: &[Line]) -> Vec<bool> {
    let positions = branch::positions(lines.iter().map(|line| line.fields.get("uuid")));
    let parent = |index: usize| {
        let (line, previous) = (&lines[index].fields, index.checked_sub(1));
        let find = |key| positions.get(line.get(key)?).copied();
        if line.text("subtype") == "compact_boundary" {
            return find("logicalParentUuid").filter(|&parent| parent < index).or(previous);
        }
        // Real logs name parents that were never written, and the line before is then the best guess.
        let is_root = line.fields.iter().any(|(key, value)| key == "parentUuid" && *value == "null");
        find("parentUuid").or(previous.filter(|_| !is_root))
    };
    let mut is_shown = vec![false; lines.len()];
    let mut replies = HashSet::new();
    for index in branch::to(lines.iter().rposition(Line::speaks), lines.len(), parent) {
        is_shown[index] = true;
        replies.extend(lines[index].message.get("id"));
    }
    // Parallel calls and their results hang off the branch like twigs.
    let mut calls = HashSet::new();
    for (line, is_shown) in lines.iter().zip(&mut is_shown) {
        *is_shown |= line.message.get("id").is_some_and(|id| replies.contains(id));
        for block in line.message.array("content").into_iter().filter_map(Object::parse) {
            *is_shown |= block.get("tool_use_id").is_some_and(|id| calls.remove(id));
            calls.extend(block.get("id").filter(|_| *is_shown));
        }
    }
    is_shown
}

impl<'a> Line<'a> {
    /// What the user typed while the agent worked is logged as an attachment.
    fn queued(&self) -> Option<Object<'a>> {
        Some(self.fields.object("attachment")).filter(|attachment| attachment.text("type") == "queued_command")
    }

    fn speaks(&self) -> bool {
        self.message.has("content") || self.queued().is_some()
    }

    fn is_aside(&self) -> bool {
        self.fields.is_true("isSidechain") || self.fields.has("parent_tool_use_id")
    }

    fn read(&self, transcript: &mut Transcript<'a, '_>) -> Result<()> {
        let (queued, time) = (self.queued(), self.fields.get("timestamp"));
        let marks = queued.as_ref().unwrap_or(&self.fields);
        let Some(content) = self.message.get("content").or(marks.get("prompt")) else { return Ok(()) };
        let speaker = if self.message.has("role") { self.message.text("role") } else { self.fields.text("type") };
        let role = if queued.is_some() { Role::User } else { transcript.role(&speaker, content)? };
        let is_from_program = marks.is_true("isMeta")
            || marks.is_true("isApiErrorMessage")
            || !matches!(marks.object("origin").text("kind").as_ref(), "" | "human");
        if marks.is_true("isCompactSummary") {
            let summary = blocks::flatten(content, transcript);
            transcript.summary(&summary, time)?;
        } else if is_from_program {
            transcript.leave_out(scaffolding::NAME, 1);
        } else if role == Role::Assistant {
            transcript.resume(Role::Assistant, time)?;
            blocks::read(content, transcript);
        } else {
            transcript.start(role, time)?;
            match json::string(content).as_deref().and_then(command) {
                Some(command) => transcript.text(&command),
                None => scaffolding::read_user(content, &TAGS, transcript),
            }
        }
        Ok(())
    }
}

/// A slash command as it was typed, if the user gave it words of their own.
fn command(text: &str) -> Option<String> {
    let inside = |tag| Some(text.split_once(&format!("<{tag}>"))?.1.split_once(&format!("</{tag}>"))?.0.trim());
    let words = inside("command-args").filter(|words| !words.is_empty() && text.starts_with("<command-"))?;
    Some(format!("{} {words}", inside("command-name")?))
}
