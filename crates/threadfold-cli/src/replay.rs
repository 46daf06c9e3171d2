//! `threadfold replay`.

use anyhow::Result;
use threadfold::Settings;

use crate::output::{self, grouped};
use crate::{archive, progress};

/// Make an archived fold again at the same cut, and show how its memory differs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold replay 6634dc84
  threadfold replay 6634dc84 --summarizer anthropic --memory-tokens 2k")]
pub struct Args {
    /// The fold's id, or its first six characters or more
    id: String,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten, next_help_heading = "Settings to change")]
    settings: Settings,
}

pub fn run(args: &Args) -> Result<()> {
    let fold = archive::open(args.settings.store.as_deref())?.fold(&args.id)?;
    let (recorded, replayed) = (&fold.event, progress::during("replaying", || fold.replay(&args.settings))?);
    let (old, new) = (format!("{}\n", recorded.compressed_summary), format!("{}\n", replayed.compressed_summary));
    let diff = similar::TextDiff::from_lines(&old, &new).unified_diff().header("recorded", "replayed").to_string();
    let value = serde_json::json!({"same": old == new, "diff": diff, "recorded": recorded, "replayed": replayed});
    output::json_or(args.json, &value, || match old == new {
        true => "the memory is the same".into(),
        false => format!(
            "{}{} tokens recorded, {} replayed",
            output::lines(&diff),
            grouped(recorded.tokens_after),
            grouped(replayed.tokens_after)
        ),
    })
}
