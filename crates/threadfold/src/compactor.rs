//! The compactor, for one-shot and live use.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use threadfold_core::{Format, History, Indexes, Measures, Redactor, Report, Result, Role, Settings, State};

use crate::Compacted;
use crate::ledger::Ledger;
use crate::model::Summarizer;
use crate::pass::Pass;
use crate::services::Services;
use crate::store::Store;

/// Prepares the requests of any number of conversations, from any number of threads. Between folds, each request
/// that it returns extends the last one of its conversation. Its calls block.
pub struct Compactor {
    pub(crate) settings: Settings,
    pub(crate) services: Services,
    pub(crate) ledger: Ledger,
    pub(crate) indexes: LazyLock<Indexes>,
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
        self.services.scorer = Some(Box::new(scorer));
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

    /// Compacts a transcript once.
    pub fn compact<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        self.compact_with(request, Options::default())
    }

    pub fn compact_with<'a>(&self, request: &'a str, options: Options) -> Result<Compacted<'a>> {
        self.run(request, options, false)
    }

    /// Call this with the full history before every model call.
    pub fn prepare<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        self.prepare_with(request, Options::default())
    }

    pub fn prepare_with<'a>(&self, request: &'a str, options: Options) -> Result<Compacted<'a>> {
        self.run(request, options, true)
    }

    fn run<'a>(&self, request: &'a str, options: Options, is_live: bool) -> Result<Compacted<'a>> {
        let settings = self.settings_for(options)?;
        let history = History::read(request, &settings, is_live.then(|| &*self.measures))?
            .with_redactor(self.redactor(&settings));
        let mut pass = Pass::new(self, &history, Cow::Borrowed(&settings), is_live);
        let mut outcome = pass.run(options.state)?;
        outcome.warnings.append(&mut pass.warnings);
        if !is_live {
            outcome.report.get_or_insert_with(|| Report::unchanged(history.len(), outcome.outgoing.tokens, &settings));
        }
        if let Some(report) = &mut outcome.report {
            report.warnings.clone_from(&outcome.warnings);
        }
        Ok(Compacted::new(request, &history, outcome, pass.awaiting_review))
    }

    pub(crate) fn redactor(&self, settings: &Settings) -> Redactor {
        self.services.redactor.for_tenant(settings.tenant.as_deref().unwrap_or_default())
    }

    fn settings_for(&self, options: Options) -> Result<Cow<'_, Settings>> {
        let Options { tenant, label, model, format, .. } = options;
        if tenant.or(label).or(model).is_none() && format.is_none() {
            return Ok(Cow::Borrowed(&self.settings));
        }
        let mut settings = self.settings.clone();
        for (setting, value) in
            [(&mut settings.tenant, tenant), (&mut settings.label, label), (&mut settings.model, model)]
        {
            *setting = value.map(str::to_owned).or(setting.take());
        }
        settings.format = format.or(settings.format);
        if tenant.or(label).is_some() {
            settings.validate()?;
        }
        Ok(Cow::Owned(settings))
    }
}
