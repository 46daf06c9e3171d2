//! A provider's URL, split so that it can be extended and shown without its credentials.

use std::net::IpAddr;

use ureq::http::Uri;

use super::ModelError;

pub struct Endpoint {
    scheme: String,
    userinfo: Option<String>,
    pub host: String,
    pub port: Option<u16>,
    /// Without a trailing slash.
    pub path: String,
    pub query: Vec<String>,
}

impl Endpoint {
    /// `source` is the setting or variable to blame; the URL itself is never quoted.
    pub fn parse(url: &str, source: &str) -> Result<Self, ModelError> {
        Self::split(url)
            .ok_or_else(|| ModelError::Misconfigured(format!("set {source} to a valid http:// or https:// URL")))
    }

    fn split(url: &str) -> Option<Self> {
        let uri: Uri = url.parse().ok()?;
        let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
        let host = uri.host().filter(|host| !host.is_empty())?;
        let authority = uri.authority()?.as_str();
        let (userinfo, address) = authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
        // `Uri` takes a malformed port for none, which would send the key to the default port.
        let port = match address.strip_prefix(host)? {
            "" => None,
            port => Some(port.strip_prefix(':')?.parse().ok()?),
        };
        Some(Self {
            scheme: scheme.into(),
            userinfo: userinfo.map(String::from),
            host: host.to_ascii_lowercase(),
            port,
            path: uri.path().trim_end_matches('/').into(),
            query: uri.query().into_iter().flat_map(|query| query.split('&')).map(String::from).collect(),
        })
    }

    /// Appends `path`, less whatever start of it the URL already ends with, such as `/v1`.
    pub fn join(mut self, path: &str) -> Self {
        let mut cuts = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let shared = cuts.rfind(|&at| self.path.ends_with(&path[..at])).unwrap_or(0);
        self.path.push_str(&path[shared..]);
        self
    }

    /// The host and port, which are safe to show.
    pub fn address(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    pub fn url(&self) -> String {
        let userinfo = self.userinfo.as_ref().map(|userinfo| format!("{userinfo}@")).unwrap_or_default();
        let mark = if self.query.is_empty() { "" } else { "?" };
        format!("{}://{userinfo}{}{}{mark}{}", self.scheme, self.address(), self.path, self.query.join("&"))
    }

    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// The parts of the URL that may be credentials.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let values = self.query.iter().filter_map(|pair| pair.split_once('='));
        let values = values.filter(|(name, _)| *name != "api-version").map(|(_, value)| value);
        self.userinfo.iter().flat_map(|userinfo| userinfo.split(':')).chain(values)
    }
}
