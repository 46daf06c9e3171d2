//! threadfold's drop-in proxy, HTTP API and review page. All compaction is the library's.

mod admin;
mod api;
mod body;
mod connections;
mod failure;
mod guard;
mod logs;
mod metrics;
mod proxy;
mod relay;
mod scan;
mod upstream;

pub use guard::Token;

use std::io;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use threadfold::{Compactor, Settings};

use guard::Guard;
use metrics::Metrics;
use upstream::Upstream;

/// How often traffic totals go to the store, and the count of pending reviews comes from it.
const SYNC_INTERVAL: Duration = Duration::from_secs(15);

pub struct Config {
    pub listen: SocketAddr,
    /// An origin, with an optional path prefix. With none, only the API and the page are served.
    pub upstream: Option<String>,
    pub settings: Settings,
    /// With none, one is made at the start.
    pub tokens: Vec<Token>,
    /// Host names, besides localhost and IP addresses, that requests and their origins may have.
    pub allowed_hosts: Vec<String>,
    pub log_level: log::LevelFilter,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Config(String),
    #[error(transparent)]
    Compactor(#[from] threadfold::Error),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

struct App {
    compactor: Compactor,
    upstream: Option<Upstream>,
    guard: Guard,
    metrics: Metrics,
    bodies: body::Allowance,
}

type Shared = axum::extract::State<Arc<App>>;

impl App {
    /// Does work that blocks, while another thread serves this one's connections. It starts at once, where a pool's
    /// thread would first have to wake.
    fn blocking<T>(&self, work: impl FnOnce(&Self) -> threadfold::Result<T>) -> threadfold::Result<T> {
        let done = tokio::task::block_in_place(|| catch_unwind(AssertUnwindSafe(|| work(self))));
        done.unwrap_or_else(|_| Err(threadfold::Error::Check("it failed unexpectedly".into())))
    }

    fn sync(&self) {
        let synced = self.blocking(|app| app.compactor.store().map_or(Ok(()), |store| app.metrics.sync(store)));
        synced.unwrap_or_else(|error| log::error!("{error}"));
    }
}

/// Serves until SIGINT or SIGTERM, then lets the requests under way finish. `ready` gets the address and the link
/// to the page.
pub fn serve(config: Config, ready: impl FnOnce(SocketAddr, &str)) -> Result<(), Error> {
    logs::install(config.log_level);
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    share_heaps();
    let settings = Settings { wait: config.settings.wait.or(Some(false)), ..config.settings };
    let (guard, made_token) = Guard::new(config.tokens, config.allowed_hosts, config.listen)?;
    let upstream = config.upstream.as_deref().map(Upstream::new).transpose()?;
    // Held here, since a PostgreSQL connection may not be closed from inside the runtime.
    let app = Arc::new(App {
        compactor: Compactor::new(settings)?,
        upstream,
        guard,
        metrics: Metrics::default(),
        bodies: body::Allowance::default(),
    });
    app.compactor.warm_up()?;

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    runtime.block_on(async {
        let listener =
            tokio::net::TcpListener::bind(config.listen).await.map_err(|error| Error::Listen(config.listen, error))?;
        let (address, stop) = (listener.local_addr()?, connections::stop_signal()?);
        // Health must be right from the first request.
        app.sync();
        ready(
            address,
            &format!("http://{address}{}?token={}", admin::PAGE, made_token.as_deref().unwrap_or("YOUR_TOKEN")),
        );
        let syncing = app.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SYNC_INTERVAL).await;
                syncing.sync();
            }
        });
        connections::accept(listener, router(&app), stop).await;
        app.sync();
        Ok::<(), Error>(())
    })?;
    runtime.shutdown_timeout(Duration::from_secs(1));
    Ok(())
}

/// glibc would give threads eight heaps for each core, and each heap keeps what its largest fold took.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "the call takes two numbers, and locks what it changes")]
fn share_heaps() {
    unsafe { libc::mallopt(libc::M_ARENA_MAX, cores().try_into().unwrap_or(1)) };
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn router(app: &Arc<App>) -> Router {
    Router::new()
        .route("/v1/compact", post(api::compact))
        .route("/threadfold/openapi.json", get(api::description))
        .route("/threadfold/health", get(metrics::health))
        .route("/threadfold/metrics", get(metrics::expose))
        .merge(admin::routes(app))
        .fallback(proxy::handle)
        .layer(axum::middleware::from_fn_with_state(app.clone(), guard::check_site))
        .with_state(app.clone())
}
