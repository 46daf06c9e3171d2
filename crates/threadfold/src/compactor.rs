//! Live conversations.

use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use threadfold_core::{History, Indexes, Key, Measures, Result, Settings, State};

use crate::Compacted;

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
    measures: Measures,
    indexes: Indexes,
    states: Cache<Key, Arc<State>, StateBytes>,
}

impl Compactor {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            measures: Measures::default(),
            indexes: Indexes::default(),
            states: Cache::with_weighter(1024, MOST_STATE_BYTES, StateBytes),
        }
    }

    /// Call this with the full history before every model call.
    pub fn prepare<'a>(&self, request: &'a str) -> Result<Compacted<'a>> {
        self.prepare_from(request, None)
    }

    /// Like [`prepare`](Self::prepare), going on from a saved state. A state of another conversation is ignored.
    pub fn prepare_from<'a>(&self, request: &'a str, saved: Option<&State>) -> Result<Compacted<'a>> {
        let history = History::read(request, &self.settings, Some(&self.measures))?;
        let chain = history.chain(self.settings.tenant.as_deref().unwrap_or_default());
        let saved = saved.and_then(|state| state.for_chain(&chain));
        let recorded = || chain.iter().rev().find_map(|key| self.states.get(key));
        let state = saved.map(Arc::new).or_else(recorded);
        let outcome = threadfold_core::prepare(&history, &chain, state.as_deref(), &self.settings, &self.indexes)?;
        if let Some(state) = outcome.state.as_ref().filter(|_| outcome.is_new) {
            self.states.insert(state.key(), Arc::new(state.clone()));
        }
        Ok(Compacted::new(request, &history, outcome))
    }
}
