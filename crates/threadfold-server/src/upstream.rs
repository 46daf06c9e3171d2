//! The one server that requests go to.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::{CONNECTION, EXPECT, HOST};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::Error;
use crate::failure::Failure;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// As long as the providers' SDKs wait, for a response to start or for its next part.
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(600);
/// Under the idle limit of common servers, so that a pooled connection is seldom one that they just closed.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(4);
const HOP_BY_HOP: [&str; 8] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub struct Upstream {
    /// The origin and path prefix, with no slash at its end.
    base: String,
    client: Client<HttpsConnector<HttpConnector>, Body>,
}

impl Upstream {
    pub fn new(url: &str) -> Result<Self, Error> {
        let is_origin = |uri: Uri| {
            matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some() && !url.contains(['@', '?', '#'])
        };
        if !url.parse().is_ok_and(is_origin) {
            return Err(Error::Config(
                "upstream is an origin such as https://api.openai.com, with an optional path prefix and no credentials"
                    .into(),
            ));
        }
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        #[allow(deprecated)] // ring needs no C toolchain beyond cc, and the model clients use it already.
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = HttpsConnectorBuilder::new().with_provider_and_platform_verifier(provider)?;
        let connector = tls.https_or_http().enable_http1().wrap_connector(tcp);
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
            .build(connector);
        Ok(Self { base: url.trim_end_matches('/').to_owned(), client })
    }

    /// Only the path and query of a request choose where it goes, and they cannot leave the prefix.
    fn target(&self, uri: &Uri) -> Option<Uri> {
        let path = uri.path().to_ascii_lowercase().replace("%2e", ".").replace("%2f", "/").replace("%5c", "/");
        let stays_inside = path.starts_with('/') && !path.split(['/', '\\', ';']).any(|segment| segment == "..");
        // A base URL copied from an SDK's settings ends in the /v1 that clients send too.
        let base = self.base.strip_suffix("/v1").filter(|_| path.starts_with("/v1/")).unwrap_or(&self.base);
        format!("{base}{}", uri.path_and_query().filter(|_| stays_inside)?).parse().ok()
    }

    /// Sends a request once. Dropping the future, or the response, cancels it.
    pub async fn send(&self, parts: &Parts, mut headers: HeaderMap, body: Body) -> Result<Response<Incoming>, Failure> {
        remove_hop_by_hop(&mut headers);
        let ours: Vec<HeaderName> =
            headers.keys().filter(|name| name.as_str().starts_with("x-threadfold-")).cloned().collect();
        ours.into_iter().chain([HOST, EXPECT]).for_each(|name| drop(headers.remove(name)));
        let mut request = Request::new(body);
        *request.uri_mut() =
            self.target(&parts.uri).ok_or(Failure::bad_request("the path leaves the upstream's prefix"))?;
        (*request.method_mut(), *request.headers_mut()) = (parts.method.clone(), headers);
        match tokio::time::timeout(SILENCE_TIMEOUT, self.client.request(request)).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) => {
                let cause =
                    std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
                Err(Failure::new(
                    StatusCode::BAD_GATEWAY,
                    "upstream_unreachable",
                    format!("the upstream failed: {}", cause.unwrap_or(&error)),
                ))
            }
            Err(_) => Err(Failure::new(
                StatusCode::GATEWAY_TIMEOUT,
                "upstream_timeout",
                "the upstream did not answer in time",
            )),
        }
    }
}

pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get_all(CONNECTION).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let named: Vec<String> = named.map(|name| name.trim().to_owned()).collect();
    named.iter().map(String::as_str).chain(HOP_BY_HOP).for_each(|name| drop(headers.remove(name)));
}
