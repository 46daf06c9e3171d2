//! Summaries written by a model: what to ask, and what of the answer to believe.

mod prompt;
mod reply;
mod transcript;
mod verify;

pub(crate) use prompt::fields;
pub use prompt::{PROMPT_VERSION, Preset};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::identity::Key;
use crate::limits::Limits;
use crate::memory::{Item, Kind};
use crate::plan::Plan;
use crate::settings::Settings;
use crate::strategy::Groups;
use crate::tokens::Encoding;
use transcript::Turn;

/// What a model has written about a conversation so far, verified. The next fold goes on from it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Digest {
    /// It covers the turns before this one, whose key this is.
    pub until: usize,
    pub key: Key,
    pub(crate) items: Vec<Item>,
    /// The turns whose open items the model saw settled.
    pub(crate) resolved: Vec<usize>,
    /// How its latest part was made. A saved state leaves this out.
    #[serde(skip)]
    pub run: Run,
}

/// What a fold's event says of the model's work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Run {
    /// The model as its provider named it.
    pub model_version: Option<String>,
    pub requests: usize,
    pub input_tokens: usize,
    pub output_tokens: usize,
    pub latency_ms: u64,
    /// What the model wrote that verification kept.
    pub accepted: Vec<String>,
    pub removed: Vec<Removed>,
    /// The rules, corrections and open items that the model left out and code added.
    pub restored: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Removed {
    pub text: String,
    pub reason: String,
}

/// One request to a model.
#[derive(Debug, Clone)]
pub struct Ask {
    pub system: String,
    pub prompt: String,
    pub schema: serde_json::Value,
    /// The cap to send: far above what the memory may hold, since JSON and reasoning need room.
    pub max_tokens: usize,
}

/// The turns that one request covers, with the memory that it may change.
struct Chunk {
    group: usize,
    turns: Vec<Turn>,
    memory: Vec<Item>,
    ask: Ask,
}

/// A verified reply to one request.
#[derive(Debug, Default)]
pub struct Answer {
    items: Vec<Item>,
    resolved: Vec<usize>,
    outdated: Vec<usize>,
    removed: Vec<Removed>,
}

/// The requests for one fold. It owns all that it needs, so it can run on another thread.
pub struct Job {
    chunks: Vec<Chunk>,
    /// The digest that it extends, already given its new reach, and the group of each of its items.
    base: Digest,
    base_groups: Vec<Option<usize>>,
    is_grouped: bool,
    fields: Vec<String>,
    known: String,
    most_tokens: usize,
    window: usize,
}

/// What a job is made from.
pub(crate) struct Order<'o, 'h, 'a> {
    pub plan: &'o Plan<'h, 'a>,
    pub groups: &'o Groups,
    /// The open items that code has found.
    pub open: &'o [Item],
    pub settings: &'o Settings,
    pub limits: &'o Limits,
}

const LEAST_REPLY_TOKENS: usize = 2000;
/// What each request may write, however many share the memory.
const LEAST_SHARE_TOKENS: usize = 60;
/// Assumed of a model that states no window and is not in the table.
const DEFAULT_WINDOW: usize = 16_000;
/// Models read long inputs less well, and some charge more past 100k tokens.
const MOST_CHUNK_TOKENS: usize = 48_000;

