//! The settings, under the names that every interface shares.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use threadfold_redact::Personal;

use crate::error::{Error, Result};
use crate::redact::{RedactScope, Redactor};
use crate::size::Size;
use crate::strategy::{Detail, Strategy};
use crate::summary::{self, Preset};
use crate::wire::Format;

/// Where the memory goes in the request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// In the first user message, which every provider accepts.
    #[default]
    User,
    /// At the end of the system prompt.
    System,
}

/// What stands in for a model's summary that could not be had.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Fallback {
    /// The built-in summarizer's memory.
    #[default]
    Builtin,
    /// Drop the oldest turns, and keep only rules, corrections and open items.
    Truncate,
    /// Return an error.
    Error,
}

/// How to compact. What is left unset takes its default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    /// Ceiling on the request's input tokens: 4000, 4k, or 80% of the model's window [default: 80%, less the reply]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_BUDGET", value_name = "SIZE"))]
    pub budget: Option<Size>,

    /// When to fold: 3k, 20msg, or 80% of the budget [default: the budget]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TRIGGER", value_name = "SIZE"))]
    pub trigger: Option<Size>,

    /// What a fold shrinks the request to [default: the trigger; half of it in a live conversation]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TARGET", value_name = "SIZE"))]
    pub target: Option<Size>,

    /// Recent turns kept verbatim: 6msg, or 2k tokens [default: a fifth of the room, plus what memory leaves]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_KEEP", value_name = "SIZE"))]
    pub keep: Option<Size>,

    /// Cap on the rendered memory [default: what the target leaves, 12k at most]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_MEMORY_TOKENS", value_name = "SIZE"))]
    pub memory_tokens: Option<Size>,

    /// Cap on the folded passages that come back when the user asks about them; 0 for none [default: 25%]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_RECALL_TOKENS", value_name = "SIZE"))]
    pub recall_tokens: Option<Size>,

    /// Show the fold's id in the memory, for the tools of `threadfold mcp`
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_RECALL_TOOL"))]
    pub recall_tool: bool,

    /// Where the memory goes [default: user]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PLACEMENT"))]
    pub placement: Option<Placement>,

    /// Never fold the turn at this zero-based index
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PIN", value_name = "TURN", value_delimiter = ','))]
    pub pin: Vec<usize>,

    /// Never fold a turn in which the user or the assistant says this, in any case
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_PIN_KEYWORD", value_name = "TEXT", value_delimiter = ',')
    )]
    pub pin_keyword: Vec<String>,

    /// Never fold or shorten this tool's results
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PIN_TOOL", value_name = "NAME", value_delimiter = ','))]
    pub pin_tool: Vec<String>,

    /// Fold even under the trigger, if that makes the request smaller
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_FORCE"))]
    pub force: bool,

    /// The model to count for [default: the request's own]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_MODEL"))]
    pub model: Option<String>,

    /// The wire format [default: recognised by shape]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_FORMAT"))]
    pub format: Option<Format>,

    /// Whose conversation this is; tenants share nothing
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TENANT"))]
    pub tenant: Option<String>,

    /// How the folded turns are organised [default: structured]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_STRATEGY", help_heading = "Strategies"))]
    pub strategy: Option<Strategy>,

    /// How much of the past `hierarchical` shows [default: full]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_DETAIL", help_heading = "Strategies"))]
    pub detail: Option<Detail>,

    /// The zone for days and hours, such as Europe/Paris [default: as each timestamp is written]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_TIME_ZONE", value_name = "ZONE", help_heading = "Strategies")
    )]
    pub time_zone: Option<String>,

    /// How many topics `topics` finds [default: chosen automatically]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_TOPICS", value_name = "N", help_heading = "Strategies"))]
    pub topics: Option<usize>,

    /// The sentence model of `topics`: a Hugging Face name or a folder [default: all-MiniLM-L6-v2]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_EMBEDDING_MODEL", value_name = "MODEL", help_heading = "Strategies")
    )]
    pub embedding_model: Option<String>,

    /// The importance, from 0 to 1, from which `selective` keeps a message [default: 0.7]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_IMPORTANCE_THRESHOLD", value_name = "SCORE", help_heading = "Strategies")
    )]
    pub importance_threshold: Option<f32>,

    /// How many important messages `selective` keeps [default: 10]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_IMPORTANCE_CAP", value_name = "N", help_heading = "Strategies")
    )]
    pub importance_cap: Option<usize>,

    /// builtin, openai[:MODEL], azure:DEPLOYMENT, anthropic[:MODEL] or ollama:MODEL [default: builtin]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_SUMMARIZER", value_name = "NAME", help_heading = "Model summarizer")
    )]
    pub summarizer: Option<String>,

    /// The summarizer's server; for openai, any compatible one, ending in /v1
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_SUMMARIZER_URL", value_name = "URL", help_heading = "Model summarizer")
    )]
    pub summarizer_url: Option<String>,

    /// The summarizer's context window [default: by its name, else 16k]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_SUMMARIZER_WINDOW", value_name = "SIZE", help_heading = "Model summarizer")
    )]
    pub summarizer_window: Option<Size>,

    /// How long one request to the summarizer may take
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_SUMMARIZER_TIMEOUT", value_name = "SECONDS", help_heading = "Model summarizer")
    )]
    pub summarizer_timeout: Option<f64>,

    /// How many requests go to the summarizer at once [default: 4, or 1 for ollama]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_SUMMARIZER_CONCURRENCY", value_name = "N", help_heading = "Model summarizer")
    )]
    pub summarizer_concurrency: Option<usize>,

    /// Cap on what the model writes [default: 15%]
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_SUMMARY_TOKENS", value_name = "SIZE", help_heading = "Model summarizer")
    )]
    pub summary_tokens: Option<Size>,

    /// In a live conversation, wait for the model; with false it works ahead in the background [default: true; false in the proxy]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_WAIT", num_args = 0..=1, default_missing_value = "true", help_heading = "Model summarizer"))]
    pub wait: Option<bool>,

    /// What to do when the model fails [default: builtin]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_FALLBACK", help_heading = "Model summarizer"))]
    pub fallback: Option<Fallback>,

    /// Extra instructions for the model
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_INSTRUCTIONS", value_name = "TEXT", help_heading = "Model summarizer")
    )]
    pub instructions: Option<String>,

    /// Something for the model to keep ahead of all else
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_PRIORITY", value_name = "TEXT", help_heading = "Model summarizer")
    )]
    pub priority: Vec<String>,

    /// A whole prompt, with {history} and, if wanted, {max_tokens}, {priorities}, {tools} and {sensitive_data}
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_TEMPLATE", value_name = "TEXT", help_heading = "Model summarizer")
    )]
    pub template: Option<String>,

    /// An extra memory field for the model to fill
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_FIELD", value_name = "NAME=DESCRIPTION", help_heading = "Model summarizer")
    )]
    pub field: Vec<String>,

    /// A ready set of extra fields
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_PRESET", help_heading = "Model summarizer"))]
    pub preset: Option<Preset>,

    /// What your application already tracks; it is taken as given and shown in the memory
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_KNOWN", value_name = "TEXT", help_heading = "Model summarizer")
    )]
    pub known: Option<String>,

    /// A SQLite file or a postgres:// URL [default: a private file in your data folder]
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            env = "THREADFOLD_STORE",
            value_name = "PATH|URL",
            hide_env_values = true,
            help_heading = "Archive and review"
        )
    )]
    pub store: Option<String>,

    /// A name to find this conversation by
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_LABEL", help_heading = "Archive and review"))]
    pub label: Option<String>,

    /// Record what would have happened, and change nothing
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_SHADOW", help_heading = "Archive and review"))]
    pub shadow: bool,

    /// Refuse to fold when the fold cannot be archived
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_REQUIRE_AUDIT", help_heading = "Archive and review"))]
    pub require_audit: bool,

    /// Hold a tenant's first N folds for review
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_REVIEW_FIRST", value_name = "N", help_heading = "Archive and review")
    )]
    pub review_first: Option<usize>,

    /// Hold for review any fold that drops a turn with this word, in any of its forms
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            env = "THREADFOLD_REVIEW_WORD",
            value_name = "WORD",
            value_delimiter = ',',
            help_heading = "Archive and review"
        )
    )]
    pub review_word: Vec<String>,

    /// Personal data to mask, besides credentials
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_REDACT", value_name = "KIND", value_delimiter = ',', help_heading = "Redaction")
    )]
    pub redact: Vec<Personal>,

    /// A regular expression whose matches are masked
    #[cfg_attr(
        feature = "clap",
        arg(long, env = "THREADFOLD_REDACT_PATTERN", value_name = "REGEX", help_heading = "Redaction")
    )]
    pub redact_pattern: Vec<String>,

    /// A known value to mask, such as a name
    #[cfg_attr(
        feature = "clap",
        arg(
            long,
            env = "THREADFOLD_REDACT_VALUE",
            value_name = "TEXT",
            hide_env_values = true,
            help_heading = "Redaction"
        )
    )]
    pub redact_value: Vec<String>,

    /// Where those are masked [default: all]
    #[cfg_attr(feature = "clap", arg(long, env = "THREADFOLD_REDACT_SCOPE", help_heading = "Redaction"))]
    pub redact_scope: Option<RedactScope>,
}

