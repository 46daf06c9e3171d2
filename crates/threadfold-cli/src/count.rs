//! `threadfold count`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use threadfold::{Count, Format, Settings};

use crate::input::Input;
use crate::output::{self, grouped};

/// Show where a transcript's tokens are
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold count chat.json
  threadfold count request.json --model claude-haiku-5-5 --json")]
pub struct Args {
    /// A JSON list of messages or a request body; - for standard input
    file: Option<PathBuf>,

    /// The model to count for [default: the request's own]
    #[arg(long, env = "THREADFOLD_MODEL")]
    model: Option<String>,

    /// The wire format [default: recognised by shape]
    #[arg(long, env = "THREADFOLD_FORMAT")]
    format: Option<Format>,

    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let input = Input::read(args.file.as_deref())?;
    let settings = Settings { model: args.model.clone(), format: args.format, ..Settings::default() };
    let count = threadfold::count(&input.text, &settings).map_err(|error| input.blame(error))?;
    output::json_or(args.json, &count, || table(&count))
}

fn table(count: &Count) -> String {
    let usage = count.usage;
    let rows = [
        ("system", usage.system),
        ("tools", usage.tools),
        ("user", usage.user),
        ("assistant", usage.assistant),
        ("tool results", usage.tool_results),
        ("media", usage.media),
        ("total", count.total),
    ];
    let mut table = format!("{:<12} {:>10} {:>6}\n", "part", "tokens", "share");
    for (name, tokens) in rows {
        let _ =
            writeln!(table, "{name:<12} {:>10} {:>5.0}%", grouped(tokens), 100.0 * tokens as f64 / count.total as f64);
    }
    let format = match count.format {
        Format::Chat => "Chat Completions",
        Format::Anthropic => "Anthropic Messages",
        Format::Responses => "Responses",
    };
    let _ = write!(table, "\n{} messages, {format}, counted ", grouped(count.messages));
    let _ = match &count.model {
        None => write!(table, "with o200k"),
        Some(model) if count.safety_factor > 1.0 => write!(table, "for {model} as o200k times {}", count.safety_factor),
        Some(model) => write!(table, "for {model}"),
    };
    table
}
