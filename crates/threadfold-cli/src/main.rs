//! The `threadfold` command.

mod archive;
mod audit;
mod compact;
mod config;
mod count;
mod eval;
mod forget;
mod input;
mod log;
mod output;
mod recall;
mod replay;
mod review;
mod serve;
mod show;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Keeps long LLM conversations inside a token budget without losing what matters.
#[derive(Parser)]
#[command(name = "threadfold", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// A file of settings, under the flags' names [default: threadfold.toml, if this folder has one]
    #[arg(long, env = "THREADFOLD_CONFIG", value_name = "FILE", global = true)]
    config: Option<std::path::PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    Compact(Box<compact::Args>),
    Count(count::Args),
    Eval(Box<eval::Args>),
    Serve(Box<serve::Args>),
    Log(log::Args),
    Show(show::Args),
    Replay(Box<replay::Args>),
    Recall(recall::Args),
    Review(review::Args),
    Forget(forget::Args),
}

fn run() -> anyhow::Result<()> {
    match Cli::from_arg_matches(&config::with_defaults(Cli::command())?.get_matches())?.command {
        Command::Compact(args) => compact::run(&args),
        Command::Count(args) => count::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Log(args) => log::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Recall(args) => recall::run(&args),
        Command::Review(args) => review::run(&args),
        Command::Forget(args) => forget::run(&args),
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