impl Settings {
    /// The tenant as keys and the store have it: empty if there is none.
    pub fn tenant_name(&self) -> &str {
        self.tenant.as_deref().unwrap_or_default()
    }

    /// The settings that differ from their defaults and are safe to record.
    pub fn stated(&self) -> Map<String, Value> {
        const PRIVATE: [&str; 5] = ["store", "summarizer-url", "redact-value", "redact-pattern", "known"];
        let mut stated = self.changed();
        stated.retain(|name, _| !PRIVATE.contains(&name.as_str()));
        let mask = |value: &mut Value| {
            if let Value::String(text) = value {
                *text = Redactor::default().mask(text).into_owned();
            }
        };
        for value in stated.values_mut() {
            match value {
                Value::Array(values) => values.iter_mut().for_each(mask),
                value => mask(value),
            }
        }
        stated
    }

    /// The settings that differ from their defaults.
    pub fn changed(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut all)) = serde_json::to_value(self) else { return Map::new() };
        all.retain(|_, value| {
            !matches!(value, Value::Null | Value::Bool(false)) && value.as_array().is_none_or(|list| !list.is_empty())
        });
        all
    }

    /// These settings, with `base` for what they leave unset.
    pub fn over(&self, mut base: Map<String, Value>) -> Result<Self> {
        base.extend(self.changed());
        Self::deserialize(Value::Object(base)).map_err(|error| Error::Settings(error.to_string()))
    }

    /// These settings for a trial, which is neither archived nor held.
    pub fn unarchived(self) -> Self {
        Self { store: None, shadow: false, require_audit: false, review_first: None, review_word: Vec::new(), ..self }
    }

    /// Whether any fold may be held for review.
    pub fn has_review(&self) -> bool {
        !self.shadow && (self.review_first.is_some_and(|first| first > 0) || !self.review_word.is_empty())
    }

    /// Fails on a setting that is wrong whatever the request, so that it shows at the start and not at the first fold.
    pub fn validate(&self) -> Result<()> {
        summary::fields(self)?;
        crate::time::zone(self.time_zone.as_deref())?;
        let faults = [
            (
                self.template.as_ref().is_some_and(|template| !template.contains("{history}")),
                "the template has no {history}",
            ),
            (self.store.is_none() && self.has_review(), "review needs a store"),
            (self.store.is_none() && self.require_audit, "require-audit needs a store"),
            (
                [&self.tenant, &self.label]
                    .into_iter()
                    .flatten()
                    .any(|name| name.len() > 256 || name.contains(char::is_control)),
                "a tenant or label is one line of 256 bytes at most",
            ),
            (self.topics == Some(0), "topics must be at least 1"),
            (self.summarizer_concurrency == Some(0), "summarizer-concurrency must be at least 1"),
            (
                self.importance_threshold.is_some_and(|score| !(0.0..=1.0).contains(&score)),
                "importance-threshold must be from 0 to 1",
            ),
            (
                self.summarizer_timeout.is_some_and(|seconds| !(seconds > 0.0 && seconds < 1e6)),
                "summarizer-timeout must be a number of seconds above 0",
            ),
            (!matches!(self.summarizer_window, None | Some(Size::Tokens(_))), "summarizer-window is in tokens"),
        ];
        faults.iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(Error::Settings(fault.1.into())))
    }

    /// The defaults, with a budget in tokens.
    pub fn with_budget(tokens: usize) -> Self {
        Self { budget: Some(tokens.into()), ..Self::default() }
    }
}
