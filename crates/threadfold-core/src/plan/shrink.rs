//! Shortens turns that must stay but are too large: stubs for media, excerpts for results and pastes.

use std::borrow::Cow;

use super::excerpt;
use crate::assemble::shrunk;
use crate::history::History;
use crate::rewrite::{Excerpt, Shrink};
use crate::wire::{Message, Role};

const STUB_TOKENS: usize = 12;

/// Shrinks `turns`, given with their JSON, to about `aim` tokens in all. Each shrink comes with its turn's new size.
pub fn shrink(history: &History, turns: &[(usize, Cow<str>)], aim: usize) -> Vec<(Shrink, usize)> {
    let counter = &history.counter;
    let messages: Vec<Message> = turns.iter().map(|(_, json)| Message::read(json).unwrap_or_default()).collect();
    let (mut texts, mut media) = (Vec::new(), Vec::new());
    // What the assistant wrote, a call's arguments above all, is never edited.
    for (position, message) in messages.iter().enumerate() {
        let is_editable = |result: Option<usize>| matches!(message.role, Role::User | Role::Tool) || result.is_some();
        let editable = message.texts.iter().enumerate().filter(|(_, text)| is_editable(text.result));
        texts.extend(editable.map(|(index, text)| (position, index, counter.text(&text.value))));
        let replaceable =
            message.media.iter().enumerate().filter(|(_, item)| item.block.is_some() && is_editable(None));
        media.extend(replaceable.map(|(index, item)| (position, index, counter.media(item))));
    }
    let sum = |parts: &[(usize, usize, usize)]| parts.iter().map(|part| part.2).sum::<usize>();
    let total: usize = turns.iter().map(|(_, json)| history.tokens_of(json)).sum();
    let mut room = aim.saturating_sub(total.saturating_sub(sum(&texts) + sum(&media)) + STUB_TOKENS * media.len());

    let mut shrinks: Vec<Shrink> = turns.iter().map(|&(turn, _)| Shrink { turn, ..Shrink::default() }).collect();
    let text_share = sum(&texts).min(room / 2);
    let mut is_full = false;
    for &(position, index, tokens) in media.iter().rev() {
        is_full |= tokens + text_share > room;
        if is_full { shrinks[position].stubs.push(index) } else { room -= tokens }
    }
    let cap = excerpt::fair_cap(texts.iter().map(|text| text.2).collect(), room);
    for &(position, index, _) in
        texts.iter().filter(|text| counter.unscale(text.2) > 2 * excerpt::MARKER_TOKENS && text.2 > cap)
    {
        let (head, tail) = excerpt::bounds(&messages[position].texts[index].value, cap, counter);
        if head < tail {
            shrinks[position].excerpts.push(Excerpt { index, head, tail });
        }
    }
    let changed =
        shrinks.into_iter().zip(turns).filter(|(shrink, _)| !shrink.excerpts.is_empty() || !shrink.stubs.is_empty());
    changed
        .map(|(shrink, (_, json))| {
            let tokens = history.tokens_of(&shrunk(json, &shrink, history.format));
            (shrink, tokens)
        })
        .collect()
}
