//! `threadfold log`.

use anyhow::Result;
use jiff::Timestamp;
use threadfold::store::{DayTotal, Filter, FoldEntry};

use crate::archive::{Reading, Whose, moment};
use crate::output::{self, grouped, one_line, ratio};

const DEFAULT_LIMIT: usize = 20;

/// List archived folds, newest first, with totals by day
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold log
  threadfold log --tenant acme --since 7d --fallback --json")]
pub struct Args {
    #[command(flatten)]
    whose: Whose,

    /// Only folds from this moment on: 7d, 2027-01-31 or an ISO 8601 time
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    since: Option<Timestamp>,

    /// Only folds before this moment
    #[arg(long, value_name = "WHEN", value_parser = moment)]
    until: Option<Timestamp>,

    /// Only folds in which a model summarizer failed
    #[arg(long)]
    fallback: bool,

    /// List at most this many [default: 20, or all with --since]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// List the erasures instead
    #[arg(long, conflicts_with_all = ["tenant", "label", "since", "until", "fallback", "limit"])]
    erasures: bool,

    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: &Args) -> Result<()> {
    let store = args.reading.store()?;
    if args.erasures {
        let erasures = store.erasures()?;
        let line = |erasure: &threadfold::store::Erasure| {
            format!("{:.0}  {} messages; folds {}\n", erasure.time, erasure.messages, erasure.folds.join(" "))
        };
        return args.reading.print(&erasures, || {
            if erasures.is_empty() { "no erasures".into() } else { erasures.iter().map(line).collect() }
        });
    }
    let filter = Filter { since: args.since, until: args.until, fallback: args.fallback, ..args.whose.filter() };
    let folds =
        store.log(&filter, args.limit.unwrap_or(if args.since.is_some() { usize::MAX } else { DEFAULT_LIMIT }))?;
    // Without --since, the totals cover what is listed, so that they cost no more in a large store.
    let days = store.totals(&Filter { since: args.since.or(folds.last().map(|oldest| oldest.time)), ..filter })?;
    args.reading.print(&serde_json::json!({"folds": folds, "days": days}), || match folds.is_empty() {
        true => "no folds".into(),
        false => format!("{}\n{}", table(&folds), totals(&days)),
    })
}

pub fn table(folds: &[FoldEntry]) -> String {
    let titles = [
        "id",
        "time (UTC)",
        "tenant",
        "label",
        "status",
        "strategy",
        "summarizer",
        "turns",
        "before",
        "after",
        "ratio",
    ];
    let name = |name: &str| if name.is_empty() { "-".into() } else { one_line(name) };
    let row = |fold: &FoldEntry| {
        vec![
            fold.compression_id.clone(),
            fold.time.strftime("%F %T").to_string(),
            name(&fold.tenant),
            name(&fold.label),
            fold.status.name().into(),
            fold.strategy.clone(),
            format!("{}{}", fold.model, if fold.fallback.is_some() { " (fell back)" } else { "" }),
            grouped(fold.turns),
            grouped(fold.tokens_before),
            grouped(fold.tokens_after),
            ratio(fold.tokens_before, fold.tokens_after),
        ]
    };
    output::table(&titles, folds.iter().map(row), 7)
}

fn totals(days: &[DayTotal]) -> String {
    let row = |name: String, days: &[DayTotal]| {
        let sum = |of: fn(&DayTotal) -> usize| days.iter().map(of).sum::<usize>();
        let (before, after) = (sum(|day| day.tokens_before), sum(|day| day.tokens_after));
        vec![
            name,
            grouped(sum(|day| day.folds)),
            grouped(sum(|day| day.fallbacks)),
            grouped(before),
            grouped(after),
            ratio(before, after),
        ]
    };
    let rows = days.chunks(1).map(|day| row(day[0].day.to_string(), day)).chain([row("total".into(), days)]);
    output::table(&["day", "folds", "fallbacks", "before", "after", "ratio"], rows, 1)
}
