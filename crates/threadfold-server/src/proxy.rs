//! The proxy: compacts what goes to a model, and passes everything else through.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, UPGRADE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use serde_json::json;
use threadfold::{Error, Feedback, Format, Options, Receipt, Size};

use crate::failure::Failure;
use crate::relay::{Finish, Relay};
use crate::upstream::Upstream;
use crate::{App, Shared, body, logs, scan};

/// For a model that the table lacks, when no budget is set.
const DEFAULT_BUDGET: usize = 100_000;
const ERROR_PATIENCE: Duration = Duration::from_secs(5);
/// A stream that opens with an overflow does so at once; any other is not held up for longer than this.
const STREAM_PATIENCE: Duration = Duration::from_millis(50);

/// By the end of the path, so that Azure's and other prefixes match too.
fn format_of(path: &str) -> Option<Format> {
    let endings = [
        ("/chat/completions", Format::Chat),
        ("/responses", Format::Responses),
        ("/responses/input_tokens", Format::Responses),
        ("/v1/messages", Format::Anthropic),
        ("/v1/messages/count_tokens", Format::Anthropic),
    ];
    endings.into_iter().find(|(ending, _)| path.trim_end_matches('/').ends_with(ending)).map(|(_, format)| format)
}

pub fn header<'h>(headers: &'h HeaderMap, name: &str) -> Result<Option<&'h str>, Error> {
    let text = |value: &'h HeaderValue| {
        str::from_utf8(value.as_bytes()).map_err(|_| Error::Settings(format!("the {name} header is not UTF-8")))
    };
    headers.get(name).map(text).transpose()
}

fn is_stream(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

/// What became of one request.
#[derive(Default)]
struct Prepared {
    status: &'static str,
    /// `None` sends the client's own bytes.
    body: Option<Bytes>,
    receipt: Option<Receipt>,
    fold: Option<String>,
    warning: Option<String>,
}

impl Prepared {
    fn as_it_came(status: &'static str, why: &Error) -> Self {
        Self { status, warning: Some(why.to_string()), ..Self::default() }
    }
}

pub async fn handle(State(app): Shared, request: Request) -> Result<Response, Failure> {
    let upstream = app.upstream.as_ref().filter(|_| !request.uri().path().starts_with("/threadfold/"));
    let upstream = upstream.ok_or(Failure::new(StatusCode::NOT_FOUND, "not_found", "there is nothing at this path"))?;
    if header(request.headers(), UPGRADE.as_str())?.is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket")) {
        // Only this status makes Codex fall back to HTTP at once.
        return Err(Failure::new(
            StatusCode::UPGRADE_REQUIRED,
            "websocket_unsupported",
            "WebSockets are not proxied; use HTTP",
        ));
    }
    let (parts, body) = request.into_parts();
    let format = format_of(parts.uri.path()).filter(|_| parts.method == Method::POST);
    let is_bypassed =
        header(&parts.headers, "x-threadfold-bypass")?.is_some_and(|value| !matches!(value, "0" | "false"));
    if let Some(format) = format.filter(|_| !is_bypassed) {
        return compact_and_send(&app, upstream, parts, body, format).await;
    }
    let response = Relay::new(upstream.send(&parts, parts.headers.clone(), body).await?);
    let status = if format.is_some() { "bypass" } else { "passed" };
    Ok(finish(&app, &parts, response, Prepared { status, ..Prepared::default() }, Duration::ZERO))
}

async fn compact_and_send(
    app: &Arc<App>,
    upstream: &Upstream,
    parts: Parts,
    body: Body,
    format: Format,
) -> Result<Response, Failure> {
    let original = app.bodies.read(body).await?;
    let decoded = app.bodies.decode(original.clone(), &parts.headers).await;
    let decoded = || decoded.as_deref().map_err(Error::clone);
    let prepare = async || {
        // A request that waits for a model is not using a core.
        let is_busy = app.compactor.settings().wait == Some(false);
        let _turn = app.bodies.turn(decoded().ok().filter(|_| is_busy).unwrap_or_default()).await;
        match app.blocking(|app| prepare(app, &parts.headers, decoded(), format)) {
            // A fault of threadfold's own, a panic included, must not cost the turn.
            Err(error @ Error::Check(_)) => Ok(Prepared::as_it_came("unreadable", &error)),
            prepared => prepared,
        }
    };
    let send = async |prepared: &Prepared| {
        let mut headers = parts.headers.clone();
        // The response is read for its usage, so it must not be compressed.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        if prepared.body.is_some() {
            headers.remove(CONTENT_ENCODING);
        }
        let bytes = prepared.body.as_ref().unwrap_or(&original).clone();
        headers.insert(CONTENT_LENGTH, bytes.len().into());
        upstream
            .send(&parts, headers, bytes.into())
            .await
            .map(Relay::new)
            .inspect_err(|_| app.metrics.count("upstream_failed"))
    };

    let started = Instant::now();
    let mut prepared = prepare().await.inspect_err(|_| app.metrics.count("refused"))?;
    let elapsed = started.elapsed();
    if prepared.status == "awaiting_review" {
        app.metrics.note_pending();
    }
    let mut response = send(&prepared).await?;
    if let Some(receipt) = prepared.receipt.filter(|_| prepared.status != "shadow")
        && let Some(overflow) = overflow(&mut response, format).await
    {
        app.compactor.observe(&receipt, overflow);
        // If it cannot be made smaller, the provider's own error says most.
        let is_smaller =
            |harder: &Prepared| harder.receipt.is_some_and(|harder| harder.tokens_after < receipt.tokens_after);
        if let Some(harder) = prepare().await.ok().filter(is_smaller) {
            app.metrics.count("overflow_retry");
            (response, prepared) = (send(&harder).await?, harder);
        }
    }
    Ok(finish(app, &parts, response, prepared, elapsed))
}

