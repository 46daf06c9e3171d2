//! Posts JSON to one endpoint, with timeouts, retries and a limit on the reply.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error, Timeout};

use super::endpoint::Endpoint;
use super::failure::Rejection;
use super::retry::{self, Retries};
use super::setup::Credential;
use super::{ModelError, ModelRequest, redact};

const HOSTED_TIMEOUT: Duration = Duration::from_secs(120);
/// A model on a CPU takes minutes.
pub const LOCAL_TIMEOUT: Duration = Duration::from_secs(900);
/// Keeps the deadline from overflowing the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: u64 = 4 << 20;

pub struct Http {
    agent: Agent,
    endpoint: Endpoint,
    headers: Vec<(&'static str, String)>,
    secrets: Vec<String>,
    timeout: Duration,
}

impl Http {
    pub fn new(endpoint: Endpoint, credentials: Vec<Credential>, timeout: Option<Duration>) -> Self {
        let default = if endpoint.is_loopback() { LOCAL_TIMEOUT } else { HOSTED_TIMEOUT };
        let timeout = timeout.unwrap_or(default).min(LONGEST_TIMEOUT);
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is much lighter to build than aws-lc")]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(ring);
        let mut config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirect would take the key and the conversation to a place that nobody chose.
            .max_redirects(0)
            .timeout_global(Some(timeout))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .user_agent(concat!("threadfold/", env!("CARGO_PKG_VERSION")));
        if endpoint.is_loopback() {
            config = config.proxy(None);
        }
        let headers = credentials.iter().map(|credential| (credential.header, credential.value())).collect();
        let keys = credentials.into_iter().map(|credential| credential.secret);
        let secrets = keys.chain(endpoint.secrets().map(String::from)).collect();
        Self { agent: config.build().into(), endpoint, headers, secrets, timeout }
    }

    pub fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Starts one completion. However many requests it takes, they share one allowance of retries.
    pub fn call<'a>(&'a self, request: &'a ModelRequest) -> Call<'a> {
        Call { http: self, request, retries: Retries::default() }
    }

    fn send(&self, body: &str) -> Result<Response<Vec<u8>>, Error> {
        let mut request = self.agent.post(self.endpoint.url()).content_type("application/json");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let (head, mut body) = request.send(body)?.into_parts();
        Ok(Response::from_parts(head, body.with_config().limit(MAX_REPLY_BYTES).read_to_vec()?))
    }
}

pub struct Call<'a> {
    http: &'a Http,
    request: &'a ModelRequest,
    retries: Retries,
}

impl Call<'_> {
    pub fn post(&mut self, body: &Value) -> Result<Value, ModelError> {
        self.try_post(body)?.map_err(|rejection| self.explain(&rejection))
    }

    /// Leaves a rejection to the caller, which may be able to amend the body.
    pub fn try_post(&mut self, body: &Value) -> Result<Result<Value, Rejection>, ModelError> {
        let body = body.to_string();
        loop {
            let (outcome, again, hint) = match self.http.send(&body) {
                Ok(response) => {
                    let (status, headers) = (response.status(), response.headers());
                    let json = serde_json::from_slice::<Value>(response.body()).ok().filter(Value::is_object);
                    // Some gateways report an error with status 200.
                    if status.is_success() && json.as_ref().is_none_or(|json| json["error"].is_null()) {
                        let not_json = || format!("{} did not answer with a JSON object", self.address());
                        return json.map(Ok).ok_or_else(|| ModelError::BadReply(not_json()));
                    }
                    let rejection = Rejection::new(status.as_u16(), json, response.body());
                    let again = retry::verdict(headers).unwrap_or(rejection.is_transient());
                    (Ok(Err(rejection)), again, retry::hint(headers))
                }
                Err(error) => {
                    let (error, again) = self.broken(&error);
                    (Err(error), again, None)
                }
            };
            match self.retries.next(again, hint) {
                Some(delay) => std::thread::sleep(delay),
                None => return outcome,
            }
        }
    }

    pub fn explain(&self, rejection: &Rejection) -> ModelError {
        rejection.to_error(&self.address(), &self.quote(&rejection.message))
    }

    /// What went wrong below HTTP, and whether to try again.
    fn broken(&self, error: &Error) -> (ModelError, bool) {
        let address = self.address();
        let detail = format!("the connection to {address} failed: {}", self.quote(&error.to_string()));
        match error {
            Error::BodyExceedsLimit(_) => {
                (ModelError::BadReply(format!("{address} sent more than {} MiB", MAX_REPLY_BYTES >> 20)), false)
            }
            // Trying again would triple the longest wait that the user allowed.
            Error::Timeout(stage) if *stage != Timeout::Connect => {
                let detail = format!("{address} did not answer in {:?} (summarizer-timeout)", self.http.timeout);
                (ModelError::Unavailable(detail), false)
            }
            Error::Rustls(_) | Error::Tls(_) => (ModelError::Misconfigured(detail), false),
            // This is how rustls reports a bad certificate, or a server that does not speak TLS.
            Error::Io(error) if error.kind() == ErrorKind::InvalidData => (ModelError::Misconfigured(detail), false),
            _ => (ModelError::Unavailable(detail), true),
        }
    }

    fn address(&self) -> String {
        self.http.endpoint.address()
    }

    fn quote(&self, message: &str) -> String {
        redact::quote(message, &self.http.secrets, self.request)
    }
}
