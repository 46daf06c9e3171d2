//! Builds the outgoing messages from a history and a state.

use std::borrow::Cow;

use crate::history::History;
use crate::json::{self, quote};
use crate::marks::{self, BRIDGE, EarlierMemory};
use crate::plan::excerpt;
use crate::rewrite::{Shrink, State};
use crate::settings::Placement;
use crate::wire::edit::{self, Side};
use crate::wire::{Format, Message, Role};

/// One outgoing message.
#[derive(Debug, Clone)]
pub struct Sent<'a> {
    /// The turn that it is; `None` for a message that threadfold added.
    pub turn: Option<usize>,
    /// Borrowed if the turn is unedited.
    pub json: Cow<'a, str>,
    pub(crate) role: Role,
}

#[derive(Debug, Clone, Default)]
pub struct Outgoing<'a> {
    pub messages: Vec<Sent<'a>>,
    /// The JSON of the system prompt outside the messages, if it changed.
    pub system: Option<String>,
    pub tokens: usize,
}

impl<'a> Outgoing<'a> {
    pub(crate) fn unchanged(history: &History<'a>) -> Self {
        let sent = |turn| Sent { turn: Some(turn), json: history.raw(turn).into(), role: history.role(turn) };
        Self { messages: (0..history.len()).map(sent).collect(), system: None, tokens: history.usage().total() }
    }

    pub(crate) fn build(history: &History<'a>, state: &State) -> Self {
        let fold = &state.fold;
        let earlier = EarlierMemory::find(history);
        let turns = fold.cut.held.iter().copied().chain(fold.cut.tail..history.len());
        let kept = turns.filter_map(|turn| {
            let mut json = if turn < fold.at { after_fold(history, &earlier, turn)? } else { history.raw(turn).into() };
            if let Some(shrink) = fold.cut.shrink(turn) {
                json = shrunk(&json, shrink, fold.format).into();
            }
            if let Some(recall) = state.recalls.iter().find(|recall| recall.turn == turn) {
                json = edit::join(&json, &recall.text, Side::After, fold.format).into();
            }
            Some(Sent { turn: Some(turn), json, role: history.role(turn) })
        });
        let mut messages: Vec<Sent> = kept.collect();
        let outside = earlier.iter().find(|earlier| earlier.turn.is_none());
        let mut system = outside.map(|earlier| earlier.remainder.clone().unwrap_or_else(|| quote("")));
        match fold.placement {
            _ if fold.memory.is_empty() => {}
            Placement::User => place_in_user_message(history, &mut messages, state),
            Placement::System => place_in_system_prompt(history, &mut messages, &mut system, state),
        }
        move_cache_marker(history, &mut messages, state);
        let messages = bridged(history, messages, state);

        let message_tokens = messages.iter().map(|sent| match (sent.turn, &sent.json) {
            (Some(turn), Cow::Borrowed(_)) => history.tokens(turn),
            (_, json) => history.tokens_of(json),
        });
        let system_tokens = |raw: Option<&str>| raw.map_or(0, |raw| history.system_tokens(raw));
        let outside = match &system {
            Some(system) => {
                history.outside.total() + system_tokens(Some(system)) - system_tokens(history.request.system())
            }
            None => history.outside.total(),
        };
        Self { tokens: outside + message_tokens.sum::<usize>(), messages, system }
    }

    /// How many of the conversation's own messages it has, system messages aside.
    pub(crate) fn turns(&self) -> usize {
        self.messages.iter().filter(|sent| sent.turn.is_some() && sent.role != Role::System).count()
    }

    /// Providers reject the `timestamp` that a transcript may carry.
    pub(crate) fn remove_timestamps(&mut self, history: &History) {
        for sent in
            self.messages.iter_mut().filter(|sent| sent.turn.is_some_and(|turn| history.measures[turn].has_timestamp))
        {
            sent.json = edit::without_timestamp(&sent.json).into();
        }
    }

