//! `POST /v1/compact`: the result only, with no model call.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use threadfold::{Error, Options, Settings};

use crate::failure::Failure;
use crate::proxy::header;
use crate::{App, Shared, body};

const DESCRIPTION: &str = include_str!("../assets/openapi.json");
const MOST_SETTINGS_BYTES: usize = 256 << 10;
const ONE_CONVERSATION: &str = "give either \"messages\" or \"request\"";

/// The settings that a client may choose. The others reach the server's keys, files and policies.
const OPEN_SETTINGS: [&str; 22] = [
    "budget",
    "trigger",
    "target",
    "keep",
    "memory-tokens",
    "recall-tokens",
    "placement",
    "pin",
    "pin-keyword",
    "pin-tool",
    "force",
    "model",
    "format",
    "tenant",
    "label",
    "strategy",
    "detail",
    "time-zone",
    "topics",
    "importance-threshold",
    "importance-cap",
    "known",
];

pub async fn description() -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], DESCRIPTION)
}

pub async fn compact(State(app): Shared, request: Request) -> Result<Response, Failure> {
    respond(&app, request, false).await
}

/// `is_trial` leaves the store and the review gate out.
pub async fn respond(app: &Arc<App>, request: Request, is_trial: bool) -> Result<Response, Failure> {
    let (parts, body) = request.into_parts();
    let bytes = app.bodies.decode(app.bodies.read(body).await?, &parts.headers).await?;
    let json = app.blocking(|app| {
        let (request, changes) = unwrap(body::text(&bytes)?)?;
        let (tenant, label) =
            (header(&parts.headers, "x-threadfold-tenant")?, header(&parts.headers, "x-threadfold-label")?);
        let options = Options { changes: Some(&changes), tenant, label, is_trial, ..Options::default() };
        let result = app.compactor.compact_with(request, options).inspect_err(|_| app.metrics.note_pending())?;
        let report = serde_json::to_string(&result.report)?;
        let body = if request.starts_with('{') { result.request.as_ref() } else { "null" };
        Ok(format!(r#"{{"messages":{},"request":{body},"report":{report}}}"#, result.messages()))
    });
    Ok(([(CONTENT_TYPE, "application/json")], json?).into_response())
}

/// Before the settings are read, since that takes many times their size.
fn check_settings_size(text: &str) -> Result<(), Error> {
    #[derive(serde::Deserialize)]
    struct Conversation<'a> {
        #[serde(borrow, alias = "request")]
        messages: &'a RawValue,
    }
    // The same fault as in a small body gets the same words.
    let conversation = serde_json::from_str::<Conversation>(text).map_err(|error| match error.is_data() {
        true => Error::Settings(ONE_CONVERSATION.into()),
        false => error.into(),
    })?;
    let is_over = text.len() - conversation.messages.get().len() > MOST_SETTINGS_BYTES;
    if is_over { Err(Error::TooLarge(format!("{} kB of settings", MOST_SETTINGS_BYTES >> 10))) } else { Ok(()) }
}

/// The conversation in a body, and the settings beside it.
fn unwrap(text: &str) -> Result<(&str, Settings), Error> {
    if text.len() > MOST_SETTINGS_BYTES {
        check_settings_size(text)?;
    }
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    let request = match (fields.remove("messages"), fields.remove("request")) {
        (Some(request), None) | (None, Some(request)) => request.get(),
        _ => return Err(Error::Settings(ONE_CONVERSATION.into())),
    };
    let mut changes = Map::new();
    for (name, value) in fields {
        let name = name.replace('_', "-");
        if !OPEN_SETTINGS.contains(&name.as_str()) {
            return Err(Error::Settings(format!(
                "a client cannot set \"{name:.40}\"; it can set {}",
                OPEN_SETTINGS.join(", ")
            )));
        }
        changes.insert(name, serde_json::from_str::<Value>(value.get())?);
    }
    Ok((request, Settings::default().over(changes)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_lists_exactly_the_open_settings() {
        let description: Value = serde_json::from_str(DESCRIPTION).unwrap();
        let listed = description["components"]["schemas"]["CompactRequest"]["properties"].as_object().unwrap();
        assert_eq!(listed.keys().skip(2).collect::<Vec<_>>(), OPEN_SETTINGS);
    }
}
