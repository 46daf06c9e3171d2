//! Finds a client's URL and credentials in its settings and the environment.

use std::time::Duration;

use super::endpoint::Endpoint;
use super::{Connection, ModelError};

pub struct Setup<'a> {
    pub connection: &'a Connection,
    env: &'a dyn Fn(&str) -> Option<String>,
}

/// A header whose value must stay out of error messages.
pub struct Credential {
    pub header: &'static str,
    pub secret: String,
}

impl Credential {
    pub fn value(&self) -> String {
        if self.header == "authorization" { format!("Bearer {}", self.secret) } else { self.secret.clone() }
    }
}

impl<'a> Setup<'a> {
    pub fn new(connection: &'a Connection, env: &'a dyn Fn(&str) -> Option<String>) -> Result<Self, ModelError> {
        if connection.timeout == Some(Duration::ZERO) {
            return Err(ModelError::Misconfigured("set summarizer-timeout to more than 0".into()));
        }
        if connection.window == Some(0) {
            return Err(ModelError::Misconfigured("set summarizer-window to more than 0".into()));
        }
        Ok(Self { connection, env })
    }

    pub fn var(&self, name: &str) -> Option<String> {
        filled((self.env)(name).as_deref())
    }

    /// The URL that was given, else the one in `variable`, with the name of where it came from.
    pub fn url(&self, variable: &'static str) -> Option<(String, &'static str)> {
        let given = filled(self.connection.url.as_deref()).map(|url| (url, "summarizer-url"));
        given.or_else(|| Some((self.var(variable)?, variable)))
    }

    pub fn endpoint(&self, variable: &'static str, default: &str) -> Result<Endpoint, ModelError> {
        let (url, source) = self.url(variable).unwrap_or((default.into(), variable));
        Endpoint::parse(&url, source)
    }

    /// The key that was given, in the first header, else the first of the `(variable, header)` pairs that is set.
    pub fn key(&self, places: &[(&str, &'static str)]) -> Result<Option<Credential>, ModelError> {
        if let (Some(key), Some((_, header))) = (filled(self.connection.api_key.as_deref()), places.first()) {
            return credential("the API key", header, key).map(Some);
        }
        places.iter().find_map(|(variable, header)| self.header(variable, header).transpose()).transpose()
    }

    pub fn required_key(&self, places: &[(&str, &'static str)]) -> Result<Credential, ModelError> {
        self.key(places)?.ok_or_else(|| {
            let variables: Vec<_> = places.iter().map(|(variable, _)| *variable).collect();
            ModelError::Misconfigured(format!("there is no API key: set {}", variables.join(" or ")))
        })
    }

    pub fn header(&self, variable: &str, header: &'static str) -> Result<Option<Credential>, ModelError> {
        self.var(variable).map(|secret| credential(variable, header, secret)).transpose()
    }
}

fn credential(source: &str, header: &'static str, secret: String) -> Result<Credential, ModelError> {
    if !secret.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(ModelError::Misconfigured(format!("set {source} to one line of printable ASCII")));
    }
    Ok(Credential { header, secret })
}

/// Env files leave blank values and trailing newlines behind.
fn filled(value: Option<&str>) -> Option<String> {
    value.map(str::trim).filter(|value| !value.is_empty()).map(String::from)
}
