//! What the engine gets from this crate: a model, embeddings and the caller's own functions.

use std::sync::Arc;
use std::time::Duration;

use threadfold_core::summary::Digest;
use threadfold_core::{
    Detector, Error, Estimate, Fallback, Host, Key, MakeJob, Redactor, Result, Role, Settings, Summarized,
};

use crate::ahead::Ahead;
use crate::masking::Masking;
use crate::model::{self, Connection, ModelError, Summarizer};
use crate::runner::Runner;

const DEFAULT_CONCURRENCY: usize = 4;

pub type Scorer = dyn Fn(Role, &str) -> f32 + Send + Sync;

#[derive(Clone, Default)]
pub struct Services {
    pub runner: Option<Arc<Runner>>,
    pub scorer: Option<Arc<Scorer>>,
    pub redactor: Redactor,
    /// The summarizer as it was given, before any masking.
    summarizer: Option<Arc<dyn Summarizer>>,
    #[cfg(feature = "topics")]
    embedder: Arc<std::sync::OnceLock<threadfold_topics::Embedder>>,
    pub ahead: Arc<Ahead>,
}

/// Connects to the model that the settings name, if they name one.
pub fn connect(spec: &str, settings: &Settings) -> Result<Arc<dyn Summarizer>> {
    let connection = Connection {
        url: settings.summarizer_url.clone(),
        timeout: settings.summarizer_timeout.map(Duration::from_secs_f64),
        window: stated_window(settings),
        ..Connection::default()
    };
    model::connect(spec, &connection).map_err(|error| Error::Settings(error.to_string()))
}

fn stated_window(settings: &Settings) -> Option<usize> {
    match settings.summarizer_window {
        Some(crate::Size::Tokens(tokens)) => Some(tokens),
        _ => None,
    }
}

impl Services {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut services = Self { redactor: Redactor::new(settings)?, ..Self::default() };
        if let Some(spec) = settings.summarizer.as_deref().filter(|&spec| spec != "builtin") {
            services.use_summarizer(connect(spec, settings)?, settings);
        }
        Ok(services)
    }

    pub fn redactor_for(&self, settings: &Settings) -> Redactor {
        self.redactor.for_tenant(settings.tenant_name())
    }

    #[cfg(feature = "topics")]
    pub fn embedder(&self, settings: &Settings) -> Result<&threadfold_topics::Embedder> {
        if let Some(embedder) = self.embedder.get() {
            return Ok(embedder);
        }
        let name = settings.embedding_model.as_deref().unwrap_or(threadfold_topics::DEFAULT_MODEL);
        let loaded = threadfold_topics::Embedder::load(name).map_err(|error| Error::Settings(error.to_string()))?;
        Ok(self.embedder.get_or_init(|| loaded))
    }

    pub fn use_summarizer(&mut self, summarizer: Arc<dyn Summarizer>, settings: &Settings) {
        // Ollama queues what it cannot run at once, and the wait would count against the timeout.
        let default = if summarizer.name().starts_with("ollama") { 1 } else { DEFAULT_CONCURRENCY };
        let masking = Masking { inner: summarizer.clone(), redactor: self.redactor.clone() };
        self.runner =
            Some(Arc::new(Runner::new(Arc::new(masking), settings.summarizer_concurrency.unwrap_or(default))));
        self.summarizer = Some(summarizer);
    }

    pub fn use_detector(&mut self, detector: Arc<Detector>, settings: &Settings) {
        self.redactor = self.redactor.clone().with_detector(detector);
        if let Some(summarizer) = self.summarizer.take() {
            self.use_summarizer(summarizer, settings);
        }
    }
}

/// The services as one call uses them.
pub struct Call<'c> {
    pub services: &'c Services,
    pub settings: &'c Settings,
    /// The keys of a live conversation.
    pub chain: Option<&'c [Key]>,
    pub estimate: Estimate,
    pub may_fold: bool,
    /// A model's fold could not be made again the same way, so none is used that cannot be recorded.
    pub is_store_down: bool,
}

impl<'c> Call<'c> {
    /// For a single fold that nothing holds back.
    pub fn once(services: &'c Services, settings: &'c Settings) -> Self {
        Self { services, settings, chain: None, estimate: Estimate::default(), may_fold: true, is_store_down: false }
    }

    fn fall_back(&self, error: &ModelError, previous: Option<&Digest>) -> Result<Summarized> {
        // A live conversation goes on whatever is wrong; a single run has someone at hand to put it right.
        let is_misconfigured = matches!(error, ModelError::Misconfigured(_));
        if self.settings.fallback == Some(Fallback::Error) || (is_misconfigured && self.chain.is_none()) {
            return Err(Error::Summarizer(error.to_string()));
        }
        let warning = format!("the fallback served, because {error}");
        log::log!(if is_misconfigured { log::Level::Error } else { log::Level::Warn }, "{warning}");
        let digest = previous.cloned().map(Digest::without_run);
        Ok(Summarized { digest, fallback: Some(error.to_string()), has_failed: true, warnings: vec![warning] })
    }
}

impl Host for Call<'_> {
    fn estimate(&self) -> Estimate {
        self.estimate
    }

    fn may_fold(&self) -> bool {
        self.may_fold
    }

    fn summarizer(&self) -> Option<String> {
        self.services.runner.as_ref().map(|runner| runner.summarizer.name())
    }

    fn summarize(&self, job: &MakeJob, previous: Option<&Digest>) -> Result<Summarized> {
        let Some(runner) = &self.services.runner else { return Ok(Summarized::default()) };
        let without_model = |why: &str| {
            Ok(Summarized {
                digest: previous.cloned().map(Digest::without_run),
                fallback: Some(why.into()),
                ..Summarized::default()
            })
        };
        let run = || runner.digest(stated_window(self.settings), &|window| job(window, previous)).map(Arc::new);
        let finished = match self.chain {
            _ if self.is_store_down => return without_model("the store is down"),
            Some(chain) if self.settings.wait == Some(false) => match self.services.ahead.latest(chain, previous) {
                Some(finished) => finished,
                None => return without_model("the model's summary was not ready"),
            },
            Some(_) => match job(None, previous) {
                Ok(job) => runner.shared(job.key().then(&previous.map(|digest| digest.key).unwrap_or_default().0), run),
                Err(_) => run(),
            },
            None => run(),
        };
        match finished {
            Ok(digest) => Ok(Summarized { digest: Some(Arc::unwrap_or_clone(digest)), ..Summarized::default() }),
            Err(error) => self.fall_back(&error, previous),
        }
    }

    #[cfg(feature = "topics")]
    fn cluster(&self, texts: &[String], count: Option<usize>) -> Result<Vec<usize>> {
        let vectors = self.services.embedder(self.settings)?.embed(texts);
        Ok(threadfold_topics::cluster(&vectors.map_err(|error| Error::Settings(error.to_string()))?, count))
    }

    fn importance(&self, role: Role, text: &str) -> Option<f32> {
        self.services.scorer.as_ref().map(|scorer| scorer(role, text))
    }
}
