//! Turns the settings into numbers for one request.

use crate::error::{Error, Result};
use crate::history::History;
use crate::host::Estimate;
use crate::models;
use crate::settings::Settings;
use crate::size::Size;
use crate::strategy::{Detail, Strategy};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A transcript is compacted once.
    OneShot,
    /// A request is prepared before each model call.
    Live,
}

/// Windows of a million tokens are dear to fill, so a live conversation with no stated budget folds here.
const DEFAULT_LIVE_TRIGGER: usize = 100_000;
const DEFAULT_MEMORY_TOKENS: usize = 12_000;
/// The share of the budget for what a model writes, and for the whole memory of a brief strategy.
const SUMMARY_PERCENT: usize = 15;
/// The least and the most memory of a brief strategy.
const BRIEF_TOKENS: (usize, usize) = (200, 1500);
const ROLLING_TRIGGER: Size = Size::Messages(10);
const RECENT_MESSAGES: usize = 5;
const DEFAULT_REPLY_TOKENS: usize = 4096;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub budget: usize,
    pub trigger: usize,
    pub trigger_messages: Option<usize>,
    pub target: usize,
    pub keep: Option<usize>,
    pub keep_messages: Option<usize>,
    pub memory: usize,
    pub recall: usize,
    /// The most that a model may write.
    pub summary: usize,
}

impl Limits {
    /// The limits in tokens as threadfold counts them, given what the provider has shown.
    pub fn adjusted(self, estimate: Estimate) -> Self {
        let counted = |tokens: usize| (tokens as f64 / estimate.correction) as usize;
        let cap = estimate.cap.unwrap_or(usize::MAX);
        let (trigger, full_trigger) = (counted(self.trigger).min(cap), counted(self.trigger).max(1));
        let in_proportion = |tokens: usize| (counted(tokens) as f64 * trigger as f64 / full_trigger as f64) as usize;
        Self {
            budget: counted(self.budget).min(cap),
            trigger,
            target: in_proportion(self.target),
            recall: in_proportion(self.recall),
            ..self
        }
    }

    pub fn resolve(settings: &Settings, history: &History, mode: Mode) -> Result<Self> {
        let budget = budget(settings, history)?;
        let tokens = |size: Option<Size>| size.and_then(|size| size.tokens(budget));
        let only_tokens = |name: &str, size: Option<Size>| match size {
            Some(Size::Messages(_)) => Err(Error::Settings(format!("{name} is in tokens, not messages"))),
            size => Ok(tokens(size)),
        };
        let messages = |size: Option<Size>| size.and_then(Size::messages);

        let is_open_ended = mode == Mode::Live && settings.budget.is_none();
        let trigger =
            tokens(settings.trigger).unwrap_or(if is_open_ended { budget.min(DEFAULT_LIVE_TRIGGER) } else { budget });
        if trigger > budget {
            return Err(Error::Settings(format!("the trigger ({trigger} tokens) is over the budget ({budget})")));
        }
        let target = tokens(settings.target).unwrap_or(match mode {
            Mode::OneShot => trigger,
            // A long system prompt must not leave the conversation almost nothing.
            Mode::Live => (trigger / 2).max((trigger + 3 * history.fixed_tokens().min(trigger)) / 4),
        });
        if target > trigger {
            return Err(Error::Settings(format!("the target ({target} tokens) is over the trigger ({trigger})")));
        }
        let strategy = settings.strategy.unwrap_or_default();
        let trigger_messages =
            messages(settings.trigger.or((strategy == Strategy::Rolling).then_some(ROLLING_TRIGGER)));
        let is_recent_only =
            strategy == Strategy::Hierarchical && settings.detail == Some(Detail::Recent) && settings.keep.is_none();
        let brief = (budget * SUMMARY_PERCENT / 100).clamp(BRIEF_TOKENS.0, BRIEF_TOKENS.1);
        let memory = only_tokens("memory-tokens", settings.memory_tokens)?.unwrap_or(if strategy.is_brief() {
            brief
        } else {
            DEFAULT_MEMORY_TOKENS
        });
        let summary = only_tokens("summary-tokens", settings.summary_tokens)?.unwrap_or(budget * SUMMARY_PERCENT / 100);
        let target_messages = messages(settings.target).or(trigger_messages.map(|messages| messages / 2));
        let recall_room = if mode == Mode::Live { trigger - target } else { target };
        Ok(Self {
            budget,
            trigger,
            trigger_messages,
            target,
            keep: tokens(settings.keep),
            keep_messages: messages(settings.keep).or(target_messages).or(is_recent_only.then_some(RECENT_MESSAGES)),
            memory,
            summary: summary.min(memory),
            recall: only_tokens("recall-tokens", settings.recall_tokens)?.unwrap_or(recall_room / 4),
        })
    }
}

pub fn budget(settings: &Settings, history: &History) -> Result<usize> {
    let window = || {
        let model = history.model.as_deref().ok_or_else(|| match settings.budget {
            Some(share) => format!("a budget of {share} is a share of a model's window, so it needs a model; set model, or budget in tokens"),
            None => "no budget is set and no model is named; set budget or model".to_owned(),
        });
        let window = model.and_then(|model| {
            models::window(model)
                .ok_or(format!("the window of the model \"{model}\" is not known; set budget in tokens"))
        });
        window.map_err(Error::Settings)
    };
    match settings.budget {
        Some(Size::Messages(_)) => {
            Err(Error::Settings("budget is in tokens; to fold by message count, set trigger".into()))
        }
        Some(size @ Size::Tokens(_)) => Ok(size.tokens(0).unwrap_or_default()),
        Some(size @ Size::Percent(_)) => Ok(size.tokens(window()?).unwrap_or_default()),
        None => {
            let window = window()?;
            let reply = history.request.reply_tokens().unwrap_or(DEFAULT_REPLY_TOKENS.min(window / 8));
            let budget = (window * 4 / 5).checked_sub(reply).filter(|&budget| budget > 0);
            budget.ok_or_else(|| {
                Error::Settings(format!("a reply of {reply} tokens leaves no room in a window of {window}; set budget"))
            })
        }
    }
}
