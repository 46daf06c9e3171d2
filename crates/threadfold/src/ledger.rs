//! Where the states of live conversations are kept: in memory, and in the store if there is one.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use threadfold_core::{Error, Key, Result, State};

use crate::store::Store;

const MOST_STATE_BYTES: u64 = 96 << 20;
/// With a store, a state that is pushed out is not lost.
const MOST_STORED_STATE_BYTES: u64 = 24 << 20;
const MOST_CHECKED_REQUESTS: usize = 50_000;
/// A store that failed is left alone for this long, so that each turn does not wait for it to fail again.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// Then one turn tries it, and the others go on without, since a store that hangs is slow to fail.
const LONGEST_PROBE: Duration = Duration::from_secs(60);

#[derive(Clone)]
struct StateBytes;

impl Weighter<Key, Arc<State>> for StateBytes {
    fn weight(&self, _: &Key, state: &Arc<State>) -> u64 {
        state.size() as u64
    }
}

pub struct Ledger {
    pub store: Option<Store>,
    /// A failure of the store is an error, not a warning.
    is_required: bool,
    /// Until when the store is left alone, and why.
    outage: Mutex<Option<(Instant, String)>>,
    states: LazyLock<Cache<Key, Arc<State>, StateBytes>>,
    /// For recent requests, the key of the state that the store had for them. It is only asked about later turns.
    checked: LazyLock<Cache<Key, Option<Key>>>,
}

impl Ledger {
    pub fn new(store: Option<Store>, is_required: bool) -> Self {
        let states = match store {
            Some(_) => || Cache::with_weighter(1024, MOST_STORED_STATE_BYTES, StateBytes),
            None => || Cache::with_weighter(1024, MOST_STATE_BYTES, StateBytes),
        };
        Self {
            store,
            is_required,
            outage: Mutex::default(),
            states: LazyLock::new(states),
            checked: LazyLock::new(|| Cache::new(MOST_CHECKED_REQUESTS)),
        }
    }

    /// Uses the store, if there is one and it works. Otherwise the caller goes on without it, with a warning.
    pub fn try_store<T>(
        &self,
        warnings: &mut Vec<String>,
        work: impl FnOnce(&Store) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(store) = &self.store else { return Ok(None) };
        let outage = || self.outage.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut is_probe, mut recent) = (false, None);
        if let Some((until, cause)) = &mut *outage() {
            is_probe = *until <= Instant::now();
            if is_probe { *until = Instant::now() + LONGEST_PROBE } else { recent = Some(cause.clone()) }
        }
        let cause = match recent.map_or_else(|| Ok(work(store)), Err) {
            Err(cause) => cause,
            Ok(Err(Error::Store(cause))) if !self.is_required => {
                log::error!("the store is down, so folds are not archived: {cause}");
                outage().insert((Instant::now() + RETRY_AFTER, cause)).1.clone()
            }
            Ok(done) => {
                if is_probe {
                    *outage() = None;
                }
                return done.map(Some);
            }
        };
        let warning = format!("the store is down, so folds are not archived: {cause}");
        warnings.extend((!warnings.contains(&warning)).then_some(warning));
        Ok(None)
    }

    /// The latest state recorded for the conversation with these keys.
    pub fn find(&self, chain: &[Key], warnings: &mut Vec<String>) -> Result<Option<Arc<State>>> {
        let known = |key: &Key| match self.states.get(key) {
            Some(state) => Some(Some(state)),
            None => self
                .store
                .as_ref()
                .and_then(|_| self.checked.get(key))?
                .map_or(Some(None), |key| self.states.get(&key).map(Some)),
        };
        let (from, remembered) =
            chain.iter().enumerate().rev().find_map(|(turn, key)| Some((turn, known(key)?))).unwrap_or_default();
        // Another replica may have served that request again, or any turn since.
        let Some(stored) = self.try_store(warnings, |store| store.latest_state(&chain[from..]))? else {
            return Ok(remembered);
        };
        let state = stored.map(|state| self.remember(state)).or(remembered);
        if let Some(&last) = chain.last() {
            self.checked.insert(last, state.as_ref().map(|state| state.key()));
        }
        Ok(state)
    }

    pub fn remember(&self, state: State) -> Arc<State> {
        let state = Arc::new(state);
        self.states.insert(state.key(), state.clone());
        state
    }
}
