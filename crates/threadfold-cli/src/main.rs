//! The `threadfold` command.

mod compact;
mod count;
mod eval;
mod input;
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Keeps long LLM conversations inside a token budget without losing what matters.
#[derive(Parser)]
#[command(name = "threadfold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Compact(Box<compact::Args>),
    Count(count::Args),
    Eval(Box<eval::Args>),
}

fn main() -> ExitCode {
    let done = match Cli::parse().command {
        Command::Compact(args) => compact::run(&args),
        Command::Count(args) => count::run(&args),
        Command::Eval(args) => eval::run(&args),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
