//! `topics`: each user message, with all that answers it, goes to the topic that it is nearest in meaning.

use super::Groups;
use crate::builtin::Notes;
use crate::error::Result;
use crate::host::Host;
use crate::plan::Plan;
use crate::wire::Role;

/// An exchange's opening says what it is about, and embedding models read little more.
const MOST_BYTES: usize = 600;
const LABEL_WORDS: usize = 3;

pub fn group(plan: &Plan, notes: &Notes, count: Option<usize>, host: &dyn Host) -> Result<Groups> {
    let history = plan.history;
    let (mut texts, mut exchange_of): (Vec<String>, Vec<usize>) = (Vec::new(), Vec::new());
    let (end, mut has_calls) = (plan.cut().tail.max(history.lead + 1).min(history.len()), false);
    for turn in 0..end {
        // In a long run of tool calls, each remark of the agent's starts a new step.
        let starts_step = has_calls
            && history.role(turn) == Role::Assistant
            && !history.masked(turn).calls.is_empty()
            && plan.words(turn).next().is_some();
        if texts.is_empty()
            || ((history.role(turn) == Role::User || starts_step) && texts.last().is_some_and(|text| !text.is_empty()))
        {
            texts.push(String::new());
        }
        has_calls = history.role(turn) == Role::Tool;
        exchange_of.push(texts.len() - 1);
        let text = texts.last_mut().expect("one was just added");
        let calls = history.masked(turn).calls.iter().map(|call| call.name.as_ref());
        for words in plan.words(turn).chain(calls).filter(|_| history.role(turn) != Role::System) {
            *text += &words[..words.floor_char_boundary(MOST_BYTES.saturating_sub(text.len()))];
            text.push(' ');
        }
    }
    let clusters = host.cluster(&texts, count)?;
    // Topics are numbered in the order in which they came up.
    let mut seen: Vec<usize> = Vec::new();
    let mut number = |cluster: usize| {
        seen.iter().position(|&known| known == cluster).unwrap_or_else(|| {
            seen.push(cluster);
            seen.len() - 1
        })
    };
    let mut of_turn: Vec<Option<usize>> =
        exchange_of.iter().map(|&exchange| Some(number(clusters[exchange]))).collect();
    of_turn.resize(history.len(), of_turn.last().copied().flatten());
    let label = |(topic, words): (usize, Vec<String>)| {
        if words.is_empty() { format!("Topic {}", topic + 1) } else { words.join(", ") }
    };
    let labels = notes
        .keywords(seen.len(), |turn| of_turn[turn].filter(|_| turn < end), LABEL_WORDS)
        .into_iter()
        .enumerate()
        .map(label)
        .collect();
    Ok(Groups { labels, of_turn })
}
