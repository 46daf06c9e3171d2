//! The compactor, for one-shot and live use.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use threadfold_core::{Format, History, Indexes, Measures, Report, Result, Role, Settings, Size, State};

use crate::checks;
use crate::compacted::{Compacted, Edits};
use crate::ledger::Ledger;
use crate::model::Summarizer;
use crate::pass::Pass;
use crate::services::Services;
use crate::sizes::{Feedback, Receipt, Sizes};
use crate::store::Store;

/// Prepares the requests of any number of conversations, from any number of threads. Between folds, each request
/// that it returns extends the last one of its conversation. Its calls block.
pub struct Compactor {
    pub(crate) settings: Settings,
    pub(crate) services: Services,
    pub(crate) ledger: Ledger,
    pub(crate) indexes: LazyLock<Indexes>,
    pub(crate) sizes: Sizes,
    measures: LazyLock<Measures>,
}

/// What may differ from call to call. What is unset is as in the compactor's settings.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'o> {
    /// The `state` of the last result, in place of a store. One of another conversation is ignored.
    pub state: Option<&'o State>,
    pub tenant: Option<&'o str>,
    pub label: Option<&'o str>,
    pub model: Option<&'o str>,
    pub format: Option<Format>,
    /// Other settings to change. The summarizer, the store and redaction are fixed when the compactor is made.
    pub changes: Option<&'o Settings>,
    /// The budget to use, in place of an error, when none is set and the model's window is not known.
    pub default_budget: Option<usize>,
    /// Archive nothing and hold nothing for review.
    pub is_trial: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    OneShot,
    Live,
    /// Its request is made up, so the settings need not suit it.
    WarmUp,
}

