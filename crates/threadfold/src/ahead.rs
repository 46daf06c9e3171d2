//! Has the model work in the background, so that no turn waits for it.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use quick_cache::sync::Cache;
use threadfold_core::summary::Digest;
use threadfold_core::{Estimate, History, Key, Settings, State};

use crate::model::ModelError;
use crate::services::{Call, Services};

/// Further conversations get the built-in summarizer until a job ends.
const MOST_JOBS: usize = 16;
const MOST_FINISHED: usize = 2048;

/// A finished job: its digest, or why it has none.
pub type Finished = Result<Arc<Digest>, ModelError>;

/// Jobs by the key of the request at which they started, which later turns have in their chain.
pub struct Ahead {
    running: Mutex<HashSet<Key>>,
    finished: LazyLock<Cache<Key, Finished>>,
}

impl Default for Ahead {
    fn default() -> Self {
        Self { running: Mutex::default(), finished: LazyLock::new(|| Cache::new(MOST_FINISHED)) }
    }
}

/// Ends a job however its thread ends.
struct Running(Arc<Ahead>, Key);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running().remove(&self.1);
    }
}

impl Ahead {
    fn running(&self) -> MutexGuard<'_, HashSet<Key>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest job of this conversation that has finished and goes past `previous`.
    pub fn latest(&self, chain: &[Key], previous: Option<&Digest>) -> Option<Finished> {
        let covered = previous.map_or(0, |digest| digest.until).min(chain.len());
        let latest = chain[covered..].iter().rev().find_map(|key| self.finished.get(key))?;
        (!latest.as_ref().is_ok_and(|digest| digest.until <= covered)).then_some(latest)
    }

    /// Starts a job for the next fold, unless this conversation has one running, or has had one since its last fold.
    pub fn start(
        self: &Arc<Self>,
        services: &Services,
        request: &str,
        settings: &Settings,
        chain: &[Key],
        state: Option<&State>,
        estimate: Estimate,
    ) {
        let Some(&key) = chain.last() else { return };
        let since_fold = &chain[state.map_or(0, State::turns).min(chain.len())..];
        let mut running = self.running();
        let is_busy =
            running.len() >= MOST_JOBS || (!running.is_empty() && chain.iter().any(|key| running.contains(key)));
        if is_busy
            || self.finished.contains_key(&key)
            || since_fold.iter().rev().any(|key| self.finished.contains_key(key))
        {
            return;
        }
        running.insert(key);
        drop(running);
        let job = Running(self.clone(), key);
        let recorded = state.and_then(State::digest);
        let previous =
            self.latest(chain, recorded).and_then(Result::ok).map(Arc::unwrap_or_clone).or(recorded.cloned());
        let (services, request, settings) = (services.clone(), request.to_owned(), settings.clone());
        let work = move || {
            let finished = summarize(&services, &request, settings, previous.as_ref(), estimate);
            job.0
                .finished
                .insert(key, finished.inspect_err(|error| log::warn!("a background summary failed: {error}")));
        };
        if let Err(error) = std::thread::Builder::new().name("threadfold-summary".into()).spawn(work) {
            log::error!("a background summary could not start: {error}");
        }
    }
}

fn summarize(
    services: &Services,
    request: &str,
    settings: Settings,
    previous: Option<&Digest>,
    estimate: Estimate,
) -> Finished {
    let settings = Settings { fallback: Some(crate::Fallback::Error), ..settings };
    let summarized = History::read(request, &settings, None).and_then(|history| {
        let host = Call { estimate, ..Call::once(services, &settings) };
        threadfold_core::summarize_ahead(
            &history.with_redactor(services.redactor_for(&settings)),
            previous,
            &settings,
            &host,
        )
    });
    Ok(Arc::new(summarized.map_err(|error| ModelError::Unavailable(error.to_string()))?.digest.unwrap_or_default()))
}
