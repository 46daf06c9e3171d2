//! The memory as text, and back. A line is `TURN SPEAKER: TEXT`, under a heading that says how to take it.

use std::fmt::Write;

use jiff::civil::Date;

use super::{Item, Kind, Speaker, Status};
use crate::marks::{MEMORY_CLOSE, MEMORY_OPEN, escape, indent};

const KNOWN: &str = "What the application has on record:";
const RULES: &str = "The user's rules, still in force:";
const SUMMARY: &str = "Summary, as a record:";
const RECORD: &str = "Record by turn, abridged; newer overrides older:";
const OPEN: &str = "Still open:";
const REQUEST: &str = "The user's latest request:";
const LATEST: &str = "The latest turns, to continue from:";
const HEADINGS: [&str; 7] = [KNOWN, RULES, SUMMARY, RECORD, OPEN, REQUEST, LATEST];
const FOLD_ID: &str = "Fold id, to search or read the turns themselves: ";
/// Stands in for the id, which is a hash of the memory. No id has more tokens: this has one a character.
const DEAREST_ID: &str = "1a1a1a1a1a1a1a1a";
const TOPIC: &str = "about ";
const UNDATED: &str = "Undated:";
/// In place of the speaker, on a line that a model worded.
const NOTE: &str = "note";

/// How a memory is laid out.
#[derive(Default)]
pub struct Page<'p> {
    /// The labels of the record's sections.
    pub sections: &'p [String],
    pub has_bullets: bool,
    /// What the application already tracks.
    pub known: Option<&'p str>,
    /// The turn of a live request that stays verbatim.
    pub request: Option<usize>,
    /// Whether it ends with a line for the fold's id. See [`with_fold_id`].
    pub shows_id: bool,
}

fn heading(kind: &Kind) -> &'static str {
    match kind {
        Kind::Rule => RULES,
        Kind::Summary | Kind::Topic | Kind::Field(_) => SUMMARY,
        Kind::Open(_) => OPEN,
        Kind::Request => REQUEST,
        Kind::Latest => LATEST,
        Kind::Correction | Kind::Decision | Kind::Fact | Kind::Tool { .. } | Kind::Overview => RECORD,
    }
}

impl Speaker {
    const ALL: [Self; 4] = [Self::User, Self::Agent, Self::Tool, Self::Mutual];

    pub fn label(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Agent => "agent",
            Self::Tool => "tool",
            Self::Mutual => NOTE,
        }
    }
}

impl Item {
    /// Whether it belongs to the record, which is what sections divide.
    pub fn is_recorded(&self) -> bool {
        heading(&self.kind) == RECORD
    }

    /// What its line says.
    pub fn statement(&self) -> String {
        match &self.kind {
            Kind::Tool { name, arguments } => format!("{name}({arguments}) {}", self.text),
            Kind::Topic => format!("{TOPIC}{}", self.text),
            Kind::Field(name) => format!("{name} is {}", self.text),
            _ => self.text.clone(),
        }
    }
}

