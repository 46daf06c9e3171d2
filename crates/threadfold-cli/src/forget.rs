//! `threadfold forget`.

use anyhow::{Result, bail};
use jiff::Timestamp;
use threadfold::store::{Filter, Selection};

use crate::archive::{Reading, Whose, moment};

/// Erase folds, with their descendants and every ancestor and message that nothing else uses
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("which").required(true).multiple(true).args(["id", "tenant", "label", "older_than"]),
    after_help = "Examples:
  threadfold forget 6634dc84 --yes
  threadfold forget --tenant acme --older-than 90d --yes"
)]
pub struct Args {
    /// The fold's id, or its first six characters or more
    #[arg(conflicts_with_all = ["tenant", "label", "older_than"])]
    id: Option<String>,

    #[command(flatten)]
    whose: Whose,

    /// Only folds before this moment: 90d, 2027-01-31 or an ISO 8601 time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    older_than: Option<Timestamp>,

    /// Erase them; without this, only say what would go
    #[arg(long)]
    yes: bool,

    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args) -> Result<()> {
    let store = args.reading.store()?;
    let selection = args
        .id
        .clone()
        .map_or_else(|| Selection::Matching(Filter { until: args.older_than, ..args.whose.filter() }), Selection::Id);
    if !args.yes {
        let ids = store.would_forget(&selection)?;
        let shown = ids.iter().take(8).fold(String::new(), |shown, id| shown + " " + id)
            + if ids.len() > 8 { " …" } else { "" };
        bail!(
            "nothing was erased; add --yes to erase {} for good{}{shown}",
            counted(ids.len(), "fold"),
            if ids.is_empty() { "" } else { ":" }
        );
    }
    let erasure = store.forget(&selection)?;
    args.reading.print(&erasure, || {
        format!("erased {} and {}", counted(erasure.folds.len(), "fold"), counted(erasure.messages, "message"))
    })
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
