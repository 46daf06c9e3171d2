//! The turns as a summarizer reads them.

use crate::memory::Speaker;
use crate::plan::{Plan, excerpt};
use crate::tokens::Encoding;
use crate::wire::Role;

/// The start and end of a tool's output hold its outcome. Code reads all of it for exact values.
const MOST_TOOL_TOKENS: usize = 600;
/// A turn's number and punctuation.
const NUMBER_TOKENS: usize = 5;

#[derive(Debug, Clone)]
pub struct Turn {
    pub turn: usize,
    pub speaker: Speaker,
    pub label: String,
    pub text: String,
    pub tool: Option<String>,
}

pub fn of_turn(plan: &Plan, turn: usize) -> Vec<Turn> {
    let (history, message) = (plan.history, plan.history.masked(turn));
    let date = history.date(turn).map(|date| format!(" on {date}")).unwrap_or_default();
    let line = |speaker: Speaker, label: &str, text: String, tool: Option<&str>| Turn {
        turn,
        speaker,
        label: format!("{label}{date}"),
        text,
        tool: tool.map(str::to_owned),
    };
    let brief = |text: &str| excerpt::within(text, MOST_TOOL_TOKENS, &history.counter);
    let earlier = plan.earlier.iter().filter(|earlier| earlier.turn.unwrap_or(0).max(history.lead) == turn);
    let mut lines: Vec<Turn> =
        earlier.map(|earlier| line(Speaker::Tool, "earlier memory", earlier.lines.clone(), None)).collect();
    for text in message.texts.iter().filter(|text| text.result.is_some() || text.attached) {
        let call = text.result.and_then(|result| plan.exchanges.answered[turn][result]);
        let label = call.map_or("attachment".into(), |(turn, index)| {
            format!("result of {}", history.masked(turn).calls[index].name)
        });
        lines.push(line(Speaker::Tool, &label, brief(&text.value), None));
    }
    let speaker = if message.role == Role::Assistant { Speaker::Agent } else { Speaker::User };
    lines.extend(
        plan.words(turn)
            .filter(|_| message.role != Role::System)
            .map(|text| line(speaker, speaker.label(), text.to_owned(), None)),
    );
    let calls = message.calls.iter().map(|call| {
        line(Speaker::Agent, "agent calls", format!("{}({})", call.name, brief(&call.arguments)), Some(&call.name))
    });
    lines.extend(calls);
    lines.retain(|line| !line.text.trim().is_empty());
    lines
}

/// The turns in batches of at most `room` tokens. A turn that is larger is split, so nothing goes unread.
pub fn batches(turns: impl Iterator<Item = Turn>, room: usize) -> Vec<Vec<Turn>> {
    let (mut batches, mut left): (Vec<Vec<Turn>>, usize) = (Vec::new(), 0);
    for mut turn in turns {
        let text = std::mem::take(&mut turn.text);
        let label = (NUMBER_TOKENS + Encoding::O200k.count(&turn.label)).min(room / 2);
        let mut pending = vec![text.as_str()];
        while let Some(piece) = pending.pop() {
            // Each line is indented by a token.
            let tokens =
                (piece.len() <= room * 16).then(|| Encoding::O200k.count(piece) + piece.lines().count() + label);
            let Some(tokens) = tokens.filter(|&tokens| tokens <= room) else {
                let middle = piece.floor_char_boundary(piece.len() / 2);
                let cut = piece[..middle].rfind(['\n', ' ']).filter(|&at| at > middle / 2).unwrap_or(middle);
                pending.extend([&piece[cut..], &piece[..cut]]);
                continue;
            };
            if tokens > left {
                batches.push(Vec::new());
                left = room;
            }
            left -= tokens;
            batches.last_mut().expect("one was just added").push(Turn { text: piece.to_owned(), ..turn.clone() });
        }
    }
    batches
}
