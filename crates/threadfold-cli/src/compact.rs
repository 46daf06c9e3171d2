//! `threadfold compact`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use threadfold::{Report, Settings};

use crate::archive::Folding;
use crate::input::Input;
use crate::output::{self, grouped};

/// Compact a transcript: the same shape comes out, within the budget
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold compact chat.json --budget 4k > short.json
  threadfold compact request.json --budget 8k --keep 6msg --report fold.json")]
pub struct Args {
    /// A JSON list of messages or a request body; - for standard input
    file: Option<PathBuf>,

    /// Write the fold event to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    folding: Folding,
}

pub fn run(args: &Args) -> Result<()> {
    let input = Input::read(args.file.as_deref())?;
    let settings = args.folding.settings()?;
    check_pins(&input, &settings)?;
    let result = threadfold::compact(&input.text, &settings).map_err(|error| input.blame(error))?;
    let report = result.report.unwrap_or_default();
    if let Some(path) = &args.report {
        write_report(path, args.file.as_deref(), &report).with_context(|| path.display().to_string())?;
    }
    output::print(&result.request)?;
    let warnings: String = report.warnings.iter().map(|warning| format!("; warning: {warning}")).collect();
    output::note(&format!("{}{warnings}", receipt(&report)));
    Ok(())
}

/// In a live conversation a pinned turn may be still to come; in a file, it is a mistake.
fn check_pins(input: &Input, settings: &Settings) -> Result<()> {
    let Some(&turn) = settings.pin.iter().max() else { return Ok(()) };
    let turns = threadfold::count(&input.text, settings).map_err(|error| input.blame(error))?.messages;
    if turn >= turns {
        bail!("cannot pin turn {turn}: {} has {turns} turns, counted from 0", input.name);
    }
    Ok(())
}

fn write_report(path: &Path, transcript: Option<&Path>, report: &Report) -> Result<()> {
    if fs::canonicalize(path)
        .is_ok_and(|path| transcript.and_then(|transcript| fs::canonicalize(transcript).ok()) == Some(path))
    {
        bail!("the report would overwrite the transcript");
    }
    Ok(fs::write(path, serde_json::to_string_pretty(report)? + "\n")?)
}

fn receipt(report: &Report) -> String {
    let (before, after) = (grouped(report.tokens_before), grouped(report.tokens_after));
    let Some(id) = &report.compression_id else { return format!("{before} tokens, unchanged") };
    let counts = [
        (report.dropped_turns.len(), "folded"),
        (report.retained_turns.len(), "kept"),
        (report.shortened_turns.len(), "shortened"),
        (report.recalled_turns.len(), "recalled"),
    ];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{} {what}", grouped(*count)))
        .collect();
    format!("{before} -> {after} tokens ({:.1}x); turns: {}; fold {id}", report.compression_ratio, counts.join(", "))
}
