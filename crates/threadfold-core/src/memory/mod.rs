//! The memory: typed items, their public JSON form, and the text that the model sees.

mod item;
mod render;

pub(crate) use item::{Item, Kind};
pub use render::open_lines;
pub(crate) use render::{Page, is_rendered, parse, render, with_fold_id};

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// What is remembered of the folded turns. Each list is in the order in which things happened.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Memory {
    /// The state of the conversation in prose. The built-in summarizer writes none.
    pub summary: String,
    pub sections: Vec<Section>,
    pub unresolved_items: Vec<UnresolvedItem>,
    pub key_decisions: Vec<Decision>,
    pub user_preferences_and_corrections: Vec<Preference>,
    pub active_context: ActiveContext,
    pub facts: Vec<Fact>,
    pub tools_used: Vec<ToolUse>,
    /// The extra fields that the caller asked a model for.
    pub fields: BTreeMap<String, Fact>,
    pub dropped_turns_summary: String,
}

/// One topic, hour or day.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub label: String,
    pub summary: String,
    pub turns: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnresolvedItem {
    pub item: String,
    pub status: Status,
    pub context: String,
    pub turns: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    NotStarted,
    InProgress,
    Blocked,
    AwaitingUser,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub decision: String,
    pub made_by: Speaker,
    pub timestamp_turn: usize,
    pub turns: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preference {
    pub correction_or_preference: String,
    pub agent_response: String,
    pub turns: Vec<usize>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ActiveContext {
    pub topic: String,
    pub entities: Vec<String>,
    pub constraints: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub fact: String,
    pub said_by: Speaker,
    pub turns: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub tool: String,
    pub arguments: String,
    pub outcome: String,
    pub turns: Vec<usize>,
}

/// Whose words an item holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    User,
    Agent,
    /// A tool's output or an attached document.
    Tool,
    /// The user and the agent together.
    Mutual,
}

impl Memory {
    /// Its items, each with the turns that it cites.
    pub fn cited(&self) -> Vec<(&str, &[usize])> {
        let mut items: Vec<(&String, &Vec<usize>)> = Vec::new();
        items.extend(
            self.user_preferences_and_corrections.iter().map(|said| (&said.correction_or_preference, &said.turns)),
        );
        items.extend(self.key_decisions.iter().map(|decision| (&decision.decision, &decision.turns)));
        items.extend(self.facts.iter().chain(self.fields.values()).map(|fact| (&fact.fact, &fact.turns)));
        items.extend(self.tools_used.iter().flat_map(|call| [(&call.tool, &call.turns), (&call.outcome, &call.turns)]));
        items.extend(self.unresolved_items.iter().map(|open| (&open.item, &open.turns)));
        items.into_iter().map(|(text, turns)| (text.as_str(), turns.as_slice())).collect()
    }

    /// Every text that it holds of the conversation.
    pub fn texts(&self) -> Vec<&str> {
        let mut texts = vec![&self.summary, &self.active_context.topic];
        texts.extend(self.sections.iter().map(|section| &section.summary).chain(&self.active_context.entities));
        texts.extend(self.unresolved_items.iter().map(|open| &open.context));
        texts.extend(self.tools_used.iter().map(|call| &call.arguments));
        texts.into_iter().map(String::as_str).chain(self.cited().into_iter().map(|(text, _)| text)).collect()
    }

    pub(crate) fn from_items(items: &[Item], labels: &[String]) -> Self {
        let section = |(index, label): (usize, &String)| {
            let members = || items.iter().filter(|item| item.is_recorded() && item.section == Some(index));
            let has_overview = members().any(|item| item.kind == Kind::Overview);
            let lines: Vec<String> =
                members().filter(|item| !has_overview || item.kind == Kind::Overview).map(Item::statement).collect();
            let turns: BTreeSet<usize> = members().flat_map(|item| item.turns.iter().copied()).collect();
            (!lines.is_empty()).then(|| Section {
                label: label.clone(),
                summary: lines.join("\n"),
                turns: turns.into_iter().collect(),
            })
        };
        let mut memory = Self { sections: labels.iter().enumerate().filter_map(section).collect(), ..Self::default() };
        for item in items {
            let (text, turns, context) = (item.text.clone(), item.turns.clone(), item.context.clone());
            match &item.kind {
                Kind::Request | Kind::Topic => memory.active_context.topic = text,
                Kind::Summary => memory.summary = text,
                Kind::Overview => {}
                Kind::Field(name) => {
                    drop(memory.fields.insert(name.clone(), Fact { fact: text, said_by: item.speaker, turns }))
                }
                Kind::Rule | Kind::Correction => {
                    if item.kind == Kind::Rule {
                        memory.active_context.constraints.push(text.clone());
                    }
                    memory.user_preferences_and_corrections.push(Preference {
                        correction_or_preference: text,
                        agent_response: context,
                        turns,
                    });
                }
                Kind::Decision => {
                    memory.key_decisions.push(Decision {
                        decision: text,
                        made_by: item.speaker,
                        timestamp_turn: item.turn(),
                        turns,
                    });
                }
                &Kind::Open(status) => {
                    memory.unresolved_items.push(UnresolvedItem { item: text, status, context, turns })
                }
                Kind::Tool { name, arguments } => {
                    memory.tools_used.push(ToolUse {
                        tool: name.clone(),
                        arguments: arguments.clone(),
                        outcome: text,
                        turns,
                    });
                }
                Kind::Fact | Kind::Latest => memory.facts.push(Fact { fact: text, said_by: item.speaker, turns }),
            }
        }
        memory
    }
}
