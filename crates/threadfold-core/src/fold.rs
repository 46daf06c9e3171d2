//! One fold: plan, recall, summarize, verify, fit and check.

use std::collections::BTreeMap;

use crate::assemble::Outgoing;
use crate::builtin::{Choice, Layout, Notes};
use crate::check::check;
use crate::error::{Error, Result};
use crate::history::History;
use crate::host::{Host, Summarized};
use crate::identity::Key;
use crate::limits::Limits;
use crate::memory::{Item, Kind, Memory};
use crate::plan::Plan;
use crate::recall::{self, Index, Query};
use crate::report::{DropReason, DroppedTurn, Report};
use crate::rewrite::{Fold, Recall, State};
use crate::settings::{Fallback, Placement, Settings};
use crate::strategy::{self, Groups, Strategy};
use crate::summary::{Digest, Job, Order, PROMPT_VERSION};
use crate::wire::{Format, Role};

pub struct Folded<'a> {
    pub state: State,
    pub outgoing: Outgoing<'a>,
    pub report: Report,
}

/// How often the recent turns may grow into room that the memory leaves.
const MOST_EXTENSIONS: usize = 6;
/// What joining a block to a message can cost beyond the block's own tokens.
const JOIN_TOKENS: usize = 3;

/// A fold as the built-in summarizer would make it. That is cheap, so it comes first: it shows whether the fold is
/// worth a model's time, and it serves if the model fails.
pub struct Draft<'h, 'a> {
    settings: &'h Settings,
    limits: Limits,
    plan: Plan<'h, 'a>,
    notes: Notes<'h>,
    layout: Layout,
    state: State,
    choice: Choice,
    recalled_turns: Vec<usize>,
    pub outgoing: Outgoing<'a>,
}

impl<'h, 'a> Draft<'h, 'a> {
    /// Drafts the fold of a history whose key is `key`.
    pub fn new(
        history: &'h History<'a>,
        key: Key,
        settings: &'h Settings,
        limits: Limits,
        host: &dyn Host,
    ) -> Result<Self> {
        let (placement, format) = (settings.placement.unwrap_or_default(), history.format);
        if placement == Placement::System && format == Format::Anthropic && !history.request.is_body() {
            return Err(Error::Settings(
                "placement \"system\" needs a whole Anthropic request, not a bare list of messages".into(),
            ));
        }
        let strategy = settings.strategy.unwrap_or_default();
        let mut plan = Plan::new(history, settings, &limits)?;
        let asked =
            recall::asking_turn(history).and_then(|turn| Some((turn, recall::question(history, turn, limits.recall)?)));
        let (notes, index) = crate::parallel::join(
            if asked.is_some() { history.shareable_bytes() } else { 0 },
            || Notes::take(&plan),
            || asked.is_some().then(|| Index::build(history, &plan.cut(), history.len())),
        );
        if strategy == Strategy::Selective {
            strategy::keep_important(&mut plan, &notes, settings, host);
        }
        let room = plan.ceiling.saturating_sub(plan.tokens()).min(limits.memory);
        let groups = Groups::find(&plan, &notes, settings, host, room)?;
        let layout = Layout {
            groups,
            is_brief: strategy.is_brief(),
            known: settings.known.as_deref().map(|known| history.redactor.mask(known).into_owned()),
            is_protected_only: false,
            shows_id: settings.recall_tool,
        };
        let fold = Fold {
            id: String::new(),
            at: history.len(),
            key,
            cut: plan.cut(),
            memory: String::new(),
            ceiling: plan.ceiling,
            placement,
            format,
            digest: None,
        };
        let (state, outgoing) = (State { fold, recalls: Vec::new() }, Outgoing::default());
        let mut draft = Self {
            settings,
            limits,
            plan,
            notes,
            layout,
            state,
            choice: Choice::default(),
            recalled_turns: Vec::new(),
            outgoing,
        };
        if let Some(((turn, query), index)) = asked.zip(index) {
            draft.recall(strategy, turn, &query, index);
        }
        let reserve = if host.summarizer().is_some() { limits.summary.min(draft.plan.folded_tokens() / 2) } else { 0 };
        draft.fit(Some(reserve))?;
        Ok(draft)
    }

