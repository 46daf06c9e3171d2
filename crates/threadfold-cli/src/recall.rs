//! `threadfold recall`.

use anyhow::Result;
use threadfold::Hit;

use crate::archive::Reading;
use crate::output::one_line;

/// Search the turns that a fold dropped
#[derive(clap::Args)]
#[command(after_help = "Example:
  threadfold recall 6634dc84 'what size were the boots'")]
pub struct Args {
    /// The fold's id, or its first six characters or more
    id: String,

    #[arg(required = true)]
    query: Vec<String>,

    /// Show at most this many passages
    #[arg(long, value_name = "N", default_value_t = 5)]
    limit: usize,

    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args) -> Result<()> {
    let hits = args.reading.store()?.fold(&args.id)?.recall(&args.query.join(" "), args.limit)?;
    let line = |hit: &Hit| {
        let date = hit.date.map(|date| format!(" on {date}")).unwrap_or_default();
        format!("{} {}{date}: {}\n", hit.turn, hit.speaker.label(), one_line(&hit.text))
    };
    args.reading
        .print(&hits, || if hits.is_empty() { "nothing matches".into() } else { hits.iter().map(line).collect() })
}
