//! `threadfold compact`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use threadfold::{Compactor, Report};

use crate::archive::Folding;
use crate::chats::{Source, Transcript};
use crate::input::blame;
use crate::output::{self, grouped};
use crate::{handoff, progress};

/// Compact a transcript or a saved chat to fit a token budget
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold compact chat.json --budget 4k > short.json
  threadfold compact request.json --budget 8k --keep 6msg --report fold.json
  threadfold compact conversations.json --conversation 3 --budget 4k --output markdown")]
pub struct Args {
    /// What to print
    #[arg(long, value_name = "FORM", default_value = "json")]
    output: Form,

    /// Write the fold event to this file, as JSON
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    source: Source,

    #[command(flatten)]
    folding: Folding,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The shape that came in; chat messages for a saved chat
    Json,
    /// A handoff note, to paste into a new chat
    Markdown,
}

pub fn run(args: &Args) -> Result<()> {
    let compactor = Compactor::new(args.folding.settings()?)?;
    if args.report.as_deref().zip(args.source.file.as_deref()).is_some_and(|(report, file)| is_same(report, file)) {
        bail!("the report would overwrite the transcript");
    }
    let mut reports = None;
    args.source.each(|transcript| {
        let result = progress::during("compacting", || match args.output {
            Form::Json => compactor.compact(transcript.request),
            Form::Markdown => handoff::compact(&compactor, transcript),
        });
        let result = result.map_err(|error| blame(transcript.name, error))?;
        let report = result.report.unwrap_or_default();
        if let Some(path) = &args.report {
            write_report(path, &mut reports, transcript, &report).with_context(|| path.display().to_string())?;
        }
        match (args.output, transcript.number) {
            (Form::Json, None) => output::print(&result.request)?,
            (Form::Json, Some(number)) => output::print(&json_line(number, transcript.title, &result.request))?,
            (Form::Markdown, _) => output::print(&threadfold_import::handoff(&result.request, transcript.title)?)?,
        }
        let number = transcript.number.map(|number| format!("{number}: ")).unwrap_or_default();
        output::note(&format!("{number}{}", receipt(&report)));
        report.warnings.iter().for_each(|warning| output::warning(warning));
        Ok(())
    })
}

/// One conversation among many, on one line.
fn json_line(number: usize, title: Option<&str>, request: &str) -> String {
    let request = threadfold_import::minified(request);
    match request.starts_with('[') {
        true => format!(r#"{{"conversation":{number},"title":{},"messages":{request}}}"#, serde_json::json!(title)),
        false => request,
    }
}

fn is_same(a: &Path, b: &Path) -> bool {
    fs::canonicalize(a).is_ok_and(|a| fs::canonicalize(b).is_ok_and(|b| a == b))
}

/// The file is made for the first report, so that a failed run leaves an older one as it was.
fn write_report(path: &Path, file: &mut Option<fs::File>, transcript: &Transcript, report: &Report) -> Result<()> {
    let file = match file {
        Some(file) => file,
        None => file.insert(fs::File::create(path)?),
    };
    let json = if transcript.number.is_some() { serde_json::to_string } else { serde_json::to_string_pretty };
    Ok(writeln!(file, "{}", json(report)?)?)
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
