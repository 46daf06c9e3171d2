//! Blocking clients for the models that write summaries. `docs/providers.md` describes what they send.

mod anthropic;
mod azure;
mod chat;
mod endpoint;
mod failure;
mod http;
mod ollama;
mod openai;
mod redact;
mod reply;
mod retry;
mod schema;
mod setup;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use setup::Setup;

/// One question to a model.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelRequest {
    pub system: String,
    pub prompt: String,
    /// The JSON Schema of the reply, or `null` for free text.
    pub schema: serde_json::Value,
    /// The cap on output, which includes any reasoning.
    pub max_tokens: usize,
    /// An o200k estimate of `system` and `prompt`, by which silent truncation is noticed.
    pub input_tokens: usize,
}

/// A model's finished answer. Its text has not been checked against the schema.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModelReply {
    pub text: String,
    /// As the provider reported it.
    pub model: Option<String>,
    pub input_tokens: Option<usize>,
    pub output_tokens: Option<usize>,
}

impl From<String> for ModelReply {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Why there is no answer, sorted by what the caller can do about it.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// Nothing will work until someone changes a setting or the account.
    #[error("the summarizer is misconfigured: {0}")]
    Misconfigured(String),
    /// The same request may work later.
    #[error("the summarizer is unavailable: {0}")]
    Unavailable(String),
    /// The model answered, but with nothing usable.
    #[error("the summarizer's reply is unusable: {0}")]
    BadReply(String),
    /// A shorter prompt may work.
    #[error("the prompt is too long for the summarizer: {0}")]
    TooLong(String),
}

/// A model that can write summaries. Any `Fn(&ModelRequest) -> Result<String, String>` is one.
pub trait Summarizer: Send + Sync {
    /// A label for reports, such as `openai:gpt-6-luna`.
    fn name(&self) -> String;

    /// The tokens that prompt and reply may take together, if known.
    fn window(&self) -> Option<usize> {
        None
    }

    /// A stand-in for one fold. It is asked for on the thread that wants the fold, before the requests go to other
    /// threads, so it can carry that caller's event loop or cancellation to them.
    fn for_this_thread(&self) -> Option<Arc<dyn Summarizer>> {
        None
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError>;
}

impl<F: Fn(&ModelRequest) -> Result<String, String> + Send + Sync> Summarizer for F {
    fn name(&self) -> String {
        "function".into()
    }

    fn complete(&self, request: &ModelRequest) -> Result<ModelReply, ModelError> {
        self(request).map(ModelReply::from).map_err(ModelError::Unavailable)
    }
}

/// How to reach a provider. What is set here overrides the environment.
#[derive(Clone, Default)]
pub struct Connection {
    pub url: Option<String>,
    /// The limit for one HTTP request.
    pub timeout: Option<Duration>,
    /// The model's context window in tokens.
    pub window: Option<usize>,
    pub api_key: Option<String>,
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A URL can carry credentials too.
        let url = self.url.as_deref().map(|url| if url.contains(['@', '?']) { redact::HIDDEN } else { url });
        f.debug_struct("Connection")
            .field("url", &url)
            .field("timeout", &self.timeout)
            .field("window", &self.window)
            .field("api_key", &self.api_key.as_ref().map(|_| redact::HIDDEN))
            .finish()
    }
}

/// Makes a client for `openai[:MODEL]`, `azure:DEPLOYMENT`, `anthropic[:MODEL]` or `ollama:MODEL`, without using
/// the network.
pub fn connect(spec: &str, connection: &Connection) -> Result<Arc<dyn Summarizer>, ModelError> {
    connect_with(spec, connection, &|name| std::env::var(name).ok())
}

/// [`connect`] with `env` in place of the process's variables, for tests.
#[doc(hidden)]
pub fn connect_with(
    spec: &str,
    connection: &Connection,
    env: &dyn Fn(&str) -> Option<String>,
) -> Result<Arc<dyn Summarizer>, ModelError> {
    let setup = Setup::new(connection, env)?;
    let (provider, model) = match spec.trim().split_once(':') {
        Some((provider, model)) => (provider, Some(model.trim())),
        None => (spec.trim(), None),
    };
    Ok(match (provider, model) {
        ("openai", model) if model != Some("") => Arc::new(openai::connect(model, &setup)?),
        ("anthropic", model) if model != Some("") => Arc::new(anthropic::connect(model, &setup)?),
        ("azure", Some(deployment)) if !deployment.is_empty() => Arc::new(azure::connect(deployment, &setup)?),
        ("ollama", Some(model)) if !model.is_empty() => Arc::new(ollama::connect(model, &setup)?),
        // The spec is not quoted, since it may be a key or URL given in the wrong place.
        _ => {
            let forms = "openai[:MODEL], azure:DEPLOYMENT, anthropic[:MODEL] or ollama:MODEL";
            return Err(ModelError::Misconfigured(format!("set summarizer to {forms}")));
        }
    })
}
