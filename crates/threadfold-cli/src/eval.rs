//! `threadfold eval`.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use serde::Serialize;
use threadfold::eval::{self, Case, Contender, Method, Prices, ProbeKind, Score};
use threadfold::model::{self, Connection};
use threadfold::store::Filter;
use threadfold::{Settings, Strategy};

use crate::chats::Import;
use crate::{archive, audit, cases, output, progress};

/// Measure what survives compaction, against a plain window
#[derive(clap::Args)]
#[command(after_help = "Examples:
  threadfold eval evals/cases/*.jsonl
  threadfold eval my-chats/*.json --budget 4k --live
  threadfold eval cases.jsonl.xz --fail-under 95 --json
  threadfold eval --sample 200 --since 7d")]
pub struct Args {
    /// Case files, or unlabelled transcripts and saved chats
    #[arg(required_unless_present = "sample", value_name = "CASES")]
    files: Vec<PathBuf>,

    /// Check this many archived folds instead
    #[arg(long, value_name = "N", conflicts_with_all = ["files", "live", "asked", "judge"])]
    sample: Option<usize>,

    /// Sample only folds from this moment on: 7d, 2027-01-31 or an ISO 8601 time
    #[arg(long, value_name = "WHEN", requires = "sample", value_parser = archive::moment)]
    since: Option<jiff::Timestamp>,

    /// Replay each conversation turn by turn
    #[arg(long)]
    live: bool,

    /// End each history with the probe's question, which lets recall work
    #[arg(long)]
    asked: bool,

    /// Compare these strategies
    #[arg(long, value_delimiter = ',', conflicts_with = "strategy")]
    strategies: Vec<Strategy>,

    /// Compare these summarizers, such as builtin,openai:gpt-6-luna
    #[arg(long, value_delimiter = ',', value_name = "NAMES", conflicts_with = "summarizer")]
    summarizers: Vec<String>,

    /// Also ask this model each probe's question, and what is still open, from the compacted history alone
    #[arg(long, value_name = "MODEL")]
    judge: Option<String>,

    /// The judge's server
    #[arg(long, value_name = "URL", requires = "judge")]
    judge_url: Option<String>,

    /// Multiply each case's own budget by this
    #[arg(long, value_name = "FACTOR", conflicts_with = "budget", value_parser = positive)]
    scale: Option<f64>,

    /// Take only the first N cases of each file
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// Fail if threadfold keeps less than this percentage of any file's probes, or has a fault
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_under: Option<f64>,

    /// List this many of each row's losses
    #[arg(long, value_name = "N", default_value_t = 5)]
    lost: usize,

    /// The price of a million input tokens
    #[arg(long, default_value_t = Prices::default().input, value_parser = positive)]
    price: f64,

    /// The multiple of that price for a cached prefix
    #[arg(long, value_name = "FACTOR", default_value_t = Prices::default().cache_read, value_parser = positive)]
    cache_read: f64,

    /// The multiple of that price for new tokens
    #[arg(long, value_name = "FACTOR", default_value_t = Prices::default().cache_write, value_parser = positive)]
    cache_write: f64,

    /// Print JSON, with every loss, instead of a table
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    import: Import,

    #[command(flatten, next_help_heading = "Settings")]
    settings: Settings,
}

fn positive(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|number: &f64| *number > 0.0 && number.is_finite())
        .ok_or("expected a number above 0".into())
}

fn percentage(text: &str) -> Result<f64, String> {
    let number = text
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|&number: &f64| number == 0.0 || (1.0..=100.0).contains(&number));
    number.ok_or("expected a percentage such as 95".into())
}

#[derive(Serialize)]
struct Row {
    suite: String,
    compactor: String,
    #[serde(skip)]
    contender: Contender,
    cases: usize,
    survival: Option<f64>,
    compression_ratio: f64,
    #[serde(flatten)]
    score: Score,
}

pub fn run(args: &Args) -> Result<()> {
    if let Some(sample) = args.sample {
        let Settings { store, tenant, label, .. } = args.settings.clone();
        let filter = Filter { tenant, label, since: args.since, ..Filter::default() };
        return audit::run(&archive::open(store.as_deref())?, &filter, sample, args.json, args.fail_under);
    }
    let suites: Vec<(String, Vec<Case>)> =
        args.files.iter().map(|path| cases::read(path, &args.import, args.limit)).collect::<Result<_>>()?;
    let contenders = contenders(args);
    let connect = |spec| model::connect(spec, &Connection { url: args.judge_url.clone(), ..Connection::default() });
    let judge = args.judge.as_deref().map(connect).transpose().context("the judge")?;
    let prices = Prices { input: args.price, cache_read: args.cache_read, cache_write: args.cache_write };
    let method = Method { live: args.live, asked: args.asked, scale: args.scale, prices, judge: judge.as_deref() };

    let progress = progress::bar(contenders.len() * suites.iter().map(|(_, cases)| cases.len()).sum::<usize>());
    let mut rows = Vec::new();
    for (suite, cases) in &suites {
        progress.set_message(suite.clone());
        for (name, contender, settings) in &contenders {
            let contender = *contender;
            let mut score = Score::default();
            for case in cases {
                score.merge(eval::run(case, contender, settings, method).with_context(|| case.id.clone())?);
                progress.inc(1);
            }
            let compression_ratio = score.tokens_before as f64 / score.tokens_after.max(1) as f64;
            let survival = score.survival().percent();
            rows.push(Row {
                suite: suite.clone(),
                compactor: name.clone(),
                contender,
                cases: cases.len(),
                survival,
                compression_ratio,
                score,
            });
        }
    }
    progress.finish_and_clear();
    if rows.iter().all(|row| row.score.probes.is_empty()) {
        bail!(
            "nothing to measure: {}",
            if args.asked {
                "no probe has a question"
            } else {
                "no transcript uses an id, number or path again in its last quarter, so none shows what it needed; \
                 give more chats, or list the facts to look for as probes: \
                 {\"messages\": […], \"probes\": [{\"answers\": [\"A-2291\"]}]}"
            }
        );
    }
    let printed = output::json_or(args.json, &rows, || table(&rows) + &losses(&rows, args.lost));
    // The gate holds even if nobody reads the table.
    args.fail_under.map_or(Ok(()), |least| gate(&rows, least)).and(printed)
}

/// The rows of each suite: the baselines, then each strategy with each summarizer.
fn contenders(args: &Args) -> Vec<(String, Contender, Settings)> {
    let baseline = |name: &str, contender| (name.to_owned(), contender, args.settings.clone());
    let mut rows: Vec<_> = args.live.then(|| baseline("everything", Contender::Everything)).into_iter().collect();
    rows.push(baseline("window", Contender::Window));
    let strategies =
        if args.strategies.is_empty() { &[args.settings.strategy.unwrap_or_default()][..] } else { &args.strategies };
    let summarizers = if args.summarizers.is_empty() {
        &[args.settings.summarizer.clone().unwrap_or("builtin".into())][..]
    } else {
        &args.summarizers
    };
    for (&strategy, summarizer) in
        strategies.iter().flat_map(|strategy| summarizers.iter().map(move |summarizer| (strategy, summarizer)))
    {
        let settings =
            Settings { strategy: Some(strategy), summarizer: Some(summarizer.clone()), ..args.settings.clone() };
        let name = format!("{}, {summarizer}", strategy.name());
        rows.push((name.clone(), Contender::Threadfold, settings.clone()));
        rows.extend(args.live.then(|| (format!("{name}, folded once"), Contender::OneFold, settings)));
    }
    rows
}

fn gate(rows: &[Row], least: f64) -> Result<()> {
    for row in rows.iter().filter(|row| row.contender == Contender::Threadfold) {
        if row.score.faults > 0 {
            bail!("{}: {} faults", row.suite, row.score.faults);
        }
        if let Some(survival) = row.survival.filter(|&survival| survival < least) {
            bail!("{}: survival is {survival:.1}%, under {least}%", row.suite);
        }
    }
    Ok(())
}

fn table(rows: &[Row]) -> String {
    let kinds = [
        (ProbeKind::Fact, "facts"),
        (ProbeKind::Rule, "rules"),
        (ProbeKind::Correction, "corrections"),
        (ProbeKind::Decision, "decisions"),
        (ProbeKind::Open, "open"),
        (ProbeKind::Closed, "closed"),
    ];
    let kinds: Vec<_> =
        kinds.into_iter().filter(|(kind, _)| rows.iter().any(|row| row.score.probes.contains_key(kind))).collect();
    let titles = ["suite", "compactor", "kept"].into_iter().chain(kinds.iter().map(|kind| kind.1));
    let has_judge = rows.iter().any(|row| row.score.judged.total > 0);
    let has_model =
        rows.iter().any(|row| row.contender == Contender::Threadfold && !row.compactor.ends_with(", builtin"));
    let titles =
        titles.chain(has_judge.then_some("judged")).chain(["fallbacks", "removed"].into_iter().filter(|_| has_model));
    let titles = titles.chain(["stale", "invented", "faults", "ratio", "folds", "ms/case", "cost"]);
    let cells = |Row { suite, compactor, cases, survival, compression_ratio, score, .. }: &Row| {
        let mut cells =
            vec![suite.clone(), compactor.clone(), survival.map_or("-".into(), |percent| format!("{percent:.1}%"))];
        cells.extend(kinds.iter().map(|(kind, _)| {
            score.probes.get(kind).map_or("-".into(), |tally| format!("{}/{}", tally.passed, tally.total))
        }));
        cells.extend(has_judge.then(|| format!("{}/{}", score.judged.passed, score.judged.total)));
        cells.extend(
            [format!("{}/{}", score.fallbacks, score.folds), score.removed.to_string()]
                .into_iter()
                .filter(|_| has_model),
        );
        cells.extend([score.stale, score.invented, score.faults].map(|count| count.to_string()));
        let milliseconds = 1e3 * score.seconds / (*cases).max(1) as f64;
        cells.extend([
            format!("{compression_ratio:.1}x"),
            score.folds.to_string(),
            format!("{milliseconds:.1}"),
            // The one-fold comparison sends no requests.
            if score.cost > 0.0 { format!("{:.4}", score.cost) } else { String::new() },
        ]);
        cells
    };
    output::table(&titles.collect::<Vec<_>>(), rows.iter().map(cells), 2)
}

fn losses(rows: &[Row], most: usize) -> String {
    let mut out = String::new();
    for row in
        rows.iter().filter(|row| row.contender == Contender::Threadfold && most > 0 && !row.score.findings.is_empty())
    {
        let _ = writeln!(out, "\n{}, {}:", row.suite, row.compactor);
        for finding in row.score.findings.iter().take(most) {
            let _ = writeln!(
                out,
                "  {}: {}: {}",
                output::one_line(&finding.case),
                finding.problem,
                output::one_line(&finding.text)
            );
        }
        if let Some(more) = row.score.findings.len().checked_sub(most).filter(|&more| more > 0) {
            let _ = writeln!(out, "  and {more} more; see --lost or --json");
        }
    }
    out
}