    /// The request in the shape it came in; `None` if nothing changed.
    pub fn write(&self, history: &History) -> Option<String> {
        let is_whole = self.messages.len() == history.len() && self.system.is_none();
        if is_whole && self.messages.iter().all(|sent| matches!(sent.json, Cow::Borrowed(_))) {
            return None;
        }
        let messages: Vec<&str> = self.messages.iter().map(|sent| sent.json.as_ref()).collect();
        Some(history.request.write(&messages, self.system.as_deref(), history.format))
    }
}

/// A turn without what a fold makes stale: earlier memory and signed reasoning. `None` if that was all it had.
pub(crate) fn after_fold<'a>(history: &History<'a>, earlier: &[EarlierMemory], turn: usize) -> Option<Cow<'a, str>> {
    if let Some(earlier) = earlier.iter().find(|earlier| earlier.turn == Some(turn)) {
        return earlier.remainder.clone().map(Cow::Owned);
    }
    if history.measures[turn].has_signed {
        return edit::without_signed(history.message(turn)).map(Cow::Owned);
    }
    Some(history.raw(turn).into())
}

pub(crate) fn shrunk(raw: &str, shrink: &Shrink, format: Format) -> String {
    let message = Message::read(raw).unwrap_or_default();
    let excerpts = shrink.excerpts.iter().filter_map(|cut| {
        let text = message.texts.get(cut.index)?;
        Some((text.literal, quote(&excerpt::render(&text.value, cut.head, cut.tail)?)))
    });
    let stubs = shrink.stubs.iter().filter_map(|&index| {
        let media = message.media.get(index)?;
        Some((media.block?, edit::media_stub(media.block?, media.kind, shrink.turn, format)))
    });
    json::splice(raw, excerpts.chain(stubs).collect())
}

fn added(role: Role, text: &str) -> Sent<'static> {
    Sent { turn: None, json: edit::plain_message(role, text).into(), role }
}

fn place_in_user_message(history: &History, messages: &mut Vec<Sent>, state: &State) {
    let fold = &state.fold;
    // The provider ignores whatever comes before its own summary.
    let compaction = history.measures[..fold.at].iter().rposition(|measure| measure.is_compaction());
    let start = compaction.map_or(history.lead, |turn| turn + 1);
    let mut index = messages.partition_point(|sent| sent.turn < Some(start));
    if compaction.is_some() {
        // Nothing may come between that turn and the rest of its exchange.
        let continues = |index: usize| {
            messages[index].turn < Some(fold.at)
                && crate::plan::is_tied_to_previous(history, messages[index].turn.unwrap_or(0))
        };
        while index < messages.len() && continues(index) {
            index += 1;
        }
        // No text may follow while a server tool is pending. The provider's summary then covers all that was folded.
        if index > 0 && messages[index - 1].turn.is_some_and(|turn| awaits_server(history, turn)) {
            index = messages.partition_point(|sent| sent.turn < Some(history.lead));
        }
    }
    match messages.get_mut(index) {
        Some(host) if host.role == Role::User && host.turn < Some(fold.at) => {
            host.json = edit::join(&host.json, &fold.memory, Side::Before, fold.format).into();
        }
        _ => messages.insert(index, added(Role::User, &fold.memory)),
    }
}

/// Whether these results answer a reply that also called a server tool, which has yet to run.
fn awaits_server(history: &History, turn: usize) -> bool {
    let reply = history.message(turn.saturating_sub(1));
    let results = || reply.results.iter().chain(&history.message(turn).results);
    history.format == Format::Anthropic
        && history.role(turn) == Role::Tool
        && reply.calls.iter().any(|call| results().all(|result| result.id != call.id))
}

