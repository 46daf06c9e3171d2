//! `threadfold count`.

use std::fmt::Write;

use anyhow::Result;
use threadfold::{Count, Format, Settings};

use crate::chats::{Source, Transcript};
use crate::input::blame;
use crate::output::{self, grouped};
use crate::progress;

/// Show where a transcript's tokens are
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold count chat.json
  threadfold count request.json --model claude-haiku-5-5 --json
  threadfold count conversations.json --conversation all")]
pub struct Args {
    /// The model to count for [default: the request's own]
    #[arg(long, env = "THREADFOLD_MODEL")]
    model: Option<String>,

    /// The wire format [default: recognised by shape]
    #[arg(long, env = "THREADFOLD_FORMAT")]
    format: Option<Format>,

    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: Source,
}

pub fn run(args: &Args) -> Result<()> {
    let settings = Settings { model: args.model.clone(), format: args.format, ..Settings::default() };
    let mut rows = Vec::new();
    let outcome = args.source.each(|transcript| {
        let Transcript { name, request, title, .. } = *transcript;
        let count = progress::during("counting", || threadfold::count(request, &settings))
            .map_err(|error| blame(name, error))?;
        match transcript.number {
            Some(conversation) => rows.push(Row { conversation, title: title.map(Into::into), count }),
            None => output::json_or(args.json, &count, || table(&count))?,
        }
        Ok(())
    });
    if !rows.is_empty() {
        output::json_or(args.json, &rows, || overview(&rows))?;
    }
    outcome
}

#[derive(serde::Serialize)]
struct Row {
    conversation: usize,
    title: Option<String>,
    #[serde(flatten)]
    count: Count,
}

fn overview(rows: &[Row]) -> String {
    let cells = |row: &Row| {
        let title = output::title(row.title.as_deref());
        vec![row.conversation.to_string(), title, grouped(row.count.messages), grouped(row.count.total)]
    };
    let sum = |of: fn(&Count) -> usize| grouped(rows.iter().map(|row| of(&row.count)).sum());
    let total = vec![String::new(), "total".into(), sum(|count| count.messages), sum(|count| count.total)];
    output::table(&["#", "title", "messages", "tokens"], rows.iter().map(cells).chain([total]), 2)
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
    let mut table = output::heading(&format!("{:<12} {:>10} {:>6}", "part", "tokens", "share")) + "\n";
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
