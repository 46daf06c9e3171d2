//! Sentence embeddings and clustering for threadfold's `topics` strategy.
//!
//! [`Embedder`] runs a BERT sentence model in-process and [`cluster`] groups its vectors.

mod bert;
mod cluster;
mod embed;
mod pooling;
mod source;

pub use cluster::cluster;
pub use embed::Embedder;

/// The sentence model to use unless the user names another.
pub const DEFAULT_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

/// Why a model could not be loaded or run, and how to fix it.
#[derive(Debug, thiserror::Error)]
#[error("{problem}; {fix}")]
pub struct Error {
    problem: String,
    fix: String,
}

impl Error {
    fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into() }
    }

    fn unsupported(what: impl std::fmt::Display) -> Self {
        Self::new(
            format!("the embedding model {what}"),
            format!("name a BERT sentence model with safetensors weights, such as {DEFAULT_MODEL}"),
        )
    }

    fn unreadable(path: &std::path::Path, cause: impl std::fmt::Display) -> Self {
        Self::new(
            format!("cannot read {}: {cause}", path.display()),
            "replace the file, or delete it if it is in the Hugging Face cache so that it is downloaded again",
        )
    }
}
