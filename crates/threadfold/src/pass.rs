//! One request on its way through a compactor: find its state, fold, pass the gate, record.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use threadfold_core::{Error, History, Key, Outcome, Report, Result, Settings, State};

use crate::Compactor;
use crate::archived::withheld_settings;
use crate::gate::Gate;
use crate::services::Call;
use crate::sizes::{Known, Receipt, Sizes};
use crate::store::{NewFold, Status, Store};

/// A rival's fold is taken up; only one that does not fit is replaced, so this is never reached in practice.
const MOST_ROUNDS: usize = 4;

pub struct Pass<'p, 'a> {
    compactor: &'p Compactor,
    history: &'p History<'a>,
    settings: Cow<'p, Settings>,
    is_live: bool,
    chain: OnceCell<Vec<Key>>,
    gate: Gate,
    known: Known,
    /// Nothing is archived or held.
    pub is_trial: bool,
    pub warnings: Vec<String>,
    /// The fold that the conversation waits for.
    pub awaiting_review: Option<String>,
}

/// What became of a new state.
enum Recorded {
    Stands,
    Held(String),
    /// Another process recorded one for the same request first.
    Beaten(Box<State>),
}

impl Recorded {
    fn against(rival: Option<State>) -> Self {
        rival.map(Box::new).map_or(Self::Stands, Self::Beaten)
    }
}

impl<'p, 'a> Pass<'p, 'a> {
    pub fn new(compactor: &'p Compactor, history: &'p History<'a>, settings: Cow<'p, Settings>, is_live: bool) -> Self {
        Self {
            compactor,
            history,
            settings,
            is_live,
            chain: OnceCell::new(),
            gate: Gate::default(),
            known: Known::default(),
            is_trial: false,
            warnings: Vec::new(),
            awaiting_review: None,
        }
    }

    fn chain(&self) -> &[Key] {
        self.chain.get_or_init(|| self.history.chain(self.settings.tenant_name()))
    }

