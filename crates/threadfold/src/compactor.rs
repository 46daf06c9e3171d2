//! Live conversations.

use std::sync::{Arc, LazyLock};

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use threadfold_core::{History, Indexes, Key, Measures, Result, Role, Settings, State};

use crate::Compacted;
use crate::model::Summarizer;
use crate::services::{Call, Services};

const MOST_STATE_BYTES: u64 = 96 << 20;

#[derive(Clone)]
struct StateBytes;

impl Weighter<Key, Arc<State>> for StateBytes {
    fn weight(&self, _: &Key, state: &Arc<State>) -> u64 {
        state.size() as u64
    }
}

/// Prepares the requests of any number of conversations, from any number of threads. Between folds, each request
/// that it returns extends the last one of its conversation.
pub struct Compactor {
    settings: Settings,
    services: Services,
    caches: LazyLock<Caches>,
}

struct Caches {
    measures: Measures,
    indexes: Indexes,
    states: Cache<Key, Arc<State>, StateBytes>,
}

impl Caches {
    fn new() -> Self {
        let states = Cache::with_weighter(1024, MOST_STATE_BYTES, StateBytes);
        Self { measures: Measures::default(), indexes: Indexes::default(), states }
    }
}

impl Compactor {
    /// Fails on settings that cannot work, such as a summarizer with no key.
    pub fn new(settings: Settings) -> Result<Self> {
        settings.validate()?;
        Ok(Self { services: Services::new(&settings)?, settings, caches: LazyLock::new(Caches::new) })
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

    /// Compacts a transcript once.
    pub fn compact<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        let (services, settings) = (&self.services, &self.settings);
        let history = History::read(request, settings, None)?;
        let outcome = threadfold_core::compact(&history, settings, &Call { services, settings, is_live: false })?;
        Ok(Compacted::new(request, &history, outcome))
    }

    /// Call this with the full history before every model call.
    pub fn prepare<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        self.prepare_from(request, None)
    }

    /// Like [`prepare`](Self::prepare), going on from a saved state. A state of another conversation is ignored.
    pub fn prepare_from<'a>(&self, request: &'a str, saved: Option<&State>) -> Result<Compacted<'a>> {
        let history = History::read(request, &self.settings, Some(&self.caches.measures))?;
        let chain = history.chain(self.settings.tenant.as_deref().unwrap_or_default());
        let saved = saved.and_then(|state| state.for_chain(&chain));
        let recorded = || chain.iter().rev().find_map(|key| self.caches.states.get(key));
        let state = saved.map(Arc::new).or_else(recorded);
        let host = Call { services: &self.services, settings: &self.settings, is_live: true };
        let outcome =
            threadfold_core::prepare(&history, &chain, state.as_deref(), &self.settings, &self.caches.indexes, &host)?;
        if let Some(state) = outcome.state.as_ref().filter(|_| outcome.is_new) {
            self.caches.states.insert(state.key(), Arc::new(state.clone()));
        }
        Ok(Compacted::new(request, &history, outcome))
    }
}
