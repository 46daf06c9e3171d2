//! The `threadfold` command.

mod archive;
mod audit;
mod compact;
mod count;
mod eval;
mod forget;
mod input;
mod log;
mod output;
mod recall;
mod replay;
mod review;
mod show;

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
    Log(log::Args),
    Show(show::Args),
    Replay(Box<replay::Args>),
    Recall(recall::Args),
    Review(review::Args),
    Forget(forget::Args),
}

fn main() -> ExitCode {
    let done = match Cli::parse().command {
        Command::Compact(args) => compact::run(&args),
        Command::Count(args) => count::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Log(args) => log::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Recall(args) => recall::run(&args),
        Command::Review(args) => review::run(&args),
        Command::Forget(args) => forget::run(&args),
    };
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
