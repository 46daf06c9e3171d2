//! The engine's promises, tested through the public API.

// Conversations to test with.
mod generate;
mod transcript;
mod words;

// Judges that share no code with the product.
mod oracle;
mod promises;
mod signing;
mod tokens;
mod view;

// The tests.
mod anthropic;
mod checks;
mod counting;
mod cuts;
mod live;
mod memory;
mod one_shot;
mod oracle_rejects;
mod oversized;
mod state;
