//! Who may ask: checks of Host and Origin, against web pages, and tokens, for the page and the store.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, COOKIE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;

use crate::failure::Failure;
use crate::{Error, Shared};

pub const COOKIE_NAME: &str = "threadfold";
const SHORTEST_SECRET: usize = 16;

/// A reviewer's name and secret, written `NAME=SECRET`.
#[derive(Clone)]
pub struct Token {
    name: String,
    /// Compared in constant time.
    secret: blake3::Hash,
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_secret = |secret: &str| {
            secret.len() >= SHORTEST_SECRET
                && secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let parts = text.split_once('=').filter(|(name, secret)| !name.is_empty() && is_secret(secret));
        let wrong = || {
            Error::Config(format!(
                "a token is NAME=SECRET, with {SHORTEST_SECRET} or more letters, digits, '-', '_' or '.' in the secret"
            ))
        };
        parts
            .map(|(name, secret)| Self { name: name.to_owned(), secret: blake3::hash(secret.as_bytes()) })
            .ok_or_else(wrong)
    }
}

/// The name of the token that a request came with.
#[derive(Clone)]
pub struct Reviewer(pub String);

pub struct Guard {
    tokens: Vec<Token>,
    allowed_hosts: Vec<String>,
    is_loopback: bool,
}

fn header(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host_name(address: &str) -> Option<String> {
    Some(address.parse::<Uri>().ok()?.host()?.trim_matches(['[', ']']).to_ascii_lowercase())
}

fn forbidden(what: &str) -> Failure {
    Failure::new(StatusCode::FORBIDDEN, "forbidden", format!("this {what} is not allowed; see allow-host"))
}

impl Guard {
    /// Also returns the secret that it made, if it was given no token.
    pub fn new(
        mut tokens: Vec<Token>,
        allowed_hosts: Vec<String>,
        listen: SocketAddr,
    ) -> Result<(Self, Option<String>), Error> {
        let mut made = None;
        if tokens.is_empty() {
            let mut random = [0; 32];
            getrandom::fill(&mut random).map_err(|error| Error::Config(format!("no token could be made: {error}")))?;
            tokens
                .push(format!("admin={}", made.insert(blake3::Hash::from(random).to_hex()[..32].to_owned())).parse()?);
        }
        let allowed_hosts = allowed_hosts
            .iter()
            .map(|host| host_name(host).ok_or(Error::Config(format!("\"{host}\" is not a host name"))));
        Ok((
            Self {
                tokens,
                allowed_hosts: allowed_hosts.collect::<Result<_, _>>()?,
                is_loopback: listen.ip().is_loopback(),
            },
            made,
        ))
    }

    fn is_named(&self, host: &str) -> bool {
        host == "localhost" || self.allowed_hosts.iter().any(|allowed| allowed == host)
    }

    /// Only a name can be made to point here by someone else's DNS; an address cannot.
    fn check_host(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let is_ours = |host: &str| {
            host.starts_with("127.0.0.1:")
                || host_name(host).is_some_and(|host| host.parse::<IpAddr>().is_ok() || self.is_named(&host))
        };
        if header(headers, HOST).is_none_or(is_ours) { Ok(()) } else { Err(forbidden("Host")) }
    }

    pub fn reviewer(&self, secret: &str) -> Option<Reviewer> {
        let secret = blake3::hash(secret.as_bytes());
        self.tokens.iter().find(|token| token.secret == secret).map(|token| Reviewer(token.name.clone()))
    }

    /// For the page and the store: our own host, our own origin, and a token.
    pub fn admit(&self, headers: &HeaderMap, link_token: Option<&str>) -> Result<Reviewer, Failure> {
        self.check_host(headers)?;
        let is_own = |origin: &str| origin.split_once("://").map(|(_, address)| address) == header(headers, HOST);
        if !header(headers, ORIGIN).is_none_or(is_own) {
            return Err(forbidden("Origin"));
        }
        let bearer = header(headers, AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
        let cookies = header(headers, COOKIE).unwrap_or_default().split(';');
        let cookies = cookies.filter_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='));
        let reviewer = link_token.into_iter().chain(bearer).chain(cookies).find_map(|secret| self.reviewer(secret));
        reviewer.ok_or(Failure::new(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "open the link that the server printed at its start, or send a token as Bearer",
        ))
    }
}

/// Keeps other sites' pages from using the upstream, the summarizer's key and the store through a visitor's browser.
pub async fn check_site(State(app): Shared, request: Request, next: Next) -> Result<Response, Failure> {
    let (guard, headers) = (&app.guard, request.headers());
    // Told to listen beyond this machine, the proxy is reached by names that it cannot know.
    if guard.is_loopback {
        guard.check_host(headers)?;
    }
    let is_near = |origin: &str| {
        let is_own = guard.check_host(headers).is_ok()
            && origin.split_once("://").map(|(_, address)| address) == header(headers, HOST);
        is_own
            || host_name(origin).is_some_and(|host| {
                guard.is_named(&host) || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
            })
    };
    if header(headers, ORIGIN).is_none_or(is_near) { Ok(next.run(request).await) } else { Err(forbidden("Origin")) }
}