    pub fn run(&mut self, saved: Option<&State>) -> Result<Outcome<'a>> {
        let mut state = if self.is_live { self.find_state(saved)? } else { None };
        if self.is_live {
            self.known = self.compactor.sizes.find(self.chain(), self.history.model.as_deref());
        }
        let approved = self.open_gate(&mut state)?;
        for _ in 0..MOST_ROUNDS {
            let mut outcome = match self.advance(state.as_deref()) {
                Err(Error::CannotFit { .. }) if self.known.estimate.cap.take().is_some() => continue,
                outcome => outcome?,
            };
            let recorded = if outcome.is_new && !self.is_trial {
                self.record(&mut outcome, state.as_deref())?
            } else {
                Recorded::Stands
            };
            match recorded {
                Recorded::Held(id) => self.awaiting_review = Some(id),
                Recorded::Beaten(rival) => state = Some(self.compactor.ledger.remember(*rival)),
                Recorded::Stands => {
                    outcome.report = outcome.report.or(approved);
                    return self.admit(outcome);
                }
            }
        }
        Err(Error::Store("other processes keep replacing this conversation's fold".into()))
    }

    /// Prices the request, remembers its size, and starts the model on the next fold if that is near.
    pub fn conclude(&self, request: &str, outcome: &Outcome) -> Receipt {
        let (services, estimate, counted) = (&self.compactor.services, self.known.estimate, outcome.outgoing.tokens);
        let mut receipt = Receipt {
            tokens_before: estimate.corrected(self.history.usage().total()),
            tokens_after: estimate.corrected(counted),
            ..Receipt::default()
        };
        let Some(&key) = self.is_live.then(|| self.chain().last()).flatten().filter(|_| !self.history.is_server_held())
        else {
            return receipt;
        };
        let key = Sizes::key(key, self.history.model.as_deref());
        receipt = Receipt {
            key,
            counted,
            fixed: self.history.fixed_tokens(),
            least_correction: 100.0 / self.history.counter.percent as f64,
            ..receipt
        };
        self.compactor.sizes.record(&mut receipt, self.known, outcome.report.is_some());
        let was_late = outcome.report.as_ref().is_some_and(|report| report.fallback.is_some());
        if services.runner.is_some() && self.settings.wait == Some(false) && (outcome.is_fold_near || was_late) {
            services.ahead.start(services, request, &self.settings, self.chain(), outcome.state.as_ref(), estimate);
        }
        receipt
    }

    fn find_state(&mut self, saved: Option<&State>) -> Result<Option<Arc<State>>> {
        if let Some(state) = saved.and_then(|state| state.for_chain(self.chain())) {
            return Ok(Some(Arc::new(state)));
        }
        let mut warnings = Vec::new();
        let state = self.compactor.ledger.find(self.chain(), &mut warnings);
        self.warnings = warnings;
        state
    }

    /// Takes in what reviewers have decided. Returns the event of an approved fold that takes effect now.
    fn open_gate(&mut self, state: &mut Option<Arc<State>>) -> Result<Option<Report>> {
        let ledger = &self.compactor.ledger;
        let Some(store) = ledger.store.as_ref().filter(|_| self.settings.has_review() && !self.is_trial) else {
            return Ok(None);
        };
        self.gate = Gate::of(store, self.chain())?;
        self.settings.to_mut().pin.extend(self.gate.pins());
        self.awaiting_review = self.gate.pending().map(|entry| entry.compression_id.clone());
        let (turns, key) = (self.history.len(), self.chain().last().copied().unwrap_or_default());
        let is_due = |entry: &&crate::store::FoldEntry| match state.as_deref() {
            _ if !self.is_live => entry.turns == turns,
            Some(state) => state.fold_id() != entry.compression_id && state.turns() <= entry.turns,
            None => true,
        };
        let Some(entry) = self.gate.approved().filter(is_due) else { return Ok(None) };
        let (event, approved) = store.reviewed(entry)?;
        let approved = approved.postponed(self.history, key);
        *state = Some(if self.is_live {
            let rival = store.record_state(&approved, state.as_deref().map(State::fold_id))?;
            ledger.remember(rival.unwrap_or(approved))
        } else {
            Arc::new(approved)
        });
        Ok(Some(event))
    }

    fn advance(&self, state: Option<&State>) -> Result<Outcome<'a>> {
        let (compactor, settings) = (self.compactor, self.settings.as_ref());
        let host = Call {
            services: &compactor.services,
            settings,
            chain: self.is_live.then(|| self.chain()),
            estimate: self.known.estimate,
            may_fold: self.awaiting_review.is_none(),
            is_store_down: !self.warnings.is_empty(),
        };
        match self.is_live {
            true => threadfold_core::prepare(self.history, self.chain(), state, settings, &compactor.indexes, &host),
            false => threadfold_core::compact(self.history, state, settings, &host),
        }
    }

    /// Commits a new state before it is used.
    fn record(&mut self, outcome: &mut Outcome<'a>, previous: Option<&State>) -> Result<Recorded> {
        let ledger = &self.compactor.ledger;
        let mut warnings = std::mem::take(&mut self.warnings);
        let recorded = ledger.try_store(&mut warnings, |store| self.commit(store, outcome, previous));
        self.warnings = warnings;
        let recorded = match recorded? {
            Some(recorded) => recorded,
            // One call may ask for more than its compactor does.
            None if self.settings.require_audit || self.settings.has_review() => {
                return Err(Error::Store("the fold could not be archived".into()));
            }
            None => Recorded::Stands,
        };
        if let (true, Recorded::Stands, Some(state)) = (self.is_live, &recorded, &outcome.state) {
            ledger.remember(state.clone());
        }
        Ok(recorded)
    }

    fn commit(&self, store: &Store, outcome: &mut Outcome<'a>, previous: Option<&State>) -> Result<Recorded> {
        let (settings, history) = (self.settings.as_ref(), self.history);
        let review = match outcome.state.as_ref().filter(|_| outcome.report.is_some() && settings.has_review()) {
            Some(state) => self.gate.hold(store, history, state, settings)?,
            None => None,
        };
        outcome.number_attempt(history, self.is_live, self.gate.rejections(), review.is_some());
        let Some(state) = &outcome.state else { return Ok(Recorded::Stands) };
        let replaces = previous.filter(|previous| previous.key() == state.key()).map(State::fold_id);
        let Some(report) = &mut outcome.report else {
            return store.record_state(state, replaces).map(Recorded::against);
        };
        let mut stamped = report.clone();
        stamped.time = Some(jiff::Timestamp::now());
        stamped.withheld_settings = withheld_settings(settings, self.compactor.services.redactor.has_detector());
        let fold = NewFold {
            history,
            chain: self.chain(),
            state,
            report: &stamped,
            tenant: settings.tenant_name(),
            label: settings.label.as_deref().unwrap_or_default(),
            is_live: self.is_live,
            status: match review {
                Some(_) => Status::Pending,
                None if settings.shadow => Status::Shadow,
                None => Status::Used,
            },
            review,
        };
        if fold.status == Status::Pending {
            return store.hold_fold(&fold).map(Recorded::Held);
        }
        let rival = store.record_fold(&fold, replaces)?;
        *report = stamped;
        Ok(Recorded::against(rival))
    }

    /// While a fold waits, the request may pass its budget, but only as far as the model is known to allow.
    fn admit(&mut self, outcome: Outcome<'a>) -> Result<Outcome<'a>> {
        if let Some(id) = &self.awaiting_review {
            let budget = self.history.budget(&self.settings)?;
            let most = self.history.window().filter(|_| self.is_live).map_or(budget, |window| window.max(budget));
            if self.known.estimate.corrected(outcome.outgoing.tokens) > most {
                return Err(Error::AwaitingReview(id.clone()));
            }
            self.warnings.push(format!("fold {id} is awaiting review, so the request may be over its budget"));
        }
        Ok(outcome)
    }
}