impl Job {
    pub(crate) fn new(order: &Order, window: Option<usize>, previous: Option<&Digest>) -> Result<Self> {
        let Order { plan, groups, settings, limits, .. } = *order;
        let (history, cut) = (plan.history, plan.cut());
        let chain = history.chain(settings.tenant_name());
        let previous =
            previous.filter(|digest| digest.until.checked_sub(1).and_then(|last| chain.get(last)) == Some(&digest.key));
        let mut base = previous.cloned().unwrap_or_default();
        let turns: Vec<usize> =
            (base.until.max(history.lead)..history.len()).filter(|&turn| turn < cut.tail || cut.hides(turn)).collect();
        base.until = base.until.max(cut.tail).max(1);
        (base.key, base.run) = (chain[base.until - 1], Run::default());
        let base_groups: Vec<Option<usize>> = base.items.iter().map(|item| groups.of(item.turn())).collect();

        let model = settings.summarizer.as_deref().and_then(|spec| crate::models::window(spec.split_once(':')?.1));
        let window = window.or(model).unwrap_or(DEFAULT_WINDOW);
        let max_tokens = (3 * limits.summary).clamp(LEAST_REPLY_TOKENS, (window / 4).clamp(LEAST_REPLY_TOKENS, 16_000));
        // The summarizer's own tokenizer may count half as much again.
        let input_room = window.saturating_sub(max_tokens) * 2 / 3;
        let mut chunks = Vec::new();
        for group in 0..groups.labels.len().max(1) {
            let of_group = base
                .items
                .iter()
                .zip(&base_groups)
                .filter(|(item, of)| **of == Some(group) || matches!(item.kind, Kind::Field(_)));
            let mut memory: Vec<Item> = of_group.map(|(item, _)| item.clone()).collect();
            let is_listed = |open: &Item| {
                memory.iter().any(|item| matches!(item.kind, Kind::Open(_)) && item.turn() == open.turn())
            };
            let open = order.open.iter().filter(|open| {
                groups.of(open.turn()) == Some(group) && !base.resolved.contains(&open.turn()) && !is_listed(open)
            });
            memory.extend(open.cloned().collect::<Vec<_>>());
            bound(&mut memory, input_room / 5);

            let frame = prompt::ask(settings, &[], &memory, groups.labels.get(group), limits.summary, max_tokens)?;
            let room = input_room.checked_sub(frame.input_tokens() + 100).filter(|&room| room >= 200);
            let room = room.ok_or_else(|| {
                Error::Settings(format!("a summarizer-window of {window} tokens leaves no room for the transcript"))
            })?;
            let turns = turns
                .iter()
                .filter(|&&turn| groups.of(turn) == Some(group))
                .flat_map(|&turn| transcript::of_turn(plan, turn));
            let mut batches = transcript::batches(turns, room.min(MOST_CHUNK_TOKENS));
            // Hours that have become one day get one summary.
            if batches.is_empty() && memory.iter().filter(|item| item.kind == Kind::Overview).count() > 1 {
                batches.push(Vec::new());
            }
            let share = limits.summary / (batches.len() * groups.labels.len().max(1)).max(1);
            let share = share.clamp(LEAST_SHARE_TOKENS, max_tokens / 3);
            for turns in batches {
                // What these turns have not reached yet is no memory of theirs.
                let is_earlier = |item: &&Item| turns.last().is_none_or(|last| item.turn() <= last.turn);
                let memory: Vec<Item> = memory.iter().filter(is_earlier).cloned().collect();
                let ask = prompt::ask(settings, &turns, &memory, groups.labels.get(group), share, max_tokens)?;
                chunks.push(Chunk { group, turns, memory, ask });
            }
        }
        let fields = fields(settings)?.into_iter().map(|(name, _)| name).collect();
        let known = settings.known.clone().unwrap_or_default();
        Ok(Self {
            chunks,
            base,
            base_groups,
            is_grouped: !groups.labels.is_empty(),
            fields,
            known,
            most_tokens: limits.summary,
            window,
        })
    }

    /// The key of the turns that it will cover.
    pub fn key(&self) -> Key {
        self.base.key
    }