fn prepare(app: &App, headers: &HeaderMap, decoded: Result<&[u8], Error>, format: Format) -> Result<Prepared, Error> {
    let settings = app.compactor.settings();
    let options = Options {
        tenant: header(headers, "x-threadfold-tenant")?,
        label: header(headers, "x-threadfold-label")?,
        format: Some(format),
        default_budget: Some(DEFAULT_BUDGET),
        ..Options::default()
    };
    let as_it_came = |status, error: Error| Ok(Prepared::as_it_came(status, &error));
    let text = match decoded.and_then(body::text) {
        Err(error @ Error::Input { .. }) => return as_it_came("unreadable", error),
        text => text?,
    };
    let is_stated = matches!(settings.budget, Some(Size::Tokens(_)));
    let result = match app.compactor.prepare_with(text, options) {
        // The cause may quote the body, and warnings go to the log.
        Err(Error::Input { line, column, .. }) => {
            return as_it_came(
                "unreadable",
                Error::Input { line, column, cause: "threadfold cannot read this".into() },
            );
        }
        Err(error @ Error::TooLarge(_)) => return as_it_came("unreadable", error),
        Err(error) if settings.shadow => return as_it_came("shadow", error),
        Err(error @ Error::CannotFit { budget: DEFAULT_BUDGET, .. }) if !is_stated => {
            return as_it_came("no_budget", error);
        }
        Err(error @ Error::AwaitingReview(_)) => {
            app.metrics.note_pending();
            return Err(error);
        }
        result => result?,
    };
    result.report.iter().for_each(|report| app.metrics.add_fold(report));
    let status = match (&result.awaiting_review, &result.report, &result.state) {
        _ if settings.shadow => "shadow",
        (Some(_), ..) => "awaiting_review",
        (_, Some(_), _) => "folded",
        (.., Some(_)) => "compacted",
        _ => "unchanged",
    };
    Ok(Prepared {
        status,
        fold: result.awaiting_review.or(result.state.map(|state| state.fold_id().to_owned())),
        warning: result.warnings.into_iter().next(),
        receipt: Some(result.receipt),
        body: match result.request {
            Cow::Owned(request) => Some(request.into()),
            Cow::Borrowed(_) => None,
        },
    })
}

async fn overflow(response: &mut Response<Relay>, format: Format) -> Option<Feedback> {
    match response.status().as_u16() {
        413 => Some(Feedback::Overflow { window: None }),
        400 | 500 => scan::overflow(response.body_mut().peek(usize::MAX, ERROR_PATIENCE).await),
        200 if is_stream(response.headers()) && format == Format::Responses => {
            scan::streamed_overflow(response.body_mut().peek(4, STREAM_PATIENCE).await)
        }
        _ => None,
    }
}

fn finish(
    app: &Arc<App>,
    parts: &Parts,
    mut response: Response<Relay>,
    prepared: Prepared,
    elapsed: Duration,
) -> Response {
    let Prepared { status, receipt, fold, warning, .. } = prepared;
    app.metrics.count(status);
    receipt.inspect(|_| app.metrics.time(elapsed));
    let (before, after) = receipt.map(|receipt| (receipt.tokens_before, receipt.tokens_after)).unzip();
    logs::event(if warning.is_some() { log::Level::Warn } else { log::Level::Info }, || {
        json!({
            "method": parts.method.as_str(), "path": parts.uri.path(), "upstream_status": response.status().as_u16(),
            "status": status, "tokens_before": before, "tokens_after": after, "fold": fold, "warning": warning,
            "compaction_us": elapsed.as_micros() as u64,
        })
    });
    let headers = [
        ("x-threadfold-status", Some(HeaderValue::from_static(status))),
        ("x-threadfold-tokens-before", before.map(HeaderValue::from)),
        ("x-threadfold-tokens-after", after.map(HeaderValue::from)),
        ("x-threadfold-fold", fold.and_then(|fold| fold.parse().ok())),
        // A warning can name the store or quote the summarizer's provider, so its text is for the log alone.
        ("x-threadfold-warning", warning.map(|_| HeaderValue::from_static("see the server's log"))),
    ];
    response
        .headers_mut()
        .extend(headers.into_iter().filter_map(|(name, value)| Some((HeaderName::from_static(name), value?))));

    // Refused requests and token counts are not billed, so they save nothing.
    let is_count = parts.uri.path().trim_end_matches('/').ends_with("_tokens");
    let served = receipt.filter(|_| response.status().is_success() && !is_count);
    served.inspect(|receipt| app.metrics.add_traffic(receipt));

    let (app, is_stream) = (app.clone(), is_stream(response.headers()));
    let learns = served.filter(|_| status != "shadow");
    let observe = |receipt: Receipt| -> Finish {
        Box::new(move |edges| {
            scan::success(edges, is_stream).into_iter().for_each(|feedback| app.compactor.observe(&receipt, feedback))
        })
    };
    response.map(|relay| relay.into_body(learns.map(observe)))
}