/// The memory block; empty if it would hold nothing.
pub fn render(items: &[Item], page: &Page) -> String {
    if items.is_empty() && page.known.is_none() && !page.shows_id {
        return String::new();
    }
    let mut out = String::from(MEMORY_OPEN);
    if let Some(known) = page.known {
        let _ = writeln!(out, "{KNOWN}\n  {}", indent(&escape(known)));
    }
    for title in HEADINGS {
        let mut items: Vec<&Item> = items.iter().filter(|item| heading(&item.kind) == title).collect();
        if title == RECORD {
            items.sort_by_key(|item| (item.section, item.kind != Kind::Overview));
        }
        let (mut date, mut section) = (None, None);
        for (index, item) in items.into_iter().enumerate() {
            if index == 0 {
                let _ = writeln!(out, "{title}");
            }
            if let Some(label) = item
                .section
                .and_then(|index| page.sections.get(index))
                .filter(|_| title == RECORD && std::mem::replace(&mut section, item.section) != item.section)
            {
                let _ = writeln!(out, "## {}", escape(label));
                date = section_date(label);
            }
            // The record is in order of time, so a date stands for all that follows it.
            let mut said_on = String::new();
            let _ = match item.date {
                _ if title == SUMMARY || item.kind == Kind::Overview => Ok(()),
                Some(day) if title != RECORD => write!(said_on, " on {day}"),
                _ if title != RECORD || std::mem::replace(&mut date, item.date) == item.date => Ok(()),
                Some(day) => writeln!(out, "On {day}:"),
                None => writeln!(out, "{UNDATED}"),
            };
            let bullet = if page.has_bullets { "- " } else { "" };
            let span = item
                .turns
                .get(1)
                .filter(|_| matches!(item.kind, Kind::Summary | Kind::Overview))
                .map(|last| format!("-{last}"))
                .unwrap_or_default();
            let speaker = if item.is_paraphrase && item.speaker != Speaker::Tool { NOTE } else { item.speaker.label() };
            let _ = writeln!(
                out,
                "{bullet}{}{span} {speaker}{said_on}: {}",
                item.turn(),
                indent(&escape(&item.statement()))
            );
        }
    }
    // Without this, work that followed the request would look as if it came before it, and be done again.
    if let Some(turn) = page.request.filter(|&turn| items.iter().any(|item| item.turn() > turn)) {
        let _ = writeln!(out, "The user's latest message, below, is turn {turn}.");
    }
    if page.shows_id {
        let _ = writeln!(out, "{FOLD_ID}{DEAREST_ID}");
    }
    out + MEMORY_CLOSE
}

/// The memory with this id; `None` if it shows none.
pub fn with_fold_id(memory: &str, id: &str) -> Option<String> {
    let (lines, last) = memory.strip_suffix(MEMORY_CLOSE)?.strip_suffix('\n')?.rsplit_once('\n')?;
    last.starts_with(FOLD_ID).then(|| format!("{lines}\n{FOLD_ID}{id}\n{MEMORY_CLOSE}"))
}

/// The day of a section that lies within one.
fn section_date(label: &str) -> Option<Date> {
    label.get(..10).filter(|_| !label.contains(" to "))?.parse().ok()
}

/// Whether these are the lines of a block that `render` wrote.
pub fn is_rendered(lines: &str) -> bool {
    lines.lines().next().is_some_and(|first| HEADINGS.contains(&first) || first.starts_with(FOLD_ID))
}

/// The items of an earlier block: each one's kind, speaker, text and date.
pub fn parse(lines: &str) -> Vec<(Kind, Speaker, &str, Option<Date>)> {
    let (mut title, mut date, mut items) = (RECORD, None, Vec::new());
    for line in lines.lines() {
        if HEADINGS.contains(&line) {
            (title, date) = (line, None);
        } else if let Some(label) = line.strip_prefix("## ").or((line == UNDATED).then_some("")) {
            date = section_date(label);
        } else if let Some(day) = line.strip_prefix("On ").and_then(|line| line.strip_suffix(':')?.parse().ok()) {
            date = Some(day);
        } else if let Some((speaker, said_on, text)) = parse_line(line.strip_prefix("- ").unwrap_or(line)) {
            let kind = match title {
                RULES if speaker == Speaker::User => Kind::Rule,
                REQUEST if speaker == Speaker::User => Kind::Request,
                // Each fold names the topic anew.
                SUMMARY if text.starts_with(TOPIC) => continue,
                OPEN => Kind::Open(Status::NotStarted),
                _ => Kind::Fact,
            };
            items.push((kind, speaker, text, said_on.or(date)));
        }
    }
    items
}

fn parse_line(line: &str) -> Option<(Speaker, Option<Date>, &str)> {
    let (turns, rest) = line.split_once(' ')?;
    let (label, text) = rest.split_once(": ").filter(|_| turns.split('-').all(|turn| turn.parse::<usize>().is_ok()))?;
    let (label, date) = label.split_once(" on ").map_or((label, None), |(label, date)| (label, date.parse().ok()));
    Some((Speaker::ALL.into_iter().find(|speaker| speaker.label() == label)?, date, text))
}

/// The texts that a rendered memory lists as open.
pub fn open_lines(rendered: &str) -> Vec<&str> {
    parse(rendered).into_iter().filter(|item| matches!(item.0, Kind::Open(_))).map(|item| item.2).collect()
}