fn place_in_system_prompt(history: &History, messages: &mut Vec<Sent>, system: &mut Option<String>, state: &State) {
    let (memory, format) = (&state.fold.memory, state.fold.format);
    let holder =
        marks::system_holder(history).and_then(|turn| messages.iter().position(|sent| sent.turn == Some(turn)));
    if let Some(prompt) = system.as_deref().or(history.request.system()) {
        *system = Some(edit::join_content(prompt, memory, Side::After, format));
    } else if let Some(index) = holder {
        messages[index].json = edit::join(&messages[index].json, memory, Side::After, format).into();
    } else if format != Format::Chat && history.request.is_body() {
        *system = Some(quote(memory));
    } else {
        messages.insert(0, added(Role::System, memory));
    }
}

/// Gives the memory a cache marker that went with the folded turns, since it stays the same until the next fold.
fn move_cache_marker(history: &History, messages: &mut [Sent], state: &State) {
    let fold = &state.fold;
    let marked = || (history.lead..fold.at).filter(|&turn| history.measures[turn].has_marker);
    if fold.format != Format::Anthropic
        || fold.placement != Placement::User
        || marked().all(|turn| fold.cut.keeps(turn))
    {
        return;
    }
    // The first has the longest life, and longer lives must come first.
    let marker = marked().next().and_then(|turn| history.message(turn).marker);
    let holder = messages
        .first_mut()
        .filter(|first| first.role == Role::User && matches!(first.json, Cow::Owned(_)) && !fold.memory.is_empty());
    if let Some((holder, marker)) = holder.zip(marker) {
        holder.json = edit::with_marker(&holder.json, marker).into();
    }
}

/// Adds the least that keeps the conversation opening on a user message and alternating across each gap.
fn bridged<'a>(history: &History, messages: Vec<Sent<'a>>, state: &State) -> Vec<Sent<'a>> {
    let fold = &state.fold;
    let mut out = Vec::with_capacity(messages.len() + 1);
    let mut messages = messages.into_iter().peekable();
    let (mut previous, mut next_turn, mut has_gap) = (None, 0, false);
    // What came after the fold has no gaps, and must not change how the part before it is sent.
    while let Some(sent) = messages.next_if(|sent| sent.turn < Some(fold.at)) {
        let is_leading = sent.role == Role::System && sent.turn < Some(history.lead);
        has_gap |= !is_leading && sent.turn != Some(next_turn);
        // Only Anthropic restricts where a later system message may stand.
        if !is_leading && (sent.role != Role::System || fold.format == Format::Anthropic) {
            if has_gap {
                out.extend(bridges(previous, sent.role).iter().map(|&role| added(role, BRIDGE)));
            }
            (previous, has_gap) = (Some(sent.role), sent.turn.is_none());
        }
        next_turn = sent.turn.map_or(next_turn, |turn| turn + 1);
        out.push(sent);
    }
    // When the newest exchange was folded too, the request must still end on the user's side.
    let newest = (history.lead..fold.at).rfind(|&turn| history.role(turn) != Role::System);
    let is_newest_gone = newest.is_some_and(|newest| !out.iter().rev().any(|sent| sent.turn == Some(newest)));
    if (is_newest_gone || fold.cut.ends_turn) && matches!(previous, None | Some(Role::Assistant | Role::Tool)) {
        let roles = if previous == Some(Role::Tool) { &[Role::Assistant, Role::User][..] } else { &[Role::User] };
        let end =
            out.len() - out.iter().rev().take_while(|sent| sent.role == Role::System && sent.turn > newest).count();
        out.splice(end..end, roles.iter().map(|&role| added(role, BRIDGE)));
    }
    out.extend(messages);
    out
}

/// The roles that must stand between two messages that were not neighbours.
fn bridges(previous: Option<Role>, next: Role) -> &'static [Role] {
    match (previous, next) {
        (None | Some(Role::Assistant), Role::Assistant | Role::System) | (None, Role::Tool) => &[Role::User],
        (Some(Role::User | Role::Tool | Role::System), Role::User) => &[Role::Assistant],
        (Some(Role::System), Role::System) => &[Role::Assistant, Role::User],
        _ => &[],
    }
}
