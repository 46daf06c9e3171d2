//! The page, and the API behind it. Every route here needs a token.

use std::sync::Arc;

use axum::extract::{Path, Query, Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, SET_COOKIE, X_CONTENT_TYPE_OPTIONS,
};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::json;
use threadfold::store::{Filter, Status, Store, Verdict};

use crate::failure::Failure;
use crate::guard::{COOKIE_NAME, Reviewer};
use crate::{App, Shared, api};

pub const PAGE: &str = "/threadfold/";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const DEFAULT_LIMIT: usize = 50;
const MOST_LISTED: usize = 1000;
const SCRIPTS: [(&str, &str); 9] = [
    ("api.js", include_str!("../assets/api.js")),
    ("app.js", include_str!("../assets/app.js")),
    ("chart.js", include_str!("../assets/chart.js")),
    ("compare.js", include_str!("../assets/compare.js")),
    ("dom.js", include_str!("../assets/dom.js")),
    ("fold.js", include_str!("../assets/fold.js")),
    ("overview.js", include_str!("../assets/overview.js")),
    ("review.js", include_str!("../assets/review.js")),
    ("try.js", include_str!("../assets/try.js")),
];

pub fn routes(app: &Arc<App>) -> Router<Arc<App>> {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    let script = |router: Router<_>, (name, text)| {
        router.route(&format!("{PAGE}{name}"), asset("text/javascript; charset=utf-8", text))
    };
    SCRIPTS
        .into_iter()
        .fold(Router::new(), script)
        .route("/threadfold", get(async || Redirect::to(PAGE)))
        .route(PAGE, asset("text/html; charset=utf-8", include_str!("../assets/index.html")))
        .route("/threadfold/app.css", asset("text/css; charset=utf-8", include_str!("../assets/app.css")))
        .route("/threadfold/api/session", get(session))
        .route("/threadfold/api/overview", get(overview))
        .route("/threadfold/api/folds", get(folds))
        .route("/threadfold/api/folds/{id}", get(fold))
        .route("/threadfold/api/folds/{id}/review", post(review))
        .route(
            "/threadfold/api/try",
            post(async |State(app): Shared, request: Request| api::respond(&app, request, true).await),
        )
        .route_layer(from_fn_with_state(app.clone(), authorize))
}

async fn authorize(State(app): Shared, mut request: Request, next: Next) -> Result<Response, Failure> {
    let link_token =
        request.uri().query().and_then(|query| query.strip_prefix("token=")).filter(|_| request.uri().path() == PAGE);
    let reviewer = app.guard.admit(request.headers(), link_token)?;
    let headers = [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
    ];
    // The link's token moves to a cookie that scripts cannot read, and out of the address bar.
    if let Some(token) = link_token.filter(|token| app.guard.reviewer(token).is_some()) {
        let cookie = format!("{COOKIE_NAME}={token}; Path=/threadfold; HttpOnly; SameSite=Lax");
        return Ok((headers, [(SET_COOKIE, cookie)], Redirect::to(PAGE)).into_response());
    }
    request.extensions_mut().insert(reviewer);
    Ok((headers, next.run(request).await).into_response())
}

fn with_store<T: Serialize>(
    app: &App,
    work: impl FnOnce(&Store) -> threadfold::Result<T>,
) -> Result<Response, Failure> {
    let no_store = || threadfold::Error::NotFound("this server has no store".into());
    Ok(app.blocking(|app| Ok(Json(work(app.compactor.store().ok_or_else(no_store)?)?).into_response()))?)
}

/// What every view needs. It answers with no store, or one that is down, since a trial needs neither.
async fn session(State(app): Shared, Extension(Reviewer(reviewer)): Extension<Reviewer>) -> Response {
    let pending = app.blocking(|app| app.compactor.store().map(Store::count_pending).transpose()).ok().flatten();
    let (has_store, settings) = (app.compactor.store().is_some(), app.compactor.settings().stated());
    Json(json!({"reviewer": reviewer, "has_store": has_store, "pending": pending, "settings": settings}))
        .into_response()
}

async fn overview(State(app): Shared) -> Result<Response, Failure> {
    app.sync();
    with_store(&app, |store| Ok(json!({"traffic": store.traffic()?, "folds": store.totals(&Filter::default())?})))
}

#[derive(Deserialize)]
struct Listing {
    tenant: Option<String>,
    label: Option<String>,
    status: Option<Status>,
    until: Option<jiff::Timestamp>,
    #[serde(default)]
    fallback: bool,
    limit: Option<usize>,
}

async fn folds(State(app): Shared, Query(listing): Query<Listing>) -> Result<Response, Failure> {
    let Listing { tenant, label, status, until, fallback, limit } = listing;
    let filter = Filter { tenant, label, status, until, fallback, since: None };
    with_store(&app, |store| store.log(&filter, limit.unwrap_or(DEFAULT_LIMIT).min(MOST_LISTED)))
}

async fn fold(State(app): Shared, Path(id): Path<String>) -> Result<Response, Failure> {
    with_store(&app, |store| {
        let fold = store.fold(&id)?;
        Ok(json!({"fold": fold.entry, "event": fold.event, "turns": fold.turns()?}))
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Decision {
    approve: bool,
    note: Option<String>,
    #[serde(default)]
    keep: Vec<usize>,
}

async fn review(
    State(app): Shared,
    Path(id): Path<String>,
    Extension(Reviewer(by)): Extension<Reviewer>,
    Json(decision): Json<Decision>,
) -> Result<Response, Failure> {
    let verdict = if decision.approve { Verdict::Approve } else { Verdict::Reject { keep: decision.keep } };
    let decided = with_store(&app, |store| store.decide(&id, &verdict, &by, decision.note.as_deref()));
    app.metrics.note_pending();
    decided
}
