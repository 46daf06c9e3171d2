//! Fills in the prompt files.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::transcript::Turn;
use super::{Ask, reply};
use crate::error::{Error, Result};
use crate::marks::indent;
use crate::memory::{Item, Kind};
use crate::settings::Settings;

/// Names the files in `prompts/`. A change of wording gets new files and a new name.
pub const PROMPT_VERSION: &str = "v1";
const TEMPLATE: &str = include_str!("../../prompts/v1-template.md");
const FORMAT: &str = include_str!("../../prompts/v1-format.md");
const RETRY: &str = include_str!("../../prompts/v1-retry.md");

const PRIORITIES: [&str; 5] = [
    "open items: promises not yet kept and questions not yet answered",
    "the user's corrections, rules and preferences",
    "decisions",
    "facts: names, ids, numbers, dates, paths, and what tools returned",
    "the active task",
];
const SENSITIVE_DATA: &str =
    "Leave out passwords and keys. Copy a placeholder in square brackets exactly as it stands.";

/// A ready set of extra memory fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// Customer name, order ids, the problem, what was done and what is open.
    Support,
}

const SUPPORT_FIELDS: [&str; 5] = [
    "customer_name=the customer's name",
    "order_ids=every order, booking or ticket id",
    "problem=what the customer needs help with",
    "actions_taken=what has been done about it",
    "still_open=what is left to do",
];

/// The extra memory fields, each with its description.
pub fn fields(settings: &Settings) -> Result<Vec<(String, String)>> {
    let preset = if settings.preset == Some(Preset::Support) { &SUPPORT_FIELDS[..] } else { &[] };
    let mut fields: Vec<(String, String)> = Vec::new();
    for field in preset.iter().copied().chain(settings.field.iter().map(String::as_str)) {
        let is_name = |name: &str| {
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                && !reply::is_standard_field(name)
        };
        let Some((name, description)) = field.split_once('=').filter(|(name, _)| is_name(name.trim())) else {
            return Err(Error::Settings(format!(
                "the field \"{field}\" is not a new NAME=DESCRIPTION, with letters, digits and _ in the name"
            )));
        };
        fields.retain(|known| known.0 != name.trim());
        fields.push((name.trim().to_owned(), description.trim().to_owned()));
    }
    Ok(fields)
}

pub fn ask(
    settings: &Settings,
    turns: &[Turn],
    memory: &[Item],
    section: Option<&String>,
    most_tokens: usize,
    max_tokens: usize,
) -> Result<Ask> {
    let fields = fields(settings)?;
    let mut system = FORMAT.to_owned();
    for (name, description) in &fields {
        let _ =
            writeln!(system, "Also give \"{name}\", a string that is empty if the turns do not say: {description}.");
    }
    if settings.strategy.unwrap_or_default().is_brief() {
        system += "The memory is shown as a few bullet lines, so give only the topics, the decisions and what is needed to continue.\n";
    }
    if let Some(section) = section {
        let _ = writeln!(
            system,
            "These turns are one section of the conversation ({section}). \"summary\" covers that section, with its summaries in the current memory."
        );
    }
    system.extend(settings.instructions.as_ref().map(|instructions| format!("\n{instructions}\n")));

    let priorities = settings.priority.iter().map(String::as_str).chain(PRIORITIES);
    let mut tools: Vec<&str> = turns.iter().filter_map(|turn| turn.tool.as_deref()).collect();
    tools.sort_unstable();
    tools.dedup();
    let values = [
        ("{history}", history(settings, turns, memory)),
        ("{max_tokens}", most_tokens.to_string()),
        ("{priorities}", priorities.map(|priority| format!("- {priority}")).collect::<Vec<_>>().join("\n")),
        ("{tools}", if tools.is_empty() { "none".into() } else { tools.join(", ") }),
        ("{sensitive_data}", SENSITIVE_DATA.into()),
    ];
    let prompt = fill(settings.template.as_deref().unwrap_or(TEMPLATE), &values);
    Ok(Ask { system, prompt, schema: reply::schema(&fields, most_tokens), max_tokens })
}

pub fn retry(reason: &str) -> String {
    format!("\n{}", RETRY.replace("{reason}", reason))
}

/// Fills placeholders in one pass, so that braces in the conversation stay text.
fn fill(mut template: &str, values: &[(&str, String)]) -> String {
    let mut out = String::new();
    while let Some((at, (name, value))) =
        values.iter().filter_map(|pair| Some((template.find(pair.0)?, pair))).min_by_key(|found| found.0)
    {
        out += &template[..at];
        out += value;
        template = &template[at + name.len()..];
    }
    out + template
}

fn history(settings: &Settings, turns: &[Turn], memory: &[Item]) -> String {
    let mut out = String::new();
    if let Some(known) = &settings.known {
        let _ = writeln!(
            out,
            "What the application already tracks. Take it as given, and do not repeat it:\n  {}\n",
            indent(known)
        );
    }
    if !memory.is_empty() {
        out += "Current memory:\n";
        for item in memory {
            let kind = match &item.kind {
                Kind::Open(_) => "open",
                Kind::Summary | Kind::Overview => "summary",
                Kind::Field(name) => name,
                Kind::Topic => "topic",
                Kind::Rule => "rule",
                Kind::Correction => "correction",
                Kind::Decision => "decision",
                _ => "fact",
            };
            let _ = writeln!(out, "[{}] {kind}: {}", item.turn(), indent(&item.text));
        }
        out.push('\n');
    }
    out += "Transcript:\n";
    for turn in turns {
        let _ = writeln!(out, "[{}] {}: {}", turn.turn, turn.label, indent(&turn.text));
    }
    out
}
