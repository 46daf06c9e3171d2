//! The exception for each error.

use pyo3::import_exception;
use pyo3::prelude::*;
use threadfold::Error;

import_exception!(threadfold._errors, ThreadfoldError);
import_exception!(threadfold._errors, InputError);
import_exception!(threadfold._errors, TooLargeError);
import_exception!(threadfold._errors, SettingsError);
import_exception!(threadfold._errors, CannotFitError);
import_exception!(threadfold._errors, SummarizerError);
import_exception!(threadfold._errors, StoreError);
import_exception!(threadfold._errors, AwaitingReviewError);

pub fn to_python(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        // The line and column are in JSON that the caller never saw.
        Error::Input { cause, .. } => InputError::new_err(cause),
        Error::NotFound(_) => InputError::new_err(message),
        Error::TooLarge(_) => TooLargeError::new_err(message),
        Error::Settings(_) => SettingsError::new_err(message),
        Error::CannotFit { budget, parts } => CannotFitError::new_err((message, budget, parts)),
        Error::Summarizer(_) => SummarizerError::new_err(message),
        Error::Store(_) | Error::NewerStore { .. } => StoreError::new_err(message),
        Error::AwaitingReview(id) => AwaitingReviewError::new_err((message, id)),
        _ => ThreadfoldError::new_err(message),
    }
}
