//! `threadfold show`.

use std::fmt::Write;

use anyhow::Result;
use threadfold::ArchivedTurn;
use threadfold::store::ArchivedFold;

use crate::archive::Reading;
use crate::output::{self, grouped, one_line, ratio};

const DEFAULT_WIDTH: usize = 120;

/// Show a fold: each turn beside what became of it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold show 6634dc84
  threadfold show 6634dc84 --original > chat.json")]
pub struct Args {
    /// The fold's id, or its first six characters or more
    id: String,

    /// Print the history as it came, but for masked values
    #[arg(long)]
    original: bool,

    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args) -> Result<()> {
    let fold = args.reading.store()?.fold(&args.id)?;
    if args.original {
        return output::print(&fold.original);
    }
    let turns = fold.turns()?;
    let value = serde_json::json!({"fold": fold.entry, "event": fold.event, "turns": turns});
    args.reading.print(&value, || heading(&fold) + &side_by_side(&fold, &turns))
}

fn heading(ArchivedFold { entry, event, .. }: &ArchivedFold) -> String {
    let (before, after) = (entry.tokens_before, entry.tokens_after);
    let mut out = format!("fold {} at {:.0}, {}\n", entry.compression_id, entry.time, entry.status.name());
    let _ = writeln!(
        out,
        "{} -> {} tokens ({}) by {}, {}",
        grouped(before),
        grouped(after),
        ratio(before, after),
        entry.strategy,
        entry.model
    );
    let mut notes: Vec<String> = event.warnings.clone();
    if let Some(review) = &entry.review {
        notes.push(format!("held because {}; flagged turns: {:?}", review.reason, review.flagged_turns));
        notes.extend(
            review
                .decided_by
                .iter()
                .map(|by| format!("{} by {by}: {}", entry.status.name(), review.note.as_deref().unwrap_or("no note"))),
        );
    }
    for removed in event.summarizer_run.iter().flat_map(|run| &run.removed) {
        notes.push(format!("verification removed \"{}\": {}", removed.text, removed.reason));
    }
    notes.iter().fold(out, |out, note| out + &one_line(note) + "\n") + "\n"
}

fn side_by_side(fold: &ArchivedFold, turns: &[ArchivedTurn]) -> String {
    let width = console::Term::stdout().size_checked().map_or(DEFAULT_WIDTH, |(_, columns)| columns.into());
    let column = (width.max(40) - 3) / 2;
    let row = |left: &str, right: &str| {
        let (left, right) = (textwrap::wrap(left, column), textwrap::wrap(right, column));
        let line = |index: usize| {
            let (left, right) = (left.get(index).map_or("", |line| line), right.get(index).map_or("", |line| line));
            format!("{} | {right}", console::pad_str(left, column, console::Alignment::Left, None))
                .trim_end()
                .to_owned()
                + "\n"
        };
        (0..left.len().max(right.len())).map(line).collect::<String>()
    };
    let mut remembered: Vec<Vec<&str>> = vec![Vec::new(); turns.len()];
    for (text, cited) in fold.event.memory.cited() {
        cited.iter().take(1).filter(|&&turn| turn < turns.len()).for_each(|&turn| remembered[turn].push(text));
    }
    let mut out = row("BEFORE", "AFTER");
    for (turn, remembered) in turns.iter().zip(remembered) {
        let fate = match turn.dropped {
            None if fold.event.shortened_turns.contains(&turn.turn) => "[kept, shortened]".into(),
            None => "[kept]".into(),
            Some(reason) => format!("[{}]", reason.describe()),
        };
        let text = one_line(&turn.text[..turn.text.floor_char_boundary(16 * column)]);
        let text = console::truncate_str(&text, 4 * column, "…");
        out += &row(
            &format!("{} {}: {text}", turn.turn, turn.role),
            &format!("{fate} {}", one_line(&remembered.join("; "))),
        );
    }
    out + "\n" + &output::lines(&fold.event.compressed_summary)
}