    /// Keeps the turns that a recorded fold kept, and has its room unless the limits now say otherwise.
    pub fn follow(&mut self, recorded: &State, host: &dyn Host, keeps_ceiling: bool) -> Result<()> {
        if self.state.fold.cut == recorded.fold.cut {
            return Ok(());
        }
        self.plan.follow(&recorded.fold.cut);
        if keeps_ceiling {
            self.plan.ceiling = recorded.fold.ceiling.min(self.limits.budget);
        }
        let room = self.plan.ceiling.saturating_sub(self.plan.tokens()).min(self.limits.memory);
        self.layout.groups = Groups::find(&self.plan, &self.notes, self.settings, host, room)?;
        self.state.recalls.clone_from(&recorded.recalls);
        self.fit(None)
    }

    /// Joins to the live request the folded passages that it asks about.
    fn recall(&mut self, strategy: Strategy, turn: usize, query: &Query, index: Index) {
        let (history, state) = (self.plan.history, &mut self.state);
        // Recall may not take the room that rules and open items need.
        let free = self.plan.ceiling.saturating_sub(self.plan.tokens());
        let room = self.limits.recall.min((free / 3).max(free.saturating_sub(self.limits.memory)));
        // A running summary folds too often for an excerpt to be worth its tokens twice.
        let room = if strategy == Strategy::Rolling { room.min(self.limits.memory) } else { room };
        let recalled = recall::recall(history, state, turn, query, room, || index.narrowed(&state.fold.cut).into());
        if !recalled.text.is_empty() {
            state.recalls.push(Recall { turn, key: state.fold.key, text: recalled.text });
            self.recalled_turns = recalled.turns;
        }
    }

    /// Chooses the memory. Given a `reserve`, the recent turns grow into all other room that it leaves.
    fn fit(&mut self, reserve: Option<usize>) -> Result<()> {
        let (history, limits) = (self.plan.history, self.limits);
        let reserve = reserve.filter(|_| limits.keep.is_none() && limits.keep_messages.is_none());
        self.state.fold.memory.clear();
        for round in 0..=MOST_EXTENSIONS {
            self.state.fold.cut = self.plan.cut();
            let free = self.plan.ceiling.saturating_sub(Outgoing::build(history, &self.state).tokens + JOIN_TOKENS);
            self.choose(free.min(limits.memory));
            // The recent turns may come to open on the assistant, and so need a bridge that they do not have yet.
            let wanted = |reserve: usize| (self.choice.tokens + reserve).min(limits.memory) + self.plan.bridge_tokens();
            let spare = reserve.filter(|_| round < MOST_EXTENSIONS).map(|reserve| free.saturating_sub(wanted(reserve)));
            if !spare.is_some_and(|spare| self.plan.extend(spare, usize::MAX)) {
                break;
            }
        }
        loop {
            self.state.fold.memory.clone_from(&self.choice.text);
            self.outgoing = Outgoing::build(history, &self.state);
            let excess = self.outgoing.tokens.saturating_sub(self.plan.ceiling);
            if excess == 0 || self.choice.text.is_empty() {
                break;
            }
            self.choose(self.choice.tokens.saturating_sub(excess));
        }
        if self.outgoing.tokens > limits.budget {
            Err(self.plan.cannot_fit(self.outgoing.tokens, limits.budget))
        } else {
            Ok(())
        }
    }

    fn choose(&mut self, room: usize) {
        self.choice = self.notes.choose(&self.plan, &self.state.fold.cut, &self.layout, room);
    }

    /// The model's part of this fold.
    pub fn job(&self, window: Option<usize>, previous: Option<&Digest>) -> Result<Job> {
        let open: Vec<Item> =
            self.choice.items.iter().filter(|item| matches!(item.kind, Kind::Open(_))).cloned().collect();
        let order = Order {
            plan: &self.plan,
            groups: &self.layout.groups,
            open: &open,
            settings: self.settings,
            limits: &self.limits,
        };
        Job::new(&order, window, previous)
    }