    /// How many requests it needs.
    pub fn len(&self) -> usize {
        self.chunks.len()
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    /// A window in which the transcript gets half the room that it takes now, for a server that found it too long.
    pub fn smaller_window(&self) -> usize {
        let sizes = self.chunks.iter().map(|chunk| {
            let transcript: usize = chunk.turns.iter().map(|turn| Encoding::O200k.count(&turn.text)).sum();
            (chunk.ask.input_tokens().saturating_sub(transcript / 2)) * 3 / 2 + chunk.ask.max_tokens
        });
        sizes.max().unwrap_or(0).min(self.window * 9 / 10)
    }

    /// A request; given why its last reply was rejected, the stricter form of it.
    pub fn ask(&self, index: usize, rejection: Option<&str>) -> Ask {
        let mut ask = self.chunks[index].ask.clone();
        ask.prompt.extend(rejection.map(prompt::retry));
        ask
    }

    /// Validates and verifies a reply, or says why it is rejected.
    pub fn accept(&self, index: usize, reply: &str) -> std::result::Result<Answer, String> {
        let chunk = &self.chunks[index];
        verify::answer(reply::parse(reply, &self.fields)?, &chunk.turns, &chunk.memory, &self.known)
    }

    /// Applies the answers, one for each request and in their order, to the digest.
    pub fn finish(&self, answers: Vec<Answer>, mut run: Run) -> Digest {
        let mut digest = self.base.clone();
        let mut items: Vec<(Item, Option<usize>)> =
            digest.items.drain(..).zip(self.base_groups.iter().copied()).collect();
        let earlier_overviews = |items: &mut Vec<(Item, Option<usize>)>, group| {
            items.retain(|(item, of)| item.kind != Kind::Overview || *of != Some(group))
        };
        let (mut last_group, mut filled) = (None, Vec::new());
        for (chunk, answer) in self.chunks.iter().zip(answers) {
            items.retain(|(item, _)| match item.kind {
                Kind::Open(_) => !answer.resolved.contains(&item.turn()),
                Kind::Fact | Kind::Decision | Kind::Rule => {
                    !(answer.outdated.contains(&item.turn()) && chunk.memory.contains(item))
                }
                _ => true,
            });
            for mut item in answer.items {
                if self.is_grouped && item.kind == Kind::Summary {
                    if last_group.replace(chunk.group) != Some(chunk.group) {
                        earlier_overviews(&mut items, chunk.group);
                    }
                    item.kind = Kind::Overview;
                }
                run.accepted.push(item.text.clone());
                if matches!(item.kind, Kind::Field(_)) {
                    // The requests of one fold do not see each other's replies, so none may overwrite another's.
                    match items.iter_mut().find(|(old, _)| old.kind == item.kind && filled.contains(&item.kind)) {
                        Some((old, _)) => {
                            old.join(item);
                            continue;
                        }
                        None => filled.push(item.kind.clone()),
                    }
                }
                let is_single = matches!(item.kind, Kind::Summary | Kind::Topic | Kind::Field(_));
                items.retain(|(old, _)| old.kind != item.kind || !(is_single || old.text == item.text));
                items.push((item, Some(chunk.group)));
            }
            digest.resolved.extend(answer.resolved);
            run.removed.extend(answer.removed);
        }
        digest.items = items.into_iter().map(|(item, _)| item).collect();
        bound(&mut digest.items, self.most_tokens);
        Digest { run, ..digest }
    }
}

impl Digest {
    pub fn texts(&self) -> Vec<&str> {
        self.items.iter().map(|item| item.text.as_str()).collect()
    }

    /// Whether a history of this length has all that it cites. A saved state may have been edited.
    pub(crate) fn cites_below(&self, turns: usize) -> bool {
        self.items.iter().all(|item| item.cites_below(turns))
    }

    /// The digest for a fold in which the model had no part.
    pub fn without_run(self) -> Self {
        Self { run: Run::default(), ..self }
    }
}

impl Ask {
    /// By o200k.
    pub fn input_tokens(&self) -> usize {
        [&self.system, &self.prompt].iter().map(|text| Encoding::O200k.count(text) + crate::tokens::PER_MESSAGE).sum()
    }
}

/// Drops the oldest of the least valuable items until the rest take at most `room` tokens.
fn bound(items: &mut Vec<Item>, mut room: usize) {
    items.reverse();
    items.sort_by_key(|item| item.kind.rank());
    items.retain(|item| room.checked_sub(Encoding::O200k.count(&item.text) + 4).inspect(|&left| room = left).is_some());
    items.reverse();
    items.sort_by_key(Item::turn);
}
