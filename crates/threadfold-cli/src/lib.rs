//! The `threadfold` command, as a library so that other programs can carry it.

mod archive;
mod audit;
mod cases;
mod chats;
mod compact;
mod completions;
mod config;
mod count;
mod eval;
mod forget;
mod handoff;
mod help;
mod input;
mod log;
mod mcp;
mod output;
mod progress;
mod recall;
mod replay;
mod review;
mod serve;
mod show;
mod typos;

use std::ffi::OsString;
use std::io::Write;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Keeps long LLM conversations inside a token budget without losing what matters.
#[derive(Parser)]
#[command(name = "threadfold", bin_name = "threadfold", version)]
#[command(after_help = "Examples:
  threadfold compact chat.json --budget 4k > short.json
  threadfold compact session.jsonl --budget 4k --output markdown
  threadfold serve --upstream https://api.openai.com --budget 50k")]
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
    Mcp(mcp::Args),
    Log(log::Args),
    Show(show::Args),
    Replay(Box<replay::Args>),
    Recall(recall::Args),
    Review(review::Args),
    Forget(forget::Args),
    Completions(completions::Args),
}

fn run(args: &[OsString]) -> anyhow::Result<()> {
    let mut command = config::with_defaults(help::arrange(Cli::command()), args)?;
    typos::warn_of_variables(&command);
    let matches = command.try_get_matches_from_mut(args).map_err(|error| typos::name_variable(error, &command))?;
    match Cli::from_arg_matches(&matches)?.command {
        Command::Compact(args) => compact::run(&args),
        Command::Count(args) => count::run(&args),
        Command::Eval(args) => eval::run(&args),
        Command::Serve(args) => serve::run(&args),
        Command::Mcp(args) => mcp::run(args),
        Command::Log(args) => log::run(&args),
        Command::Show(args) => show::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Recall(args) => recall::run(&args),
        Command::Review(args) => review::run(&args),
        Command::Forget(args) => forget::run(&args),
        Command::Completions(args) => completions::run(&args, help::arrange(Cli::command())),
    }
}

/// Runs a command line, whose first word is the program's name, and returns its exit code with all output flushed.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let code = match run(&args.into_iter().collect::<Vec<_>>()).map_err(anyhow::Error::downcast::<clap::Error>) {
        Ok(()) => 0,
        // Help and the version arrive this way too.
        Err(Ok(usage)) => {
            let _ = usage.print();
            if usage.use_stderr() { 2 } else { 0 }
        }
        Err(Err(error)) if error.is::<output::Closed>() => 0,
        Err(Err(error)) => {
            output::error(&error);
            1
        }
    };
    let _ = std::io::stdout().flush();
    code
}