    /// Has the host's model, if there is one, summarize what `previous` does not cover; then checks the result.
    pub fn finish(mut self, host: &dyn Host, previous: Option<&Digest>) -> Result<Folded<'a>> {
        let history = self.plan.history;
        let previous = previous.filter(|digest| digest.cites_below(history.len()));
        let Summarized { digest, fallback, has_failed, warnings } =
            host.summarize(&|window, previous| self.job(window, previous), previous)?;
        if has_failed && self.settings.fallback == Some(Fallback::Truncate) {
            self.layout.is_protected_only = true;
            self.fit(Some(0))?;
        } else if let Some(digest) = &digest {
            self.notes.add_digest(digest, history);
            self.fit(None)?;
        }
        check(history, &self.outgoing, self.limits.budget)?;
        self.state.fold.digest = digest;
        let label = self.settings.label.as_deref().unwrap_or_default();
        let id = self
            .state
            .fold
            .key
            .then(label.as_bytes())
            .then(&serde_json::to_vec(&self.state).expect("a state always serializes"));
        if self.state.name(id) {
            self.outgoing = Outgoing::build(history, &self.state);
        }
        let mut report = Report { model: host.summarizer().unwrap_or("builtin".into()), fallback, ..self.report() };
        report.prompt_version = host.summarizer().map(|_| PROMPT_VERSION.into());
        let estimate = host.estimate();
        (report.tokens_before, report.tokens_after) =
            (estimate.corrected(report.tokens_before), estimate.corrected(report.tokens_after));
        report.warnings.extend(warnings);
        Ok(Folded { state: self.state, outgoing: self.outgoing, report })
    }

    fn report(&self) -> Report {
        let (history, fold, choice) = (self.plan.history, &self.state.fold, &self.choice);
        let retained_turns: Vec<usize> = self.outgoing.messages.iter().filter_map(|sent| sent.turn).collect();
        let dropped = (0..history.len()).filter(|turn| retained_turns.binary_search(turn).is_err()).map(|turn| {
            let reason = choice.reasons[turn].unwrap_or_else(|| match history.message(turn) {
                message if !message.media.is_empty() => DropReason::NoRoom,
                message if message.role == Role::Assistant && message.texts.is_empty() => DropReason::Reasoning,
                _ => DropReason::NoContent,
            });
            DroppedTurn { turn, reason }
        });
        let dropped_turns: Vec<DroppedTurn> = dropped.collect();
        let mut counts = BTreeMap::new();
        dropped_turns.iter().for_each(|dropped| *counts.entry(dropped.reason).or_insert(0) += 1);
        let counts: Vec<String> =
            counts.into_iter().map(|(reason, count)| format!("{count} {}", reason.describe())).collect();
        let mut memory = Memory {
            dropped_turns_summary: counts.join(", "),
            ..Memory::from_items(&choice.items, &self.layout.groups.labels)
        };
        memory.active_context.entities.clone_from(&choice.entities);
        let tokens_before = history.usage().total();
        Report {
            compression_id: Some(fold.id.clone()),
            tokens_after: self.outgoing.tokens,
            compression_ratio: (100.0 * tokens_before as f64 / self.outgoing.tokens as f64).round() / 100.0,
            summarizer_run: fold
                .digest
                .as_ref()
                .filter(|digest| digest.run.requests > 0)
                .map(|digest| Notes::run_of(digest, &choice.items)),
            memory,
            compressed_summary: fold.memory.clone(),
            retained_turns,
            dropped_turns,
            shortened_turns: fold.cut.shrinks.iter().map(|shrink| shrink.turn).collect(),
            recalled_turns: self.recalled_turns.clone(),
            warnings: choice.warnings.clone(),
            ..Report::unchanged(0, tokens_before, self.settings)
        }
    }
}
