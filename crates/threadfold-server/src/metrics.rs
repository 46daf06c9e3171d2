//! Health and Prometheus metrics. They hold counts only, so they need no token.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use threadfold::store::{Store, Traffic};
use threadfold::{Receipt, Report};

use crate::Shared;

pub struct Metrics {
    registry: Registry,
    requests: Family<[(&'static str, &'static str); 1], Counter>,
    tokens_before: Counter,
    tokens_after: Counter,
    folds: Counter,
    fallbacks: Counter,
    seconds: Histogram,
    pending: Gauge,
    is_store_up: Gauge,
    /// The number of pending reviews may have changed since it was read.
    is_pending_stale: AtomicBool,
    /// What the store has not been told yet.
    traffic: Mutex<Traffic>,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("threadfold");
        let to = &mut registry;
        Self {
            requests: add(to, "requests", "Requests, by what became of them", Family::default()),
            tokens_before: add(
                to,
                "tokens_before",
                "Input tokens that clients sent, in requests that the provider served",
                Counter::default(),
            ),
            tokens_after: add(to, "tokens_after", "Input tokens after compaction", Counter::default()),
            folds: add(to, "folds", "Folds put to use", Counter::default()),
            fallbacks: add(to, "fallbacks", "Folds that a model summarizer did not serve", Counter::default()),
            seconds: add(
                to,
                "compaction_seconds",
                "Time spent compacting a request",
                Histogram::new(exponential_buckets(0.0001, 4.0, 10)),
            ),
            pending: add(to, "pending_reviews", "Folds that wait for a reviewer", Gauge::default()),
            is_store_up: add(to, "store_up", "1 if there is a store and it answered the last check", Gauge::default()),
            is_pending_stale: AtomicBool::new(false),
            traffic: Mutex::default(),
            registry,
        }
    }
}

impl Metrics {
    pub fn count(&self, status: &'static str) {
        self.requests.get_or_create(&[("status", status)]).inc();
    }

    pub fn time(&self, elapsed: Duration) {
        self.seconds.observe(elapsed.as_secs_f64());
    }

    pub fn add_fold(&self, report: &Report) {
        self.folds.inc();
        self.fallbacks.inc_by(u64::from(report.fallback.is_some()));
    }

    pub fn add_traffic(&self, receipt: &Receipt) {
        self.tokens_before.inc_by(receipt.tokens_before as u64);
        self.tokens_after.inc_by(receipt.tokens_after as u64);
        *self.traffic.lock().unwrap_or_else(PoisonError::into_inner) += Traffic::from(receipt);
    }

    pub fn note_pending(&self) {
        self.is_pending_stale.store(true, Relaxed);
    }

    pub fn sync(&self, store: &Store) -> threadfold::Result<()> {
        let unsaved = || self.traffic.lock().unwrap_or_else(PoisonError::into_inner);
        let traffic = std::mem::take(&mut *unsaved());
        let pending =
            store.add_traffic(traffic).inspect_err(|_| *unsaved() += traffic).and_then(|()| store.count_pending());
        self.is_store_up.set(i64::from(pending.is_ok()));
        self.pending.set(pending? as i64);
        Ok(())
    }
}

pub async fn expose(State(app): Shared) -> impl IntoResponse {
    if app.metrics.is_pending_stale.swap(false, Relaxed) {
        app.sync();
    }
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, &app.metrics.registry);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}

/// 200 for as long as requests are served, which they are with the store down.
pub async fn health(State(app): Shared) -> impl IntoResponse {
    let store = app.compactor.store().map(|_| if app.metrics.is_store_up.get() == 1 { "up" } else { "down" });
    Json(serde_json::json!({"status": "ok", "version": env!("CARGO_PKG_VERSION"), "store": store}))
}