impl Compactor {
    /// Fails on settings that cannot work, such as a summarizer with no key. It does not connect to anything yet.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.validate()?;
        let store = settings.store.as_deref().map(Store::new).transpose()?;
        Ok(Self {
            services: Services::new(&settings)?,
            ledger: Ledger::new(store, settings.require_audit || settings.has_review()),
            indexes: LazyLock::new(Indexes::default),
            measures: LazyLock::new(Measures::default),
            sizes: Sizes::default(),
            settings,
        })
    }

    /// Has a model of the caller's own write the summaries: any `Fn(&ModelRequest) -> Result<String, String>` will do.
    pub fn with_summarizer(mut self, summarizer: impl Summarizer + 'static) -> Self {
        self.services.use_summarizer(Arc::new(summarizer), &self.settings);
        self
    }

    /// Replaces the importance, from 0 to 1, that `selective` gives each message.
    pub fn with_scorer(mut self, scorer: impl Fn(Role, &str) -> f32 + Send + Sync + 'static) -> Self {
        self.services.scorer = Some(Arc::new(scorer));
        self
    }

    /// Masks, within `redact-scope`, the byte ranges that this finds in each text.
    pub fn with_detector(mut self, detector: impl Fn(&str) -> Vec<Range<usize>> + Send + Sync + 'static) -> Self {
        self.services.use_detector(Arc::new(detector), &self.settings);
        self
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn store(&self) -> Option<&Store> {
        self.ledger.store.as_ref()
    }

    /// Compacts a transcript once. A `pin` or `format` that cannot be right for it is an error.
    pub fn compact<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        self.compact_with(request, Options::default())
    }

    pub fn compact_with<'a>(&self, request: &'a str, options: Options) -> Result<Compacted<'a>> {
        self.run(request, options, Purpose::OneShot)
    }

    /// Call this with the full history before every model call.
    pub fn prepare<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        self.prepare_with(request, Options::default())
    }

    pub fn prepare_with<'a>(&self, request: &'a str, options: Options) -> Result<Compacted<'a>> {
        self.run(request, options, Purpose::Live)
    }

    /// Tells the compactor what the provider said of a prepared request. Usage corrects the conversation's later
    /// estimates. After an overflow, preparing the same history again folds it harder.
    pub fn observe(&self, receipt: &Receipt, feedback: Feedback) {
        self.sizes.observe(receipt, feedback);
    }

    /// Loads the vocabulary and any embedding model, and connects to the store, so that no request waits for those.
    /// Fails on what would fail every request.
    pub fn warm_up(&self) -> Result<()> {
        // With no model named here, each request's own decides the budget.
        let options = Options { is_trial: true, default_budget: Some(usize::MAX), ..Options::default() };
        self.run(r#"[{"role": "user", "content": ""}]"#, options, Purpose::WarmUp)?;
        // A fold builds the tables of cue words and credentials, and the tokenizer's states for common punctuation.
        let reply =
            "**Noted**: order #A-2291 (3 items, $4.50) isn't \"late\"; see /a_b.c?x=[1]…\n\n- 你好。 ".repeat(12);
        let turns = [("user", "Never call."), ("assistant", &reply), ("user", "What did I order?")];
        let sample = serde_json::json!(turns.map(|(role, text)| serde_json::json!({"role": role, "content": text})));
        crate::compact(&sample.to_string(), &Settings::with_budget(300))?;
        #[cfg(feature = "topics")]
        if self.settings.strategy == Some(crate::Strategy::Topics) {
            self.services.embedder(&self.settings)?;
        }
        self.ledger.try_store(&mut Vec::new(), Store::check).map(drop)
    }

    fn run<'a>(&self, request: &'a str, options: Options, purpose: Purpose) -> Result<Compacted<'a>> {
        let is_live = purpose == Purpose::Live;
        let mut settings = self.settings_for(options)?;
        let history = History::read(request, &settings, is_live.then(|| &*self.measures))?;
        if purpose == Purpose::OneShot {
            checks::before(&history, &settings)?;
        }
        let history = history.with_redactor(self.services.redactor_for(&settings));
        if let Some(budget) = options
            .default_budget
            .filter(|_| !matches!(settings.budget, Some(Size::Tokens(_))) && history.budget(&settings).is_err())
        {
            let stated = [settings.trigger, settings.target]
                .into_iter()
                .filter_map(|size| if let Some(Size::Tokens(tokens)) = size { Some(tokens) } else { None });
            settings.to_mut().budget = Some(stated.fold(budget, usize::max).into());
        }
        let mut pass = Pass::new(self, &history, Cow::Borrowed(&settings), is_live);
        pass.is_trial = options.is_trial;
        let mut outcome = pass.run(options.state)?;
        let receipt = pass.conclude(request, &outcome);
        outcome.warnings.append(&mut pass.warnings);
        if !is_live {
            let report = outcome
                .report
                .get_or_insert_with(|| Report::unchanged(history.len(), outcome.outgoing.tokens, &settings));
            outcome.warnings.extend(checks::after(&history, &settings, report));
        }
        if let Some(report) = &mut outcome.report {
            report.warnings.clone_from(&outcome.warnings);
        }
        let written = outcome.outgoing.write(&history).filter(|_| !settings.shadow);
        Ok(Compacted {
            edits: written.is_some().then(|| Edits::of(outcome.outgoing)),
            format: history.format,
            request: written.map_or(Cow::Borrowed(request), Cow::Owned),
            tokens_before: receipt.tokens_before,
            tokens_after: receipt.tokens_after,
            report: outcome.report,
            state: outcome.state,
            awaiting_review: pass.awaiting_review,
            warnings: outcome.warnings,
            receipt,
        })
    }

    pub(crate) fn settings_for(&self, options: Options) -> Result<Cow<'_, Settings>> {
        let Options { tenant, label, model, format, .. } = options;
        if tenant.or(label).or(model).is_none() && format.is_none() && options.changes.is_none() {
            return Ok(Cow::Borrowed(&self.settings));
        }
        let mut settings = options
            .changes
            .map_or_else(|| Ok(self.settings.clone()), |changes| changes.over(self.settings.changed()))?;
        for (setting, value) in
            [(&mut settings.tenant, tenant), (&mut settings.label, label), (&mut settings.model, model)]
        {
            *setting = value.map(str::to_owned).or(setting.take());
        }
        settings.format = format.or(settings.format);
        // Merging takes `false` for unset, which it is for every setting but this one.
        settings.wait = options.changes.and_then(|changes| changes.wait).or(self.settings.wait);
        if tenant.or(label).is_some() || options.changes.is_some() {
            settings.validate()?;
        }
        Ok(Cow::Owned(settings))
    }
}
