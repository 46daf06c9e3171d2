//! The memory as text, and back. A line is `TURN SPEAKER: TEXT`, under a heading that says how to take it.

use std::fmt::Write;

use jiff::civil::Date;

use super::{Item, Kind, Speaker, Status};
use crate::marks::{MEMORY_CLOSE, MEMORY_OPEN, escape, indent};

const RULES: &str = "The user's rules, still in force:";
const RECORD: &str = "Record by turn, abridged; newer overrides older:";
const OPEN: &str = "Still open:";
const REQUEST: &str = "The user's latest request:";
const LATEST: &str = "The latest turns, to continue from:";
const UNDATED: &str = "Undated:";
const HEADINGS: [&str; 5] = [RULES, RECORD, OPEN, REQUEST, LATEST];

fn heading(kind: &Kind) -> &'static str {
    match kind {
        Kind::Rule => RULES,
        Kind::Open(_) => OPEN,
        Kind::Request => REQUEST,
        Kind::Latest => LATEST,
        Kind::Correction | Kind::Decision | Kind::Fact | Kind::Tool { .. } => RECORD,
    }
}

impl Speaker {
    const ALL: [Self; 4] = [Self::User, Self::Agent, Self::Tool, Self::Mutual];

    pub fn label(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Agent => "agent",
            Self::Tool => "tool",
            Self::Mutual => "both",
        }
    }
}

/// The memory block; empty if there are no items. `request` is the turn of a live request that stays verbatim.
pub fn render(items: &[Item], request: Option<usize>) -> String {
    if items.is_empty() {
        return String::new();
    }
    let mut out = String::from(MEMORY_OPEN);
    for title in HEADINGS {
        let mut date = None;
        for (index, item) in items.iter().filter(|item| heading(&item.kind) == title).enumerate() {
            if index == 0 {
                let _ = writeln!(out, "{title}");
            }
            // The record is in order of time, so a date stands for all that follows it.
            let mut said_on = String::new();
            let _ = match item.date {
                Some(day) if title != RECORD => write!(said_on, " on {day}"),
                _ if title != RECORD || item.date == date => Ok(()),
                Some(day) => writeln!(out, "On {day}:"),
                None => writeln!(out, "{UNDATED}"),
            };
            date = item.date;
            let text = match &item.kind {
                Kind::Tool { name, arguments } => &format!("{name}({arguments}) {}", item.text),
                _ => &item.text,
            };
            let _ = writeln!(out, "{} {}{said_on}: {}", item.turn(), item.speaker.label(), indent(&escape(text)));
        }
    }
    // Without this, work that followed the request would look as if it came before it, and be done again.
    if let Some(turn) = request.filter(|&turn| items.iter().any(|item| item.turn() > turn)) {
        let _ = writeln!(out, "The user's latest message, below, is turn {turn}.");
    }
    out + MEMORY_CLOSE
}

/// Whether these are the lines of a block that `render` wrote.
pub fn is_rendered(lines: &str) -> bool {
    lines.lines().next().is_some_and(|first| HEADINGS.contains(&first))
}

/// The items of an earlier block: each one's kind, speaker, text and date.
pub fn parse(lines: &str) -> Vec<(Kind, Speaker, &str, Option<Date>)> {
    let (mut title, mut date, mut items) = (RECORD, None, Vec::new());
    for line in lines.lines() {
        if HEADINGS.contains(&line) {
            (title, date) = (line, None);
        } else if line == UNDATED {
            date = None;
        } else if let Some(day) = line.strip_prefix("On ").and_then(|line| line.strip_suffix(':')?.parse().ok()) {
            date = Some(day);
        } else if let Some((speaker, said_on, text)) = parse_line(line) {
            let kind = match title {
                RULES if speaker == Speaker::User => Kind::Rule,
                REQUEST if speaker == Speaker::User => Kind::Request,
                OPEN => Kind::Open(Status::NotStarted),
                _ => Kind::Fact,
            };
            items.push((kind, speaker, text, said_on.or(date)));
        }
    }
    items
}

fn parse_line(line: &str) -> Option<(Speaker, Option<Date>, &str)> {
    let (turn, rest) = line.split_once(' ')?;
    let (label, text) = rest.split_once(": ").filter(|_| turn.parse::<usize>().is_ok())?;
    let (label, date) = label.split_once(" on ").map_or((label, None), |(label, date)| (label, date.parse().ok()));
    Some((Speaker::ALL.into_iter().find(|speaker| speaker.label() == label)?, date, text))
}

/// The texts that a rendered memory lists as open.
pub fn open_lines(rendered: &str) -> Vec<&str> {
    parse(rendered).into_iter().filter(|item| matches!(item.0, Kind::Open(_))).map(|item| item.2).collect()
}
