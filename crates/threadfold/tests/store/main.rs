//! The archive, redaction and the review gate, on SQLite and on PostgreSQL.

#[macro_use]
mod place;

mod archive;
mod chat;
mod erasure;
mod format;
mod isolation;
mod outage;
mod processes;
mod recall;
mod redaction;
mod review;
mod scale;
