//! An error of threadfold's own, in a shape that both providers' SDKs read.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use threadfold::Error;

#[derive(Debug)]
pub struct Failure {
    status: StatusCode,
    code: &'static str,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (status, code) = match error {
            Error::Input { .. } | Error::Settings(_) => (StatusCode::BAD_REQUEST, "invalid_request"),
            Error::TooLarge(_) => (StatusCode::PAYLOAD_TOO_LARGE, "request_too_large"),
            Error::CannotFit { .. } => (StatusCode::BAD_REQUEST, "context_length_exceeded"),
            Error::AwaitingReview(_) => (StatusCode::CONFLICT, "awaiting_review"),
            Error::NotFound(_) => (StatusCode::NOT_FOUND, "not_found"),
            Error::Summarizer(_) => (StatusCode::BAD_GATEWAY, "summarizer_failed"),
            Error::Store(_) | Error::NewerStore { .. } => {
                // The cause names the store's location, which is the operator's business.
                log::error!("{error}");
                return Self::new(
                    StatusCode::SERVICE_UNAVAILABLE,
                    "store_unavailable",
                    "the store is unavailable; see the server's log",
                );
            }
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "internal_error"),
        };
        Self::new(status, code, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let is_ours = self.status.is_server_error();
        let kind = if is_ours { "api_error" } else { "invalid_request_error" };
        let error =
            json!({"type": kind, "code": self.code, "message": format!("threadfold: {}", self.message), "param": null});
        // The SDKs would retry a 409 at once, which cannot hurry a reviewer.
        let headers = [("x-should-retry", if is_ours { "true" } else { "false" }), ("x-threadfold-status", "error")];
        (self.status, headers, Json(json!({"type": "error", "error": error}))).into_response()
    }
}
